#include "training/gradient.h"

#include "ops/array/gather.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/sets.h"
#include "ops/array/shapes.h"
#include "ops/control/list.h"
#include "ops/control/list_items.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/state/state.h"
#include "training/list_gradient.h"

bool value_is_differentiable(Value value) {
  const Tensor *type = value_type(value);
  const DType dtype = type->dtype == DTYPE_LIST ? type->item_dtype : type->dtype;
  // These may hide floats. A gradient that would pass through one is refused, and not lost.
  const bool is_opaque = dtype == DTYPE_VARIANT || dtype == DTYPE_LIST ||
                         (type->dtype == DTYPE_LIST && dtype == DTYPE_UNKNOWN);
  return dtype_is_float(dtype) || dtype_is_complex(dtype) || is_opaque;
}

bool gradient_is_zero(const Gradient *gradient) {
  return gradient->dense.node == NULL && gradient->rows == NULL;
}

bool gradient_is_sparse(const Gradient *gradient) {
  return gradient->dense.node == NULL && gradient->rows != NULL;
}

// A rule may lose track of sizes that were known in the forward pass.
static Value with_known_shape(const Gradient *gradient, Value term) {
  if (value_dtype(term) == DTYPE_LIST) return term;
  const Tensor type = gradient->variable != NULL ? variable_description(gradient->variable)
                                                 : *value_type(gradient->of);
  return value_refine(term, &type.shape);
}

void gradient_add(Builder *b, Gradient *gradient, Value term) {
  term = with_known_shape(gradient, term);
  if (gradient->dense.node == NULL) {
    gradient->dense = term;
  } else if (value_dtype(term) == DTYPE_LIST) {
    gradient->dense = op_list_sum(b, gradient->dense, term);
  } else {
    gradient->dense = op_add(b, gradient->dense, term);
  }
}

void gradient_add_rows(Builder *b, Gradient *gradient, Value indices, Value values) {
  IndexedSlices *rows = BUILDER_NEW(b, IndexedSlices, 1);
  if (rows == NULL) return;
  *rows = (IndexedSlices){indices, values, gradient->rows};
  gradient->rows = rows;
}

Tensor gradient_description(Value value) {
  const Tensor *type = value_type(value);
  if (type->dtype != DTYPE_LIST) return tensor_describe(type);
  return list_description(type->item_dtype, UNKNOWN, &UNKNOWN_SHAPE, false);
}

Value zero_gradient(Builder *b, Value value) {
  if (value_dtype(value) == DTYPE_LIST) return op_list_empty(b, value_type(value)->item_dtype);
  return op_zeros_like(b, value);
}

Value gradient_dense(Builder *b, Gradient *gradient) {
  Value sum = gradient->dense;
  if (sum.node == NULL) {
    Variable *variable = gradient->variable;
    sum = zero_gradient(b, variable != NULL ? op_read_variable(b, variable) : gradient->of);
  }
  for (const IndexedSlices *rows = gradient->rows; rows != NULL; rows = rows->next) {
    sum = op_scatter(b, sum, rows->indices, rows->values, (Indexing){0}, SCATTER_ADD);
  }
  gradient_set(gradient, sum);
  return sum;
}

void gradient_set(Gradient *gradient, Value sum) {
  gradient->dense = with_known_shape(gradient, sum);
  gradient->rows = NULL;
}

static IndexedSlices join_rows(Builder *b, const IndexedSlices *first) {
  int32_t count = 0;
  for (const IndexedSlices *rows = first; rows != NULL; rows = rows->next) count++;
  Value *indices = BUILDER_NEW(b, Value, count), *values = BUILDER_NEW(b, Value, count);
  if (!builder_ok(b)) return *first;
  int32_t i = 0;
  for (const IndexedSlices *rows = first; rows != NULL; rows = rows->next, i++) {
    const int32_t rank = value_rank(rows->indices);
    indices[i] = op_cast(b, op_merge_axes(b, rows->indices, 0, rank), DTYPE_INT64);
    values[i] = op_merge_axes(b, rows->values, 0, rank);
  }
  return (IndexedSlices){op_concat(b, indices, count, 0), op_concat(b, values, count, 0), NULL};
}

IndexedSlices gradient_rows(Builder *b, const Gradient *gradient) {
  const IndexedSlices all = join_rows(b, gradient->rows);
  const Distinct distinct = op_distinct(b, all.indices);
  const Value row_sizes = op_sizes_of(b, all.values, 1, value_rank(all.values));
  const Value sizes = JOIN_SIZES(b, op_size_of(b, distinct.firsts, 0), row_sizes);
  const Value zeros = op_zeros(b, value_dtype(all.values), sizes);
  const Value sums = op_scatter(b, zeros, distinct.groups, all.values, (Indexing){0}, SCATTER_ADD);
  return (IndexedSlices){op_gather(b, all.indices, distinct.firsts, (Indexing){0}), sums, NULL};
}
