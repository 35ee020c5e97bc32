// Gradients in float32, with the shortcuts and the rewrites, against those in float64, which get
// neither. No number of threads changes a bit of them.
#include "numbers.h"
#include "ops/array/layout.h"
#include "ops/array/pad.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "ops/math/matmul.h"
#include "ops/math/scan.h"
#include "ops/nn/column_sums.h"
#include "ops/nn/convolution.h"
#include "ops/nn/normalization_gradients.h"
#include "runtime/compile.h"
#include "runtime/executor.h"
#include "training/reverse.h"

enum { OPERANDS = 3 };

typedef struct Layer Layer;
struct Layer {
  Value (*build)(Builder *b, const Layer *layer, const Value *operands);
  Shape shapes[OPERANDS];
  int64_t form;
  AxisSet axes;
  Window window;
  DType dtype;
};

// The results are each operand's gradient. The seed varies from element to element.
static void build_gradients(Builder *b, const Value *arguments, Value *results,
                            const void *context) {
  const Layer *layer = context;
  Value operands[OPERANDS];
  for (int32_t i = 0; i < OPERANDS; i++) operands[i] = op_cast(b, arguments[i], layer->dtype);
  const Value y = layer->build(b, layer, operands);
  const Value steps = op_iota(b, op_integer(b, DTYPE_INT64, tensor_count(value_type(y))));
  const Value wave = op_unary(b, UNARY_SIN, op_square(b, op_cast(b, steps, DTYPE_FLOAT64)));
  const Value seed = op_add(b, y, op_reshape_like(b, op_cast(b, wave, layer->dtype), y));
  const Varied varied = {.values = arguments, .value_count = OPERANDS};
  Gradient *sums = gradients_create(b, &varied);
  differentiate(b, &y, &seed, 1, &varied, sums);
  for (int32_t i = 0; i < OPERANDS && builder_ok(b); i++) results[i] = gradient_dense(b, &sums[i]);
}

// Gives the number of steps with that op.
static int64_t find_gradients(Layer layer, DType dtype, const Tensor *operands, const Op *op,
                              Tensor *gradients) {
  layer.dtype = dtype;
  Tensor arguments[OPERANDS];
  for (int32_t i = 0; i < OPERANDS; i++) arguments[i] = tensor_describe(&operands[i]);
  Plan *plan = NULL;
  expect_ok(plan_compile((Body){build_gradients, &layer}, arguments, OPERANDS, OPERANDS, &plan));
  if (plan == NULL) return 0;
  for (int32_t i = 0; i < OPERANDS; i++) arguments[i] = tensor_share(&operands[i]);
  expect_ok(plan_run(plan, arguments, gradients));
  int64_t count = 0;
  for (int64_t i = 0; i < plan->steps.count; i++) count += plan->steps.items[i].node->op == op;
  plan_free(plan);
  return count;
}

static double largest_size(const Tensor *x) {
  double largest = 1;
  for (int64_t i = 0; i < tensor_count(x); i++) largest = fmax(largest, fabsf(x->f32[i]));
  return largest;
}

static int64_t check_layer(const Layer *layer, const Op *op, const char *what) {
  Tensor operands[OPERANDS], wanted[OPERANDS] = {0}, got[OPERANDS] = {0}, again[OPERANDS] = {0};
  for (int32_t i = 0; i < OPERANDS; i++) operands[i] = random_tensor(&layer->shapes[i]);
  find_gradients(*layer, DTYPE_FLOAT64, operands, op, wanted);
  const int64_t count = find_gradients(*layer, DTYPE_FLOAT32, operands, op, got);
  const int32_t threads = threads_count();
  if (threads > 1) {
    threads_set_count(1);
    find_gradients(*layer, DTYPE_FLOAT32, operands, op, again);
    threads_set_count(threads);
  }
  for (int32_t i = 0; i < OPERANDS && tensor_has_data(&wanted[i]); i++) {
    expect_close(&got[i], &wanted[i], 5e-5 * largest_size(&wanted[i]), what);
    if (threads > 1) expect_close(&again[i], &got[i], 0, "a gradient on one thread");
  }
  Tensor *const all[] = {operands, wanted, got, again};
  for (size_t i = 0; i < COUNT_OF(all); i++) tensors_release(all[i], OPERANDS);
  return count;
}

