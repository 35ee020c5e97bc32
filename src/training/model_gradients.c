#include "training/model_gradients.h"

#include "base/memory.h"
#include "graph/inner_values.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/nn/softmax.h"
#include "runtime/compile.h"
#include "training/reverse.h"

// An integer input this small may be an axis or a shape, which is best known before the run.
enum { MOST_CONSTANT_ELEMENTS = 2 * MAX_RANK };

typedef struct {
  Observer observer;
  const GradientRequest *wanted;
} Isolator;

// Gives a varied value a node of its own, so that exactly its uses pass through that. Otherwise the
// builder might skip it, as when two transposes cancel, share it with an identity's input, or fold
// a constant into its uses.
static Value isolate_varied(Observer *observer, Builder *b, Value output, Value lowered) {
  const GradientRequest *wanted = ((const Isolator *)observer)->wanted;
  if (!dtype_is_float(value_dtype(lowered)) || value_is_failure(lowered)) return lowered;
  for (int32_t i = 1; i <= wanted->inner_count; i++) {
    if (value_equal(innermost_value(wanted->request.fetches[i]), output)) {
      return op_opaque(b, lowered);
    }
  }
  return lowered;
}

static bool is_softmax(Value value) {
  const Op *op = value.node->op;
  const bool only_moves =
      op == &OP_RESHAPE || op == &OP_REGROUP || op == &OP_TRANSPOSE || op == &OP_CAST;
  return only_moves ? is_softmax(value.node->inputs[0]) : op == &OP_SOFTMAX;
}

static Value chosen_units(Builder *b, const GradientRequest *wanted, Value output) {
  const int64_t unit = wanted->unit, count = value_size(output, -1);
  if (unit == NOT_FOUND && !wanted->may_sum_softmax && is_softmax(output)) {
    return builder_fail(b, ERROR_ARGUMENT,
                        "The sum of a softmax is constant, so its gradient says nothing.\n"
                        "Choose one of its classes with `class`.");
  }
  if (unit == NOT_FOUND) return output;
  if (count != UNKNOWN && unit >= count) {
    return builder_fail(b, ERROR_ARGUMENT, "`class` is past the output's %d units.", (int)count);
  }
  return op_slice_axis(b, output, -1, unit, unit + 1, 1);
}

// Two names may stand for one value, whose gradient then goes to the later one's sum.
static int32_t last_equal(const Varied *varied, int32_t index) {
  int32_t last = varied->value_count - 1;
  while (!value_equal(varied->values[last], varied->values[index])) last--;
  return last;
}

static Status find_varied(Builder *b, const GradientRequest *wanted, const Value *inputs,
                          const Value *inner, Varied *varied) {
  Arena *arena = &b->graph->module->arena;
  VECTOR(Value) values = {0};
  VECTOR(Variable *) plain = {0};
  for (int32_t i = 0; i < wanted->feed_count; i++) {
    TRY(VECTOR_PUSH(arena, &values, inputs[wanted->feeds[i]]));
  }
  for (int32_t i = 0; i < wanted->inner_count; i++) {
    TRY(VECTOR_PUSH(arena, &values, builder_capture(b, inner[i])));
  }
  for (int32_t i = 0; i < wanted->variable_count; i++) {
    const Part *parts;
    const int64_t count = variable_parts(wanted->variables[i], &parts);
    if (count == 0) TRY(VECTOR_PUSH(arena, &plain, wanted->variables[i]));
    for (int64_t k = 0; k < count; k++) TRY(VECTOR_PUSH(arena, &plain, parts[k].variable));
  }
  *varied = (Varied){values.items, (int32_t)values.count, plain.items, (int32_t)plain.count};
  return OK;
}

// Takes the variable's sums, or its parts', from `next`.
static Value whole_gradient(Builder *b, const Variable *variable, Gradient **next) {
  const Part *parts;
  const int64_t count = variable_parts(variable, &parts);
  if (count == 0) return gradient_dense(b, (*next)++);
  const Tensor type = variable_description(variable);
  Value whole = op_zeros(b, type.dtype, op_shape_constant(b, &type.shape));
  for (int64_t i = 0; i < count; i++) {
    const Slice slice = region_slice(b, &parts[i].region);
    whole = op_slice_update(b, whole, &slice, gradient_dense(b, (*next)++));
  }
  return whole;
}

static void build_gradients(Builder *b, const Value *arguments, Value *results,
                            const void *context) {
  const GradientRequest *wanted = context;
  Value *fetched = BUILDER_NEW(b, Value, wanted->request.fetch_count);
  if (fetched == NULL) return;
  Isolator isolator = {{.wrap = isolate_varied}, wanted};
  Lowering lowering = {.source = wanted->source, .observer = &isolator.observer};
  Request request = wanted->request;
  request.mode.differentiates = true;
  lower_request(b, &lowering, &request, arguments, fetched);
  Varied varied = {0};
  if (!builder_check(b, find_varied(b, wanted, arguments, fetched + 1, &varied))) return;
  Gradient *sums = gradients_create(b, &varied);
  differentiate_sum(b, chosen_units(b, wanted, builder_capture(b, fetched[0])), &varied, sums);
  if (!builder_ok(b)) return;
  for (int32_t i = 0; i < varied.value_count; i++) {
    *results++ = gradient_dense(b, &sums[last_equal(&varied, i)]);
  }
  sums += varied.value_count;
  for (int32_t i = 0; i < wanted->variable_count; i++) {
    *results++ = whole_gradient(b, wanted->variables[i], &sums);
  }
  for (int32_t i = 1 + wanted->inner_count; i < wanted->request.fetch_count; i++) {
    *results++ = fetched[i];
  }
}

static Status compile_gradients(const GradientRequest *wanted, const Tensor *inputs, Plan **plan) {
  const int32_t count = wanted->request.feed_count;
  Tensor *known;
  TRY_ALLOC(known = NEW(Tensor, count));
  for (int32_t i = 0; i < count; i++) {
    const bool is_discrete = dtype_is_integer(inputs[i].dtype) || inputs[i].dtype == DTYPE_BOOL;
    const bool is_constant = is_discrete && tensor_count(&inputs[i]) <= MOST_CONSTANT_ELEMENTS;
    known[i] = is_constant ? inputs[i] : tensor_describe(&inputs[i]);
  }
  Status status = plan_compile((Body){build_gradients, wanted}, known, count,
                               gradient_result_count(wanted), plan);
  memory_free(known);
  return status;
}

Status model_gradients(const GradientRequest *wanted, Tensor *inputs, Tensor *gradients) {
  Plan *plan;
  TRY(compile_gradients(wanted, inputs, &plan));
  Status status = plan_run(plan, inputs, gradients);
  plan_free(plan);
  return status;
}
