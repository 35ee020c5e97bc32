// The steps between a model's inputs and outputs, for summaries and plots.
#include "bridge/entry_points.h"
#include "bridge/model/requests.h"
#include "bridge/values.h"
#include "bridge/variables/variable.h"
#include "graph/inner_values.h"
#include "ops/state/state.h"

typedef VECTOR(int32_t) Indices;

// The main graph, or a function that is being inlined.
typedef struct {
  const Node *call;
  const Graph *graph;
  const char *path;  // The prefix of the names by which its values are fetched.
  const char *scope; // The prefix of its steps' names, which tells one call from another.
} Level;

// An output of a source node that a run can ask for.
typedef struct {
  const char *tensor;
  Value value; // In the core graph.
} Fetchable;

typedef struct {
  Observer observer;
  Arena *arena;
  Graph *core;
  int64_t named_count; // Of the core nodes.
  VECTOR(Level) levels;
  VECTOR(Fetchable) fetchables;
  Map variables;         // Their indices in the list from R, by address.
  int32_t *first_output; // By core node, when all nodes' outputs are numbered in one row.
} Outline;

static Level innermost(const Outline *outline) {
  return outline->levels.items[outline->levels.count - 1];
}

static Status enter_call(Observer *observer, Node *node, const Value *inputs) {
  (void)inputs;
  Outline *outline = (Outline *)observer;
  const Level outer = innermost(outline);
  Level level = {.call = node, .graph = called_function(node)};
  if (level.graph == NULL || node->graph != outer.graph) return OK;
  const char *slash = strrchr(node->name, '/');
  const int scope_length = slash != NULL ? (int)(slash + 1 - node->name) : 0;
  Arena *arena = outline->arena;
  TRY_ALLOC(level.path = arena_format(arena, "%s%s%c", outer.path, node->name, CALL_SEPARATOR));
  TRY_ALLOC(level.scope = arena_format(arena, "%s%.*s", outer.scope, scope_length, node->name));
  return VECTOR_PUSH(arena, &outline->levels, level);
}

// A node that can be fetched gives its name to the core nodes that were added for it. So what lies
// in a loop, a branch or an inner model counts as a part of the node that holds it.
static Status note_node(Observer *observer, Node *node, const Value *outputs, int64_t count) {
  Outline *outline = (Outline *)observer;
  if (innermost(outline).call == node) outline->levels.count--;
  const Level level = innermost(outline);
  if (node->graph != level.graph) return OK;
  // An importer's own nodes, such as the loop of a TensorFlow 1 frame, have no name to go by.
  const bool has_name = graph_find_node(node->graph, bytes_of(node->name)) == node;
  for (int32_t i = 0; has_name && i < count; i++) {
    const bool is_array = dtype_size(value_dtype(outputs[i])) > 0;
    if (outputs[i].node->graph != outline->core || !is_array) continue;
    Fetchable fetchable = {.value = outputs[i]};
    TRY_ALLOC(fetchable.tensor =
                  arena_format(outline->arena, "%s%s:%d", level.path, node->name, i));
    TRY(VECTOR_PUSH(outline->arena, &outline->fetchables, fetchable));
  }
  const char *name;
  TRY_ALLOC(name = arena_format(outline->arena, "%s%s", level.scope, node->name));
  while (outline->named_count < outline->core->nodes.count) {
    outline->core->nodes.items[outline->named_count++]->name = name;
  }
  return OK;
}

static Status index_variables(Scope *scope, SEXP handles, Outline *outline) {
  Variable **variables;
  TRY(variables_from_r(scope, handles, &variables));
  for (R_xlen_t i = 0; i < XLENGTH(handles); i++) {
    const Span address = BYTES_OF(variables[i]);
    TRY(map_put(outline->arena, &outline->variables, address, i));
  }
  return OK;
}

// The variables that a node reads, in its bodies too.
static Status find_reads(const Outline *outline, Node *node, Indices *reads) {
  const Variable *variable = value_variable((Value){node, 0});
  const int64_t index = map_get(&outline->variables, BYTES_OF(variable));
  if (index != NOT_FOUND) TRY(VECTOR_PUSH(outline->arena, reads, (int32_t)index + 1));
  for (int32_t b = 0; b < node->body_count; b++) {
    for (int64_t i = 0; i < node->bodies[b]->nodes.count; i++) {
      TRY(find_reads(outline, node->bodies[b]->nodes.items[i], reads));
    }
  }
  return OK;
}

