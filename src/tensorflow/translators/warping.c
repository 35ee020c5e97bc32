// Projective transforms of images, such as rotations and shears.
#include "lowering/attributes.h"
#include "ops/array/gather.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/core/custom_gradient.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "ops/math/scan.h"
#include "tensorflow/translators.h"

enum { IMAGES, TRANSFORMS, SIZE, FILLER };
enum { TERM_COUNT = 8 };

typedef enum { FILL_CONSTANT, FILL_REFLECT, FILL_WRAP, FILL_NEAREST } FillMode;

typedef struct {
  FillMode fill_mode;
  bool is_bilinear;
} Sampling;

// `size` is the result's height and width.
typedef struct {
  Builder *builder;
  Sampling sampling;
  Value images, size, filler;
} Warp;

// Shaped to broadcast over (batch, height, width, channels).
static Value result_coordinates(const Warp *w, int32_t axis) {
  Builder *b = w->builder;
  const Value coordinates = op_cast(b, op_iota(b, op_pick(b, w->size, 0, axis - 1)), DTYPE_FLOAT32);
  return op_reshape_to(b, coordinates, axis == 1 ? &SHAPE(UNKNOWN, 1, 1) : &SHAPE(UNKNOWN, 1));
}

static Value linear_form(const Warp *w, const Value terms[3]) {
  Builder *b = w->builder;
  const Value across = op_multiply(b, terms[0], result_coordinates(w, 2));
  return op_add(b, op_add(b, across, op_multiply(b, terms[1], result_coordinates(w, 1))), terms[2]);
}

static Value reflect(Builder *b, Value coordinates, Value size) {
  const Value period = op_add(b, size, size),
              phase = op_binary(b, BINARY_MODULO, coordinates, period);
  return op_select(b, op_less(b, phase, size), phase,
                   op_plus(b, op_subtract(b, period, phase), -1));
}

// TensorFlow counts the turns in lengths of `size` - 1, but takes off `size` for each.
static Value wrap(Builder *b, Value coordinates, Value size) {
  const Value last = op_binary_number(b, BINARY_MAXIMUM, op_plus(b, size, -1), 1);
  const Value whole = op_unary(b, UNARY_FLOOR, op_divide(b, op_abs(b, coordinates), last));
  const Value back =
      op_select(b, op_greater(b, coordinates, last),
                op_subtract(b, coordinates, op_multiply(b, whole, size)), coordinates);
  return op_select(b, op_binary_number(b, BINARY_LESS, coordinates, 0),
                   op_add(b, coordinates, op_multiply(b, op_plus(b, whole, 1), size)), back);
}

// Brings coordinates along an axis inside the image, unless a constant lies outside it.
static Value confine(const Warp *w, Value coordinates, int32_t axis) {
  Builder *b = w->builder;
  const FillMode mode = w->sampling.fill_mode;
  if (mode == FILL_CONSTANT) return coordinates;
  const Value size = op_cast(b, op_size_of(b, w->images, axis), DTYPE_FLOAT32);
  if (mode == FILL_REFLECT) coordinates = reflect(b, coordinates, size);
  if (mode == FILL_WRAP) coordinates = wrap(b, coordinates, size);
  return op_clamp(b, coordinates, op_zero(b, DTYPE_FLOAT32), op_plus(b, size, -1));
}

// The pixels at whole-numbered coordinates, or the filler.
static Value read_pixels(const Warp *w, Value rows, Value columns) {
  Builder *b = w->builder;
  const Value images = w->images;
  const Value pairs = op_cast(b, op_concat(b, (const Value[]){rows, columns}, 2, 3), DTYPE_INT64);
  const Value fits = op_and(b, op_binary_number(b, BINARY_GREATER_EQUAL, pairs, 0),
                            op_less(b, pairs, op_sizes_of(b, images, 1, 3)));
  const Indexing in_own_image = {
      .axis = 1, .batch_rank = 1, .has_tuples = true, .is_lenient = true};
  return op_select(b, op_reduce_axis(b, REDUCE_ALL, fits, 3, true),
                   op_gather(b, images, pairs, in_own_image), w->filler);
}

static Value round_outwards(Builder *b, Value x) {
  return op_multiply(b, op_unary(b, UNARY_SIGN, x),
                     op_unary(b, UNARY_FLOOR, op_plus(b, op_abs(b, x), 0.5)));
}

static Value blend(Builder *b, Value below, Value above, Value coordinates) {
  const Value floor = op_unary(b, UNARY_FLOOR, coordinates);
  return op_add(
      b,
      op_multiply(b, op_subtract(b, op_plus(b, floor, 1), coordinates),
                  op_cast(b, below, DTYPE_FLOAT32)),
      op_multiply(b, op_subtract(b, coordinates, floor), op_cast(b, above, DTYPE_FLOAT32)));
}

