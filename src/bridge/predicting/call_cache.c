// A model's latest prepared calls (R/predict-call.R), by their settings and the layout of their
// data.
//
// They hang on the model's pointer by a weak reference, which serialize() writes as empty. So no
// stored model holds one, and they go when the native side does.
#include "bridge/entry_points.h"
#include "bridge/model/model.h"
#include "bridge/predicting/layout.h"
#include "bridge/predicting/prepared_call.h"
#include "bridge/values.h"

enum { CACHED_CALLS = 32 };
enum { ENTRY_CALL, ENTRY_LAYOUT, ENTRY_ROWS, ENTRY_SETTINGS, ENTRY_FIELDS };
enum { AS_IDENTICAL_DOES = 16 }; // The flags for identical()'s defaults.

// Copies of a model share its `native` side but may differ in the other fields, so a cached call is
// checked against all of them.
enum { MODEL_NATIVE, MODEL_FIELD_COUNT = 6 };

static SEXP model_field(SEXP model, int32_t index) {
  static const char *const NAMES[MODEL_FIELD_COUNT] = {"native",   "inputs",  "outputs",
                                                       "features", "classes", "input_order"};
  static SEXP symbols[MODEL_FIELD_COUNT];
  if (symbols[index] == NULL) symbols[index] = Rf_install(NAMES[index]);
  return R_existsVarInFrame(model, symbols[index]) ? Rf_eval(symbols[index], model) : R_NilValue;
}

// A list with the latest entry first, or NULL.
static SEXP entries_of(SEXP pointer) {
  SEXP reference = TYPEOF(pointer) == EXTPTRSXP ? R_ExternalPtrProtected(pointer) : R_NilValue;
  return TYPEOF(reference) == WEAKREFSXP ? R_WeakRefValue(reference) : R_NilValue;
}

static bool are_identical(SEXP a, SEXP b) {
  return a == b || R_compute_identical(a, b, AS_IDENTICAL_DOES);
}

static bool serves(SEXP entry, SEXP model, SEXP settings, const DataLayout *layout) {
  const double *row_range = REAL_RO(VECTOR_ELT(entry, ENTRY_ROWS));
  bool same = (double)layout->rows >= row_range[0] && (double)layout->rows <= row_range[1] &&
              layout_matches(layout, VECTOR_ELT(entry, ENTRY_LAYOUT)) &&
              are_identical(settings, VECTOR_ELT(entry, ENTRY_SETTINGS));
  for (int32_t i = MODEL_NATIVE + 1; same && i < MODEL_FIELD_COUNT; i++) {
    same = are_identical(model_field(model, i), VECTOR_ELT(entry, ENTRY_FIELDS + i));
  }
  return same;
}

// Gives the result of the call that was kept for them, or NULL if none was.
Status entry_call_run_cached(Scope *scope, SEXP model, SEXP data, SEXP settings) {
  SEXP entries =
      TYPEOF(model) == ENVSXP ? entries_of(model_field(model, MODEL_NATIVE)) : R_NilValue;
  if (entries == R_NilValue) return OK;
  DataLayout layout = {0};
  TRY(layout_of(scope_arena(scope), data, &layout));
  for (int32_t i = 0; i < CACHED_CALLS && VECTOR_ELT(entries, i) != R_NilValue; i++) {
    SEXP entry = VECTOR_ELT(entries, i), call = VECTOR_ELT(entry, ENTRY_CALL);
    if (!serves(entry, model, settings, &layout)) continue;
    bool accepts;
    TRY(prepared_call_accepts(scope, call, data, &accepts));
    if (accepts) return prepared_call_run(scope, call, model, data);
  }
  return OK;
}

// Keeps a prepared call. `row_range` is the least and most rows that it serves; with NULL, it
// serves only as many as these data have.
Status entry_call_keep(Scope *scope, SEXP model, SEXP data, SEXP settings, SEXP call,
                       SEXP row_range) {
  SEXP pointer = model_field(model, MODEL_NATIVE);
  Model *native;
  DataLayout layout = {0};
  TRY(model_from_r(pointer, &native));
  TRY(layout_of(scope_arena(scope), data, &layout));
  if (layout.is_too_large) return OK;
  SEXP entry = scope_keep(scope, Rf_allocVector(VECSXP, ENTRY_FIELDS + MODEL_FIELD_COUNT));
  SET_VECTOR_ELT(entry, ENTRY_CALL, call);
  SET_VECTOR_ELT(entry, ENTRY_LAYOUT, layout_to_r(&layout));
  const double rows = (double)layout.rows;
  const bool is_in_range =
      row_range != R_NilValue && rows >= REAL_ELT(row_range, 0) && rows <= REAL_ELT(row_range, 1);
  double *served = REAL(list_add_vector(entry, ENTRY_ROWS, REALSXP, 2));
  for (int32_t i = 0; i < 2; i++) served[i] = is_in_range ? REAL_ELT(row_range, i) : rows;
  SET_VECTOR_ELT(entry, ENTRY_SETTINGS, settings);
  for (int32_t i = 0; i < MODEL_FIELD_COUNT; i++) {
    SET_VECTOR_ELT(entry, ENTRY_FIELDS + i, model_field(model, i));
  }
  if (entries_of(pointer) == R_NilValue) {
    SEXP empty = scope_keep(scope, Rf_allocVector(VECSXP, CACHED_CALLS));
    R_SetExternalPtrProtected(pointer, R_MakeWeakRef(pointer, empty, R_NilValue, FALSE));
  }
  SEXP entries = entries_of(pointer);
  for (int32_t i = CACHED_CALLS - 1; i > 0; i--) {
    SET_VECTOR_ELT(entries, i, VECTOR_ELT(entries, i - 1));
  }
  SET_VECTOR_ELT(entries, 0, entry);
  return OK;
}
