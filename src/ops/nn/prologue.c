#include "ops/nn/prologue.h"

#include "base/counts.h"
#include "ops/independence/axis_rules.h"
#include "ops/nn/convolve.h"
#include "ops/nn/packing.h"

enum {
  BAND_FLOATS = 8 << 10,              // Pixels are prepared in bands that stay in the cache.
  LEAST_BAND_PIXELS = 8 * STRIP_ROWS, // With fewer, a GEMM waits for its weights.
};

// The prologue -----------------------------------------------------------------------------------

typedef struct {
  const Tensor *parts;
  int32_t part_count;
  const float *shift;
  Epilogue epilogue;
  int64_t channels, pixels;
  int64_t pixels_per_scale; // An example's, or all.
  Tensor result;
} Prologue;

static int32_t input_count(const PrologueParams *params) {
  return params->part_count + params->has_shift + epilogue_operand_count(&params->epilogue);
}

static Tensor describe_result(const PrologueParams *params, const Tensor *parts) {
  Tensor result = tensor_describe(parts);
  for (int32_t i = 1; i < params->part_count; i++) {
    result.shape.dims[result.shape.rank - 1] += channels_of(&parts[i]);
  }
  return result;
}

static Prologue prologue_of(const PrologueParams *params, const Tensor *inputs) {
  const Tensor *operands = inputs + params->part_count + params->has_shift;
  Prologue p = {.parts = inputs,
                .part_count = params->part_count,
                .shift = params->has_shift ? inputs[params->part_count].f32 : NULL,
                .epilogue = epilogue_from_operands(&params->epilogue, operands),
                .result = describe_result(params, inputs)};
  p.channels = channels_of(&p.result);
  p.pixels_per_scale = p.pixels = tensor_count(&p.result) / p.channels;
  if (params->epilogue.has_scale) p.pixels_per_scale /= tensor_count(operands) / p.channels;
  return p;
}

static void prepare_band(const Prologue *p, int64_t first, int64_t count, float *result) {
  const Kernels *table = kernels();
  Epilogue whole = p->epilogue;
  if (whole.scale != NULL) whole.scale += first / p->pixels_per_scale * p->channels;
  int64_t channel = 0;
  for (const Tensor *part = p->parts; part < p->parts + p->part_count; part++) {
    const int64_t width = channels_of(part);
    const Epilogue epilogue = epilogue_at(&whole, channel, 0);
    table->rescale((FloatRows){part->f32 + first * width, width},
                   p->shift != NULL ? p->shift + channel : NULL, &epilogue,
                   (FloatRows){result + channel, p->channels}, count, width);
    channel += width;
  }
  if (whole.activation != NULL) whole.activation(result, result, count * p->channels);
}

static int64_t band_pixels(const Prologue *p) {
  return larger(BAND_FLOATS / p->channels / STRIP_ROWS * STRIP_ROWS, LEAST_BAND_PIXELS);
}

static void prepare_pixels(const Prologue *p, int64_t begin, int64_t end, float *result) {
  while (begin < end) {
    const int64_t with_same_scale = p->pixels_per_scale - begin % p->pixels_per_scale;
    const int64_t count = smaller(smaller(end - begin, with_same_scale), band_pixels(p));
    prepare_band(p, begin, count, result);
    begin += count;
    result += count * p->channels;
  }
}

static void fill_result(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Prologue *p = context;
  prepare_pixels(p, begin, end, p->result.f32 + begin * p->channels);
}

static Status prepare_all(Prologue *p, float *result) {
  p->result.f32 = result;
  return parallel_for(p->pixels, p->channels, fill_result, p);
}

static Status infer_prologue(const Call *call) {
  call->outputs[0] = describe_result(call->params, call->inputs);
  return OK;
}

static Status run_prologue(const Call *call) {
  Prologue p = prologue_of(call->params, call->inputs);
  return prepare_all(&p, call->outputs[0].f32);
}

