// Copies between strided layouts: the one loop behind slices, transposes and broadcasts.
#ifndef THAW_TENSOR_STRIDED_H
#define THAW_TENSOR_STRIDED_H

#include "tensor/shape.h"

// Strides count elements. They may be negative, and the source's may be 0.
typedef struct {
  Shape shape;
  size_t element_size;
  const uint8_t *source;
  int64_t source_strides[MAX_RANK];
  uint8_t *target;
  int64_t target_strides[MAX_RANK];
} StridedCopy;

// Any thread may call it.
void strided_copy(const StridedCopy *copy);

#endif
