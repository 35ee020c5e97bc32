// Times, CNTK's matmul. In row-major order Times(A, B) is B times A: A is (contracted...,
// outputs...), and B is (others..., contracted...).
#include "cntk/operands.h"
#include "cntk/operators/families.h"
#include "ops/array/gather.h"
#include "ops/array/layout.h"
#include "ops/array/search.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/math/matmul.h"
#include "tensor/cast.h"

static bool is_constant_number(Value value, double number) {
  return value_constant(value) != NULL && tensor_number(value_constant(value), 0) == number;
}

// The indices that `x` marks with 1 along its last axis, if that is all it is.
static const Value *one_hot_indices(Value x) {
  const Node *node = x.node;
  const bool is_plain =
      node->op == &OP_ONE_HOT && *(const int32_t *)node->params == value_rank(x) - 1 &&
      is_constant_number(node->inputs[2], 1) && is_constant_number(node->inputs[3], 0);
  return is_plain ? &node->inputs[0] : NULL;
}

// An embedding: the matmul picks rows, and an index that is out of range picks zeros.
static Value pick_rows(Builder *b, Value table, Value indices) {
  const Value zero = op_integer(b, value_dtype(indices), 0);
  const Value rows = op_cast(b, op_size_of(b, table, 0), value_dtype(indices));
  const Value is_inside = op_and(b, op_greater_equal(b, indices, zero), op_less(b, indices, rows));
  const Value picked = op_gather(b, table, op_select(b, is_inside, indices, zero), (Indexing){0});
  return op_select(b, op_expand(b, is_inside, -1), picked, op_scalar(b, value_dtype(table), 0));
}

// Merges the axes from `begin` up to `end` into one, even if there are none.
static Value merge(Builder *b, Value x, int32_t begin, int32_t end) {
  if (end == begin + 1) return x;
  return end == begin ? op_expand(b, x, begin) : op_merge_axes(b, x, begin, end);
}

// `right` is a matrix, which every sample shares.
static Value multiply_shared(Builder *b, Value left, Value right) {
  const Value *indices = one_hot_indices(left);
  if (indices != NULL && value_size(left, -1) == value_size(right, 0)) {
    return pick_rows(b, right, *indices);
  }
  const int32_t others = value_rank(left) - 1;
  const Value product = op_matmul(b, merge(b, left, 0, others), right, false, false);
  if (others == 1) return product;
  return op_reshape(b, product,
                    JOIN_SIZES(b, op_sizes_of(b, left, 0, others), op_size_of(b, right, 1)));
}

// `right` holds a matrix for each sample.
static Value multiply_each(Builder *b, const Operand *left, const Operand *right) {
  const DynamicAxes axes = left->axes > right->axes ? left->axes : right->axes;
  const int32_t first = (int32_t)axes;
  const Value x = widen_operand(b, left, axes, 0).data, y = widen_operand(b, right, axes, 0).data;
  const int32_t last = value_rank(x) - 1;
  const Value product = op_matmul(b, merge(b, x, first, last), y, false, false);
  return op_reshape(b, product,
                    JOIN_SIZES(b, op_sizes_of(b, product, 0, first), op_sizes_of(b, x, first, last),
                               op_size_of(b, product, -1)));
}

static Value times(Application *a, const Operand *weights, const Operand *x, int64_t output_rank) {
  Builder *b = a->b;
  if (output_rank > sample_rank(weights)) {
    return builder_fail(b, ERROR_SHAPE, "`outputRank` does not fit the left operand.");
  }
  const int32_t contracted = sample_rank(weights) - (int32_t)output_rank;
  const int32_t first = (int32_t)weights->axes, rank = value_rank(weights->data);
  Operand left = widen_operand(b, x, x->axes, contracted), right = *weights;
  if (!builder_ok(b)) return harmless_value();
  left.data = merge(b, left.data, value_rank(left.data) - contracted, value_rank(left.data));
  right.data = merge(b, merge(b, right.data, first + contracted, rank), first, first + contracted);
  Operand product = right.axes > left.axes ? right : left;
  product.data = right.axes == NO_AXES ? multiply_shared(b, left.data, right.data)
                                       : multiply_each(b, &left, &right);
  Value y = product.data;
  if (product.axes > a->axes) y = op_reduce_axis(b, REDUCE_SUM, zero_gaps(b, &product), 1, false);
  if (output_rank == 1 || !builder_ok(b)) return y;
  return op_reshape(b, y,
                    JOIN_SIZES(b, op_sizes_of(b, y, 0, value_rank(y) - 1),
                               op_sizes_of(b, weights->data, first + contracted, rank)));
}

Value apply_times(Application *a) {
  return times(a, &a->operands[0], &a->operands[1], attr_size(a, "outputRank"));
}

Value apply_transpose_times(Application *a) {
  Operand weights = widen_operand(a->b, &a->operands[0], NO_AXES, 2);
  if (sample_rank(&weights) != 2) {
    return builder_fail(a->b, ERROR_SHAPE, "The left operand must be a vector or a matrix.");
  }
  weights.data = op_swap_axes(a->b, weights.data, -2, -1);
  return times(a, &weights, &a->operands[1], attr_size(a, "outputRank"));
}
