// What the last operators of a graph show of its outputs' meaning. R/model-meaning.R has the
// terms.
#include "runtime/meaning.h"
#include "bridge/entry_points.h"
#include "bridge/model/requests.h"
#include "bridge/values.h"

static const char *const MEANING_NAMES[] = {
    [MEANING_UNKNOWN] = NULL,
    [MEANING_PROBABILITIES] = "probabilities",
    [MEANING_BINARY_PROBABILITIES] = "binary_probabilities",
    [MEANING_LOGITS] = "logits",
    [MEANING_LINEAR] = "linear",
    [MEANING_VALUES] = "values",
};

// Gives the meaning of each fetch, or NA.
Status entry_model_meanings(Scope *scope, SEXP native, SEXP ports, SEXP fetches) {
  Inference inference;
  Graph *graph;
  Meaning *meanings;
  TRY(inference_from_r(scope, native, ports, fetches, &inference));
  TRY(inference_graph(scope, &inference, NULL, &graph));
  TRY_ALLOC(meanings = ARENA_NEW(scope_arena(scope), Meaning, graph->nodes.count));
  derive_meanings(graph, meanings);
  SEXP result = scope_keep(scope, Rf_allocVector(STRSXP, graph->results.count));
  for (int64_t i = 0; i < graph->results.count; i++) {
    set_text(result, i, MEANING_NAMES[meanings[graph->results.items[i].node->id]]);
  }
  return scope_return(scope, result);
}
