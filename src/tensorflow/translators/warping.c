// Projective transforms of images, such as rotations and shears.
#include "lowering/attributes.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/image/warp.h"
#include "tensorflow/translators.h"

static void translate_projection(Translation *t) {
  enum { IMAGES, TRANSFORMS, SIZE, FILLER };
  Builder *b = t->builder;
  const Value images = t->inputs[IMAGES];
  const DType dtype = value_dtype(images);
  builder_check(b, require_rank(value_type(images), 4, "The images"));
  const WarpParams params = {
      .fill_mode = (FillMode)attr_choice(t, "fill_mode", "CONSTANT REFLECT WRAP NEAREST", 0),
      .is_bilinear = attr_choice(t, "interpolation", "NEAREST BILINEAR", 0) == 1};
  const Value filler =
      t->input_count > FILLER ? op_cast(b, t->inputs[FILLER], dtype) : op_zero(b, dtype);
  const Value sizes =
      JOIN_SIZES(b, op_size_of(b, images, 0), op_shape_constant(b, &SHAPE(WARP_TERMS)));
  const Value transforms = op_broadcast_to(b, t->inputs[TRANSFORMS], sizes);
  add_output(t, op_warp(b, images, transforms, t->inputs[SIZE], filler, params));
}

static const Translator TRANSLATORS[] = {
    {"ImageProjectiveTransformV2", translate_projection, .least_inputs = 3},
    {"ImageProjectiveTransformV3", translate_projection, .least_inputs = 4},
};

DEFINE_FAMILY(warping, TRANSLATORS);
