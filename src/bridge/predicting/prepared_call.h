// Applies a prepared call (R/predict-call.R) to data. It only carries out what R has decided.
#ifndef THAW_BRIDGE_PREDICTING_PREPARED_CALL_H
#define THAW_BRIDGE_PREDICTING_PREPARED_CALL_H

#include "bridge/scope.h"

// Whether `data`, which are of the call's layout, also have the scalars that it was prepared for.
MUST_USE Status prepared_call_accepts(Scope *scope, SEXP pointer, SEXP data, bool *accepts);

// Returns the call's result from the scope. `model` is R's object.
MUST_USE Status prepared_call_run(Scope *scope, SEXP pointer, SEXP model, SEXP data);

#endif
