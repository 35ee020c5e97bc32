// Convolutions and poolings of random geometry, against their definitions.
#include "numbers.h"
#include "ops/nn/convolution.h"
#include "ops/nn/pooling.h"

// Runs an op as a plan would. A shape rule's refusal leaves the result with no data.
static Tensor apply(const Op *op, const void *params, Tensor *inputs, int32_t count) {
  Arena scratch = {0};
  Tensor result = {0};
  const Call call = {params, inputs, count, &result, 1, &scratch};
  Status refusal = op->infer(&call);
  if (refusal == OK) expect_ok(op_execute(op, &call));
  status_free(refusal);
  arena_free(&scratch);
  return result;
}

static Window random_window(Shape *input, int64_t channels) {
  Window window = window_of_rank((int32_t)random_integer(1, 4));
  window.rounds_up = random_integer(0, 3) == 0;
  *input = shape_of_rank(window.rank + 2);
  input->dims[0] = random_integer(1, 3);
  input->dims[window.rank + 1] = channels;
  for (int32_t i = 0; i < window.rank; i++) {
    input->dims[i + 1] = random_integer(1, 28 / window.rank - 2);
    window.axes[i] =
        (WindowAxis){random_integer(1, 3),          random_integer(1, 3),  random_integer(1, 2),
                     (Padding)random_integer(0, 2), random_integer(-1, 3), random_integer(-1, 3)};
  }
  return window;
}

// The input pixel that a cell of an output pixel's window falls on, or -1.
static int64_t pixel_under(const Window *window, const Shape *input, const Shape *output,
                           int64_t pixel, int64_t cell) {
  int64_t found = 0, stride = 1;
  for (int32_t i = window->rank; i > 0; i--) {
    const WindowAxis *axis = &window->axes[i - 1];
    const int64_t at = pixel % output->dims[i] * axis->stride + cell % axis->size * axis->dilation -
                       window_padding_before(axis, input->dims[i]);
    if (at < 0 || at >= input->dims[i]) return -1;
    found += at * stride;
    stride *= input->dims[i];
    pixel /= output->dims[i];
    cell /= axis->size;
  }
  return found + pixel * stride;
}

static Tensor zeros_like(const Tensor *tensor) {
  Tensor zeros = {0};
  expect_ok(tensor_zeros(DTYPE_FLOAT64, &tensor->shape, &zeros));
  return zeros;
}

static Tensor sizes_of(const Tensor *tensor) {
  Tensor sizes = {0};
  expect_ok(tensor_from(DTYPE_INT64, &SHAPE(tensor->shape.rank), tensor->shape.dims, &sizes));
  return sizes;
}

// Checks the op in both precisions. The first `floats` inputs are float32.
static void check_op(const Op *op, const void *params, Tensor *inputs, int32_t floats,
                     int32_t count, const Tensor *wanted) {
  enum { MOST_FLOAT64_PAIRS = 1 << 26 }; // Its plain loops are slow, and the same at every size.
  Tensor wide[3] = {0}, results[2] = {apply(op, params, inputs, count)};
  expect_close(&results[0], wanted, 2e-4, op->name);
  if (tensor_count(&inputs[0]) * tensor_count(&inputs[floats - 1]) <= MOST_FLOAT64_PAIRS) {
    for (int32_t i = 0; i < count; i++) {
      expect_ok(tensor_cast(&inputs[i], i < floats ? DTYPE_FLOAT64 : inputs[i].dtype, &wide[i]));
    }
    results[1] = apply(op, params, wide, count);
    expect_close(&results[1], wanted, 1e-11, op->name);
  }
  tensors_release(results, COUNT_OF(results));
  tensors_release(wide, count);
}

enum { INPUT, KERNEL, OUTPUT, ROLES };

