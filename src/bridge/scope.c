#include "bridge/scope.h"

#include <setjmp.h>

#include "base/memory.h"
#include "base/subnormals.h"
#include "base/threads.h"
#include "bridge/conditions.h"
#include "bridge/garbage.h"
#include "bridge/options.h"

typedef struct Deferred Deferred;
struct Deferred {
  void (*release)(void *resource);
  void *resource;
  Deferred *earlier;
};

struct Scope {
  Scope *outer;
  Arena arena;
  Deferred *latest;
  SEXP kept; // A pairlist, whose first cell holds the token of a jump that was held up.
  SEXP result;
  Status (*body)(Scope *scope, void *data);
  void *data;
  Status status;
  SubnormalMode r_subnormal_mode;
};

static Scope *current = NULL;

Scope *scope_current(void) {
  return current;
}

Arena *scope_arena(Scope *scope) {
  return &scope->arena;
}

SEXP scope_keep(Scope *scope, SEXP value) {
  SETCDR(scope->kept, Rf_cons(value, CDR(scope->kept)));
  return value;
}

Status scope_return(Scope *scope, SEXP value) {
  scope->result = scope_keep(scope, value);
  return OK;
}

Status scope_defer(Scope *scope, void (*release)(void *resource), void *resource) {
  Deferred *deferred = ARENA_NEW(&scope->arena, Deferred, 1);
  if (deferred == NULL) {
    release(resource);
    return fail_memory();
  }
  *deferred = (Deferred){release, resource, scope->latest};
  scope->latest = deferred;
  return OK;
}

typedef struct {
  Tensor *tensors;
  int64_t count;
} TensorArray;

static void release_tensors(void *resource) {
  const TensorArray *array = resource;
  tensors_release(array->tensors, array->count);
}

Status scope_tensors(Scope *scope, int64_t count, Tensor **tensors) {
  TensorArray *array;
  TRY_ALLOC(array = ARENA_NEW(&scope->arena, TensorArray, 1));
  TRY_ALLOC(*tensors = ARENA_NEW(&scope->arena, Tensor, count));
  *array = (TensorArray){*tensors, count};
  return scope_defer(scope, release_tensors, array);
}

static void free_module(void *module) {
  module_free(module);
}

Status scope_module(Scope *scope, Module **module) {
  TRY_ALLOC(*module = ARENA_NEW(&scope->arena, Module, 1));
  return scope_defer(scope, free_module, *module);
}

static SEXP run_body(void *data) {
  Scope *scope = data;
  scope->status = scope->body(scope, scope->data);
  return R_NilValue;
}

static void end_scope(void *data) {
  Scope *scope = data;
  for (const Deferred *next = scope->latest; next != NULL; next = next->earlier) {
    next->release(next->resource);
  }
  arena_free(&scope->arena);
  current = scope->outer;
  if (current == NULL) memory_allow(INT64_MAX); // unserialize() allocates between calls.
}

// Runs the scope's body and ends the scope, whether the body returns or jumps.
static SEXP run_scope(void *data) {
  Scope *scope = data;
  scope->outer = current;
  scope->r_subnormal_mode = subnormals_mode();
  current = scope;
  return R_ExecWithCleanup(run_body, scope, end_scope, scope);
}

typedef struct {
  EntryPoint *entry;
  const SEXP *arguments;
} EntryCall;

static Status call_entry(Scope *scope, void *data) {
  const EntryCall *call = data;
  TRY(check_decimal_point());
  // Calls that a user's function makes meanwhile share the allowance.
  if (scope->outer == NULL) TRY(apply_memory_option());
  return call->entry(scope, call->arguments);
}

SEXP scope_run(EntryPoint *entry, const SEXP arguments[]) {
  collect_if_garbage_is_likely();
  EntryCall call = {entry, arguments};
  Scope scope = {.result = R_NilValue, .body = call_entry, .data = &call};
  scope.kept = PROTECT(Rf_cons(R_NilValue, R_NilValue));
  run_scope(&scope);
  if (CAR(scope.kept) != R_NilValue) {
    status_free(scope.status);
    R_ContinueUnwind(CAR(scope.kept));
  }
  if (scope.status != OK) raise_condition(scope.status);
  UNPROTECT(1);
  return scope.result;
}

static void hold_jump(void *landing, Rboolean jumping) {
  if (jumping) longjmp(*(jmp_buf *)landing, 1);
}

static bool finishes(Scope *scope, SEXP token) {
  jmp_buf landing;
  if (setjmp(landing) != 0) return false;
  R_UnwindProtect(run_scope, scope, hold_jump, &landing, token);
  return true;
}

Status scope_protect_jumps(Status (*body)(Scope *scope, void *data), void *data) {
  Scope *caller = current;
  Scope scope = {.result = R_NilValue, .body = body, .data = data};
  scope.kept = PROTECT(Rf_cons(R_NilValue, R_NilValue));
  SEXP token = PROTECT(R_MakeUnwindCont());
  const SubnormalMode engine_mode = subnormals_set_mode(caller->r_subnormal_mode);
  const int32_t threads = threads_count(); // An op may hold memory for each, and R may run a model.
  const bool finished = finishes(&scope, token);
  threads_set_count(threads);
  subnormals_set_mode(engine_mode);
  SEXP held = finished ? CAR(scope.kept) : token;
  if (held != R_NilValue) SETCAR(caller->kept, held);
  UNPROTECT(2);
  return finished ? scope.status : fail(ERROR_UNWINDING, "R is leaving this call.");
}
