// Sparse tensors: a matrix of coordinates, a vector of values, and the dense sizes.
#include "tensorflow/translators/sparse.h"

#include "lowering/attributes.h"
#include "ops/array/gather.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/search.h"
#include "ops/array/sets.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/array/sparse_rows.h"
#include "ops/control/control.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "ops/math/scan.h"
#include "tensorflow/translators.h"

static const Indexing ROWS = {0}, TUPLES = {.has_tuples = true};

static Sparse sparse_of(Builder *b, Value indices, Value values, Value sizes) {
  sizes = op_cast(b, op_ensure_shape(b, sizes, &SHAPE(UNKNOWN)), DTYPE_INT64);
  indices = op_ensure_shape(b, indices, &SHAPE(UNKNOWN, value_size(sizes, 0)));
  return (Sparse){op_cast(b, indices, DTYPE_INT64), op_ensure_shape(b, values, &SHAPE(UNKNOWN)),
                  sizes};
}

Sparse sparse_input(Translation *t, int32_t first) {
  return sparse_of(t->builder, t->inputs[first], t->inputs[first + 1], t->inputs[first + 2]);
}

static void add_sparse(Translation *t, Sparse x) {
  add_output(t, x.indices);
  add_output(t, x.values);
  add_output(t, x.sizes);
}

static Sparse pick_entries(Builder *b, Sparse x, Value entries) {
  return (Sparse){op_gather(b, x.indices, entries, ROWS), op_gather(b, x.values, entries, ROWS),
                  x.sizes};
}

static Value true_indices(Builder *b, Value flags) {
  return op_squeeze(b, op_where(b, flags), 1);
}

static Value strides_of(Builder *b, Value sizes) {
  return op_scan(b, sizes, (ScanParams){SCAN_PRODUCT, .is_exclusive = true, .is_reversed = true});
}

Value ravel(Builder *b, Value indices, Value sizes) {
  return op_reduce_axis(b, REDUCE_SUM, op_multiply(b, indices, strides_of(b, sizes)), 1, false);
}

Value unravel(Builder *b, Value indices, Value sizes) {
  return op_binary(b, BINARY_MODULO, op_divide(b, op_expand(b, indices, -1), strides_of(b, sizes)),
                   sizes);
}

static Sparse reorder(Builder *b, Sparse x) {
  return pick_entries(b, x, op_sort_order(b, ravel(b, x.indices, x.sizes)));
}

static void translate_unravel_index(Translation *t) {
  Builder *b = t->builder;
  const Value sizes = op_ensure_shape(b, t->inputs[1], &SHAPE(UNKNOWN)), indices = t->inputs[0];
  const Value fits = op_and(b, op_binary_number(b, BINARY_GREATER_EQUAL, indices, 0),
                            op_less(b, indices, op_reduce_all(b, REDUCE_PRODUCT, sizes)));
  const Value checked = op_require(b, indices, fits, "An index is out of range.");
  add_output(t, op_move_axis(b, unravel(b, checked, sizes), -1, 0));
}

static void translate_to_dense(Translation *t) {
  Builder *b = t->builder;
  const Value sizes = op_cast(b, t->inputs[1], DTYPE_INT64);
  Value indices = op_cast(b, t->inputs[0], DTYPE_INT64);
  if (value_rank(indices) < 2) indices = op_reshape_to(b, indices, &SHAPE(UNKNOWN, 1));
  if (attr_bool(t, "validate_indices", true)) {
    const Value positions = ravel(b, indices, sizes);
    const Value rises = op_less(b, op_slice_axis(b, positions, 0, 0, -1, 1),
                                op_slice_axis(b, positions, 0, 1, INT64_MAX, 1));
    indices = op_require(b, indices, rises, "The sparse indices are repeated or out of order.");
  }
  const Value dense =
      op_broadcast_to(b, op_reshape_to(b, t->inputs[3], &SCALAR_SHAPE), t->inputs[1]);
  indices = op_ensure_shape(b, indices, &SHAPE(UNKNOWN, value_rank(dense)));
  add_output(t, op_scatter(b, dense, indices, t->inputs[2], TUPLES, SCATTER_UPDATE));
}

