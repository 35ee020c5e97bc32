#include "checkpoint/encoding.h"

#include "base/crc32c.h"
#include "proto/wire.h"

// The checksum covers a length as a fixed-width number, though the file stores it as a varint.
static uint32_t extend_by_number(uint32_t crc, uint64_t number, size_t width) {
  return crc32c_extend(crc, (Span){(const uint8_t *)&number, width});
}

static uint32_t extend_by_length(uint32_t crc, uint64_t length) {
  return extend_by_number(crc, length, length > UINT32_MAX ? 8 : 4);
}

// The running checksum is stored now and then, and goes on to cover what was stored.
static uint32_t put_checksum(WireWriter *writer, uint32_t crc) {
  wire_put_fixed32(writer, crc32c_mask(crc));
  return extend_by_number(crc, crc32c_mask(crc), 4);
}

static bool take_checksum(Span *rest, uint32_t *crc) {
  uint32_t stored;
  if (!wire_take_fixed32(rest, &stored) || stored != crc32c_mask(*crc)) return false;
  *crc = extend_by_number(*crc, stored, 4);
  return true;
}

static uint32_t encode_strings(WireWriter *writer, const Span *strings, int64_t count) {
  uint32_t crc = 0;
  for (int64_t i = 0; i < count; i++) {
    wire_put_varint(writer, strings[i].size);
    crc = extend_by_length(crc, strings[i].size);
  }
  crc = put_checksum(writer, crc);
  for (int64_t i = 0; i < count; i++) {
    wire_put_bytes(writer, strings[i]);
    crc = crc32c_extend(crc, strings[i]);
  }
  return crc;
}

static bool decode_strings(Span rest, Span *strings, int64_t count, uint32_t *crc) {
  for (int64_t i = 0; i < count; i++) {
    uint64_t size;
    if (!wire_take_varint(&rest, &size) || size > rest.size) return false;
    strings[i].size = (size_t)size;
    *crc = extend_by_length(*crc, size);
  }
  if (count == 0 && rest.size == 0) return true;
  if (!take_checksum(&rest, crc)) return false;
  *crc = crc32c_extend(*crc, rest);
  for (int64_t i = 0; i < count; i++) {
    if (!wire_take_bytes(&rest, strings[i].size, &strings[i])) return false;
  }
  return rest.size == 0;
}

static uint32_t encode_variants(WireWriter *writer, const Span *variants, int64_t count) {
  uint32_t crc = 0;
  for (int64_t i = 0; i < count; i++) {
    wire_put_varint(writer, variants[i].size);
    wire_put_bytes(writer, variants[i]);
    crc = crc32c_extend(extend_by_number(crc, variants[i].size, 8), variants[i]);
    crc = put_checksum(writer, crc);
  }
  return crc;
}

static bool decode_variants(Span rest, Span *variants, int64_t count, uint32_t *crc) {
  for (int64_t i = 0; i < count; i++) {
    uint64_t size;
    if (!wire_take_varint(&rest, &size) || !wire_take_bytes(&rest, size, &variants[i])) {
      return false;
    }
    *crc = crc32c_extend(extend_by_number(*crc, size, 8), variants[i]);
    if (!take_checksum(&rest, crc)) return false;
  }
  return rest.size == 0;
}

Status tensor_encode(Arena *arena, const Tensor *tensor, Span *bytes, uint32_t *checksum) {
  if (!dtype_holds_bytes(tensor->dtype)) {
    *bytes = (Span){tensor->bytes, tensor_byte_size(tensor)};
    *checksum = crc32c_mask(crc32c_extend(0, *bytes));
    return OK;
  }
  WireWriter writer = {.arena = arena};
  *checksum = crc32c_mask((tensor->dtype == DTYPE_STRING ? encode_strings : encode_variants)(
      &writer, tensor->strings, tensor_count(tensor)));
  return wire_written(&writer, bytes);
}

bool encoded_size_fits(const Tensor *description, int64_t size) {
  const int64_t count = tensor_count(description);
  if (dtype_holds_bytes(description->dtype)) return count <= size;
  return size_multiply(count, (int64_t)dtype_size(description->dtype)) == size;
}

bool tensor_decode(Span bytes, uint32_t checksum, Tensor *tensor) {
  const int64_t count = tensor_count(tensor);
  uint32_t crc = 0;
  if (dtype_holds_bytes(tensor->dtype)) {
    const bool whole = (tensor->dtype == DTYPE_STRING ? decode_strings : decode_variants)(
        bytes, tensor->strings, count, &crc);
    return whole && crc32c_mask(crc) == checksum;
  }
  if (crc32c_mask(crc32c_extend(0, bytes)) != checksum) return false;
  if (bytes.size > 0 && bytes.data != tensor->bytes) memcpy(tensor->bytes, bytes.data, bytes.size);
  for (int64_t i = 0; tensor->dtype == DTYPE_BOOL && i < count; i++) {
    tensor->u8[i] = tensor->u8[i] != 0;
  }
  return true;
}
