#include "bridge/building/native_function.h"

#include <thaw.h>

#include "bridge/building/registry.h"
#include "bridge/building/types.h"
#include "bridge/conditions.h"
#include "bridge/entry_points.h"
#include "bridge/values.h"

_Static_assert(THAW_MAX_RANK == MAX_RANK && THAW_UNKNOWN == UNKNOWN, "Shapes must be alike.");

static void register_function(int32_t api_version, const char *op_name,
                              const ThawFunction *function) {
  const bool is_whole =
      api_version == THAW_API_VERSION && op_name != NULL &&
      (function == NULL || (function->forward != NULL && function->output_count > 0 &&
                            function->output_count <= MAX_NODE_OUTPUTS));
  if (!is_whole) {
    raise_condition(fail(ERROR_ARGUMENT, "A native function needs an op name, a `forward`, an "
                                         "output, and this thaw's version of thaw.h."));
    return;
  }
  const Span bytes = {(const uint8_t *)function, sizeof *function};
  SEXP copy = PROTECT(function == NULL ? R_NilValue : bytes_to_raw(bytes));
  registry_set(REGISTRY_NATIVE_FUNCTIONS, op_name, copy);
  UNPROTECT(1);
}

void export_native_interface(void) {
  R_RegisterCCallable("thaw", "register_function", (DL_FUNC)(void (*)(void))register_function);
}

static Status find_function(const char *op_name, ThawFunction *function) {
  SEXP copy = registry_get(REGISTRY_NATIVE_FUNCTIONS, op_name);
  if (TYPEOF(copy) != RAWSXP || XLENGTH(copy) != sizeof *function) {
    return fail(ERROR_UNSUPPORTED,
                "No native function is registered for `%s`.\nLoad the package that supplies it.",
                op_name);
  }
  memcpy(function, RAW(copy), sizeof *function);
  return OK;
}

static Status lend(const Tensor *tensor, ThawTensor *lent) {
  if (!dtype_is_number(tensor->dtype) && tensor->dtype != DTYPE_BOOL) {
    return fail_dtype(tensor->dtype);
  }
  *lent = (ThawTensor){.dtype = dtype_name(tensor->dtype),
                       .rank = tensor->shape.rank,
                       .count = tensor_count(tensor),
                       .data = tensor->bytes};
  memcpy(lent->dims, tensor->shape.dims, sizeof lent->dims);
  return OK;
}

static Status lend_all(Scope *scope, const Tensor *tensors, int32_t count, ThawTensor **lent) {
  TRY_ALLOC(*lent = ARENA_NEW(scope_arena(scope), ThawTensor, count));
  for (int32_t i = 0; i < count; i++) TRY(lend(&tensors[i], &(*lent)[i]));
  return OK;
}

typedef struct {
  void (*function)(const ThawCall *call);
  const ThawCall *call;
} Invocation;

static SEXP invoke(void *data) {
  const Invocation *invocation = data;
  invocation->function(invocation->call);
  return R_NilValue;
}

static SEXP on_error(SEXP error, void *op_name) {
  SEXP name = PROTECT(text_to_r(op_name));
  call_package_function("abort_in_native", (SEXP[]){name, error}, 2);
  UNPROTECT(1);
  return R_NilValue;
}

static void guarded(void (*function)(const ThawCall *), const ThawCall *call, const char *op_name) {
  R_withCallingErrorHandler(invoke, &(Invocation){function, call}, on_error, (void *)op_name);
}

static Status description_of(const ThawTensor *result, Tensor *description) {
  *description = (Tensor){.dtype = dtype_from_name(result->dtype != NULL ? result->dtype : ""),
                          .shape.rank = result->rank == UNKNOWN ? UNKNOWN : 0};
  if (description->dtype == DTYPE_UNKNOWN || result->rank < UNKNOWN || result->rank > MAX_RANK) {
    return fail(ERROR_UDF, "A result of a native function has an invalid dtype or rank.");
  }
  for (int32_t i = 0; i < result->rank; i++) {
    TRY(shape_append(&description->shape, result->dims[i]));
  }
  return OK;
}

