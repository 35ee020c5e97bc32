#include "cntk/recurrence.h"

#include "cntk/operands.h"
#include "cntk/time_loop.h"
#include "lowering/lower.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"

typedef struct {
  Translation *t;
  const RecurrenceParams *params;
  const Graph *step;
  const Operand *operands;
  Value steps;
} Recurrence;

// One step of sequences whose samples have the axes of `like` from `first` on.
static Value step_parameter(Builder *b, const Recurrence *loop, const Tensor *like, int32_t first) {
  Tensor step = tensor_description(like->dtype, &SHAPE(value_size(loop->steps, 0), 1));
  for (int32_t i = first; i < like->shape.rank; i++) {
    builder_check(b, shape_append(&step.shape, like->shape.dims[i]));
  }
  return op_parameter(b, &step);
}

// Infers the results of a step, in a graph that never runs.
static void infer_step(const Recurrence *loop, const Graph *graph, const Tensor *samples,
                       Tensor *results) {
  Builder *outer = loop->t->builder, b = {.origin = outer->origin};
  const int64_t count = graph->parameters.count, first_own = 1 + loop->params->outer_count;
  Value *arguments = BUILDER_NEW(outer, Value, count);
  Value *values = BUILDER_NEW(outer, Value, graph->results.count);
  if (!builder_check(outer, module_add_graph(outer->graph->module, NULL, &b.graph))) return;
  b.graph->parent = outer->graph;
  arguments[0] = step_parameter(&b, loop, value_type(loop->steps), BATCH_AND_TIME);
  for (int32_t i = 1; i < first_own; i++) {
    const Operand *x = &loop->operands[i - 1];
    const bool is_sequence = x->axes == BATCH_AND_TIME;
    arguments[i] =
        is_sequence ? step_parameter(&b, loop, value_type(x->data), BATCH_AND_TIME) : x->data;
  }
  for (int64_t i = first_own; i < count; i++) {
    arguments[i] = step_parameter(&b, loop, &samples[i - first_own], 0);
  }
  lower_function(&b, loop->t->lowering, graph, arguments, count, values, graph->results.count);
  for (int64_t i = 0; i < graph->results.count; i++) {
    results[i] = tensor_describe(value_type(builder_capture(&b, values[i])));
    if (results[i].shape.rank < BATCH_AND_TIME) {
      builder_fail(&b, ERROR_SHAPE, "A value in the loop is not known to be a sequence.");
    }
  }
  builder_check(outer, b.status);
}

static Tensor sample_of(const Tensor *step) {
  Tensor sample = {.dtype = step->dtype, .shape.rank = step->shape.rank - BATCH_AND_TIME};
  for (int32_t i = 0; i < sample.shape.rank; i++) {
    sample.shape.dims[i] = step->shape.dims[BATCH_AND_TIME + i];
  }
  return sample;
}

// The second pass learns sizes that the file left free, from the loop's operands.
static const Tensor *infer_outputs(const Recurrence *loop) {
  Builder *b = loop->t->builder;
  const RecurrenceParams *params = loop->params;
  Tensor *outputs = BUILDER_NEW(b, Tensor, loop->step->results.count);
  Tensor *states = BUILDER_NEW(b, Tensor, params->delay_count);
  infer_step(loop, params->probe, params->described, outputs);
  bool are_known = true;
  for (int32_t i = 0; i < params->delay_count && builder_ok(b); i++) {
    states[i] = sample_of(&outputs[params->delays[i].result]);
    are_known = are_known && shape_is_known(&states[i].shape);
  }
  if (!are_known) infer_step(loop, loop->step, states, outputs);
  return outputs;
}

// A delay's state holds the last `offset` steps on its time axis, the oldest first.
static Value initial_history(const Recurrence *loop, int32_t delay, const Tensor *step) {
  Builder *b = loop->t->builder;
  const RecurrenceParams *params = loop->params;
  const int64_t offset = params->delays[delay].offset;
  const Tensor sample = sample_of(step);
  if (offset < 1) builder_fail(b, ERROR_FORMAT, "A delay in a cycle must be of at least one step.");
  if (!shape_is_known(&sample.shape)) {
    builder_fail(b, ERROR_UNSUPPORTED, "The size of a state must be known before the run.");
  }
  const Value initial = initial_state(b, &loop->operands[params->outer_count + delay],
                                      params->direction, offset, sample.shape.rank);
  const Value sizes =
      JOIN_SIZES(b, op_size_of(b, loop->steps, 0), op_integer(b, DTYPE_INT64, offset),
                 op_shape_constant(b, &sample.shape));
  return op_broadcast_to(b, op_cast(b, initial, step->dtype), sizes);
}

