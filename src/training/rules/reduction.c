// Gradients of reductions, running totals, isotonic regression and ranges.
#include "ops/array/gather.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/math/isotonic.h"
#include "ops/math/reduce.h"
#include "ops/math/scan.h"
#include "training/rule.h"

// Gives a reduction's result, or its gradient, a shape that broadcasts against its input.
static Value with_kept_axes(Builder *b, Value reduced, const ReduceParams *params) {
  if (params->keeps_axes || value_rank(reduced) == 0) return reduced;
  for (int32_t axis = 0; axis < MAX_RANK; axis++) {
    if (params->axes & AXIS_BIT(axis)) reduced = op_expand(b, reduced, axis);
  }
  return reduced;
}

static Value element_count(Builder *b, Value x) {
  return op_cast(b, op_reduce_all(b, REDUCE_PRODUCT, op_shape_of(b, x)), value_dtype(x));
}

// For each element, the product of the others. It does not divide by zero.
static Value product_of_others(Builder *b, Value x, AxisSet axes) {
  const DType dtype = value_dtype(x);
  const Value is_zero = op_binary_number(b, BINARY_EQUAL, x, 0);
  const Value factors = op_select(b, is_zero, op_scalar(b, dtype, 1), x);
  const Value zeros = op_cast(b, is_zero, DTYPE_INT64);
  const Value has_no_other_zero = op_equal(b, op_reduce(b, REDUCE_SUM, zeros, axes, true), zeros);
  const Value others = op_divide(b, op_reduce(b, REDUCE_PRODUCT, factors, axes, true), factors);
  return op_select(b, has_no_other_zero, others, op_scalar(b, dtype, 0));
}

static Value extreme_shares(Builder *b, Value x, Value extreme, const ReduceParams *params) {
  const Value is_chosen = op_cast(b, op_equal(b, x, extreme), value_dtype(x));
  if (params->ties_get_all) return is_chosen;
  return op_divide(b, is_chosen, op_reduce(b, REDUCE_SUM, is_chosen, params->axes, true));
}

static void reduce_rule(const Backward *r) {
  Builder *b = r->builder;
  const ReduceParams *params = r->node->params;
  const Value x = r->inputs[0], y = output_of(r, 0);
  const Value g = with_kept_axes(b, r->gradients[0], params);
  if (params->kind == REDUCE_SUM) {
    GIVE(r, 0, op_broadcast_like(b, g, x));
  } else if (params->kind == REDUCE_MEAN) {
    const Value count = op_divide(b, element_count(b, x), element_count(b, y));
    GIVE(r, 0, op_broadcast_like(b, op_divide(b, g, count), x));
  } else if (params->kind == REDUCE_PRODUCT) {
    const Value others = product_of_others(b, op_conjugate(b, x), params->axes);
    GIVE(r, 0, op_multiply(b, g, others));
  } else {
    GIVE(r, 0, op_multiply(b, g, extreme_shares(b, x, with_kept_axes(b, y, params), params)));
  }
}

// For each element, the total of `terms` over the results that it went into.
static Value scan_back(Builder *b, ScanKind kind, Value terms, ScanParams params) {
  return op_scan(b, terms,
                 (ScanParams){kind, params.axis, params.is_exclusive, !params.is_reversed});
}

// Past the first zero every gradient is zero. That zero's own is found with a one in its place.
static Value running_product_gradient(Builder *b, Value x, Value g, ScanParams params) {
  const Value is_zero = op_binary_number(b, BINARY_EQUAL, x, 0);
  const ScanParams counting = {SCAN_SUM, params.axis, false, params.is_reversed};
  const Value zeros_so_far = op_scan(b, op_cast(b, is_zero, DTYPE_INT64), counting);
  const Value is_first = op_and(b, is_zero, op_binary_number(b, BINARY_EQUAL, zeros_so_far, 1));
  const Value patched = op_select(b, is_first, op_scalar(b, value_dtype(x), 1), x);
  const Value at_first =
      scan_back(b, SCAN_SUM, op_multiply(b, g, op_scan(b, patched, params)), params);
  const Value totals = scan_back(b, SCAN_SUM, op_multiply(b, g, op_scan(b, x, params)), params);
  return op_select(b, is_first, at_first, op_divide_or_zero(b, totals, x));
}

// The sum of g * exp(x - y) over the results, for the g that are positive, without overflow.
static Value positive_shares(Builder *b, Value x, Value y, Value g, ScanParams params) {
  const Value counts =
      op_and(b, op_binary_number(b, BINARY_GREATER, g, 0), op_unary(b, UNARY_IS_FINITE, y));
  const Value logs = op_select(b, counts, op_subtract(b, op_log(b, g), y),
                               op_reduction_identity(b, REDUCE_MAXIMUM, value_dtype(x)));
  return op_exp(b, op_add(b, x, scan_back(b, SCAN_LOG_SUM_EXP, logs, params)));
}

static void scan_rule(const Backward *r) {
  Builder *b = r->builder;
  const ScanParams params = *(const ScanParams *)r->node->params;
  const Value x = r->inputs[0], y = output_of(r, 0), g = r->gradients[0];
  if (params.kind == SCAN_SUM) {
    GIVE(r, 0, scan_back(b, SCAN_SUM, g, params));
  } else if (params.kind == SCAN_PRODUCT) {
    GIVE(r, 0, running_product_gradient(b, op_conjugate(b, x), g, params));
  } else {
    const Value losses = positive_shares(b, x, y, op_negate(b, g), params);
    GIVE(r, 0, op_subtract(b, positive_shares(b, x, y, g, params), losses));
  }
}

// For each element, the total of `terms` over its segment of the last axis.
static Value segment_totals(Builder *b, Value terms, Value segments) {
  const int32_t last = value_rank(segments) - 1;
  const Indexing in_rows = {.axis = last, .batch_rank = last};
  const Value zeros = op_zeros(b, value_dtype(terms), op_shape_of(b, segments));
  return op_gather(b, op_scatter(b, zeros, segments, terms, in_rows, SCATTER_ADD), segments,
                   in_rows);
}

// Each result is its segment's mean, so each element gets the mean of its segment's gradients.
static void isotonic_rule(const Backward *r) {
  Builder *b = r->builder;
  const Value g = op_widen(b, r->gradients[0]), segments = output_of(r, 1);
  const Value counts = segment_totals(b, op_integer(b, DTYPE_INT32, 1), segments);
  const Value means =
      op_divide(b, segment_totals(b, g, segments), op_cast(b, counts, value_dtype(g)));
  GIVE(r, 0, op_cast(b, means, value_dtype(r->inputs[0])));
}

static void range_rule(const Backward *r) {
  Builder *b = r->builder;
  const Value g = r->gradients[0];
  const Value steps = op_cast(b, op_iota(b, op_size_of(b, g, 0)), value_dtype(g));
  GIVE_SUMMED(r, 0, g);
  GIVE_SUMMED(r, 2, op_multiply(b, g, steps));
}

const GradientRuleEntry REDUCTION_RULES[] = {{&OP_REDUCE, reduce_rule},
                                             {&OP_SCAN, scan_rule},
                                             {&OP_ISOTONIC, isotonic_rule},
                                             {&OP_RANGE, range_rule},
                                             {0}};
