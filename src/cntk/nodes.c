#include "cntk/nodes.h"

#include "cntk/operands.h"
#include "cntk/placement.h"
#include "ops/array/search.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/state/state.h"

static void translate_input(Translation *t) {
  const InputParams *input = t->node->params;
  Status unfed = fail(ERROR_ARGUMENT, "Input `%s` is needed, but was not given.", input->name);
  add_output(t,
             op_failure(t->builder, status_fact(unfed, "node", input->name), &input->description));
}

static void translate_one_hot(Translation *t) {
  Builder *b = t->builder;
  const Tensor *dense = &((const InputParams *)t->node->params)->description;
  const Value classes = op_integer(b, DTYPE_INT64, dense->shape.dims[dense->shape.rank - 1]);
  add_output(t, op_one_hot(b, t->inputs[0], classes, op_scalar(b, dense->dtype, 1),
                           op_scalar(b, dense->dtype, 0), -1));
}

static void translate_parameter(Translation *t) {
  const Binding *binding = node_binding(t, "");
  add_output(t, binding != NULL
                    ? op_read_variable(t->builder, binding->variable)
                    : builder_fail(t->builder, ERROR_UNAVAILABLE, "It has no variable."));
}

static void translate_constant(Translation *t) {
  add_output(t, op_constant(t->builder, t->node->params));
}

static void translate_identity(Translation *t) {
  add_output(t, t->inputs[0]);
}

static void translate_padded(Translation *t) {
  const Operand x = translated_operand(t, &(OperandFacts){.axes = BATCH_AND_TIME}, 0);
  add_output(t, zero_gaps(t->builder, &x));
}

static void translate_lengths(Translation *t) {
  add_output(t, op_cast(t->builder, sequence_lengths(t->builder, t->inputs[0]), DTYPE_INT32));
}

static void translate_origin(Translation *t) {
  add_output(t, placement_value(t->builder, FIRST_PLACEMENT));
}

// A user can feed any node, so even the ranks are checked.
Operand translated_operand(Translation *t, const OperandFacts *facts, int32_t operand) {
  const Value *pair = &t->inputs[(ptrdiff_t)operand * INPUTS_PER_OPERAND];
  const Operand x = {pair[0], pair[1], facts[operand].axes};
  if (value_rank(x.data) < (int32_t)x.axes) {
    builder_fail(t->builder, ERROR_SHAPE, "An operand of shape %s lacks its batch or time axis.",
                 shape_text(value_shape(x.data)).text);
  }
  if (x.axes == BATCH_AND_TIME) {
    builder_check(t->builder, require_rank(value_type(x.steps), 2, "A sequence's steps"));
  }
  return x;
}

// That of the first operand which is not a constant.
static DType result_dtype(const PrimitiveParams *params, const Operand *operands) {
  for (int32_t i = 0; i < params->operand_count; i++) {
    if (params->operands[i].has_own_dtype && !operator_ignores(params->primitive, i)) {
      return value_dtype(operands[i].data);
    }
  }
  return value_dtype(operands[operator_ignores(params->primitive, 0) ? 1 : 0].data);
}

static void convert_operands(const Application *a, const Operator *primitive, Operand *operands) {
  const DType working = a->dtype == DTYPE_FLOAT16 ? DTYPE_FLOAT32 : a->dtype;
  const Operand *first_sequence = NULL;
  for (int32_t i = 0; i < a->count; i++) {
    Operand *x = &operands[i];
    if (!operator_ignores(primitive, i)) x->data = op_cast(a->b, x->data, working);
    if (primitive->rule != AXES_OF_WIDEST && !(primitive->flags & IS_CRITERION)) continue;
    if (x->axes != BATCH_AND_TIME) continue;
    if (first_sequence == NULL) first_sequence = x;
    x->data = require_same_steps(a->b, x->data, x->steps, first_sequence->steps);
  }
}

