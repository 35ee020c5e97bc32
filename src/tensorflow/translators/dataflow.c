// TensorFlow 1's control flow. For branches see lowering/guard.h; for loops, tensorflow/frames.h.
#include "lowering/node.h"
#include "ops/control/control.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "tensorflow/frames.h"
#include "tensorflow/translators.h"

static void translate_switch(Translation *t) {
  const Tensor *predicate = value_type(t->inputs[1]);
  builder_check(t->builder, require_rank(predicate, 0, "The predicate"));
  if (predicate->dtype != DTYPE_BOOL) builder_check(t->builder, fail_dtype(predicate->dtype));
  add_output(t, t->inputs[0]);
  add_output(t, t->inputs[0]);
}

typedef struct {
  Value value;
  int32_t index;
} Path;

static void take_path(Builder *b, const Value *arguments, Value *results, const void *context) {
  (void)arguments;
  const Path *path = context;
  results[0] = dereference(b, path->value);
  results[1] = op_integer(b, DTYPE_INT32, path->index);
}

static void translate_merge(Translation *t) {
  Builder *b = t->builder;
  Path *paths = BUILDER_NEW(b, Path, t->input_count);
  Body *branches = BUILDER_NEW(b, Body, t->input_count);
  Value *results = add_outputs(t, 2);
  Value selector = op_integer(b, DTYPE_INT64, 0);
  int32_t count = 0;
  for (int32_t i = 0; i < t->input_count && builder_ok(b); i++) {
    const Guard *guard = input_guard(t, i);
    if (guard == &NEVER) continue;
    const Value own = op_integer(b, DTYPE_INT64, count);
    selector = guard == NULL || count == 0 ? own : op_select(b, guard->holds, own, selector);
    paths[count] = (Path){t->inputs[i], i};
    branches[count] = (Body){take_path, &paths[count]};
    count++;
    if (guard == NULL) break;
  }
  if (builder_ok(b)) op_if(b, selector, branches, count, results, 2);
}

static void translate_pass(Translation *t) {
  for (int32_t i = 0; i < t->input_count; i++) add_output(t, t->inputs[i]);
}

static void translate_stray_exit(Translation *t) {
  builder_fail(t->builder, ERROR_FORMAT, "It does not end a well-formed loop.");
}

static void translate_inside_frame(Translation *t) {
  builder_fail(t->builder, ERROR_ARGUMENT,
               "It lies inside a loop, so it has a value for each step. Ask for the loop's `Exit` "
               "nodes instead.");
}

const Translator INSIDE_FRAME = {.op = "Merge", .translate = translate_inside_frame};

typedef struct {
  Translation *t;
  const Value *values; // The `Merge` nodes, and then the `LoopCond`.
  int32_t count;
} Cycle;

static void test_cycle(Builder *b, const Value *arguments, Value *results, const void *context) {
  (void)b;
  const Cycle *cycle = context;
  const Request request = {cycle->values, cycle->count, &cycle->values[cycle->count],
                           .fetch_count = 1};
  lower_part(cycle->t, &request, arguments, results);
}

static void step_cycle(Builder *b, const Value *arguments, Value *results, const void *context) {
  const Cycle *cycle = context;
  Value *inputs = BUILDER_NEW(b, Value, cycle->count + 1);
  if (inputs == NULL) return;
  for (int32_t i = 0; i < cycle->count; i++) inputs[i] = arguments[i];
  inputs[cycle->count] = op_integer(b, DTYPE_BOOL, true);
  const Value *next = cycle->t->node->bodies[0]->results.items;
  const Request request = {cycle->values, cycle->count + 1, next, .fetch_count = cycle->count};
  lower_part(cycle->t, &request, inputs, results);
}

static void translate_loop(Translation *t) {
  const Graph *body = t->node->bodies[0];
  const int32_t count = (int32_t)body->parameters.count;
  Value *values = BUILDER_NEW(t->builder, Value, count + 1);
  Value *results = add_outputs(t, count);
  if (results == NULL) return;
  for (int32_t i = 0; i < count; i++) values[i] = (Value){body->parameters.items[i], 0};
  values[count] = body->results.items[count];
  const Cycle cycle = {t, values, count};
  op_loop(t->builder, (Body){test_cycle, &cycle}, (Body){step_cycle, &cycle}, t->inputs, results,
          count);
}

#define AS_GIVEN (PASSES_INPUTS_ON | KEEPS_REFERENCES)

const Translator FRAME_LOOP = {"While", translate_loop, .is_variadic = true, .flags = AS_GIVEN};

// Both forms of an op, of which the second passes a reference variable on.
#define WITH_REFERENCE(op, translate, inputs, own_flags, ...)                                      \
  {op, translate, inputs, .flags = TRANSLATES_ANY_RANK | (own_flags), __VA_ARGS__}, {              \
    "Ref" op, translate, inputs, .flags = TRANSLATES_ANY_RANK | TAKES_REFERENCE | (own_flags),     \
                                 __VA_ARGS__                                                       \
  }

static const Translator TRANSLATORS[] = {
    WITH_REFERENCE("Switch", translate_switch, 2, SPLITS_PATHS,
                   .outputs = "output_false output_true"),
    WITH_REFERENCE("Merge", translate_merge, 1, JOINS_PATHS | AS_GIVEN, .is_variadic = true,
                   .outputs = "output value_index:int32"),
    WITH_REFERENCE("Enter", translate_pass, 1, 0,
                   .hints = "frame_name is_constant parallel_iterations"),
    WITH_REFERENCE("NextIteration", translate_pass, 1, 0, .outputs = "output"),
    WITH_REFERENCE("Exit", translate_stray_exit, 1, AS_GIVEN, .outputs = "output"),
    {"LoopCond", translate_pass, 1, .flags = TRANSLATES_ANY_RANK},
    {"ControlTrigger", translate_pass, 0, .flags = JOINS_PATHS, .outputs = ""},
};

DEFINE_FAMILY(dataflow, TRANSLATORS);
