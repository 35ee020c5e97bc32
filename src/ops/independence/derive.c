#include "ops/independence/derive.h"

#include "ops/array/layout.h"
#include "ops/control/control.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/independence/axis_rules.h"
#include "ops/independence/row_rules.h"
#include "ops/independence/sizes.h"

void settle_fact(RowFact *fact, Value value, int64_t batch_size) {
  const Shape *stated = value_shape(value);
  Shape *shape = &fact->type.shape;
  bool holds = fact->kind != ROWS_MIXED && shape_compatible(shape, stated);
  if (holds) *shape = shape_merge(shape, stated);
  if (holds && fact_has_layout(fact) && fact->layout.entries != NULL) {
    holds = fact->layout.axis < shape->rank && shape->dims[fact->layout.axis] == UNKNOWN;
  } else if (holds && fact_has_layout(fact) && shape->rank == UNKNOWN) {
    // A list's shape has no place for its length until its items' rank is known.
    holds = fact->type.dtype == DTYPE_LIST && fact->layout.axis == 0;
  } else if (holds && fact_has_layout(fact)) {
    const int32_t axis = fact->layout.axis;
    const int64_t size = size_multiply(size_multiply(fact->layout.outer, fact->layout.inner),
                                       batch_rows(batch_size));
    // A size that the graph states cannot follow a free number of rows.
    const bool is_pinned = batch_size == UNKNOWN && value_size(value, axis) != UNKNOWN;
    holds =
        axis < shape->rank && size > 0 && size_compatible(shape->dims[axis], size) && !is_pinned;
    if (holds) shape->dims[axis] = size;
  }
  if (holds) return;
  fact_set_mixed(fact, value.node);
  fact->type = tensor_describe(value_type(value));
}

// Shared values in a fixed batch -----------------------------------------------------------------

static bool has_equal_slices(const Tensor *tensor, int32_t axis) {
  const Shape *shape = &tensor->shape;
  const size_t slice = (size_t)shape_span(shape, axis + 1, shape->rank) * dtype_size(tensor->dtype);
  const size_t block = slice * (size_t)shape->dims[axis];
  for (size_t start = 0; start < tensor_byte_size(tensor); start += block) {
    if (memcmp(tensor->bytes + start, tensor->bytes + start + slice, block - slice) != 0)
      return false;
  }
  return true;
}

static bool is_uniform(const RowCall *rows, int32_t axis) {
  const Node *node = rows->node;
  if (node->op == &OP_CONSTANT) return has_equal_slices(node->outputs, axis);
  if (node->op != &OP_BROADCAST && node->op != &OP_TILE) return false;
  const Shape *from = &rows->inputs[0].type.shape;
  const int32_t own = axis - broadcast_axis(&rows->call, 0, 0);
  return from->rank != UNKNOWN && (own < 0 || from->dims[own] == 1);
}

// Equal slices give equal slices wherever rows would stay apart, so the op's own rule tells.
static Status pass_on_uniform_axis(const RowCall *rows, int32_t input, int32_t axis) {
  const Node *node = rows->node;
  RowFact *outputs;
  TRY_ALLOC(outputs = ARENA_NEW(rows->call.scratch, RowFact, node->output_count));
  for (int32_t i = 0; i < node->output_count; i++) outputs[i].type = rows->outputs[i].type;
  TRY(apply_rules_as_if(rows, input, layout_moved(ONE_PER_ROW, axis), outputs));
  for (int32_t i = 0; i < node->output_count; i++) {
    const int32_t kept = outputs[i].layout.axis;
    if (!fact_fits_layout(&outputs[i], layout_moved(ONE_PER_ROW, kept))) continue;
    rows->outputs[i].uniform_axes |= UINT32_C(1) << kept;
  }
  return OK;
}

static Status find_uniform_axes(const RowCall *rows) {
  const Node *node = rows->node;
  enum { MOST_TRIED_INPUTS = 3 }; // Which keeps the work linear.
  const Shape *shape = &rows->outputs[0].type.shape;
  for (int32_t axis = 0; axis < shape->rank; axis++) {
    if (shape->dims[axis] < 1 || shape->dims[axis] % rows->batch_size != 0) continue;
    if (is_uniform(rows, axis)) rows->outputs[0].uniform_axes |= UINT32_C(1) << axis;
  }
  for (int32_t i = 0; i < node->input_count && i < MOST_TRIED_INPUTS; i++) {
    const RowFact *input = &rows->inputs[i];
    for (int32_t axis = 0; axis < input->type.shape.rank; axis++) {
      const bool could_be_rows = input->type.shape.dims[axis] == rows->batch_size &&
                                 fact_fits_layout(input, layout_moved(ONE_PER_ROW, axis));
      if (could_be_rows) TRY(pass_on_uniform_axis(rows, i, axis));
    }
  }
  return OK;
}

