// The types of a tensor's elements.
#ifndef THAW_TENSOR_DTYPE_H
#define THAW_TENSOR_DTYPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Numbered as in TensorFlow's files, but for the last.
typedef enum {
  DTYPE_UNKNOWN,
  DTYPE_FLOAT32,
  DTYPE_FLOAT64,
  DTYPE_INT32,
  DTYPE_UINT8,
  DTYPE_INT16,
  DTYPE_INT8,
  DTYPE_STRING,
  DTYPE_COMPLEX64,
  DTYPE_INT64,
  DTYPE_BOOL,
  DTYPE_QINT8,
  DTYPE_QUINT8,
  DTYPE_QINT32,
  DTYPE_BFLOAT16,
  DTYPE_QINT16,
  DTYPE_QUINT16,
  DTYPE_UINT16,
  DTYPE_COMPLEX128,
  DTYPE_FLOAT16,
  DTYPE_RESOURCE,
  DTYPE_VARIANT, // Encoded bytes, held as strings are.
  DTYPE_UINT32,
  DTYPE_UINT64,
  DTYPE_LIST, // A list of tensors, which exists only during a run.
} DType;

const char *dtype_name(DType dtype);
size_t dtype_size(DType dtype);

// Both give DTYPE_UNKNOWN for what they do not know. A reference type gives the type it refers to.
DType dtype_from_name(const char *name);
DType dtype_from_number(int64_t number);

bool dtype_is_float(DType dtype);
bool dtype_is_complex(DType dtype);
bool dtype_is_integer(DType dtype); // Quantized types included.
bool dtype_is_unsigned(DType dtype);
bool dtype_is_number(DType dtype);   // Float, complex or integer.
bool dtype_holds_bytes(DType dtype); // String or variant.

// The plain integer type that stores a quantized one; any other type itself.
DType dtype_storage(DType dtype);

#endif
