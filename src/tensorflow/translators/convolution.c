// Convolutions and their gradients.
#include "ops/nn/convolution.h"
#include "ops/array/layout.h"
#include "ops/array/pad.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/image/resize.h"
#include "tensorflow/translators.h"
#include "tensorflow/translators/layers.h"
#include "tensorflow/translators/slicing.h"

typedef enum {
  DEPTHWISE = 1,
  GIVEN_TENSOR = 2, // A gradient is given the tensor that it is for, in place of its shape.
} ConvolutionFlag;

static Layout convolution_layout(Translation *t, Value image) {
  attr_require(t, "strides");
  attr_choice(t, "filter_format", "HWIO", 0);
  if (attr_int(t, "batch_dims", 1) != 1) {
    builder_fail(t->builder, ERROR_UNSUPPORTED, "Attribute `batch_dims` must be 1.");
  }
  return read_layout(t, value_rank(image), NULL, attr_ints(t, "strides"));
}

static Value sizes_input(Translation *t, int32_t input) {
  return t->variant & GIVEN_TENSOR ? op_shape_of(t->builder, t->inputs[input]) : t->inputs[input];
}

// A depthwise kernel of (height, width, channels, multiplier) has a group for each channel.
static Value grouped_kernel(Translation *t, Value kernel, int64_t channels) {
  if ((t->variant & DEPTHWISE) == 0) return kernel;
  kernel = op_ensure_shape(t->builder, kernel, &SHAPE(UNKNOWN, UNKNOWN, channels, UNKNOWN));
  return op_regroup(t->builder, kernel, 2, 4, &SHAPE(1, UNKNOWN));
}

static void add_convolution(Translation *t, Value image, Value kernel) {
  Builder *b = t->builder;
  const Layout layout = convolution_layout(t, image);
  const Value x = enter_layout(b, &layout, image);
  const Value y = op_convolve(b, x, grouped_kernel(t, kernel, value_size(x, -1)), &layout.window);
  add_output(t, apply_fused_ops(t, leave_layout(b, &layout, y), layout.channels_first));
}

static void translate_convolution(Translation *t) {
  add_convolution(t, t->inputs[0], t->inputs[1]);
}

static Value mirror_padded(Translation *t, Value x, Value widths) {
  return op_pad(t->builder, x, widths, mirror_mode(t), op_zero(t->builder, value_dtype(x)));
}

static void translate_padded_convolution(Translation *t) {
  add_convolution(t, mirror_padded(t, t->inputs[0], t->inputs[1]), t->inputs[2]);
}

static void translate_resized_convolution(Translation *t) {
  const ResizeParams params = {.method = RESIZE_BILINEAR,
                               .align_corners = attr_bool(t, "resize_align_corners", false)};
  const Value resized = op_resize(t->builder, t->inputs[0], t->inputs[1], params);
  add_convolution(t, mirror_padded(t, resized, t->inputs[2]), t->inputs[3]);
}

static void translate_input_gradient(Translation *t) {
  Builder *b = t->builder;
  const Layout layout = convolution_layout(t, t->inputs[2]);
  const Value sizes = enter_layout_sizes(b, &layout, sizes_input(t, 0));
  const Value kernel = grouped_kernel(t, t->inputs[1], UNKNOWN);
  const Value gradient = enter_layout(b, &layout, t->inputs[2]);
  const Value x = op_convolve_input_gradient(b, gradient, kernel, sizes, &layout.window);
  add_output(t, leave_layout(b, &layout, x));
}

static Value grouped_kernel_sizes(Builder *b, Value sizes, Value gradient) {
  const Value window = op_slice_axis(b, sizes, 0, 0, 2, 1), one = op_shape_constant(b, &SHAPE(1));
  return JOIN_SIZES(b, window, one, op_size_of(b, gradient, -1));
}

static void translate_kernel_gradient(Translation *t) {
  Builder *b = t->builder;
  const Layout layout = convolution_layout(t, t->inputs[0]);
  const Value x = enter_layout(b, &layout, t->inputs[0]), sizes = sizes_input(t, 1);
  const Value gradient = enter_layout(b, &layout, t->inputs[2]);
  const bool is_depthwise = t->variant & DEPTHWISE;
  const Value kernel = op_convolve_kernel_gradient(
      b, x, gradient, is_depthwise ? grouped_kernel_sizes(b, sizes, gradient) : sizes,
      &layout.window);
  add_output(t, is_depthwise ? op_reshape(b, kernel, sizes) : kernel);
}

#define HINTS .hints = "use_cudnn_on_gpu"
#define FUSED                                                                                      \
  .is_variadic = true, .hints = "use_cudnn_on_gpu num_args num_host_args epsilon leakyrelu_alpha"
#define TO_INPUT(variant) translate_input_gradient, 3, variant, .outputs = "output:@1", HINTS
#define TO_KERNEL(variant) translate_kernel_gradient, 3, variant, HINTS

static const Translator TRANSLATORS[] = {
    {"Conv", translate_convolution, 2, .hints = "groups"},
    {"Conv2D", translate_convolution, 2, HINTS},
    {"Conv3D", translate_convolution, 2, HINTS},
    {"DepthwiseConv2dNative", translate_convolution, 2, DEPTHWISE, HINTS},
    {"_FusedConv2D", translate_convolution, 2, FUSED},
    {"_FusedConv3D", translate_convolution, 2, FUSED},
    {"_FusedDepthwiseConv2dNative", translate_convolution, 2, DEPTHWISE, FUSED},
    {"FusedPadConv2D", translate_padded_convolution, .least_inputs = 3},
    {"FusedResizeAndPadConv2D", translate_resized_convolution, .least_inputs = 4},
    {"Conv2DBackpropInput", TO_INPUT(0)},
    {"Conv2DBackpropInputV2", TO_INPUT(GIVEN_TENSOR)},
    {"Conv3DBackpropInput", TO_INPUT(GIVEN_TENSOR)},
    {"Conv3DBackpropInputV2", TO_INPUT(0)},
    {"DepthwiseConv2dNativeBackpropInput", TO_INPUT(DEPTHWISE)},
    {"Conv2DBackpropFilter", TO_KERNEL(0)},
    {"Conv2DBackpropFilterV2", TO_KERNEL(GIVEN_TENSOR)},
    {"Conv3DBackpropFilter", TO_KERNEL(GIVEN_TENSOR)},
    {"Conv3DBackpropFilterV2", TO_KERNEL(0)},
    {"DepthwiseConv2dNativeBackpropFilter", TO_KERNEL(DEPTHWISE)},
};

DEFINE_FAMILY(convolution, TRANSLATORS);
