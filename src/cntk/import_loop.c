#include "cntk/import_loop.h"

#include "cntk/recurrence.h"

typedef struct {
  const Emitter *main;
  Emitter inner;
  const Loop *loop;
  Vertices outer, delays;
  Arena *arena; // The module's.
} LoopImport;

bool leaves_loop(const Vertex *vertex) {
  if (vertex->loop == NULL || vertex->kind == VERTEX_USER_CALL) return false;
  if (vertex->kind == VERTEX_USER_OUTPUT) return true;
  for (const Use *use = vertex->uses; use != NULL; use = use->next) {
    if (use->user->loop != vertex->loop || vertex_has_flag(use->user, IS_DELAY)) return true;
  }
  return vertex->is_output;
}

static Status add_parameter(const LoopImport *import, const char *uid, Node **node) {
  const InputParams params = {.name = "", .description.shape = UNKNOWN_SHAPE};
  TRY(emit_node(&import->inner, &(SourceSpec){uid, .translator = &CNTK_INPUT, PARAMS(params)},
                node));
  return VECTOR_PUSH(import->arena, &import->inner.graph->parameters, *node);
}

static Status add_outer_operands(LoopImport *import, const Vertex *member) {
  for (int32_t i = 0; i < member->operand_count; i++) {
    Vertex *operand = member->operands[i];
    Node **node = &import->inner.nodes[operand->id];
    if (operand->loop == import->loop || !vertex_reads(member, i)) continue;
    if (*node != NULL && (*node)->graph == import->inner.graph) continue;
    TRY(add_parameter(import, operand->uid, node));
    TRY(VECTOR_PUSH(import->inner.network->arena, &import->outer, operand));
  }
  return OK;
}

// A delay is an identity here. The step feeds it, and the probe gives it the value that it delays.
static Status add_member(LoopImport *import, Vertex *member) {
  if (!vertex_has_flag(member, IS_DELAY)) {
    TRY(add_outer_operands(import, member));
    return emit_function(&import->inner, member);
  }
  const SourceSpec spec = {member->uid, .translator = &CNTK_IDENTITY, .input_count = 1};
  TRY(emit_node(&import->inner, &spec, &import->inner.nodes[member->id]));
  return VECTOR_PUSH(import->inner.network->arena, &import->delays, member);
}

static Status build_step(LoopImport *import) {
  const Vertices *members = &import->loop->members;
  const Emitter *inner = &import->inner;
  TRY(add_parameter(import, "/steps", &import->inner.steps));
  for (int64_t i = 0; i < members->count; i++) TRY(add_member(import, members->items[i]));
  for (int64_t i = 0; i < members->count; i++) {
    const Vertex *member = members->items[i];
    Node *node = inner->nodes[member->id];
    if (vertex_has_flag(member, IS_DELAY)) {
      node->inputs[0] = vertex_value(inner, member->operands[0]);
      TRY(VECTOR_PUSH(import->arena, &inner->graph->parameters, node));
    } else {
      TRY(wire_function(inner, member));
    }
    if (leaves_loop(member)) {
      TRY(VECTOR_PUSH(import->arena, &inner->graph->results, (Value){node, 0}));
    }
  }
  return OK;
}

static Status build_probe(const LoopImport *import, RecurrenceParams *params) {
  const Graph *step = import->inner.graph;
  const Vertices *members = &import->loop->members;
  Graph *probe;
  Tensor *described;
  TRY_ALLOC(params->probe = probe = ARENA_COPY(import->arena, step, 1));
  TRY_ALLOC(params->described = described = ARENA_NEW(import->arena, Tensor, members->count));
  probe->parameters.count = probe->parameters.capacity = 1 + params->outer_count;
  for (int64_t i = 0; i < members->count; i++) {
    const StoredVariable *variable = members->items[i]->variable;
    if (variable == NULL || variable->sample.shape.rank == UNKNOWN) continue;
    *described = variable->sample;
    if (described->dtype == DTYPE_UNKNOWN) described->dtype = import->inner.network->dtype;
    described++;
    TRY(VECTOR_PUSH(import->arena, &probe->parameters, import->inner.nodes[members->items[i]->id]));
  }
  return OK;
}

static void wire_results(const LoopImport *import, Node *node) {
  const Vertices *members = &import->loop->members;
  for (int32_t i = 0, result = 0; i < members->count; i++) {
    if (!leaves_loop(members->items[i])) continue;
    import->main->nodes[members->items[i]->id]->inputs[0] = (Value){node, result++};
  }
}

static Status wire_inputs(const LoopImport *import, Node *node, RecurrenceParams *params) {
  const int32_t count = params->outer_count + params->delay_count;
  OperandFacts *facts;
  TRY_ALLOC(params->operands = facts = ARENA_NEW(import->arena, OperandFacts, count));
  Value *input = node->inputs;
  for (int32_t i = 0; i < count; i++) {
    const Vertex *operand = i < params->outer_count
                                ? import->outer.items[i]
                                : import->delays.items[i - params->outer_count]->operands[1];
    facts[i] = vertex_facts(operand);
    *input++ = vertex_value(import->main, operand);
    *input++ = vertex_steps(import->main, operand);
  }
  *input = vertex_steps(import->main, import->delays.items[0]);
  return OK;
}

static Status list_delays(const LoopImport *import, RecurrenceParams *params) {
  Delay *delays;
  TRY_ALLOC(params->delays = delays = ARENA_NEW(import->arena, Delay, params->delay_count));
  for (int32_t i = 0; i < params->delay_count; i++) {
    const Vertex *delay = import->delays.items[i];
    const Item *offset = dictionary_find(delay->function->attributes, "offset", ITEM_SIZE);
    const Node *delayed = import->main->nodes[delay->operands[0]->id];
    delays[i] = (Delay){offset != NULL ? offset->size : 0, delayed->inputs[0].index};
  }
  return OK;
}

Status import_loop(const Emitter *main, const Loop *loop, Node **scratch) {
  Module *module = main->graph->module;
  LoopImport import = {.main = main, .inner = *main, .loop = loop, .arena = &module->arena};
  TRY(module_add_graph(module, loop->name, &import.inner.graph));
  import.inner.nodes = scratch;
  TRY(build_step(&import));

  RecurrenceParams *params;
  Node *node;
  TRY_ALLOC(params = ARENA_NEW(import.arena, RecurrenceParams, 1));
  *params = (RecurrenceParams){.direction = loop->direction,
                               .outer_count = (int32_t)import.outer.count,
                               .delay_count = (int32_t)import.delays.count};
  const int32_t input_count = (params->outer_count + params->delay_count) * INPUTS_PER_OPERAND + 1;
  TRY(emit_node(main, &(SourceSpec){loop->name, NULL, &CNTK_RECURRENCE, .input_count = input_count},
                &node));
  TRY_ALLOC(node->bodies = ARENA_COPY(import.arena, &import.inner.graph, 1));
  node->body_count = 1;
  node->params = params;
  wire_results(&import, node);
  TRY(wire_inputs(&import, node, params));
  TRY(list_delays(&import, params));
  return build_probe(&import, params);
}