// The sizes of the batch and time axes, if the operator can take all steps as one plain batch.
static bool steps_are_samples(const Application *a, const Operator *primitive, Shape *sizes) {
  const bool keeps_axes = primitive->rule == AXES_OF_WIDEST || primitive->rule == AXES_OF_FIRST;
  if (!keeps_axes || a->axes != BATCH_AND_TIME || a->output < 0 ||
      (primitive->flags & (SPANS_STEPS | IS_DELAY | AVOIDS_GAPS))) {
    return false;
  }
  *sizes = UNKNOWN_SHAPE;
  for (const Operand *x = a->operands; x < a->operands + a->count; x++) {
    if (x->axes == NO_AXES) continue;
    // Times looks for a one-hot operand.
    if (x->axes == BATCH_AXIS || x->data.node->op == &OP_ONE_HOT) return false;
    const Shape own = SHAPE(value_size(x->data, 0), value_size(x->data, 1));
    if (!shape_is_known(&own) || !shape_compatible(&own, sizes)) return false;
    *sizes = own;
  }
  return shape_is_known(sizes);
}

static Value merge_steps(Builder *b, Value x) {
  const Node *node = x.node;
  const RegroupParams *split = node->op == &OP_REGROUP ? node->params : NULL;
  const bool was_batch =
      split != NULL && split->begin == 0 && split->end == 1 && split->sizes.rank == BATCH_AND_TIME;
  return was_batch ? node->inputs[0] : op_merge_axes(b, x, 0, BATCH_AND_TIME);
}

// Operators that follow one another on a plain batch have no reshapes between them, so a plan can
// fuse them, and can keep images in one layout.
static Value apply(Application *a, const Operator *primitive, Operand *operands) {
  Shape sizes;
  if (!steps_are_samples(a, primitive, &sizes)) return primitive->apply(a);
  for (Operand *x = operands; x < operands + a->count; x++) {
    if (x->axes != NO_AXES) *x = (Operand){.data = merge_steps(a->b, x->data), .axes = BATCH_AXIS};
  }
  a->axes = BATCH_AXIS;
  return op_regroup(a->b, primitive->apply(a), 0, 1, &sizes);
}

static void translate_primitive(Translation *t) {
  Builder *b = t->builder;
  const PrimitiveParams *params = t->node->params;
  const Operator *primitive = params->primitive;
  const int32_t count = params->operand_count, paired = count * INPUTS_PER_OPERAND;
  if (count < primitive->least_operands || count > primitive->most_operands) {
    builder_fail(b, ERROR_FORMAT, "It cannot take %d operands.", count);
  }
  Operand *operands = BUILDER_NEW(b, Operand, count);
  for (int32_t i = 0; i < count && builder_ok(b); i++) {
    operands[i] = translated_operand(t, params->operands, i);
  }
  if (!builder_ok(b)) return;
  Application a = {.t = t,
                   .b = b,
                   .operands = operands,
                   .count = count,
                   .placements = t->input_count > paired ? t->inputs + paired : NULL,
                   .variant = primitive->variant,
                   .output = params->output,
                   .axes = params->axes,
                   .dtype = result_dtype(params, operands)};
  convert_operands(&a, primitive, operands);
  if (!builder_ok(b)) return;
  const Value result = apply(&a, primitive, operands);
  add_output(t, a.output < 0 ? result : op_cast(b, result, a.dtype));
  // CNTK itself passes over attributes that it does not know.
  for (int32_t i = 0; i < t->node->attr_count; i++) t->attrs_read[i] = true;
}

const Translator CNTK_INPUT = {.op = "Input", .translate = translate_input};
const Translator CNTK_ONE_HOT = {"Input", translate_one_hot, .least_inputs = 1};
const Translator CNTK_PARAMETER = {.op = "Parameter", .translate = translate_parameter};
const Translator CNTK_CONSTANT = {.op = "Constant", .translate = translate_constant};
const Translator CNTK_IDENTITY = {"NoOp", translate_identity, 1, .flags = TRANSLATES_ANY_RANK};
const Translator CNTK_PADDED = {"Padded", translate_padded, .least_inputs = 2};
const Translator CNTK_LENGTHS = {"Lengths", translate_lengths, 1, .outputs = "lengths:int32"};
const Translator CNTK_ORIGIN = {.op = "Origin", .translate = translate_origin};
const Translator CNTK_PRIMITIVE = {"Primitive", translate_primitive, .is_variadic = true};
