// Ragged tensors, whose row i holds the values from splits[i] up to splits[i + 1]; and counting by
// row, which takes dense, sparse and ragged values.
#include "lowering/attributes.h"
#include "ops/basic.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/identity.h"
#include "ops/join.h"
#include "ops/known_sizes.h"
#include "ops/layout.h"
#include "ops/reduce.h"
#include "ops/scan.h"
#include "ops/sets.h"
#include "ops/shapes.h"
#include "ops/slice.h"
#include "tensorflow/translators.h"

static const Indexing ROWS = {0};

static Value row_starts(Builder *b, Value splits) {
  return op_slice_axis(b, splits, 0, 0, -1, 1);
}

static Value row_ends(Builder *b, Value splits) {
  return op_slice_axis(b, splits, 0, 1, INT64_MAX, 1);
}

static Value row_lengths(Builder *b, Value splits) {
  return op_subtract(b, row_ends(b, splits), row_starts(b, splits));
}

static Value checked_splits(Builder *b, Value splits) {
  splits = op_cast(b, op_ensure_shape(b, splits, &SHAPE(UNKNOWN)), DTYPE_INT64);
  const Value rises = op_binary_number(b, BINARY_GREATER_EQUAL, row_lengths(b, splits), 0);
  const Value is_valid = op_and(b, op_reduce_all(b, REDUCE_ALL, rises),
                                op_binary_number(b, BINARY_EQUAL, op_pick(b, splits, 0, 0), 0));
  return op_require(b, splits, is_valid, "Row splits must start at 0, and never fall.");
}

static Value splits_of_lengths(Builder *b, Value lengths) {
  return JOIN_SIZES(b, op_zero(b, DTYPE_INT64),
                    op_scan(b, lengths, (ScanParams){.kind = SCAN_SUM}));
}

// For each value, its row and its place in that row.
typedef struct {
  Value rows, columns;
} Cells;

static Cells cells_of(Builder *b, Value splits) {
  const Value places = op_iota(b, op_pick(b, splits, 0, -1));
  const Value rows = op_search_sorted(b, row_ends(b, splits), places, true);
  return (Cells){rows, op_subtract(b, places, op_gather(b, splits, rows, ROWS))};
}

// The coordinates of the rows at some depth, and the dense sizes that bound them.
typedef struct {
  Value coordinates, sizes;
} Nesting;

static Nesting outermost(Builder *b, Value row_count) {
  return (Nesting){op_expand(b, op_iota(b, row_count), 1), JOIN_SIZES(b, row_count)};
}

static Nesting nest(Builder *b, Nesting outer, Value splits) {
  const Cells cells = cells_of(b, splits);
  const Value parts[] = {op_gather(b, outer.coordinates, cells.rows, ROWS),
                         op_expand(b, cells.columns, 1)};
  const Value longest = op_reduce_all(b, REDUCE_MAXIMUM, row_lengths(b, splits));
  return (Nesting){op_concat(b, parts, 2, 1),
                   JOIN_SIZES(b, outer.sizes, op_binary_number(b, BINARY_MAXIMUM, longest, 0))};
}

static Value count_rows(Builder *b, Value splits) {
  return op_size_of(b, row_ends(b, splits), 0);
}

static Nesting nest_partition(Builder *b, const Nesting *outer, Span type, Value partition) {
  partition = op_cast(b, partition, DTYPE_INT64);
  if (bytes_equal(type, bytes_of("ROW_SPLITS"))) {
    const Nesting rows = outer != NULL ? *outer : outermost(b, count_rows(b, partition));
    return nest(b, rows, checked_splits(b, partition));
  }
  if (outer != NULL && bytes_equal(type, bytes_of("VALUE_ROWIDS"))) {
    const Value lengths = op_count_indices(b, partition, op_size_of(b, outer->coordinates, 0));
    return nest(b, *outer, splits_of_lengths(b, lengths));
  }
  if (outer != NULL || !bytes_equal(type, bytes_of("FIRST_DIM_SIZE"))) {
    builder_fail(b, ERROR_UNSUPPORTED, "A row partition of type %.*s is not supported there.",
                 BYTES_SHOWN(type));
  }
  return outermost(b, op_reshape_to(b, partition, &SCALAR_SHAPE));
}

