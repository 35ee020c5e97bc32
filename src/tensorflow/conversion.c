#include "tensorflow/conversion.h"

#include "base/host.h"
#include "lowering/node.h"
#include "tensorflow/slots.h"
#include "tensorflow/weights.h"

// Built-in converters replace nothing, so several can take one node.
typedef enum { TAKEN_BY_NONE, TAKEN_BY_BUILT_IN, TAKEN_BY_USER } Taker;

typedef struct {
  Taker taker;
  bool is_needed;
  bool is_inner; // It lies inside some match, which may or may not be accepted.
  int32_t uses;  // Those outside accepted matches, counted through Identity nodes.
  NodeTypes types;
} NodeRecord;

struct GraphRecord {
  const Graph *graph;
  Value *origins;
  NodeRecord *nodes;
  NodeList roots; // The nodes that are needed, and whose op some pattern starts with.
};

static GraphRecord *find_graph(const Conversion *c, const Graph *graph) {
  const int64_t index = map_get(&c->record_indices, BYTES_OF(graph));
  return index == NOT_FOUND ? NULL : c->records.items[index];
}

// NULL for a node that the request does not need.
static NodeRecord *find_node(const Conversion *c, const Node *node) {
  const GraphRecord *record = find_graph(c, node->graph);
  return record != NULL && record->nodes[node->id].is_needed ? &record->nodes[node->id] : NULL;
}

// For a node of a match.
static NodeRecord *node_record(const Conversion *c, const Node *node) {
  return &find_graph(c, node->graph)->nodes[node->id];
}

const NodeTypes *conversion_types(const Conversion *c, const Node *node) {
  return &node_record(c, node)->types;
}

static void count_use(const GraphRecord *record, Value value) {
  const Node *origin = record->origins[value.node->id].node;
  if (origin != NULL) record->nodes[origin->id].uses++;
}

// `caller` is NULL for the main graph.
static Status add_graph(Conversion *c, const Graph *graph, const Node *caller) {
  if (graph == NULL || graph->is_built || find_graph(c, graph) != NULL) return OK;
  Arena *arena = &c->memory.arena;
  const bool is_main = caller == NULL;
  const int32_t cut_count = is_main ? c->request->feed_count : 0;
  GraphRecord *record;
  TRY_ALLOC(record = ARENA_NEW(arena, GraphRecord, 1));
  record->graph = graph;
  TRY_ALLOC(record->nodes = ARENA_NEW(arena, NodeRecord, graph->nodes.count));
  TRY(pattern_trace(graph, node_is_identity, c->request->feeds, cut_count, arena,
                    &record->origins));
  const Value *results = is_main ? c->request->fetches : graph->results.items;
  const int64_t result_count = is_main ? c->request->fetch_count : graph->results.count;
  for (int64_t i = 0; i < result_count; i++) count_use(record, results[i]);
  TRY(VECTOR_PUSH(arena, &c->records, record));
  const Span address = {(const uint8_t *)&record->graph, sizeof graph};
  return map_put(arena, &c->record_indices, address, c->records.count - 1);
}

// The body of a TensorFlow 1 loop has no nodes of its own.
static Status add_functions(Conversion *c, const Node *caller) {
  for (int32_t i = 0; i < caller->body_count; i++) {
    if (caller->bodies[i]->nodes.count > 0) TRY(add_graph(c, caller->bodies[i], caller));
  }
  for (int32_t i = 0; i < caller->attr_count; i++) {
    const Attr *attr = &caller->attrs[i];
    for (int64_t k = 0; attr->kind == ATTR_FUNCTION && k < attr->count; k++) {
      const char *name = (const char *)attr->strings[k].data;
      TRY(add_graph(c, module_find_function(&c->source->module, name), caller));
    }
  }
  return OK;
}

static Status find_needed(Conversion *c) {
  NodeList needed = {0};
  TRY(find_reachable(c->request, &c->memory.arena, &needed));
  TRY(add_graph(c, c->source->main, NULL));
  // A function's nodes come after its caller.
  for (int64_t i = 0; i < needed.count; i++) {
    const Node *node = needed.items[i];
    const GraphRecord *record = find_graph(c, node->graph);
    if (record == NULL) continue;
    TRY(add_functions(c, node));
    record->nodes[node->id].is_needed = true;
    c->has_variables = c->has_variables || node_is_variable(node);
    const bool is_looked_through = record->origins[node->id].node != node;
    for (int32_t k = 0; k < node->input_count && !is_looked_through; k++) {
      count_use(record, node->inputs[k]);
    }
  }
  return OK;
}

