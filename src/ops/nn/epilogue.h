// An epilogue is the elementwise work that a plan moves into a matmul or a convolution. A graph
// that is built or differentiated has none: its EpilogueParams are zeroed.
#ifndef THAW_OPS_NN_EPILOGUE_H
#define THAW_OPS_NN_EPILOGUE_H

#include "kernels/kernels.h"
#include "ops/core/op.h"

// The operands follow the op's two own inputs, in this order. See Epilogue for their meaning.
typedef struct {
  bool has_scale, has_bias, has_residual;
  bool clamps_before_residual, clamps, activates;
  float lowest, highest;
  VectorUnary activation;
} EpilogueParams;

// Checks the operands against the inferred output.
MUST_USE Status epilogue_check(const EpilogueParams *params, const Call *call);

// The AxisRule of those operands.
AxisRule keeps_residual_batch;

Epilogue epilogue_from_params(const EpilogueParams *params, const Call *call);

// For an op that has the operands elsewhere among its inputs.
Epilogue epilogue_from_operands(const EpilogueParams *params, const Tensor *operands);
int32_t epilogue_operand_count(const EpilogueParams *params);

#endif
