// Arithmetic whose last bit can decide which pixel is read, or which level is chosen.
#ifndef THAW_TENSORFLOW_TRANSLATORS_ROUNDING_H
#define THAW_TENSORFLOW_TRANSLATORS_ROUNDING_H

#include "ops/core/basic.h"
#include "ops/math/elementwise.h"

// x * y + z, rounded to float32 once, as TensorFlow's build fuses the two.
static inline Value multiply_add(Builder *b, Value x, Value y, Value z) {
  const Value product = op_multiply(b, op_cast(b, x, DTYPE_FLOAT64), op_cast(b, y, DTYPE_FLOAT64));
  return op_cast(b, op_add(b, product, op_cast(b, z, DTYPE_FLOAT64)), DTYPE_FLOAT32);
}

#endif