typedef struct {
  Value indices, from, to;
} Reshaping;

static Value concat_columns(Builder *b, Value first, Value others) {
  return op_concat(b, (const Value[]){first, others}, 2, 1);
}

static void move_entries(Builder *b, const Value *arguments, Value *results, const void *context) {
  (void)arguments;
  const Reshaping *reshaping = context;
  results[0] = unravel(b, ravel(b, reshaping->indices, reshaping->from), reshaping->to);
}

// A vector or a matrix becomes a matrix with as many rows.
static void leave_entries(Builder *b, const Value *arguments, Value *results, const void *context) {
  (void)arguments;
  const Value indices = ((const Reshaping *)context)->indices;
  results[0] = indices;
  if (value_size(indices, 1) == 1)
    results[0] = concat_columns(b, indices, op_zeros_like(b, indices));
}

// Feature columns keep their rows, and then no entry's index depends on the longest of them.
static Value reshaped_indices(Builder *b, const Reshaping *reshaping) {
  const int64_t rank = value_size(reshaping->indices, 1);
  Value keeps_rows = op_integer(b, DTYPE_BOOL, false), indices;
  if (value_size(reshaping->to, 0) == 2 && (rank == 1 || rank == 2) &&
      value_size(reshaping->from, 0) == rank) {
    keeps_rows = op_equal(b, op_pick(b, reshaping->from, 0, 0), op_pick(b, reshaping->to, 0, 0));
  }
  op_if(b, keeps_rows, (Body[]){{move_entries, reshaping}, {leave_entries, reshaping}}, 2, &indices,
        1);
  return indices;
}

static void translate_reshape(Translation *t) {
  Builder *b = t->builder;
  const Value from = t->inputs[1], wanted = t->inputs[2];
  const Value count = op_reduce_all(b, REDUCE_PRODUCT, from);
  const Value given = op_abs(b, op_reduce_all(b, REDUCE_PRODUCT, wanted));
  const Value missing = op_divide(b, count, op_binary_number(b, BINARY_MAXIMUM, given, 1));
  Value sizes = op_select(b, op_binary_number(b, BINARY_EQUAL, wanted, -1), missing, wanted);
  const Value fits = op_and(b, op_equal(b, op_reduce_all(b, REDUCE_PRODUCT, sizes), count),
                            op_binary_number(b, BINARY_GREATER_EQUAL, sizes, 0));
  sizes = op_require(b, sizes, fits, "The new shape must have as many elements as the old.");
  add_output(t, reshaped_indices(b, &(Reshaping){t->inputs[0], from, sizes}));
  add_output(t, sizes);
}

static void translate_reorder(Translation *t) {
  const Sparse ordered = reorder(t->builder, sparse_input(t, 0));
  add_output(t, ordered.indices);
  add_output(t, ordered.values);
}

static Value concat_two(Builder *b, Value first, Value second) {
  return op_concat(b, (const Value[]){first, second}, 2, 0);
}

enum { SPARSE_ROWS, RAGGED_ROWS };

// The ragged form has a row number for each value, and the number of rows.
static void translate_fill_empty_rows(Translation *t) {
  Builder *b = t->builder;
  const bool is_ragged = t->variant == RAGGED_ROWS;
  const Sparse x = sparse_of(b, is_ragged ? op_expand(b, t->inputs[0], 1) : t->inputs[0],
                             t->inputs[1], op_reshape_to(b, t->inputs[2], &SHAPE(UNKNOWN)));
  const FilledRows filled =
      op_fill_empty_rows(b, op_pick(b, x.indices, 1, 0), op_pick(b, x.sizes, 0, 0));
  const Indexing or_zero = {.is_lenient = true};
  const Value others =
      op_gather(b, op_slice_axis(b, x.indices, 1, 1, INT64_MAX, 1), filled.sources, or_zero);
  add_output(t, is_ragged ? filled.rows : concat_columns(b, op_expand(b, filled.rows, 1), others));
  add_output(t, op_select(b, filled.are_fillers, op_reshape_to(b, t->inputs[3], &SCALAR_SHAPE),
                          op_gather(b, x.values, filled.sources, or_zero)));
  add_output(t, filled.were_empty);
  add_output(t, filled.moves);
}

