// Resizing and cropping images.
#include "lowering/attributes.h"
#include "ops/array/gather.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/image/resize.h"
#include "ops/math/elementwise.h"
#include "ops/math/numbers.h"
#include "ops/math/reduce.h"
#include "ops/math/scan.h"
#include "tensorflow/translators.h"
#include "tensorflow/translators/rounding.h"

static ResizeParams resize_params(Translation *t, bool is_transposed) {
  return (ResizeParams){(ResizeMethod)t->variant, attr_bool(t, "align_corners", false),
                        attr_bool(t, "half_pixel_centers", false), is_transposed};
}

static void translate_resize(Translation *t) {
  Builder *b = t->builder;
  Value x = op_ensure_shape(b, t->inputs[0], &SHAPE(UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN));
  if (t->variant != RESIZE_NEAREST) x = op_cast(b, x, DTYPE_FLOAT32);
  add_output(t,
             op_resize(b, x, op_ensure_shape(b, t->inputs[1], &SHAPE(2)), resize_params(t, false)));
}

// Input 1 is the original size for the nearest pixel, and otherwise the original images.
static void translate_resize_grad(Translation *t) {
  Builder *b = t->builder;
  const bool has_size = t->variant == RESIZE_NEAREST;
  const DType dtype = value_dtype(t->inputs[has_size ? 0 : 1]);
  const Value size = has_size ? t->inputs[1] : op_sizes_of(b, t->inputs[1], 1, 3);
  const DType sum_dtype = dtype_is_float(dtype) ? dtype : DTYPE_FLOAT64;
  const Value gradient = op_cast(b, t->inputs[0], sum_dtype);
  add_output(t, op_cast(b, op_resize(b, gradient, size, resize_params(t, true)), dtype));
}

// Where each box's samples lie along the height (axis 1) or the width (axis 2), shaped to broadcast
// over (boxes, height, width, channels).
typedef struct {
  Value coordinates, is_inside; // A coordinate that is outside is 0.
} Samples;

static Samples crop_samples(Translation *t, Value boxes, Value crop_size, int32_t axis) {
  Builder *b = t->builder;
  const Value count = op_cast(b, op_pick(b, crop_size, 0, axis - 1), DTYPE_FLOAT32);
  const Value size = op_cast(b, op_size_of(b, t->inputs[0], axis), DTYPE_FLOAT32);
  const Value last = op_binary_number(b, BINARY_SUBTRACT, size, 1);
  const Value begin = op_slice_axis(b, boxes, 1, axis - 1, axis, 1);
  const Value end = op_slice_axis(b, boxes, 1, axis + 1, axis + 2, 1);
  const Value step = op_divide(b, op_multiply(b, op_subtract(b, end, begin), last),
                               op_binary_number(b, BINARY_SUBTRACT, count, 1));
  const Value spread = multiply_add(b, begin, last, op_multiply(b, op_iota(b, count), step));
  const Value middle =
      op_multiply(b, op_binary_number(b, BINARY_MULTIPLY, op_add(b, begin, end), 0.5), last);
  Value coordinates = op_select(b, op_binary_number(b, BINARY_GREATER, count, 1), spread, middle);
  coordinates = op_expand(b, op_expand(b, coordinates, 3 - axis), 3);
  const Value zero = op_zero(b, DTYPE_FLOAT32);
  const Value is_inside =
      op_and(b, op_greater_equal(b, coordinates, zero), op_less_equal(b, coordinates, last));
  return (Samples){op_select(b, is_inside, coordinates, zero), is_inside};
}

// The pixels at whole-numbered coordinates, in each box's own image.
static Value read_pixels(Translation *t, Value rows, Value columns) {
  Builder *b = t->builder;
  const Value sizes = op_shape_of(b, op_add(b, rows, columns));
  Value coordinates[] = {op_reshape_to(b, t->inputs[2], &SHAPE(UNKNOWN, 1, 1, 1)), rows, columns};
  for (size_t i = 0; i < COUNT_OF(coordinates); i++) {
    coordinates[i] = op_broadcast_to(b, op_cast(b, coordinates[i], DTYPE_INT32), sizes);
  }
  const Value tuples = op_concat(b, coordinates, COUNT_OF(coordinates), 3);
  return op_cast(b, op_gather(b, t->inputs[0], tuples, (Indexing){.has_tuples = true}),
                 DTYPE_FLOAT32);
}

static Value interpolate(Builder *b, Value below, Value above, Value coordinates) {
  const Value fraction = op_subtract(b, coordinates, op_unary(b, UNARY_FLOOR, coordinates));
  return op_add(b, below, op_multiply(b, op_subtract(b, above, below), fraction));
}

