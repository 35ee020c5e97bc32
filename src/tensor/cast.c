#include "tensor/cast.h"

#include "tensor/half.h"

// Elements pass a block at a time through int64 or double, which hold every narrower type exactly.
enum { BLOCK = 256 };

#define INTEGER_TYPES(X)                                                                           \
  X(DTYPE_INT8, int8_t)                                                                            \
  X(DTYPE_INT16, int16_t)                                                                          \
  X(DTYPE_INT32, int32_t)                                                                          \
  X(DTYPE_INT64, int64_t)                                                                          \
  X(DTYPE_UINT8, uint8_t)                                                                          \
  X(DTYPE_UINT16, uint16_t)                                                                        \
  X(DTYPE_UINT32, uint32_t)                                                                        \
  X(DTYPE_UINT64, uint64_t)

#define EACH(statement)                                                                            \
  for (int64_t i = 0; i < count; i++) statement
#define LOAD(dtype, Type)                                                                          \
  case dtype:                                                                                      \
    EACH(wide[i] = ((const Type *)source)[i]);                                                     \
    break;
#define STORE(dtype, Type)                                                                         \
  case dtype: EACH(((Type *)target)[i] = (Type)wide[i]); break;

static void load_integers(DType dtype, const void *source, int64_t *wide, int64_t count) {
  switch (dtype) {
    INTEGER_TYPES(LOAD) // NOLINT(bugprone-signed-char-misuse): int8 is a number here.
  default: EACH(wide[i] = ((const uint8_t *)source)[i] != 0);
  }
}

static void store_integers(DType dtype, void *target, const int64_t *wide, int64_t count) {
  switch (dtype) {
    INTEGER_TYPES(STORE)
  default: EACH(((uint8_t *)target)[i] = wide[i] != 0);
  }
}

// Complex numbers give their real parts.
static void load_reals(DType dtype, const void *source, double *wide, int64_t count) {
  switch (dtype) {
    INTEGER_TYPES(LOAD)
    LOAD(DTYPE_FLOAT32, float)
    LOAD(DTYPE_FLOAT64, double)
  case DTYPE_FLOAT16: EACH(wide[i] = float16_widen(((const uint16_t *)source)[i])); break;
  case DTYPE_BFLOAT16: EACH(wide[i] = bfloat16_widen(((const uint16_t *)source)[i])); break;
  case DTYPE_COMPLEX64: EACH(wide[i] = ((const float *)source)[2 * i]); break;
  case DTYPE_COMPLEX128: EACH(wide[i] = ((const double *)source)[2 * i]); break;
  default: EACH(wide[i] = ((const uint8_t *)source)[i] != 0);
  }
}

static int64_t truncate_for(DType dtype, double value) {
  if (dtype == DTYPE_UINT64 && value >= 0x1p63 && value < 0x1p64) return (int64_t)(uint64_t)value;
  if (dtype_size(dtype) < 4 || dtype == DTYPE_INT32) {
    return value > -0x1p31 - 1 && value < 0x1p31 ? (int64_t)value : INT32_MIN;
  }
  return value >= -0x1p63 && value < 0x1p63 ? (int64_t)value : INT64_MIN;
}

static void store_reals(DType dtype, void *target, const double *wide, int64_t count) {
  int64_t whole[BLOCK];
  if (dtype_is_complex(dtype)) memset(target, 0, (size_t)count * dtype_size(dtype));
  switch (dtype) {
    STORE(DTYPE_FLOAT32, float)
    STORE(DTYPE_FLOAT64, double)
  case DTYPE_FLOAT16: EACH(((uint16_t *)target)[i] = float16_narrow((float)wide[i])); break;
  case DTYPE_BFLOAT16: EACH(((uint16_t *)target)[i] = bfloat16_narrow((float)wide[i])); break;
  case DTYPE_COMPLEX64: EACH(((float *)target)[2 * i] = (float)wide[i]); break;
  case DTYPE_COMPLEX128: EACH(((double *)target)[2 * i] = wide[i]); break;
  case DTYPE_BOOL: EACH(((uint8_t *)target)[i] = wide[i] != 0); break;
  default:
    for (int64_t i = 0; i < count; i++) whole[i] = truncate_for(dtype, wide[i]);
    store_integers(dtype, target, whole, count);
  }
}

bool cast_is_possible(DType from, DType to) {
  return (dtype_is_number(from) || from == DTYPE_BOOL) && (dtype_is_number(to) || to == DTYPE_BOOL);
}

static DType part_of(DType complex_dtype) {
  return complex_dtype == DTYPE_COMPLEX64 ? DTYPE_FLOAT32 : DTYPE_FLOAT64;
}

void cast_elements(DType from, const void *source, DType to, void *target, int64_t count) {
  if (dtype_is_complex(from) && dtype_is_complex(to)) {
    cast_elements(part_of(from), source, part_of(to), target, 2 * count);
    return;
  }
  const bool exact = dtype_is_integer(from) && dtype_is_integer(to);
  for (int64_t done = 0; done < count; done += BLOCK) {
    const int64_t length = count - done < BLOCK ? count - done : BLOCK;
    const uint8_t *in = (const uint8_t *)source + (size_t)done * dtype_size(from);
    uint8_t *out = (uint8_t *)target + (size_t)done * dtype_size(to);
    if (exact) {
      int64_t wide[BLOCK];
      load_integers(dtype_storage(from), in, wide, length);
      store_integers(dtype_storage(to), out, wide, length);
    } else {
      double wide[BLOCK];
      load_reals(dtype_storage(from), in, wide, length);
      store_reals(dtype_storage(to), out, wide, length);
    }
  }
}

Status tensor_cast(const Tensor *tensor, DType dtype, Tensor *result) {
  if (tensor->dtype == dtype) {
    *result = tensor_share(tensor);
    return OK;
  }
  if (!cast_is_possible(tensor->dtype, dtype)) {
    return fail(ERROR_DTYPE, "Can't convert %s to %s.", dtype_name(tensor->dtype),
                dtype_name(dtype));
  }
  TRY(tensor_create(dtype, &tensor->shape, result));
  cast_elements(tensor->dtype, tensor->bytes, dtype, result->bytes, tensor_count(tensor));
  return OK;
}

static const uint8_t *element_at(const Tensor *tensor, int64_t index) {
  return tensor->bytes + (size_t)index * dtype_size(tensor->dtype);
}

int64_t tensor_integer(const Tensor *tensor, int64_t index) {
  if (tensor->dtype == DTYPE_INT32) return tensor->i32[index];
  if (tensor->dtype == DTYPE_INT64) return tensor->i64[index];
  int64_t value = 0;
  cast_elements(tensor->dtype, element_at(tensor, index), DTYPE_INT64, &value, 1);
  return value;
}

double tensor_number(const Tensor *tensor, int64_t index) {
  double value = 0;
  cast_elements(tensor->dtype, element_at(tensor, index), DTYPE_FLOAT64, &value, 1);
  return value;
}