// Each of `sums` is the derivative of the sum of input * kernel * output, for its own role.
static void define_convolution(const Window *window, const Tensor *given, const Tensor *sums) {
  const Shape *kernel = &given[KERNEL].shape, *input = &given[INPUT].shape;
  const int64_t width = kernel->dims[window->rank], filters = kernel->dims[window->rank + 1];
  const int64_t channels = input->dims[window->rank + 1];
  const int64_t cells = shape_span(kernel, 0, window->rank);
  for (int64_t i = 0; i < tensor_count(&given[OUTPUT]) / filters * cells; i++) {
    const int64_t pixel = pixel_under(window, input, &given[OUTPUT].shape, i / cells, i % cells);
    for (int64_t filter = 0; pixel >= 0 && filter < filters; filter++) {
      const int64_t group = filter * (channels / width) / filters, y = i / cells * filters + filter;
      const float *pixels = given[INPUT].f32, *weights = given[KERNEL].f32;
      const double output = given[OUTPUT].f32[y];
      double *by_input = sums[INPUT].f64, *by_kernel = sums[KERNEL].f64, sum = 0;
      int64_t x = pixel * channels + group * width, w = i % cells * width * filters + filter;
      for (const int64_t end = x + width; x < end; x++, w += filters) {
        sum += (double)pixels[x] * weights[w];
        by_input[x] += weights[w] * output;
        by_kernel[w] += pixels[x] * output;
      }
      sums[OUTPUT].f64[y] += sum;
    }
  }
}

static void check_convolution(const Window *window, const Shape *input, int64_t groups,
                              int64_t filters, float first_input) {
  const ConvolutionParams params = {.window = *window};
  Shape kernel = *input, output;
  for (int32_t i = 0; i < window->rank; i++) kernel.dims[i] = window->axes[i].size;
  kernel.dims[window->rank] = input->dims[window->rank + 1] / groups;
  Status refusal = window_output_shape(window, input, &output);
  const bool fits = refusal == OK;
  status_free(refusal);
  if (!fits) return;
  kernel.dims[window->rank + 1] = output.dims[window->rank + 1] = filters;
  Tensor t[] = {random_tensor(input), random_tensor(&kernel), random_tensor(&output)};
  t[INPUT].f32[0] = first_input;
  Tensor sums[] = {zeros_like(&t[INPUT]), zeros_like(&t[KERNEL]), zeros_like(&t[OUTPUT])};
  Tensor sizes[] = {sizes_of(&t[INPUT]), sizes_of(&t[KERNEL])};
  define_convolution(window, t, sums);
  check_op(&OP_CONVOLVE, &params, t, 2, 2, &sums[OUTPUT]);
  check_op(&OP_CONVOLVE_INPUT_GRADIENT, &params, (Tensor[]){t[OUTPUT], t[KERNEL], sizes[INPUT]}, 2,
           3, &sums[INPUT]);
  check_op(&OP_CONVOLVE_KERNEL_GRADIENT, &params, (Tensor[]){t[INPUT], t[OUTPUT], sizes[KERNEL]}, 2,
           3, &sums[KERNEL]);
  tensors_release(t, ROLES);
  tensors_release(sums, ROLES);
  tensors_release(sizes, COUNT_OF(sizes));
}

static void test_convolutions(void) {
  for (int32_t trial = 0; trial < 400; trial++) {
    const bool is_depthwise = trial % 3 == 0;
    const int64_t groups = is_depthwise ? random_integer(2, 45) : random_integer(1, 2);
    Shape input;
    const Window window =
        random_window(&input, groups * (is_depthwise ? 1 : random_integer(1, 12)));
    check_convolution(&window, &input, groups, groups * (is_depthwise ? 1 : random_integer(1, 20)),
                      0);
  }
}

// These are large enough for Winograd's method: with each tile, with dilation, and with a value
// that it would spread.
static void test_large_convolutions(void) {
  Window window = window_of_rank(2);
  window.axes[0] = (WindowAxis){3, 1, 1, PADDING_SAME, 0, 0};
  window.axes[1] = (WindowAxis){3, 1, 1, PADDING_EXPLICIT, 2, -1};
  check_convolution(&window, &SHAPE(2, 23, 19, 37), 1, 43, 0);
  check_convolution(&window, &SHAPE(1, 5, 7, 150), 1, 170, 0);
  check_convolution(&window, &SHAPE(1, 30, 30, 32), 1, 40, INFINITY);
  window.axes[0].dilation = 3;
  window.axes[1].dilation = 2;
  check_convolution(&window, &SHAPE(1, 35, 26, 35), 1, 38, 0);
  window.axes[1] = (WindowAxis){1, 1, 1, PADDING_EXPLICIT, 1, 0};
  check_convolution(&window, &SHAPE(2, 23, 14, 67), 1, 70, 0);
  window.axes[1] = (WindowAxis){5, 1, 1, PADDING_SAME, 0, 0};
  check_convolution(&window, &SHAPE(1, 36, 19, 27), 1, 31, 0);
  window.rank = 1;
  check_convolution(&window, &SHAPE(3, 221, 67), 1, 70, 0);
  window.axes[0] = (WindowAxis){11, 1, 2, PADDING_EXPLICIT, 20, 0};
  check_convolution(&window, &SHAPE(1, 205, 57), 1, 70, 0);
}

