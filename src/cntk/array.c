#include "cntk/array.h"

#include <inttypes.h>

#include "proto/wire.h"
#include "tensor/cast.h"

// The elements as a message holds them, which may be in a wider dtype than the array's.
typedef struct {
  DType dtype;
  void *data;
  int64_t count;
} Elements;

static DType message_dtype(DType dtype) {
  return dtype == DTYPE_FLOAT16 ? DTYPE_FLOAT32 : dtype == DTYPE_INT16 ? DTYPE_INT32 : dtype;
}

static DType bare_dtype(DType dtype) {
  return dtype == DTYPE_FLOAT16 ? DTYPE_FLOAT32 : dtype;
}

static Elements find_elements(const Cntk__Array *array, DType dtype) {
  const DType held = message_dtype(dtype);
  if (held == DTYPE_FLOAT32 && array->floats != NULL) {
    return (Elements){held, array->floats->values, (int64_t)array->floats->n_values};
  }
  if (held == DTYPE_FLOAT64 && array->doubles != NULL) {
    return (Elements){held, array->doubles->values, (int64_t)array->doubles->n_values};
  }
  if (held == DTYPE_INT8 && array->octets != NULL) {
    return (Elements){held, array->octets->values.data, (int64_t)array->octets->values.len};
  }
  if (held == DTYPE_INT32 && array->integers != NULL) {
    return (Elements){held, array->integers->values, (int64_t)array->integers->n_values};
  }
  return (Elements){.dtype = held};
}

static Status set_elements(Arena *arena, Cntk__Array *array, Elements elements) {
  const size_t count = (size_t)elements.count;
  if (elements.dtype == DTYPE_FLOAT32) {
    TRY_ALLOC(array->floats = PROTO_NEW(arena, cntk__floats));
    array->floats->values = elements.data;
    array->floats->n_values = count;
  } else if (elements.dtype == DTYPE_FLOAT64) {
    TRY_ALLOC(array->doubles = PROTO_NEW(arena, cntk__doubles));
    array->doubles->values = elements.data;
    array->doubles->n_values = count;
  } else if (elements.dtype == DTYPE_INT8) {
    TRY_ALLOC(array->octets = PROTO_NEW(arena, cntk__octets));
    array->octets->values = (ProtobufCBinaryData){count, elements.data};
    array->octets->has_values = count > 0;
  } else {
    TRY_ALLOC(array->integers = PROTO_NEW(arena, cntk__integers));
    array->integers->values = elements.data;
    array->integers->n_values = count;
  }
  return OK;
}

static Status convert(Arena *arena, Elements *elements, DType dtype) {
  if (elements->dtype == dtype) return OK;
  void *converted;
  TRY_ALLOC(converted = arena_uninitialized(arena, (size_t)elements->count, dtype_size(dtype)));
  cast_elements(elements->dtype, elements->data, dtype, converted, elements->count);
  *elements = (Elements){dtype, converted, elements->count};
  return OK;
}

Status stored_array_description(const Cntk__Array *array, Tensor *description) {
  if (array == NULL) return fail(ERROR_FORMAT, "An array is missing.");
  *description = (Tensor){.dtype = dtype_from_stored(array->data_type)};
  TRY(shape_from_stored(array->shape, &description->shape));
  if (description->dtype == DTYPE_UNKNOWN || !shape_is_known(&description->shape)) {
    return fail(ERROR_FORMAT, "An array has no valid data type or shape.");
  }
  if (array->storage != 0) return fail(ERROR_UNSUPPORTED, "An array is in sparse storage.");
  return tensor_check_size(description->dtype, &description->shape);
}

Status stored_array_read(const Cntk__Array *array, Tensor *tensor) {
  TRY(stored_array_description(array, tensor));
  const Elements elements = find_elements(array, tensor->dtype);
  if (elements.count != tensor_count(tensor)) {
    return fail(ERROR_FORMAT, "An array of shape %s holds %" PRId64 " values.",
                shape_text(&tensor->shape).text, elements.count);
  }
  TRY(tensor_allocate(tensor));
  if (elements.count > 0) {
    cast_elements(elements.dtype, elements.data, tensor->dtype, tensor->bytes, elements.count);
  }
  return OK;
}

static Status copy_in(Arena *arena, Cntk__Array *array, DType dtype, Span bytes) {
  Elements elements = {dtype, ARENA_COPY(arena, bytes.data, bytes.size),
                       (int64_t)(bytes.size / dtype_size(dtype))};
  TRY_ALLOC(elements.data);
  TRY(convert(arena, &elements, message_dtype(dtype)));
  return set_elements(arena, array, elements);
}

Status stored_array_write(Arena *arena, Cntk__Array *array, const Tensor *tensor) {
  Tensor description;
  TRY(stored_array_description(array, &description));
  if (description.dtype != tensor->dtype || !shape_equal(&description.shape, &tensor->shape)) {
    return fail(ERROR_SHAPE, "The file's array is %s %s, but the value is %s %s.",
                dtype_name(description.dtype), shape_text(&description.shape).text,
                dtype_name(tensor->dtype), shape_text(&tensor->shape).text);
  }
  return copy_in(arena, array, tensor->dtype, (Span){tensor->bytes, tensor_byte_size(tensor)});
}

Status stored_array_attach(Arena *arena, Cntk__Array *array, Span *rest) {
  Tensor bare;
  TRY(stored_array_description(array, &bare));
  bare.dtype = bare_dtype(bare.dtype);
  Span bytes;
  if (!wire_take_bytes(rest, tensor_byte_size(&bare), &bytes)) {
    return fail(ERROR_FORMAT, "The arrays at the end of the file are cut short.");
  }
  return copy_in(arena, array, bare.dtype, bytes);
}

Status stored_array_detach(Arena *arena, Cntk__Array *array, Span *bytes) {
  const DType dtype = dtype_from_stored(array->data_type);
  Elements elements = find_elements(array, dtype);
  TRY(convert(arena, &elements, bare_dtype(dtype)));
  *bytes = (Span){elements.data, (size_t)elements.count * dtype_size(elements.dtype)};
  array->floats = NULL;
  array->doubles = NULL;
  array->octets = NULL;
  array->integers = NULL;
  return OK;
}
