// The way from predict() straight to a run, for an array that needs no preparing.
#include <math.h>

#include "base/memory.h"
#include "bridge/entry_points.h"
#include "bridge/host.h"
#include "bridge/model.h"
#include "bridge/values.h"

// Its pointer keeps the model's pointer, and so the nodes, alive.
typedef struct {
  Value feed, fetch;
  DType dtype;
  Shape least, most;
} Shortcut;

static SEXP shortcut_tag(void) {
  static SEXP tag = NULL;
  if (tag == NULL) tag = Rf_install("thaw_shortcut");
  return tag;
}

static void finalize(SEXP pointer) {
  memory_free(R_ExternalPtrAddr(pointer));
  R_ClearExternalPtr(pointer);
}

// (model's pointer, one port, one fetch, least sizes, most sizes) -> a shortcut's pointer
Status entry_shortcut_create(Scope *scope, const SEXP args[]) {
  Model *model;
  Request request;
  Tensor input;
  TRY(model_from_r(args[0], &model));
  TRY(request_from_r(scope, model, list_element(args[1], "tensor"), args[2], R_NilValue, &request));
  TRY(port_description(args[1], 0, &input));
  Shortcut shortcut = {.feed = request.feeds[0], .fetch = request.fetches[0], .dtype = input.dtype};
  TRY(shape_from_r(args[3], &shortcut.least));
  TRY(shape_from_r(args[4], &shortcut.most));
  SEXP pointer = scope_keep(scope, R_MakeExternalPtr(NULL, shortcut_tag(), args[0]));
  R_RegisterCFinalizerEx(pointer, finalize, FALSE);
  Shortcut *kept;
  TRY_ALLOC(kept = NEW(Shortcut, 1));
  *kept = shortcut;
  R_SetExternalPtrAddr(pointer, kept);
  return scope_return(scope, pointer);
}

// A sum is NaN if any term is, and becomes vector code. Infinities of both signs go the long way.
static bool may_have_nan(const double *numbers, R_xlen_t count) {
  double sums[8] = {0};
  R_xlen_t i = 0;
  for (; i + 8 <= count; i += 8) {
#pragma GCC unroll 8
    for (int32_t lane = 0; lane < 8; lane++) sums[lane] += numbers[i + lane];
  }
  for (; i < count; i++) sums[0] += numbers[i];
  for (int32_t lane = 1; lane < 8; lane++) sums[0] += sums[lane];
  return isnan(sums[0]);
}

static bool may_have_missing(SEXP x) {
  const R_xlen_t count = XLENGTH(x);
  if (TYPEOF(x) == REALSXP) return may_have_nan(REAL_RO(x), count);
  const int *numbers = INTEGER_RO(x);
  bool missing = false;
  for (R_xlen_t i = 0; i < count; i++) missing |= numbers[i] == NA_INTEGER;
  return missing;
}

static bool suits(const Shortcut *shortcut, SEXP x) {
  if ((TYPEOF(x) != REALSXP && TYPEOF(x) != INTSXP) || Rf_isObject(x) ||
      Rf_getAttrib(x, R_DimNamesSymbol) != R_NilValue) {
    return false;
  }
  SEXP sizes = Rf_getAttrib(x, R_DimSymbol);
  bool fits = Rf_length(sizes) == shortcut->least.rank;
  for (int32_t i = 0; fits && i < shortcut->least.rank; i++) {
    const int size = INTEGER_ELT(sizes, i);
    fits = size >= shortcut->least.dims[i] && size <= shortcut->most.dims[i];
  }
  return fits && !may_have_missing(x);
}

// (a shortcut's pointer or NULL, newdata) -> the result; or NULL, for predict() to go the long way
Status entry_shortcut_take(Scope *scope, const SEXP args[]) {
  const bool is_ours = TYPEOF(args[0]) == EXTPTRSXP && R_ExternalPtrTag(args[0]) == shortcut_tag();
  const Shortcut *shortcut = is_ours ? R_ExternalPtrAddr(args[0]) : NULL;
  if (shortcut == NULL || !suits(shortcut, args[1])) return OK;
  const Request request = {.feeds = &shortcut->feed,
                           .feed_count = 1,
                           .fetches = &shortcut->fetch,
                           .fetch_count = 1,
                           .is_prediction = true};
  Model *model;
  Tensor *ends;
  SEXP result;
  TRY(model_from_r(R_ExternalPtrProtected(args[0]), &model));
  TRY(apply_thread_option());
  TRY(scope_tensors(scope, 2, &ends));
  const Tensor wanted = tensor_description(shortcut->dtype, &UNKNOWN_SHAPE);
  Status status = tensor_from_r(scope, args[1], &wanted, &ends[0]);
  if (status != OK) { // The long way's message names the input.
    status_free(status);
    return OK;
  }
  TRY(model_run(model, &request, &ends[0], &ends[1]));
  TRY(tensor_to_r(scope, &ends[1], INT64_AS_DOUBLE, &result));
  return scope_return(scope, result);
}
