// Selecting, finding and counting elements.
#include "lowering/attributes.h"
#include "ops/array/gather.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/search.h"
#include "ops/array/sets.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "tensorflow/translators.h"

// Older versions have it as an attribute.
static Value operand_k(Translation *t, int32_t input) {
  if (input < t->input_count) return op_cast(t->builder, t->inputs[input], DTYPE_INT64);
  attr_require(t, "k");
  return op_integer(t->builder, DTYPE_INT64, attr_int(t, "k", 0));
}

static void add_indices(Translation *t, Value indices, const char *dtype_attr) {
  add_output(t, op_cast(t->builder, indices, attr_dtype(t, dtype_attr, DTYPE_INT32)));
}

static void translate_top_k(Translation *t) {
  const Selection top = op_top_k(t->builder, t->inputs[0], operand_k(t, 1));
  add_output(t, top.values);
  add_indices(t, top.indices, "index_type");
}

// A row with a number that is not finite, or a target out of range, gives false.
static void translate_in_top_k(Translation *t) {
  Builder *b = t->builder;
  const Value scores = op_ensure_shape(b, t->inputs[0], &SHAPE(UNKNOWN, UNKNOWN));
  const Value targets = op_cast(b, op_ensure_shape(b, t->inputs[1], &SHAPE(UNKNOWN)), DTYPE_INT64);
  const Value own =
      op_gather(b, scores, targets, (Indexing){.axis = 1, .batch_rank = 1, .is_lenient = true});
  const Value is_better = op_cast(b, op_greater(b, scores, op_expand(b, own, 1)), DTYPE_INT64);
  const Value is_top =
      op_less(b, op_reduce_axis(b, REDUCE_SUM, is_better, 1, false), operand_k(t, 2));
  const Value is_finite =
      op_reduce_axis(b, REDUCE_ALL, op_unary(b, UNARY_IS_FINITE, scores), 1, false);
  const Value is_class = op_and(b, op_binary_number(b, BINARY_GREATER_EQUAL, targets, 0),
                                op_less(b, targets, op_size_of(b, scores, 1)));
  add_output(t, op_and(b, is_top, op_and(b, is_finite, is_class)));
}

static void translate_nth_element(Translation *t) {
  Builder *b = t->builder;
  const Value x = t->inputs[0], n = op_cast(b, t->inputs[1], DTYPE_INT64);
  const Value k = attr_bool(t, "reverse", false) ? op_binary_number(b, BINARY_ADD, n, 1)
                                                 : op_subtract(b, op_size_of(b, x, -1), n);
  add_output(t, op_pick(b, op_top_k(b, x, k).values, -1, -1));
}

static void translate_where(Translation *t) {
  add_output(t, op_where(t->builder, t->inputs[0]));
}

enum { WITHOUT_COUNTS, WITH_COUNTS };

static void translate_unique(Translation *t) {
  Builder *b = t->builder;
  const Value x = t->inputs[0];
  const bool has_axis = t->input_count > 1 && integers_input(t, 1).count > 0;
  const int32_t axis = has_axis ? resolve_axis(t, integer_input(t, 1), value_rank(x)) : 0;
  if (!has_axis) builder_check(b, require_rank(value_type(x), 1, "The input"));
  const Distinct distinct = op_distinct(b, op_move_axis(b, x, axis, 0));
  add_output(t, op_gather(b, x, distinct.firsts, (Indexing){.axis = axis}));
  add_indices(t, distinct.groups, "out_idx");
  if (t->variant == WITHOUT_COUNTS) return;
  add_indices(t, op_count_indices(b, distinct.groups, op_shape_of(b, distinct.firsts)), "out_idx");
}

// After y, an element of x that y lacks first appears past y's end.
static void translate_list_diff(Translation *t) {
  Builder *b = t->builder;
  const Value x = op_ensure_shape(b, t->inputs[0], &SHAPE(UNKNOWN)), y = t->inputs[1];
  const Value both = op_concat(b, (const Value[]){y, x}, 2, 0), y_size = op_size_of(b, y, 0);
  const Distinct distinct = op_distinct(b, both);
  const Value groups = op_slice_between(b, distinct.groups, 0, y_size, op_size_of(b, both, 0));
  const Value firsts = op_gather(b, distinct.firsts, groups, (Indexing){0});
  const Value kept = op_squeeze(b, op_where(b, op_greater_equal(b, firsts, y_size)), 1);
  add_output(t, op_gather(b, x, kept, (Indexing){0}));
  add_indices(t, kept, "out_idx");
}

enum { LOWER, UPPER };

static void translate_bound(Translation *t) {
  add_indices(t, op_search_sorted(t->builder, t->inputs[0], t->inputs[1], t->variant == UPPER),
              "out_type");
}

static void translate_histogram(Translation *t) {
  Builder *b = t->builder;
  const Value range = op_cast(b, op_ensure_shape(b, t->inputs[1], &SHAPE(2)), DTYPE_FLOAT64);
  const Value low = op_pick(b, range, 0, 0), high = op_pick(b, range, 0, 1);
  const Value bins = op_cast(b, t->inputs[2], DTYPE_FLOAT64);
  const Value width =
      op_require(b, op_divide(b, op_subtract(b, high, low), bins), op_less(b, low, high),
                 "The range's lower bound must be below its upper one.");
  const Value indices =
      op_divide(b, op_subtract(b, op_cast(b, t->inputs[0], DTYPE_FLOAT64), low), width);
  const Value clamped = op_clamp(b, indices, op_zero(b, DTYPE_FLOAT64),
                                 op_binary_number(b, BINARY_SUBTRACT, bins, 1));
  add_indices(t, op_count_indices(b, op_cast(b, clamped, DTYPE_INT64), t->inputs[2]), "dtype");
}

#define TOP_K .outputs = "values indices:index_type=int32", .hints = "sorted"
#define UNIQUE WITHOUT_COUNTS, .outputs = "y idx:out_idx=int32"
#define COUNTED WITH_COUNTS, .outputs = "y idx:out_idx=int32 count:out_idx=int32"

static const Translator TRANSLATORS[] = {
    {"TopK", translate_top_k, 1, TOP_K},
    {"TopKV2", translate_top_k, 2, TOP_K},
    {"InTopK", translate_in_top_k, 2, .outputs = "precision:bool"},
    {"InTopKV2", translate_in_top_k, 3, .outputs = "precision:bool"},
    {"NthElement", translate_nth_element, .least_inputs = 2},
    {"Where", translate_where, 1, .flags = TRANSLATES_ANY_RANK, .outputs = "index:int64"},
    {"Unique", translate_unique, 1, UNIQUE},
    {"UniqueV2", translate_unique, 2, UNIQUE},
    {"UniqueWithCounts", translate_unique, 1, COUNTED},
    {"UniqueWithCountsV2", translate_unique, 2, COUNTED},
    {"ListDiff", translate_list_diff, 2, .outputs = "out idx:out_idx=int32"},
    {"LowerBound", translate_bound, 2, LOWER, .outputs = "output:out_type=int32"},
    {"UpperBound", translate_bound, 2, UPPER, .outputs = "output:out_type=int32"},
    {"HistogramFixedWidth", translate_histogram, 3, .outputs = "out:dtype=int32"},
};

DEFINE_FAMILY(searching, TRANSLATORS);
