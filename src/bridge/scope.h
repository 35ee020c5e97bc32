// The lifetime of one call from R. What is deferred on a scope is released however the call ends,
// so an entry point may use any of R's API. Code that the engine calls back may not, except
// through scope_protect_jumps().
#ifndef THAW_BRIDGE_SCOPE_H
#define THAW_BRIDGE_SCOPE_H

#include <Rinternals.h>

#include "base/arena.h"
#include "graph/graph.h"

typedef struct Scope Scope;

// Gives its result with scope_return(), or else R gets NULL.
typedef Status EntryPoint(Scope *scope, const SEXP arguments[]);

// Runs an entry point, cleans up, and then raises its error or carries on its interrupted jump.
SEXP scope_run(EntryPoint *entry, const SEXP arguments[]);

// The scope of the innermost call from R.
Scope *scope_current(void);

Arena *scope_arena(Scope *scope);

// Protects `value` from the garbage collector until the scope ends, and returns it.
SEXP scope_keep(Scope *scope, SEXP value);
Status scope_return(Scope *scope, SEXP value);

// Calls `release(resource)` when the scope ends, in reverse order of deferring. If memory runs out,
// it calls it at once and fails.
MUST_USE Status scope_defer(Scope *scope, void (*release)(void *resource), void *resource);

// Zeroed tensors that are released when the scope ends.
MUST_USE Status scope_tensors(Scope *scope, int64_t count, Tensor **tensors);

// An empty module that is freed when the scope ends.
MUST_USE Status scope_module(Scope *scope, Module **module);

// Runs `body` in a scope of its own, while engine code is on the stack. An R error or interrupt
// inside it becomes ERROR_UNWINDING, and carries on once the entry point has returned that. The
// body treats subnormal numbers as R does.
MUST_USE Status scope_protect_jumps(Status (*body)(Scope *scope, void *data), void *data);

#endif