// One node ---------------------------------------------------------------------------------------

// Applies the op's shape rule to the facts' types, which know more sizes than the graph does.
static Status infer_types(const RowCall *rows) {
  const Node *node = rows->node;
  const Call *call = &rows->call;
  bool is_known = true;
  for (int32_t i = 0; i < node->input_count; i++) {
    call->inputs[i] = tensor_describe(&rows->inputs[i].type);
    if (op_reads_value(node->op, i) || call->inputs[i].dtype == DTYPE_RESOURCE) {
      TRY(fact_to_tensor(&rows->inputs[i], &call->inputs[i]));
    }
  }
  for (int32_t i = 0; i < node->output_count; i++) {
    call->outputs[i] = tensor_describe(&node->outputs[i]);
    is_known = is_known && shape_is_known(&call->outputs[i].shape);
  }
  if (!is_known && node->op->infer != NULL) TRY(node->op->infer(call));
  for (int32_t i = 0; i < node->output_count; i++) {
    Shape *shape = &call->outputs[i].shape;
    const Shape *stated = &node->outputs[i].shape;
    if (shape_compatible(shape, stated)) *shape = shape_merge(shape, stated);
    rows->outputs[i].type = tensor_describe(&call->outputs[i]);
  }
  return OK;
}

static Status derive_inferred(const RowContext *context, const RowCall *rows) {
  const Node *node = rows->node;
  bool is_shared = true;
  for (int32_t i = 0; i < node->input_count; i++) {
    is_shared = is_shared && rows->inputs[i].kind == ROWS_SHARED;
  }
  if (!is_shared) {
    apply_rules(rows);
    TRY(derive_sparse(rows));
  }
  if (rows->outputs[0].kind != ROWS_MIXED) return OK;
  if (node->op == &OP_CONSTANT) {
    rows->outputs[0].type = node->outputs[0];
  } else {
    TRY(derive_sizes(rows, context->arena));
  }
  for (int32_t i = 0; i < node->output_count && is_shared; i++) {
    rows->outputs[i].kind = ROWS_SHARED;
    rows->outputs[i].cause = NULL;
  }
  return is_shared && context->batch_size > 1 ? find_uniform_axes(rows) : OK;
}

static RowFact mixed_result(const Node *node, const RowFact *inputs) {
  RowFact result = {.varies = node->varies && node->op->keeps_axis == NULL};
  for (int32_t i = 0; i < node->input_count && result.cause == NULL; i++) {
    result.cause = inputs[i].cause;
  }
  for (int32_t i = 0; i < node->input_count; i++) {
    if (inputs[i].varies || inputs[i].kind == ROWS_UNUSED) result.varies = true;
  }
  return result;
}

static Status derive_computed(const RowContext *context, const Node *node, const RowFact *inputs,
                              RowFact *outputs) {
  Tensor *tensors;
  TRY_ALLOC(tensors = ARENA_NEW(context->scratch, Tensor, node->input_count + node->output_count));
  const Call call = {node->params,       tensors,
                     node->input_count,  tensors + node->input_count,
                     node->output_count, context->scratch};
  RowCall rows = {node, call, context->batch_size, inputs, outputs, NULL};
  if (node->op->derive_rows != NULL) {
    TRY_ALLOC(rows.entries = ARENA_NEW(context->arena, Entries, node->output_count));
  }
  // If one row does not suit the op, its outputs stay mixed.
  Status status = infer_types(&rows);
  if (status == OK) status = derive_inferred(context, &rows);
  tensors_release(tensors, node->input_count);
  return status_if_fatal(status);
}

Status derive_rows(const RowContext *context, const Node *node, const RowFact *inputs,
                   RowFact *outputs) {
  if (node->output_count == 0) return OK;
  const RowFact mixed = mixed_result(node, inputs);
  for (int32_t i = 0; i < node->output_count; i++) outputs[i] = mixed;
  if (node->op == &OP_FAILURE || node->op == &OP_SKIPPED) {
    outputs[0] = (RowFact){ROWS_UNUSED, node->outputs[0], .varies = true, .cause = node};
  } else if (node->op == &OP_REQUIRE || node->op == &OP_STOP_GRADIENT) {
    outputs[0] = inputs[0]; // A check can fail a run, but changes no answer.
  } else if (!mixed.varies) {
    TRY(derive_computed(context, node, inputs, outputs));
  }
  for (int32_t i = 0; i < node->output_count; i++) {
    settle_fact(&outputs[i], (Value){(Node *)node, i}, context->batch_size);
  }
  return OK;
}
