#include "training/descent.h"

#include "base/threads.h"
#include "ops/basic.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/state.h"
#include "tensor/cast.h"

// Threads take whole blocks, so that they share no cache line.
enum { BLOCK = 1024, WORK_PER_ELEMENT = 8 };

static Value term_or_zero(Builder *b, const Descent *descent, DescentTerm term, DType dtype) {
  const Value value = descent->terms[term];
  return value.node != NULL ? op_cast(b, value, dtype) : op_scalar(b, dtype, 0);
}

static Value blend(Builder *b, Value decay, Value old, Value gain, Value fresh) {
  return op_add(b, op_multiply(b, decay, old), op_multiply(b, gain, fresh));
}

DescentState descent_formula(Builder *b, const Descent *descent, DescentState values,
                             Value gradient) {
  const Value g = op_widen(b, gradient), weight = op_widen(b, values.weight);
  Value terms[DESCENT_TERM_COUNT];
  for (int32_t i = 0; i < DESCENT_TERM_COUNT; i++) {
    terms[i] = term_or_zero(b, descent, (DescentTerm)i, value_dtype(g));
  }
  DescentState next = {0};
  Value step = g;
  if (values.first.node != NULL) {
    const Value decay = terms[DESCENT_FIRST_DECAY], gain = terms[DESCENT_FIRST_GAIN];
    step = blend(b, decay, op_widen(b, values.first), gain, g);
    next.first = op_cast(b, step, value_dtype(values.first));
    if (descent->looks_ahead) step = blend(b, decay, step, gain, g);
  }
  if (values.second.node != NULL) {
    const Value second = blend(b, terms[DESCENT_SECOND_DECAY], op_widen(b, values.second),
                               terms[DESCENT_SECOND_GAIN], op_square(b, g));
    const Value root = op_sqrt(b, op_add(b, second, terms[DESCENT_INNER_EPSILON]));
    next.second = op_cast(b, second, value_dtype(values.second));
    step = op_divide(b, step, op_add(b, root, terms[DESCENT_OUTER_EPSILON]));
  }
  step = op_multiply(b, step, terms[DESCENT_RATE]);
  if (descent->terms[DESCENT_SHRINKAGE].node != NULL) {
    step = op_add(b, step, op_multiply(b, weight, terms[DESCENT_SHRINKAGE]));
  }
  next.weight = op_cast(b, op_subtract(b, weight, step), value_dtype(values.weight));
  return next;
}

// The node's inputs are the gradient, the terms, and a handle for each array that there is.
typedef struct {
  bool has_first, has_second, looks_ahead;
} DescentParams;

static void descend_blocks(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const DescentArrays *arrays = context;
  kernels()->descend(arrays, begin * BLOCK,
                     end * BLOCK < arrays->count ? end * BLOCK : arrays->count);
}

static Status edit_array(const Tensor *handle, const Tensor *gradient, float **elements) {
  Variable *variable;
  Tensor *value;
  TRY(require_variable(handle, &variable));
  TRY(variable_edit(variable, &value));
  *elements = value->f32;
  if (value->dtype == DTYPE_FLOAT32 && shape_equal(&value->shape, &gradient->shape)) return OK;
  return fail(ERROR_SHAPE, "Variable `%s` has shape %s, but its gradient has shape %s.",
              variable_name(variable), shape_text(&value->shape).text,
              shape_text(&gradient->shape).text);
}

static Status run_descend(const Call *call) {
  const DescentParams *params = call->params;
  const Tensor *gradient = &call->inputs[0], *next = gradient + 1;
  DescentArrays arrays = {.gradient = gradient->f32,
                          .count = tensor_count(gradient),
                          .looks_ahead = params->looks_ahead};
  for (int32_t i = 0; i < DESCENT_TERM_COUNT; i++) {
    arrays.terms[i] = (float)tensor_number(next++, 0);
  }
  TRY(edit_array(next++, gradient, &arrays.weight));
  if (params->has_first) TRY(edit_array(next++, gradient, &arrays.first));
  if (params->has_second) TRY(edit_array(next, gradient, &arrays.second));
  const int64_t blocks = (arrays.count + BLOCK - 1) / BLOCK;
  return parallel_for(blocks, (int64_t)BLOCK * WORK_PER_ELEMENT, descend_blocks, &arrays);
}

static const Op OP_DESCEND = {.name = "descend",
                              .run = run_descend,
                              .any_rank = true,
                              .takes_objects = true,
                              .has_effects = true};

static void descend_in_one_pass(Builder *b, const Descent *descent, DescentState handles,
                                Value gradient) {
  const DescentParams params = {handles.first.node != NULL, handles.second.node != NULL,
                                descent->looks_ahead};
  Value inputs[DESCENT_TERM_COUNT + 4] = {gradient};
  int32_t count = 1;
  for (int32_t i = 0; i < DESCENT_TERM_COUNT; i++) {
    inputs[count++] = term_or_zero(b, descent, (DescentTerm)i, DTYPE_FLOAT64);
  }
  inputs[count++] = handles.weight;
  if (params.has_first) inputs[count++] = handles.first;
  if (params.has_second) inputs[count++] = handles.second;
  const NodeSpec spec = {.op = &OP_DESCEND, PARAMS(params), .inputs = inputs, .input_count = count};
  emit_many(b, &spec, NULL, 0);
}

// These two take the whole variable if `indices` has no node, and skip a handle that has none.
static Value read_rows(Builder *b, Value handle, Value indices) {
  if (handle.node == NULL) return handle;
  const Value all = op_read(b, handle);
  return indices.node == NULL ? all : op_gather(b, all, indices, (Indexing){0});
}

static void write_rows(Builder *b, Value handle, Value indices, Value rows) {
  if (handle.node == NULL) return;
  if (indices.node == NULL) {
    op_assign(b, handle, rows);
  } else {
    op_assign_rows(b, handle, indices, rows);
  }
}

void op_descend_rows(Builder *b, const Descent *descent, DescentState handles, Value indices,
                     Value gradient) {
  const DescentState values = {read_rows(b, handles.weight, indices),
                               read_rows(b, handles.first, indices),
                               read_rows(b, handles.second, indices)};
  const DescentState next = descent_formula(b, descent, values, gradient);
  write_rows(b, handles.weight, indices, next.weight);
  write_rows(b, handles.first, indices, next.first);
  write_rows(b, handles.second, indices, next.second);
}

void op_descend(Builder *b, const Descent *descent, DescentState handles, Value gradient) {
  if (value_dtype(gradient) == DTYPE_FLOAT32) {
    descend_in_one_pass(b, descent, handles, gradient);
  } else {
    op_descend_rows(b, descent, handles, (Value){0}, gradient);
  }
}
