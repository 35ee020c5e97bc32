// A prologue prepares the input of a convolution or a pooling in one pass. It joins the channels of
// some parts, adds a shift, and then applies an epilogue that has no residual. Only a plan's
// rewrites make these ops, on values of known shape, so they have no gradients.
#ifndef THAW_OPS_NN_PROLOGUE_H
#define THAW_OPS_NN_PROLOGUE_H

#include "ops/nn/convolution.h"

// (parts..., shift, the epilogue's operands), with PrologueParams. The scale may have a row for
// each example.
extern const Op OP_PROLOGUE;

// (those inputs, kernel, its epilogue's operands), with PreparedConvolutionParams.
extern const Op OP_CONVOLVE_PREPARED;

typedef struct {
  int32_t part_count;
  bool has_shift; // Folded into the bias, it would lose the digits of inputs that are far from 0.
  EpilogueParams epilogue;
} PrologueParams;

typedef struct {
  PrologueParams prologue;
  ConvolutionParams convolution;
} PreparedConvolutionParams;

#endif
