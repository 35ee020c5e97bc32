#include "checkpoint/slice.h"

#include "proto/unpack.h"
#include "proto/wire.h"

typedef Tf__TensorSliceProto__Extent Extent;

enum { WHOLE_AXIS = -1 };

static int64_t length_of(const Extent *extent) {
  return extent->has_length_case == TF__TENSOR_SLICE_PROTO__EXTENT__HAS_LENGTH_LENGTH
             ? extent->length
             : WHOLE_AXIS;
}

Status slice_from_proto(const Tf__TensorSliceProto *slice, const Shape *shape, Region *region) {
  bool valid = slice->n_extent == (size_t)shape->rank;
  *region = region_whole(shape);
  for (int32_t i = 0; valid && i < shape->rank; i++) {
    const int64_t length = length_of(slice->extent[i]);
    valid = length >= WHOLE_AXIS;
    region->start[i] = slice->extent[i]->start;
    if (length >= 0) region->shape.dims[i] = length;
  }
  if (valid && region_is_inside(region, shape)) return OK;
  return fail(ERROR_FORMAT, "A slice does not lie within its tensor of shape %s.",
              shape_text(shape).text);
}

Status slice_to_proto(Arena *arena, const Region *region, Tf__TensorSliceProto **slice) {
  TRY_ALLOC(*slice = PROTO_NEW(arena, tf__tensor_slice_proto));
  TRY_ALLOC((*slice)->extent = ARENA_NEW(arena, Extent *, region->shape.rank));
  (*slice)->n_extent = (size_t)region->shape.rank;
  for (int32_t i = 0; i < region->shape.rank; i++) {
    Extent *extent;
    TRY_ALLOC((*slice)->extent[i] = extent = PROTO_NEW(arena, tf__tensor_slice_proto__extent));
    extent->start = region->start[i];
    extent->has_length_case = TF__TENSOR_SLICE_PROTO__EXTENT__HAS_LENGTH_LENGTH;
    extent->length = region->shape.dims[i];
  }
  return OK;
}

// A code that sorts as the numbers do: n bytes of two's complement, with the top n bits inverted.
static void put_signed(WireWriter *key, int64_t value) {
  const uint64_t magnitude = value < 0 ? ~(uint64_t)value : (uint64_t)value;
  uint8_t code[10];
  size_t size = 1;
  while (size < sizeof code && magnitude >> (7 * size - 1) != 0) size++;
  for (size_t i = 0; i < size; i++) {
    const uint8_t byte = i < sizeof magnitude ? (uint8_t)(magnitude >> 8 * i) : 0;
    code[size - 1 - i] = value < 0 ? (uint8_t)~byte : byte;
  }
  for (size_t bit = 0; bit < size; bit++) code[bit / 8] ^= 0x80 >> bit % 8;
  wire_put_bytes(key, (Span){code, size});
}

Status slice_key(Arena *arena, const char *name, const Tf__TensorSliceProto *slice, Span *key) {
  WireWriter writer = {.arena = arena};
  wire_put_varint(&writer, 0);
  for (const uint8_t *byte = (const uint8_t *)name; *byte != 0; byte++) {
    wire_put_bytes(&writer, (Span){byte, 1});
    if (*byte == 0xff) wire_put_varint(&writer, 0);
  }
  const bool scalar = slice->n_extent == 0;
  const uint8_t ending[] = {0, 1, !scalar, (uint8_t)slice->n_extent};
  wire_put_bytes(&writer, (Span){ending, sizeof ending - scalar});
  for (size_t i = 0; i < slice->n_extent; i++) {
    put_signed(&writer, slice->extent[i]->start);
    put_signed(&writer, length_of(slice->extent[i]));
  }
  return wire_written(&writer, key);
}
