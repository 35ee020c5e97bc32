// Operators that take the last axis of a dense or sparse tensor as a set or a sequence. The other
// axes are its groups, which the core operators see as rows.
#include "ops/array/sets.h"
#include "lowering/attributes.h"
#include "ops/array/join.h"
#include "ops/array/row_sets.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "ops/sequence/edit_distance.h"
#include "ops/text/hashing.h"
#include "tensorflow/translators.h"
#include "tensorflow/translators/sparse.h"

// Where there is one axis of groups, each of these leaves the arithmetic out, so that rows can be
// shown to be independent.
static bool is_one_axis(Value groups) {
  return value_size(groups, 0) == 1;
}

static Value group_count(Builder *b, Value groups) {
  return is_one_axis(groups) ? op_pick(b, groups, 0, 0) : op_reduce_all(b, REDUCE_PRODUCT, groups);
}

static Value in_groups(Builder *b, Value rows, Value groups) {
  return is_one_axis(groups) ? rows : op_reshape(b, rows, groups);
}

static RowEntries sparse_entries(Builder *b, Sparse x, Value groups) {
  if (is_one_axis(groups)) return (RowEntries){op_pick(b, x.indices, 1, 0), x.values};
  const Value leading = op_slice_axis(b, x.indices, 1, 0, -1, 1);
  const Value fits =
      op_and(b, op_binary_number(b, BINARY_GREATER_EQUAL, leading, 0), op_less(b, leading, groups));
  return (RowEntries){ravel(b, op_require(b, leading, fits, "An index is out of range."), groups),
                      x.values};
}

// The sizes of all axes but the last.
static Value groups_of(Builder *b, Value sizes) {
  if (value_size(sizes, 0) == UNKNOWN) return builder_lack(b, "The rank of a sparse operand");
  if (value_size(sizes, 0) < 2) return builder_fail(b, ERROR_SHAPE, "The rank must be 2 or more.");
  return op_slice_axis(b, sizes, 0, 0, -1, 1);
}

typedef struct {
  RowEntries entries;
  Value groups;
} Sets;

static Sets sets_input(Translation *t, int32_t first, bool is_sparse) {
  Builder *b = t->builder;
  if (is_sparse) {
    const Sparse x = sparse_input(t, first);
    const Value groups = groups_of(b, x.sizes);
    return (Sets){sparse_entries(b, x, groups), groups};
  }
  const Value x = t->inputs[first], groups = groups_of(b, op_shape_of(b, x));
  Value column[2] = {x, x};
  if (builder_ok(b)) {
    op_dense_column(b, op_merge_axes(b, x, 0, value_rank(x) - 1), group_count(b, groups), column);
  }
  return (Sets){{column[0], column[1]}, groups};
}

static void add_sparse_in_groups(Translation *t, const Value matrix[3], Value groups) {
  Builder *b = t->builder;
  Value indices = matrix[0], sizes = matrix[2];
  if (!is_one_axis(groups)) {
    const Value parts[] = {unravel(b, op_pick(b, indices, 1, 0), groups),
                           op_slice_axis(b, indices, 1, 1, 2, 1)};
    indices = op_concat(b, parts, 2, 1);
    sizes = JOIN_SIZES(b, groups, op_pick(b, sizes, 0, 1));
  }
  add_output(t, indices);
  add_output(t, matrix[1]);
  add_output(t, sizes);
}

// The variant is the number of sparse operands, which come last.
static void translate_set_operation(Translation *t) {
  Builder *b = t->builder;
  const bool is_first_sparse = t->variant == 2;
  Sets first = sets_input(t, 0, is_first_sparse);
  const Sets second = sets_input(t, is_first_sparse ? 3 : 1, t->variant > 0);
  attr_require(t, "set_operation");
  const SetOperation operation =
      (SetOperation)attr_choice(t, "set_operation", "a-b b-a intersection union", 0);
  const Value other = op_ensure_shape(b, second.groups, value_shape(first.groups));
  first.entries.values = op_require(b, first.entries.values, op_equal(b, first.groups, other),
                                    "The operands' shapes may differ only in the last size.");
  Value matrix[3];
  op_combine_sets(b, operation, group_count(b, first.groups), first.entries, second.entries,
                  matrix);
  add_sparse_in_groups(t, matrix, first.groups);
}

static void translate_set_size(Translation *t) {
  Builder *b = t->builder;
  const Sets x = sets_input(t, 0, true);
  const Value count = group_count(b, x.groups);
  Value distinct[3];
  op_combine_sets(b, SET_UNION, count, x.entries, x.entries, distinct);
  const Value sizes = op_count_indices(b, op_pick(b, distinct[0], 1, 0), JOIN_SIZES(b, count));
  add_output(t, op_cast(b, in_groups(b, sizes, x.groups), DTYPE_INT32));
}

static void translate_edit_distance(Translation *t) {
  Builder *b = t->builder;
  const Sparse guess = sparse_input(t, 0), truth = sparse_input(t, 3);
  const Value own = groups_of(b, guess.sizes);
  const Value groups =
      op_maximum(b, own, op_ensure_shape(b, groups_of(b, truth.sizes), value_shape(own)));
  const Value distances =
      op_edit_distance(b, group_count(b, groups), sparse_entries(b, guess, groups),
                       sparse_entries(b, truth, groups), attr_bool(t, "normalize", true));
  add_output(t, op_stop_gradient(b, in_groups(b, distances, groups)));
}

// The order of the groups is always checked, and that within a group cannot change a set.
#define SETS(values)                                                                               \
  .outputs = "result_indices:int64 result_values:" values " result_shape:int64",                   \
  .hints = "validate_indices"

static const Translator TRANSLATORS[] = {
    {"DenseToDenseSetOperation", translate_set_operation, 2, 0, SETS("@0")},
    {"DenseToSparseSetOperation", translate_set_operation, 4, 1, SETS("@0")},
    {"SparseToSparseSetOperation", translate_set_operation, 6, 2, SETS("@1")},
    {"SetSize", translate_set_size, 3, .outputs = "size:int32", .hints = "validate_indices"},
    {"EditDistance", translate_edit_distance, 6, .outputs = "output:float32"},
};

DEFINE_FAMILY(sets, TRANSLATORS);