// Normalization ----------------------------------------------------------------------------------

enum { AS_FUSED_OP, AS_KERAS, BARE, NORMALIZATION_FORMS };
enum { PLAIN, WITH_RELU, WITH_RELU6, WITH_SWISH, WITH_GELU, ENDINGS };

static Value ending(Builder *b, int64_t kind, Value y) {
  switch (kind) {
  case WITH_RELU: return op_relu(b, y);
  case WITH_RELU6: return op_unary(b, UNARY_RELU6, y);
  case WITH_SWISH: return op_multiply(b, y, op_sigmoid(b, y));
  case WITH_GELU:
    return op_multiply(b, y, op_plus(b, op_unary(b, UNARY_ERF, op_times(b, y, sqrt(0.5))), 1));
  default: return y;
  }
}

static Value normalization(Builder *b, const Layer *layer, const Value *operands) {
  const Value x = op_plus(b, operands[0], 2), scale = op_times(b, operands[1], 5);
  const Value mean = op_reduce(b, REDUCE_MEAN, x, layer->axes, true);
  const Value squares = op_binary(b, BINARY_SQUARED_DIFFERENCE, x, op_stop_gradient(b, mean));
  const Value variance = op_reduce(b, REDUCE_MEAN, squares, layer->axes, true);
  const Value root = op_sqrt(b, op_plus(b, variance, 0.1));
  const Value factor = op_multiply(b, op_rsqrt(b, op_plus(b, variance, 0.1)), scale);
  const Value forms[] = {
      [AS_FUSED_OP] =
          op_standardize(b, x, op_moments(b, x, layer->axes, true), 0.1, scale, operands[2]),
      [AS_KERAS] = op_add(b, op_multiply(b, x, factor),
                          op_subtract(b, operands[2], op_multiply(b, mean, factor))),
      [BARE] = op_divide(b, op_subtract(b, x, mean), root)};
  return ending(b, layer->form % ENDINGS, forms[layer->form / ENDINGS]);
}

static void test_normalizations(void) {
  for (int64_t form = 0; form < (int64_t)NORMALIZATION_FORMS * ENDINGS; form += 2) {
    const Shape row = SHAPE(random_integer(24, 41));
    Layer layer = {.build = normalization,
                   .shapes = {SHAPE(3, random_integer(57, 70), row.dims[0]), row, row},
                   .form = form,
                   .axes = AXES_BETWEEN(0, 2)};
    expect(check_layer(&layer, &OP_BATCH_NORM_GRADIENT, "a batch norm") == 1, "it is one step");
    if (form == 0)
      expect(check_layer(&layer, &OP_COLUMN_SUMS, "moments") == 2, "they are two steps");
    layer.axes = AXIS_BIT(2);
    expect(check_layer(&layer, &OP_LAYER_NORM_GRADIENT, "a layer norm") == 1, "it is one step");
  }
  for (int32_t trial = 0; trial < 60; trial++) {
    Layer layer = {.build = normalization,
                   .shapes = {shape_of_rank(3), shape_of_rank(3), shape_of_rank(3)},
                   .form = random_integer(0, NORMALIZATION_FORMS * ENDINGS - 1),
                   .axes = (AxisSet)random_integer(1, 7)};
    for (int32_t axis = 0; axis < 3; axis++) {
      const int64_t size = layer.shapes[0].dims[axis] = random_integer(1, trial % 10 ? 3 : 20);
      for (int32_t i = 1; i < OPERANDS; i++) {
        layer.shapes[i].dims[axis] = random_integer(0, 4) <= axis * axis - 1 ? size : 1;
      }
    }
    check_layer(&layer, NULL, "a normalization over any axes");
  }
}

