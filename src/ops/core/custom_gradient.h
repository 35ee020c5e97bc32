// An identity whose gradient is given, and not derived.
#ifndef THAW_OPS_CORE_CUSTOM_GRADIENT_H
#define THAW_OPS_CORE_CUSTOM_GRADIENT_H

#include "ops/core/builder.h"

extern const Op OP_CUSTOM_GRADIENT; // Its params are the Body.

// The results are the first inputs. `backward` takes their gradients and then the other inputs, and
// sets the gradient of each input that has one. Its context must last as long as the graph.
void op_custom_gradient(Builder *b, Body backward, const Value *inputs, int32_t input_count,
                        Value *results, int32_t result_count);

#endif
