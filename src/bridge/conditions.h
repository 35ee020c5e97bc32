// Statuses as R conditions, and the way from C to the package's R functions.
#ifndef THAW_BRIDGE_CONDITIONS_H
#define THAW_BRIDGE_CONDITIONS_H

#include <Rinternals.h>

#include "base/status.h"

// Frees the status and signals it as a `thaw_error`. It does not return.
void raise_condition(Status status);

// Calls a function of the package's namespace. The arguments must be protected; the result is not.
SEXP call_package_function(const char *name, const SEXP arguments[], int32_t count);

#endif
