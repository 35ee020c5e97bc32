#include "ops/nn/pooling.h"

#include <float.h>
#include <math.h>

#include "ops/array/movement.h"
#include "ops/core/basic.h"
#include "ops/independence/axis_rules.h"
#include "ops/independence/row_rules.h"
#include "ops/math/elementwise.h"
#include "ops/nn/walk.h"

// Shape rules ------------------------------------------------------------------------------------

static Status pooled_shape(const Call *call, Shape *pooled) {
  const Window *window = &((const PoolParams *)call->params)->window;
  const Tensor *x = &call->inputs[0];
  if (x->dtype != DTYPE_FLOAT32 && x->dtype != DTYPE_FLOAT64 && x->dtype != DTYPE_INT64) {
    return fail_dtype(x->dtype);
  }
  return window_output_shape(window, &x->shape, pooled);
}

static Status require_like(const Tensor *tensor, DType dtype, const Shape *shape) {
  const Tensor wanted = tensor_description(dtype, shape);
  TRY(require_same_dtype(&wanted, tensor));
  if (shape_compatible(&tensor->shape, shape)) return OK;
  return fail(ERROR_SHAPE, "The second operand must have shape %s, not %s.", shape_text(shape).text,
              shape_text(&tensor->shape).text);
}

static Status infer_pool(const Call *call) {
  call->outputs[0] = tensor_describe(&call->inputs[0]);
  return pooled_shape(call, &call->outputs[0].shape);
}

static Status infer_spread(const Call *call) {
  const Tensor *gradient = &call->inputs[0];
  if (gradient->dtype != DTYPE_FLOAT32 && gradient->dtype != DTYPE_FLOAT64) {
    return fail_dtype(gradient->dtype);
  }
  const int32_t last = gradient->shape.rank - 1;
  const int64_t channels = last >= 0 ? gradient->shape.dims[last] : UNKNOWN;
  Shape input;
  TRY(window_input_shape(&((const PoolParams *)call->params)->window, &call->inputs[1],
                         &gradient->shape, channels, &input));
  if (!size_compatible(input.dims[last], channels)) {
    return fail(ERROR_SHAPE, "A gradient of shape %s does not fit an input of shape %s.",
                shape_text(&gradient->shape).text, shape_text(&input).text);
  }
  input.dims[last] = channels;
  call->outputs[0] = tensor_description(gradient->dtype, &input);
  return OK;
}

static Status infer_argmax(const Call *call) {
  TRY(infer_pool(call));
  call->outputs[0].dtype = DTYPE_INT64;
  return OK;
}

static Status infer_gather(const Call *call) {
  TRY(infer_pool(call));
  return require_like(&call->inputs[1], call->inputs[0].dtype, &call->inputs[0].shape);
}

static Status infer_scatter(const Call *call) {
  Shape pooled;
  TRY(pooled_shape(call, &pooled));
  call->outputs[0] = tensor_describe(&call->inputs[0]);
  return require_like(&call->inputs[1], call->inputs[0].dtype, &pooled);
}

// Computations -----------------------------------------------------------------------------------

enum { CHANNELS_AT_ONCE = 256 };

typedef struct Pooling Pooling;

// Does something with element `pooled` of the small tensor, and element `at` of the large one.
typedef void UseMaximum(const Pooling *p, int64_t pooled, int64_t at);

// `large` is shaped as the input is, and `small` as the output. Maxima are looked for in
// `searched`.
struct Pooling {
  const PoolParams *params;
  const Tensor *large, *small, *searched;
  Geometry geometry;
  int64_t channels;
};

static double mean_factor(const Pooling *p, const PixelRun *run) {
  return 1 / (double)(p->params->kind == POOL_MEAN ? run->tap_count : p->geometry.window_cells);
}

// The kernel carries NaN, so the rare run whose maxima are not finite is done again.
static void skip_nan(const Pooling *p, const PixelRun *run, float *result) {
  const int64_t channels = p->channels, count = run->count * channels;
  if (isfinite(kernels()->sum(result, count))) return;
  for (int64_t i = 0; i < count; i++) {
    const float *x = p->large->f32 + i / channels * run->step * channels + i % channels;
    result[i] = -FLT_MAX;
    for (const Tap *tap = run->taps; tap < run->taps + run->tap_count; tap++) {
      if (x[tap->pixel * channels] > result[i]) result[i] = x[tap->pixel * channels];
    }
  }
}

