// Ragged tensors, whose row i holds the values from splits[i] up to splits[i + 1]; and counting by
// row, which takes dense, sparse and ragged values.
#include "lowering/attributes.h"
#include "ops/array/gather.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/sets.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/array/sparse_rows.h"
#include "ops/array/variants.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/core/known_sizes.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "ops/math/scan.h"
#include "ops/text/hashing.h"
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

// The coordinates of the rows at some depth, and the dense sizes that bound them.
typedef struct {
  Value coordinates, sizes;
} Nesting;

static Nesting outermost(Builder *b, Value row_count) {
  return (Nesting){op_expand(b, op_iota(b, row_count), 1), JOIN_SIZES(b, row_count)};
}

static Nesting nest_cells(Builder *b, Nesting outer, Cells cells) {
  const Value parts[] = {op_gather(b, outer.coordinates, cells.rows, ROWS),
                         op_expand(b, cells.columns, 1)};
  const Value longest =
      op_binary_number(b, BINARY_ADD, op_reduce_all(b, REDUCE_MAXIMUM, cells.columns), 1);
  return (Nesting){op_concat(b, parts, 2, 1),
                   JOIN_SIZES(b, outer.sizes, op_binary_number(b, BINARY_MAXIMUM, longest, 0))};
}

static Nesting nest(Builder *b, Nesting outer, Value splits) {
  return nest_cells(b, outer, op_cells(b, splits));
}

static Value count_rows(Builder *b, Value splits) {
  return op_binary_number(b, BINARY_SUBTRACT, op_size_of(b, splits, 0), 1);
}

