#include "ops/image/taps.h"

#include <math.h>

static void add_tap(Sampling *sampling, int64_t source, int64_t target, float weight) {
  const int64_t last = sampling->source_size - 1;
  source = source < 0 ? 0 : source > last ? last : source;
  sampling->taps[sampling->count++] = sampling->params->is_transposed
                                          ? (PixelTap){target, source, weight}
                                          : (PixelTap){source, target, weight};
}

static float source_coordinate(const Sampling *sampling, int64_t target) {
  if (!sampling->params->half_pixel_centers) return (float)target * sampling->scale;
  const float centre = ((float)target + 0.5F) * sampling->scale;
  return sampling->params->method == RESIZE_NEAREST ? centre : centre - 0.5F;
}

static void sample_nearest(Sampling *sampling, int64_t target) {
  const float coordinate = source_coordinate(sampling, target);
  add_tap(sampling, (int64_t)(sampling->params->align_corners ? roundf(coordinate) : coordinate),
          target, 1);
}

static void sample_linear(Sampling *sampling, int64_t target) {
  const float coordinate = source_coordinate(sampling, target),
              fraction = coordinate - floorf(coordinate);
  add_tap(sampling, (int64_t)floorf(coordinate), target, 1 - fraction);
  add_tap(sampling, (int64_t)ceilf(coordinate), target, fraction);
}

// Keys's kernel.
static float cubic_weight(double a, double distance) {
  if (distance <= 1) return (float)(((a + 2) * distance - (a + 3)) * distance * distance + 1);
  return (float)(a * (((distance - 5) * distance + 8) * distance - 4));
}

// With half-pixel centres, the pixels inside the image share the weight of those outside.
static void sample_cubic(Sampling *sampling, int64_t target) {
  enum { TAPS = 4, FRACTION_STEPS = 1024 }; // TensorFlow looks its weights up in a table.
  const bool centred = sampling->params->half_pixel_centers;
  const float coordinate = source_coordinate(sampling, target);
  const double fraction =
      rintf((coordinate - floorf(coordinate)) * FRACTION_STEPS) / FRACTION_STEPS;
  const int64_t first = (int64_t)floorf(coordinate) - 1;
  float weights[TAPS], total = 0;
  for (int32_t i = 0; i < TAPS; i++) {
    const bool is_dropped = centred && (first + i < 0 || first + i >= sampling->source_size);
    weights[i] = is_dropped ? 0 : cubic_weight(centred ? -0.5 : -0.75, fabs(i - 1 - fraction));
    total += weights[i];
  }
  for (int32_t i = 0; i < TAPS; i++) {
    add_tap(sampling, first + i, target, centred ? weights[i] / total : weights[i]);
  }
}

static void sample_area(Sampling *sampling, int64_t target) {
  const float begin = (float)target * sampling->scale, end = (float)(target + 1) * sampling->scale;
  for (int64_t i = (int64_t)begin; i < (int64_t)ceilf(end); i++) {
    const float overlap = fminf(end, (float)(i + 1)) - fmaxf(begin, (float)i);
    add_tap(sampling, i, target, overlap / sampling->scale);
  }
}

Status sample_axis(const ResizeParams *params, int64_t from, int64_t to, Arena *arena,
                   Sampling *sampling) {
  static void (*const SAMPLERS[])(Sampling *, int64_t) = {[RESIZE_NEAREST] = sample_nearest,
                                                          [RESIZE_BILINEAR] = sample_linear,
                                                          [RESIZE_BICUBIC] = sample_cubic,
                                                          [RESIZE_AREA] = sample_area};
  const int64_t sources = params->is_transposed ? to : from;
  const int64_t targets = params->is_transposed ? from : to;
  const int64_t corner = params->align_corners && sources > 1 && targets > 1;
  *sampling =
      (Sampling){params, sources, .scale = (float)(sources - corner) / (float)(targets - corner)};
  // Areas share only the pixels at their ends, and aligned ones reach at most twice as far.
  TRY_ALLOC(sampling->taps = ARENA_NEW(arena, PixelTap, 4 * targets + 3 * sources));
  for (int64_t i = 0; i < targets; i++) SAMPLERS[params->method](sampling, i);
  return OK;
}
