// TensorFlow 2's control flow, whose branches and steps are functions.
#include "ops/control/control.h"
#include "lowering/attributes.h"
#include "lowering/lower.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/control/list.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "tensorflow/translators.h"

// A scalar is true unless it is zero or empty; any other tensor, unless it has no elements.
static Value truth_of(Builder *b, Value x) {
  if (value_dtype(x) == DTYPE_BOOL && value_rank(x) <= 0) return x;
  if (value_rank(x) > 0) {
    const Value count = op_reduce_all(b, REDUCE_PRODUCT, op_shape_of(b, x));
    return op_cast(b, count, DTYPE_BOOL);
  }
  return op_not_equal(b, x, op_zero(b, value_dtype(x)));
}

typedef struct {
  const Translation *t;
  const Graph *function;
  int64_t result_count;
} Callee;

static void call_branch(Builder *b, const Value *arguments, Value *results, const void *context) {
  (void)arguments;
  const Callee *callee = context;
  const Translation *t = callee->t;
  lower_function(b, t->lowering, callee->function, t->inputs + 1, t->input_count - 1, results,
                 callee->result_count);
}

static void add_branches(Translation *t, Value selector, Callee *callees, int32_t count) {
  Builder *b = t->builder;
  Body *bodies = BUILDER_NEW(b, Body, count);
  if (!builder_ok(b)) return;
  const int64_t result_count = callees[0].function->results.count;
  for (int32_t i = 0; i < count; i++) {
    callees[i] = (Callee){t, callees[i].function, result_count};
    bodies[i] = (Body){call_branch, &callees[i]};
  }
  Value *results = add_outputs(t, result_count);
  if (results != NULL) op_if(b, selector, bodies, count, results, (int32_t)result_count);
}

static void translate_if(Translation *t) {
  Callee callees[] = {{.function = attr_function(t, "else_branch", 0)},
                      {.function = attr_function(t, "then_branch", 0)}};
  add_branches(t, truth_of(t->builder, builder_capture(t->builder, t->inputs[0])), callees, 2);
}

static void translate_case(Translation *t) {
  if (attr_function(t, "branches", 0) == NULL) return;
  const int32_t count = (int32_t)attr_items(t, "branches", ATTR_FUNCTION)->count;
  Callee *callees = BUILDER_NEW(t->builder, Callee, count);
  for (int32_t i = 0; i < count && callees != NULL; i++) {
    callees[i].function = attr_function(t, "branches", i);
  }
  add_branches(t, t->inputs[0], callees, count);
}

static void call_step(Builder *b, const Value *arguments, Value *results, const void *context) {
  const Callee *callee = context;
  lower_function(b, callee->t->lowering, callee->function, arguments, callee->t->input_count,
                 results, callee->result_count);
}

static void call_condition(Builder *b, const Value *arguments, Value *results,
                           const void *context) {
  call_step(b, arguments, results, context);
  results[0] = truth_of(b, builder_capture(b, results[0]));
}

static void translate_while(Translation *t) {
  const Callee condition = {t, attr_function(t, "cond", 0), 1};
  const Callee step = {t, attr_function(t, "body", 0), t->input_count};
  Value *results = add_outputs(t, t->input_count);
  if (results == NULL) return;
  op_loop(t->builder, (Body){call_condition, &condition}, (Body){call_step, &step}, t->inputs,
          results, t->input_count);
}

static void translate_to_bool(Translation *t) {
  add_output(t, truth_of(t->builder, t->inputs[0]));
}

// Branches that keep a value for a gradient return it as an optional: here a list of one item or
// none. One that a list cannot hold is left out, and fails only a run that reads it.
static void translate_optional(Translation *t) {
  const DType dtype = t->input_count == 1 ? value_dtype(t->inputs[0]) : DTYPE_UNKNOWN;
  const bool is_held = dtype_size(dtype) > 0;
  const Value none = op_list_empty(t->builder, is_held ? dtype : DTYPE_FLOAT32);
  add_output(t, is_held ? op_list_push(t->builder, none, t->inputs[0]) : none);
}

static void translate_optional_value(Translation *t) {
  Builder *b = t->builder;
  const Attr *types = attr_items(t, "output_types", ATTR_DTYPE);
  const DType dtype = types != NULL && types->count > 0 ? types->dtypes[0] : DTYPE_UNKNOWN;
  add_output(t, op_list_get(b, op_list_of(b, t->inputs[0], dtype), op_zero(b, DTYPE_INT64)));
}

static void translate_fake_param(Translation *t) {
  add_output(t, op_zero(t->builder, attr_dtype(t, "dtype", DTYPE_FLOAT32)));
}

#define CALLS .is_variadic = true, .flags = PASSES_INPUTS_ON
#define BRANCHES CALLS, .outputs = "output:Tout", .hints = "output_shapes"
#define LOOPS CALLS, .outputs = "output:T", .hints = "output_shapes parallel_iterations"

static const Translator TRANSLATORS[] = {
    {"If", translate_if, 1, BRANCHES},
    {"StatelessIf", translate_if, 1, BRANCHES},
    {"Case", translate_case, 1, BRANCHES},
    {"StatelessCase", translate_case, 1, BRANCHES},
    {"While", translate_while, 0, LOOPS},
    {"StatelessWhile", translate_while, 0, LOOPS},
    {"ToBool", translate_to_bool, 1, .outputs = "output:bool"},
    {"OptionalNone", translate_optional, 0, .outputs = "optional:list"},
    {"OptionalFromValue", translate_optional, 0, CALLS, .outputs = "optional:list"},
    {"OptionalGetValue", translate_optional_value, 1, ANY_RANK, .hints = "output_shapes"},
    {"FakeParam", translate_fake_param, 0, .outputs = "output:dtype", .hints = "shape"},
};

DEFINE_FAMILY(control, TRANSLATORS);
