#include "proto/unpack.h"

#include "base/limits.h"
#include "proto/wire.h"

static Status fail_damaged(const ProtobufCMessageDescriptor *descriptor) {
  return fail(ERROR_FORMAT, "A %s message is damaged or cut short.", descriptor->short_name);
}

// protobuf-c recurses without a bound, and takes any bytes for a string, so both are checked first.
static Status check_fields(const ProtobufCMessageDescriptor *descriptor, Span bytes,
                           int32_t depth) {
  if (depth > MAX_MESSAGE_DEPTH) {
    return fail(ERROR_LIMIT, "Messages are nested more than %d deep.", MAX_MESSAGE_DEPTH);
  }
  while (bytes.size > 0) {
    WireField found;
    if (!wire_take_field(&bytes, &found)) return fail_damaged(descriptor);
    if (found.type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) continue;
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(descriptor, found.number);
    if (field != NULL && field->type == PROTOBUF_C_TYPE_MESSAGE) {
      TRY(check_fields(field->descriptor, found.bytes, depth + 1));
    } else if (field != NULL && field->type == PROTOBUF_C_TYPE_STRING &&
               !bytes_are_utf8(found.bytes)) {
      return fail(ERROR_FORMAT, "The `%s` of a %s message is damaged, or was not saved as UTF-8.",
                  field->name, descriptor->short_name);
    }
  }
  return OK;
}

// Remembers why it refused, since protobuf-c reports every failure alike.
typedef struct {
  Arena *arena;
  size_t allowance;
  bool past_allowance, out_of_memory;
} Budget;

static void *allocate(void *data, size_t size) {
  Budget *budget = data;
  if (size > budget->allowance) {
    budget->past_allowance = true;
    return NULL;
  }
  budget->allowance -= size;
  void *block = arena_uninitialized(budget->arena, size, 1);
  if (block == NULL) budget->out_of_memory = true;
  return block;
}

static void leave_to_arena(void *data, void *block) {
  (void)data;
  (void)block;
}

static Status check_size(size_t size) {
  if (size <= MAX_MESSAGE_SIZE) return OK;
  return fail(ERROR_LIMIT, "A protobuf message of %.1f GiB is past the format's limit of 2 GiB.",
              (double)size / 0x1p30);
}

Status proto_unpack(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Span bytes,
                    void *message) {
  TRY(check_size(bytes.size));
  TRY(check_fields(descriptor, bytes, 1));
  return proto_unpack_shallow(arena, descriptor, bytes, message);
}

Status proto_unpack_shallow(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Span bytes,
                            void *message) {
  TRY(check_size(bytes.size));
  Budget budget = {.arena = arena, .allowance = MAX_MESSAGE_GROWTH * (bytes.size + (1 << 16))};
  ProtobufCAllocator allocator = {allocate, leave_to_arena, &budget};
  const ProtobufCMessage *unpacked =
      protobuf_c_message_unpack(descriptor, &allocator, bytes.size, bytes.data);
  memcpy(message, &unpacked, sizeof unpacked);
  if (budget.out_of_memory) return fail_memory();
  if (budget.past_allowance) {
    return fail(ERROR_LIMIT, "A %s message would take more than %d times its size in memory.",
                descriptor->short_name, MAX_MESSAGE_GROWTH);
  }
  return unpacked == NULL ? fail_damaged(descriptor) : OK;
}

void *proto_new(Arena *arena, const ProtobufCMessageDescriptor *descriptor) {
  void *message = arena_uninitialized(arena, 1, descriptor->sizeof_message);
  if (message != NULL) protobuf_c_message_init(descriptor, message);
  return message;
}

Status proto_pack(Arena *arena, const ProtobufCMessage *message, Span *bytes) {
  const size_t size = protobuf_c_message_get_packed_size(message);
  TRY(check_size(size));
  uint8_t *packed;
  TRY_ALLOC(packed = arena_uninitialized(arena, size, 1));
  *bytes = (Span){packed, protobuf_c_message_pack(message, packed)};
  return OK;
}
