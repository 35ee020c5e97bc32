#include "tensor/dtype.h"

#include "base/bytes.h"

typedef enum { KIND_OTHER, KIND_FLOAT, KIND_COMPLEX, KIND_SIGNED, KIND_UNSIGNED, KIND_BYTES } Kind;

static const struct {
  const char *name;
  size_t size;
  Kind kind;
} DTYPES[] = {
    [DTYPE_UNKNOWN] = {"unknown", 0, KIND_OTHER},
    [DTYPE_FLOAT32] = {"float32", 4, KIND_FLOAT},
    [DTYPE_FLOAT64] = {"float64", 8, KIND_FLOAT},
    [DTYPE_INT32] = {"int32", 4, KIND_SIGNED},
    [DTYPE_UINT8] = {"uint8", 1, KIND_UNSIGNED},
    [DTYPE_INT16] = {"int16", 2, KIND_SIGNED},
    [DTYPE_INT8] = {"int8", 1, KIND_SIGNED},
    [DTYPE_STRING] = {"string", sizeof(Span), KIND_BYTES},
    [DTYPE_COMPLEX64] = {"complex64", 8, KIND_COMPLEX},
    [DTYPE_INT64] = {"int64", 8, KIND_SIGNED},
    [DTYPE_BOOL] = {"bool", 1, KIND_OTHER},
    [DTYPE_QINT8] = {"qint8", 1, KIND_SIGNED},
    [DTYPE_QUINT8] = {"quint8", 1, KIND_UNSIGNED},
    [DTYPE_QINT32] = {"qint32", 4, KIND_SIGNED},
    [DTYPE_BFLOAT16] = {"bfloat16", 2, KIND_FLOAT},
    [DTYPE_QINT16] = {"qint16", 2, KIND_SIGNED},
    [DTYPE_QUINT16] = {"quint16", 2, KIND_UNSIGNED},
    [DTYPE_UINT16] = {"uint16", 2, KIND_UNSIGNED},
    [DTYPE_COMPLEX128] = {"complex128", 16, KIND_COMPLEX},
    [DTYPE_FLOAT16] = {"float16", 2, KIND_FLOAT},
    [DTYPE_RESOURCE] = {"resource", 0, KIND_OTHER},
    [DTYPE_VARIANT] = {"variant", sizeof(Span), KIND_BYTES},
    [DTYPE_UINT32] = {"uint32", 4, KIND_UNSIGNED},
    [DTYPE_UINT64] = {"uint64", 8, KIND_UNSIGNED},
    [DTYPE_LIST] = {"list", 0, KIND_OTHER},
};

enum { REFERENCE_OFFSET = 100 };

const char *dtype_name(DType dtype) {
  return DTYPES[dtype].name;
}

size_t dtype_size(DType dtype) {
  return DTYPES[dtype].size;
}

DType dtype_from_name(const char *name) {
  for (DType dtype = DTYPE_FLOAT32; dtype < DTYPE_LIST; dtype++) {
    if (text_equal(name, DTYPES[dtype].name)) return dtype;
  }
  return DTYPE_UNKNOWN;
}

DType dtype_from_number(int64_t number) {
  if (number > REFERENCE_OFFSET) number -= REFERENCE_OFFSET;
  return number > 0 && number < DTYPE_LIST ? (DType)number : DTYPE_UNKNOWN;
}

bool dtype_is_float(DType dtype) {
  return DTYPES[dtype].kind == KIND_FLOAT;
}

bool dtype_is_complex(DType dtype) {
  return DTYPES[dtype].kind == KIND_COMPLEX;
}

bool dtype_is_integer(DType dtype) {
  return DTYPES[dtype].kind == KIND_SIGNED || DTYPES[dtype].kind == KIND_UNSIGNED;
}

bool dtype_is_unsigned(DType dtype) {
  return DTYPES[dtype].kind == KIND_UNSIGNED;
}

bool dtype_is_number(DType dtype) {
  return dtype_is_float(dtype) || dtype_is_complex(dtype) || dtype_is_integer(dtype);
}

bool dtype_holds_bytes(DType dtype) {
  return DTYPES[dtype].kind == KIND_BYTES;
}

DType dtype_storage(DType dtype) {
  switch (dtype) {
  case DTYPE_QINT8: return DTYPE_INT8;
  case DTYPE_QUINT8: return DTYPE_UINT8;
  case DTYPE_QINT16: return DTYPE_INT16;
  case DTYPE_QUINT16: return DTYPE_UINT16;
  case DTYPE_QINT32: return DTYPE_INT32;
  default: return dtype;
  }
}
