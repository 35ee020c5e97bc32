#include "tensorflow/flat_graph.h"

#include "base/host.h"

// A small file can call functions so that they expand without end. The calls past this many nodes
// for each of its own stay closed.
enum { MOST_GROWTH = 32 };
// Bounds a walk through a ring of nodes.
enum { MOST_STEPS = 256 };

#define BRANCHES "If StatelessIf Case StatelessCase"
#define LOOPS "While StatelessWhile"

static bool is_replaced(const Node *node) {
  return node->replacement != NULL && !node->replacement->restates;
}

bool flat_has_op(const FlatNode *node, const char *ops) {
  return !node->is_fed && !is_replaced(node->source) && node_has_op(node->source, ops);
}

bool flat_is_variable(const FlatNode *node) {
  return flat_has_op(node, "VarHandleOp VariableV2 Variable");
}

const Literal *constant_literal(const Node *node) {
  const Attr *value = node_single_attr(node, "value", ATTR_TENSOR);
  return value != NULL && node_has_op(node, "Const") ? value->tensors : NULL;
}

const Literal *flat_literal(const FlatNode *node) {
  return flat_has_op(node, "Const") ? constant_literal(node->source) : NULL;
}

Node *flat_outermost(const FlatNode *node) {
  while (node->owner->caller != NULL) node = node->owner->caller;
  return node->source;
}

// Expanding ---------------------------------------------------------------------------------------

typedef struct {
  Arena *arena;
  int64_t budget; // Nodes that may yet be made.
  VECTOR(FlatNode *) all;
} Expander;

// NULL past the last one.
static const Graph *callee_of(const Node *node, int32_t index) {
  if (node_has_op(node, "If StatelessIf")) {
    return index < 2 ? node_function(node, index == 0 ? "else_branch" : "then_branch") : NULL;
  }
  const Attr *cases = node_has_op(node, BRANCHES) ? node_find_attr(node, "branches") : NULL;
  if (cases != NULL && cases->kind == ATTR_FUNCTION && index < cases->count) {
    return module_find_function(node->graph->module, (const char *)cases->strings[index].data);
  }
  if (index > 0) return NULL;
  if (node_has_op(node, LOOPS)) return node_function(node, "body");
  if (node_has_op(node, "PartitionedCall StatefulPartitionedCall") && node->body_count == 0) {
    return node_function(node, "f");
  }
  // The body of a TensorFlow 1 loop has no nodes of its own.
  return node->body_count == 1 && node->bodies[0]->nodes.count > 0 ? node->bodies[0] : NULL;
}

static bool can_expand(const FlatNode *caller, const Graph *function) {
  const Graph *first = callee_of(caller->source, 0);
  return function->parameters.count <= caller->source->input_count &&
         function->results.count == first->results.count;
}

static Status expand(Expander *expander, Expansion *expansion, int32_t depth);

static Status expand_callees(Expander *expander, FlatNode *node, int32_t depth) {
  if (is_replaced(node->source) || depth > MAX_CALL_DEPTH) return OK;
  int32_t count = 0;
  for (const Graph *function; (function = callee_of(node->source, count)) != NULL; count++) {
    expander->budget -= function->nodes.count + 1;
    if (expander->budget < 0 || !can_expand(node, function)) return OK;
  }
  if (count == 0) return OK;
  TRY_ALLOC(node->callees = ARENA_NEW(expander->arena, Expansion, count));
  node->callee_count = count;
  for (int32_t i = 0; i < count; i++) {
    node->callees[i] = (Expansion){.graph = callee_of(node->source, i), .caller = node};
    TRY(expand(expander, &node->callees[i], depth + 1));
  }
  return OK;
}

static Status add_node(Expander *expander, FlatNode *node, int32_t depth) {
  TRY(VECTOR_PUSH(expander->arena, &expander->all, node));
  return expand_callees(expander, node, depth);
}

