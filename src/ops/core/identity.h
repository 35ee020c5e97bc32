// Operators that give their first input as it is.
#ifndef THAW_OPS_CORE_IDENTITY_H
#define THAW_OPS_CORE_IDENTITY_H

#include "ops/core/builder.h"

extern const Op OP_STOP_GRADIENT; // (x)
extern const Op OP_OPAQUE;        // (x)
extern const Op OP_REQUIRE;       // (x, condition)

Value op_stop_gradient(Builder *b, Value x);

// A node of its own, which is neither folded nor seen through, even if `x` is a constant.
Value op_opaque(Builder *b, Value x);

// A run that needs the result fails unless every bool in `condition` is true. The message is a
// sentence that lasts as long as the graph.
Value op_require(Builder *b, Value x, Value condition, const char *message);

#endif
