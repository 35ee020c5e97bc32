#include "ops/image/resize.h"

#include "base/threads.h"
#include "ops/array/movement.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/core/known_sizes.h"
#include "ops/independence/axis_rules.h"

enum { HEIGHT = 1, WIDTH, CHANNELS };

// Resamples the middle axis of (rows, size, width).
typedef struct {
  Sampling sampling;
  const Tensor *source, *target;
  int64_t source_size, target_size, width;
} Pass;

static bool only_copies(const ResizeParams *params) {
  return params->method == RESIZE_NEAREST && !params->is_transposed;
}

static void apply_tap(const Pass *pass, int64_t from, int64_t to, float weight) {
  if (pass->source->dtype == DTYPE_FLOAT32) {
    const float *restrict source = pass->source->f32 + from;
    float *restrict target = pass->target->f32 + to;
    for (int64_t i = 0; i < pass->width; i++) target[i] += weight * source[i];
    return;
  }
  const double *source = pass->source->f64 + from;
  for (int64_t i = 0; i < pass->width; i++) pass->target->f64[to + i] += weight * source[i];
}

static void resample_rows(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Pass *pass = context;
  const bool copies = only_copies(pass->sampling.params);
  const size_t row_bytes =
      (size_t)(pass->target_size * pass->width) * dtype_size(pass->target->dtype);
  for (int64_t row = begin; row < end; row++) {
    if (!copies) memset(pass->target->bytes + (size_t)row * row_bytes, 0, row_bytes);
    for (int64_t i = 0; i < pass->sampling.count; i++) {
      const PixelTap tap = pass->sampling.taps[i];
      const int64_t from = (row * pass->source_size + tap.source) * pass->width;
      const int64_t to = (row * pass->target_size + tap.target) * pass->width;
      if (copies) {
        copy_elements(pass->source, from, pass->target, to, pass->width);
      } else {
        apply_tap(pass, from, to, tap.weight);
      }
    }
  }
}

static Status resample_axis(const Call *call, const Tensor *source, const Tensor *target,
                            int32_t axis) {
  Pass pass = {.source = source,
               .target = target,
               .source_size = source->shape.dims[axis],
               .target_size = target->shape.dims[axis],
               .width = shape_span(&source->shape, axis + 1, source->shape.rank)};
  TRY(sample_axis(call->params, pass.source_size, pass.target_size, call->scratch, &pass.sampling));
  return parallel_for(shape_span(&source->shape, 0, axis), pass.sampling.count * pass.width,
                      resample_rows, &pass);
}

// Bilinear resizing of float32 goes in one pass, with TensorFlow's own arithmetic. Weighted sums
// would round otherwise, and spread an infinity otherwise.
typedef struct {
  Sampling rows, columns; // Two taps for each target.
  const Tensor *source, *target;
} Interpolation;

static float interpolate(float from, float to, float fraction) {
  return from + (to - from) * fraction;
}

// The pixels at the corners of a cell, and where in it a new one lies.
typedef struct {
  const float *above[2], *below[2];
  float x, y;
} Cell;

static inline void interpolate_channels(Cell cell, int64_t first, int64_t count,
                                        float *restrict pixel) {
  for (int64_t i = 0; i < count; i++) {
    const int64_t at = first + i;
    pixel[at] = interpolate(interpolate(cell.above[0][at], cell.above[1][at], cell.x),
                            interpolate(cell.below[0][at], cell.below[1][at], cell.x), cell.y);
  }
}

// Compilers turn a loop of constant length into vector code at R's usual -O2.
static void interpolate_pixel(Cell cell, int64_t channels, float *restrict pixel) {
  enum { LANES = 4 };
  int64_t first = 0;
  for (; first + LANES <= channels; first += LANES) interpolate_channels(cell, first, LANES, pixel);
  interpolate_channels(cell, first, channels - first, pixel);
}

