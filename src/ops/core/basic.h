// The leaves of a core graph, and casts.
#ifndef THAW_OPS_CORE_BASIC_H
#define THAW_OPS_CORE_BASIC_H

#include "ops/core/builder.h"

extern const Op OP_CONSTANT, OP_PARAMETER, OP_FAILURE, OP_CAST;

// The next parameter of the builder's graph.
Value op_parameter(Builder *b, const Tensor *description);

// Shares the tensor.
Value op_constant(Builder *b, const Tensor *tensor);
// Constants of any numeric dtype or bool.
Value op_scalar(Builder *b, DType dtype, double number);
Value op_integer(Builder *b, DType dtype, int64_t number);
Value op_integers(Builder *b, DType dtype, const int64_t *numbers, int64_t count); // A vector.

// Values that cannot be computed, such as an input that was not fed. Only a run that needs one gets
// the error, which this takes over. With no description, nothing can be built on the value: a
// builder that is given it fails with the same error.
Value op_failure(Builder *b, Status error, const Tensor *description);
const Error *failure_error(const Node *node);
bool value_is_failure(Value value); // One with no description.

// The value itself if it has that dtype already. OP_CAST's params are the DType.
Value op_cast(Builder *b, Value x, DType dtype);

// Casts float16 and bfloat16 to float32, and the narrow integers to int32 or (uint32) int64, so
// that a computation is written for few types. The constructor casts the result back.
Value op_widen(Builder *b, Value x);

#endif
