#include "cntk/emitter.h"

#include "lowering/lower.h"

Status emit_node(const Emitter *emitter, const SourceSpec *spec, Node **node) {
  const char *name = spec->uid;
  if (spec->suffix != NULL) {
    TRY_ALLOC(name = arena_format(emitter->network->arena, "%s%s", spec->uid, spec->suffix));
  }
  TRY(graph_add_named_node(emitter->graph, name, spec->translator->op, spec->input_count, node));
  (*node)->translator = spec->translator;
  Arena *arena = &emitter->graph->module->arena;
  TRY_ALLOC((*node)->params = arena_copy(arena, spec->params, 1, spec->params_size));
  for (int32_t i = 0; spec->inputs != NULL && i < spec->input_count; i++) {
    (*node)->inputs[i] = spec->inputs[i];
  }
  return OK;
}

Value vertex_value(const Emitter *emitter, const Vertex *vertex) {
  return (Value){emitter->nodes[vertex->id], 0};
}

Value vertex_steps(const Emitter *emitter, const Vertex *vertex) {
  if (vertex->axes != BATCH_AND_TIME) return vertex_value(emitter, vertex);
  return emitter->steps != NULL ? (Value){emitter->steps, 0} : vertex_value(emitter, vertex->steps);
}

OperandFacts vertex_facts(const Vertex *vertex) {
  return (OperandFacts){vertex->axes, vertex->has_own_dtype};
}

Status emit_primitive(const Emitter *emitter, const Vertex *vertex, int32_t output, int32_t extra,
                      Node **node) {
  Arena *arena = &emitter->graph->module->arena;
  OperandFacts *facts;
  TRY_ALLOC(facts = ARENA_NEW(arena, OperandFacts, vertex->operand_count));
  for (int32_t i = 0; i < vertex->operand_count; i++) facts[i] = vertex_facts(vertex->operands[i]);
  const PrimitiveParams params = {vertex->primitive, facts, vertex->operand_count, output,
                                  vertex->axes};
  const SourceSpec spec = {vertex->uid, output == PLACEMENT_OUTPUT ? "/placement" : NULL,
                           &CNTK_PRIMITIVE, PARAMS(params),
                           .input_count = vertex->operand_count * INPUTS_PER_OPERAND + extra};
  TRY(emit_node(emitter, &spec, node));
  (*node)->op_name = vertex->primitive->name;
  return dictionary_attrs(vertex->function->attributes, arena, &(*node)->attrs,
                          &(*node)->attr_count);
}

void wire_operands(const Emitter *emitter, const Vertex *vertex, Node *node) {
  Value *input = node->inputs;
  for (int32_t i = 0; i < vertex->operand_count; i++) {
    const Vertex *operand = vertex->operands[i];
    const Value steps = vertex_steps(emitter, operand);
    *input++ = vertex_reads(vertex, i) ? vertex_value(emitter, operand) : steps;
    *input++ = steps;
  }
}

// The node that a user supplies is alone in a function, so that it has the same position whether or
// not the call is in a loop.
static Status add_user_function(const Emitter *emitter, const Vertex *call, Node *caller) {
  Module *module = emitter->graph->module;
  Arena *scratch = emitter->network->arena;
  const char *op, *name;
  Graph *function;
  Node *node, *parameter;
  TRY_ALLOC(op = user_op_name(scratch, call));
  TRY(module_add_graph(module, call->uid, &function));
  TRY(graph_add_named_node(function, call->uid, op, caller->input_count, &node));
  for (int32_t i = 0; i < caller->input_count; i++) {
    TRY_ALLOC(name = arena_format(scratch, "%s/input_%d", call->uid, i));
    TRY(graph_add_named_node(function, name, CNTK_IDENTITY.op, 0, &parameter));
    TRY(VECTOR_PUSH(&module->arena, &function->parameters, parameter));
    parameter->translator = &CNTK_IDENTITY;
    node->inputs[i] = (Value){parameter, 0};
  }
  for (int32_t i = 0; i < call->output; i++) {
    TRY(VECTOR_PUSH(&module->arena, &function->results, (Value){node, i}));
  }
  TRY_ALLOC(caller->bodies = ARENA_COPY(&module->arena, &function, 1));
  caller->body_count = 1;
  caller->op_name = node->op_name;
  return OK;
}

static Status emit_user_call(const Emitter *emitter, const Vertex *call, Node **node) {
  SourceSpec spec = {call->uid, .translator = &CALL_BODY, .input_count = call->operand_count};
  for (int32_t i = 0; i < call->operand_count; i++) {
    spec.input_count += call->operands[i]->axes == BATCH_AND_TIME;
  }
  TRY(emit_node(emitter, &spec, node));
  return add_user_function(emitter, call, *node);
}

static Status wire_user_call(const Emitter *emitter, const Vertex *call, Node *node) {
  Value *lengths = node->inputs + call->operand_count;
  for (int32_t i = 0; i < call->operand_count; i++) {
    const Vertex *operand = call->operands[i];
    const Value data = vertex_value(emitter, operand), steps = vertex_steps(emitter, operand);
    node->inputs[i] = data;
    if (operand->axes != BATCH_AND_TIME) continue;
    const char *uid;
    TRY_ALLOC(uid = arena_format(emitter->network->arena, "%s/input_%d", call->uid, i));
    TRY(emit_node(emitter, &(SourceSpec){uid, NULL, &CNTK_PADDED, INPUTS(data, steps)},
                  &node->inputs[i].node));
    TRY(emit_node(emitter, &(SourceSpec){uid, "/lengths", &CNTK_LENGTHS, INPUTS(steps)},
                  &(lengths++)->node));
  }
  return OK;
}

Status emit_function(const Emitter *emitter, const Vertex *vertex) {
  Node **node = &emitter->nodes[vertex->id];
  if (vertex->kind == VERTEX_USER_CALL) return emit_user_call(emitter, vertex, node);
  if (vertex->kind == VERTEX_USER_OUTPUT) {
    const SourceSpec spec = {vertex->uid, .translator = &CNTK_IDENTITY, .input_count = 1};
    return emit_node(emitter, &spec, node);
  }
  const bool is_placed = emitter->steps == NULL && vertex->primitive != NULL &&
                         operator_needs_placements(vertex->primitive, vertex->function);
  return emit_primitive(emitter, vertex, vertex->output, is_placed ? vertex->operand_count : 0,
                        node);
}

Status wire_function(const Emitter *emitter, const Vertex *vertex) {
  Node *node = emitter->nodes[vertex->id];
  if (vertex->kind == VERTEX_USER_CALL) return wire_user_call(emitter, vertex, node);
  if (vertex->kind == VERTEX_USER_OUTPUT) {
    node->inputs[0] = (Value){emitter->nodes[vertex->operands[0]->id], vertex->output};
  } else {
    wire_operands(emitter, vertex, node);
  }
  return OK;
}
