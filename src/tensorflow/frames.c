#include "tensorflow/frames.h"

#include "tensorflow/translators.h"

typedef struct {
  const char *name;
  VECTOR(Node *) enters, merges;
  Node *condition, *node;
  bool is_ambiguous; // It has several conditions.
} Loop;

typedef struct {
  Loop *loop;
  int32_t index; // Of a `Merge`, among the loop's variables.
} LoopVariable;

typedef struct {
  Graph *graph;
  Arena scratch;
  Map names;
  VECTOR(Loop *) loops;
  LoopVariable *variables; // By node.
} Finder;

// Whether the node has that op, or its form for references, and that many inputs.
static bool is_op(const Node *node, const char *op, int32_t input_count) {
  const char *own = node->op_name + (strncmp(node->op_name, "Ref", 3) == 0 ? 3 : 0);
  return node->input_count == input_count && text_equal(own, op);
}

// The input of a `Merge` that has that op.
static Node *merged(const Node *merge, const char *op) {
  for (int32_t i = 0; i < 2 && is_op(merge, "Merge", 2); i++) {
    if (is_op(merge->inputs[i].node, op, 1)) return merge->inputs[i].node;
  }
  return NULL;
}

static Status note_enter(Finder *finder, Node *node) {
  const Attr *name = node_single_attr(node, "frame_name", ATTR_STRING);
  if (!is_op(node, "Enter", 1) || name == NULL) return OK;
  Arena *scratch = &finder->scratch;
  if (map_get(&finder->names, name->strings[0]) == NOT_FOUND) {
    Loop *loop;
    TRY_ALLOC(loop = ARENA_NEW(scratch, Loop, 1));
    loop->name = (const char *)name->strings[0].data;
    TRY(map_put(scratch, &finder->names, name->strings[0], finder->loops.count));
    TRY(VECTOR_PUSH(scratch, &finder->loops, loop));
  }
  Loop *loop = finder->loops.items[map_get(&finder->names, name->strings[0])];
  finder->variables[node->id].loop = loop;
  return VECTOR_PUSH(scratch, &loop->enters, node);
}

static Status note_merge(Finder *finder, Node *node) {
  const Node *enter = merged(node, "Enter");
  Loop *loop = enter != NULL ? finder->variables[enter->id].loop : NULL;
  if (loop == NULL || merged(node, "NextIteration") == NULL) return OK;
  finder->variables[node->id] = (LoopVariable){loop, (int32_t)loop->merges.count};
  return VECTOR_PUSH(&finder->scratch, &loop->merges, node);
}

// The variable that a `Switch` lets out of its loop, if it is one that does.
static LoopVariable switched_variable(const Finder *finder, const Node *node) {
  const bool ends_loop = is_op(node, "Switch", 2) && is_op(node->inputs[0].node, "Merge", 2) &&
                         is_op(node->inputs[1].node, "LoopCond", 1);
  return ends_loop ? finder->variables[node->inputs[0].node->id] : (LoopVariable){0};
}

static Status note_switch(Finder *finder, Node *node) {
  Loop *loop = switched_variable(finder, node).loop;
  if (loop == NULL) return OK;
  if (loop->condition != NULL && loop->condition != node->inputs[1].node) loop->is_ambiguous = true;
  loop->condition = node->inputs[1].node;
  return OK;
}

static Status replace(Node *node, const Translator *translator, const Value *input) {
  TRY(node_new_replacement(node, translator, input != NULL, &node->replacement));
  node->replacement->restates = true;
  if (input != NULL) node->replacement->inputs[0] = *input;
  return OK;
}

