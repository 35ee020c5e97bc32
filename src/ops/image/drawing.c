#include "ops/image/drawing.h"

#include "base/counts.h"
#include "base/host.h"
#include "ops/array/movement.h"
#include "ops/core/basic.h"
#include "ops/independence/axis_rules.h"
#include "tensor/cast.h"

enum { IMAGES, BOXES, COLORS };
enum { HEIGHT = 1, WIDTH, CHANNELS };
enum { TOP, LEFT, BOTTOM, RIGHT, SIDE_COUNT };

static const float WHITE[] = {1};
static const float USUAL_COLORS[][4] = {
    {1, 1, 0, 1},       {0, 0, 1, 1},    {1, 0, 0, 1},    {0, 1, 0, 1}, {0.5F, 0, 0.5F, 1},
    {0.5F, 0.5F, 0, 1}, {0.5F, 0, 0, 1}, {0, 0, 0.5F, 1}, {0, 1, 1, 1}, {1, 0, 1, 1}};

static Status infer_draw(const Call *call) {
  const Tensor *images = &call->inputs[IMAGES], *boxes = &call->inputs[BOXES];
  TRY(require_rank(images, 4, "The images"));
  TRY(require_rank(&call->inputs[COLORS], 2, "The colors"));
  const int64_t channels = images->shape.dims[CHANNELS];
  const int64_t given = call->inputs[COLORS].shape.dims[1];
  if (channels == 0 || channels == 2 || channels > 4 || (given != UNKNOWN && given < channels)) {
    return fail(ERROR_SHAPE, "The images must have 1, 3 or 4 channels, and the colors as many.");
  }
  const Shape expected = SHAPE(images->shape.dims[0], UNKNOWN, SIDE_COUNT);
  if (!shape_compatible(&boxes->shape, &expected)) {
    return fail(ERROR_SHAPE, "The boxes must have shape %s, not %s.", shape_text(&expected).text,
                shape_text(&boxes->shape).text);
  }
  call->outputs[0] = tensor_describe(images);
  return OK;
}

static const float *color_of(const Call *call, int64_t box) {
  const Tensor *colors = &call->inputs[COLORS];
  if (tensor_count(colors) > 0) {
    return colors->f32 + box % colors->shape.dims[0] * colors->shape.dims[1];
  }
  const bool is_gray = call->outputs[0].shape.dims[CHANNELS] == 1;
  return is_gray ? WHITE : USUAL_COLORS[(size_t)box % COUNT_OF(USUAL_COLORS)];
}

// Fills the part of a rectangle that is inside the image. It includes all its sides.
static void fill(const Tensor *images, int64_t image, const int64_t sides[SIDE_COUNT],
                 const float *color) {
  const int64_t *sizes = images->shape.dims;
  const int64_t bottom = smaller(sides[BOTTOM], sizes[HEIGHT] - 1);
  const int64_t right = smaller(sides[RIGHT], sizes[WIDTH] - 1);
  for (int64_t y = sides[TOP] > 0 ? sides[TOP] : 0; y <= bottom; y++) {
    for (int64_t x = sides[LEFT] > 0 ? sides[LEFT] : 0; x <= right; x++) {
      const int64_t pixel = (image * sizes[HEIGHT] + y) * sizes[WIDTH] + x;
      memcpy(images->f32 + pixel * sizes[CHANNELS], color, (size_t)sizes[CHANNELS] * sizeof *color);
    }
  }
}

static void draw_box(const Tensor *images, int64_t image, const float *box, const float *color) {
  int64_t sides[SIDE_COUNT];
  for (int32_t i = 0; i < SIDE_COUNT; i++) {
    const float side = box[i] * (float)(images->shape.dims[HEIGHT + i % 2] - 1);
    cast_elements(DTYPE_FLOAT32, &side, DTYPE_INT64, &sides[i], 1);
  }
  if (sides[TOP] > sides[BOTTOM] || sides[LEFT] > sides[RIGHT]) return;
  for (int32_t i = 0; i < SIDE_COUNT; i++) {
    int64_t line[SIDE_COUNT];
    memcpy(line, sides, sizeof line);
    line[(i + 2) % SIDE_COUNT] = sides[i]; // The opposite side moves onto this one.
    fill(images, image, line, color);
  }
}

static Status run_draw(const Call *call) {
  const Tensor *images = &call->outputs[0], *boxes = &call->inputs[BOXES];
  const int64_t count = boxes->shape.dims[1];
  TRY(copy_unless_in_place(call));
  for (int64_t i = 0; i < images->shape.dims[0] * count; i++) {
    draw_box(images, i / count, boxes->f32 + i * SIDE_COUNT, color_of(call, i % count));
    TRY(host_check_interrupt(images->shape.dims[HEIGHT] + images->shape.dims[WIDTH]));
  }
  return OK;
}

static int32_t keeps_drawn_batch(const Call *call, int32_t input, int32_t axis) {
  return input == COLORS ? NO_AXIS : keeps_first_axes(call, input, axis);
}

static const Op OP_DRAW_BOXES = {.name = "draw_boxes",
                                 .infer = infer_draw,
                                 .run = run_draw,
                                 .in_place = INPUT_BIT(IMAGES),
                                 .keeps_axis = keeps_drawn_batch};

Value op_draw_boxes(Builder *b, Value images, Value boxes, Value colors) {
  const DType dtype = value_dtype(images);
  if (dtype != DTYPE_FLOAT32 && dtype != DTYPE_FLOAT16) builder_check(b, fail_dtype(dtype));
  Value inputs[] = {images, boxes, colors};
  for (size_t i = 0; i < COUNT_OF(inputs); i++) inputs[i] = op_cast(b, inputs[i], DTYPE_FLOAT32);
  const NodeSpec spec = {.op = &OP_DRAW_BOXES, .inputs = inputs, .input_count = COUNT_OF(inputs)};
  return op_cast(b, emit(b, &spec), dtype);
}