static Status expand(Expander *expander, Expansion *expansion, int32_t depth) {
  const Graph *graph = expansion->graph;
  TRY(host_check_interrupt(graph->nodes.count));
  TRY_ALLOC(expansion->nodes = ARENA_NEW(expander->arena, FlatNode, graph->nodes.count));
  for (int64_t id = 0; id < graph->nodes.count; id++) {
    Node *source = graph->nodes.items[id];
    expansion->nodes[id] = (FlatNode){.source = source, .owner = expansion};
    TRY(add_node(expander, &expansion->nodes[id], depth));
    if (source->in_training == NULL || source->in_training->body_count == 0) continue;
    FlatNode *twin;
    TRY_ALLOC(twin = ARENA_NEW(expander->arena, FlatNode, 1));
    *twin = (FlatNode){.source = source->in_training, .owner = expansion};
    TRY(add_node(expander, twin, depth));
  }
  return OK;
}

// Origins -----------------------------------------------------------------------------------------

static FlatValue at(const Expansion *owner, Value value) {
  return (FlatValue){&owner->nodes[value.node->id], value.index};
}

// A function's parameters are its first nodes.
static bool is_parameter(const FlatNode *node) {
  return node->owner->caller != NULL && node->source->id < node->owner->graph->parameters.count &&
         node->owner->graph->parameters.items[node->source->id] == node->source;
}

static FlatValue argument_of(const FlatNode *parameter) {
  const FlatNode *caller = parameter->owner->caller;
  // A branch's first input is its condition.
  const int64_t first = caller->source->input_count - parameter->owner->graph->parameters.count;
  return at(caller->owner, caller->source->inputs[first + parameter->source->id]);
}

static bool is_changed_by_loop(const FlatNode *parameter) {
  const Graph *step = parameter->owner->graph;
  if (!node_has_op(parameter->owner->caller->source, LOOPS)) return false;
  if (parameter->source->id >= step->results.count) return false;
  const Node *next = step->results.items[parameter->source->id].node;
  for (int32_t i = 0; i < MOST_STEPS && node_has_op(next, "Identity") && next->input_count; i++) {
    next = next->inputs[0].node;
  }
  return next != parameter->source;
}

// The value that this one only hands on. It has no node if there is none.
static FlatValue step_back(FlatValue value) {
  const FlatNode *node = value.node;
  const Node *source = node->source;
  if (is_parameter(node)) return is_changed_by_loop(node) ? (FlatValue){0} : argument_of(node);
  if (source->input_count > 0 &&
      flat_has_op(node, "Identity RefIdentity Enter RefEnter Switch RefSwitch")) {
    return at(node->owner, source->inputs[0]);
  }
  if (value.index < source->input_count && flat_has_op(node, "IdentityN")) {
    return at(node->owner, source->inputs[value.index]);
  }
  const bool is_call = node->callee_count == 1 && !node_has_op(source, BRANCHES " " LOOPS);
  if (is_call && !node->is_fed && value.index < node->callees->graph->results.count) {
    return at(node->callees, node->callees->graph->results.items[value.index]);
  }
  return (FlatValue){0};
}

static FlatValue origin(FlatValue value) {
  for (int32_t i = 0; i < MOST_STEPS; i++) {
    const FlatValue earlier = step_back(value);
    if (earlier.node == NULL) break;
    value = earlier;
  }
  return value;
}

FlatValue flat_origin(const Expansion *owner, Value value) {
  return origin(at(owner, value));
}

int32_t flat_choice_count(FlatValue value) {
  const FlatNode *node = value.node;
  if (flat_has_op(node, "Merge")) return value.index == 0 ? node->operand_count : 0;
  const bool chooses = flat_has_op(node, BRANCHES) && node->callee_count > 0 &&
                       value.index < node->callees->graph->results.count;
  return chooses ? node->callee_count : 0;
}

FlatValue flat_choice(FlatValue value, int32_t choice) {
  const FlatNode *node = value.node;
  if (node->callee_count == 0) return node->operands[choice];
  return node->operands[choice * node->callees->graph->results.count + value.index];
}

bool flat_is_view(const FlatNode *node) {
  return node->operand_count > 0 &&
         flat_has_op(node, "Cast Reshape Squeeze ExpandDims ReadVariableOp StopGradient");
}

FlatValue flat_before_views(FlatValue value) {
  for (int32_t i = 0; i < MOST_STEPS && flat_is_view(value.node); i++) {
    value = value.node->operands[0];
  }
  return value;
}

// Edges -------------------------------------------------------------------------------------------

