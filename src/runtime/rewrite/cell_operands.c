#include "runtime/rewrite/cell_operands.h"

#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/control/control.h"
#include "ops/control/list.h"
#include "ops/core/basic.h"
#include "ops/core/inline.h"
#include "ops/math/scan.h"
#include "ops/state/state.h"
#include "runtime/loop_forms.h"
#include "runtime/rewrite/rules.h"
#include "tensor/cast.h"

Value invariant_of(const Surroundings *around, Value value) {
  const Value *outputs = around->invariants[value.node->id];
  return outputs != NULL ? outputs[value.index] : (Value){0};
}

// The loop has no effects, so a variable keeps its value.
static bool is_invariant(const Surroundings *around, const Node *node) {
  bool invariant = node->op == &OP_CONSTANT || node->op == &OP_READ || is_safe_to_hoist(node);
  for (int32_t i = 0; invariant && i < node->input_count; i++) {
    invariant = invariant_of(around, node->inputs[i]).node != NULL;
  }
  return invariant;
}

void find_invariants(Surroundings *around) {
  Builder *b = around->builder;
  const Node *loop = around->loop;
  const Graph *step = loop->bodies[LOOP_STEP];
  around->invariants = BUILDER_NEW(b, Value *, step->nodes.count);
  for (int64_t id = 0; id < step->nodes.count && builder_ok(b); id++) {
    Node *node = step->nodes.items[id];
    const int32_t input = loop_input_of(loop, LOOP_STEP, (Value){node, 0});
    if (input >= loop->output_count) around->invariants[id] = &loop->inputs[input];
    if (!is_invariant(around, node)) continue;
    Value *values = BUILDER_NEW(b, Value, node->output_count + node->input_count);
    if (values == NULL) return;
    Value *inputs = values + node->output_count;
    for (int32_t i = 0; i < node->input_count; i++) {
      inputs[i] = invariant_of(around, node->inputs[i]);
    }
    inline_node(b, node, inputs, values);
    around->invariants[id] = values;
  }
}

static bool is_small_integer(Value value, int64_t *number) {
  const Tensor *constant = value_constant(value);
  if (constant == NULL || !dtype_is_integer(constant->dtype) || constant->shape.rank != 0) {
    return false;
  }
  *number = tensor_integer(constant, 0);
  return *number >= -INT32_MAX && *number <= INT32_MAX;
}

// An index that is `first` in the first step, and then moves by `direction`.
typedef struct {
  int64_t first, direction;
} Position;

static bool find_position(const Node *loop, Value index, Position *position) {
  const Node *node = index.node;
  *position = (Position){0};
  if (is_small_integer(index, &position->first)) return true;
  if (loop_is_counter(loop, LOOP_STEP, index)) {
    *position = (Position){0, 1};
    return true;
  }
  if (node->op != &OP_BINARY) return false;
  const BinaryKind kind = *(const BinaryKind *)node->params;
  Position left, right;
  if ((kind != BINARY_ADD && kind != BINARY_SUBTRACT) ||
      (value_constant(node->inputs[0]) == NULL && value_constant(node->inputs[1]) == NULL) ||
      !find_position(loop, node->inputs[0], &left) ||
      !find_position(loop, node->inputs[1], &right)) {
    return false;
  }
  const int64_t sign = kind == BINARY_ADD ? 1 : -1;
  *position = (Position){left.first + sign * right.first, left.direction + sign * right.direction};
  return true;
}

bool walks_list(const Surroundings *around, Value index, int64_t length, ItemOrder *order) {
  Position position;
  if (!find_position(around->loop, index, &position)) return false;
  *order = (ItemOrder){.length = length, .direction = position.direction};
  return length == (position.direction == 0 ? 1 : around->length) &&
         position.first == (position.direction < 0 ? length - 1 : 0);
}

static bool swaps_first_axes(Value value) {
  if (value.node->op != &OP_TRANSPOSE) return false;
  const Permutation *permutation = value.node->params;
  for (int32_t i = 0; i < permutation->rank; i++) {
    if (permutation->axes[i] != (i < 2 ? 1 - i : i)) return false;
  }
  return true;
}

static bool keeps_first_axes(Value value) {
  const Op *op = value.node->op;
  return (op == &OP_RESHAPE || op == &OP_REGROUP) &&
         value_size(operand(value, 0), 0) == value_size(value, 0) &&
         value_size(operand(value, 0), 1) == value_size(value, 1);
}

bool reorders_items(Value value, ItemOrder *order) {
  if (!has_known_inputs(value.node)) return false;
  if (swaps_first_axes(value)) {
    order->item_axis = 1 - order->item_axis;
    return true;
  }
  if (value.node->op == &OP_SLICE && slice_reversed_axis(value.node) == order->item_axis) {
    order->direction = -order->direction;
    return true;
  }
  return keeps_first_axes(value);
}

// If `x` was transposed or reversed into that order, the cell reads the original instead.
static Items items_of(Builder *b, Value x, ItemOrder order) {
  while (reorders_items(x, &order)) x = operand(x, 0);
  return (Items){op_cast(b, x, DTYPE_FLOAT32), order};
}

static bool find_list_items(const Surroundings *around, Value item, Items *items) {
  Builder *b = around->builder;
  const Value list = invariant_of(around, operand(item, 0));
  ItemOrder order;
  if (list.node == NULL || !shape_is_known(value_shape(list)) ||
      !walks_list(around, operand(item, 1), value_size(list, 0), &order)) {
    return false;
  }
  const Value whole = unstacked_tensor(list);
  *items = items_of(b, whole.node != NULL ? whole : op_list_stack(b, list), order);
  return true;
}

// As where a step's number is compared with the length of each row's sequence.
static bool find_compared_items(const Surroundings *around, Value flags, Items *items) {
  Builder *b = around->builder;
  const Value counter = operand(flags, 0), bounds = invariant_of(around, operand(flags, 1));
  if (bounds.node == NULL || value_rank(bounds) != 1 ||
      !loop_is_counter(around->loop, LOOP_STEP, counter)) {
    return false;
  }
  const DType dtype = value_dtype(counter);
  const Value steps = op_range(b, op_integer(b, dtype, 0), op_integer(b, dtype, around->length),
                               op_integer(b, dtype, 1));
  const BinaryKind kind = *(const BinaryKind *)flags.node->params;
  const ItemOrder order = {.length = around->length, .direction = 1};
  *items = items_of(b, op_binary(b, kind, op_expand(b, steps, 1), bounds), order);
  return true;
}

bool find_items(const Surroundings *around, Value value, Items *items) {
  if (value.node->op == &OP_LIST_GET) return find_list_items(around, value, items);
  return value.node->op == &OP_BINARY && value_dtype(value) == DTYPE_BOOL &&
         find_compared_items(around, value, items);
}