// True at one axis of the sizes, which may count from the end.
static Value axis_flags(Builder *b, Value sizes, Value axis) {
  const Value rank = op_size_of(b, sizes, 0), axes = op_iota(b, rank);
  const Value flags =
      op_or(b, op_equal(b, axes, axis), op_equal(b, op_subtract(b, axes, rank), axis));
  return op_require(b, flags, op_reduce_all(b, REDUCE_ANY, flags), "The axis is out of range.");
}

static void translate_concat(Translation *t) {
  Builder *b = t->builder;
  const int32_t count = t->input_count / 3;
  const Value *sizes = t->inputs + t->input_count - count, zero = op_zero(b, DTYPE_INT64);
  Value *indices = BUILDER_NEW(b, Value, count), offset = zero;
  attr_require(t, "concat_dim");
  const Value is_axis =
      axis_flags(b, sizes[0], op_integer(b, DTYPE_INT64, attr_int(t, "concat_dim", 0)));
  for (int32_t i = 0; builder_ok(b) && i < count; i++) {
    const Value fits = op_or(b, is_axis, op_equal(b, sizes[i], sizes[0]));
    indices[i] = op_add(b, t->inputs[i], offset);
    offset = op_add(b, offset, op_select(b, is_axis, sizes[i], zero));
    offset = op_require(b, offset, fits, "The parts' shapes may differ only along the axis.");
  }
  if (!builder_ok(b)) return;
  add_sparse(t, reorder(b, sparse_of(b, op_concat(b, indices, count, 0),
                                     op_concat(b, t->inputs + count, count, 0),
                                     op_select(b, is_axis, offset, sizes[0]))));
}

static Sparse slice_sparse(Builder *b, Sparse x, Value begin, Value extent) {
  const Value zero = op_zero(b, DTYPE_INT64);
  x.indices = op_subtract(b, x.indices, begin);
  x.sizes = op_clamp(b, op_subtract(b, x.sizes, begin), zero, extent);
  const Value fits = op_and(b, op_greater_equal(b, x.indices, zero), op_less(b, x.indices, extent));
  return pick_entries(b, x, true_indices(b, op_reduce_axis(b, REDUCE_ALL, fits, 1, false)));
}

static void translate_slice(Translation *t) {
  add_sparse(t, slice_sparse(t->builder, sparse_input(t, 0), t->inputs[3], t->inputs[4]));
}

// The first parts are one longer than the others, if the axis does not divide evenly.
static void translate_split(Translation *t) {
  Builder *b = t->builder;
  const int64_t count = attr_require(t, "num_split") ? attr_int(t, "num_split", 0) : 0;
  Value *outputs = add_outputs(t, size_multiply(count < 0 ? UNKNOWN : count, 3));
  const Sparse x = sparse_input(t, 1);
  const Value is_axis = axis_flags(b, x.sizes, t->inputs[0]), zero = op_zero(b, DTYPE_INT64);
  Value begin = zero;
  for (int64_t i = 0; builder_ok(b) && i < count; i++) {
    const Value rounded = op_binary_number(b, BINARY_ADD, x.sizes, (double)(count - 1 - i));
    const Value share = op_binary_number(b, BINARY_DIVIDE, rounded, (double)count);
    const Sparse part = slice_sparse(b, x, begin, op_select(b, is_axis, share, x.sizes));
    outputs[i] = part.indices;
    outputs[count + i] = part.values;
    outputs[2 * count + i] = part.sizes;
    begin = op_add(b, begin, op_select(b, is_axis, share, zero));
  }
}

