#include "runtime/loop_forms.h"

#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/control/control.h"
#include "ops/control/list.h"
#include "ops/math/elementwise.h"
#include "tensor/cast.h"

enum { MOST_DEPTH = 4 }; // Of the expressions that are looked through.

static bool is_binary(Value value, BinaryKind kind) {
  return value.node->op == &OP_BINARY && *(const BinaryKind *)value.node->params == kind;
}

static bool is_integer(Value value, int64_t number) {
  const Tensor *constant = value_constant(value);
  return constant != NULL && constant->shape.rank == 0 &&
         (constant->dtype == DTYPE_INT32 || constant->dtype == DTYPE_INT64) &&
         tensor_integer(constant, 0) == number;
}

int32_t loop_input_of(const Node *loop, int32_t body, Value value) {
  const Graph *graph = loop->bodies[body];
  // Parameters are in the order of their nodes.
  int64_t low = 0, high = graph->parameters.count;
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    if (graph->parameters.items[middle]->id < value.node->id) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (low == graph->parameters.count || graph->parameters.items[low] != value.node)
    return NOT_FOUND;
  if (low < loop->output_count) return (int32_t)low;
  return first_capture(loop, body) + (int32_t)low - loop->output_count;
}

static bool is_capture(const Node *loop, int32_t input) {
  return input >= loop->output_count;
}

// Without the checks of its shape that leave it as it is.
static Value unchecked(Value value) {
  for (int32_t depth = 0; depth < MOST_DEPTH && value.node->op == &OP_REGROUP; depth++) {
    const RegroupParams *params = value.node->params;
    if (params->begin != params->end || params->sizes.rank != 0) break;
    value = value.node->inputs[0];
  }
  return value;
}

static Value step_result(const Node *loop, int32_t carried) {
  return unchecked(loop->bodies[LOOP_STEP]->results.items[carried]);
}

static bool is_carried(const Node *loop, Value value, int32_t carried) {
  return loop_input_of(loop, LOOP_STEP, unchecked(value)) == carried;
}

bool loop_counts_steps(const Node *loop, int32_t carried) {
  const Value next = step_result(loop, carried);
  return is_integer(loop->inputs[carried], 0) && is_binary(next, BINARY_ADD) &&
         is_carried(loop, next.node->inputs[0], carried) && is_integer(next.node->inputs[1], 1);
}

bool loop_is_counter(const Node *loop, int32_t body, Value value) {
  const int32_t input = loop_input_of(loop, body, value);
  return input != NOT_FOUND && !is_capture(loop, input) && loop_counts_steps(loop, input);
}

static Size condition_bound(const Node *loop, const RowFact *inputs, Value value, int32_t depth) {
  const Size varying = {.kind = SIZE_VARYING};
  const Value *operands = value.node->inputs;
  if (is_binary(value, BINARY_AND) && depth < MOST_DEPTH) {
    const Size x = condition_bound(loop, inputs, operands[0], depth + 1);
    const Size y = condition_bound(loop, inputs, operands[1], depth + 1);
    if (size_equal(x, y) || (x.kind == SIZE_LONGEST && size_is_shared(y))) return x;
    return y.kind == SIZE_LONGEST && size_is_shared(x) ? y : varying;
  }
  if (!is_binary(value, BINARY_LESS) || !loop_is_counter(loop, LOOP_CONDITION, operands[0])) {
    return varying;
  }
  if (value_constant(operands[1]) != NULL) return (Size){.kind = SIZE_SHARED};
  const int32_t input = loop_input_of(loop, LOOP_CONDITION, operands[1]);
  return is_capture(loop, input) ? fact_element(&inputs[input], 0) : varying;
}

Size loop_bound(const Node *loop, const RowFact *inputs) {
  const Size bound =
      condition_bound(loop, inputs, loop->bodies[LOOP_CONDITION]->results.items[0], 0);
  const bool has_form = bound.kind == SIZE_PER_ROW || bound.kind == SIZE_LONGEST;
  return has_form ? bound : (Size){.kind = SIZE_VARYING};
}

const Node *loop_list_write(const Node *loop, int32_t carried) {
  const Node *node = step_result(loop, carried).node;
  return node->op == &OP_LIST_SET && is_carried(loop, node->inputs[0], carried) ? node : NULL;
}

// What the step captures as this value, or the value itself.
static Value outside_step(const Node *loop, Value value) {
  const int32_t input = loop_input_of(loop, LOOP_STEP, value);
  return is_capture(loop, input) ? loop->inputs[input] : value;
}

static bool is_zeros(Value value) {
  if (value.node->op == &OP_BROADCAST) value = value.node->inputs[0];
  const Tensor *constant = value_constant(value);
  if (constant == NULL || !dtype_is_number(constant->dtype)) return false;
  const size_t size = tensor_byte_size(constant);
  return size > 0 && *constant->bytes == 0 &&
         memcmp(constant->bytes, constant->bytes + 1, size - 1) == 0;
}

// Whether it is a choice whose first operand is taken by the rows that have ended.
static bool selects_ended(const Node *loop, const Node *node, const Tensor *lengths) {
  if (node->op != &OP_SELECT) return false;
  Value ended = node->inputs[0];
  for (int32_t depth = 0; depth < MAX_RANK && ended.node->op == &OP_REGROUP; depth++) {
    ended = ended.node->inputs[0];
  }
  return is_binary(ended, BINARY_GREATER_EQUAL) &&
         loop_is_counter(loop, LOOP_STEP, ended.node->inputs[0]) &&
         value_type(outside_step(loop, ended.node->inputs[1])) == lengths;
}

bool loop_rests_after(const Node *loop, int32_t carried, const Tensor *lengths) {
  const Node *write = loop_list_write(loop, carried);
  const Node *choice =
      (write != NULL ? unchecked(write->inputs[2]) : step_result(loop, carried)).node;
  if (!selects_ended(loop, choice, lengths)) return false;
  if (write == NULL) return is_carried(loop, choice->inputs[1], carried);
  return value_type(loop->inputs[carried])->is_blank &&
         loop_is_counter(loop, LOOP_STEP, write->inputs[1]) &&
         is_zeros(outside_step(loop, choice->inputs[1]));
}