static void translate_to_tensor(Translation *t) {
  enum { SIZES, VALUES, FILLER, PARTITIONS };
  Builder *b = t->builder;
  const Attr *types = attr_items(t, "row_partition_types", ATTR_STRING);
  if (types == NULL || types->count != t->input_count - PARTITIONS) {
    builder_fail(b, ERROR_ARGUMENT, "`row_partition_types` must name each partition's type.");
    return;
  }
  Nesting nesting = nest_partition(b, NULL, types->strings[0], t->inputs[PARTITIONS]);
  for (int32_t i = 1; i < types->count; i++) {
    nesting = nest_partition(b, &nesting, types->strings[i], t->inputs[PARTITIONS + i]);
  }
  const Value values = t->inputs[VALUES], wanted = op_cast(b, t->inputs[SIZES], DTYPE_INT64);
  const Value bounds = JOIN_SIZES(b, nesting.sizes, op_sizes_of(b, values, 1, value_rank(values)));
  const Value sizes = op_select(b, op_binary_number(b, BINARY_LESS, wanted, 0), bounds, wanted);
  Shape known = known_sizes(bounds);
  if (value_rank(wanted) == 1) known = known_sizes(wanted);
  const Value dense = op_ensure_shape(b, op_broadcast_to(b, t->inputs[FILLER], sizes), &known);
  add_output(t, op_scatter(b, dense, nesting.coordinates, values,
                           (Indexing){.has_tuples = true, .is_lenient = true}, SCATTER_UPDATE));
}

static void translate_to_sparse(Translation *t) {
  Builder *b = t->builder;
  const Value values = t->inputs[t->input_count - 1];
  Nesting nesting = outermost(b, count_rows(b, t->inputs[0]));
  for (int32_t i = 0; i < t->input_count - 1; i++) {
    nesting = nest(b, nesting, checked_splits(b, t->inputs[i]));
  }
  for (int32_t i = 1; i < value_rank(values); i++) {
    const Value lengths =
        op_broadcast_to(b, op_size_of(b, values, i), op_size_of(b, nesting.coordinates, 0));
    const Value sizes = JOIN_SIZES(b, nesting.sizes, op_size_of(b, values, i));
    nesting = (Nesting){nest(b, nesting, splits_of_lengths(b, lengths)).coordinates, sizes};
  }
  add_output(t, nesting.coordinates);
  add_output(t, op_reshape(b, values, op_size_of(b, nesting.coordinates, 0)));
  add_output(t, nesting.sizes);
}

static void add_splits(Translation *t, Value splits, DType fallback) {
  add_output(t, op_cast(t->builder, splits, attr_dtype(t, "Tsplits", fallback)));
}

static void translate_range(Translation *t) {
  Builder *b = t->builder;
  const Value spans = op_subtract(b, t->inputs[1], t->inputs[0]);
  const Value steps =
      op_require(b, t->inputs[2], op_binary_number(b, BINARY_NOT_EQUAL, t->inputs[2], 0),
                 "The step of a range must not be 0.");
  const Value counts = op_negate(b, op_binary(b, BINARY_FLOOR_DIVIDE, op_negate(b, spans), steps));
  const Value lengths = JOIN_SIZES(b, op_binary_number(b, BINARY_MAXIMUM, counts, 0));
  const Value splits = splits_of_lengths(b, lengths);
  const Cells cells = cells_of(b, splits);
  const Value starts = op_gather(b, op_broadcast_like(b, t->inputs[0], lengths), cells.rows, ROWS);
  const Value strides = op_gather(b, op_broadcast_like(b, steps, lengths), cells.rows, ROWS);
  add_splits(t, splits, DTYPE_INT64);
  add_output(t, op_add(b, starts,
                       op_multiply(b, op_cast(b, cells.columns, value_dtype(starts)), strides)));
}

static void translate_gather(Translation *t) {
  Builder *b = t->builder;
  const int32_t depth = t->input_count - 2;
  const Value indices = t->inputs[depth + 1];
  const DType dtype = value_dtype(t->inputs[0]);
  for (int32_t i = 1; i < value_rank(indices); i++) {
    const Value rows = op_reduce_all(b, REDUCE_PRODUCT, op_sizes_of(b, indices, 0, i));
    add_splits(t, splits_of_lengths(b, op_broadcast_to(b, op_size_of(b, indices, i), rows)), dtype);
  }
  Value picked = op_reshape_to(b, indices, &SHAPE(UNKNOWN));
  for (int32_t i = 0; i < depth; i++) {
    const Value own = checked_splits(b, t->inputs[i]);
    const Value splits = splits_of_lengths(b, op_gather(b, row_lengths(b, own), picked, ROWS));
    const Cells cells = cells_of(b, splits);
    if (i > 0 || value_rank(indices) > 0) add_splits(t, splits, dtype);
    picked =
        op_add(b, op_gather(b, op_gather(b, own, picked, ROWS), cells.rows, ROWS), cells.columns);
  }
  add_output(t, op_gather(b, t->inputs[depth], picked, ROWS));
}