static Status find_results(Arena *arena, FlatNode *node) {
  const int64_t each = node->callees->graph->results.count;
  TRY_ALLOC(node->operands = ARENA_NEW(arena, FlatValue, each * node->callee_count));
  for (int32_t k = 0; k < node->callee_count; k++) {
    for (int64_t i = 0; i < each; i++) {
      const Expansion *callee = &node->callees[k];
      node->operands[node->operand_count++] = flat_origin(callee, callee->graph->results.items[i]);
    }
  }
  return OK;
}

static Status find_operands(Arena *arena, FlatNode *node) {
  if (node->is_fed || step_back((FlatValue){node, 0}).node != NULL) return OK;
  if (node->callee_count > 0) return find_results(arena, node);
  if (is_parameter(node)) {
    const Value next = node->owner->graph->results.items[node->source->id];
    const FlatValue both[] = {origin(argument_of(node)), flat_origin(node->owner, next)};
    node->operand_count = 2;
    TRY_ALLOC(node->operands = ARENA_COPY(arena, both, 2));
    return OK;
  }
  const Node *source = is_replaced(node->source) ? node->source->replacement : node->source;
  TRY_ALLOC(node->operands = ARENA_NEW(arena, FlatValue, source->input_count));
  for (; node->operand_count < source->input_count; node->operand_count++) {
    node->operands[node->operand_count] =
        flat_origin(node->owner, source->inputs[node->operand_count]);
  }
  return OK;
}

static Status reach(FlatGraph *graph, FlatNode *node) {
  if (node->is_reached) return OK;
  node->is_reached = true;
  return VECTOR_PUSH(graph->arena, &graph->nodes, node);
}

static Status reach_function(FlatGraph *graph, const Expansion *function) {
  for (int64_t i = 0; i < function->graph->results.count; i++) {
    TRY(reach(graph, at(function, function->graph->results.items[i]).node));
  }
  for (int64_t i = 0; i < function->graph->targets.count; i++) {
    TRY(reach(graph, &function->nodes[function->graph->targets.items[i]->id]));
  }
  return OK;
}

static Status reach_dependencies(FlatGraph *graph, FlatNode *node) {
  if (node->is_fed) return OK;
  const Node *source = is_replaced(node->source) ? node->source->replacement : node->source;
  for (int32_t i = 0; i < source->input_count; i++) {
    TRY(reach(graph, at(node->owner, source->inputs[i]).node));
  }
  for (int32_t i = 0; i < node->source->control_count; i++) {
    TRY(reach(graph, &node->owner->nodes[node->source->controls[i]->id]));
  }
  for (int32_t i = 0; i < node->callee_count; i++) TRY(reach_function(graph, &node->callees[i]));
  TRY(find_operands(graph->arena, node));
  for (int32_t i = 0; i < node->operand_count; i++) {
    FlatNode *operand = node->operands[i].node;
    TRY(reach(graph, operand));
    TRY(VECTOR_PUSH(graph->arena, &operand->users, (FlatValue){node, i}));
  }
  return OK;
}

Status flat_graph_build(const Source *source, const Request *request, FlatGraph *graph) {
  Expander expander = {.arena = graph->arena};
  for (int64_t i = 0; i < source->module.graphs.count; i++) {
    expander.budget += MOST_GROWTH * source->module.graphs.items[i]->nodes.count;
  }
  if (expander.budget > MAX_NODES) expander.budget = MAX_NODES;
  graph->main.graph = source->main;
  TRY(expand(&expander, &graph->main, 0));
  if (request == NULL) {
    for (int64_t i = 0; i < expander.all.count; i++) TRY(reach(graph, expander.all.items[i]));
  }
  for (int32_t i = 0; request != NULL && i < request->feed_count; i++) {
    at(&graph->main, request->feeds[i]).node->is_fed = true;
  }
  for (int32_t i = 0; request != NULL && i < request->fetch_count; i++) {
    TRY(reach(graph, at(&graph->main, request->fetches[i]).node));
  }
  for (int64_t i = 0; i < graph->nodes.count; i++) {
    TRY(reach_dependencies(graph, graph->nodes.items[i]));
  }
  graph->nodes.count = 0;
  for (int64_t i = 0; i < expander.all.count; i++) {
    FlatNode *node = expander.all.items[i];
    if (!node->is_reached) continue;
    node->index = (int32_t)graph->nodes.count;
    graph->nodes.items[graph->nodes.count++] = node;
  }
  return OK;
}
