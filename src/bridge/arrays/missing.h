// Missing values in R's vectors. NaN counts as one, as it does for is.na().
#ifndef THAW_BRIDGE_ARRAYS_MISSING_H
#define THAW_BRIDGE_ARRAYS_MISSING_H

#include <Rinternals.h>
#include <stdbool.h>

// Whether one of `count` elements from `start` on is missing, or is a vector with one that is.
bool range_has_missing(SEXP vector, R_xlen_t start, R_xlen_t count);

// The same for all of a value, which need not be a vector.
bool has_missing(SEXP value);

#endif