static void pool_float32(const Pooling *p, const PixelRun *run) {
  float *result = p->small->f32 + run->first * p->channels;
  if (run->tap_count == 0) {
    memset(result, 0, (size_t)(run->count * p->channels) * sizeof *result);
  } else if (p->params->kind == POOL_MAX) {
    kernels()->pool_max(run, p->channels, p->large->f32, result);
    if (p->params->skips_nan) skip_nan(p, run, result);
  } else {
    kernels()->pool_sum(run, p->channels, p->large->f32, (float)mean_factor(p, run), result);
  }
}

static double pool_one_float64(const Pooling *p, const PixelRun *run, const double *x) {
  const bool skips_nan = p->params->skips_nan;
  double sum = 0, largest = skips_nan ? -DBL_MAX : -INFINITY;
  for (const Tap *tap = run->taps; tap < run->taps + run->tap_count; tap++) {
    const double next = x[tap->pixel * p->channels];
    sum += next;
    if (next > largest || (isnan(next) && !skips_nan)) largest = next;
  }
  if (run->tap_count == 0) return 0;
  return p->params->kind == POOL_MAX ? largest : sum * mean_factor(p, run);
}

static void visit_pool(const void *context, const PixelRun *run, int32_t thread) {
  (void)thread;
  const Pooling *p = context;
  if (p->large->dtype == DTYPE_FLOAT32) {
    pool_float32(p, run);
    return;
  }
  for (int64_t i = 0; i < run->count; i++) {
    for (int64_t channel = 0; channel < p->channels; channel++) {
      p->small->f64[(run->first + i) * p->channels + channel] =
          pool_one_float64(p, run, p->large->f64 + i * run->step * p->channels + channel);
    }
  }
}

static void visit_spread(const void *context, const PixelRun *run, int32_t thread) {
  (void)thread;
  const Pooling *p = context;
  const int64_t channels = p->channels, step = run->step * channels, from = run->first * channels;
  for (const Tap *tap = run->taps; tap < run->taps + run->tap_count; tap++) {
    const double factor = mean_factor(p, run);
    const int64_t to = tap->pixel * channels;
    if (p->large->dtype == DTYPE_FLOAT32) {
      kernels()->add_scaled((FloatRows){p->large->f32 + to, step},
                            (FloatRows){p->small->f32 + from, channels}, (float)factor, run->count,
                            channels);
      continue;
    }
    for (int64_t i = 0; i < run->count * channels; i++) {
      p->large->f64[to + i / channels * step + i % channels] += factor * p->small->f64[from + i];
    }
  }
}

static int32_t first_maximum_int64(const Pooling *p, const PixelRun *run, const int64_t *x) {
  int32_t winner = 0;
  for (int32_t tap = 1; tap < run->tap_count; tap++) {
    if (x[run->taps[tap].pixel * p->channels] > x[run->taps[winner].pixel * p->channels])
      winner = tap;
  }
  return winner;
}

static int32_t first_maximum_float64(const Pooling *p, const PixelRun *run, const double *x) {
  double best = -INFINITY;
  int32_t winner = 0;
  for (int32_t tap = 0; tap < run->tap_count && !isnan(best); tap++) {
    const double next = x[run->taps[tap].pixel * p->channels];
    if (next <= best) continue;
    best = next;
    winner = tap;
  }
  return winner;
}

static void find_maxima(const Pooling *p, const PixelRun *run, int64_t offset, int32_t *winners,
                        int64_t count) {
  if (p->searched->dtype == DTYPE_FLOAT32) {
    kernels()->first_maximum(run, p->channels, p->searched->f32 + offset, winners, count);
    return;
  }
  for (int64_t i = 0; i < count; i++) {
    winners[i] = p->searched->dtype == DTYPE_INT64
                     ? first_maximum_int64(p, run, p->searched->i64 + offset + i)
                     : first_maximum_float64(p, run, p->searched->f64 + offset + i);
  }
}

