// The walk over an elementwise op's operands, in rows that are as long as broadcasting allows.
#ifndef THAW_OPS_MATH_BROADCAST_H
#define THAW_OPS_MATH_BROADCAST_H

#include "ops/math/rows.h"

enum { MAX_OPERANDS = 3 };

// Infers the call's output: of that dtype, and of the shape that its inputs broadcast to.
MUST_USE Status broadcast_infer(const Call *call, DType dtype);

// Computes `count` elements of the output from a row of each input, on any thread.
typedef void RowTask(const Call *call, const Row *rows, uint8_t *result, int64_t count);

// `work` is the cost of one element, as parallel_for() counts it.
MUST_USE Status broadcast_run(const Call *call, RowTask *task, int64_t work);

// The index in an operand of the element that meets element `index` of the result.
int64_t broadcast_index(const Shape *operand, const Shape *result, int64_t index);

#endif