// Depthwise convolutions of images, most of which go line by line.
static void test_depthwise_lines(void) {
  for (int32_t trial = 0; trial < 60; trial++) {
    Window window = window_of_rank(2);
    for (int32_t i = 0; i < window.rank; i++) {
      const int64_t size = i == 0 ? random_integer(1, 7) : 3 + trial % 3 * 2;
      window.axes[i] = (WindowAxis){size,
                                    random_integer(1, 2),
                                    1,
                                    (Padding)random_integer(0, 2),
                                    random_integer(-1, 3),
                                    random_integer(-1, 3)};
    }
    const int64_t channels = random_integer(16, 35);
    check_convolution(&window, &SHAPE(2, random_integer(1, 6), random_integer(4, 24), channels),
                      channels, channels, 0);
  }
}

enum { POOLED, SPREAD, INDICES, GATHERED, POOLING_RESULTS };

static void define_pooling(const PoolParams *params, const Tensor *x, const Tensor *gradient,
                           int64_t at, const Tensor *results) {
  const int64_t channels = x->shape.dims[x->shape.rank - 1];
  int64_t cells = 1, inside[81], count = 0, best = -1;
  for (int32_t i = 0; i < params->window.rank; i++) cells *= params->window.axes[i].size;
  for (int64_t cell = 0; cell < cells; cell++) {
    const int64_t pixel =
        pixel_under(&params->window, &x->shape, &gradient->shape, at / channels, cell);
    if (pixel < 0) continue;
    const int64_t index = inside[count++] = pixel * channels + at % channels;
    if (best < 0 || !(isnan(x->f32[best]) || x->f32[index] <= x->f32[best])) best = index;
  }
  results[INDICES].f64[at] = (double)best;
  results[GATHERED].f64[at] = best < 0 ? 0 : x->f32[best];
  for (int64_t i = 0; i < count; i++) {
    if (params->kind == POOL_MAX && inside[i] != best) continue;
    const int64_t divisor = params->kind == POOL_MAX    ? 1
                            : params->kind == POOL_MEAN ? count
                                                        : cells;
    results[POOLED].f64[at] += (double)x->f32[inside[i]] / (double)divisor;
    results[SPREAD].f64[inside[i]] += (double)gradient->f32[at] / (double)divisor;
  }
}

static void check_pooling(const PoolParams *params, Tensor x, const Shape *output) {
  Tensor own[] = {random_tensor(output), sizes_of(&x)};
  Tensor wanted[] = {zeros_like(own), zeros_like(&x), zeros_like(own), zeros_like(own)};
  for (int64_t i = 0; i < shape_count(output); i++) define_pooling(params, &x, own, i, wanted);
  check_op(&OP_POOL, params, &x, 1, 1, &wanted[POOLED]);
  if (params->kind == POOL_MAX) {
    check_op(&OP_POOL_SCATTER, params, (Tensor[]){x, own[0]}, 2, 2, &wanted[SPREAD]);
    check_op(&OP_POOL_GATHER, params, (Tensor[]){x, x}, 2, 2, &wanted[GATHERED]);
    check_op(&OP_POOL_ARGMAX, params, &x, 1, 1, &wanted[INDICES]);
  } else {
    check_op(&OP_POOL_SPREAD, params, own, 1, 2, &wanted[SPREAD]);
  }
  tensors_release(own, COUNT_OF(own));
  tensors_release(wanted, POOLING_RESULTS);
}

static void test_poolings(void) {
  for (int32_t trial = 0; trial < 300; trial++) {
    Shape input, output;
    const PoolParams params = {.window =
                                   random_window(&input, trial % 50 ? random_integer(1, 40) : 300),
                               .kind = (PoolKind)(trial % 3)};
    Tensor x = random_tensor(&input);
    for (int64_t i = 0; i < tensor_count(&x); i++) x.f32[i] = roundf(4 * x.f32[i]); // For ties.
    x.f32[random_integer(0, tensor_count(&x) - 1)] = NAN;
    Status refusal = window_output_shape(&params.window, &input, &output);
    if (refusal == OK) check_pooling(&params, x, &output);
    status_free(refusal);
    tensor_release(&x);
  }
}

static void test_all(void) {
  test_convolutions();
  test_large_convolutions();
  test_depthwise_lines();
  test_poolings();
}

int main(void) {
  return run_with_each_table(test_all);
}
