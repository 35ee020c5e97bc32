#include "training/optimizer.h"

#include "ops/basic.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/state.h"
#include "tensor/cast.h"

static Value handle_of(Builder *b, Variable *variable) {
  return variable != NULL ? op_handle(b, &(Handle){.variables = {variable}}) : (Value){0};
}

// 1 - decay^steps
static Value share_seen(Builder *b, Value decay, Value steps) {
  return op_subtract(b, op_scalar(b, DTYPE_FLOAT64, 1), op_power(b, decay, steps));
}

static Descent next_descent(Builder *b, const Optimizer *optimizer) {
  const Value counter = handle_of(b, optimizer->steps);
  const Value count = op_binary_number(b, BINARY_ADD, op_read(b, counter), 1);
  op_assign(b, counter, count);
  Descent descent = {.looks_ahead = optimizer->looks_ahead};
  Value *terms = descent.terms;
  for (int32_t i = 0; i < DESCENT_TERM_COUNT; i++) {
    terms[i] = op_scalar(b, DTYPE_FLOAT64, optimizer->terms[i]);
  }
  if (optimizer->corrects_bias) {
    const Value steps = op_cast(b, count, DTYPE_FLOAT64);
    const Value second = op_sqrt(b, share_seen(b, terms[DESCENT_SECOND_DECAY], steps));
    const Value factor = op_divide(b, second, share_seen(b, terms[DESCENT_FIRST_DECAY], steps));
    terms[DESCENT_RATE] = op_multiply(b, terms[DESCENT_RATE], factor);
  }
  return descent;
}

static Status start_moment(Variable *moment, const Variable *weight, double initial) {
  if (moment == NULL || variable_has_value(moment)) return OK;
  const Tensor like = variable_value_description(weight);
  if (!shape_is_known(&like.shape)) {
    return fail(ERROR_SHAPE, "Variable `%s` has no fixed shape.", variable_name(weight));
  }
  const DType dtype = variable_description(moment).dtype;
  double element; // Room for either float.
  cast_elements(DTYPE_FLOAT64, &initial, dtype, &element, 1);
  Tensor value;
  TRY(tensor_create(dtype, &like.shape, &value));
  Status status = fill_tensor(&value, &(Tensor){.dtype = dtype, .bytes = (uint8_t *)&element});
  if (status == OK) status = variable_assign(moment, &value);
  tensor_release(&value);
  return status;
}

static bool leaves_other_rows(const Optimizer *optimizer, const OptimizerState *state) {
  const bool decays = state->first != NULL || optimizer->terms[DESCENT_SHRINKAGE] != 0 ||
                      (state->second != NULL && optimizer->terms[DESCENT_SECOND_DECAY] != 1);
  return optimizer->is_lazy || !decays;
}

void optimizer_step(Builder *b, const Optimizer *optimizer, Gradient *gradients,
                    const OptimizerState *states, int32_t count) {
  const Descent descent = next_descent(b, optimizer);
  for (int32_t i = 0; i < count && builder_ok(b); i++) {
    Gradient *gradient = &gradients[i];
    const OptimizerState *state = &states[i];
    if (gradient_is_zero(gradient)) continue;
    builder_check(b, start_moment(state->first, gradient->variable, 0));
    builder_check(b, start_moment(state->second, gradient->variable, optimizer->initial_second));
    const DescentState handles = {handle_of(b, gradient->variable), handle_of(b, state->first),
                                  handle_of(b, state->second)};
    if (gradient_is_sparse(gradient) && leaves_other_rows(optimizer, state)) {
      const Rows rows = gradient_rows(b, gradient);
      op_descend_rows(b, &descent, handles, rows.indices, rows.values);
    } else {
      op_descend(b, &descent, handles, gradient_dense(b, gradient));
    }
  }
}
