#include "training/relevance.h"

#include "ops/control/control.h"
#include "ops/core/identity.h"
#include "ops/state/state.h"
#include "training/gradient.h"

// The first spreads along the graph's edges, and the second against them.
typedef enum { IS_VARIED = 1, REACHES_OUTPUT = 2 } Mark;

typedef struct {
  uint8_t *marks; // For each output.
  int32_t output_count;
  Relevance *bodies;
} NodeMarks;

typedef struct {
  Varied varied;
  Map indices; // Of the variables, by address.
} Origins;

struct Relevance {
  const Origins *origins;
  const Graph *graph;
  NodeMarks *nodes;
  int64_t node_count;
};

static Status allocate_marks(const Origins *origins, const Graph *graph, Relevance *relevance) {
  Arena *arena = &graph->module->arena;
  *relevance = (Relevance){origins, graph, NULL, graph->nodes.count};
  TRY_ALLOC(relevance->nodes = ARENA_NEW(arena, NodeMarks, graph->nodes.count));
  for (int64_t id = 0; id < graph->nodes.count; id++) {
    const Node *node = graph->nodes.items[id];
    NodeMarks *own = &relevance->nodes[id];
    own->output_count = node->output_count;
    TRY_ALLOC(own->marks = ARENA_NEW(arena, uint8_t, node->output_count));
    TRY_ALLOC(own->bodies = ARENA_NEW(arena, Relevance, node->body_count));
    for (int32_t i = 0; i < node->body_count; i++) {
      TRY(allocate_marks(origins, node->bodies[i], &own->bodies[i]));
    }
  }
  return OK;
}

const Varied *relevance_varied(const Relevance *relevance) {
  return &relevance->origins->varied;
}

int32_t relevance_variable_index(const Relevance *relevance, const Variable *variable) {
  const Span key = BYTES_OF(variable);
  return (int32_t)map_get(&relevance->origins->indices, key);
}

static bool flag_variable(const Relevance *relevance, const Variable *variable, bool *flags) {
  const int32_t index = relevance_variable_index(relevance, variable);
  bool is_varied = index != NOT_FOUND;
  if (is_varied && flags != NULL) flags[index] = true;
  const Part *parts;
  for (int64_t i = variable_parts(variable, &parts) - 1; i >= 0; i--) {
    is_varied = flag_variable(relevance, parts[i].variable, flags) || is_varied;
  }
  return is_varied;
}

// Tells whether the node itself reads a varied variable. `flags` may be NULL.
static bool flag_reads(const Relevance *relevance, const Node *node, bool *flags) {
  if (node->op != &OP_READ && node->op != &OP_DEFERRED) return false;
  bool reads = false;
  for (int32_t i = 0; i < node->input_count; i++) {
    const Handle *handle = tensor_handle(value_type(node->inputs[i]));
    if (handle != NULL && flag_variable(relevance, handle->variables[0], flags)) reads = true;
  }
  return reads;
}

static bool has_mark(const Relevance *relevance, Value value, uint8_t mark) {
  if (value.node->id >= relevance->node_count) return false;
  const NodeMarks *own = &relevance->nodes[value.node->id];
  return value.index < own->output_count && (own->marks[value.index] & mark) == mark;
}

// Tells whether the mark is new.
static bool set_mark(const Relevance *relevance, Value value, Mark mark) {
  if (!value_is_differentiable(value) || has_mark(relevance, value, mark)) return false;
  relevance->nodes[value.node->id].marks[value.index] |= mark;
  return true;
}

// A value that is handed on unchanged, perhaps into or out of a body.
static bool spread_over_edge(const Relevance *before, Value from, const Relevance *after, Value to,
                             Mark mark) {
  if (mark == IS_VARIED) return has_mark(before, from, mark) && set_mark(after, to, mark);
  return has_mark(after, to, mark) && set_mark(before, from, mark);
}

static void spread(const Relevance *relevance, Mark mark);

static void spread_over_body(const Relevance *outer, Node *node, int32_t index, Mark mark) {
  const Relevance *inner = relevance_of_body(outer, node, index);
  const Graph *body = inner->graph;
  const int64_t own = body->parameters.count - body->captures.count;
  const Value *captured = node->inputs + first_capture(node, index);
  for (int64_t i = 0; i < body->parameters.count; i++) {
    const Value given = i < own ? node->inputs[i] : captured[i - own];
    spread_over_edge(outer, given, inner, (Value){body->parameters.items[i], 0}, mark);
  }
  // A loop ends when its step is not run, so its results are the step's parameters.
  for (int32_t i = 0; i < node->output_count; i++) {
    const Value last = own > 0 ? (Value){body->parameters.items[i], 0} : body->results.items[i];
    spread_over_edge(inner, last, outer, (Value){node, i}, mark);
  }
}

