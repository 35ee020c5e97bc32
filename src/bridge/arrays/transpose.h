// The one pass between row-major and column-major order, which also converts the elements.
#ifndef THAW_BRIDGE_ARRAYS_TRANSPOSE_H
#define THAW_BRIDGE_ARRAYS_TRANSPOSE_H

#include "tensor/tensor.h"

// `source` is row-major and `target` column-major. For the other way, reverse the shape.
typedef struct {
  Shape shape;
  DType from, to; // The same, or a pair that cast_is_possible() accepts.
  const uint8_t *source;
  uint8_t *target;
  int64_t target_rows; // If not 0, the source is only some of this many rows of the target.
} Transposition;

// Any thread may call it.
void transpose_elements(const Transposition *work);

MUST_USE Status transpose_in_parallel(const Transposition *work);

#endif
