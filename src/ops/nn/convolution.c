#include "ops/nn/convolution.h"

#include "ops/array/movement.h"
#include "ops/core/basic.h"
#include "ops/independence/axis_rules.h"
#include "ops/independence/row_rules.h"
#include "ops/nn/convolve.h"
#include "tensor/cast.h"

static Window window_with_sizes(const ConvolutionParams *params, const Shape *kernel) {
  Window window = params->window;
  for (int32_t i = 0; i < kernel->rank - 2; i++) window.axes[i].size = kernel->dims[i];
  return window;
}

static int64_t last_size(const Shape *shape) {
  return shape->dims[shape->rank - 1];
}

static bool groups_fit(int64_t channels, int64_t group_channels, int64_t filters) {
  if (channels == 0 || group_channels == 0) return false;
  if (channels == UNKNOWN || group_channels == UNKNOWN) return true;
  return channels % group_channels == 0 &&
         (filters == UNKNOWN || filters % (channels / group_channels) == 0);
}

Status convolution_shape(const ConvolutionParams *params, const Shape *input, const Shape *kernel,
                         Shape *output) {
  const Window window = window_with_sizes(params, kernel);
  TRY(window_output_shape(&window, input, output));
  if (kernel->rank != input->rank ||
      !groups_fit(last_size(input), kernel->dims[kernel->rank - 2], last_size(kernel))) {
    return fail(ERROR_SHAPE, "A kernel of shape %s does not fit an input of shape %s.",
                shape_text(kernel).text, shape_text(input).text);
  }
  output->dims[output->rank - 1] = last_size(kernel);
  return OK;
}

static Status check_gradient(const Call *call, const Shape *input, const Shape *kernel,
                             const Shape *gradient) {
  Shape output;
  TRY(convolution_shape(call->params, input, kernel, &output));
  if (shape_compatible(&output, gradient)) return OK;
  return fail(ERROR_SHAPE, "The gradient must have shape %s, not %s.", shape_text(&output).text,
              shape_text(gradient).text);
}

static Status infer_result(const Call *call, const Shape *shape) {
  const DType dtype = call->inputs[0].dtype;
  if (dtype != DTYPE_FLOAT32 && dtype != DTYPE_FLOAT64) return fail_dtype(dtype);
  call->outputs[0] = tensor_description(dtype, shape);
  return OK;
}

static Status infer_convolve(const Call *call) {
  Shape output;
  TRY(convolution_shape(call->params, &call->inputs[0].shape, &call->inputs[1].shape, &output));
  TRY(infer_result(call, &output));
  return epilogue_check(&((const ConvolutionParams *)call->params)->epilogue, call);
}

static Status infer_input_gradient(const Call *call) {
  const Shape *gradient = &call->inputs[0].shape, *kernel = &call->inputs[1].shape;
  const Window window = window_with_sizes(call->params, kernel);
  Shape input;
  TRY(window_input_shape(&window, &call->inputs[2], gradient,
                         kernel->rank >= 2 ? kernel->dims[kernel->rank - 2] : UNKNOWN, &input));
  TRY(check_gradient(call, &input, kernel, gradient));
  return infer_result(call, &input);
}

static Status infer_kernel_gradient(const Call *call) {
  const Shape *input = &call->inputs[0].shape;
  const Tensor *sizes = &call->inputs[2];
  TRY(require_indices(sizes, "The kernel's shape"));
  if (!shape_compatible(&sizes->shape, &SHAPE(input->rank))) {
    return fail(ERROR_SHAPE, "The kernel's shape must be a vector of %d sizes.", input->rank);
  }
  Shape kernel = shape_of_rank(input->rank);
  for (int32_t i = 0; tensor_has_data(sizes) && i < kernel.rank; i++) {
    kernel.dims[i] = tensor_integer(sizes, i);
    if (kernel.dims[i] < 0) return fail(ERROR_SHAPE, "The kernel's sizes must not be negative.");
  }
  TRY(check_gradient(call, input, &kernel, &call->inputs[1].shape));
  return infer_result(call, &kernel);
}

static Convolution relate(const ConvolutionParams *params, Writes writes, const Tensor *input,
                          const Tensor *kernel, const Tensor *output, Arena *scratch) {
  const Window window = window_with_sizes(params, &kernel->shape);
  Convolution c = {
      .writes = writes,
      .input = input,
      .kernel = kernel,
      .output = output,
      .geometry = geometry_of(&window, &input->shape, &output->shape),
      .channels = channels_of(input),
      .filters = channels_of(kernel),
      .group_channels = kernel->shape.dims[window.rank],
      .scratch = scratch,
  };
  c.groups = c.channels / c.group_channels;
  c.group_filters = c.filters / c.groups;
  return c;
}

Convolution described_convolution(Value value) {
  const Node *node = value.node;
  const Tensor *given = value_type(node->inputs[0]), *kernel = value_type(node->inputs[1]);
  return node->op == &OP_CONVOLVE
             ? relate(node->params, WRITES_OUTPUT, given, kernel, node->outputs, NULL)
             : relate(node->params, WRITES_INPUT, node->outputs, kernel, given, NULL);
}

