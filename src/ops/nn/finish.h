// The elementwise work that a plan moves into a product or a convolution. A graph that is built or
// differentiated has none: its Finish is zeroed.
#ifndef THAW_OPS_NN_FINISH_H
#define THAW_OPS_NN_FINISH_H

#include "kernels/kernels.h"
#include "ops/core/op.h"

// The operands follow the op's two own inputs, in this order. See Epilogue for their meaning.
typedef struct {
  bool has_scale, has_bias, has_residual;
  bool clamps, activates;
  float lowest, highest;
  VectorUnary activation;
} Finish;

// Checks the operands against the described output.
MUST_USE Status finish_check(const Finish *finish, const Call *call);

// The AxisRule of those operands.
AxisRule keeps_residual_batch;

Epilogue finish_epilogue(const Finish *finish, const Call *call);

#endif