static Nesting nest_partition(Builder *b, const Nesting *outer, Span type, Value partition) {
  partition = op_cast(b, partition, DTYPE_INT64);
  if (bytes_equal(type, bytes_of("ROW_SPLITS"))) {
    const Nesting rows = outer != NULL ? *outer : outermost(b, count_rows(b, partition));
    return nest(b, rows, checked_splits(b, partition));
  }
  if (outer != NULL && bytes_equal(type, bytes_of("VALUE_ROWIDS"))) {
    return nest_cells(b, *outer, (Cells){partition, op_indices_in_runs(b, partition)});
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
  const Cells cells = op_cells(b, splits);
  const Value starts = op_gather(b, op_broadcast_like(b, t->inputs[0], lengths), cells.rows, ROWS);
  const Value strides = op_gather(b, op_broadcast_like(b, steps, lengths), cells.rows, ROWS);
  add_splits(t, splits, DTYPE_INT64);
  add_output(t, op_add(b, starts,
                       op_multiply(b, op_cast(b, cells.columns, value_dtype(starts)), strides)));
}

// The splits of the axes after the first of a dense value, were it ragged.
static void add_uniform_splits(Translation *t, Value x, DType fallback) {
  Builder *b = t->builder;
  for (int32_t i = 1; i < value_rank(x); i++) {
    const Value rows = op_reduce_all(b, REDUCE_PRODUCT, op_sizes_of(b, x, 0, i));
    add_splits(t, splits_of_lengths(b, op_broadcast_to(b, op_size_of(b, x, i), rows)), fallback);
  }
}

static void translate_gather(Translation *t) {
  Builder *b = t->builder;
  const int32_t depth = t->input_count - 2;
  const Value indices = t->inputs[depth + 1];
  const DType dtype = value_dtype(t->inputs[0]);
  add_uniform_splits(t, indices, dtype);
  Value picked = op_reshape_to(b, indices, &SHAPE(UNKNOWN));
  for (int32_t i = 0; i < depth; i++) {
    const Value own = checked_splits(b, t->inputs[i]);
    const Value splits = splits_of_lengths(b, op_gather(b, row_lengths(b, own), picked, ROWS));
    const Cells cells = op_cells(b, splits);
    if (i > 0 || value_rank(indices) > 0) add_splits(t, splits, dtype);
    picked =
        op_add(b, op_gather(b, op_gather(b, own, picked, ROWS), cells.rows, ROWS), cells.columns);
  }
  add_output(t, op_gather(b, t->inputs[depth], picked, ROWS));
}

// A ragged value's variant holds a variant element of row lengths for each level, and one of its
// values.
static void translate_to_variant(Translation *t) {
  Builder *b = t->builder;
  const int32_t first = attr_bool(t, "batched_input", false), count = t->input_count - first;
  if (count == 0) builder_fail(b, ERROR_UNSUPPORTED, "A batch must have row splits.");
  Value *parts = BUILDER_NEW(b, Value, count);
  if (!builder_ok(b)) return;
  const Value values = t->inputs[t->input_count - 1], outer = t->inputs[0];
  Value bounds = first == 1
                     ? checked_splits(b, outer)
                     : JOIN_SIZES(b, op_zero(b, DTYPE_INT64),
                                  count > 1 ? count_rows(b, outer) : op_size_of(b, values, 0));
  for (int32_t i = 0; i < count - 1; i++) {
    const Value splits = checked_splits(b, t->inputs[first + i]);
    parts[i] = op_wrap_rows(b, row_lengths(b, splits), bounds);
    bounds = op_gather(b, splits, bounds, ROWS);
  }
  parts[count - 1] = op_wrap_rows(b, values, bounds);
  const Value table = op_stack(b, parts, count, 1);
  const Value starts = op_iota(b, op_size_of(b, bounds, 0));
  const Value variants = op_wrap_rows(b, table, starts);
  add_output(t, first == 1 ? variants : op_squeeze(b, variants, 0));
}

static void translate_from_variant(Translation *t) {
  Builder *b = t->builder;
  const Value variants = t->inputs[0];
  const int64_t total = attr_int(t, "output_ragged_rank", 0),
                stated = attr_int(t, "input_ragged_rank", UNKNOWN);
  const int64_t depth = total < 0 || total > MAX_RANK ? UNKNOWN : total - value_rank(variants);
  if (depth < 0 || (stated != UNKNOWN && stated != depth)) {
    builder_fail(b, ERROR_UNSUPPORTED,
                 "`output_ragged_rank` must be `input_ragged_rank` plus the variants' rank.");
    return;
  }
  const Value flat = op_reshape_to(b, variants, &SHAPE(UNKNOWN));
  const Value table =
      op_reshape(b, op_unwrap_rows(b, flat, DTYPE_VARIANT, 2).rows,
                 JOIN_SIZES(b, op_size_of(b, flat, 0), op_integer(b, DTYPE_INT64, depth + 1)));
  add_uniform_splits(t, variants, DTYPE_INT64);
  for (int64_t i = 0; i <= depth; i++) {
    const DType dtype = i < depth ? DTYPE_INT64 : attr_dtype(t, "Tvalues", DTYPE_UNKNOWN);
    const Unwrapped part =
        op_unwrap_rows(b, op_pick(b, table, 1, i), dtype, i < depth ? 1 : UNKNOWN);
    if (i == 0 && value_rank(variants) > 0) {
      add_splits(t, splits_of_lengths(b, part.lengths), DTYPE_INT64);
    }
    if (i < depth) {
      add_splits(t, splits_of_lengths(b, part.rows), DTYPE_INT64);
    } else {
      add_output(t, part.rows);
    }
  }
}

static int32_t count_letter(Span text, uint8_t letter) {
  int32_t count = 0;
  for (size_t i = 0; i < text.size && i < MAX_NODE_OUTPUTS; i++) count += text.data[i] == letter;
  return count;
}

// `input_order` has R, S or D for each column. The inputs are the ragged columns' values, their
// splits, the sparse columns' indices, their values, their shapes, and the dense columns.
static void translate_cross(Translation *t) {
  Builder *b = t->builder;
  const Span order = attr_string(t, "input_order", "");
  const int32_t raggeds = count_letter(order, 'R'), sparses = count_letter(order, 'S');
  const int32_t count = raggeds + sparses + count_letter(order, 'D');
  if ((size_t)count != order.size || count + raggeds + 2 * sparses != t->input_count) {
    builder_fail(b, ERROR_ARGUMENT, "`input_order` does not go with the inputs.");
    return;
  }
  const Value *ragged = t->inputs, *sparse = ragged + (ptrdiff_t)2 * raggeds,
              *dense = sparse + (ptrdiff_t)3 * sparses;
  const Value rows = raggeds > 0   ? count_rows(b, ragged[raggeds])
                     : sparses > 0 ? op_pick(b, sparse[(ptrdiff_t)2 * sparses], 0, 0)
                                   : op_size_of(b, *dense, 0);
  Value *columns = BUILDER_NEW(b, Value, 2 * (int64_t)count), crosses[3];
  for (int64_t i = 0; i < count && builder_ok(b); i++) {
    Value *column = columns + 2 * i;
    if (order.data[i] == 'R') {
      column[0] = op_cells(b, checked_splits(b, ragged[raggeds])).rows;
      column[1] = *ragged++;
    } else if (order.data[i] == 'S') {
      column[0] = op_pick(b, *sparse, 1, 0);
      column[1] = sparse++[sparses];
    } else {
      op_dense_column(b, *dense++, rows, column);
    }
  }
  const CrossParams params = {.is_hashed = attr_bool(t, "hashed_output", false),
                              .buckets = attr_int(t, "num_buckets", 0),
                              .key = (uint64_t)attr_int(t, "hash_key", 0),
                              .separator = bytes_of("_X_")};
  if (!builder_ok(b)) return;
  op_cross(b, rows, columns, count, params, crosses);
  const Value splits =
      splits_of_lengths(b, op_count_indices(b, op_pick(b, crosses[0], 1, 0), rows));
  add_output(t, crosses[1]);
  add_output(t, op_cast(b, splits, attr_dtype(t, "out_row_splits_type", DTYPE_INT64)));
}

static Value values_to_count(Builder *b, Value values) {
  return op_require(b, op_cast(b, values, DTYPE_INT64),
                    op_binary_number(b, BINARY_GREATER_EQUAL, values, 0),
                    "The values to count must not be negative.");
}

// Whether each value is known to count as 1.
static bool is_unweighted(const Translation *t) {
  return tensor_count(value_type(t->inputs[t->input_count - 1])) == 0;
}

// Counts each value in its row of `row_count`. The size and the weights are the last two inputs.
static Value count_bins(Translation *t, Value rows, Value row_count, Value values) {
  Builder *b = t->builder;
  const Value size = t->inputs[t->input_count - 2], given = t->inputs[t->input_count - 1];
  const bool is_binary = attr_bool(t, "binary_output", false);
  const Value one = op_scalar(b, value_dtype(given), 1);
  // No weights at all stand for ones.
  const Value flat = op_reshape_to(b, given, &SHAPE(UNKNOWN));
  const Value has_none = op_binary_number(b, BINARY_EQUAL, op_size_of(b, flat, 0), 0);
  const Value ones = op_broadcast_to(
      b, one,
      op_select(b, has_none, op_reduce_all(b, REDUCE_PRODUCT, op_shape_of(b, values)),
                op_zero(b, DTYPE_INT64)));
  const Value weights =
      is_binary || is_unweighted(t) ? one : op_concat(b, (const Value[]){flat, ones}, 2, 0);
  values = values_to_count(b, values);
  const Value pairs =
      op_stack(b, (const Value[]){op_broadcast_like(b, rows, values), values}, 2, -1);
  return op_scatter(b, op_zeros(b, value_dtype(given), JOIN_SIZES(b, row_count, size)),
                    op_reshape_to(b, pairs, &SHAPE(UNKNOWN, 2)), weights,
                    (Indexing){.has_tuples = true, .is_lenient = true},
                    is_binary ? SCATTER_UPDATE : SCATTER_ADD);
}

// Counts along the last axis. With no row numbers, the rows are plainly independent.
static Value count_unweighted(Translation *t, Value values, int32_t batch_rank) {
  Builder *b = t->builder;
  const DType dtype = value_dtype(t->inputs[t->input_count - 1]);
  const Value sizes =
      JOIN_SIZES(b, op_sizes_of(b, values, 0, batch_rank), t->inputs[t->input_count - 2]);
  const Indexing indexing = {.axis = batch_rank, .batch_rank = batch_rank, .is_lenient = true};
  return op_scatter(b, op_zeros(b, dtype, sizes), values_to_count(b, values),
                    op_scalar(b, dtype, 1), indexing,
                    attr_bool(t, "binary_output", false) ? SCATTER_UPDATE : SCATTER_ADD);
}

static Value count_in_one_row(Translation *t, Value values) {
  Builder *b = t->builder;
  if (is_unweighted(t)) return count_unweighted(t, values, 0);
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
  add_output(t, is_unweighted(t)
                    ? count_unweighted(t, x, 1)
                    : count_bins(t, op_expand(b, op_iota(b, row_count), 1), row_count, x));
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
  add_output(t, count_bins(t, op_cells(b, splits).rows, count_rows(b, splits), t->inputs[1]));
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
    {"RaggedTensorToVariant", translate_to_variant, 1, .is_variadic = true,
     .flags = TRANSLATES_ANY_RANK, .outputs = "encoded_ragged:variant", .hints = "RAGGED_RANK"},
    {"RaggedTensorFromVariant", translate_from_variant, 1,
     .outputs =
         "output_nested_splits:Tsplits=int64*output_ragged_rank output_dense_values:Tvalues"},
    {"RaggedCross", translate_cross, 1, .is_variadic = true,
     .outputs = "output_values:out_values_type output_row_splits:out_row_splits_type",
     .hints = "Nsparse"},
    {"Bincount", translate_bincount, 3, .outputs = "bins:@2"},
    {"DenseBincount", translate_dense_bincount, 3, .outputs = "output:@2"},
    {"SparseBincount", translate_sparse_bincount, 5, .outputs = "output:@4"},
    {"RaggedBincount", translate_ragged_bincount, 4, .outputs = "output:@3"},
};

DEFINE_FAMILY(ragged, TRANSLATORS);
