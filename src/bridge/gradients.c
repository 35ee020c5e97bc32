#include "bridge/arrays.h"
#include "bridge/entry_points.h"
#include "bridge/host.h"
#include "bridge/model.h"
#include "bridge/values.h"
#include "bridge/variable.h"
#include "training/model_gradients.h"

static Status check_varied_inputs(const GradientRequest *wanted, const Tensor *inputs, SEXP ports) {
  for (int32_t i = 0; i < wanted->feed_count; i++) {
    const DType dtype = inputs[wanted->feeds[i]].dtype;
    if (dtype_is_float(dtype) || dtype_is_complex(dtype)) continue;
    const char *name = text_at(list_element(ports, "name"), wanted->feeds[i]);
    Status status =
        fail(ERROR_DTYPE, "Input `%s` is %s, which has no gradient.", name, dtype_name(dtype));
    return status_fact(status, "input", name);
  }
  return OK;
}

// (pointer, ports, a value for each, fetch, places of ports from 0, variables) -> a list with a
// gradient for each of those ports, and then for each variable
Status entry_model_gradients(Scope *scope, const SEXP args[]) {
  Model *model;
  Variable **variables;
  Tensor *inputs, *gradients;
  TRY(model_from_r(args[0], &model));
  TRY(variables_from_r(scope, args[5], &variables));
  GradientRequest wanted = {.source = &model->source,
                            .feeds = INTEGER(args[4]),
                            .feed_count = LENGTH(args[4]),
                            .variables = variables,
                            .variable_count = LENGTH(args[5])};
  const int32_t count = wanted.feed_count + wanted.variable_count;
  TRY(request_from_r(scope, model, list_element(args[1], "tensor"), args[3], R_NilValue,
                     &wanted.request));
  TRY(inputs_from_r(scope, args[1], args[2], &inputs));
  TRY(check_varied_inputs(&wanted, inputs, args[1]));
  TRY(scope_tensors(scope, count, &gradients));
  TRY(apply_thread_option());
  TRY(model_gradients(&wanted, inputs, gradients));
  SEXP results = scope_keep(scope, Rf_allocVector(VECSXP, count));
  for (int32_t i = 0; i < count; i++) {
    SEXP array;
    TRY(tensor_to_r(scope, &gradients[i], INT64_AS_DOUBLE, &array));
    SET_VECTOR_ELT(results, i, array);
    tensor_release(&gradients[i]);
  }
  return scope_return(scope, results);
}