static Status infer_results(Scope *scope, const char *op_name, const ThawFunction *function,
                            ThawCall call, Tensor *descriptions) {
  if (call.input_count == 0) return fail(ERROR_UDF, "A native function needs an input.");
  TRY_ALLOC(call.results = ARENA_NEW(scope_arena(scope), ThawTensor, call.result_count));
  for (int32_t i = 0; i < call.result_count; i++) {
    call.results[i] = call.inputs[0];
    call.results[i].data = NULL;
  }
  if (function->describe != NULL) guarded(function->describe, &call, op_name);
  for (int32_t i = 0; i < call.result_count; i++) {
    TRY(description_of(&call.results[i], &descriptions[i]));
  }
  return OK;
}

static Status allocate_results(Scope *scope, const Call *call, ThawTensor **results) {
  for (int32_t i = 0; i < call->output_count; i++) {
    const Tensor description = call->outputs[i];
    if (!shape_is_known(&description.shape)) {
      return fail(ERROR_UDF, "A native function left the size of result %d unknown.", i + 1);
    }
    TRY(tensor_zeros(description.dtype, &description.shape, &call->outputs[i]));
  }
  return lend_all(scope, call->outputs, call->output_count, results);
}

Status native_function_call(Scope *scope, const HostedCall *job) {
  const UserFunction *declared = &job->hosted->function;
  const Call *call = job->call;
  ThawFunction function;
  ThawTensor *operands;
  TRY(find_function(declared->name, &function));
  if (function.output_count != declared->output_count ||
      (job->is_backward && function.backward == NULL)) {
    return fail(ERROR_UNSUPPORTED, "The native function `%s` has changed since the model was read.",
                declared->name);
  }
  TRY(lend_all(scope, call->inputs, call->input_count, &operands));
  ThawCall lent = {.state = job->hosted->state,
                   .inputs = operands,
                   .input_count = declared->input_count,
                   .gradients = job->is_backward ? operands + declared->input_count : NULL,
                   .result_count = call->output_count};
  if (!job->is_backward) TRY(infer_results(scope, declared->name, &function, lent, call->outputs));
  TRY(allocate_results(scope, call, &lent.results));
  guarded(job->is_backward ? function.backward : function.forward, &lent, declared->name);
  return OK;
}

// Gives the types of a native function's `outputs`, and whether it `has_backward`.
Status entry_native_infer_shapes(Scope *scope, SEXP op, SEXP input_types, SEXP state) {
  const char *op_name = text_at(op, 0);
  const int32_t count = LENGTH(input_types);
  ThawFunction function;
  Tensor *inputs, *outputs;
  ThawTensor *lent;
  TRY(find_function(op_name, &function));
  TRY(scope_tensors(scope, count, &inputs));
  TRY(scope_tensors(scope, function.output_count, &outputs));
  for (int32_t i = 0; i < count; i++) TRY(type_from_r(VECTOR_ELT(input_types, i), &inputs[i]));
  TRY(lend_all(scope, inputs, count, &lent));
  const ThawCall call = {state, lent, count, .result_count = function.output_count};
  TRY(infer_results(scope, op_name, &function, call, outputs));

  SEXP result = scope_keep(scope, NAMED_LIST("outputs", "has_backward"));
  SEXP types = list_add_vector(result, 0, VECSXP, function.output_count);
  for (int32_t i = 0; i < function.output_count; i++) {
    SEXP type;
    TRY(type_to_r(scope, &outputs[i], &type));
    SET_VECTOR_ELT(types, i, type);
  }
  SET_VECTOR_ELT(result, 1, Rf_ScalarLogical(function.backward != NULL));
  return scope_return(scope, result);
}
