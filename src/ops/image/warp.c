#include "ops/image/warp.h"

#include <math.h>

#include "base/threads.h"
#include "ops/array/movement.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/core/known_sizes.h"
#include "ops/independence/axis_rules.h"

enum { IMAGES, TRANSFORMS, SIZE, FILLER };
enum { HEIGHT = 1, WIDTH, CHANNELS };

// Places are worked out in float32, since TensorFlow's rounding decides which pixel is read.

static float cofactor(const float matrix[WARP_TERMS + 1], int32_t row, int32_t column) {
  const int32_t top = (row + 1) % 3 * 3, bottom = (row + 2) % 3 * 3;
  const int32_t left = (column + 1) % 3, right = (column + 2) % 3;
  return matrix[top + left] * matrix[bottom + right] - matrix[top + right] * matrix[bottom + left];
}

static void read_terms(const Call *call, int64_t image, float terms[WARP_TERMS]) {
  const WarpParams *params = call->params;
  float matrix[WARP_TERMS + 1] = {[WARP_TERMS] = 1};
  memcpy(matrix, call->inputs[TRANSFORMS].f32 + image * WARP_TERMS, WARP_TERMS * sizeof(float));
  for (int32_t i = 0; i < WARP_TERMS; i++) {
    terms[i] =
        params->is_inverse ? cofactor(matrix, i % 3, i / 3) / cofactor(matrix, 2, 2) : matrix[i];
  }
}

static float reflect(float place, float size) {
  const float phase = fmodf(place < 0 ? -place - 1 : place, 2 * size);
  return phase < size ? phase : 2 * size - phase - 1;
}

// TensorFlow counts the turns in lengths of `size` - 1, but takes off `size` for each.
static float wrap(float place, float size) {
  const float turns = floorf(fabsf(place) / fmaxf(size - 1, 1));
  return place < 0 ? place + (turns + 1) * size : place - turns * size;
}

// Brings a place along an axis inside the image, unless a constant lies outside it.
static float confine(float place, float size, FillMode mode) {
  if (mode == FILL_CONSTANT || (place >= 0 && place <= size - 1)) return place;
  if (mode == FILL_REFLECT) place = reflect(place, size);
  if (mode == FILL_WRAP) place = wrap(place, size);
  return fminf(fmaxf(place, 0), size - 1);
}

// The index of the first channel of the pixel at a whole row and column, or NOT_FOUND.
static int64_t find_pixel(const Shape *shape, int64_t image, double row, double column) {
  const int64_t height = shape->dims[HEIGHT], width = shape->dims[WIDTH];
  if (!(row >= 0 && row < (double)height && column >= 0 && column < (double)width)) {
    return NOT_FOUND;
  }
  return ((image * height + (int64_t)row) * width + (int64_t)column) * shape->dims[CHANNELS];
}

// `source` and `target` are the indices of first channels.
static void copy_pixel(const Call *call, int64_t source, int64_t target) {
  const Tensor *x = &call->inputs[IMAGES];
  const size_t size = dtype_size(x->dtype), channels = (size_t)x->shape.dims[CHANNELS];
  uint8_t *to = call->outputs[0].bytes + (size_t)target * size;
  if (source != NOT_FOUND) {
    memcpy(to, x->bytes + (size_t)source * size, channels * size);
    return;
  }
  for (size_t i = 0; i < channels; i++) memcpy(to + i * size, call->inputs[FILLER].bytes, size);
}

static void blend_pixel(const Call *call, int64_t image, float row, float column, int64_t target) {
  const Tensor *x = &call->inputs[IMAGES];
  const float top = floorf(row), left = floorf(column);
  const float *corners[4];
  int64_t steps[4];
  for (int32_t i = 0; i < 4; i++) {
    const int64_t found = find_pixel(&x->shape, image, top + (i >= 2), left + (i % 2 == 1));
    corners[i] = found == NOT_FOUND ? call->inputs[FILLER].f32 : x->f32 + found;
    steps[i] = found != NOT_FOUND;
  }
  const float west = left + 1 - column, east = column - left;
  const float north = top + 1 - row, south = row - top;
  float *to = call->outputs[0].f32 + target;
  for (int64_t c = 0; c < x->shape.dims[CHANNELS]; c++) {
    const float above = west * corners[0][c * steps[0]] + east * corners[1][c * steps[1]];
    const float below = west * corners[2][c * steps[2]] + east * corners[3][c * steps[3]];
    to[c] = north * above + south * below;
  }
}