static Value read_along_rows(Translation *t, Value rows, Value columns) {
  Builder *b = t->builder;
  return interpolate(b, read_pixels(t, rows, op_unary(b, UNARY_FLOOR, columns)),
                     read_pixels(t, rows, op_unary(b, UNARY_CEIL, columns)), columns);
}

static Value read_bilinear(Translation *t, Value rows, Value columns) {
  Builder *b = t->builder;
  return interpolate(b, read_along_rows(t, op_unary(b, UNARY_FLOOR, rows), columns),
                     read_along_rows(t, op_unary(b, UNARY_CEIL, rows), columns), rows);
}

static Value read_nearest(Translation *t, Value rows, Value columns) {
  return read_pixels(t, op_binary_number(t->builder, BINARY_ADD, rows, 0.5),
                     op_binary_number(t->builder, BINARY_ADD, columns, 0.5));
}

static void translate_crop_and_resize(Translation *t) {
  Builder *b = t->builder;
  builder_check(b, require_rank(value_type(t->inputs[0]), 4, "The images"));
  const Value boxes = op_ensure_shape(b, t->inputs[1], &SHAPE(UNKNOWN, 4));
  const Value size = op_require(b, op_ensure_shape(b, t->inputs[3], &SHAPE(2)),
                                op_binary_number(b, BINARY_GREATER, t->inputs[3], 0),
                                "The size of a crop must be positive.");
  const Samples rows = crop_samples(t, boxes, size, 1), columns = crop_samples(t, boxes, size, 2);
  const bool is_bilinear = attr_choice(t, "method", "bilinear nearest", 0) == 0;
  const Value crops =
      (is_bilinear ? read_bilinear : read_nearest)(t, rows.coordinates, columns.coordinates);
  const Value outside = op_scalar(b, DTYPE_FLOAT32, attr_float(t, "extrapolation_value", 0));
  add_output(t, op_select(b, op_and(b, rows.is_inside, columns.is_inside), crops, outside));
}

// ScaleAndTranslate has a choice of filters, which antialiasing widens when an image shrinks.
#define FILTER_NAMES "lanczos1 lanczos3 lanczos5 gaussian box triangle keyscubic mitchellcubic"

typedef enum { LANCZOS1, LANCZOS3, LANCZOS5, GAUSSIAN, BOX, TRIANGLE, KEYS, MITCHELL } Filter;

static const double RADII[] = {[LANCZOS1] = 1, [LANCZOS3] = 3, [LANCZOS5] = 5, [GAUSSIAN] = 1.5,
                               [BOX] = 1,      [TRIANGLE] = 1, [KEYS] = 2,     [MITCHELL] = 2};

enum { CUBIC_TERMS = 4 };

// Highest power first: below a distance of 1, and from there on.
static const double KEYS_TERMS[2][CUBIC_TERMS] = {{1.5, -2.5, 0, 1}, {-0.5, 2.5, -4, 2}};
static const double MITCHELL_TERMS[2][CUBIC_TERMS] = {{7.0 / 6, -2, 0, 8.0 / 9},
                                                      {-7.0 / 18, 2, -10.0 / 3, 16.0 / 9}};

static Value number(Builder *b, double x) {
  return op_scalar(b, DTYPE_FLOAT32, x);
}

static Value piecewise_cubic(Builder *b, Value x, const double terms[2][CUBIC_TERMS]) {
  const Value is_near = op_less(b, x, number(b, 1));
  Value sum = number(b, 0);
  for (int32_t i = 0; i < CUBIC_TERMS; i++) {
    const Value term = op_select(b, is_near, number(b, terms[0][i]), number(b, terms[1][i]));
    sum = op_add(b, op_multiply(b, sum, x), term);
  }
  return sum;
}

static Value sinc(Builder *b, Value x) {
  const Value angle = op_multiply(b, op_maximum(b, x, number(b, 1e-6)), number(b, PI));
  return op_divide(b, op_unary(b, UNARY_SIN, angle), angle);
}

// Up to a factor, at distances inside the filter's radius.
static Value filter_weights(Builder *b, Filter filter, Value x) {
  switch (filter) {
  case GAUSSIAN: return op_exp(b, op_multiply(b, op_square(b, x), number(b, -2)));
  case BOX:
    return op_add(b, op_unary(b, UNARY_SIGN, op_subtract(b, number(b, 0.5), x)), number(b, 1));
  case TRIANGLE: return op_subtract(b, number(b, 1), x);
  case KEYS: return piecewise_cubic(b, x, KEYS_TERMS);
  case MITCHELL: return piecewise_cubic(b, x, MITCHELL_TERMS);
  default: return op_multiply(b, sinc(b, x), sinc(b, op_divide(b, x, number(b, RADII[filter]))));
  }
}

