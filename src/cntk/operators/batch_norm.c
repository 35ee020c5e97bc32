// Batch normalization. In training it follows CNTK's BatchNormalizationNode and its GPU kernels,
// but for the gaps between sequences: CNTK counts those as zeros, wherever its packing puts them.
#include <math.h>

#include "cntk/nodes.h"
#include "cntk/operands.h"
#include "cntk/operators/families.h"
#include "lowering/lower.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "ops/nn/normalization.h"
#include "ops/state/state.h"

// The weights and statistics are flat: an entry for each channel, or for each element of a sample.
static Value like_sample(Application *a, Value flat) {
  Builder *b = a->b;
  const Operand *x = &a->operands[0];
  if (!attr_bool(a->t, "spatial", false)) {
    return op_reshape(b, flat, op_sizes_of(b, x->data, (int32_t)x->axes, value_rank(x->data)));
  }
  Shape sizes = shape_of_rank(sample_rank(x));
  for (int32_t i = 1; i < sizes.rank; i++) sizes.dims[i] = 1;
  return op_reshape_to(b, flat, &sizes);
}

// NULL if the operand is missing, or is not a variable.
static Variable *operand_variable(const Application *a, int32_t operand) {
  if (operand >= a->count) return NULL;
  return value_variable(a->t->inputs[(ptrdiff_t)operand * INPUTS_PER_OPERAND]);
}

typedef struct {
  Builder *b;
  DType dtype;
  AxisSet axes;
  Value is_there; // False in the gaps of sequences. It has no node if there are none.
  Value samples;  // The steps of all sequences.
  Value size;     // The elements that each statistic is taken over.
} Minibatch;

static Minibatch read_minibatch(Application *a) {
  Builder *b = a->b;
  const Operand *x = &a->operands[0];
  const PrimitiveParams *params = a->t->node->params;
  const int32_t leading = (int32_t)x->axes, rank = value_rank(x->data);
  Minibatch batch = {b, value_dtype(x->data), .axes = AXIS_BIT(leading) - 1};
  batch.samples = op_cast(b, op_size_of(b, x->data, 0), batch.dtype);
  // The operator may have been given the steps as one plain batch.
  if (params->operands[0].axes == BATCH_AND_TIME) {
    batch.is_there = op_reshape(b, a->t->inputs[1], op_sizes_of(b, x->data, 0, leading));
    batch.samples = op_reduce_all(b, REDUCE_SUM, op_cast(b, batch.is_there, batch.dtype));
    for (int32_t i = leading; i < rank; i++) batch.is_there = op_expand(b, batch.is_there, -1);
  }
  batch.size = batch.samples;
  for (int32_t axis = leading + 1; axis < rank && attr_bool(a->t, "spatial", false); axis++) {
    batch.axes |= AXIS_BIT(axis);
    batch.size = op_multiply(b, batch.size, op_cast(b, op_size_of(b, x->data, axis), batch.dtype));
  }
  return batch;
}

static Value without_gaps(const Minibatch *batch, Value x) {
  if (batch->is_there.node == NULL) return x;
  return op_select(batch->b, batch->is_there, x, op_scalar(batch->b, batch->dtype, 0));
}

static Value batch_mean(Application *a, const Minibatch *batch, Value x) {
  const Value sum = op_reduce(a->b, REDUCE_SUM, without_gaps(batch, x), batch->axes, false);
  return like_sample(a, op_divide(a->b, sum, batch->size));
}

// Linear interpolation: (1 - weight) * first + weight * second.
static Value mix(Builder *b, Value first, Value second, Value weight) {
  return op_add(b, first, op_multiply(b, weight, op_subtract(b, second, first)));
}

// `update` is the batch's weight in the new statistics. `blend` mixes the statistics and the
// batch's moments into those that normalize it.
typedef struct {
  Value update, blend;
} Factors;