// A line is one row of one of the result's images.
static void warp_lines(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Call *call = context;
  const WarpParams *params = call->params;
  const Shape *from = &call->inputs[IMAGES].shape, *to = &call->outputs[0].shape;
  const float height = (float)from->dims[HEIGHT], width = (float)from->dims[WIDTH];
  for (int64_t line = begin; line < end; line++) {
    const int64_t image = line / to->dims[HEIGHT];
    const float y = (float)(line % to->dims[HEIGHT]);
    float t[WARP_TERMS];
    read_terms(call, image, t);
    for (int64_t i = 0; i < to->dims[WIDTH]; i++) {
      const int64_t target = (line * to->dims[WIDTH] + i) * to->dims[CHANNELS];
      const float x = (float)i, depth = t[6] * x + t[7] * y + 1;
      const float column = confine((t[0] * x + t[1] * y + t[2]) / depth, width, params->fill_mode);
      const float row = confine((t[3] * x + t[4] * y + t[5]) / depth, height, params->fill_mode);
      if (depth == 0) {
        copy_pixel(call, NOT_FOUND, target);
      } else if (params->is_bilinear) {
        blend_pixel(call, image, row, column, target);
      } else {
        copy_pixel(call, find_pixel(from, image, roundf(row), roundf(column)), target);
      }
    }
  }
}

static Status run_warp(const Call *call) {
  const int64_t *sizes = call->outputs[0].shape.dims;
  return parallel_for(sizes[0] * sizes[HEIGHT], sizes[WIDTH] * (16 + 4 * sizes[CHANNELS]),
                      warp_lines, call);
}

static Shape warped_shape(const Shape *images, const Shape *size) {
  if (images->rank != 4 || size->rank != 2) return UNKNOWN_SHAPE;
  return SHAPE(images->dims[0], size->dims[0], size->dims[1], images->dims[CHANNELS]);
}

static Status infer_warp(const Call *call) {
  const Tensor *x = &call->inputs[IMAGES], *transforms = &call->inputs[TRANSFORMS];
  Shape size;
  TRY(require_rank(x, 4, "The images"));
  if (!dtype_is_float(x->dtype) && !dtype_is_integer(x->dtype)) return fail_dtype(x->dtype);
  if (transforms->dtype != DTYPE_FLOAT32 ||
      !shape_compatible(&transforms->shape, &SHAPE(x->shape.dims[0], WARP_TERMS))) {
    return fail(ERROR_SHAPE, "Each image needs a transform of %d float32 numbers.", WARP_TERMS);
  }
  TRY(require_integer_vector(&call->inputs[SIZE], 2, "The new size"));
  TRY(shape_from_sizes(&call->inputs[SIZE], &size));
  TRY(require_rank(&call->inputs[FILLER], 0, "The fill value"));
  const Shape shape = warped_shape(&x->shape, &size);
  call->outputs[0] = tensor_description(x->dtype, &shape);
  return require_same_dtype(x, &call->inputs[FILLER]);
}

static int32_t keeps_batch(const Call *call, int32_t input, int32_t axis) {
  return input <= TRANSFORMS ? keeps_first_axes(call, input, axis) : NO_AXIS;
}

const Op OP_WARP = {.name = "warp",
                    .infer = infer_warp,
                    .run = run_warp,
                    .value_inputs = INPUT_BIT(SIZE),
                    .keeps_axis = keeps_batch};

Value op_warp(Builder *b, Value images, Value transforms, Value size, Value filler,
              WarpParams params) {
  const DType dtype = value_dtype(images);
  const Shape known = known_sizes(size), shape = warped_shape(value_shape(images), &known);
  if (params.is_bilinear) {
    images = op_cast(b, images, DTYPE_FLOAT32);
    filler = op_cast(b, filler, DTYPE_FLOAT32);
  }
  const Value warped = emit(
      b, &(NodeSpec){.op = &OP_WARP, PARAMS(params), INPUTS(images, transforms, size, filler)});
  return op_cast(b, value_refine(warped, &shape), dtype);
}
