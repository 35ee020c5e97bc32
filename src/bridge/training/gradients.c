#include "bridge/arrays/arrays.h"
#include "bridge/entry_points.h"
#include "bridge/model/model.h"
#include "bridge/options.h"
#include "bridge/values.h"
#include "bridge/variables/variable.h"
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

// Gives a list of arrays, as model_gradients() does. `choices` has the request's other fields.
Status entry_model_gradients(Scope *scope, SEXP native, SEXP ports, SEXP values, SEXP fetches,
                             SEXP choices, SEXP handles) {
  SEXP feeds = list_element(choices, "feeds"), unit = list_element(choices, "unit");
  SEXP may_sum_softmax = list_element(choices, "may_sum_softmax");
  Model *model;
  Variable **variables;
  Tensor *inputs, *gradients;
  TRY(model_from_r(native, &model));
  TRY(variables_from_r(scope, handles, &variables));
  GradientRequest wanted = {.source = &model->source,
                            .inner_count = Rf_asInteger(list_element(choices, "inner_count")),
                            .unit = unit != R_NilValue ? Rf_asInteger(unit) : NOT_FOUND,
                            .may_sum_softmax = Rf_asLogical(may_sum_softmax) == TRUE,
                            .feeds = INTEGER(feeds),
                            .feed_count = LENGTH(feeds),
                            .variables = variables,
                            .variable_count = LENGTH(handles)};
  TRY(request_from_r(scope, model, list_element(ports, "tensor"), fetches, R_NilValue,
                     &wanted.request));
  const int32_t count = gradient_result_count(&wanted);
  TRY(inputs_from_r(scope, ports, values, &inputs));
  TRY(check_varied_inputs(&wanted, inputs, ports));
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
