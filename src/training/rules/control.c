// Gradients through branches and loops.
//
// A body is differentiated once, into a graph inside it, whose captures are then just the values
// that the backward pass needs. The node is made to record those on a tape, and the gradient is a
// branch or a loop of the same form, which pops a record and runs a copy of that graph.
#include "ops/control/control.h"

#include "ops/control/list.h"
#include "ops/core/basic.h"
#include "ops/core/inline.h"
#include "ops/math/elementwise.h"
#include "training/rule.h"
#include "training/tape.h"

// What flows through a body's backward pass: a gradient for some of the node's outputs, and then
// the running sums for what its bodies capture or read. Carrying the sums lets them grow in place.
typedef struct {
  VECTOR(int32_t) outputs;
  VECTOR(Gradient *) sums;
  Value *initial; // For both, and with room for a tape.
  int32_t count;
} Flow;

typedef struct {
  const Flow *flow;
  Graph *graph; // Its own parameters are the flow. A branch's results are only the sums.
  TapeRecord record;
  Value *outer; // For each capture: a value from outside the node, or none if it is recorded.
  Value tape;   // Of a branch.
} Reversed;

static int64_t index_of_sum(const Flow *flow, const Gradient *sum) {
  for (int64_t i = 0; i < flow->sums.count; i++) {
    if (flow->sums.items[i] == sum) return i;
  }
  return NOT_FOUND;
}

static Status add_sum(Arena *arena, Flow *flow, Gradient *sum) {
  if (sum == NULL || index_of_sum(flow, sum) != NOT_FOUND) return OK;
  return VECTOR_PUSH(arena, &flow->sums, sum);
}

static bool carries_gradient(const Backward *r, int32_t output) {
  if (r->node->op == &OP_IF) return r->gradients[output].node != NULL;
  const Value parameter = {r->node->bodies[LOOP_STEP]->parameters.items[output], 0};
  return is_relevant(relevance_of_body(r->sweep->relevance, r->node, LOOP_STEP), parameter);
}

static Status find_flow(const Backward *r, Flow *flow) {
  Arena *arena = &r->node->graph->module->arena;
  for (int32_t i = 0; i < r->node->output_count; i++) {
    if (carries_gradient(r, i)) TRY(VECTOR_PUSH(arena, &flow->outputs, i));
  }
  for (int32_t i = first_capture(r->node, 0); i < r->node->input_count; i++) {
    TRY(add_sum(arena, flow, r->sums[i]));
  }
  const int32_t variable_count = relevance_varied(r->sweep->relevance)->variable_count;
  bool *is_read;
  TRY_ALLOC(is_read = ARENA_NEW(arena, bool, variable_count));
  relevance_flag_variables(r->sweep->relevance, r->node, is_read);
  for (int32_t i = 0; i < variable_count; i++) {
    if (is_read[i]) TRY(add_sum(arena, flow, r->sweep->variable_sums[i]));
  }
  flow->count = (int32_t)(flow->outputs.count + flow->sums.count);
  TRY_ALLOC(flow->initial = ARENA_NEW(arena, Value, flow->count + 1));
  return OK;
}

static bool start_flow(const Backward *r, Flow *flow) {
  if (!builder_check(r->builder, find_flow(r, flow))) return false;
  Value *next = flow->initial;
  for (int64_t i = 0; i < flow->outputs.count; i++) {
    *next++ = gradient_or_zeros(r, flow->outputs.items[i]);
  }
  for (int64_t i = 0; i < flow->sums.count; i++) {
    *next++ = gradient_dense(r->builder, flow->sums.items[i]);
  }
  return builder_ok(r->builder);
}

static Value gradient_parameter(Builder *b, Value like) {
  const Tensor type = gradient_description(like);
  return op_parameter(b, &type);
}