static Status add_body(const Loop *loop, Node *node) {
  Arena *arena = &node->graph->module->arena;
  Graph *body;
  TRY(module_add_graph(node->graph->module, NULL, &body));
  for (int64_t i = 0; i < loop->merges.count; i++) {
    Node *merge = loop->merges.items[i];
    TRY(VECTOR_PUSH(arena, &body->parameters, merge));
    TRY(VECTOR_PUSH(arena, &body->results, (Value){merged(merge, "NextIteration"), 0}));
    TRY(replace(merge, &INSIDE_FRAME, NULL));
  }
  TRY(VECTOR_PUSH(arena, &body->results, (Value){loop->condition, 0}));
  TRY_ALLOC(node->bodies = ARENA_COPY(arena, &body, 1));
  node->body_count = 1;
  return OK;
}

static Status add_loop_node(Graph *graph, Loop *loop) {
  if (loop->condition == NULL || loop->is_ambiguous) return OK;
  TRY(graph_add_node(graph, (int32_t)(loop->merges.count + loop->enters.count), &loop->node));
  graph->has_cycles = true;
  Node *node = loop->node;
  node->name = loop->name;
  node->op_name = FRAME_LOOP.op;
  node->translator = &FRAME_LOOP;
  Value *input = node->inputs;
  for (int64_t i = 0; i < loop->merges.count; i++) {
    *input++ = (Value){merged(loop->merges.items[i], "Enter"), 0};
  }
  for (int64_t i = 0; i < loop->enters.count; i++) *input++ = (Value){loop->enters.items[i], 0};
  return add_body(loop, node);
}

static Status replace_exit(Finder *finder, Node *node) {
  if (!is_op(node, "Exit", 1) || node->inputs[0].index != 0) return OK;
  const LoopVariable variable = switched_variable(finder, node->inputs[0].node);
  if (variable.loop == NULL || variable.loop->node == NULL) return OK;
  const char *identity = text_equal(node->op_name, "Exit") ? "Identity" : "RefIdentity";
  return replace(node, tensorflow_translator(identity),
                 &(Value){variable.loop->node, variable.index});
}

// Follows a value back out of the loops and branches that it was passed into.
static Node *origin_of(Node *node) {
  for (int32_t steps = 0; steps < MAX_GUARD_DEPTH; steps++) {
    if (is_op(node, "Enter", 1) || is_op(node, "Identity", 1) || is_op(node, "Switch", 2)) {
      node = node->inputs[0].node;
    } else if (merged(node, "Enter") != NULL) {
      node = merged(node, "Enter");
    } else {
      break;
    }
  }
  return node;
}

// Before its third version a tensor array's flow began as a constant, where it must be the list.
static Status replace_first_flow(Finder *finder, Node *node) {
  (void)finder;
  if (strncmp(node->op_name, "TensorArray", 11) != 0 || node->input_count < 2) return OK;
  Node *array = origin_of(node->inputs[0].node);
  Node *flow = origin_of(node->inputs[node->input_count - 1].node);
  const bool is_old = is_op(array, "TensorArray", 1) || is_op(array, "TensorArrayV2", 1);
  if (!is_old || !is_op(flow, "Const", 0)) return OK;
  return replace(flow, tensorflow_translator("Identity"), &(Value){array, 1});
}

static Status for_each_node(Finder *finder, Status (*action)(Finder *finder, Node *node)) {
  for (int64_t id = 0; id < finder->graph->nodes.count; id++) {
    TRY(action(finder, finder->graph->nodes.items[id]));
  }
  return OK;
}

static Status find_loops(Finder *finder) {
  TRY_ALLOC(finder->variables =
                ARENA_NEW(&finder->scratch, LoopVariable, finder->graph->nodes.count));
  TRY(for_each_node(finder, note_enter));
  TRY(for_each_node(finder, note_merge));
  TRY(for_each_node(finder, note_switch));
  for (int64_t i = 0; i < finder->loops.count; i++) {
    TRY(add_loop_node(finder->graph, finder->loops.items[i]));
  }
  TRY(for_each_node(finder, replace_exit));
  return for_each_node(finder, replace_first_flow);
}

Status tensorflow_find_loops(Graph *graph) {
  Finder finder = {.graph = graph};
  Status status = find_loops(&finder);
  arena_free(&finder.scratch);
  return status;
}
