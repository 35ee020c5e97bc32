// Convolutions as GEMMs. The windows are never copied out: in a padded input each lies at
// the same offsets from its first pixel, and the GEMM reads them there.
#include "base/counts.h"
#include "ops/nn/convolve.h"
#include "ops/nn/gemm_transposed.h"
#include "ops/nn/packing.h"

// The input with the padding that some window reaches. Strides count floats.
typedef struct {
  const float *elements;
  Shape shape;
  int64_t strides[MAX_RANK];
} Padded;

typedef struct {
  const Convolution *c;
  const Shape *shape;
  float *elements;
} PaddedCopy;

// The input's line that a padded one holds, or NULL.
static const float *line_under(const PaddedCopy *copy, int64_t line) {
  const Geometry *geometry = &copy->c->geometry;
  int64_t at = 0, stride = geometry->axes[geometry->rank - 1].input * copy->c->channels;
  for (int32_t i = geometry->rank - 2; i >= 0; line /= copy->shape->dims[i + 1], i--) {
    const int64_t position = line % copy->shape->dims[i + 1] - geometry->axes[i].before;
    if (position < 0 || position >= geometry->axes[i].input) return NULL;
    at += position * stride;
    stride *= geometry->axes[i].input;
  }
  return copy->c->input->f32 + line * stride + at;
}

static void pad_lines(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const PaddedCopy *copy = context;
  const Geometry *geometry = &copy->c->geometry;
  const AxisGeometry *axis = &geometry->axes[geometry->rank - 1];
  const int64_t channels = copy->c->channels, length = copy->shape->dims[geometry->rank];
  const int64_t first = larger(axis->before, 0), last = smaller(axis->before + axis->input, length);
  const size_t pixel_bytes = (size_t)channels * sizeof(float);
  for (int64_t line = begin; line < end; line++) {
    float *target = copy->elements + line * length * channels;
    const float *source = first < last ? line_under(copy, line) : NULL;
    memset(target, 0, (size_t)(source == NULL ? length : first) * pixel_bytes);
    if (source == NULL) continue;
    memcpy(target + first * channels, source + (first - axis->before) * channels,
           (size_t)(last - first) * pixel_bytes);
    memset(target + last * channels, 0, (size_t)(length - last) * pixel_bytes);
  }
}

static Status pad_input(const Convolution *c, Padded *padded) {
  Shape reached = c->input->shape;
  bool fits = true;
  for (int32_t i = 1; i <= c->geometry.rank; i++) {
    const AxisGeometry *axis = &c->geometry.axes[i - 1];
    reached.dims[i] = (axis->output - 1) * axis->stride + (axis->size - 1) * axis->dilation + 1;
    fits = fits && axis->before == 0 && reached.dims[i] <= axis->input;
  }
  *padded = (Padded){.elements = c->input->f32, .shape = fits ? c->input->shape : reached};
  float *copy = NULL;
  if (!fits) TRY(scratch_floats(c->scratch, shape_count(&reached), &copy));
  shape_strides(&padded->shape, padded->strides);
  if (fits) return OK;
  padded->elements = copy;
  const int64_t lines = shape_span(&reached, 0, c->geometry.rank);
  return parallel_for(lines, shape_count(&reached) / lines, pad_lines,
                      &(PaddedCopy){c, &reached, copy});
}

// Evenly spaced offsets along some axes.
typedef struct {
  Shape counts;
  int64_t steps[MAX_RANK];
} Lattice;

// An axis that only carries on the one before it is merged with it.
static void add_axis(Lattice *lattice, int64_t count, int64_t step) {
  if (count == 1) return;
  const int32_t last = lattice->counts.rank - 1;
  if (last >= 0 && lattice->steps[last] == count * step) {
    lattice->counts.dims[last] *= count;
  } else {
    lattice->counts.dims[lattice->counts.rank++] = count;
  }
  lattice->steps[lattice->counts.rank - 1] = step;
}

static Lattice window_starts(const Convolution *c, const Padded *padded) {
  Lattice lattice = {0};
  add_axis(&lattice, c->geometry.batch, padded->strides[0]);
  for (int32_t i = 0; i < c->geometry.rank; i++) {
    const AxisGeometry *axis = &c->geometry.axes[i];
    if (axis->output > 1) add_axis(&lattice, axis->output, axis->stride * padded->strides[i + 1]);
  }
  return lattice;
}

static Lattice window_elements(const Convolution *c, const Padded *padded) {
  Lattice lattice = {0};
  for (int32_t i = 0; i < c->geometry.rank; i++) {
    const AxisGeometry *axis = &c->geometry.axes[i];
    if (axis->size > 1) add_axis(&lattice, axis->size, axis->dilation * padded->strides[i + 1]);
  }
  add_axis(&lattice, c->group_channels, 1);
  return lattice;
}

static Status list_offsets(const Lattice *lattice, Arena *scratch, const int64_t **listed) {
  int64_t *offsets, count = 1;
  TRY_ALLOC(offsets = arena_uninitialized(scratch, (size_t)shape_count(&lattice->counts),
                                          sizeof *offsets));
  offsets[0] = 0;
  for (int32_t axis = lattice->counts.rank - 1; axis >= 0; axis--) {
    const int64_t end = count * lattice->counts.dims[axis], step = lattice->steps[axis];
    for (int64_t i = count; i < end; i++) offsets[i] = offsets[i - count] + step;
    count = end;
  }
  *listed = offsets;
  return OK;
}

