#include "proto/tensor_proto.h"

#include "proto/unpack.h"
#include "proto/wire.h"
#include "tensor/cast.h"

void elements_reorder_bytes(DType dtype, ByteOrder order, uint8_t *elements, int64_t count) {
  if (order == BYTE_ORDER_LITTLE) return;
  const size_t width = dtype_size(dtype) / (dtype_is_complex(dtype) ? 2 : 1);
  for (size_t at = 0; at < (size_t)count * dtype_size(dtype); at += width) {
    for (size_t low = at, high = at + width - 1; low < high; low++, high--) {
      const uint8_t byte = elements[low];
      elements[low] = elements[high];
      elements[high] = byte;
    }
  }
}

Status shape_from_proto(const Tf__TensorShapeProto *message, Shape *shape) {
  *shape = message != NULL && message->unknown_rank ? UNKNOWN_SHAPE : SCALAR_SHAPE;
  if (message == NULL || message->unknown_rank) return OK;
  for (size_t i = 0; i < message->n_dim; i++) TRY(shape_append(shape, message->dim[i]->size));
  return OK;
}

Status shape_to_proto(Arena *arena, const Shape *shape, Tf__TensorShapeProto **message) {
  Tf__TensorShapeProto *made;
  TRY_ALLOC(*message = made = PROTO_NEW(arena, tf__tensor_shape_proto));
  made->unknown_rank = shape->rank == UNKNOWN;
  made->n_dim = made->unknown_rank ? 0 : (size_t)shape->rank;
  TRY_ALLOC(made->dim = ARENA_NEW(arena, Tf__TensorShapeProto__Dim *, made->n_dim));
  for (size_t i = 0; i < made->n_dim; i++) {
    TRY_ALLOC(made->dim[i] = PROTO_NEW(arena, tf__tensor_shape_proto__dim));
    made->dim[i]->size = shape->dims[i];
  }
  return OK;
}

Status tensor_proto_description(const Tf__TensorProto *message, Tensor *description) {
  *description = (Tensor){.dtype = dtype_from_number(message->dtype)};
  if (dtype_size(description->dtype) == 0) {
    return fail(ERROR_UNSUPPORTED, "Tensors of TensorFlow's dtype number %d can't be read.",
                (int32_t)message->dtype);
  }
  TRY(shape_from_proto(message->tensor_shape, &description->shape));
  if (!shape_is_known(&description->shape)) {
    return fail(ERROR_FORMAT, "A stored tensor has the incomplete shape %s.",
                shape_text(&description->shape).text);
  }
  return tensor_check_size(description->dtype, &description->shape);
}

static Status fail_content(Span content, const Tensor *whole) {
  return fail(ERROR_FORMAT, "%.0f bytes are not the contents of a %s tensor of shape %s.",
              (double)content.size, dtype_name(whole->dtype), shape_text(&whole->shape).text);
}

// Strings are packed as all their lengths, and then all their bytes.
static bool split_strings(Span content, Span *strings, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    uint64_t size;
    if (!wire_take_varint(&content, &size) || size > content.size) return false;
    strings[i].size = (size_t)size;
  }
  for (int64_t i = 0; i < count; i++) {
    if (!wire_take_bytes(&content, strings[i].size, &strings[i])) return false;
  }
  return content.size == 0;
}

static Status decode_content(Span content, const Tensor *whole, ByteOrder order, Tensor *stored) {
  const int64_t count = tensor_count(whole);
  if (dtype_holds_bytes(whole->dtype)) {
    if ((size_t)count > content.size) return fail_content(content, whole);
    TRY(tensor_create(whole->dtype, &SHAPE(count), stored));
    if (!split_strings(content, stored->strings, count)) return fail_content(content, whole);
    return tensor_own_strings(stored);
  }
  if (content.size != tensor_byte_size(whole)) return fail_content(content, whole);
  TRY(tensor_from(whole->dtype, &SHAPE(count), content.data, stored));
  elements_reorder_bytes(whole->dtype, order, stored->bytes, count);
  for (int64_t i = 0; whole->dtype == DTYPE_BOOL && i < count; i++) stored->u8[i] = !!stored->u8[i];
  return OK;
}

// The list of a message that serves one dtype.
typedef struct {
  const void *items;
  size_t count;
  DType dtype; // Of the items.
} ValueList;

