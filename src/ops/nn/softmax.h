// Softmax and its logarithm along one axis, which counts from the end if negative.
#ifndef THAW_OPS_NN_SOFTMAX_H
#define THAW_OPS_NN_SOFTMAX_H

#include "ops/core/builder.h"

// Their params are the axis, an int32_t from 0.
extern const Op OP_SOFTMAX, OP_LOG_SOFTMAX;

Value op_softmax(Builder *b, Value x, int32_t axis);
Value op_log_softmax(Builder *b, Value x, int32_t axis);

#endif
