#include "training/rule.h"

#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/math/reduce.h"

static const GradientRuleEntry *const FAMILIES[] = {
    ELEMENTWISE_RULES, LAYOUT_RULES,  NETWORK_RULES,       REDUCTION_RULES,
    INDEXING_RULES,    STATE_RULES,   CONTROL_RULES,       LIST_RULES,
    DEFERRED_RULES,    FOURIER_RULES, LINEAR_ALGEBRA_RULES};

GradientRule *find_gradient_rule(const Op *op) {
  for (size_t i = 0; i < COUNT_OF(FAMILIES); i++) {
    for (const GradientRuleEntry *entry = FAMILIES[i]; entry->op != NULL; entry++) {
      if (entry->op == op) return entry->rule;
    }
  }
  return NULL;
}

void refuse_gradient(const Backward *r) {
  builder_fail(r->builder, ERROR_UNSUPPORTED,
               "It has no gradient.\nTrain only what comes after it, or stop the gradient there.");
}

Value gradient_or_zeros(const Backward *r, int32_t output) {
  const Value gradient = r->gradients[output];
  return gradient.node != NULL ? gradient : zero_gradient(r->builder, output_of(r, output));
}

static AxisSet broadcast_axes(const Shape *from, const Shape *to) {
  const int32_t added = to->rank - from->rank;
  AxisSet axes = 0;
  for (int32_t i = 0; i < to->rank; i++) {
    if (to->dims[i] != 1 && (i < added || from->dims[i - added] == 1)) axes |= AXIS_BIT(i);
  }
  return axes;
}

static Status run_sum_to(const Call *call) {
  Shape shape;
  TRY(shape_from_sizes(&call->inputs[1], &shape));
  const ReduceParams params = {REDUCE_SUM, .axes = broadcast_axes(&shape, &call->inputs[0].shape)};
  const Call sum = {&params, call->inputs, 1, call->outputs, 1, call->scratch};
  if (params.axes == 0) {
    call->outputs[0] = tensor_move(&call->inputs[0]);
  } else {
    TRY(OP_REDUCE.infer(&sum));
    TRY(op_execute(&OP_REDUCE, &sum));
  }
  if (shape_count(&shape) != tensor_count(&call->outputs[0])) {
    return fail(ERROR_SHAPE, "A gradient does not fit the shape %s.", shape_text(&shape).text);
  }
  call->outputs[0].shape = shape;
  return OK;
}

// For when only the run will tell which axes were broadcast.
static const Op OP_SUM_TO = {
    .name = "sum_to", .run = run_sum_to, .allocates = true, .any_rank = true};

Value op_sum_like(Builder *b, Value x, Value like) {
  const Shape *shape = value_shape(like);
  if (shape_is_known(shape) && value_rank(x) != UNKNOWN) {
    const AxisSet axes = broadcast_axes(shape, value_shape(x));
    return op_reshape_to(b, op_reduce(b, REDUCE_SUM, x, axes, false), shape);
  }
  const DType dtype = value_dtype(x);
  const Value wide = dtype_is_complex(dtype) ? op_cast(b, x, DTYPE_COMPLEX128) : op_widen(b, x);
  const Tensor type = tensor_description(value_dtype(wide), shape);
  const NodeSpec spec = {.op = &OP_SUM_TO, INPUTS(wide, op_shape_of(b, like)), .outputs = &type};
  return op_cast(b, emit(b, &spec), dtype);
}
