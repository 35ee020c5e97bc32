#include "training/tape.h"

#include "ops/control/control.h"
#include "ops/control/list_items.h"
#include "ops/core/basic.h"

// No other op looks into a record.
#define RECORD_DTYPE DTYPE_VARIANT

static Tensor tape_description(void) {
  return list_description(RECORD_DTYPE, UNKNOWN, &UNKNOWN_SHAPE, false);
}

static Status run_empty(const Call *call) {
  return list_make_writable(&call->outputs[0], 0);
}

static Status run_push(const Call *call) {
  Tensor *tape = &call->outputs[0];
  *tape = tensor_move(&call->inputs[0]);
  const int64_t length = list_length(tape);
  TRY(list_make_writable(tape, length + 1));
  Tensor *record = &list_items(tape)[length];
  *record = tape_description();
  TRY(list_make_writable(record, call->input_count - 1));
  for (int32_t i = 1; i < call->input_count; i++) {
    list_items(record)[i - 1] = tensor_move(&call->inputs[i]);
  }
  return OK;
}

static Status run_pop(const Call *call) {
  Tensor *tape = &call->outputs[0];
  *tape = tensor_move(&call->inputs[0]);
  const int64_t last = list_length(tape) - 1;
  const Tensor *record = &list_items(tape)[last];
  for (int32_t i = 1; i < call->output_count; i++) {
    call->outputs[i] = tensor_share(&list_items(record)[i - 1]);
  }
  return list_make_writable(tape, last);
}

static const Op OP_TAPE_EMPTY = {.name = "tape_empty", .run = run_empty, OBJECT_OP};
static const Op OP_TAPE_PUSH = {.name = "tape_push", .run = run_push, OBJECT_OP};
static const Op OP_TAPE_POP = {.name = "tape_pop", .run = run_pop, OBJECT_OP};

Value op_tape_pop(Builder *b, Value tape, TapeRecord record, Value *values) {
  Tensor *types = BUILDER_NEW(b, Tensor, record.count + 1);
  Value *results = BUILDER_NEW(b, Value, record.count + 1);
  if (!builder_ok(b)) return harmless_value();
  types[0] = tape_description();
  for (int32_t i = 0; i < record.count; i++) types[i + 1] = *value_type(record.values[i]);
  const NodeSpec spec = {.op = &OP_TAPE_POP, INPUTS(tape), .outputs = types};
  emit_many(b, &spec, results, record.count + 1);
  for (int32_t i = 0; i < record.count; i++) values[i] = results[i + 1];
  return results[0];
}

// A builder for a graph that was finished. Its status goes back to the first builder.
static Builder reopen(const Builder *b, Graph *graph) {
  return (Builder){.graph = graph, .origin = b->origin};
}

Value empty_tape(Builder *b, Graph *graph) {
  Builder inner = reopen(b, graph);
  const Tensor type = tape_description();
  const Value tape = emit(&inner, &(NodeSpec){.op = &OP_TAPE_EMPTY, .outputs = &type});
  builder_check(b, inner.status);
  return tape;
}

void move_to_front(Node *node) {
  Graph *graph = node->graph;
  for (int32_t id = node->id; id > 0; id--) {
    graph->nodes.items[id] = graph->nodes.items[id - 1];
    graph->nodes.items[id]->id = id;
  }
  graph->nodes.items[0] = node;
  node->id = 0;
  graph->captured = (Map){0}; // It holds ids.
}

// Ends a body by adding the record to the tape, which becomes its last result.
static void add_tape_result(Builder *b, Graph *body, Value tape, TapeRecord record) {
  Value *inputs = BUILDER_NEW(b, Value, record.count + 1);
  if (!builder_ok(b)) return;
  inputs[0] = tape;
  for (int32_t i = 0; i < record.count; i++) inputs[i + 1] = record.values[i];
  const Tensor type = tape_description();
  const NodeSpec spec = {
      .op = &OP_TAPE_PUSH, .inputs = inputs, .input_count = record.count + 1, .outputs = &type};
  Builder inner = reopen(b, body);
  const Value longer = emit(&inner, &spec);
  if (builder_check(b, inner.status)) {
    builder_check(b, VECTOR_PUSH(&body->module->arena, &body->results, longer));
  }
}

static Value add_tape_output(Builder *b, Node *node) {
  Tensor *outputs = BUILDER_NEW(b, Tensor, node->output_count + 1);
  if (!builder_ok(b)) return harmless_value();
  for (int32_t i = 0; i < node->output_count; i++) outputs[i] = node->outputs[i];
  outputs[node->output_count] = tape_description();
  node->outputs = outputs;
  return (Value){node, node->output_count++};
}

Value tape_branches(Builder *b, Node *node, const TapeRecord *records) {
  for (int32_t i = 0; i < node->body_count && builder_ok(b); i++) {
    add_tape_result(b, node->bodies[i], empty_tape(b, node->bodies[i]), records[i]);
  }
  return add_tape_output(b, node);
}

// It goes after the carried values, and before the captures.
static Value add_tape_parameter(Builder *b, Graph *body, int32_t index) {
  Builder inner = reopen(b, body);
  const Tensor type = tape_description();
  const Value tape = op_parameter(&inner, &type);
  if (!builder_check(b, inner.status)) return harmless_value();
  Node **parameters = body->parameters.items;
  for (int64_t i = body->parameters.count - 1; i > index; i--) parameters[i] = parameters[i - 1];
  parameters[index] = tape.node;
  return tape;
}

Value tape_loop(Builder *b, Node *node, TapeRecord record, Value empty) {
  const int32_t index = node->output_count;
  Value *inputs = BUILDER_NEW(b, Value, node->input_count + 1);
  if (!builder_ok(b)) return harmless_value();
  for (int32_t i = 0; i < node->input_count; i++) inputs[i < index ? i : i + 1] = node->inputs[i];
  inputs[index] = empty;
  node->inputs = inputs;
  node->input_count++;
  Graph *step = node->bodies[LOOP_STEP];
  add_tape_parameter(b, node->bodies[LOOP_CONDITION], index);
  add_tape_result(b, step, add_tape_parameter(b, step, index), record);
  return add_tape_output(b, node);
}
