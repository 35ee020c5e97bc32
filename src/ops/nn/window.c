#include "ops/nn/window.h"

#include <inttypes.h>

#include "tensor/cast.h"

Window window_of_rank(int32_t rank) {
  Window window = {.rank = rank};
  for (int32_t i = 0; i < MAX_WINDOW_RANK; i++) {
    window.axes[i] = (WindowAxis){.size = 1, .stride = 1, .dilation = 1};
  }
  return window;
}

static bool within_limit(int64_t size) {
  return size >= -MAX_WINDOW_EXTENT && size <= MAX_WINDOW_EXTENT;
}

static int64_t extent_of(const WindowAxis *axis) {
  return (axis->size - 1) * axis->dilation + 1;
}

static Status check_axis(const WindowAxis *axis, int64_t input) {
  if ((axis->size < 1 && axis->size != UNKNOWN) || axis->stride < 1 || axis->dilation < 1) {
    return fail(ERROR_SHAPE, "A window's sizes, strides and dilations must be at least 1.");
  }
  if (!within_limit(axis->size) || !within_limit(axis->stride) || !within_limit(axis->dilation) ||
      !within_limit(axis->before) || !within_limit(axis->after) ||
      (axis->size != UNKNOWN && !within_limit(extent_of(axis))) || input > MAX_TENSOR_BYTES) {
    return fail(ERROR_LIMIT, "A window, its stride, its padding or its input is too long.");
  }
  return OK;
}

static Status output_size(const WindowAxis *axis, bool rounds_up, int64_t input, int64_t *output) {
  TRY(check_axis(axis, input));
  if (input == UNKNOWN || axis->size == UNKNOWN) {
    *output = UNKNOWN;
  } else if (axis->padding != PADDING_EXPLICIT) {
    *output = (input + axis->stride - 1) / axis->stride;
  } else {
    const int64_t room = input + axis->before + axis->after - extent_of(axis);
    *output = (room + axis->stride + (rounds_up ? axis->stride - 1 : 0)) / axis->stride;
    if (*output < 0) {
      return fail(ERROR_SHAPE, "A window of %" PRId64 " does not fit an axis of size %" PRId64 ".",
                  extent_of(axis), input);
    }
  }
  return OK;
}

static Status check_rank(const Window *window, const Shape *shape, const char *what) {
  if (window->rank < 1 || window->rank > MAX_WINDOW_RANK) {
    return fail(ERROR_SHAPE, "A window must have from 1 to %d axes.", MAX_WINDOW_RANK);
  }
  const Tensor described = tensor_description(DTYPE_UNKNOWN, shape);
  return require_rank(&described, window->rank + 2, what);
}

Status window_output_shape(const Window *window, const Shape *input, Shape *output) {
  TRY(check_rank(window, input, "The input"));
  *output = *input;
  for (int32_t i = 0; i < window->rank; i++) {
    TRY(output_size(&window->axes[i], window->rounds_up, input->dims[i + 1], &output->dims[i + 1]));
  }
  return OK;
}

static Status read_sizes(const Tensor *sizes, int64_t default_channels, Shape *input) {
  TRY(require_indices(sizes, "The input's sizes"));
  TRY(require_rank(sizes, 1, "The input's sizes"));
  const int64_t count = tensor_count(sizes);
  if (count != UNKNOWN && (count < input->rank - 2 || count > input->rank)) {
    return fail(ERROR_SHAPE, "The input has rank %d, but %" PRId64 " sizes are given.", input->rank,
                count);
  }
  if (count == input->rank - 2) input->dims[input->rank - 1] = default_channels;
  for (int64_t i = 0; tensor_has_data(sizes) && i < count; i++) {
    const int64_t size = tensor_integer(sizes, i);
    if (size < 0) return fail(ERROR_SHAPE, "The input's sizes must not be negative.");
    input->dims[count == input->rank ? i : i + 1] = size;
  }
  return OK;
}

Status window_input_shape(const Window *window, const Tensor *sizes, const Shape *output,
                          int64_t default_channels, Shape *input) {
  TRY(check_rank(window, output, "The gradient"));
  *input = shape_of_rank(output->rank);
  input->dims[0] = output->dims[0];
  TRY(read_sizes(sizes, default_channels, input));
  Shape expected;
  TRY(window_output_shape(window, input, &expected));
  expected.dims[expected.rank - 1] = UNKNOWN;
  if (shape_compatible(&expected, output)) return OK;
  return fail(ERROR_SHAPE, "An input of shape %s gives a result of shape %s, not %s.",
              shape_text(input).text, shape_text(&expected).text, shape_text(output).text);
}

int64_t window_padding_before(const WindowAxis *axis, int64_t input) {
  if (axis->padding == PADDING_EXPLICIT) return axis->before;
  const int64_t left_over = input > 0 ? (input - 1) % axis->stride : 0;
  if (axis->padding == PADDING_CENTERED) return (extent_of(axis) - 1) / 2 - left_over / 2;
  const int64_t padding = extent_of(axis) - 1 - left_over;
  return padding > 0 ? padding / 2 : 0;
}
