// What links a variable to a checkpoint key is the part of the graph that would restore it.
#include "graph/pattern.h"
#include "lowering/reachable.h"
#include "tensorflow/slots.h"

// Bounds a walk through a ring of identities.
enum { MOST_IDENTITIES = 16 };

// One call on the way from the main graph to a restoring node.
typedef struct Caller Caller;
struct Caller {
  const Node *node;
  const Caller *outer;
};

typedef struct {
  Slots *slots;
  int64_t budget; // Nodes that may yet be visited.
} Tracer;

// Where a value comes from, through identities and the arguments of calls.
static Value origin(Value value, const Caller *call) {
  for (int32_t identities = 0; identities < MOST_IDENTITIES;) {
    const Node *node = value.node;
    if (node_is_identity(node)) {
      value = node->inputs[0];
      identities++;
    } else if (text_equal(node->op_name, "_Arg") && call && node->id < call->node->input_count) {
      value = call->node->inputs[node->id];
      call = call->outer;
    } else {
      break;
    }
  }
  return value;
}

// Item `index` of a constant of strings, or NULL.
static const char *constant_text(Arena *arena, Value value, const Caller *call, int64_t index) {
  const Attr *attr = node_single_attr(origin(value, call).node, "value", ATTR_TENSOR);
  if (attr == NULL) return NULL;
  const Tensor *stored = &attr->tensors[0].stored;
  const int64_t count = tensor_count(stored);
  if (stored->dtype != DTYPE_STRING || count == 0) return NULL;
  return arena_text(arena, stored->strings[index < count ? index : count - 1]);
}

// A later restore overrules an earlier one: a saver is built after any warm start.
static Status note_restore(Slots *slots, const Node *writer, const Caller *call, int32_t input,
                           const char *suffix) {
  if (input >= writer->input_count) return OK;
  Slot *slot = slots_find(slots, origin(writer->inputs[0], call).node, suffix);
  const Value restored = origin(writer->inputs[input], call);
  const Node *reader = restored.node;
  if (slot == NULL || strncmp(reader->op_name, "Restore", 7) != 0 || reader->input_count < 2) {
    return OK;
  }
  const char *key = constant_text(slots->arena, reader->inputs[1], call, restored.index);
  if (key == NULL) return OK;
  const char *slice = reader->input_count < 3
                          ? NULL
                          : constant_text(slots->arena, reader->inputs[2], call, restored.index);
  slot->slice = slice != NULL && *slice != '\0' ? slice : NULL;
  TRY(VECTOR_PUSH(slots->arena, &slot->keys, key));
  slot->keys.items[slot->keys.count - 1] = slot->keys.items[0];
  slot->keys.items[0] = key;
  return OK;
}

static Status trace_node(Tracer *tracer, const Node *node, const Caller *call, int32_t depth) {
  if (--tracer->budget < 0 || depth > MAX_CALL_DEPTH) {
    return fail(ERROR_LIMIT, "The part of the graph that restores variables is too large.");
  }
  const char *op = node->op_name;
  if (text_equal(op, "Assign") || text_equal(op, "AssignVariableOp")) {
    return note_restore(tracer->slots, node, call, 1, "");
  }
  if (text_equal(op, "LookupTableImportV2") || text_equal(op, "LookupTableImport")) {
    TRY(note_restore(tracer->slots, node, call, 1, "/keys"));
    return note_restore(tracer->slots, node, call, 2, "/values");
  }
  const Graph *function = node_function(node, "f");
  for (int64_t i = 0; function != NULL && i < function->nodes.count; i++) {
    TRY(trace_node(tracer, function->nodes.items[i], &(Caller){node, call}, depth + 1));
  }
  return OK;
}

Status slots_trace_restores(const Container *container, const Source *source, Slots *slots) {
  const Graph *graph = source->main;
  const Tf__SaverDef *saver = container->meta->saver_def;
  Node *root = saver ? graph_find_value(graph, bytes_of(saver->restore_op_name)).node : NULL;
  NodeList nodes = {graph->nodes.items, graph->nodes.count, graph->nodes.count};
  if (root != NULL) {
    nodes = (NodeList){0};
    TRY(find_reachable(&(Request){.targets = &root, .target_count = 1}, slots->arena, &nodes));
  }
  Tracer tracer = {slots, MAX_NODES};
  for (int64_t i = 0; i < nodes.count; i++) {
    if (nodes.items[i]->graph == graph) TRY(trace_node(&tracer, nodes.items[i], NULL, 0));
  }
  return OK;
}
