#include "tensorflow/weight_origins.h"

const Literal *constant_literal(const Node *node) {
  const Attr *value = node_single_attr(node, "value", ATTR_TENSOR);
  return value != NULL && text_equal(node->op_name, "Const") ? value->tensors : NULL;
}

static bool passes_weight_on(const Node *node) {
  const bool is_gate = text_equal(node->op_name, "Enter") || text_equal(node->op_name, "Switch");
  return (is_gate && node->input_count > 0) || node_is_identity(node);
}

Status trace_weights(const Graph *graph, const Value *cuts, int32_t cut_count, Arena *arena,
                     Value **origins) {
  return pattern_trace(graph, passes_weight_on, cuts, cut_count, arena, origins);
}

// The first value of what a loop changes is no weight.
static bool stays_the_same(const Node *caller, const Graph *function, const Value *origins,
                           int64_t parameter) {
  if (strstr(caller->op_name, "While") == NULL) return true;
  return function->results.count == function->parameters.count &&
         origins[function->results.items[parameter].node->id].node ==
             function->parameters.items[parameter];
}

Status trace_arguments(const Node *caller, const Value *caller_origins, const Graph *function,
                       Arena *arena, Value *origins) {
  const int64_t first = caller->input_count - function->parameters.count; // After any condition.
  Node **constants;
  TRY_ALLOC(constants = ARENA_NEW(arena, Node *, function->nodes.count));
  for (int64_t i = 0; first >= 0 && i < function->parameters.count; i++) {
    Node *given = caller_origins[caller->inputs[first + i].node->id].node;
    if (given == NULL || constant_literal(given) == NULL) continue;
    if (stays_the_same(caller, function, origins, i)) {
      constants[function->parameters.items[i]->id] = given;
    }
  }
  for (int64_t id = 0; id < function->nodes.count; id++) {
    const Node *origin = origins[id].node;
    if (origin != NULL && constants[origin->id] != NULL) {
      origins[id] = (Value){constants[origin->id], 0};
    }
  }
  return OK;
}
