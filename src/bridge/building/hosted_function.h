// A user's function as the engine calls it: R closures, or C that another package registered.
#ifndef THAW_BRIDGE_BUILDING_HOSTED_FUNCTION_H
#define THAW_BRIDGE_BUILDING_HOSTED_FUNCTION_H

#include "bridge/scope.h"
#include "ops/core/user.h"

typedef struct {
  UserFunction function;
  SEXP spec, state; // The `user` of a fragment's node, and its `state`. Both are borrowed.
  bool is_native;
} HostedFunction;

// What `forward` and `backward` pass through scope_protect_jumps().
typedef struct {
  const HostedFunction *hosted;
  const Call *call;
  bool is_backward;
} HostedCall;

#endif