static bool spread_to_next_step(const Relevance *step, Mark mark) {
  bool has_spread = false;
  for (int64_t i = 0; i < step->graph->results.count; i++) {
    const Value parameter = {step->graph->parameters.items[i], 0};
    if (spread_over_edge(step, step->graph->results.items[i], step, parameter, mark)) {
      has_spread = true;
    }
  }
  return has_spread;
}

static void spread_through_bodies(const Relevance *outer, Node *node, Mark mark) {
  const bool is_loop = node->op == &OP_LOOP;
  for (int32_t i = is_loop ? LOOP_STEP : 0; i < node->body_count; i++) {
    const Relevance *inner = relevance_of_body(outer, node, i);
    spread_over_body(outer, node, i, mark);
    do {
      spread(inner, mark);
    } while (is_loop && spread_to_next_step(inner, mark));
    spread_over_body(outer, node, i, mark);
  }
}

static void spread_to_outputs(const Relevance *relevance, Node *node) {
  bool is_varied = flag_reads(relevance, node, NULL);
  for (int32_t i = 0; i < node->input_count && !is_varied; i++) {
    is_varied = has_mark(relevance, node->inputs[i], IS_VARIED);
  }
  for (int32_t i = 0; i < node->output_count && is_varied; i++) {
    set_mark(relevance, (Value){node, i}, IS_VARIED);
  }
}

static void spread_to_inputs(const Relevance *relevance, Node *node) {
  bool reaches_output = false;
  for (int32_t i = 0; i < node->output_count && !reaches_output; i++) {
    reaches_output = has_mark(relevance, (Value){node, i}, REACHES_OUTPUT);
  }
  for (int32_t i = 0; i < node->input_count && reaches_output; i++) {
    set_mark(relevance, node->inputs[i], REACHES_OUTPUT);
  }
}

static void spread(const Relevance *relevance, Mark mark) {
  const int64_t count = relevance->node_count;
  for (int64_t i = 0; i < count; i++) {
    Node *node = relevance->graph->nodes.items[mark == IS_VARIED ? i : count - 1 - i];
    if (node->body_count > 0) {
      spread_through_bodies(relevance, node, mark);
    } else if (node->op != &OP_STOP_GRADIENT) {
      (mark == IS_VARIED ? spread_to_outputs : spread_to_inputs)(relevance, node);
    }
  }
}

static Status create_relevance(const Graph *graph, const Varied *varied, Relevance **relevance) {
  Arena *arena = &graph->module->arena;
  Origins *origins;
  TRY_ALLOC(origins = ARENA_NEW(arena, Origins, 1));
  origins->varied = *varied;
  for (int32_t i = 0; i < varied->variable_count; i++) {
    const Span key = BYTES_OF(varied->variables[i]);
    TRY(map_put(arena, &origins->indices, key, i));
  }
  TRY_ALLOC(*relevance = ARENA_NEW(arena, Relevance, 1));
  return allocate_marks(origins, graph, *relevance);
}

const Relevance *relevance_find(Builder *b, const Varied *varied, const Value *outputs,
                                int32_t output_count) {
  Relevance *relevance = NULL;
  if (!builder_ok(b) || !builder_check(b, create_relevance(b->graph, varied, &relevance))) {
    return NULL;
  }
  for (int32_t i = 0; i < varied->value_count; i++) {
    set_mark(relevance, varied->values[i], IS_VARIED);
  }
  for (int32_t i = 0; i < output_count; i++) set_mark(relevance, outputs[i], REACHES_OUTPUT);
  spread(relevance, IS_VARIED);
  spread(relevance, REACHES_OUTPUT);
  return relevance;
}

const Relevance *relevance_of_body(const Relevance *relevance, const Node *node, int32_t body) {
  return &relevance->nodes[node->id].bodies[body];
}

bool is_relevant(const Relevance *relevance, Value value) {
  return has_mark(relevance, value, IS_VARIED | REACHES_OUTPUT);
}

void relevance_flag_variables(const Relevance *relevance, const Node *node, bool *flags) {
  const NodeMarks *own = &relevance->nodes[node->id];
  for (int32_t i = 0; i < own->output_count; i++) {
    if (own->marks[i] & REACHES_OUTPUT) flag_reads(relevance, node, flags);
  }
  for (int32_t i = 0; i < node->body_count; i++) {
    const Relevance *inner = &own->bodies[i];
    for (int64_t id = 0; id < inner->node_count; id++) {
      relevance_flag_variables(inner, inner->graph->nodes.items[id], flags);
    }
  }
}
