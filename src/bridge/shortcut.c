// The way from predict() straight to a run, for an array that needs no preparing.
#include <math.h>

#include "bridge/entry_points.h"
#include "bridge/model.h"
#include "bridge/values.h"

static bool has_missing(SEXP x) {
  const R_xlen_t count = XLENGTH(x);
  bool missing = false;
  if (TYPEOF(x) == INTSXP) {
    const int *numbers = INTEGER_RO(x);
    for (R_xlen_t i = 0; i < count; i++) missing |= numbers[i] == NA_INTEGER;
  } else {
    const double *numbers = REAL_RO(x);
    for (R_xlen_t i = 0; i < count; i++) missing |= isnan(numbers[i]) != 0;
  }
  return missing;
}

static bool suits(SEXP shortcut, SEXP x) {
  if ((TYPEOF(x) != REALSXP && TYPEOF(x) != INTSXP) || Rf_isObject(x) ||
      Rf_getAttrib(x, R_DimNamesSymbol) != R_NilValue) {
    return false;
  }
  SEXP sizes = Rf_getAttrib(x, R_DimSymbol);
  SEXP least = list_element(shortcut, "least"), most = list_element(shortcut, "most");
  bool fits = Rf_xlength(sizes) == XLENGTH(least);
  for (R_xlen_t i = 0; fits && i < XLENGTH(least); i++) {
    fits =
        INTEGER_ELT(sizes, i) >= REAL_ELT(least, i) && INTEGER_ELT(sizes, i) <= REAL_ELT(most, i);
  }
  return fits && !has_missing(x);
}

// (pointer or NULL, shortcut or NULL, newdata) -> a list of the one result, or NULL
Status entry_model_take_shortcut(Scope *scope, const SEXP args[]) {
  if (args[1] == R_NilValue || !model_is_open(args[0]) || !suits(args[1], args[2])) return OK;
  SEXP values = scope_keep(scope, Rf_allocVector(VECSXP, 1));
  SET_VECTOR_ELT(values, 0, args[2]);
  return model_run_from_r(scope, args[0], list_element(args[1], "ports"), values,
                          list_element(args[1], "fetches"), R_NilValue, INT64_AS_DOUBLE, true);
}