static Value is_between(Builder *b, Value x, Value limit) {
  return op_and(b, op_greater_equal(b, x, number(b, 0)), op_less_equal(b, x, limit));
}

// The centre of each new pixel along an axis, in the old pixels, as a column.
static Value sample_centres(Translation *t, int32_t axis, Value stride) {
  Builder *b = t->builder;
  const Value pixels = op_cast(b, op_iota(b, op_pick(b, t->inputs[1], 0, axis - 1)), DTYPE_FLOAT32);
  const Value shift = op_multiply(b, stride, op_pick(b, t->inputs[3], 0, axis - 1));
  return op_expand(
      b, multiply_add(b, op_add(b, pixels, number(b, 0.5)), stride, op_negate(b, shift)), 1);
}

static Value scale_axis(Translation *t, Value x, int32_t axis) {
  Builder *b = t->builder;
  const Filter filter = (Filter)attr_choice(t, "kernel_type", FILTER_NAMES, LANCZOS3);
  const Value size = op_cast(b, op_size_of(b, x, axis), DTYPE_FLOAT32), one = number(b, 1);
  const Value stride = op_divide(b, one, op_pick(b, t->inputs[2], 0, axis - 1));
  const Value spread = attr_bool(t, "antialias", true) ? op_maximum(b, stride, one) : one;
  const Value reach = op_minimum(b, op_multiply(b, spread, number(b, RADII[filter])), size);
  const Value centres = sample_centres(t, axis, stride);
  const Value taps = op_iota(b, op_add(b, op_add(b, reach, reach), one));
  const Value sources = op_add(b, op_unary(b, UNARY_FLOOR, op_subtract(b, centres, reach)), taps);
  const Value coordinates = op_add(b, sources, number(b, 0.5));
  const Value distances = op_abs(b, op_divide(b, op_subtract(b, coordinates, centres), spread));
  const Value counts =
      op_and(b, op_less(b, distances, number(b, RADII[filter])),
             op_and(b, is_between(b, coordinates, size), is_between(b, centres, size)));
  Value weights = op_select(b, counts, filter_weights(b, filter, distances), number(b, 0));
  weights = op_divide_or_zero(b, weights, op_reduce_axis(b, REDUCE_SUM, weights, 1, true));
  for (int32_t i = axis; i < 3; i++) weights = op_expand(b, weights, -1);
  const Value picks = op_cast(b, op_select(b, counts, sources, number(b, -1)), DTYPE_INT64);
  const Value pixels = op_gather(b, x, picks, (Indexing){.axis = axis, .is_lenient = true});
  return op_reduce_axis(b, REDUCE_SUM, op_multiply(b, pixels, weights), axis + 1, false);
}

static void translate_scale_and_translate(Translation *t) {
  Builder *b = t->builder;
  builder_check(b, require_rank(value_type(t->inputs[0]), 4, "The images"));
  const Value is_valid = op_and(b, op_binary_number(b, BINARY_GREATER, t->inputs[1], 0),
                                op_binary_number(b, BINARY_GREATER, t->inputs[2], 0));
  const Value x = op_require(b, op_cast(b, t->inputs[0], DTYPE_FLOAT32), is_valid,
                             "The new size and the scale must be positive.");
  add_output(t, scale_axis(t, scale_axis(t, x, 1), 2));
}

#define RESIZE(method) translate_resize, 2, method, ANY_RANK, .outputs = "resized_images:float32"

static const Translator TRANSLATORS[] = {
    {"ResizeNearestNeighbor", translate_resize, 2, RESIZE_NEAREST, ANY_RANK},
    {"ResizeBilinear", RESIZE(RESIZE_BILINEAR)},
    {"ResizeBicubic", RESIZE(RESIZE_BICUBIC)},
    {"ResizeArea", RESIZE(RESIZE_AREA)},
    {"ResizeNearestNeighborGrad", translate_resize_grad, 2, .variant = RESIZE_NEAREST},
    {"ResizeBilinearGrad", translate_resize_grad, 2, RESIZE_BILINEAR, .outputs = "output:@1"},
    {"ResizeBicubicGrad", translate_resize_grad, 2, RESIZE_BICUBIC, .outputs = "output:@1"},
    {"ScaleAndTranslate", translate_scale_and_translate, 4, .outputs = "resized_images:float32"},
    {"CropAndResize", translate_crop_and_resize, 4, .outputs = "crops:float32"},
};

DEFINE_FAMILY(images, TRANSLATORS);
