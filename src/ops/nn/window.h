// How a window slides over the spatial axes of a tensor shaped (batch, spatial..., channels).
// Output j and tap t of an axis meet at input j * stride - before + t * dilation.
#ifndef THAW_OPS_NN_WINDOW_H
#define THAW_OPS_NN_WINDOW_H

#include "ops/core/op.h"

enum { MAX_WINDOW_RANK = MAX_RANK - 2 };

typedef enum {
  PADDING_EXPLICIT, // `before` and `after`, which may be negative.
  PADDING_SAME,     // TensorFlow's: ceil(input / stride) outputs, any odd cell of padding after.
  PADDING_CENTERED, // CNTK's: as many outputs, with the windows' centres spread about the middle.
} Padding;

typedef struct {
  int64_t size; // A convolution takes it from its kernel instead.
  int64_t stride, dilation;
  Padding padding;
  int64_t before, after;
} WindowAxis;

typedef struct {
  int32_t rank;
  bool rounds_up; // With explicit padding, a last window that does not fit still counts.
  WindowAxis axes[MAX_WINDOW_RANK];
} Window;

// Sizes, strides and dilations of 1, and no padding. Ops refuse a rank past MAX_WINDOW_RANK.
Window window_of_rank(int32_t rank);

// Checks the window and the input's rank, and gives the shape of the result, channels unchanged.
// A window's size may be UNKNOWN.
MUST_USE Status window_output_shape(const Window *window, const Shape *input, Shape *output);

// For an op that goes from a window's results back to its input. Gives that input's shape, checked
// against `output`. `sizes` are its spatial sizes; or those and its channels; or its whole shape.
MUST_USE Status window_input_shape(const Window *window, const Tensor *sizes, const Shape *output,
                                   int64_t default_channels, Shape *input);

// The cells of padding before an axis of a known size, for a window that has been checked.
int64_t window_padding_before(const WindowAxis *axis, int64_t input);

#endif
