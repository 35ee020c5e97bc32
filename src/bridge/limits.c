// The limits that R code enforces.
#include "base/limits.h"

#include "bridge/entry_points.h"
#include "bridge/values.h"

// Gives a named list of integers.
Status entry_limits(Scope *scope) {
  static const int VALUES[] = {MAX_SHARDS, MAX_KERAS_GROWTH, MAX_JSON_DEPTH, MAX_CARRIED_BYTES,
                               MAX_LOCK_SECONDS};
  SEXP limits = scope_keep(
      scope, NAMED_LIST("shards", "keras_growth", "json_depth", "carried_bytes", "lock_seconds"));
  for (R_xlen_t i = 0; i < XLENGTH(limits); i++) {
    SET_VECTOR_ELT(limits, i, Rf_ScalarInteger(VALUES[i]));
  }
  return scope_return(scope, limits);
}