static void translate_dense_matmul(Translation *t) {
  Builder *b = t->builder;
  Sparse left = sparse_input(t, 0);
  Value right = op_ensure_shape(b, t->inputs[3], &SHAPE(UNKNOWN, UNKNOWN));
  const int32_t outer = attr_bool(t, "adjoint_a", false), inner = 1 - outer;
  if (outer == 1) left.values = op_conjugate(b, left.values);
  if (attr_bool(t, "adjoint_b", false)) right = op_conjugate(b, op_swap_axes(b, right, 0, 1));
  right =
      op_require(b, right, op_equal(b, op_pick(b, left.sizes, 0, inner), op_size_of(b, right, 0)),
                 "The inner sizes of the two matrices differ.");
  const Value rows = op_gather(b, right, op_pick(b, left.indices, 1, inner), ROWS);
  const Value sizes = JOIN_SIZES(b, op_pick(b, left.sizes, 0, outer), op_size_of(b, right, 1));
  add_output(t, op_scatter(b, op_zeros(b, value_dtype(right), sizes),
                           op_pick(b, left.indices, 1, outer),
                           op_multiply(b, rows, op_expand(b, left.values, 1)), ROWS, SCATTER_ADD));
}

static void translate_dense_add(Translation *t) {
  Builder *b = t->builder;
  const Sparse x = sparse_input(t, 0);
  const Value dense =
      op_require(b, t->inputs[3], op_equal(b, op_shape_of(b, t->inputs[3]), x.sizes),
                 "The sparse and dense operands must have one shape.");
  add_output(t, op_scatter(b, dense, x.indices, x.values, TUPLES, SCATTER_ADD));
}

// The dense operand is read where it lies, at 0 on the axes that it is broadcast along.
static void translate_dense_binary(Translation *t) {
  Builder *b = t->builder;
  const Sparse x = sparse_input(t, 0);
  const int32_t rank = value_rank(t->inputs[3]);
  const Value own = op_slice_axis(b, x.indices, 1, rank == 0 ? INT64_MAX : -rank, INT64_MAX, 1);
  const Value repeats = op_binary_number(b, BINARY_EQUAL, op_shape_of(b, t->inputs[3]), 1);
  const Value tuples = op_select(b, repeats, op_zero(b, DTYPE_INT64), own);
  const Value dense =
      op_gather(b, t->inputs[3], op_ensure_shape(b, tuples, &SHAPE(UNKNOWN, rank)), TUPLES);
  add_output(t, op_binary(b, (BinaryKind)t->variant, x.values, dense));
}

static void translate_add(Translation *t) {
  Builder *b = t->builder;
  const Sparse x = sparse_input(t, 0), y = sparse_input(t, 3);
  const Value sizes = op_require(b, x.sizes, op_equal(b, x.sizes, y.sizes), "The shapes differ.");
  const Sparse all = reorder(
      b, (Sparse){concat_two(b, x.indices, y.indices), concat_two(b, x.values, y.values), sizes});
  const Distinct distinct = op_distinct(b, all.indices);
  Sparse sum = pick_entries(b, all, distinct.firsts);
  sum.values =
      op_scatter(b, op_zeros_like(b, sum.values), distinct.groups, all.values, ROWS, SCATTER_ADD);
  // Only a sum of two entries is held to the threshold.
  const Value counts = op_count_indices(b, distinct.groups, op_shape_of(b, distinct.firsts));
  const Value stays = op_or(b, op_binary_number(b, BINARY_EQUAL, counts, 1),
                            op_greater_equal(b, op_abs(b, sum.values), t->inputs[6]));
  add_sparse(t, pick_entries(b, sum, true_indices(b, stays)));
}

// The variant is a ScatterMode. Only stored entries take part, and a group with none gives 0.
static void translate_reduce(Translation *t) {
  Builder *b = t->builder;
  const Sparse x = sparse_input(t, 0);
  const Integers axes = integers_input(t, 3);
  const int64_t rank = value_size(x.sizes, 0);
  if (rank == UNKNOWN || rank > MAX_RANK) builder_lack(b, "The rank of a sparse operand");
  if (!builder_ok(b)) return;
  int64_t kept[MAX_RANK] = {0};
  for (int64_t i = 0; i < rank; i++) kept[i] = 1;
  for (int64_t i = 0; i < axes.count; i++) kept[resolve_axis(t, axes.items[i], (int32_t)rank)] = 0;

  const Value mask = op_integers(b, DTYPE_INT64, kept, rank);
  const Value zeros = op_zeros(b, value_dtype(x.values), op_power(b, x.sizes, mask));
  const Value indices = op_multiply(b, x.indices, mask);
  const Value start = t->variant == SCATTER_ADD
                          ? zeros
                          : op_scatter(b, zeros, indices, x.values, TUPLES, SCATTER_UPDATE);
  Value result = op_scatter(b, start, indices, x.values, TUPLES, (ScatterMode)t->variant);
  const bool keeps_axes = attr_bool(t, "keep_dims", false);
  for (int32_t i = (int32_t)rank - 1; i >= 0 && !keeps_axes; i--) {
    if (kept[i] == 0) result = op_squeeze(b, result, i);
  }
  add_output(t, result);
}

