#include "training/reduction.h"

#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"

Value spread_factors(Builder *b, Value factors, Value losses, const char *what) {
  factors = op_cast(b, factors, value_dtype(losses));
  if (value_rank(losses) == 0) return factors;
  if (value_rank(factors) == value_rank(losses) + 1 && value_size(factors, -1) == 1) {
    factors = op_squeeze(b, factors, -1);
  }
  bool fits = value_rank(factors) <= value_rank(losses);
  for (int32_t i = 0; fits && i < value_rank(factors); i++) {
    fits = size_compatible(value_size(factors, i), value_size(losses, i)) ||
           (i > 0 && value_size(factors, i) == 1);
  }
  if (!fits) {
    return builder_fail(b, ERROR_SHAPE, "Losses of shape %s can't take %s of shape %s.",
                        shape_text(value_shape(losses)).text, what,
                        shape_text(value_shape(factors)).text);
  }
  while (value_rank(factors) < value_rank(losses) && builder_ok(b)) {
    factors = op_expand(b, factors, -1);
  }
  return factors;
}

// It has no node if all count alike.
static Value element_weights(Builder *b, Reduction reduction, Losses losses, Value weights) {
  if (weights.node != NULL) weights = spread_factors(b, weights, losses.values, "weights");
  if (losses.mask.node == NULL) return weights;
  Value kept = spread_factors(b, losses.mask, losses.values, "a mask");
  if (reduction == REDUCTION_MEAN) {
    kept = op_divide_or_zero(b, kept, op_reduce_all(b, REDUCE_MEAN, kept));
  }
  return weights.node != NULL ? op_multiply(b, weights, kept) : kept;
}

static Value total(Builder *b, ReduceKind kind, Value x) {
  return op_cast(b, op_reduce_all(b, kind, x), DTYPE_FLOAT64);
}

ReducedLoss reduce_losses(Builder *b, Reduction reduction, Losses losses, Value weights) {
  weights = element_weights(b, reduction, losses, weights);
  const bool is_weighted = weights.node != NULL;
  const Value values = is_weighted ? op_multiply(b, losses.values, weights) : losses.values;
  if (reduction == REDUCTION_NONE) {
    return (ReducedLoss){total(b, REDUCE_SUM, values), total(b, REDUCE_MEAN, values)};
  }
  Value loss;
  if (reduction == REDUCTION_WEIGHTED_MEAN && is_weighted) {
    loss = op_divide_or_zero(b, total(b, REDUCE_SUM, values), total(b, REDUCE_SUM, weights));
  } else {
    loss = total(b, reduction == REDUCTION_SUM ? REDUCE_SUM : REDUCE_MEAN, values);
  }
  return (ReducedLoss){loss, loss};
}
