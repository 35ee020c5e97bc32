// The R handle of a variable: an environment of class `thaw_variable`. Each variable has exactly
// one, so that what shares a variable still does after unserialize().
#ifndef THAW_BRIDGE_VARIABLES_VARIABLE_H
#define THAW_BRIDGE_VARIABLES_VARIABLE_H

#include "bridge/scope.h"
#include "variables/variable.h"

// The variable is borrowed from the handle, and rebuilt first if that has been unserialized.
// It may allocate, and so jump.
MUST_USE Status variable_from_r(SEXP handle, Variable **variable);

// The handle of a new variable that shares the tensor.
MUST_USE Status tensor_to_variable(Scope *scope, const char *name, const Tensor *value,
                                   SEXP *handle);

// The handle of a new variable whose value is read from the checkpoint when it is first needed.
// If it is in slices there, they are its parts.
MUST_USE Status stored_variable_to_r(Scope *scope, Checkpoint *checkpoint,
                                     const StoredTensor *stored, SEXP *handle);

// Renames both the handle and its variable, and the parts with it.
MUST_USE Status handle_rename(Scope *scope, SEXP handle, const char *name);

// The variables of a list of handles, borrowed, in an array of the scope's.
MUST_USE Status variables_from_r(Scope *scope, SEXP handles, Variable ***variables);

#endif