// `known` keeps the answer for each op.
static Status starts_pattern(Conversion *c, Map *known, const Node *node, bool *starts) {
  const int64_t answer = map_get(known, bytes_of(node->op_name));
  *starts = answer == true;
  if (answer != NOT_FOUND) return OK;
  for (int32_t i = 0; i < c->converter_count; i++) {
    *starts = *starts || pattern_can_start_at(&c->converters[i].pattern, node);
  }
  return map_put(&c->memory.arena, known, bytes_of(node->op_name), *starts);
}

static Status find_roots(Conversion *c) {
  Map known = {0};
  for (int64_t g = 0; g < c->records.count; g++) {
    GraphRecord *record = c->records.items[g];
    for (int64_t id = 0; id < record->graph->nodes.count; id++) {
      Node *node = record->graph->nodes.items[id];
      bool starts = false;
      if (record->nodes[id].is_needed) TRY(starts_pattern(c, &known, node, &starts));
      if (starts) TRY(VECTOR_PUSH(&c->memory.arena, &record->roots, node));
    }
  }
  return OK;
}

static Taker taker_of(const Converter *converter) {
  return converter->is_built_in ? TAKEN_BY_BUILT_IN : TAKEN_BY_USER;
}

// A pattern cannot look inside a node that was replaced.
static bool find_match(const GraphRecord *record, const Converter *converter, Node *root,
                       Match *match) {
  const Pattern *pattern = &converter->pattern;
  const NodeRecord *own = &record->nodes[root->id];
  const bool is_free = own->taker == TAKEN_BY_NONE ||
                       (own->taker == TAKEN_BY_BUILT_IN && taker_of(converter) == own->taker);
  if (!own->is_needed || !is_free || root->replacement != NULL ||
      !pattern_match(pattern, root, record->origins, match)) {
    return false;
  }
  for (int32_t i = 1; i < pattern->term_count; i++) {
    const Term *term = &pattern->terms[i];
    if (term->kind != TERM_OP || term->input_count == UNKNOWN) continue;
    if (match->captures[i].value.node->replacement != NULL) return false;
  }
  return true;
}

// Takes the root, and each inner node that neither its replacement nor any other node uses.
static void take(const GraphRecord *record, const Converter *converter, const Match *match) {
  const Node *root = match->captures[0].value.node, *replacement = root->replacement;
  if (record->nodes[root->id].taker != TAKEN_BY_NONE) return;
  record->nodes[root->id].taker = taker_of(converter);
  for (int32_t i = 0; replacement != NULL && i < replacement->input_count; i++) {
    count_use(record, replacement->inputs[i]);
  }
  for (int32_t i = 1; i < converter->pattern.term_count;) {
    const Term *term = &converter->pattern.terms[i];
    const bool is_left = term->kind != TERM_OP || (replacement == NULL && term->input_count < 0);
    NodeRecord *inner = is_left ? NULL : &record->nodes[match->captures[i].value.node->id];
    const bool is_unused = inner != NULL && --inner->uses == 0;
    if (is_unused) inner->taker = taker_of(converter);
    i = is_unused ? i + 1 : term->end;
  }
}

static bool has_weight(const Converter *converter, const Match *match) {
  for (int32_t i = 0; i < converter->pattern.term_count; i++) {
    const bool is_constant = bytes_equal(converter->pattern.terms[i].names, bytes_of("Const"));
    if (is_constant && can_be_weight(match->captures[i].value.node)) return true;
  }
  return false;
}

static Status try_converter(Conversion *c, const GraphRecord *record, int32_t index, Node *root) {
  const Converter *converter = &c->converters[index];
  Match match;
  if (!find_match(record, converter, root, &match)) return OK;
  bool is_accepted;
  if (converter->is_built_in) {
    is_accepted = converter->use == 0 || (!c->has_variables && has_weight(converter, &match));
  } else {
    TRY(c->offer(c, index, &match));
    is_accepted = root->replacement != NULL;
  }
  if (is_accepted) take(record, converter, &match);
  return OK;
}