// Makes what the body captures or reads add to `sums`, which stand for the flow's.
static void connect_sums(const Backward *r, int32_t index, const Flow *flow, Gradient *sums,
                         Sweep *inner) {
  const Graph *body = inner->graph;
  const int64_t first = body->parameters.count - body->captures.count;
  for (int64_t i = 0; i < body->captures.count; i++) {
    const int64_t position = index_of_sum(flow, r->sums[first_capture(r->node, index) + i]);
    const Value capture = {body->parameters.items[first + i], 0};
    if (position != NOT_FOUND) sweep_collect(inner, capture, &sums[position]);
  }
  for (int64_t i = 0; i < flow->sums.count; i++) {
    const int32_t position = relevance_variable_index(inner->relevance, sums[i].variable);
    if (position != NOT_FOUND) inner->variable_sums[position] = &sums[i];
  }
}

static void add_result(Builder *b, Gradient *sum) {
  if (!builder_ok(b)) return;
  const Value result = builder_capture(b, gradient_dense(b, sum));
  builder_check(b, VECTOR_PUSH(&b->graph->module->arena, &b->graph->results, result));
}

static void build_reversed(const Backward *r, int32_t index, const Flow *flow) {
  Builder *b = r->builder;
  Graph *body = r->node->bodies[index];
  const int64_t seed_count = flow->outputs.count;
  Value *seeds = BUILDER_NEW(b, Value, seed_count);
  Gradient *sums = BUILDER_NEW(b, Gradient, flow->sums.count);
  Gradient *carried = BUILDER_NEW(b, Gradient, seed_count);
  Sweep inner;
  if (!sweep_begin(b, body, relevance_of_body(r->sweep->relevance, r->node, index), &inner)) return;
  for (int64_t i = 0; i < seed_count; i++) {
    seeds[i] = gradient_parameter(b, body->results.items[flow->outputs.items[i]]);
  }
  for (int64_t i = 0; i < flow->sums.count; i++) {
    sums[i] = *flow->sums.items[i];
    gradient_set(&sums[i], gradient_parameter(b, flow->initial[seed_count + i]));
  }
  connect_sums(r, index, flow, sums, &inner);
  const int64_t carried_count = r->node->op == &OP_LOOP ? seed_count : 0;
  for (int64_t i = 0; i < carried_count; i++) {
    carried[i].of = (Value){body->parameters.items[flow->outputs.items[i]], 0};
    sweep_collect(&inner, carried[i].of, &carried[i]);
  }
  for (int64_t i = 0; i < seed_count; i++) {
    sweep_seed(&inner, body->results.items[flow->outputs.items[i]], seeds[i]);
  }
  sweep_run(&inner);
  for (int64_t i = 0; i < carried_count; i++) add_result(b, &carried[i]);
  for (int64_t i = 0; i < flow->sums.count; i++) add_result(b, &sums[i]);
}

// The value from outside the node that one of a body's values stands for, if any.
static Value outer_value(const Backward *r, int32_t index, Value value) {
  const Graph *body = r->node->bodies[index];
  const int64_t own = body->parameters.count - body->captures.count;
  for (int64_t i = 0; value.node->op == &OP_PARAMETER && i < body->captures.count; i++) {
    if (body->parameters.items[own + i] == value.node) {
      return r->inputs[first_capture(r->node, index) + i];
    }
  }
  return (Value){0};
}

static Reversed reverse_body(const Backward *r, int32_t index, const Flow *flow) {
  Builder *b = r->builder;
  Reversed reversed = {.flow = flow};
  Graph *around = b->graph;
  if (!builder_check(b, module_add_graph(around->module, NULL, &reversed.graph))) return reversed;
  reversed.graph->parent = r->node->bodies[index];
  b->graph = reversed.graph;
  build_reversed(r, index, flow);
  b->graph = around;

  const int64_t count = reversed.graph->captures.count;
  Value *recorded = BUILDER_NEW(b, Value, count);
  reversed.outer = BUILDER_NEW(b, Value, count);
  reversed.record.values = recorded;
  for (int64_t i = 0; i < count && builder_ok(b); i++) {
    const Value needed = reversed.graph->captures.items[i];
    reversed.outer[i] = outer_value(r, index, needed);
    if (reversed.outer[i].node == NULL) recorded[reversed.record.count++] = needed;
  }
  return reversed;
}

