// Sums and means over the leading axes, as a batch's moments and a bias's gradient are. Squares or
// products that are only summed are not stored.
#include "ops/nn/column_sums.h"

#include "runtime/rewrite/formulas.h"
#include "runtime/rewrite/rules.h"

enum {
  LEAST_COUNT = 4096,
  FEWEST_COLUMNS = 4,
  MOST_COLUMNS_PER_ROW = 16, // Threads must share the columns of a wider matrix, as OP_REDUCE's do.
};

static bool is_like(Value value, Value other) {
  return shape_equal(value_shape(value), value_shape(other));
}

static Value sum_of_terms(const Rewriter *r, Value sum, AxisSet kept) {
  const Value terms = operand(sum, 0);
  if (made_by(terms, &OP_BINARY) && can_absorb(r, sum, terms)) {
    const Value x = operand(terms, 0), other = operand(terms, 1);
    if (is_binary(terms, BINARY_MULTIPLY) && is_like(x, other)) {
      return op_column_sums(r->builder, TERM_PRODUCT, x, other, value_shape(sum));
    }
    if (is_binary(terms, BINARY_SQUARED_DIFFERENCE) && is_like(x, terms) &&
        spanned_axes(other, value_rank(terms)) == kept) {
      return op_column_sums(r->builder, TERM_SQUARED_DISTANCE, x, other, value_shape(sum));
    }
  }
  return op_column_sums(r->builder, TERM_VALUE, terms, terms, value_shape(sum));
}

Value sum_columns(Rewriter *r, Value value) {
  if (!made_by(value, &OP_REDUCE)) return value;
  const ReduceParams *params = value.node->params;
  const Value terms = operand(value, 0);
  const AxisSet kept = spanned_axes(terms, value_rank(terms)) & ~params->axes;
  const int64_t count = tensor_count(value_type(terms)), columns = trailing_length(terms, kept);
  if ((params->kind != REDUCE_SUM && params->kind != REDUCE_MEAN) || count < LEAST_COUNT ||
      columns < FEWEST_COLUMNS || count / columns < columns / MOST_COLUMNS_PER_ROW) {
    return value;
  }
  const int64_t rows = count / columns;
  const Value sums = sum_of_terms(r, value, kept);
  if (params->kind == REDUCE_SUM) return sums;
  return op_binary_number(r->builder, BINARY_DIVIDE, sums, (double)rows);
}
