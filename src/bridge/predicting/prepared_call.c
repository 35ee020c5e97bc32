#include "bridge/predicting/prepared_call.h"

#include "base/memory.h"
#include "bridge/conditions.h"
#include "bridge/entry_points.h"
#include "bridge/fields.h"
#include "bridge/model/model.h"
#include "bridge/pointers.h"
#include "bridge/predicting/selection.h"
#include "bridge/values.h"

// Its pointer keeps R's list alive, and with that the native model and every SEXP here.
typedef struct {
  Arena arena;
  SEXP spec, outputs, has_rows, scalars;
  SEXP detour;                             // The name of one of the package's functions, or NULL.
  SEXP encode, decode, row_names, present; // Functions, or NULL.
  bool unwraps;
  Selection *selections;
  R_xlen_t selection_count;
  Run run;
} PreparedCall;

static void finalize(SEXP pointer) {
  PreparedCall *call = pointer_take(pointer);
  if (call != NULL) arena_free(&call->arena);
  memory_free(call);
}

static PointerKind call_kind = {.name = "thaw_prepared_call", .finalize = finalize};

// Gives a prepared call's pointer.
Status entry_call_create(Scope *scope, SEXP spec) {
  SEXP selections, pointer = pointer_create(scope, &call_kind, spec);
  PreparedCall *call;
  RunFields run;
  TRY_ALLOC(call = NEW(PreparedCall, 1));
  R_SetExternalPtrAddr(pointer, call);
  call->spec = spec;
  TRY(READ_FIELDS(
      spec, "prepared call", OPTIONAL_FIELD(selections), OPTIONAL_MEMBER(call, encode),
      OPTIONAL_MEMBER(&run, native), OPTIONAL_MEMBER(&run, ports), OPTIONAL_MEMBER(&run, fetches),
      OPTIONAL_MEMBER(&run, targets), OPTIONAL_MEMBER(&run, int64), OPTIONAL_MEMBER(&run, mode),
      OPTIONAL_MEMBER(call, decode), OPTIONAL_MEMBER(call, outputs), OPTIONAL_MEMBER(call, detour),
      OPTIONAL_MEMBER(call, row_names), OPTIONAL_MEMBER(call, has_rows),
      OPTIONAL_MEMBER(call, unwraps), OPTIONAL_MEMBER(call, present),
      OPTIONAL_MEMBER(call, scalars), R_FIELD(row_range), R_FIELD(row_counts), R_FIELD(batching),
      R_FIELD(conversions), R_FIELD(settings), R_FIELD(prepare)));
  // A call that only converts the data has a detour and nothing to run.
  if (selections != R_NilValue || call->detour == R_NilValue) {
    TRY(require_fields(spec, "prepared call", "selections native ports fetches int64 mode"));
    call->selection_count = XLENGTH(selections);
    TRY(selections_from_r(&call->arena, selections, &call->selections));
    TRY(run_from_r(&call->arena, &run, &call->run));
  }
  return scope_return(scope, pointer);
}

static Status call_from_r(SEXP pointer, const PreparedCall **call) {
  *call = pointer_address(pointer, &call_kind);
  return *call != NULL ? OK : fail(ERROR_UNAVAILABLE, "The call is not prepared.");
}

Status prepared_call_accepts(Scope *scope, SEXP pointer, SEXP data, bool *accepts) {
  const PreparedCall *call;
  TRY(call_from_r(pointer, &call));
  *accepts = true;
  for (R_xlen_t i = 0; i < Rf_xlength(call->scalars) && *accepts; i++) {
    SEXP expected = VECTOR_ELT(call->scalars, i), found;
    if (expected == R_NilValue) continue;
    TRY(selections_gather(scope, &call->selections[i], 1, data, R_NilValue, &found));
    *accepts = Rf_xlength(VECTOR_ELT(found, 0)) == 1 &&
               Rf_asReal(VECTOR_ELT(found, 0)) == Rf_asReal(expected);
  }
  return OK;
}

// Every value that gets here is a vector or a list, which evaluates to itself.
static SEXP apply(Scope *scope, SEXP function, SEXP value) {
  if (function == R_NilValue) return value;
  SEXP result = Rf_eval(PROTECT(Rf_lang2(function, value)), R_BaseEnv);
  UNPROTECT(1);
  return scope_keep(scope, result);
}

static Status run_rows(Scope *scope, const PreparedCall *call, SEXP model, SEXP data, SEXP rows,
                       SEXP *outputs) {
  SEXP values, arrays;
  TRY(selections_gather(scope, call->selections, call->selection_count, data, rows, &values));
  TRY(run_on_values(scope, &call->run, apply(scope, call->encode, values), &arrays));
  if (arrays == R_NilValue) {
    call_package_function("abort_unknown_call_ops", (SEXP[]){model, call->spec}, 2);
  }
  *outputs = apply(scope, call->decode, arrays);
  return OK;
}

// The outputs are new, so they can be changed in place.
static void name_rows(Scope *scope, const PreparedCall *call, SEXP names, SEXP outputs) {
  for (R_xlen_t i = 0; i < XLENGTH(outputs) && names != R_NilValue; i++) {
    SEXP output = VECTOR_ELT(outputs, i);
    const int rank = Rf_length(Rf_getAttrib(output, R_DimSymbol));
    const bool is_batch = LOGICAL_ELT(call->has_rows, i) && (rank > 0 || TYPEOF(output) == VECSXP);
    if (!is_batch || Rf_nrows(output) != XLENGTH(names)) continue;
    if (rank == 0) {
      Rf_setAttrib(output, R_NamesSymbol, names);
    } else {
      SEXP labels = scope_keep(scope, Rf_allocVector(VECSXP, rank));
      SET_VECTOR_ELT(labels, 0, names);
      Rf_setAttrib(output, R_DimNamesSymbol, labels);
    }
  }
}

Status prepared_call_run(Scope *scope, SEXP pointer, SEXP model, SEXP data) {
  const PreparedCall *call;
  // A user's function may prepare other calls meanwhile, and push this one out of the cache.
  TRY(call_from_r(scope_keep(scope, pointer), &call));
  SEXP outputs;
  if (call->detour == R_NilValue) {
    TRY(run_rows(scope, call, model, data, R_NilValue, &outputs));
    if (!call->unwraps) Rf_setAttrib(outputs, R_NamesSymbol, call->outputs);
  } else {
    const SEXP arguments[] = {call->spec, pointer, model, data};
    outputs = scope_keep(scope, call_package_function(text_at(call->detour, 0), arguments, 4));
  }
  if (call->row_names != R_NilValue) {
    name_rows(scope, call, apply(scope, call->row_names, data), outputs);
  }
  SEXP result = call->unwraps ? VECTOR_ELT(outputs, 0) : outputs;
  return scope_return(scope, apply(scope, call->present, result));
}

// Gives the call's result.
Status entry_call_run(Scope *scope, SEXP pointer, SEXP model, SEXP data) {
  return prepared_call_run(scope, pointer, model, data);
}

// Gives the named list of outputs for `rows`, or for all rows if that is NULL.
Status entry_call_run_rows(Scope *scope, SEXP pointer, SEXP model, SEXP data, SEXP rows) {
  const PreparedCall *call;
  SEXP outputs;
  TRY(call_from_r(pointer, &call));
  TRY(run_rows(scope, call, model, data, rows, &outputs));
  Rf_setAttrib(outputs, R_NamesSymbol, call->outputs);
  return scope_return(scope, outputs);
}