// The left operand whose element (i, k) is at offset i of `rows` plus offset k of `depth`.
static Status set_left_operand(Lattice rows, Lattice depth, Arena *scratch, Gemm *gemm) {
  gemm->rows = shape_count(&rows.counts);
  gemm->row_stride = rows.steps[0];
  if (rows.counts.rank > 1) TRY(list_offsets(&rows, scratch, &gemm->row_starts));
  gemm->depth = 1;
  if (depth.counts.rank == 0) return OK;
  gemm->depth = depth.counts.dims[--depth.counts.rank];
  gemm->step = depth.steps[depth.counts.rank];
  gemm->segment_count = shape_count(&depth.counts);
  return depth.counts.rank > 0 ? list_offsets(&depth, scratch, &gemm->segments) : OK;
}

// The left operand has a row for each window, and the result a column for each filter of a group.
static Status gemm_of_windows(const Convolution *c, const Tensor *result, Gemm *gemm) {
  Padded padded;
  TRY(pad_input(c, &padded));
  *gemm = (Gemm){.left = padded.elements,
                 .columns = c->group_filters,
                 .result = result->f32,
                 .result_stride = c->filters,
                 .epilogue = c->epilogue};
  return set_left_operand(window_starts(c, &padded), window_elements(c, &padded), c->scratch, gemm);
}

static Matrix first_group(const Convolution *c, const Tensor *by_filter) {
  return (Matrix){by_filter->f32, tensor_count(by_filter) / c->filters, c->group_filters,
                  c->filters, 1};
}

Status convolution_gemm(const Convolution *c, Gemm *gemm) {
  TRY(gemm_of_windows(c, c->output, gemm));
  const Matrix kernel = first_group(c, c->kernel);
  return pack_matrices(c->kernel, &kernel, c->groups, gemm->columns, c->scratch, &gemm->panels);
}

// The kernel's gradient is the windows, transposed, times the output.
static Status sum_windows(const Convolution *c) {
  Gemm gemm;
  TRY(gemm_of_windows(c, c->kernel, &gemm));
  Matrix output = first_group(c, c->output);
  for (int64_t group = 0; group < c->groups; group++) {
    TRY(gemm_transposed(&gemm, &output, c->scratch));
    gemm.left += c->group_channels;
    gemm.result += gemm.columns;
    output.elements += gemm.columns;
  }
  return OK;
}

static Status multiply_windows(const Convolution *c) {
  Gemm gemm;
  TRY(convolution_gemm(c, &gemm));
  const int64_t depth = gemm.depth * (gemm.segments != NULL ? gemm.segment_count : 1);
  for (int64_t group = 0; group < c->groups; group++) {
    TRY(gemm_parallel(&gemm));
    gemm.left += c->group_channels;
    gemm.panels += packed_count(&(Matrix){.rows = depth, .columns = gemm.columns});
    gemm.result += gemm.columns;
    gemm.epilogue = epilogue_at(&gemm.epilogue, gemm.columns, gemm.columns);
  }
  return OK;
}

// The input's gradient. A band of output times the transposed kernel gives what each tap of each
// window adds to the input, as (pixel, group, cell, channel).
typedef struct {
  const Convolution *c;
  Matrix kernel;
  const float *panels;
  float *shares;
  int64_t pixel_floats, band_pixels;
} Spreading;

static void multiply_band(const void *context, int64_t begin, int64_t end, int32_t thread) {
  const Spreading *s = context;
  const Convolution *c = s->c;
  const float *band = c->output->f32 + begin * c->geometry.line_length * c->filters;
  float *shares = s->shares + thread * s->band_pixels * s->pixel_floats;
  for (int64_t group = 0; group < c->groups; group++) {
    gemm_serial(&(Gemm){.left = band + group * c->group_filters,
                        .rows = (end - begin) * c->geometry.line_length,
                        .row_stride = c->filters,
                        .depth = c->group_filters,
                        .step = 1,
                        .panels = s->panels + group * packed_count(&s->kernel),
                        .columns = s->kernel.columns,
                        .result = shares + group * s->kernel.columns,
                        .result_stride = s->pixel_floats});
  }
}

static void add_shares(const void *context, const PixelRun *run, int32_t thread) {
  const Spreading *s = context;
  const Convolution *c = s->c;
  float *shares =
      s->shares + (thread * s->band_pixels + run->first % s->band_pixels) * s->pixel_floats;
  for (int64_t group = 0; group < c->groups; group++, shares += s->kernel.columns) {
    float *input = c->input->f32 + group * c->group_channels;
    for (const Tap *tap = run->taps; tap < run->taps + run->tap_count; tap++) {
      kernels()->add_scaled((FloatRows){input + tap->pixel * c->channels, run->step * c->channels},
                            (FloatRows){shares + tap->cell * c->group_channels, s->pixel_floats}, 1,
                            run->count, c->group_channels);
    }
  }
}

static Status spread_to_input(const Convolution *c) {
  const int64_t columns = c->geometry.window_cells * c->group_channels;
  Spreading s = {
      .c = c,
      .kernel = {c->kernel->f32, c->group_filters, columns, 1, c->filters},
      .pixel_floats = size_multiply(c->groups, columns),
      .band_pixels = walk_band_lines(&c->geometry, WRITES_INPUT) * c->geometry.line_length,
  };
  TRY(pack_matrices(c->kernel, &s.kernel, c->groups, c->group_filters, c->scratch, &s.panels));
  TRY(scratch_floats(c->scratch, size_multiply(threads_count() * s.band_pixels, s.pixel_floats),
                     &s.shares));
  const int64_t tap_work = gemm_work(c->channels, c->group_filters, 1);
  return walk_windows(
      &(Walk){&c->geometry, WRITES_INPUT, tap_work, multiply_band, add_shares, &s, 0}, c->scratch);
}

Status convolve_by_gemm(const Convolution *c) {
  if (c->writes == WRITES_KERNEL) return sum_windows(c);
  return c->writes == WRITES_INPUT ? spread_to_input(c) : multiply_windows(c);
}