static Status number_outputs(Outline *outline) {
  const Graph *core = outline->core;
  TRY_ALLOC(outline->first_output = ARENA_NEW(outline->arena, int32_t, core->nodes.count + 1));
  for (int64_t id = 0; id < core->nodes.count; id++) {
    outline->first_output[id + 1] = outline->first_output[id] + core->nodes.items[id]->output_count;
  }
  return OK;
}

static int32_t value_number(const Outline *outline, Value value) {
  return outline->first_output[value.node->id] + value.index + 1;
}

static void add_value_numbers(const Outline *outline, SEXP list, R_xlen_t index,
                              const Value *values, int64_t count) {
  int *numbers = INTEGER(list_add_vector(list, index, INTSXP, count));
  for (int64_t i = 0; i < count; i++) numbers[i] = value_number(outline, values[i]);
}

static Status nodes_to_r(const Outline *outline, SEXP columns) {
  const int64_t count = outline->core->nodes.count;
  SEXP names = list_add_vector(columns, 0, STRSXP, count);
  SEXP ops = list_add_vector(columns, 1, STRSXP, count);
  SEXP output_counts = list_add_vector(columns, 2, INTSXP, count);
  SEXP operands = list_add_vector(columns, 3, VECSXP, count);
  SEXP all_reads = list_add_vector(columns, 4, VECSXP, count);
  for (int64_t id = 0; id < count; id++) {
    Node *node = outline->core->nodes.items[id];
    set_text(names, id, node->name);
    set_text(ops, id, node->op_name);
    INTEGER(output_counts)[id] = node->output_count;
    add_value_numbers(outline, operands, id, node->inputs, node->input_count);
    Indices reads = {0};
    TRY(find_reads(outline, node, &reads));
    int *indices = INTEGER(list_add_vector(all_reads, id, INTSXP, reads.count));
    for (int64_t i = 0; i < reads.count; i++) indices[i] = reads.items[i];
  }
  return OK;
}

static void fetchables_to_r(const Outline *outline, SEXP columns) {
  const int64_t count = outline->fetchables.count;
  SEXP tensors = list_add_vector(columns, 0, STRSXP, count);
  SEXP numbers = list_add_vector(columns, 1, INTSXP, count);
  SEXP dtypes = list_add_vector(columns, 2, STRSXP, count);
  SEXP shapes = list_add_vector(columns, 3, VECSXP, count);
  for (int64_t i = 0; i < count; i++) {
    const Fetchable *fetchable = &outline->fetchables.items[i];
    set_text(tensors, i, fetchable->tensor);
    INTEGER(numbers)[i] = value_number(outline, fetchable->value);
    SET_STRING_ELT(dtypes, i, dtype_to_r_char(value_dtype(fetchable->value)));
    SET_VECTOR_ELT(shapes, i, shape_to_r(value_shape(fetchable->value)));
  }
}

// Gives the core graph, in which a value is a number that counts through all nodes' outputs:
//
//   nodes      the feeds first: `name`, `op`, `output_count`, the values that are its `operands`,
//              and the indices of the variables that it `reads`
//   fetchable  the `tensor`, `value`, `dtype` and `shape` of all that a run could ask for
//   results    values
Status entry_model_outline(Scope *scope, SEXP native, SEXP ports, SEXP fetches, SEXP handles) {
  Inference inference;
  Outline outline = {.observer = {.before = enter_call, .after = note_node},
                     .arena = scope_arena(scope)};
  TRY(inference_from_r(scope, native, ports, fetches, &inference));
  TRY(index_variables(scope, handles, &outline));
  TRY(VECTOR_PUSH(outline.arena, &outline.levels, (Level){NULL, inference.source->main, "", ""}));
  TRY(inference_graph(scope, &inference, &outline.observer, &outline.core));
  TRY(number_outputs(&outline));

  SEXP result = scope_keep(scope, NAMED_LIST("nodes", "fetchable", "results"));
  SET_VECTOR_ELT(result, 0, NAMED_LIST("name", "op", "output_count", "operands", "reads"));
  SET_VECTOR_ELT(result, 1, NAMED_LIST("tensor", "value", "dtype", "shape"));
  TRY(nodes_to_r(&outline, VECTOR_ELT(result, 0)));
  fetchables_to_r(&outline, VECTOR_ELT(result, 1));
  add_value_numbers(&outline, result, 2, outline.core->results.items, outline.core->results.count);
  return scope_return(scope, result);
}
