// Gathering and scattering by index.
#include "lowering/attributes.h"
#include "ops/array/gather.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/search.h"
#include "ops/array/sets.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "ops/state/state.h"
#include "tensorflow/translators.h"

enum { FROM_TENSOR, FROM_VARIABLE };

static Value gathered_operand(Translation *t) {
  return t->variant == FROM_VARIABLE ? op_read(t->builder, t->inputs[0]) : t->inputs[0];
}

static void translate_gather(Translation *t) {
  const Value x = gathered_operand(t), indices = t->inputs[1];
  const int64_t batch_dims = attr_int(t, "batch_dims", 0);
  Indexing indexing = {.batch_rank =
                           resolve_axis(t, batch_dims, value_rank(indices) + (batch_dims >= 0))};
  indexing.axis = t->input_count > 2 ? builder_axis(t->builder, integer_input(t, 2), value_rank(x))
                                     : indexing.batch_rank;
  add_output(t, op_gather(t->builder, x, indices, indexing));
}

static Indexing tuple_indexing(Translation *t) {
  enum { IGNORE = 3 }; // The first choice is the empty string.
  const int32_t policy = attr_choice(t, "bad_indices_policy", " DEFAULT ERROR IGNORE", 0);
  return (Indexing){.has_tuples = true, .is_lenient = policy == IGNORE};
}

static void translate_gather_nd(Translation *t) {
  add_output(t, op_gather(t->builder, gathered_operand(t), t->inputs[1], tuple_indexing(t)));
}

// TensorFlow would join the strings that go to one index.
static Value scatter_strings(Translation *t, Value blanks) {
  Builder *b = t->builder;
  const Value tuples = op_merge_axes(b, t->inputs[0], 0, value_rank(t->inputs[0]) - 1);
  const Value are_distinct =
      op_equal(b, op_size_of(b, op_distinct(b, tuples).firsts, 0), op_size_of(b, tuples, 0));
  blanks = op_require(b, blanks, are_distinct, "Strings must be scattered to distinct indices.");
  return op_scatter(b, blanks, t->inputs[0], t->inputs[1], tuple_indexing(t), SCATTER_UPDATE);
}

static void translate_scatter_nd(Translation *t) {
  Builder *b = t->builder;
  const Value zeros = op_zeros(b, value_dtype(t->inputs[1]), t->inputs[2]);
  add_output(
      t, value_dtype(zeros) == DTYPE_STRING
             ? scatter_strings(t, zeros)
             : op_scatter(b, zeros, t->inputs[0], t->inputs[1], tuple_indexing(t), SCATTER_ADD));
}

static void translate_tensor_scatter(Translation *t) {
  add_output(t, op_scatter(t->builder, t->inputs[0], t->inputs[1], t->inputs[2], tuple_indexing(t),
                           (ScatterMode)t->variant));
}

// Its row numbers wrap around.
static void translate_inplace(Translation *t) {
  Builder *b = t->builder;
  const Value x = t->inputs[0];
  const Value rows =
      op_binary(b, BINARY_MODULO, op_cast(b, t->inputs[1], DTYPE_INT64), op_size_of(b, x, 0));
  add_output(t, op_scatter(b, x, rows, t->inputs[2], (Indexing){0}, (ScatterMode)t->variant));
}

static void translate_dynamic_partition(Translation *t) {
  Builder *b = t->builder;
  const int64_t count = attr_require(t, "num_partitions") ? attr_int(t, "num_partitions", 0) : 0;
  Value *parts = add_outputs(t, count);
  const Value labels = t->inputs[1];
  const Value is_label = op_and(b, op_binary_number(b, BINARY_GREATER_EQUAL, labels, 0),
                                op_binary_number(b, BINARY_LESS, labels, (double)count));
  const Value x = op_require(b, t->inputs[0], is_label, "A partition's number is out of range.");
  for (int64_t i = 0; builder_ok(b) && i < count; i++) {
    const Value members = op_where(b, op_binary_number(b, BINARY_EQUAL, labels, (double)i));
    parts[i] = op_gather(b, x, members, (Indexing){.has_tuples = true});
  }
}

static void translate_dynamic_stitch(Translation *t) {
  Builder *b = t->builder;
  const int32_t count = t->input_count / 2;
  Value *flat = BUILDER_NEW(b, Value, t->input_count);
  if (t->input_count % 2 != 0) builder_fail(b, ERROR_ARGUMENT, "Each part must have its indices.");
  if (!builder_ok(b)) return;
  for (int32_t i = 0; i < t->input_count; i++) {
    flat[i] = op_merge_axes(b, t->inputs[i], 0, value_rank(t->inputs[i % count]));
  }
  const Value indices = op_concat(b, flat, count, 0), rows = op_concat(b, flat + count, count, 0);
  const Value last =
      op_binary_number(b, BINARY_MAXIMUM, op_reduce_all(b, REDUCE_MAXIMUM, indices), -1);
  const Value sizes = JOIN_SIZES(b, op_binary_number(b, BINARY_ADD, last, 1),
                                 op_sizes_of(b, rows, 1, value_rank(rows)));
  add_output(t, op_scatter(b, op_zeros(b, value_dtype(rows), sizes), indices, rows, (Indexing){0},
                           SCATTER_UPDATE));
}

static void translate_one_hot(Translation *t) {
  const Value *inputs = t->inputs;
  const int32_t axis = resolve_axis(t, attr_int(t, "axis", -1), value_rank(inputs[0]) + 1);
  add_output(t, op_one_hot(t->builder, inputs[0], inputs[1], inputs[2], inputs[3], axis));
}

#define VALIDATES .hints = "validate_indices"
#define STITCH translate_dynamic_stitch, 2, .is_variadic = true, .outputs = "merged:T"
#define SCATTER(mode) translate_tensor_scatter, 3, .variant = (mode)

static const Translator TRANSLATORS[] = {
    {"Gather", translate_gather, 2, VALIDATES},
    {"GatherV2", translate_gather, .least_inputs = 3},
    {"ResourceGather", translate_gather, 2, FROM_VARIABLE, .outputs = "output:dtype", VALIDATES},
    {"GatherNd", translate_gather_nd, .least_inputs = 2},
    {"ResourceGatherNd", translate_gather_nd, 2, FROM_VARIABLE, .outputs = "output:dtype"},
    {"ScatterNd", translate_scatter_nd, 3, .outputs = "output:@1"},
    {"ScatterNdNonAliasingAdd", SCATTER(SCATTER_ADD)},
    {"TensorScatterUpdate", SCATTER(SCATTER_UPDATE)},
    {"TensorScatterAdd", SCATTER(SCATTER_ADD)},
    {"TensorScatterSub", SCATTER(SCATTER_SUBTRACT)},
    {"TensorScatterMin", SCATTER(SCATTER_MINIMUM)},
    {"TensorScatterMax", SCATTER(SCATTER_MAXIMUM)},
    {"InplaceUpdate", translate_inplace, 3, .variant = SCATTER_UPDATE},
    {"InplaceAdd", translate_inplace, 3, .variant = SCATTER_ADD},
    {"InplaceSub", translate_inplace, 3, .variant = SCATTER_SUBTRACT},
    {"DynamicPartition", translate_dynamic_partition, 2, .outputs = "outputs:@0*num_partitions"},
    {"DynamicStitch", STITCH},
    {"ParallelDynamicStitch", STITCH},
    {"OneHot", translate_one_hot, 4, .outputs = "output:@2"},
};

DEFINE_FAMILY(indexing, TRANSLATORS);