static Status mark_inner(Conversion *c, const GraphRecord *record, int32_t index, Node *root) {
  const Pattern *pattern = &c->converters[index].pattern;
  Match match;
  if (!find_match(record, &c->converters[index], root, &match)) return OK;
  for (int32_t i = 1; i < pattern->term_count; i++) {
    if (pattern->terms[i].kind != TERM_OP) continue;
    node_record(c, match.captures[i].value.node)->is_inner = true;
  }
  return OK;
}

typedef Status Attempt(Conversion *c, const GraphRecord *record, int32_t converter, Node *root);

static Status attempt_everywhere(Conversion *c, Attempt *attempt) {
  const Module *module = &c->source->module;
  for (int32_t converter = 0; converter < c->converter_count; converter++) {
    for (int64_t g = 0; g < module->graphs.count; g++) {
      const GraphRecord *record = find_graph(c, module->graphs.items[g]);
      if (record == NULL) continue;
      TRY(host_check_interrupt(record->roots.count));
      for (int64_t i = 0; i < record->roots.count; i++) {
        TRY(attempt(c, record, converter, record->roots.items[i]));
      }
    }
  }
  return OK;
}

// A function may be called several times, and then only what the calls agree on is known.
static Status note_types(Conversion *c, const Value *values, int64_t count, Tensor **types) {
  const bool is_first = *types == NULL;
  if (is_first) TRY_ALLOC(*types = ARENA_NEW(&c->memory.arena, Tensor, count));
  for (int64_t i = 0; i < count; i++) {
    const Tensor seen = dereferenced_type(values[i]);
    Tensor *known = &(*types)[i];
    if (is_first || known->dtype == DTYPE_UNKNOWN) {
      *known = dtype_is_integer(seen.dtype) ? seen : tensor_describe(&seen);
      if (tensor_has_data(known)) TRY(module_keep_tensor(&c->memory, known));
    } else if (!tensor_has_data(known) || !tensor_has_data(&seen) ||
               !tensor_identical(known, &seen)) {
      *known = tensor_describe(known);
      known->shape = shape_join(&known->shape, &seen.shape);
    }
  }
  return OK;
}

// An op that thaw lacks is converted at once if it can be, so that the shapes after it are known.
static Status before_node(Observer *observer, Node *node, const Value *inputs) {
  Conversion *c = (Conversion *)observer;
  NodeRecord *own = find_node(c, node);
  if (own == NULL) return OK;
  TRY(note_types(c, inputs, node->input_count, &own->types.inputs));
  if (node->translator != NULL || own->is_inner) return OK;
  for (int32_t i = 0; i < c->converter_count; i++) {
    TRY(try_converter(c, find_graph(c, node->graph), i, node));
  }
  own->taker = TAKEN_BY_USER;
  return OK;
}

static Status after_node(Observer *observer, Node *node, const Value *outputs, int64_t count) {
  Conversion *c = (Conversion *)observer;
  NodeRecord *own = find_node(c, node);
  if (own == NULL || count == 0) return OK;
  if (own->types.outputs == NULL) own->types.output_count = count;
  return count == own->types.output_count ? note_types(c, outputs, count, &own->types.outputs) : OK;
}

static Status infer_types(Conversion *c) {
  Tensor *outputs;
  TRY_ALLOC(outputs = ARENA_NEW(&c->memory.arena, Tensor, c->request->fetch_count));
  TRY(attempt_everywhere(c, mark_inner));
  c->observer = (Observer){.before = before_node, .after = after_node};
  return infer_shapes(c->source, c->request, c->inputs, &c->observer, outputs);
}

Status conversion_run(Conversion *c) {
  bool needs_types = false;
  for (int32_t i = 0; i < c->converter_count; i++) {
    needs_types = needs_types || !c->converters[i].is_built_in;
  }
  TRY(find_needed(c));
  TRY(find_roots(c));
  if (needs_types) TRY(infer_types(c));
  TRY(attempt_everywhere(c, try_converter));
  if (c->has_variables) return OK;
  uint32_t uses = 0;
  for (int32_t i = 0; i < c->converter_count; i++) uses |= c->converters[i].use;
  return find_frozen_weights(c->source, c->request, uses, &c->memory.arena, &c->weights,
                             &c->statistics);
}

void conversion_free(Conversion *c) {
  module_free(&c->memory);
}
