// Gradients of the ops that read or write part of a tensor. Those of reads are added into the sum
// in place, so a loop that reads a slice in each step takes linear time in the backward pass too.
#include "ops/array/gather.h"
#include "ops/array/layout.h"
#include "ops/array/search.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "training/rule.h"

static void slice_rule(const Backward *r) {
  Builder *b = r->builder;
  const Slice slice = node_slice(r->node);
  const bool is_first = gradient_is_zero(r->sums[0]);
  const Value sum = gradient_dense(b, r->sums[0]), g = r->gradients[0];
  const Value part = is_first ? g : op_add(b, g, op_slice(b, sum, &slice));
  gradient_set(r->sums[0], op_slice_update(b, sum, &slice, part));
}

static void slice_update_rule(const Backward *r) {
  Builder *b = r->builder;
  const Slice slice = node_slice(r->node);
  const Value g = r->gradients[0];
  GIVE_SUMMED(r, 4, op_slice(b, g, &slice));
  GIVE(r, 0, op_slice_update(b, g, &slice, op_zero(b, value_dtype(g))));
}

static void add_at(const Backward *r, Value indices, Indexing indexing) {
  const Value sum = gradient_dense(r->builder, r->sums[0]);
  gradient_set(r->sums[0],
               op_scatter(r->builder, sum, indices, r->gradients[0], indexing, SCATTER_ADD));
}

static void gather_rule(const Backward *r) {
  const Indexing indexing = *(const Indexing *)r->node->params;
  if (indexing.axis == 0 && !indexing.has_tuples) {
    gradient_add_rows(r->builder, r->sums[0], r->inputs[1], r->gradients[0]);
  } else {
    add_at(r, r->inputs[1], indexing);
  }
}

static void top_k_rule(const Backward *r) {
  const int32_t last = value_rank(r->inputs[0]) - 1;
  add_at(r, output_of(r, 1), (Indexing){.axis = last, .batch_rank = last});
}

// These two work on the indices that a scatter's node names.
static Value pick(const Backward *r, Value x) {
  const ScatterParams *params = r->node->params;
  return op_gather(r->builder, x, r->inputs[1], params->indexing);
}

static Value put(const Backward *r, Value x, Value updates, ScatterMode mode) {
  const ScatterParams *params = r->node->params;
  return op_scatter(r->builder, x, r->inputs[1], updates, params->indexing, mode);
}

// An update's factor is the product of the others at its index. It does not divide by zero.
static void scatter_product_rule(const Backward *r) {
  Builder *b = r->builder;
  const Value x = r->inputs[0], updates = r->inputs[2], g = r->gradients[0];
  const DType dtype = value_dtype(x);
  GIVE(r, 0, put(r, g, op_conjugate(b, updates), SCATTER_MULTIPLY));
  if (!wants(r, 2)) return;
  const Value is_zero = op_binary_number(b, BINARY_EQUAL, updates, 0);
  const Value zeros = op_cast(b, is_zero, dtype), factors = op_add(b, updates, zeros);
  const Value zero_count = pick(r, put(r, op_zeros_like(b, x), zeros, SCATTER_ADD));
  const Value others = op_divide(b, pick(r, put(r, x, factors, SCATTER_MULTIPLY)), factors);
  const Value term = op_multiply(b, pick(r, g), op_conjugate(b, others));
  GIVE_SUMMED(r, 2, op_select(b, op_equal(b, zero_count, zeros), term, op_zero(b, dtype)));
}

static void scatter_quotient_rule(const Backward *r) {
  Builder *b = r->builder;
  const Value divisors = op_conjugate(b, r->inputs[2]), g = r->gradients[0];
  const Value y = op_conjugate(b, output_of(r, 0));
  GIVE(r, 0, put(r, g, divisors, SCATTER_DIVIDE));
  GIVE_SUMMED(r, 2, op_negate(b, op_divide(b, pick(r, op_multiply(b, g, y)), divisors)));
}

// Ties share the gradient equally.
static void scatter_extreme_rule(const Backward *r) {
  Builder *b = r->builder;
  const Value y = output_of(r, 0);
  const DType dtype = value_dtype(y);
  const Value is_kept = op_cast(b, op_equal(b, r->inputs[0], y), dtype);
  const Value is_chosen = op_cast(b, op_equal(b, r->inputs[2], pick(r, y)), dtype);
  const Value share = op_divide(b, r->gradients[0], put(r, is_kept, is_chosen, SCATTER_ADD));
  GIVE(r, 0, op_multiply(b, share, is_kept));
  GIVE_SUMMED(r, 2, op_multiply(b, pick(r, share), is_chosen));
}

static void scatter_rule(const Backward *r) {
  Builder *b = r->builder;
  const ScatterMode mode = ((const ScatterParams *)r->node->params)->mode;
  const Value g = r->gradients[0];
  switch (mode) {
  case SCATTER_MULTIPLY: scatter_product_rule(r); break;
  case SCATTER_DIVIDE: scatter_quotient_rule(r); break;
  case SCATTER_MINIMUM:
  case SCATTER_MAXIMUM: scatter_extreme_rule(r); break;
  default:
    // As in TensorFlow, an update that a later one overwrites still gets that index's gradient.
    GIVE_SUMMED(r, 2, mode == SCATTER_SUBTRACT ? op_negate(b, pick(r, g)) : pick(r, g));
    GIVE(r, 0, mode == SCATTER_UPDATE ? put(r, g, op_zero(b, value_dtype(g)), mode) : g);
  }
}

static void one_hot_rule(const Backward *r) {
  Builder *b = r->builder;
  const Value g = r->gradients[0], zero = op_zero(b, value_dtype(g));
  const Value is_on = op_one_hot(b, r->inputs[0], r->inputs[1], op_scalar(b, DTYPE_BOOL, 1),
                                 op_scalar(b, DTYPE_BOOL, 0), *(const int32_t *)r->node->params);
  GIVE_SUMMED(r, 2, op_select(b, is_on, g, zero));
  GIVE_SUMMED(r, 3, op_select(b, is_on, zero, g));
}

const GradientRuleEntry INDEXING_RULES[] = {
    {&OP_SLICE, slice_rule},
    {&OP_SLICE_UPDATE, slice_update_rule},
    {&OP_GATHER, gather_rule},
    {&OP_SCATTER, scatter_rule},
    {&OP_TOP_K, top_k_rule},
    {&OP_ONE_HOT, one_hot_rule},
    {0},
};
