// Work that changes nothing.
#include <math.h>

#include "ops/array/shapes.h"
#include "ops/control/list.h"
#include "ops/core/identity.h"
#include "runtime/rewrite/rules.h"

// Adding 0 is dropped too, though it would turn a negative zero into a positive one.
static bool is_neutral(Value value, int32_t side) {
  float number;
  if (!is_number(operand(value, side), &number)) return false;
  switch (*(const BinaryKind *)value.node->params) {
  case BINARY_ADD: return number == 0;
  case BINARY_MULTIPLY: return number == 1;
  case BINARY_SUBTRACT: return side == 1 && number == 0;
  case BINARY_DIVIDE: return side == 1 && number == 1;
  case BINARY_MAXIMUM: return number == -INFINITY;
  case BINARY_MINIMUM: return number == INFINITY;
  default: return false;
  }
}

Value drop_needless_work(Rewriter *r, Value value) {
  if (made_by(value, &OP_STOP_GRADIENT)) return operand(value, 0);
  if (made_by(value, &OP_LIST_STACK) && unstacked_tensor(operand(value, 0)).node != NULL) {
    return unstacked_tensor(operand(value, 0));
  }
  if (is_reshape(value) && is_reshape(operand(value, 0))) {
    return op_reshape_like(r->builder, before_reshapes(value), value);
  }
  for (int32_t side = 0; side < 2 && made_by(value, &OP_BINARY); side++) {
    const Value other = operand(value, 1 - side);
    if (shape_equal(value_shape(other), value_shape(value)) && is_neutral(value, side))
      return other;
  }
  return value;
}
