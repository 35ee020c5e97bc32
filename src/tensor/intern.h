// Equal tensors that last can share one buffer, and so all that is derived from it, such as packed
// weights. The table holds no reference: a buffer leaves it when it is written or freed.
#ifndef THAW_TENSOR_INTERN_H
#define THAW_TENSOR_INTERN_H

#include "tensor/tensor.h"

// Exchanges the tensor's elements for equal ones that were interned before, or else interns these.
// It leaves alone a tensor that is small or does not hold numbers.
MUST_USE Status tensor_intern(Tensor *tensor);

#endif
