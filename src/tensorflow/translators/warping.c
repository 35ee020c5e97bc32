// Projective transforms of images, such as rotations and shears.
#include "lowering/attributes.h"
#include "ops/array/gather.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "ops/math/scan.h"
#include "tensorflow/translators.h"

enum { IMAGES, TRANSFORMS, SIZE, FILLER };
enum { TERM_COUNT = 8 };

typedef enum { FILL_CONSTANT, FILL_REFLECT, FILL_WRAP, FILL_NEAREST } FillMode;

// Shaped to broadcast over (batch, height, width, channels).
static Value result_coordinates(Translation *t, int32_t axis) {
  Builder *b = t->builder;
  const Value coordinates =
      op_cast(b, op_iota(b, op_pick(b, t->inputs[SIZE], 0, axis - 1)), DTYPE_FLOAT32);
  return op_reshape_to(b, coordinates, axis == 1 ? &SHAPE(UNKNOWN, 1, 1) : &SHAPE(UNKNOWN, 1));
}

static Value linear_form(Translation *t, const Value terms[3]) {
  Builder *b = t->builder;
  const Value across = op_multiply(b, terms[0], result_coordinates(t, 2));
  return op_add(b, op_add(b, across, op_multiply(b, terms[1], result_coordinates(t, 1))), terms[2]);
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
static Value confine(Translation *t, Value coordinates, int32_t axis) {
  Builder *b = t->builder;
  const FillMode mode = (FillMode)attr_choice(t, "fill_mode", "CONSTANT REFLECT WRAP NEAREST", 0);
  if (mode == FILL_CONSTANT) return coordinates;
  const Value size = op_cast(b, op_size_of(b, t->inputs[IMAGES], axis), DTYPE_FLOAT32);
  if (mode == FILL_REFLECT) coordinates = reflect(b, coordinates, size);
  if (mode == FILL_WRAP) coordinates = wrap(b, coordinates, size);
  return op_clamp(b, coordinates, op_zero(b, DTYPE_FLOAT32), op_plus(b, size, -1));
}

static Value filler_of(Translation *t) {
  const DType dtype = value_dtype(t->inputs[IMAGES]);
  return t->input_count > FILLER ? op_cast(t->builder, t->inputs[FILLER], dtype)
                                 : op_zero(t->builder, dtype);
}

// The pixels at whole-numbered coordinates, or the filler.
static Value read_pixels(Translation *t, Value rows, Value columns) {
  Builder *b = t->builder;
  const Value images = t->inputs[IMAGES];
  const Value pairs = op_cast(b, op_concat(b, (const Value[]){rows, columns}, 2, 3), DTYPE_INT64);
  const Value fits = op_and(b, op_binary_number(b, BINARY_GREATER_EQUAL, pairs, 0),
                            op_less(b, pairs, op_sizes_of(b, images, 1, 3)));
  const Indexing in_own_image = {
      .axis = 1, .batch_rank = 1, .has_tuples = true, .is_lenient = true};
  return op_select(b, op_reduce_axis(b, REDUCE_ALL, fits, 3, true),
                   op_gather(b, images, pairs, in_own_image), filler_of(t));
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

static Value read_along_rows(Translation *t, Value rows, Value columns) {
  const Value left = op_unary(t->builder, UNARY_FLOOR, columns);
  return blend(t->builder, read_pixels(t, rows, left),
               read_pixels(t, rows, op_plus(t->builder, left, 1)), columns);
}

static Value interpolate(Translation *t, Value rows, Value columns) {
  Builder *b = t->builder;
  if (attr_choice(t, "interpolation", "NEAREST BILINEAR", 0) == 0) {
    return read_pixels(t, round_outwards(b, rows), round_outwards(b, columns));
  }
  const Value top = op_unary(b, UNARY_FLOOR, rows);
  const Value blended = blend(b, read_along_rows(t, top, columns),
                              read_along_rows(t, op_plus(b, top, 1), columns), rows);
  return op_cast(b, blended, value_dtype(t->inputs[IMAGES]));
}

static void translate_projection(Translation *t) {
  Builder *b = t->builder;
  builder_check(b, require_rank(value_type(t->inputs[IMAGES]), 4, "The images"));
  const Value sizes =
      JOIN_SIZES(b, op_size_of(b, t->inputs[IMAGES], 0), op_shape_constant(b, &SHAPE(TERM_COUNT)));
  const Value transforms =
      op_regroup(b, op_broadcast_to(b, t->inputs[TRANSFORMS], sizes), 1, 1, &SHAPE(1, 1));
  Value terms[TERM_COUNT + 1];
  op_split(b, transforms, 3, terms, TERM_COUNT);
  terms[TERM_COUNT] = op_scalar(b, DTYPE_FLOAT32, 1);
  const Value depths = linear_form(t, terms + 6);
  const Value columns = confine(t, op_divide(b, linear_form(t, terms), depths), 2);
  const Value rows = confine(t, op_divide(b, linear_form(t, terms + 3), depths), 1);
  add_output(t, op_select(b, op_binary_number(b, BINARY_EQUAL, depths, 0), filler_of(t),
                          interpolate(t, rows, columns)));
}

static const Translator TRANSLATORS[] = {
    {"ImageProjectiveTransformV2", translate_projection, .least_inputs = 3},
    {"ImageProjectiveTransformV3", translate_projection, .least_inputs = 4},
};

DEFINE_FAMILY(warping, TRANSLATORS);
