#include "cntk/windows.h"

#include "cntk/operands.h"

// A list that is too short repeats its last entry.
static int64_t entry(Application *a, const char *name, int32_t stored_axis, int64_t fallback) {
  const Integers list = attr_ints(a->t, name);
  if (list.count == 0) return fallback;
  return list.items[stored_axis < list.count ? stored_axis : list.count - 1];
}

static WindowAxis read_axis(Application *a, int32_t stored_axis, int64_t size) {
  WindowAxis axis = {.size = size,
                     .stride = entry(a, "strides", stored_axis, 1),
                     .dilation = entry(a, "dilation", stored_axis, 1)};
  if (entry(a, "autoPadding", stored_axis, false)) {
    axis.padding = PADDING_CENTERED;
  } else {
    axis.before = entry(a, "lowerPad", stored_axis, 0);
    axis.after = entry(a, "upperPad", stored_axis, 0);
  }
  return axis;
}

// After a failure it has no axes.
static Window blank_window(Builder *b, int64_t rank) {
  if (rank < 0 || rank > MAX_WINDOW_RANK) {
    builder_fail(b, ERROR_SHAPE, "A window must have from 0 to %d axes.", MAX_WINDOW_RANK);
  }
  return window_of_rank(builder_ok(b) ? (int32_t)rank : 0);
}

Window convolution_window(Application *a, int32_t rank) {
  Window window = blank_window(a->b, rank);
  for (int32_t i = 0; i < window.rank; i++) {
    window.axes[window.rank - 1 - i] = read_axis(a, i, value_size(a->operands[0].data, -1 - i));
    if (entry(a, "sharing", i, true)) continue;
    builder_fail(a->b, ERROR_UNSUPPORTED, "A kernel for each position is not supported.");
  }
  return window;
}

static bool does_nothing(WindowAxis axis) {
  return axis.size == 1 && axis.stride == 1 && axis.before == 0 && axis.after == 0;
}

Window pooling_window(Application *a, const Operand *x, const char *name) {
  attr_require(a->t, name);
  const Integers sizes = attr_ints(a->t, name);
  const bool is_global = sizes.count == 1 && sizes.items[0] == UNKNOWN_RANK_MARK;
  int64_t rank = is_global ? sample_rank(x) - 1 : sizes.count;
  if (rank > sample_rank(x)) {
    builder_fail(a->b, ERROR_SHAPE, "The window has more axes than a sample has.");
  }
  // Old files list the channels too.
  while (!is_global && rank > 1 && builder_ok(a->b) &&
         does_nothing(read_axis(a, (int32_t)rank - 1, sizes.items[rank - 1]))) {
    rank--;
  }
  Window window = blank_window(a->b, rank);
  window.rounds_up = attr_bool(a->t, "ceilOutDim", false);
  for (int32_t i = 0; i < window.rank; i++) {
    const bool spans_axis = is_global || sizes.items[i] < 0;
    const int64_t size = spans_axis ? value_size(x->data, -1 - i) : sizes.items[i];
    window.axes[window.rank - 1 - i] = read_axis(a, i, size);
  }
  return window;
}
