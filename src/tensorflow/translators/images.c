// Resizing and cropping images.
#include "lowering/attributes.h"
#include "ops/basic.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/identity.h"
#include "ops/join.h"
#include "ops/layout.h"
#include "ops/resize.h"
#include "ops/scan.h"
#include "ops/shapes.h"
#include "ops/slice.h"
#include "tensorflow/translators.h"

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
  Value places, is_inside; // A place that is outside is 0.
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
  const Value spread =
      op_add(b, op_multiply(b, begin, last), op_multiply(b, op_iota(b, count), step));
  const Value middle =
      op_multiply(b, op_binary_number(b, BINARY_MULTIPLY, op_add(b, begin, end), 0.5), last);
  Value places = op_select(b, op_binary_number(b, BINARY_GREATER, count, 1), spread, middle);
  places = op_expand(b, op_expand(b, places, 3 - axis), 3);
  const Value zero = op_zero(b, DTYPE_FLOAT32);
  const Value is_inside =
      op_and(b, op_greater_equal(b, places, zero), op_less_equal(b, places, last));
  return (Samples){op_select(b, is_inside, places, zero), is_inside};
}

// The pixels at whole-numbered places, in each box's own image.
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

static Value interpolate(Builder *b, Value below, Value above, Value places) {
  const Value fraction = op_subtract(b, places, op_unary(b, UNARY_FLOOR, places));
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
  const Value crops = (is_bilinear ? read_bilinear : read_nearest)(t, rows.places, columns.places);
  const Value outside = op_scalar(b, DTYPE_FLOAT32, attr_float(t, "extrapolation_value", 0));
  add_output(t, op_select(b, op_and(b, rows.is_inside, columns.is_inside), crops, outside));
}

#define ANY .flags = TRANSLATES_ANY_RANK
#define RESIZE(method) translate_resize, 2, method, ANY, .outputs = "resized_images:float32"

static const Translator TRANSLATORS[] = {
    {"ResizeNearestNeighbor", translate_resize, 2, RESIZE_NEAREST, ANY},
    {"ResizeBilinear", RESIZE(RESIZE_BILINEAR)},
    {"ResizeBicubic", RESIZE(RESIZE_BICUBIC)},
    {"ResizeArea", RESIZE(RESIZE_AREA)},
    {"ResizeNearestNeighborGrad", translate_resize_grad, 2, .variant = RESIZE_NEAREST},
    {"ResizeBilinearGrad", translate_resize_grad, 2, RESIZE_BILINEAR, .outputs = "output:@1"},
    {"ResizeBicubicGrad", translate_resize_grad, 2, RESIZE_BICUBIC, .outputs = "output:@1"},
    {"CropAndResize", translate_crop_and_resize, 4, .outputs = "crops:float32"},
};

DEFINE_FAMILY(images, TRANSLATORS);
