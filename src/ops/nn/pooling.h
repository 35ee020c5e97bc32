// Pooling over the spatial axes of (batch, spatial..., channels), and what its gradients need.
// Padding never counts as a maximum, and NaN usually does. A window that holds only padding gives
// 0.
#ifndef THAW_OPS_NN_POOLING_H
#define THAW_OPS_NN_POOLING_H

#include "ops/core/builder.h"
#include "ops/nn/window.h"

// Their inputs are in the order of their constructors' arguments, and all have PoolParams.
extern const Op OP_POOL, OP_POOL_SPREAD, OP_POOL_ARGMAX, OP_POOL_GATHER, OP_POOL_SCATTER;

typedef enum {
  POOL_MAX,
  POOL_MEAN,              // Of the cells inside the input.
  POOL_MEAN_WITH_PADDING, // The sum over the whole window's size.
} PoolKind;

typedef struct {
  Window window;
  PoolKind kind;
  bool overwrites; // For OP_POOL_SCATTER.
  bool skips_nan;  // For op_pool_numbers().
} PoolParams;

Value op_pool(Builder *b, Value x, PoolKind kind, const Window *window);

// A maximum that passes over NaN, and is at least the lowest finite float32 or float64.
Value op_pool_numbers(Builder *b, Value x, const Window *window);

// The gradient of a mean, whose own gradient is that mean. `input_sizes` is an integer vector: the
// result's spatial sizes, or its whole shape.
Value op_pool_spread(Builder *b, Value gradient, Value input_sizes, PoolKind kind,
                     const Window *window);

// The rest concern the first maximum of each window in `x`.

// Its position in all of `x`, flattened, as int64; -1 if there is none.
Value op_pool_argmax(Builder *b, Value x, const Window *window);

// Picks the element there from `values`, which is shaped as `x` is.
Value op_pool_gather(Builder *b, Value x, Value values, const Window *window);

// Zeros shaped as `x` is, with each of `pooled` added there: the gradient of a maximum. With
// `overwrites` it is written instead, which is unpooling.
Value op_pool_scatter(Builder *b, Value x, Value pooled, bool overwrites, const Window *window);

#endif
