// The `state` of a variable's handle: a raw vector that owns the variable, and whose bytes are the
// variable's stored form, made when they are asked for. It comes back from unserialize() as a plain
// raw vector. All of thaw's use of ALTREP is here.
#ifndef THAW_BRIDGE_VARIABLES_VARIABLE_STATE_H
#define THAW_BRIDGE_VARIABLES_VARIABLE_STATE_H

#include <R_ext/Rdynload.h>
#include <Rinternals.h>

#include "variables/variable.h"

void register_variable_state(DllInfo *library);

// Retains the variable. The result is not protected.
SEXP variable_state_create(Variable *variable);

// The variable, borrowed, or NULL if this is any other value.
Variable *variable_in_state(SEXP state);

#endif
