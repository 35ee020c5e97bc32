#include "bridge/arrays/missing.h"

#include <R_ext/Utils.h>
#include <math.h>
#include <stdint.h>

#include "bridge/arrays/magnitudes.h"

static bool has_nan(const double *numbers, R_xlen_t count) {
  return isnan(sum_of_magnitudes(numbers, count));
}

static bool has_missing_integer(const int *numbers, R_xlen_t count) {
  bool found = false;
  for (R_xlen_t i = 0; i < count; i++) found |= numbers[i] == NA_INTEGER;
  return found;
}

// bit64 keeps an int64 in a double's bits, and takes the most negative one for NA.
static bool has_missing_integer64(const int64_t *numbers, R_xlen_t count) {
  bool found = false;
  for (R_xlen_t i = 0; i < count; i++) found |= numbers[i] == INT64_MIN;
  return found;
}

static bool has_missing_item(SEXP vector, R_xlen_t start, R_xlen_t count) {
  const bool is_text = TYPEOF(vector) == STRSXP;
  if (!is_text) R_CheckStack();
  for (R_xlen_t i = start; i < start + count; i++) {
    if (is_text ? STRING_ELT(vector, i) == NA_STRING : has_missing(VECTOR_ELT(vector, i))) {
      return true;
    }
  }
  return false;
}

bool range_has_missing(SEXP vector, R_xlen_t start, R_xlen_t count) {
  if (count == 0) return false;
  switch (TYPEOF(vector)) {
  case LGLSXP: return has_missing_integer(LOGICAL_RO(vector) + start, count);
  case INTSXP: return has_missing_integer(INTEGER_RO(vector) + start, count);
  case REALSXP:
    return Rf_inherits(vector, "integer64")
               ? has_missing_integer64((const int64_t *)REAL_RO(vector) + start, count)
               : has_nan(REAL_RO(vector) + start, count);
  case CPLXSXP: return has_nan((const double *)(COMPLEX_RO(vector) + start), 2 * count);
  case STRSXP:
  case VECSXP: return has_missing_item(vector, start, count);
  default: return false;
  }
}

bool has_missing(SEXP value) {
  return Rf_isVector(value) && range_has_missing(value, 0, XLENGTH(value));
}
