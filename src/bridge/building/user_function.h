// A node that runs a user's function: R closures, or C functions that another package registered.
#ifndef THAW_BRIDGE_BUILDING_USER_FUNCTION_H
#define THAW_BRIDGE_BUILDING_USER_FUNCTION_H

#include "bridge/scope.h"

MUST_USE Status user_function_from_r(SEXP spec, Node *node);

#endif
