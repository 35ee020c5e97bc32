// Operators that a user supplies, as R closures or as another package's C functions.
#ifndef THAW_OPS_CORE_USER_H
#define THAW_OPS_CORE_USER_H

#include "ops/core/builder.h"

typedef struct {
  Tensor type;
  int32_t like; // The input whose dtype and shape it has, or NOT_FOUND to go by `type`.
} UserOutput;

// It must outlive the graphs that use it.
typedef struct UserFunction UserFunction;
struct UserFunction {
  const char *name;
  int32_t input_count, output_count;
  const UserOutput *outputs;
  // Both find the call's outputs described, and replace them with results, which are then checked.
  Status (*forward)(const UserFunction *function, const Call *call);
  // Its inputs are the function's, then a gradient for each output. It gives one for each input,
  // and leaves those that are zero without data. NULL if the user gave none.
  Status (*backward)(const UserFunction *function, const Call *call);
};

// Its params are a `const UserFunction *`.
extern const Op OP_USER;

void op_user(Builder *b, const UserFunction *function, const Value *inputs, Value *results);

// Given the gradient of every output, gives that of every input. It fails the builder if the
// function has no `backward`.
void op_user_backward(Builder *b, const UserFunction *function, const Value *inputs,
                      const Value *output_gradients, Value *input_gradients);

#endif
