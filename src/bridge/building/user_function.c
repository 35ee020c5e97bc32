#include "bridge/building/user_function.h"

#include "bridge/arrays/arrays.h"
#include "bridge/building/fragment_error.h"
#include "bridge/building/native_function.h"
#include "bridge/building/types.h"
#include "bridge/conditions.h"
#include "bridge/fields.h"
#include "lowering/built_nodes.h"

static Status take_result(Scope *scope, const HostedCall *job, SEXP value, int32_t index) {
  Tensor *result = &job->call->outputs[index];
  const Tensor wanted = *result;
  Status status = tensor_from_r(scope, value, &wanted, result);
  if (status == OK || status->kind == ERROR_LIMIT || status->kind == ERROR_UNWINDING) return status;
  status->kind = ERROR_UDF;
  return status_context(status, "Can't use result %d of the `%s` of user function `%s`.", index + 1,
                        job->is_backward ? "backward" : "forward", job->hosted->function.name);
}

static Status call_closure(Scope *scope, const HostedCall *job) {
  const Call *call = job->call;
  SEXP arrays = scope_keep(scope, Rf_allocVector(VECSXP, call->input_count));
  for (int32_t i = 0; i < call->input_count; i++) {
    SEXP array;
    TRY(tensor_to_r(scope, &call->inputs[i], INT64_AS_DOUBLE, &array));
    SET_VECTOR_ELT(arrays, i, array);
  }
  const char *caller = job->is_backward ? "call_backward" : "call_forward";
  SEXP results = call_package_function(caller, (SEXP[]){job->hosted->spec, arrays}, 2);
  scope_keep(scope, results);
  if (TYPEOF(results) != VECSXP || XLENGTH(results) != call->output_count) return fail_fragment();
  for (int32_t i = 0; i < call->output_count; i++) {
    SEXP result = VECTOR_ELT(results, i);
    if (result != R_NilValue || !job->is_backward) TRY(take_result(scope, job, result, i));
  }
  return OK;
}

static Status call_hosted(Scope *scope, void *data) {
  const HostedCall *job = data;
  return job->hosted->is_native ? native_function_call(scope, job) : call_closure(scope, job);
}

static Status run_forward(const UserFunction *function, const Call *call) {
  HostedCall job = {(const HostedFunction *)function, call, .is_backward = false};
  return scope_protect_jumps(call_hosted, &job);
}

static Status run_backward(const UserFunction *function, const Call *call) {
  HostedCall job = {(const HostedFunction *)function, call, .is_backward = true};
  return scope_protect_jumps(call_hosted, &job);
}

// Each output is a type, or the index of the input that it is like.
static Status outputs_from_r(SEXP declared, Arena *arena, UserFunction *function) {
  UserOutput *outputs;
  if (TYPEOF(declared) != VECSXP) return fail_fragment();
  function->output_count = LENGTH(declared);
  TRY_ALLOC(function->outputs = outputs = ARENA_NEW(arena, UserOutput, function->output_count));
  for (int32_t i = 0; i < function->output_count; i++) {
    SEXP output = VECTOR_ELT(declared, i);
    outputs[i].like = NOT_FOUND;
    if (TYPEOF(output) != INTSXP) {
      TRY(type_from_r(output, &outputs[i].type));
      continue;
    }
    const int index = Rf_asInteger(output);
    if (index < 1 || index > function->input_count) return fail_fragment();
    outputs[i].like = index - 1;
  }
  return OK;
}

Status user_function_from_r(SEXP spec, Node *node) {
  Arena *arena = &node->graph->module->arena;
  HostedFunction *hosted;
  TRY_ALLOC(hosted = ARENA_NEW(arena, HostedFunction, 1));
  SEXP outputs, backward;
  TRY(READ_FIELDS(spec, "user function", FIELD(outputs), OPTIONAL_FIELD(backward),
                  OPTIONAL_MEMBER(hosted, state),
                  NAMED_FIELD("native", FIELD_IS_OPTIONAL, hosted->is_native), R_FIELD(forward),
                  R_FIELD(lengths), R_FIELD(op)));
  hosted->spec = spec;
  hosted->function = (UserFunction){.name = node->op_name,
                                    .input_count = node->input_count,
                                    .forward = run_forward,
                                    .backward = backward != R_NilValue ? run_backward : NULL};
  TRY(outputs_from_r(outputs, arena, &hosted->function));
  node_set_user_function(node, &hosted->function);
  return OK;
}