static Value read_along_rows(const Warp *w, Value rows, Value columns) {
  const Value left = op_unary(w->builder, UNARY_FLOOR, columns);
  return blend(w->builder, read_pixels(w, rows, left),
               read_pixels(w, rows, op_plus(w->builder, left, 1)), columns);
}

static Value interpolate(const Warp *w, Value rows, Value columns) {
  Builder *b = w->builder;
  if (!w->sampling.is_bilinear) {
    return read_pixels(w, round_outwards(b, rows), round_outwards(b, columns));
  }
  const Value top = op_unary(b, UNARY_FLOOR, rows);
  const Value blended = blend(b, read_along_rows(w, top, columns),
                              read_along_rows(w, op_plus(b, top, 1), columns), rows);
  return op_cast(b, blended, value_dtype(w->images));
}

// `terms` are the entries of each image's 3 by 3 matrix, row by row.
static Value project(const Warp *w, const Value terms[TERM_COUNT + 1]) {
  Builder *b = w->builder;
  const Value depths = linear_form(w, terms + 6);
  const Value columns = confine(w, op_divide(b, linear_form(w, terms), depths), 2);
  const Value rows = confine(w, op_divide(b, linear_form(w, terms + 3), depths), 1);
  return op_select(b, op_binary_number(b, BINARY_EQUAL, depths, 0), w->filler,
                   interpolate(w, rows, columns));
}

static void split_terms(Builder *b, Value transforms, Value images, Value terms[TERM_COUNT + 1]) {
  const Value sizes =
      JOIN_SIZES(b, op_size_of(b, images, 0), op_shape_constant(b, &SHAPE(TERM_COUNT)));
  op_split(b, op_regroup(b, op_broadcast_to(b, transforms, sizes), 1, 1, &SHAPE(1, 1)), 3, terms,
           TERM_COUNT);
  terms[TERM_COUNT] = op_scalar(b, DTYPE_FLOAT32, 1);
}

static Value cofactor(Builder *b, const Value terms[TERM_COUNT + 1], int32_t row, int32_t column) {
  const int32_t top = (row + 1) % 3 * 3, bottom = (row + 2) % 3 * 3;
  const int32_t left = (column + 1) % 3, right = (column + 2) % 3;
  return op_subtract(b, op_multiply(b, terms[top + left], terms[bottom + right]),
                     op_multiply(b, terms[top + right], terms[bottom + left]));
}

// TensorFlow's gradient is not the derivative: it warps the result's gradient by the inverse.
static void warp_back(Builder *b, const Value *arguments, Value *gradients, const void *context) {
  const Value gradient = arguments[0], images = arguments[1 + IMAGES];
  Value terms[TERM_COUNT + 1], inverse[TERM_COUNT + 1];
  split_terms(b, arguments[1 + TRANSFORMS], images, terms);
  const Value scale = cofactor(b, terms, 2, 2);
  for (int32_t i = 0; i <= TERM_COUNT; i++) {
    inverse[i] = op_divide(b, cofactor(b, terms, i % 3, i / 3), scale);
  }
  const Warp back = {b, *(const Sampling *)context, gradient, op_sizes_of(b, images, 1, 3),
                     op_zero(b, value_dtype(gradient))};
  gradients[1 + IMAGES] = project(&back, inverse);
}

static void translate_projection(Translation *t) {
  Builder *b = t->builder;
  const Value images = t->inputs[IMAGES], transforms = t->inputs[TRANSFORMS];
  const DType dtype = value_dtype(images);
  builder_check(b, require_rank(value_type(images), 4, "The images"));
  Sampling *sampling = BUILDER_NEW(b, Sampling, 1);
  if (sampling == NULL) return;
  sampling->fill_mode = (FillMode)attr_choice(t, "fill_mode", "CONSTANT REFLECT WRAP NEAREST", 0);
  sampling->is_bilinear = attr_choice(t, "interpolation", "NEAREST BILINEAR", 0) == 1;
  const Value filler =
      t->input_count > FILLER ? op_cast(b, t->inputs[FILLER], dtype) : op_zero(b, dtype);
  Value terms[TERM_COUNT + 1];
  split_terms(b, transforms, images, terms);
  Value warped = project(&(Warp){b, *sampling, images, t->inputs[SIZE], filler}, terms);
  op_custom_gradient(b, (Body){warp_back, sampling}, (const Value[]){warped, images, transforms}, 3,
                     &warped, 1);
  add_output(t, warped);
}

static const Translator TRANSLATORS[] = {
    {"ImageProjectiveTransformV2", translate_projection, .least_inputs = 3},
    {"ImageProjectiveTransformV3", translate_projection, .least_inputs = 4},
};

DEFINE_FAMILY(warping, TRANSLATORS);