static void build_step(Builder *b, const Value *arguments, Value *results, const void *context) {
  const Recurrence *loop = context;
  const RecurrenceParams *params = loop->params;
  const Graph *step = loop->step;
  Value *own = BUILDER_NEW(b, Value, step->parameters.count), *next = own;
  if (!builder_ok(b)) return;
  *next++ = *arguments++;
  for (int32_t i = 0; i < params->outer_count; i++) {
    *next++ = loop->operands[i].axes == BATCH_AND_TIME ? *arguments++ : loop->operands[i].data;
  }
  const Value *histories = arguments;
  for (int32_t i = 0; i < params->delay_count; i++) {
    *next++ =
        params->delays[i].offset == 1 ? histories[i] : op_slice_axis(b, histories[i], 1, 0, 1, 1);
  }
  Value *outputs = results + params->delay_count;
  lower_function(b, loop->t->lowering, step, own, step->parameters.count, outputs,
                 step->results.count);
  for (int32_t i = 0; i < params->delay_count; i++) {
    results[i] = outputs[params->delays[i].result];
    if (params->delays[i].offset == 1) continue;
    const Value parts[] = {op_slice_axis(b, histories[i], 1, 1, INT64_MAX, 1), results[i]};
    results[i] = op_concat(b, parts, 2, 1);
  }
}

static void run_recurrence(const Recurrence *loop) {
  Builder *b = loop->t->builder;
  const RecurrenceParams *params = loop->params;
  Value *sequences = BUILDER_NEW(b, Value, params->outer_count);
  Value *initial = BUILDER_NEW(b, Value, params->delay_count);
  TimeLoop over_time = {.direction = params->direction,
                        .steps = loop->steps,
                        .sequences = sequences,
                        .initial = initial,
                        .state_count = params->delay_count,
                        .outputs = infer_outputs(loop),
                        .output_count = (int32_t)loop->step->results.count,
                        .step = {build_step, loop}};
  for (int32_t i = 0; i < params->outer_count && builder_ok(b); i++) {
    const Operand *x = &loop->operands[i];
    if (x->axes != BATCH_AND_TIME) continue;
    sequences[over_time.sequence_count++] = require_same_steps(b, x->data, x->steps, loop->steps);
  }
  for (int32_t i = 0; i < params->delay_count && builder_ok(b); i++) {
    initial[i] = initial_history(loop, i, &over_time.outputs[params->delays[i].result]);
  }
  Value *outputs = add_outputs(loop->t, over_time.output_count);
  if (outputs != NULL) run_time_loop(b, &over_time, outputs);
}

static void translate_recurrence(Translation *t) {
  Builder *b = t->builder;
  const RecurrenceParams *params = t->node->params;
  const int32_t count = params->outer_count + params->delay_count;
  const Value steps = t->inputs[t->input_count - 1];
  builder_check(b, require_rank(value_type(steps), 2, "A sequence's steps"));
  for (int32_t i = 0; i < t->input_count; i++) {
    if (value_rank(t->inputs[i]) != UNKNOWN) continue;
    builder_fail(b, ERROR_UNSUPPORTED,
                 "The rank of a loop's operand must be known before the run.");
  }
  Operand *operands = BUILDER_NEW(b, Operand, count);
  for (int32_t i = 0; i < count && builder_ok(b); i++) {
    operands[i] = translated_operand(t, params->operands, i);
  }
  if (builder_ok(b)) run_recurrence(&(Recurrence){t, params, t->node->bodies[0], operands, steps});
}

const Translator CNTK_RECURRENCE = {"Recurrence", translate_recurrence, 1, .is_variadic = true,
                                    .flags = TRANSLATES_ANY_RANK};
