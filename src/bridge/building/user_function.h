// A node that runs a user's function: R closures, or C functions that another package registered.
#ifndef THAW_BRIDGE_BUILDING_USER_FUNCTION_H
#define THAW_BRIDGE_BUILDING_USER_FUNCTION_H

#include "bridge/scope.h"
#include "ops/core/user.h"

typedef struct {
  UserFunction function;
  SEXP spec; // The `user` of a fragment's node, borrowed.
} HostedFunction;

// What `forward` and `backward` pass through scope_protect_jumps().
typedef struct {
  const HostedFunction *hosted;
  const Call *call;
  bool is_backward;
} HostedCall;

MUST_USE Status user_function_from_r(SEXP spec, Node *node);

#endif
