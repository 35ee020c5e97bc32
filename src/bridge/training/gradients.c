#include "bridge/arrays/arrays.h"
#include "bridge/entry_points.h"
#include "bridge/fields.h"
#include "bridge/model/model.h"
#include "bridge/options.h"
#include "bridge/values.h"
#include "bridge/variables/variable.h"
#include "training/model_gradients.h"

static Status check_varied_inputs(const GradientRequest *wanted, const Tensor *inputs, SEXP names) {
  for (int32_t i = 0; i < wanted->feed_count; i++) {
    const DType dtype = inputs[wanted->feeds[i]].dtype;
    if (dtype_is_float(dtype) || dtype_is_complex(dtype)) continue;
    const char *name = text_at(names, wanted->feeds[i]);
    Status status =
        fail(ERROR_DTYPE, "Input `%s` is %s, which has no gradient.", name, dtype_name(dtype));
    return status_fact(status, "input", name);
  }
  return OK;
}

// Gives a list of arrays, as model_gradients() does. `choices` has the request's other fields.
Status entry_model_gradients(Scope *scope, SEXP native, SEXP ports, SEXP values, SEXP fetches,
                             SEXP choices, SEXP handles) {
  SEXP feeds, unit;
  Ports fed;
  Model *model;
  Variable **variables;
  Tensor *inputs, *gradients;
  TRY(model_from_r(native, &model));
  TRY(variables_from_r(scope, handles, &variables));
  GradientRequest wanted = {
      .source = &model->source, .variables = variables, .variable_count = LENGTH(handles)};
  TRY(READ_FIELDS(choices, "gradient request", FIELD(feeds), FIELD(unit),
                  MEMBER(&wanted, inner_count), MEMBER(&wanted, may_sum_softmax)));
  wanted.unit = unit != R_NilValue ? Rf_asInteger(unit) : NOT_FOUND;
  wanted.feeds = INTEGER(feeds);
  wanted.feed_count = LENGTH(feeds);
  TRY(ports_from_r(scope_arena(scope), ports, &fed));
  TRY(request_from_r(scope_arena(scope), model, fed.tensor, fetches, R_NilValue, &wanted.request));
  const int32_t count = gradient_result_count(&wanted);
  TRY(inputs_from_r(scope, &fed, values, &inputs));
  TRY(check_varied_inputs(&wanted, inputs, fed.name));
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