static ValueList value_list(const Tf__TensorProto *message, DType dtype) {
  switch (dtype) {
  case DTYPE_FLOAT32: return (ValueList){message->float_val, message->n_float_val, dtype};
  case DTYPE_FLOAT64: return (ValueList){message->double_val, message->n_double_val, dtype};
  case DTYPE_INT64: return (ValueList){message->int64_val, message->n_int64_val, dtype};
  case DTYPE_UINT32: return (ValueList){message->uint32_val, message->n_uint32_val, dtype};
  case DTYPE_UINT64: return (ValueList){message->uint64_val, message->n_uint64_val, dtype};
  case DTYPE_STRING: return (ValueList){message->string_val, message->n_string_val, dtype};
  case DTYPE_VARIANT: return (ValueList){message->variant_val, message->n_variant_val, dtype};
  case DTYPE_COMPLEX64:
    return (ValueList){message->scomplex_val, message->n_scomplex_val / 2, dtype};
  case DTYPE_COMPLEX128:
    return (ValueList){message->dcomplex_val, message->n_dcomplex_val / 2, dtype};
  case DTYPE_BOOL: return (ValueList){message->bool_val, message->n_bool_val, DTYPE_INT32};
  case DTYPE_FLOAT16:
  case DTYPE_BFLOAT16: return (ValueList){message->half_val, message->n_half_val, DTYPE_INT32};
  default: return (ValueList){message->int_val, message->n_int_val, DTYPE_INT32};
  }
}

static Status decode_byte_list(const Tf__TensorProto *message, Tensor *stored) {
  Arena arena = {0};
  Status status = OK;
  for (int64_t i = 0; i < stored->shape.dims[0] && status == OK; i++) {
    if (stored->dtype == DTYPE_STRING) {
      stored->strings[i] = proto_bytes(message->string_val[i]);
    } else {
      status = proto_pack(&arena, &message->variant_val[i]->base, &stored->strings[i]);
    }
  }
  if (status == OK) status = tensor_own_strings(stored);
  arena_free(&arena);
  return status;
}

static Status decode_list(const Tf__TensorProto *message, const Tensor *whole, Tensor *stored) {
  const ValueList list = value_list(message, whole->dtype);
  int64_t count = tensor_count(whole);
  if ((int64_t)list.count < count) count = (int64_t)list.count;
  TRY(tensor_create(whole->dtype, &SHAPE(count), stored));
  if (count == 0) return OK;
  if (dtype_holds_bytes(whole->dtype)) return decode_byte_list(message, stored);
  if (list.dtype == whole->dtype) {
    memcpy(stored->bytes, list.items, tensor_byte_size(stored));
  } else {
    // A 16-bit float is listed as its bits.
    const DType target = dtype_is_float(whole->dtype) ? DTYPE_UINT16 : whole->dtype;
    cast_elements(list.dtype, list.items, target, stored->bytes, count);
  }
  return OK;
}

Status tensor_proto_stored(const Tf__TensorProto *message, ByteOrder order, Tensor *stored) {
  Tensor whole;
  *stored = (Tensor){0};
  TRY(tensor_proto_description(message, &whole));
  const Span content = proto_bytes(message->tensor_content);
  Status status = content.size > 0 && tensor_count(&whole) > 0
                      ? decode_content(content, &whole, order, stored)
                      : decode_list(message, &whole, stored);
  if (status != OK) tensor_release(stored);
  return status;
}

Status tensor_from_proto(const Tf__TensorProto *message, ByteOrder order, Tensor *tensor) {
  Tensor whole, stored;
  *tensor = (Tensor){0};
  TRY(tensor_proto_description(message, &whole));
  TRY(tensor_proto_stored(message, order, &stored));
  Status status = tensor_expand(&stored, &whole.shape, tensor);
  tensor_release(&stored);
  return status;
}

static Status encode_strings(Arena *arena, const Tensor *tensor, Tf__TensorProto *message) {
  message->n_string_val = (size_t)tensor_count(tensor);
  TRY_ALLOC(message->string_val = ARENA_NEW(arena, ProtobufCBinaryData, message->n_string_val));
  for (size_t i = 0; i < message->n_string_val; i++) {
    message->string_val[i] = proto_binary(tensor->strings[i]);
  }
  return OK;
}

static Status encode_variants(Arena *arena, const Tensor *tensor, Tf__TensorProto *message) {
  const size_t count = message->n_variant_val = (size_t)tensor_count(tensor);
  TRY_ALLOC(message->variant_val = ARENA_NEW(arena, Tf__VariantTensorDataProto *, count));
  for (size_t i = 0; i < count; i++) {
    TRY(PROTO_UNPACK(arena, tf__variant_tensor_data_proto, tensor->strings[i],
                     &message->variant_val[i]));
  }
  return OK;
}

Status tensor_to_proto(Arena *arena, const Tensor *tensor, Tf__TensorProto **message) {
  TRY_ALLOC(*message = PROTO_NEW(arena, tf__tensor_proto));
  (*message)->dtype = (Tf__DataType)tensor->dtype;
  TRY(shape_to_proto(arena, &tensor->shape, &(*message)->tensor_shape));
  if (tensor->dtype == DTYPE_STRING) return encode_strings(arena, tensor, *message);
  if (tensor->dtype == DTYPE_VARIANT) return encode_variants(arena, tensor, *message);
  (*message)->tensor_content = proto_binary((Span){tensor->bytes, tensor_byte_size(tensor)});
  return OK;
}
