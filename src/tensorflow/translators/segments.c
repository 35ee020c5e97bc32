// Reductions of the rows that share an id, as scatters.
#include <float.h>

#include "ops/array/gather.h"
#include "ops/array/layout.h"
#include "ops/array/search.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "tensorflow/translators.h"

typedef enum {
  SEGMENT_SUM,
  SEGMENT_MEAN,
  SEGMENT_SQRT_N, // The sum over the square root of the number of rows.
  SEGMENT_PRODUCT,
  SEGMENT_MAXIMUM,
  SEGMENT_MINIMUM,
} SegmentKind;

static const struct {
  ReduceKind reduction;
  ScatterMode mode;
} METHODS[] = {
    [SEGMENT_SUM] = {REDUCE_SUM, SCATTER_ADD},
    [SEGMENT_MEAN] = {REDUCE_SUM, SCATTER_ADD},
    [SEGMENT_SQRT_N] = {REDUCE_SUM, SCATTER_ADD},
    [SEGMENT_PRODUCT] = {REDUCE_PRODUCT, SCATTER_MULTIPLY},
    [SEGMENT_MAXIMUM] = {REDUCE_MAXIMUM, SCATTER_MAXIMUM},
    [SEGMENT_MINIMUM] = {REDUCE_MINIMUM, SCATTER_MINIMUM},
};

static const Indexing ROWS = {0};

static Value ids_input(Translation *t, int32_t input) {
  builder_check(t->builder, require_indices(value_type(t->inputs[input]), "The segment ids"));
  return op_cast(t->builder, t->inputs[input], DTYPE_INT64);
}

static Value count_input(Translation *t, int32_t input) {
  Builder *b = t->builder;
  const Value count = op_reshape_to(b, ids_input(t, input), &SCALAR_SHAPE);
  return op_require(b, count, op_binary_number(b, BINARY_GREATER_EQUAL, count, 0),
                    "The number of segments must not be negative.");
}

static Value scatter_rows(Builder *b, SegmentKind kind, Value start, Value rows, Value ids,
                          Value count) {
  if (value_rank(rows) < value_rank(ids)) {
    return builder_fail(b, ERROR_SHAPE, "The ids' shape %s must be the start of the data's %s.",
                        shape_text(value_shape(ids)).text, shape_text(value_shape(rows)).text);
  }
  const Value sizes = JOIN_SIZES(b, count, op_sizes_of(b, rows, value_rank(ids), value_rank(rows)));
  return op_scatter(b, op_broadcast_to(b, start, sizes), ids, rows, ROWS, METHODS[kind].mode);
}

// The number of rows in each segment, shaped to broadcast over `totals`.
static Value segment_sizes(Builder *b, Value totals, Value ids) {
  const Value zeros = op_zeros(b, DTYPE_INT64, op_sizes_of(b, totals, 0, 1));
  Value sizes = op_scatter(b, zeros, ids, op_integer(b, DTYPE_INT64, 1), ROWS, SCATTER_ADD);
  for (int32_t axis = 1; axis < value_rank(totals); axis++) sizes = op_expand(b, sizes, axis);
  return sizes;
}

static Value scale_totals(Builder *b, SegmentKind kind, Value totals, Value ids) {
  if (kind != SEGMENT_MEAN && kind != SEGMENT_SQRT_N) return totals;
  const Value sizes = op_binary_number(b, BINARY_MAXIMUM, segment_sizes(b, totals, ids), 1);
  const Value divisors = op_cast(b, sizes, value_dtype(totals));
  return op_divide(b, totals, kind == SEGMENT_MEAN ? divisors : op_sqrt(b, divisors));
}

// Ids in any order -------------------------------------------------------------------------------

static double largest_finite(DType dtype) {
  switch (dtype) {
  case DTYPE_FLOAT16: return 0x1.FFCp15;
  case DTYPE_BFLOAT16: return 0x1.FEp127;
  case DTYPE_FLOAT32: return FLT_MAX;
  default: return DBL_MAX;
  }
}

// Rows with a negative id go to one more segment, which is dropped.
static void translate_unsorted(Translation *t) {
  Builder *b = t->builder;
  const SegmentKind kind = (SegmentKind)t->variant;
  const DType dtype = value_dtype(t->inputs[0]);
  const Value count = count_input(t, 2), given = ids_input(t, 1);
  const Value ids = op_require(b, given, op_less(b, given, count),
                               "A segment id is not below the number of segments.");
  Value start = op_reduction_identity(b, METHODS[kind].reduction, dtype);
  if (dtype_is_float(dtype)) {
    start = op_clamp_numbers(b, start, -largest_finite(dtype), largest_finite(dtype));
  }
  const Value indices = op_select(b, op_binary_number(b, BINARY_LESS, ids, 0), count, ids);
  const Value totals = scatter_rows(b, kind, start, t->inputs[0], indices,
                                    op_binary_number(b, BINARY_ADD, count, 1));
  add_output(t, op_slice_between(b, totals, 0, op_integer(b, DTYPE_INT64, 0), count));
}

// Ascending ids ----------------------------------------------------------------------------------

static Value ascending_ids_input(Translation *t, int32_t input) {
  Builder *b = t->builder;
  const Value ids = ids_input(t, input);
  builder_check(b, require_rank(value_type(ids), 1, "The segment ids"));
  const Value earlier = op_slice_axis(b, ids, 0, 0, -1, 1);
  const Value later = op_slice_axis(b, ids, 0, 1, INT64_MAX, 1);
  return op_require(b, ids, op_less_equal(b, earlier, later), "The segment ids must ascend.");
}