// The oldest files have no count, and are taken to have seen samples.
static Factors find_factors(Application *a, const Minibatch *batch, Variable *count) {
  Builder *b = a->b;
  const double memory = attr_float(a->t, "normalizationTimeConstant", 0);
  const double prior = attr_float(a->t, "blendTimeConstant", 0);
  const Value zero = op_scalar(b, batch->dtype, 0), one = op_scalar(b, batch->dtype, 1);
  const Value samples = batch->samples;
  const Value seen =
      count != NULL
          ? op_reshape_to(b, op_cast(b, op_read_variable(b, count), batch->dtype), &SCALAR_SHAPE)
          : samples;
  Factors factors = {one, isinf(prior) ? one : zero};
  if (memory < 0) { // It stands for the mean over all samples so far.
    factors.update = op_divide(b, samples, op_add(b, samples, seen));
  } else if (memory > 0) {
    const Value exponent = op_binary_number(b, BINARY_MULTIPLY, samples, -1 / memory);
    factors.update = op_negate(b, op_unary(b, UNARY_EXPM1, exponent));
  }
  if (prior > 0 && !isinf(prior)) {
    const Value weight = op_scalar(b, batch->dtype, prior);
    factors.blend = op_divide(b, weight, op_add(b, weight, samples));
  }
  const Value is_first = op_equal(b, seen, zero);
  if (count != NULL) {
    const Value counts = isinf(memory) && isinf(prior) ? op_cast(b, is_first, batch->dtype) : one;
    const Value old = op_read_variable(b, count);
    const Value added = op_cast(b, op_multiply(b, samples, counts), value_dtype(old));
    op_assign(b, op_handle(b, &(Handle){.variables = {count}}), op_add(b, old, added));
  }
  return (Factors){op_select(b, is_first, one, factors.update),
                   op_select(b, is_first, zero, factors.blend)};
}

// Gives the statistic's new value.
static Value move_statistic(Application *a, int32_t operand, Value measured, Value weight) {
  Builder *b = a->b;
  Variable *variable = operand_variable(a, operand);
  const Value stored = op_read_variable(b, variable);
  const Value moved =
      mix(b, like_sample(a, op_cast(b, stored, value_dtype(measured))), measured, weight);
  op_assign(b, op_handle(b, &(Handle){.variables = {variable}}),
            op_reshape_like(b, op_cast(b, moved, value_dtype(stored)), stored));
  return op_stop_gradient(b, moved);
}

// Zero, with the gradient of x.
static Value gradient_only(Builder *b, Value x) {
  return op_subtract(b, x, op_stop_gradient(b, x));
}

static Value normalized_in_training(Application *a, double epsilon) {
  Builder *b = a->b;
  const Minibatch batch = read_minibatch(a);
  const Factors factors = find_factors(a, &batch, operand_variable(a, NORM_COUNT));
  const Value x = without_gaps(&batch, a->operands[0].data), held = op_stop_gradient(b, x);
  const Value mean = batch_mean(a, &batch, held);
  const Value variance = batch_mean(a, &batch, op_square(b, op_subtract(b, held, mean)));
  const Value freedom =
      op_binary_number(b, BINARY_MAXIMUM, op_binary_number(b, BINARY_SUBTRACT, batch.size, 1), 1);
  const Value unbiased = op_multiply(b, variance, op_divide(b, batch.size, freedom));
  const Value running_mean = move_statistic(a, NORM_MEAN, mean, factors.update);
  const Value running_variance = move_statistic(a, NORM_VARIANCE, unbiased, factors.update);
  const Value scale =
      mix(b, op_rsqrt(b, op_binary_number(b, BINARY_ADD, variance, epsilon)),
          op_rsqrt(b, op_binary_number(b, BINARY_ADD, running_variance, epsilon)), factors.blend);
  const Value y =
      op_multiply(b, op_subtract(b, x, mix(b, mean, running_mean, factors.blend)), scale);

  // CNTK's gradient is that of the batch's own moments, weighted by their share in the blend.
  const Value by_mean = gradient_only(b, batch_mean(a, &batch, y));
  const Value by_variance = op_binary_number(
      b, BINARY_MULTIPLY, gradient_only(b, batch_mean(a, &batch, op_square(b, y))), 0.5);
  const Value correction = op_add(b, by_mean, op_multiply(b, op_stop_gradient(b, y), by_variance));
  const Value share = op_subtract(b, op_scalar(b, batch.dtype, 1), factors.blend);
  return op_subtract(b, y, op_multiply(b, share, correction));
}

Value apply_batch_normalization(Application *a) {
  Builder *b = a->b;
  attr_require(a->t, "epsilon");
  const double epsilon = attr_float(a->t, "epsilon", 0);
  const Value scale = like_sample(a, a->operands[NORM_SCALE].data);
  const Value offset = like_sample(a, a->operands[NORM_BIAS].data);
  const Mode *mode = &a->t->lowering->mode;
  if (a->operands[0].axes != NO_AXES && mode_moves(mode, operand_variable(a, NORM_MEAN)) &&
      mode_moves(mode, operand_variable(a, NORM_VARIANCE))) {
    return op_add(b, op_multiply(b, normalized_in_training(a, epsilon), scale), offset);
  }
  const Moments moments = {op_stop_gradient(b, like_sample(a, a->operands[NORM_MEAN].data)),
                           op_stop_gradient(b, like_sample(a, a->operands[NORM_VARIANCE].data))};
  return op_standardize(b, a->operands[0].data, moments, epsilon, scale, offset);
}