// Convolutions and matmuls -----------------------------------------------------------------------

// Form 1 has a border.
static Value convolution(Builder *b, const Layer *layer, const Value *operands) {
  const int64_t before[] = {0, layer->form, 0, 0}, after[] = {0, layer->form, layer->form, 0};
  const Value x = op_pad(b, operands[0], op_pad_widths(b, before, after, 4), PAD_CONSTANT,
                         op_zero(b, layer->dtype));
  return op_add(b, op_convolve(b, x, operands[1], &layer->window), operands[2]);
}

static Layer convolution_layer(const Shape *image, int64_t size, int64_t groups, int64_t filters) {
  return (Layer){
      .build = convolution,
      .shapes = {*image, SHAPE(size, size, image->dims[3] / groups, filters), SHAPE(filters)},
      .window = window_of_rank(2)};
}

static void test_convolutions(void) {
  for (int32_t trial = 0; trial < 30; trial++) {
    const bool is_depthwise = trial % 4 == 0;
    const int64_t groups = is_depthwise ? random_integer(2, 75) : random_integer(1, 2);
    const int64_t channels = groups * (is_depthwise ? 1 : random_integer(6, 18));
    Layer layer = convolution_layer(
        &SHAPE(2, random_integer(7, 12), random_integer(7, 12), channels), random_integer(1, 3),
        groups, is_depthwise ? groups : groups * random_integer(1, 9));
    layer.form = random_integer(0, 1);
    for (int32_t i = 0; i < 2; i++) {
      layer.window.axes[i] = (WindowAxis){1,
                                          1 + (trial % 5 == i),
                                          1 + (trial % 7 == i),
                                          (Padding)(trial % 3),
                                          random_integer(-1, 2),
                                          random_integer(0, 1)};
    }
    check_layer(&layer, NULL, "a convolution");
  }
  Layer layer = convolution_layer(&SHAPE(4, 38, 41, 11), 3, 1, 17);
  layer.form = 1;
  expect(check_layer(&layer, &OP_CONVOLVE, "many tiles") == 2, "a gradient runs forwards");
  layer = convolution_layer(&SHAPE(3, 10, 9, 53), 3, 1, 75);
  layer.form = 1;
  expect(check_layer(&layer, &OP_PAD, "a wide kernel") == 0, "no border is made");
  layer = convolution_layer(&SHAPE(3, 41, 43, 3), 2, 1, 5);
  check_layer(&layer, NULL, "a long sum of windows");
}

// The weights' second use makes their gradient's matmul take an epilogue.
static Value shared_weights(Builder *b, const Layer *layer, const Value *operands) {
  const Value product = op_matmul(b, operands[0], operands[1], false, layer->form == 1);
  const Value y = op_add(b, product, op_reduce_all(b, REDUCE_MEAN, operands[1]));
  return op_multiply(b, y, operands[2]);
}

static void test_matmuls(void) {
  for (int32_t trial = 0; trial < 6; trial++) {
    const int64_t rows = random_integer(65, 900) + (trial % 3 == 0 ? 4096 : 0);
    const int64_t inputs = random_integer(1, 20), units = trial < 2 ? 1 : random_integer(2, 20);
    const Layer layer = {.build = shared_weights,
                         .shapes = {SHAPE(rows, inputs),
                                    trial % 2 ? SHAPE(units, inputs) : SHAPE(inputs, units),
                                    SHAPE(units)},
                         .form = trial % 2};
    check_layer(&layer, NULL, "a matmul");
  }
  const Layer layer = {.build = shared_weights,
                       .shapes = {SHAPE(2, 250, 131), SHAPE(2, 131, 130), SHAPE(1)}};
  check_layer(&layer, NULL, "a batch of matmuls");
}

static void test_all(void) {
  test_normalizations();
  test_convolutions();
  test_matmuls();
}

int main(void) {
  return run_with_each_table(test_all);
}