// Operands that serve all examples are vectors.
static int32_t keeps_batch(const Call *call, int32_t input, int32_t axis) {
  return call->inputs[input].shape.rank > 1 ? keeps_first_axes(call, input, axis) : NO_AXIS;
}

const Op OP_PROLOGUE = {.name = "prologue",
                        .infer = infer_prologue,
                        .run = run_prologue,
                        .in_place = INPUT_BIT(0),
                        .keeps_axis = keeps_batch};

// With a convolution -----------------------------------------------------------------------------

// A pointwise convolution, of which each thread prepares and multiplies one band after another.
typedef struct {
  const Prologue *prologue;
  Gemm gemm;
  int64_t count;
  FloatRows by_thread;
} Bands;

static void multiply_bands(const void *context, int64_t begin, int64_t end, int32_t thread) {
  const Bands *bands = context;
  const int64_t pixels = bands->prologue->pixels;
  float *prepared = bands->by_thread.first + thread * bands->by_thread.stride;
  for (int64_t band = begin; band < end; band++) {
    const int64_t first = part_start(pixels, bands->count, band);
    Gemm gemm = bands->gemm;
    gemm.left = prepared;
    gemm.rows = part_start(pixels, bands->count, band + 1) - first;
    gemm.result += first * gemm.columns;
    gemm.epilogue = epilogue_at(&gemm.epilogue, 0, first * gemm.columns);
    prepare_pixels(bands->prologue, first, first + gemm.rows, prepared);
    gemm_serial(&gemm);
  }
}

static Status convolve_in_bands(const Prologue *p, const Convolution *c) {
  const int32_t threads = threads_count();
  const int64_t most = band_pixels(p);
  Bands bands = {.prologue = p,
                 .count = parts_of(parts_of(p->pixels, most), threads) * threads,
                 .by_thread.stride = whole_cache_lines(most * p->channels)};
  TRY(convolution_gemm(c, &bands.gemm));
  TRY(scratch_floats(c->scratch, threads * bands.by_thread.stride, &bands.by_thread.first));
  return parallel_for(bands.count, gemm_work(most, c->channels, c->filters), multiply_bands,
                      &bands);
}

static Status infer_prepared(const Call *call) {
  const PreparedConvolutionParams *params = call->params;
  const Tensor x = describe_result(&params->prologue, call->inputs);
  call->outputs[0] = x;
  return convolution_shape(&params->convolution, &x.shape,
                           &call->inputs[input_count(&params->prologue)].shape,
                           &call->outputs[0].shape);
}

static bool only_joins(const PrologueParams *params) {
  return input_count(params) == params->part_count && !params->epilogue.clamps &&
         !params->epilogue.activates;
}

static Status run_prepared(const Call *call) {
  const PreparedConvolutionParams *params = call->params;
  Prologue p = prologue_of(&params->prologue, call->inputs);
  const Convolution c = forward_convolution(&params->convolution, &p.result,
                                            &call->inputs[input_count(&params->prologue)],
                                            call->outputs, call->scratch);
  if (is_pointwise(&c) && p.pixels >= (int64_t)LEAST_BAND_PIXELS * threads_count()) {
    return convolve_in_bands(&p, &c);
  }
  bool is_done = false;
  if (only_joins(&params->prologue) && suits_winograd(&c)) {
    TRY(convolve_winograd(&c, p.parts, p.part_count, &is_done));
  }
  if (is_done) return OK;
  float *prepared;
  TRY(scratch_floats(call->scratch, tensor_count(&p.result), &prepared));
  TRY(prepare_all(&p, prepared));
  return convolve_float32(&c);
}

static int32_t keeps_prepared_batch(const Call *call, int32_t input, int32_t axis) {
  const PreparedConvolutionParams *params = call->params;
  return input == input_count(&params->prologue) ? NO_AXIS : keeps_batch(call, input, axis);
}

const Op OP_CONVOLVE_PREPARED = {.name = "convolve_prepared",
                                 .infer = infer_prepared,
                                 .run = run_prepared,
                                 .keeps_axis = keeps_prepared_batch};