static inline void use_maxima(const Pooling *p, const PixelRun *run, UseMaximum *use) {
  int32_t winners[CHANNELS_AT_ONCE];
  for (int64_t i = 0; run->tap_count > 0 && i < run->count; i++) {
    for (int64_t channel = 0; channel < p->channels; channel += CHANNELS_AT_ONCE) {
      const int64_t left = p->channels - channel;
      const int64_t count = left < CHANNELS_AT_ONCE ? left : CHANNELS_AT_ONCE;
      const int64_t offset = i * run->step * p->channels + channel;
      const int64_t pooled = (run->first + i) * p->channels + channel;
      find_maxima(p, run, offset, winners, count);
      for (int64_t j = 0; j < count; j++) {
        use(p, pooled + j, offset + run->taps[winners[j]].pixel * p->channels + j);
      }
    }
  }
}

static void note_position(const Pooling *p, int64_t pooled, int64_t at) {
  p->small->i64[pooled] = at;
}

static void gather_one(const Pooling *p, int64_t pooled, int64_t at) {
  const size_t size = dtype_size(p->small->dtype);
  memcpy(p->small->bytes + (size_t)pooled * size, p->large->bytes + (size_t)at * size, size);
}

static void scatter_one(const Pooling *p, int64_t pooled, int64_t at) {
  if (p->small->dtype == DTYPE_FLOAT32) {
    p->large->f32[at] = p->small->f32[pooled] + (p->params->overwrites ? 0 : p->large->f32[at]);
  } else if (p->small->dtype == DTYPE_INT64) {
    p->large->u64[at] = p->small->u64[pooled] + (p->params->overwrites ? 0 : p->large->u64[at]);
  } else {
    p->large->f64[at] = p->small->f64[pooled] + (p->params->overwrites ? 0 : p->large->f64[at]);
  }
}

static void visit_argmax(const void *context, const PixelRun *run, int32_t thread) {
  (void)thread;
  use_maxima(context, run, note_position);
}

static void visit_gather(const void *context, const PixelRun *run, int32_t thread) {
  (void)thread;
  use_maxima(context, run, gather_one);
}

static void visit_scatter(const void *context, const PixelRun *run, int32_t thread) {
  (void)thread;
  const Pooling *p = context;
  if (p->small->dtype == DTYPE_FLOAT32 && !p->params->overwrites) {
    kernels()->add_at_maxima(run, p->channels, p->searched->f32,
                             p->small->f32 + run->first * p->channels, p->large->f32);
  } else {
    use_maxima(p, run, scatter_one);
  }
}

static Status walk_pooling(const Call *call, const Tensor *large, const Tensor *small,
                           VisitRun *visit) {
  const PoolParams *params = call->params;
  const Pooling p = {params,
                     large,
                     small,
                     &call->inputs[0],
                     geometry_of(&params->window, &large->shape, &small->shape),
                     large->shape.dims[large->shape.rank - 1]};
  const Writes writes = large == call->outputs ? WRITES_INPUT : WRITES_OUTPUT;
  return walk_windows(&(Walk){&p.geometry, writes, p.channels / 4, NULL, visit, &p, 0},
                      call->scratch);
}

static Status run_pool(const Call *call) {
  if (call->inputs[0].dtype == DTYPE_INT64) {
    TRY(fill_bytes(call->outputs, 0));
    return walk_pooling(call, &call->inputs[0], call->outputs, visit_gather);
  }
  return walk_pooling(call, &call->inputs[0], &call->outputs[0], visit_pool);
}

static Status run_spread(const Call *call) {
  TRY(fill_bytes(call->outputs, 0));
  return walk_pooling(call, call->outputs, &call->inputs[0], visit_spread);
}

static Status run_argmax(const Call *call) {
  TRY(fill_bytes(call->outputs, 0xFF));
  return walk_pooling(call, &call->inputs[0], call->outputs, visit_argmax);
}

static Status run_gather(const Call *call) {
  TRY(fill_bytes(call->outputs, 0));
  return walk_pooling(call, &call->inputs[1], call->outputs, visit_gather);
}

static Status run_scatter(const Call *call) {
  TRY(fill_bytes(call->outputs, 0));
  return walk_pooling(call, call->outputs, &call->inputs[1], visit_scatter);
}

