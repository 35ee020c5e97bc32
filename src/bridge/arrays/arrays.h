// R arrays as tensors, and back. Only here is anything column-major.
#ifndef THAW_BRIDGE_ARRAYS_ARRAYS_H
#define THAW_BRIDGE_ARRAYS_ARRAYS_H

#include "bridge/scope.h"

// How 64-bit integers come out.
typedef enum { INT64_AS_DOUBLE, INT64_AS_CHARACTER, INT64_AS_INTEGER64 } Int64Form;

// From "double", "character" or "integer64".
Int64Form int64_form_from_r(SEXP name);

// The dtypes that R's integers cannot hold, and to which an Int64Form applies.
static inline bool dtype_is_wide_integer(DType dtype) {
  return dtype == DTYPE_UINT32 || dtype == DTYPE_INT64 || dtype == DTYPE_UINT64;
}

// The dtype that a value takes when none is asked for.
DType natural_dtype(SEXP value);

// Converts to `wanted`'s dtype, or refuses. With DTYPE_UNKNOWN, doubles become float32, integers
// int32, and so on. A vector without `dim` has rank 1, or rank 0 if it has one element and `wanted`
// does not have rank 1. The shape is not otherwise compared with `wanted`'s. A factor is its
// labels, and a raw vector may stand for one string. Nothing jumps once `tensor` has elements.
MUST_USE Status tensor_from_r(Scope *scope, SEXP value, const Tensor *wanted, Tensor *tensor);

// The scope keeps the result. It may signal a `thaw_precision_warning`, which can jump, so
// `tensor` must belong to a scope or to something longer-lived.
MUST_USE Status tensor_to_r(Scope *scope, const Tensor *tensor, Int64Form form, SEXP *value);

// An array of that shape, to be filled. The scope keeps it.
MUST_USE Status array_allocate(Scope *scope, SEXPTYPE type, const Shape *shape, SEXP *array);

#endif
