// A depthwise convolution, one line of output after another. The convolutions on either side of it
// make and use each line while it is in the thread's cache.
#include "base/counts.h"
#include "ops/nn/convolve.h"
#include "ops/nn/packing.h"

bool suits_lines(const Convolution *c) {
  if (c->writes != WRITES_OUTPUT || c->geometry.rank != 2 || !is_depthwise(c)) return false;
  const AxisGeometry *down = &c->geometry.axes[0], *across = &c->geometry.axes[1];
  const int64_t width = across->size;
  const int64_t reach = (across->output - 1) * across->stride + width - across->before;
  return down->size <= WIDEST_LINE_WINDOW && down->dilation == 1 && across->dilation == 1 &&
         (width == 3 || width == 5 || width == 7) && across->stride <= 2 &&
         across->before <= width / 2 && reach - across->input <= width / 2 &&
         across->output >= LEAST_LINE_LENGTH && c->channels >= LEAST_LINE_CHANNELS;
}

// A thread's latest lines of the depthwise convolution's input, and one of its output. Input line i
// goes in place i modulo the window's height.
typedef struct {
  float *inputs, *output;
  int64_t held[WIDEST_LINE_WINDOW];  // The line in each place, plus 1.
  uint8_t gap[2 * BUFFER_ALIGNMENT]; // Threads share no cache line.
} Ring;

typedef struct {
  const Convolution *depthwise;
  const Gemm *expansion, *projection;  // Or NULL.
  int64_t input_floats, output_floats; // In a line.
  Ring *rings;
} Lines;

static const float *input_line(const Lines *lines, int64_t line, Ring *ring) {
  const Convolution *c = lines->depthwise;
  if (lines->expansion == NULL) return c->input->f32 + line * lines->input_floats;
  const int64_t place = line % c->geometry.axes[0].size, length = c->geometry.axes[1].input;
  float *result = ring->inputs + place * lines->input_floats;
  if (ring->held[place] == line + 1) return result;
  ring->held[place] = line + 1;
  Gemm gemm = *lines->expansion;
  if (gemm.row_starts != NULL) {
    gemm.row_starts += line * length;
  } else {
    gemm.left += line * length * gemm.row_stride;
  }
  gemm.rows = length;
  gemm.result = result;
  gemm_serial(&gemm);
  return result;
}

static void run_depthwise(const Lines *lines, int64_t line, Ring *ring, float *result) {
  const Convolution *c = lines->depthwise;
  const AxisGeometry *down = &c->geometry.axes[0], *across = &c->geometry.axes[1];
  const int64_t example = line / down->output;
  const int64_t top = line % down->output * down->stride - down->before;
  const int64_t first = smaller(larger(-top, 0), down->size);
  DepthwiseLine work = {.kernel = c->kernel->f32 + first * across->size * c->channels,
                        .input_length = across->input,
                        .width = across->size,
                        .stride = across->stride,
                        .before = across->before,
                        .length = across->output,
                        .channels = c->channels,
                        .result = result,
                        .epilogue = epilogue_at(&c->epilogue, 0, line * lines->output_floats)};
  for (int64_t y = top + first; y < smaller(top + down->size, down->input); y++) {
    work.inputs[work.input_count++] = input_line(lines, example * down->input + y, ring);
  }
  kernels()->depthwise_line(&work);
}

static void run_lines(const void *context, int64_t begin, int64_t end, int32_t thread) {
  const Lines *lines = context;
  Ring *ring = &lines->rings[thread];
  for (int64_t line = begin; line < end; line++) {
    if (lines->projection == NULL) {
      run_depthwise(lines, line, ring, lines->depthwise->output->f32 + line * lines->output_floats);
      continue;
    }
    run_depthwise(lines, line, ring, ring->output);
    Gemm gemm = *lines->projection;
    gemm.left = ring->output;
    gemm.rows = lines->depthwise->geometry.line_length;
    gemm.result += line * gemm.rows * gemm.columns;
    gemm.epilogue = epilogue_at(&gemm.epilogue, 0, line * gemm.rows * gemm.columns);
    gemm_serial(&gemm);
  }
}

static Status allocate_rings(Lines *lines) {
  const Convolution *c = lines->depthwise;
  const int64_t inputs =
      lines->expansion != NULL ? c->geometry.axes[0].size * lines->input_floats : 0;
  const int64_t output = lines->projection != NULL ? lines->output_floats : 0;
  const int64_t each = whole_cache_lines(inputs + output);
  float *floats;
  TRY_ALLOC(lines->rings = ARENA_NEW(c->scratch, Ring, threads_count()));
  TRY(scratch_floats(c->scratch, threads_count() * each, &floats));
  for (int32_t i = 0; i < threads_count(); i++, floats += each) {
    lines->rings[i] = (Ring){.inputs = floats, .output = floats + inputs};
  }
  return OK;
}

// Of the convolution, for each line of the depthwise one.
static int64_t line_work(const Convolution *c, const Convolution *depthwise) {
  if (c == NULL) return 0;
  const int64_t pixels = c->geometry.lines * c->geometry.line_length / depthwise->geometry.lines;
  return gemm_work(pixels, c->geometry.window_cells * c->group_channels, c->filters);
}

Status convolve_by_lines(const Convolution *expansion, const Convolution *depthwise,
                         const Convolution *projection) {
  const Geometry *geometry = &depthwise->geometry;
  Gemm before, after;
  if (expansion != NULL) TRY(convolution_gemm(expansion, &before));
  if (projection != NULL) TRY(convolution_gemm(projection, &after));
  Lines lines = {.depthwise = depthwise,
                 .expansion = expansion != NULL ? &before : NULL,
                 .projection = projection != NULL ? &after : NULL,
                 .input_floats = geometry->axes[1].input * depthwise->channels,
                 .output_floats = geometry->line_length * depthwise->channels};
  TRY(allocate_rings(&lines));
  const int64_t work = line_work(expansion, depthwise) + 2 * line_work(depthwise, depthwise) +
                       line_work(projection, depthwise);
  return parallel_for(geometry->lines, work, run_lines, &lines);
}