// Gives the rest of the tape.
static Value replay(Builder *b, const Reversed *reversed, const Value *flow, Value tape,
                    Value *results) {
  const int32_t own = reversed->flow->count;
  const int64_t count = reversed->graph->parameters.count;
  Value *arguments = BUILDER_NEW(b, Value, count);
  Value *recorded = BUILDER_NEW(b, Value, reversed->record.count);
  const Value rest = op_tape_pop(b, tape, reversed->record, recorded);
  for (int64_t i = 0; i < count && builder_ok(b); i++) {
    const Value given = i < own ? flow[i] : reversed->outer[i - own];
    arguments[i] = given.node != NULL ? given : *recorded++;
  }
  inline_graph(b, reversed->graph, arguments, results);
  return rest;
}

static void set_sums(const Flow *flow, const Value *results) {
  for (int64_t i = 0; i < flow->sums.count; i++) gradient_set(flow->sums.items[i], results[i]);
}

static void replay_branch(Builder *b, const Value *arguments, Value *results, const void *context) {
  (void)arguments;
  const Reversed *reversed = context;
  replay(b, reversed, reversed->flow->initial, reversed->tape, results);
}

static void if_rule(const Backward *r) {
  Builder *b = r->builder;
  const int32_t count = r->node->body_count;
  Flow flow = {0};
  if (!start_flow(r, &flow)) return;
  Reversed *reversed = BUILDER_NEW(b, Reversed, count);
  TapeRecord *records = BUILDER_NEW(b, TapeRecord, count);
  Body *branches = BUILDER_NEW(b, Body, count);
  Value *results = BUILDER_NEW(b, Value, flow.sums.count);
  for (int32_t i = 0; i < count && builder_ok(b); i++) {
    reversed[i] = reverse_body(r, i, &flow);
    records[i] = reversed[i].record;
    branches[i] = (Body){replay_branch, &reversed[i]};
  }
  const Value tape = tape_branches(b, r->node, records);
  if (!builder_ok(b)) return;
  for (int32_t i = 0; i < count; i++) reversed[i].tape = tape;
  op_if(b, r->inputs[0], branches, count, results, (int32_t)flow.sums.count);
  if (builder_ok(b)) set_sums(&flow, results);
}

// The backward loop carries the flow, and then the tape.
static void has_records(Builder *b, const Value *arguments, Value *results, const void *context) {
  const Reversed *reversed = context;
  const Value length = op_list_length(b, arguments[reversed->flow->count]);
  results[0] = op_binary_number(b, BINARY_GREATER, length, 0);
}

static void replay_step(Builder *b, const Value *arguments, Value *results, const void *context) {
  const Reversed *reversed = context;
  const int32_t last = reversed->flow->count;
  results[last] = replay(b, reversed, arguments, arguments[last], results);
}

static void loop_rule(const Backward *r) {
  Builder *b = r->builder;
  Sweep *sweep = r->sweep;
  Flow flow = {0};
  if (!start_flow(r, &flow)) return;
  const Reversed reversed = reverse_body(r, LOOP_STEP, &flow);
  Value *results = BUILDER_NEW(b, Value, flow.count + 1);
  if (sweep->empty_tape.node == NULL) sweep->empty_tape = empty_tape(b, sweep->graph);
  flow.initial[flow.count] = tape_loop(b, r->node, reversed.record, sweep->empty_tape);
  if (!builder_ok(b)) return;
  op_loop(b, (Body){has_records, &reversed}, (Body){replay_step, &reversed}, flow.initial, results,
          flow.count + 1);
  if (!builder_ok(b)) return;
  // A value may be both captured and carried, so its sum is set before it is added to.
  set_sums(&flow, results + flow.outputs.count);
  for (int64_t i = 0; i < flow.outputs.count; i++) GIVE(r, flow.outputs.items[i], results[i]);
}

const GradientRuleEntry CONTROL_RULES[] = {{&OP_IF, if_rule}, {&OP_LOOP, loop_rule}, {0}};