const Op OP_POOL = {
    .name = "pool", .infer = infer_pool, .run = run_pool, .keeps_axis = keeps_first_axes};
const Op OP_POOL_SPREAD = {.name = "pool_spread",
                           .infer = infer_spread,
                           .run = run_spread,
                           .value_inputs = INPUT_BIT(1),
                           .derive_rows = rows_of_sized_images};
const Op OP_POOL_ARGMAX = {.name = "pool_argmax", .infer = infer_argmax, .run = run_argmax};
const Op OP_POOL_GATHER = {.name = "pool_gather",
                           .infer = infer_gather,
                           .run = run_gather,
                           .keeps_axis = keeps_first_axes};
const Op OP_POOL_SCATTER = {.name = "pool_scatter",
                            .infer = infer_scatter,
                            .run = run_scatter,
                            .keeps_axis = keeps_first_axes};

// Constructors -----------------------------------------------------------------------------------

// A maximum of integers is exact, which it would not be among doubles.
static Value as_pooled(Builder *b, Value x, PoolKind kind) {
  if (!dtype_is_integer(value_dtype(x))) return op_widen(b, x);
  return op_cast(b, x, kind == POOL_MAX ? DTYPE_INT64 : DTYPE_FLOAT64);
}

// Flipping the top bit of a uint64 gives it the same order as an int64, and is its own inverse.
static Value in_signed_order(Builder *b, Value x, PoolKind kind) {
  if (kind != POOL_MAX || value_dtype(x) != DTYPE_UINT64) return x;
  return op_binary(b, BINARY_XOR, x,
                   op_cast(b, op_integer(b, DTYPE_INT64, INT64_MIN), DTYPE_UINT64));
}

static Value as_searched(Builder *b, Value x, PoolKind kind) {
  return as_pooled(b, in_signed_order(b, x, kind), kind);
}

static Value emit_pair(Builder *b, const Op *op, const PoolParams *params, Value x, Value other) {
  const Value wide =
      op == &OP_POOL_SPREAD ? as_pooled(b, x, POOL_MEAN) : as_searched(b, x, POOL_MAX);
  const Value second = op == &OP_POOL_SPREAD ? other : as_pooled(b, other, POOL_MAX);
  return op_cast(b, emit(b, &(NodeSpec){.op = op, PARAMS(*params), INPUTS(wide, second)}),
                 value_dtype(x));
}

static Value emit_pool(Builder *b, Value x, PoolParams params) {
  const PoolKind kind = params.kind;
  const Value pooled =
      emit(b, &(NodeSpec){.op = &OP_POOL, PARAMS(params), INPUTS(as_searched(b, x, kind))});
  return in_signed_order(b, op_cast(b, pooled, value_dtype(x)), kind);
}

Value op_pool(Builder *b, Value x, PoolKind kind, const Window *window) {
  return emit_pool(b, x, (PoolParams){.window = *window, .kind = kind});
}

Value op_pool_numbers(Builder *b, Value x, const Window *window) {
  return emit_pool(b, x, (PoolParams){.window = *window, .kind = POOL_MAX, .skips_nan = true});
}

Value op_pool_spread(Builder *b, Value gradient, Value input_sizes, PoolKind kind,
                     const Window *window) {
  return emit_pair(b, &OP_POOL_SPREAD, &(PoolParams){.window = *window, .kind = kind}, gradient,
                   input_sizes);
}

Value op_pool_argmax(Builder *b, Value x, const Window *window) {
  const PoolParams params = {.window = *window, .kind = POOL_MAX};
  return emit(
      b, &(NodeSpec){.op = &OP_POOL_ARGMAX, PARAMS(params), INPUTS(as_searched(b, x, POOL_MAX))});
}

Value op_pool_gather(Builder *b, Value x, Value values, const Window *window) {
  return emit_pair(b, &OP_POOL_GATHER, &(PoolParams){.window = *window, .kind = POOL_MAX}, x,
                   values);
}

Value op_pool_scatter(Builder *b, Value x, Value pooled, bool overwrites, const Window *window) {
  return emit_pair(b, &OP_POOL_SCATTER,
                   &(PoolParams){.window = *window, .kind = POOL_MAX, .overwrites = overwrites}, x,
                   pooled);
}
