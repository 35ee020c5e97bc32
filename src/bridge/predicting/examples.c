// What R needs to encode a data frame as serialized tf.Example records.
#include "ops/text/examples.h"
#include "bridge/arrays/arrays.h"
#include "bridge/entry_points.h"
#include "bridge/model/requests.h"
#include "bridge/values.h"
#include "ops/text/examples_writer.h"

typedef struct {
  Feature feature;
  bool has_default;
  Value output; // The first of its outputs.
} Wanted;

typedef struct {
  Observer observer;
  Arena *arena;
  VECTOR(Wanted) wanted;
} FeatureObserver;

static Status note_feature(FeatureObserver *finder, Feature feature, Value fallback, Value output) {
  const bool has_default = feature.kind == FEATURE_DENSE && shape_is_known(&feature.shape) &&
                           tensor_count(value_type(fallback)) != 0;
  TRY_ALLOC(feature.key.data = (const uint8_t *)arena_text(finder->arena, feature.key));
  return VECTOR_PUSH(finder->arena, &finder->wanted, (Wanted){feature, has_default, output});
}

static Status note_features(Observer *observer, Node *node, const Value *outputs, int64_t count) {
  if (count == 0 || node->translator == NULL || strncmp(node->op_name, "Parse", 5) != 0) return OK;
  // The outputs for one record are cut from those for a batch.
  Node *parser = outputs[0].node;
  if (parser->op != &OP_PARSE_EXAMPLES && parser->input_count > 0) parser = parser->inputs[0].node;
  if (parser->op != &OP_PARSE_EXAMPLES) return OK;
  const ExampleParams *params = parser->params;
  if (params->reads_context) return OK;
  Value output = {parser, 0};
  for (int32_t i = 0; i < params->count; i++) {
    TRY(note_feature((FeatureObserver *)observer, params->features[i], parser->inputs[i + 1],
                     output));
    output.index += feature_output_count(&params->features[i]);
  }
  return OK;
}

// For each node, a flag for each of its outputs; or NULL if none is used.
typedef bool *OutputUse;

static Status mark_used(Arena *arena, OutputUse *uses, const Value *values, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    const Node *node = values[i].node;
    if (uses[node->id] == NULL) {
      TRY_ALLOC(uses[node->id] = ARENA_NEW(arena, bool, node->output_count));
    }
    if (values[i].index < node->output_count) uses[node->id][values[i].index] = true;
  }
  return OK;
}

static Status find_uses(const Graph *graph, Arena *arena, OutputUse **uses) {
  TRY_ALLOC(*uses = ARENA_NEW(arena, OutputUse, graph->nodes.count));
  TRY(mark_used(arena, *uses, graph->results.items, graph->results.count));
  for (int64_t id = graph->nodes.count - 1; id >= 0; id--) {
    const Node *node = graph->nodes.items[id];
    if ((*uses)[id] == NULL && !node->has_effects) continue;
    TRY(mark_used(arena, *uses, node->inputs, node->input_count));
  }
  return OK;
}

// What is parsed inside a branch or a loop counts as used.
static bool is_used(const Wanted *wanted, const Graph *graph, const OutputUse *uses) {
  if (wanted->output.node->graph != graph) return true;
  const bool *flags = uses[wanted->output.node->id];
  for (int32_t i = 0; flags != NULL && i < feature_output_count(&wanted->feature); i++) {
    if (flags[wanted->output.index + i]) return true;
  }
  return false;
}

// Gives, for each feature that the fetches parse: its `name`, `dtype`, `size` (NA if it may have
// any), whether it `has_default`, and whether it `is_used`.
Status entry_example_features(Scope *scope, SEXP native, SEXP ports, SEXP fetches) {
  Inference inference;
  Graph *graph;
  OutputUse *uses;
  TRY(inference_from_r(scope, native, ports, fetches, &inference));
  FeatureObserver finder = {.observer.after = note_features, .arena = scope_arena(scope)};
  TRY(inference_graph(scope, &inference, &finder.observer, &graph));
  TRY(find_uses(graph, scope_arena(scope), &uses));

  const int64_t count = finder.wanted.count;
  SEXP result = scope_keep(scope, NAMED_LIST("name", "dtype", "size", "has_default", "is_used"));
  SEXP names = list_add_vector(result, 0, STRSXP, count);
  SEXP dtypes = list_add_vector(result, 1, STRSXP, count);
  SEXP sizes = list_add_vector(result, 2, REALSXP, count);
  SEXP defaults = list_add_vector(result, 3, LGLSXP, count);
  SEXP used = list_add_vector(result, 4, LGLSXP, count);
  for (int64_t i = 0; i < count; i++) {
    const Feature *feature = &finder.wanted.items[i].feature;
    const int64_t size = feature->kind == FEATURE_DENSE ? shape_count(&feature->shape) : UNKNOWN;
    set_text(names, i, (const char *)feature->key.data);
    SET_STRING_ELT(dtypes, i, dtype_to_r_char(feature->dtype));
    REAL(sizes)[i] = size == UNKNOWN ? NA_REAL : (double)size;
    LOGICAL(defaults)[i] = finder.wanted.items[i].has_default;
    LOGICAL(used)[i] = is_used(&finder.wanted.items[i], graph, uses);
  }
  return scope_return(scope, result);
}

// `features` has each feature's values, and `lengths` how many of them are in each record. Gives a
// list of raw vectors.
Status entry_examples_encode(Scope *scope, SEXP names, SEXP dtypes, SEXP features, SEXP lengths,
                             SEXP record_count) {
  const R_xlen_t count = XLENGTH(names);
  const Tensor counts = tensor_description(DTYPE_INT64, &SHAPE(UNKNOWN));
  FeatureColumn *columns;
  Tensor *held;
  TRY_ALLOC(columns = ARENA_NEW(scope_arena(scope), FeatureColumn, count));
  TRY(scope_tensors(scope, 2 * count + 1, &held));
  for (R_xlen_t i = 0; i < count; i++, held += 2) {
    const char *name = text_at(names, i);
    const Tensor values = tensor_description(dtype_from_name(text_at(dtypes, i)), &SHAPE(UNKNOWN));
    TRY(status_context(tensor_from_r(scope, VECTOR_ELT(features, i), &values, &held[0]),
                       "Can't use column `%s`.", name));
    TRY(tensor_from_r(scope, VECTOR_ELT(lengths, i), &counts, &held[1]));
    columns[i] = (FeatureColumn){bytes_of(name), held[0], held[1]};
  }
  TRY(examples_encode(columns, count, Rf_asInteger(record_count), held));
  SEXP records = scope_keep(scope, Rf_allocVector(VECSXP, tensor_count(held)));
  for (R_xlen_t i = 0; i < XLENGTH(records); i++) {
    SET_VECTOR_ELT(records, i, bytes_to_raw(held->strings[i]));
  }
  return scope_return(scope, records);
}