static Value count_segments(Builder *b, Value ids) {
  const Value last = op_reduce_all(b, REDUCE_MAXIMUM, ids);
  return op_binary_number(b, BINARY_MAXIMUM, op_binary_number(b, BINARY_ADD, last, 1), 0);
}

static Value reduce_sorted(Builder *b, SegmentKind kind, Value rows, Value ids, Value count) {
  const Value wide = dtype_is_float(value_dtype(rows)) ? op_widen(b, rows) : rows;
  const Value start = op_reduction_identity(b, METHODS[kind].reduction, value_dtype(wide));
  Value totals = scale_totals(b, kind, scatter_rows(b, kind, start, wide, ids, count), ids);
  if (kind == SEGMENT_MAXIMUM || kind == SEGMENT_MINIMUM) {
    totals = op_zero_where_zero(b, segment_sizes(b, totals, ids), totals);
  }
  return op_cast(b, totals, value_dtype(rows));
}

static void translate_sorted(Translation *t) {
  Builder *b = t->builder;
  const Value ids = ascending_ids_input(t, 1);
  add_output(t,
             reduce_sorted(b, (SegmentKind)t->variant, t->inputs[0], ids, count_segments(b, ids)));
}

static void translate_sparse(Translation *t) {
  Builder *b = t->builder;
  builder_check(b, require_rank(value_type(t->inputs[1]), 1, "The indices"));
  const Value rows = op_gather(b, t->inputs[0], t->inputs[1], ROWS);
  const Value ids = ascending_ids_input(t, 2);
  const Value count = t->input_count > 3 ? count_input(t, 3) : count_segments(b, ids);
  add_output(t, reduce_sorted(b, (SegmentKind)t->variant, rows, ids, count));
}

static Value sparse_gradient(Translation *t) {
  Builder *b = t->builder;
  const Value ids = ids_input(t, 2);
  const Value shares = scale_totals(b, (SegmentKind)t->variant, op_widen(b, t->inputs[0]), ids);
  const Value rows = op_gather(b, shares, ids, ROWS), zero = op_zero(b, value_dtype(rows));
  const Value totals = scatter_rows(b, SEGMENT_SUM, zero, rows, t->inputs[1], count_input(t, 3));
  return op_cast(b, totals, value_dtype(t->inputs[0]));
}

static void translate_sparse_grad(Translation *t) {
  add_output(t, sparse_gradient(t));
}

// Only the rows that were used, and their indices.
static void translate_sparse_grad_v2(Translation *t) {
  Builder *b = t->builder;
  const Value dense = sparse_gradient(t);
  const Value used = op_pick(b, op_where(b, segment_sizes(b, dense, t->inputs[1])), 1, 0);
  add_output(t, op_gather(b, dense, used, ROWS));
  add_output(t, op_cast(b, used, value_dtype(t->inputs[1])));
}

#define SPARSE(inputs, kind) translate_sparse, inputs, kind, .hints = "sparse_gradient"
#define SPARSE_GRAD_V2(kind)                                                                       \
  translate_sparse_grad_v2, 4, kind, .outputs = "output sorted_unique_indices:@1"

static const Translator TRANSLATORS[] = {
    {"UnsortedSegmentSum", translate_unsorted, 3, .variant = SEGMENT_SUM},
    {"UnsortedSegmentProd", translate_unsorted, 3, .variant = SEGMENT_PRODUCT},
    {"UnsortedSegmentMax", translate_unsorted, 3, .variant = SEGMENT_MAXIMUM},
    {"UnsortedSegmentMin", translate_unsorted, 3, .variant = SEGMENT_MINIMUM},
    {"SegmentSum", translate_sorted, 2, .variant = SEGMENT_SUM},
    {"SegmentMean", translate_sorted, 2, .variant = SEGMENT_MEAN},
    {"SegmentProd", translate_sorted, 2, .variant = SEGMENT_PRODUCT},
    {"SegmentMax", translate_sorted, 2, .variant = SEGMENT_MAXIMUM},
    {"SegmentMin", translate_sorted, 2, .variant = SEGMENT_MINIMUM},
    {"SparseSegmentSum", SPARSE(3, SEGMENT_SUM)},
    {"SparseSegmentMean", SPARSE(3, SEGMENT_MEAN)},
    {"SparseSegmentSqrtN", SPARSE(3, SEGMENT_SQRT_N)},
    {"SparseSegmentSumWithNumSegments", SPARSE(4, SEGMENT_SUM)},
    {"SparseSegmentMeanWithNumSegments", SPARSE(4, SEGMENT_MEAN)},
    {"SparseSegmentSqrtNWithNumSegments", SPARSE(4, SEGMENT_SQRT_N)},
    {"SparseSegmentSumGrad", translate_sparse_grad, 4, .variant = SEGMENT_SUM},
    {"SparseSegmentMeanGrad", translate_sparse_grad, 4, .variant = SEGMENT_MEAN},
    {"SparseSegmentSqrtNGrad", translate_sparse_grad, 4, .variant = SEGMENT_SQRT_N},
    {"SparseSegmentSumGradV2", SPARSE_GRAD_V2(SEGMENT_SUM)},
    {"SparseSegmentMeanGradV2", SPARSE_GRAD_V2(SEGMENT_MEAN)},
    {"SparseSegmentSqrtNGradV2", SPARSE_GRAD_V2(SEGMENT_SQRT_N)},
};

DEFINE_FAMILY(segments, TRANSLATORS);
