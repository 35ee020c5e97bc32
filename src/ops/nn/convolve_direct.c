// Convolutions that go tap by tap.
#include "base/counts.h"
#include "kernels/gemm.h"
#include "ops/nn/convolve.h"
#include "ops/nn/partial_sums.h"

// `input`, `kernel` and `output` are at one group's first channel and filter.
static void multiply_group(const Convolution *c, double *input, double *kernel, double *output) {
  for (int64_t channel = 0; channel < c->group_channels; channel++, kernel += c->filters) {
    for (int64_t filter = 0; filter < c->group_filters; filter++) {
      switch (c->writes) {
      case WRITES_OUTPUT: output[filter] += input[channel] * kernel[filter]; break;
      case WRITES_INPUT: input[channel] += output[filter] * kernel[filter]; break;
      case WRITES_KERNEL: kernel[filter] += input[channel] * output[filter]; break;
      }
    }
  }
}

static void visit_float64(const void *context, const PixelRun *run, int32_t thread) {
  (void)thread;
  const Convolution *c = context;
  for (int64_t i = 0; i < run->count; i++) {
    double *output = c->output->f64 + (run->first + i) * c->filters;
    for (const Tap *tap = run->taps; tap < run->taps + run->tap_count; tap++) {
      double *input = c->input->f64 + (tap->pixel + i * run->step) * c->channels;
      double *kernel = c->kernel->f64 + tap->cell * c->group_channels * c->filters;
      for (int64_t group = 0; group < c->groups; group++) {
        const int64_t filter = group * c->group_filters;
        multiply_group(c, input + group * c->group_channels, kernel + filter, output + filter);
      }
    }
  }
}

Status convolve_float64(const Convolution *c) {
  const Walk walk = {
      &c->geometry, c->writes, c->group_channels * c->filters, NULL, visit_float64, c, 0};
  return walk_windows(&walk, c->scratch);
}

static void visit_depthwise(const void *context, const PixelRun *run, int32_t thread) {
  (void)thread;
  const Convolution *c = context;
  const int64_t offset = run->first * c->channels;
  const Epilogue epilogue = epilogue_at(&c->epilogue, 0, offset);
  kernels()->depthwise(run, c->channels, c->input->f32, c->kernel->f32, &epilogue,
                       c->output->f32 + offset);
}

static void visit_depthwise_gradient(const void *context, const PixelRun *run, int32_t thread) {
  (void)thread;
  const Convolution *c = context;
  const FloatRows output = {c->output->f32 + run->first * c->channels, c->channels};
  for (const Tap *tap = run->taps; tap < run->taps + run->tap_count; tap++) {
    const FloatRows input = {c->input->f32 + tap->pixel * c->channels, run->step * c->channels};
    const FloatRows kernel = {c->kernel->f32 + tap->cell * c->channels, 0};
    kernels()->add_products(input, output, kernel, run->count, c->channels);
  }
}

// Each band of lines adds to a kernel of its own.
typedef struct {
  const Convolution *c;
  int64_t band_pixels;
  FloatRows sums;
} KernelSums;

static void visit_kernel_sums(const void *context, const PixelRun *run, int32_t thread) {
  (void)thread;
  const KernelSums *k = context;
  const Convolution *c = k->c;
  kernels()->add_tap_products(run, c->channels, c->input->f32,
                              c->output->f32 + run->first * c->channels,
                              k->sums.first + run->first / k->band_pixels * k->sums.stride);
}

static Status depthwise_kernel_gradient(const Convolution *c) {
  enum { MOST_BANDS = 32, LEAST_BAND_PIXELS = 64 };
  const Geometry *geometry = &c->geometry;
  const int64_t least = parts_of(LEAST_BAND_PIXELS, geometry->line_length);
  const int64_t lines = parts_of(parts_of(geometry->lines, least), MOST_BANDS) * least;
  const int64_t bands = parts_of(geometry->lines, lines);
  KernelSums k = {.c = c, .band_pixels = lines * geometry->line_length};
  TRY(partial_sums_create(c->scratch, bands, tensor_count(c->kernel), &k.sums));
  TRY(walk_windows(
      &(Walk){geometry, WRITES_OUTPUT, c->channels / 4, NULL, visit_kernel_sums, &k, lines},
      c->scratch));
  TRY(partial_sums_join(k.sums, bands));
  memcpy(c->kernel->f32, k.sums.first, tensor_byte_size(c->kernel));
  return OK;
}

Status convolve_depthwise(const Convolution *c) {
  if (c->writes == WRITES_KERNEL) return depthwise_kernel_gradient(c);
  const Walk walk = {.geometry = &c->geometry,
                     .writes = c->writes,
                     .tap_work = c->channels / 4,
                     .visit =
                         c->writes == WRITES_OUTPUT ? visit_depthwise : visit_depthwise_gradient,
                     .context = c};
  return walk_windows(&walk, c->scratch);
}