Convolution forward_convolution(const ConvolutionParams *params, const Tensor *input,
                                const Tensor *operands, const Tensor *output, Arena *scratch) {
  Convolution c = relate(params, WRITES_OUTPUT, input, operands, output, scratch);
  c.epilogue = epilogue_from_operands(&params->epilogue, operands + 1);
  return c;
}

bool is_pointwise(const Convolution *c) {
  bool keeps_pixels = c->geometry.window_cells == 1 && c->groups == 1;
  for (int32_t i = 0; i < c->geometry.rank; i++) {
    const AxisGeometry *axis = &c->geometry.axes[i];
    keeps_pixels =
        keeps_pixels && axis->stride == 1 && axis->before == 0 && axis->output == axis->input;
  }
  return keeps_pixels;
}

bool is_depthwise(const Convolution *c) {
  return c->groups > 1 && c->groups == c->channels && c->groups == c->filters;
}

Status convolve_float32(const Convolution *c) {
  if (suits_lines(c)) return convolve_by_lines(NULL, c, NULL);
  if (is_depthwise(c)) return convolve_depthwise(c);
  bool is_done = false;
  if (suits_winograd_kernel_gradient(c)) TRY(winograd_kernel_gradient(c, &is_done));
  if (suits_winograd(c)) TRY(convolve_winograd(c, c->input, 1, &is_done));
  return is_done ? OK : convolve_by_gemm(c);
}

static Status run_convolution(const Call *call, const Convolution *c) {
  const bool is_float64 = c->input->dtype == DTYPE_FLOAT64;
  if (is_float64 || c->writes != WRITES_OUTPUT) TRY(fill_bytes(call->outputs, 0));
  if (tensor_count(c->output) == 0) return OK;
  return is_float64 ? convolve_float64(c) : convolve_float32(c);
}

static Status run_convolve(const Call *call) {
  const Convolution c = forward_convolution(call->params, &call->inputs[0], &call->inputs[1],
                                            call->outputs, call->scratch);
  return run_convolution(call, &c);
}

static Status run_input_gradient(const Call *call) {
  const Convolution c = relate(call->params, WRITES_INPUT, call->outputs, &call->inputs[1],
                               &call->inputs[0], call->scratch);
  return run_convolution(call, &c);
}

static Status run_kernel_gradient(const Call *call) {
  const Convolution c = relate(call->params, WRITES_KERNEL, &call->inputs[0], call->outputs,
                               &call->inputs[1], call->scratch);
  return run_convolution(call, &c);
}

static int32_t keeps_batch(const Call *call, int32_t input, int32_t axis) {
  return (input == 0 ? keeps_image_batch : keeps_residual_batch)(call, input, axis);
}

const Op OP_CONVOLVE = {
    .name = "convolve", .infer = infer_convolve, .run = run_convolve, .keeps_axis = keeps_batch};
const Op OP_CONVOLVE_INPUT_GRADIENT = {.name = "convolve_input_gradient",
                                       .infer = infer_input_gradient,
                                       .run = run_input_gradient,
                                       .value_inputs = INPUT_BIT(2),
                                       .derive_rows = rows_of_sized_images};
const Op OP_CONVOLVE_KERNEL_GRADIENT = {.name = "convolve_kernel_gradient",
                                        .infer = infer_kernel_gradient,
                                        .run = run_kernel_gradient,
                                        .value_inputs = INPUT_BIT(2)};

// Sums of integers are exact in float64 far beyond where an int32 wraps.
static Value emit_convolution(Builder *b, const Op *op, Value *inputs, int32_t input_count,
                              const Window *window) {
  const ConvolutionParams params = {.window = *window};
  const DType dtype = value_dtype(builder_capture(b, inputs[0]));
  builder_check(
      b, require_same_dtype(value_type(inputs[0]), value_type(builder_capture(b, inputs[1]))));
  for (int32_t i = 0; i < 2; i++) {
    inputs[i] =
        dtype_is_integer(dtype) ? op_cast(b, inputs[i], DTYPE_FLOAT64) : op_widen(b, inputs[i]);
  }
  const Value result =
      emit(b, &(NodeSpec){.op = op, PARAMS(params), .inputs = inputs, .input_count = input_count});
  return op_cast(b, dtype_is_integer(dtype) ? op_cast(b, result, DTYPE_INT64) : result, dtype);
}

Value op_convolve(Builder *b, Value x, Value kernel, const Window *window) {
  return emit_convolution(b, &OP_CONVOLVE, (Value[]){x, kernel}, 2, window);
}

Value op_convolve_input_gradient(Builder *b, Value gradient, Value kernel, Value input_sizes,
                                 const Window *window) {
  return emit_convolution(b, &OP_CONVOLVE_INPUT_GRADIENT, (Value[]){gradient, kernel, input_sizes},
                          3, window);
}

Value op_convolve_kernel_gradient(Builder *b, Value x, Value gradient, Value kernel_shape,
                                  const Window *window) {
  return emit_convolution(b, &OP_CONVOLVE_KERNEL_GRADIENT, (Value[]){x, gradient, kernel_shape}, 3,
                          window);
}