static void interpolate_rows(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Interpolation *work = context;
  const int64_t *from = work->source->shape.dims, *to = work->target->shape.dims;
  const int64_t channels = from[CHANNELS], row_size = from[WIDTH] * channels;
  float *next = work->target->f32 + begin * to[WIDTH] * channels;
  for (int64_t row = begin; row < end; row++) {
    const float *image = work->source->f32 + row / to[HEIGHT] * from[HEIGHT] * row_size;
    const PixelTap *down = work->rows.taps + 2 * (row % to[HEIGHT]);
    const float *above = image + down[0].source * row_size;
    const float *below = image + down[1].source * row_size;
    for (int64_t column = 0; column < to[WIDTH]; column++) {
      const PixelTap *across = work->columns.taps + 2 * column;
      const int64_t left = across[0].source * channels, right = across[1].source * channels;
      const Cell cell = {{above + left, above + right},
                         {below + left, below + right},
                         across[1].weight,
                         down[1].weight};
      interpolate_pixel(cell, channels, next);
      next += channels;
    }
  }
}

static Status run_bilinear(const Call *call) {
  Interpolation work = {.source = &call->inputs[0], .target = &call->outputs[0]};
  if (shape_equal(&work.source->shape, &work.target->shape)) return copy_unless_in_place(call);
  const int64_t *from = work.source->shape.dims, *to = work.target->shape.dims;
  TRY(sample_axis(call->params, from[HEIGHT], to[HEIGHT], call->scratch, &work.rows));
  TRY(sample_axis(call->params, from[WIDTH], to[WIDTH], call->scratch, &work.columns));
  return parallel_for(to[0] * to[HEIGHT], 4 * to[WIDTH] * to[CHANNELS], interpolate_rows, &work);
}

static Status run_resize(const Call *call) {
  const ResizeParams *params = call->params;
  const Tensor *x = &call->inputs[0], *y = &call->outputs[0];
  if (params->method == RESIZE_BILINEAR && !params->is_transposed && x->dtype == DTYPE_FLOAT32) {
    return run_bilinear(call);
  }
  // The width, whose taps are short, is resampled at the smaller of the two heights.
  const int32_t first = y->shape.dims[HEIGHT] < x->shape.dims[HEIGHT] ? HEIGHT : WIDTH;
  Tensor halfway = tensor_describe(x);
  halfway.shape.dims[first] = y->shape.dims[first];
  TRY(tensor_allocate(&halfway));
  Status status = resample_axis(call, x, &halfway, first);
  if (status == OK) status = resample_axis(call, &halfway, y, HEIGHT + WIDTH - first);
  tensor_release(&halfway);
  return status;
}

static Shape resized_shape(const Shape *images, const Shape *size) {
  const Shape both = size->rank == 2 ? *size : shape_of_rank(2);
  return SHAPE(images->dims[0], both.dims[0], both.dims[1], images->dims[CHANNELS]);
}

static Status infer_resize(const Call *call) {
  const ResizeParams *params = call->params;
  const Tensor *x = &call->inputs[0];
  Shape size;
  TRY(require_rank(x, 4, "The images"));
  TRY(require_integer_vector(&call->inputs[1], 2, "The new size"));
  TRY(shape_from_sizes(&call->inputs[1], &size));
  if (!only_copies(params) && x->dtype != DTYPE_FLOAT32 && x->dtype != DTYPE_FLOAT64) {
    return fail_dtype(x->dtype);
  }
  if (params->align_corners && params->half_pixel_centers) {
    return fail(ERROR_ARGUMENT, "A resize cannot align both corners and half-pixel centres.");
  }
  if (shape_count(&size) == 0 || shape_span(&x->shape, HEIGHT, CHANNELS) == 0) {
    return fail(ERROR_SHAPE, "Can't resize images of shape %s to %s: neither may be empty.",
                shape_text(&x->shape).text, shape_text(&size).text);
  }
  const Shape shape = resized_shape(&x->shape, &size);
  call->outputs[0] = tensor_description(x->dtype, &shape);
  return OK;
}

const Op OP_RESIZE = {.name = "resize",
                      .infer = infer_resize,
                      .run = run_resize,
                      .value_inputs = INPUT_BIT(1),
                      .keeps_axis = keeps_image_batch};

Value op_resize(Builder *b, Value images, Value size, ResizeParams params) {
  const DType dtype = value_dtype(images);
  const Shape known = known_sizes(size), shape = resized_shape(value_shape(images), &known);
  if (!only_copies(&params)) images = op_widen(b, images);
  const Value resized =
      emit(b, &(NodeSpec){.op = &OP_RESIZE, PARAMS(params), INPUTS(images, size)});
  return op_cast(b, value_refine(resized, &shape), dtype);
}