// Counts each value in its row of `row_count`. The size and the weights are the last two inputs.
static Value count_bins(Translation *t, Value rows, Value row_count, Value values) {
  Builder *b = t->builder;
  const Value size = t->inputs[t->input_count - 2], given = t->inputs[t->input_count - 1];
  const bool is_binary = attr_bool(t, "binary_output", false);
  const Value one = op_scalar(b, value_dtype(given), 1);
  // No weights at all stand for ones.
  const Value flat = op_reshape_to(b, given, &SHAPE(UNKNOWN));
  const Value is_unweighted = op_binary_number(b, BINARY_EQUAL, op_size_of(b, flat, 0), 0);
  const Value ones = op_broadcast_to(
      b, one,
      op_select(b, is_unweighted, op_reduce_all(b, REDUCE_PRODUCT, op_shape_of(b, values)),
                op_zero(b, DTYPE_INT64)));
  const Value weights = is_binary ? one : op_concat(b, (const Value[]){flat, ones}, 2, 0);
  values = op_require(b, op_cast(b, values, DTYPE_INT64),
                      op_binary_number(b, BINARY_GREATER_EQUAL, values, 0),
                      "The values to count must not be negative.");
  const Value pairs =
      op_stack(b, (const Value[]){op_broadcast_like(b, rows, values), values}, 2, -1);
  return op_scatter(b, op_zeros(b, value_dtype(given), JOIN_SIZES(b, row_count, size)),
                    op_reshape_to(b, pairs, &SHAPE(UNKNOWN, 2)), weights,
                    (Indexing){.has_tuples = true, .is_lenient = true},
                    is_binary ? SCATTER_UPDATE : SCATTER_ADD);
}

static Value count_in_one_row(Translation *t, Value values) {
  Builder *b = t->builder;
  return op_squeeze(
      b, count_bins(t, op_zero(b, DTYPE_INT64), op_integer(b, DTYPE_INT64, 1), values), 0);
}

static void translate_bincount(Translation *t) {
  add_output(t, count_in_one_row(t, t->inputs[0]));
}

static void translate_dense_bincount(Translation *t) {
  Builder *b = t->builder;
  const Value x = t->inputs[0];
  if (value_rank(x) < 2) {
    add_output(t, count_in_one_row(t, x));
    return;
  }
  builder_check(b, require_rank(value_type(x), 2, "The values"));
  const Value row_count = op_size_of(b, x, 0);
  add_output(t, count_bins(t, op_expand(b, op_iota(b, row_count), 1), row_count, x));
}

static void translate_sparse_bincount(Translation *t) {
  Builder *b = t->builder;
  const Value values = t->inputs[1], sizes = t->inputs[2];
  const int64_t rank =
      value_size(sizes, 0) != UNKNOWN ? value_size(sizes, 0) : value_size(t->inputs[0], 1);
  if (rank == UNKNOWN) builder_lack(b, "The rank of a sparse operand");
  add_output(t, rank == 1 ? count_in_one_row(t, values)
                          : count_bins(t, op_pick(b, t->inputs[0], 1, 0), op_pick(b, sizes, 0, 0),
                                       values));
}

static void translate_ragged_bincount(Translation *t) {
  Builder *b = t->builder;
  const Value splits = checked_splits(b, t->inputs[0]);
  add_output(t, count_bins(t, cells_of(b, splits).rows, count_rows(b, splits), t->inputs[1]));
}

static const Translator TRANSLATORS[] = {
    {"RaggedTensorToTensor", translate_to_tensor, 4, .is_variadic = true, .outputs = "result:@1",
     .hints = "num_row_partition_tensors"},
    {"RaggedTensorToSparse", translate_to_sparse, 2, .is_variadic = true,
     .outputs = "sparse_indices:int64 sparse_values:T sparse_dense_shape:int64",
     .hints = "RAGGED_RANK"},
    {"RaggedRange", translate_range, 3,
     .outputs = "rt_nested_splits:Tsplits=int64 rt_dense_values"},
    {"RaggedGather", translate_gather, 3, .is_variadic = true,
     .outputs = "output_nested_splits:@0*OUTPUT_RAGGED_RANK output_dense_values:Tvalues",
     .hints = "PARAMS_RAGGED_RANK OUTPUT_RAGGED_RANK"},
    {"Bincount", translate_bincount, 3, .outputs = "bins:@2"},
    {"DenseBincount", translate_dense_bincount, 3, .outputs = "output:@2"},
    {"SparseBincount", translate_sparse_bincount, 5, .outputs = "output:@4"},
    {"RaggedBincount", translate_ragged_bincount, 4, .outputs = "output:@3"},
};

DEFINE_FAMILY(ragged, TRANSLATORS);
