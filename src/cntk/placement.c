#include "cntk/placement.h"

#include "ops/core/basic.h"
#include "tensor/cast.h"

Value placement_value(Builder *b, Placement placement) {
  const double numbers[] = {placement.scale[0], placement.scale[1], placement.shift[0],
                            placement.shift[1]};
  Tensor tensor = {0};
  builder_check(b, tensor_from(DTYPE_FLOAT64, &SHAPE(COUNT_OF(numbers)), numbers, &tensor));
  const Value value = op_constant(b, &tensor);
  tensor_release(&tensor);
  return value;
}

Placement operand_placement(Application *a, int32_t operand) {
  Placement placement = FIRST_PLACEMENT;
  const Tensor *numbers = value_constant(a->placements[operand]);
  if (numbers == NULL || tensor_count(numbers) != PLACED_AXES + PLACED_AXES) {
    builder_lack(a->b, "The size of an image");
    return placement;
  }
  for (int32_t i = 0; i < PLACED_AXES; i++) {
    placement.scale[i] = tensor_number(numbers, i);
    placement.shift[i] = tensor_number(numbers, PLACED_AXES + i);
  }
  return placement;
}

// The cell of `input` on which the first window is centred.
static double first_centre(Builder *b, const Window *window, int32_t stored_axis, Value input) {
  const WindowAxis *axis = &window->axes[window->rank - 1 - stored_axis];
  const int64_t size = value_size(input, -1 - stored_axis);
  if (size == UNKNOWN && axis->padding != PADDING_EXPLICIT) builder_lack(b, "The size of an image");
  const Shape any_input = shape_of_rank(window->rank + 2);
  Shape output;
  if (!builder_check(b, window_output_shape(window, &any_input, &output))) return 0;
  const int64_t middle = (axis->size - 1) / 2;
  return (double)(middle - window_padding_before(axis, size));
}

Value place_after_window(Application *a, int32_t operand, const Window *window) {
  Placement placement = operand_placement(a, operand);
  for (int32_t i = 0; i < PLACED_AXES && i < window->rank; i++) {
    placement.shift[i] +=
        placement.scale[i] * first_centre(a->b, window, i, a->operands[operand].data);
    placement.scale[i] *= (double)window->axes[window->rank - 1 - i].stride;
  }
  return placement_value(a->b, placement);
}

Value place_before_window(Application *a, int32_t operand, const Window *window, Value input) {
  Placement placement = operand_placement(a, operand);
  for (int32_t i = 0; i < PLACED_AXES && i < window->rank && builder_ok(a->b); i++) {
    placement.scale[i] /= (double)window->axes[window->rank - 1 - i].stride;
    placement.shift[i] -= placement.scale[i] * first_centre(a->b, window, i, input);
  }
  return placement_value(a->b, placement);
}
