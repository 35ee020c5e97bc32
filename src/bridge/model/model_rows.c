// Which of a model's outputs have independent rows.
#include "bridge/arrays/arrays.h"
#include "bridge/entry_points.h"
#include "bridge/model/requests.h"
#include "bridge/values.h"
#include "ops/control/control.h"
#include "runtime/independence.h"

static const char *const VERDICT_NAMES[] = {
    [VERDICT_MIXED] = "mixed",
    [VERDICT_CONSTANT] = "constant",
    [VERDICT_INDEPENDENT] = "independent",
};

// The scalars whose values are given become constants, which may switch branches or dropout off.
// One that does not suit its port is left for the run to refuse.
static Status set_scalars(Scope *scope, SEXP values, const Inference *inference) {
  for (R_xlen_t i = 0; i < Rf_xlength(values) && i < inference->request.feed_count; i++) {
    const Tensor wanted = inference->inputs[i];
    SEXP value = VECTOR_ELT(values, i);
    if (wanted.shape.rank > 0 || Rf_xlength(value) != 1) continue;
    Status status = tensor_from_r(scope, value, &wanted, &inference->inputs[i]);
    if (status != OK) inference->inputs[i] = wanted;
    TRY(status_if_fatal(status));
  }
  return OK;
}

typedef struct {
  const char *node, *op;
} Cause;

static Status examine(Scope *scope, const Inference *inference, const bool *is_batched,
                      Independence *found, Cause *causes) {
  Graph *graph;
  TRY(inference_graph(scope, inference, NULL, &graph));
  TRY(derive_independence(graph, is_batched, found));
  for (int32_t i = 0; i < inference->request.fetch_count; i++) {
    const Node *cause = found->outputs[i].cause;
    if (cause == NULL) continue;
    if (*cause->name == '\0') cause = inference->request.fetches[i].node;
    causes[i].node = cause->name;
    causes[i].op = cause->op_name;
  }
  return OK;
}

static SEXP found_to_r(Scope *scope, const Independence *found, const Cause *causes,
                       int32_t count) {
  enum { ROWS, NODE, OP, DTYPE, SHAPES, WRITES_STATE, ROW_BYTES };
  SEXP result = scope_keep(
      scope, NAMED_LIST("rows", "node", "op", "dtype", "shape", "writes_state", "row_bytes"));
  for (int32_t column = ROWS; column <= DTYPE; column++) {
    list_add_vector(result, column, STRSXP, count);
  }
  SEXP shapes = list_add_vector(result, SHAPES, VECSXP, count);
  LOGICAL(list_add_vector(result, WRITES_STATE, LGLSXP, 1))[0] = found->writes_state;
  REAL(list_add_vector(result, ROW_BYTES, REALSXP, 1))[0] = (double)found->row_bytes;
  for (int32_t i = 0; i < count; i++) {
    set_text(VECTOR_ELT(result, ROWS), i, VERDICT_NAMES[found->outputs[i].verdict]);
    set_text(VECTOR_ELT(result, NODE), i, causes[i].node);
    set_text(VECTOR_ELT(result, OP), i, causes[i].op);
    SET_STRING_ELT(VECTOR_ELT(result, DTYPE), i, dtype_to_r_char(found->outputs[i].type.dtype));
    SET_VECTOR_ELT(shapes, i, shape_to_r(&found->outputs[i].type.shape));
  }
  return result;
}

// `scalars` has a value or NULL for each feed, and `batched` says which feeds hold rows. Gives, for
// each fetch, the verdict on its `rows`, the `node` and `op` that mix them, and its `dtype` and
// `shape`; then `writes_state` and `row_bytes`.
Status entry_model_rows(Scope *scope, SEXP native, SEXP ports, SEXP scalars, SEXP fetches,
                        SEXP batched, SEXP mode) {
  Arena *arena = scope_arena(scope);
  Inference inference;
  Independence found = {0};
  Cause *causes;
  bool *is_batched;
  TRY(inference_from_r(scope, native, ports, fetches, &inference));
  TRY(mode_kind_from_name(text_at(mode, 0), &inference.request.mode.kind));
  TRY(set_scalars(scope, scalars, &inference));
  const int32_t count = inference.request.fetch_count;
  TRY_ALLOC(found.outputs = ARENA_NEW(arena, OutputRows, count));
  TRY_ALLOC(causes = ARENA_NEW(arena, Cause, count));
  TRY_ALLOC(is_batched = ARENA_NEW(arena, bool, inference.request.feed_count));
  for (int32_t i = 0; i < inference.request.feed_count && i < Rf_length(batched); i++) {
    is_batched[i] = LOGICAL_ELT(batched, i) == TRUE;
  }
  TRY(examine(scope, &inference, is_batched, &found, causes));
  return scope_return(scope, found_to_r(scope, &found, causes, count));
}