// Over the stored entries along the last axis. The results are in row-major order.
static void translate_softmax(Translation *t) {
  Builder *b = t->builder;
  const Sparse x = reorder(b, sparse_input(t, 0));
  const Distinct rows = op_distinct(b, op_slice_axis(b, x.indices, 1, 0, -1, 1));
  const Value firsts = op_gather(b, x.values, rows.firsts, ROWS);
  const Value peaks = op_scatter(b, firsts, rows.groups, x.values, ROWS, SCATTER_MAXIMUM);
  const Value powers = op_exp(b, op_subtract(b, x.values, op_gather(b, peaks, rows.groups, ROWS)));
  const Value sums = op_scatter(b, op_zeros_like(b, peaks), rows.groups, powers, ROWS, SCATTER_ADD);
  add_output(t, op_divide(b, powers, op_gather(b, sums, rows.groups, ROWS)));
}

#define SPARSE_OUTPUTS(type)                                                                       \
  .outputs = "output_indices:int64 output_values:" type " output_shape:int64"
#define FILLED " output_values:@1 empty_row_indicator:bool reverse_index_map:int64"
#define DENSE_BINARY(kind) translate_dense_binary, 4, kind, .outputs = "output:@1"

static const Translator TRANSLATORS[] = {
    {"UnravelIndex", translate_unravel_index, .least_inputs = 2},
    {"SparseToDense", translate_to_dense, 4, .outputs = "dense:@2"},
    {"SparseReshape", translate_reshape, 3, .outputs = "output_indices output_shape"},
    {"SparseReorder", translate_reorder, 3, .outputs = "output_indices output_values:@1"},
    {"SparseFillEmptyRows", translate_fill_empty_rows, 4, SPARSE_ROWS,
     .outputs = "output_indices" FILLED},
    {"RaggedFillEmptyRows", translate_fill_empty_rows, 4, RAGGED_ROWS,
     .outputs = "output_value_rowids" FILLED},
    {"SparseConcat", translate_concat, 3, .is_variadic = true, SPARSE_OUTPUTS("T")},
    {"SparseSlice", translate_slice, 5, SPARSE_OUTPUTS("@1")},
    {"SparseSplit", translate_split, 4,
     .outputs = "output_indices:int64*num_split output_values:@2*num_split "
                "output_shape:int64*num_split"},
    {"SparseTensorDenseMatMul", translate_dense_matmul, 4, .outputs = "product:@1"},
    {"SparseTensorDenseAdd", translate_dense_add, 4, .outputs = "output:@1"},
    {"SparseDenseCwiseAdd", DENSE_BINARY(BINARY_ADD)},
    {"SparseDenseCwiseMul", DENSE_BINARY(BINARY_MULTIPLY)},
    {"SparseDenseCwiseDiv", DENSE_BINARY(BINARY_DIVIDE)},
    {"SparseAdd", translate_add, 7, .outputs = "sum_indices sum_values:@1 sum_shape"},
    {"SparseReduceSum", translate_reduce, 4, SCATTER_ADD, .outputs = "output:@1"},
    {"SparseReduceMax", translate_reduce, 4, SCATTER_MAXIMUM, .outputs = "output:@1"},
    {"SparseSoftmax", translate_softmax, 3, .outputs = "output:@1"},
};

DEFINE_FAMILY(sparse, TRANSLATORS);
