#include "ops/independence/axis_rules.h"

int32_t broadcast_axis(const Call *call, int32_t input, int32_t axis) {
  return axis + call->outputs[0].shape.rank - call->inputs[input].shape.rank;
}

int32_t keeps_broadcast_axes(const Call *call, int32_t input, int32_t axis) {
  return broadcast_axis(call, input, axis);
}

int32_t keeps_first_input(const Call *call, int32_t input, int32_t axis) {
  (void)call;
  return input == 0 ? axis : NO_AXIS;
}

int32_t keeps_all_but_last(const Call *call, int32_t input, int32_t axis) {
  return axis < call->inputs[input].shape.rank - 1 ? axis : NO_AXIS;
}

int32_t keeps_other_axes(const Call *call, int32_t input, int32_t axis) {
  (void)input;
  return axis != *(const int32_t *)call->params ? axis : NO_AXIS;
}

int32_t keeps_matrix_batch(const Call *call, int32_t input, int32_t axis) {
  return axis < call->inputs[input].shape.rank - 2 ? axis : NO_AXIS;
}

int32_t keeps_image_batch(const Call *call, int32_t input, int32_t axis) {
  return input == 0 ? keeps_first_axes(call, input, axis) : NO_AXIS;
}

int32_t keeps_first_axes(const Call *call, int32_t input, int32_t axis) {
  (void)call;
  (void)input;
  return axis == 0 ? 0 : NO_AXIS;
}

int32_t keeps_no_axis(const Call *call, int32_t input, int32_t axis) {
  (void)call;
  (void)input;
  (void)axis;
  return NO_AXIS;
}

// Whether an input suits outputs of that layout.
static bool agrees(const RowCall *rows, AxisRule *rule, int32_t input, RowLayout layout) {
  const RowFact *fact = &rows->inputs[input];
  const Shape *shape = &fact->type.shape;
  for (int32_t axis = 0; axis < shape->rank; axis++) {
    if (rule(&rows->call, input, axis) != layout.axis) continue;
    if (fact->kind == ROWS_SHARED && shape->dims[axis] == 1) return true;
    return fact_fits_layout(fact, layout_moved(layout, axis));
  }
  return fact->kind == ROWS_SHARED;
}

void follow_axes(const RowCall *rows, AxisRule *rule, int32_t input_count) {
  const Call *call = &rows->call;
  if (call->outputs[0].shape.rank == UNKNOWN) return;
  for (int32_t i = 0; i < input_count; i++) {
    if (call->inputs[i].shape.rank == UNKNOWN) return;
  }
  int32_t first = 0;
  while (first < input_count && rows->inputs[first].kind != ROWS_APART) first++;
  if (first == input_count) return;
  RowLayout layout = rows->inputs[first].layout;
  layout.axis = rule(call, first, layout.axis);
  if (layout.axis == NO_AXIS) return;
  for (int32_t i = 0; i < input_count; i++) {
    if (!agrees(rows, rule, i, layout)) return;
  }
  for (int32_t i = 0; i < call->output_count; i++) fact_set_apart(&rows->outputs[i], layout);
}

void apply_rules(const RowCall *rows) {
  const Op *op = rows->node->op;
  if (op->keeps_axis != NULL) follow_axes(rows, op->keeps_axis, rows->call.input_count);
  if (op->derive_rows != NULL && rows->outputs[0].kind == ROWS_MIXED) op->derive_rows(rows);
}

Status apply_rules_as_if(const RowCall *rows, int32_t input, RowLayout layout, RowFact *outputs) {
  RowFact *inputs;
  TRY_ALLOC(inputs = ARENA_COPY(rows->call.scratch, rows->inputs, rows->call.input_count));
  fact_set_apart(&inputs[input], layout);
  RowCall supposed = *rows;
  supposed.inputs = inputs;
  supposed.outputs = outputs;
  apply_rules(&supposed);
  return OK;
}
