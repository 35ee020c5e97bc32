// Conversion between numeric dtypes, as TensorFlow's Cast does it on x86-64: integers wrap, floats
// are truncated, and what no integer can hold becomes the most negative one.
#ifndef THAW_TENSOR_CAST_H
#define THAW_TENSOR_CAST_H

#include "tensor/tensor.h"

// Whether both are numbers or bools.
bool cast_is_possible(DType from, DType to);

// Converts `count` elements, for dtypes that cast_is_possible() accepts. Any thread may call it.
void cast_elements(DType from, const void *source, DType to, void *target, int64_t count);

// A new tensor, or the same elements if they already have that dtype.
MUST_USE Status tensor_cast(const Tensor *tensor, DType dtype, Tensor *result);

// One element of a tensor of numbers or bools.
int64_t tensor_integer(const Tensor *tensor, int64_t index);
double tensor_number(const Tensor *tensor, int64_t index);

#endif
