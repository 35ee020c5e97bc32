#include "training/descent.h"

#include "base/threads.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/state/state.h"
#include "tensor/cast.h"

// Threads take whole blocks, so that they share no cache line.
enum { BLOCK = 1024, WORK_PER_ELEMENT = 8 };

void descent_terms(Builder *b, const Descent *descent, DType dtype, Value *terms) {
  for (int32_t i = 0; i < DESCENT_TERM_COUNT; i++) {
    const Value term = descent->terms[i];
    terms[i] = term.node != NULL ? op_cast(b, term, dtype) : op_scalar(b, dtype, 0);
  }
}

static Value blend(Builder *b, Value beta, Value old, Value scale, Value fresh) {
  return op_add(b, op_multiply(b, beta, old), op_multiply(b, scale, fresh));
}

DescentState descent_formula(Builder *b, const Descent *descent, DescentState values,
                             Value gradient, Value square) {
  const Value g = op_widen(b, gradient), weight = op_widen(b, values.weight);
  Value terms[DESCENT_TERM_COUNT];
  descent_terms(b, descent, value_dtype(g), terms);
  DescentState next = {0};
  Value step = g;
  if (values.first.node != NULL) {
    const Value beta_1 = terms[DESCENT_BETA_1], scale = terms[DESCENT_GRADIENT_SCALE];
    step = blend(b, beta_1, op_widen(b, values.first), scale, g);
    next.first = op_cast(b, step, value_dtype(values.first));
    if (descent->nesterov) step = blend(b, beta_1, step, scale, g);
  }
  if (values.second.node != NULL) {
    if (square.node == NULL) square = op_square(b, g);
    const Value second = blend(b, terms[DESCENT_BETA_2], op_widen(b, values.second),
                               terms[DESCENT_SQUARE_SCALE], square);
    const Value root = op_sqrt(b, op_add(b, second, terms[DESCENT_INNER_EPSILON]));
    next.second = op_cast(b, second, value_dtype(values.second));
    step = op_divide(b, step, op_add(b, root, terms[DESCENT_OUTER_EPSILON]));
  }
  step = op_multiply(b, step, terms[DESCENT_RATE]);
  if (descent->terms[DESCENT_WEIGHT_DECAY].node != NULL) {
    step = op_add(b, step, op_multiply(b, weight, terms[DESCENT_WEIGHT_DECAY]));
  }
  next.weight = op_cast(b, op_subtract(b, weight, step), value_dtype(values.weight));
  return next;
}

// The node's inputs are the terms, a handle for each array that there is, and the gradient.
typedef struct {
  bool has_first, has_second, has_gradient, nesterov;
} DescentParams;

static void descend_blocks(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const DescentArrays *arrays = context;
  kernels()->descend(arrays, begin * BLOCK,
                     end * BLOCK < arrays->count ? end * BLOCK : arrays->count);
}

static Status check_like_weight(const Tensor *array, const Tensor *weight) {
  if (array->dtype == DTYPE_FLOAT32 && shape_equal(&array->shape, &weight->shape)) return OK;
  return fail(ERROR_SHAPE, "A weight of shape %s has a gradient or a moment of %s %s.",
              shape_text(&weight->shape).text, dtype_name(array->dtype),
              shape_text(&array->shape).text);
}

static Status edit_moment(Variable *variable, const Tensor *weight, float **elements) {
  if (variable == NULL) return OK;
  Tensor *moment;
  TRY(variable_edit(variable, &moment));
  *elements = moment->f32;
  return check_like_weight(moment, weight);
}

Status descent_edit_arrays(const DescentVariables *variables, DescentArrays *arrays) {
  Tensor *weight;
  TRY(variable_edit(variables->weight, &weight));
  if (weight->dtype != DTYPE_FLOAT32) return fail_dtype(weight->dtype);
  arrays->weight = weight->f32;
  arrays->count = tensor_count(weight);
  TRY(edit_moment(variables->first, weight, &arrays->first));
  return edit_moment(variables->second, weight, &arrays->second);
}

static Status run_descend(const Call *call) {
  const DescentParams *params = call->params;
  const Tensor *next = call->inputs;
  DescentArrays arrays = {.nesterov = params->nesterov};
  for (int32_t i = 0; i < DESCENT_TERM_COUNT; i++) {
    arrays.terms[i] = (float)tensor_number(next++, 0);
  }
  DescentVariables variables = {0};
  TRY(require_variable(next++, &variables.weight));
  if (params->has_first) TRY(require_variable(next++, &variables.first));
  if (params->has_second) TRY(require_variable(next++, &variables.second));
  TRY(descent_edit_arrays(&variables, &arrays));
  if (params->has_gradient) {
    const Tensor weight = variable_value_description(variables.weight);
    TRY(check_like_weight(next, &weight));
    arrays.gradient = next->f32;
  }
  const int64_t blocks = (arrays.count + BLOCK - 1) / BLOCK;
  return parallel_for(blocks, (int64_t)BLOCK * WORK_PER_ELEMENT, descend_blocks, &arrays);
}

static const Op OP_DESCEND = {.name = "descend",
                              .run = run_descend,
                              .any_rank = true,
                              .takes_objects = true,
                              .has_effects = true};

void op_descend(Builder *b, const Descent *descent, DescentState handles, Value gradient) {
  const DescentParams params = {handles.first.node != NULL, handles.second.node != NULL,
                                gradient.node != NULL, descent->nesterov};
  Value inputs[DESCENT_TERM_COUNT + 4];
  descent_terms(b, descent, DTYPE_FLOAT64, inputs);
  int32_t count = DESCENT_TERM_COUNT;
  inputs[count++] = handles.weight;
  if (params.has_first) inputs[count++] = handles.first;
  if (params.has_second) inputs[count++] = handles.second;
  if (params.has_gradient) inputs[count++] = gradient;
  const NodeSpec spec = {.op = &OP_DESCEND, PARAMS(params), .inputs = inputs, .input_count = count};
  emit_many(b, &spec, NULL, 0);
}
