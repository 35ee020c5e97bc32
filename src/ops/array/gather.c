#include "ops/array/gather.h"

#include "base/host.h"
#include "base/threads.h"
#include "ops/array/movement.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/core/known_sizes.h"
#include "ops/independence/axis_rules.h"
#include "tensor/cast.h"

enum { NOWHERE = -1 };

// The number of axes of x that one index or tuple covers, or UNKNOWN.
static int64_t tuple_length(const Indexing *indexing, const Shape *indices) {
  if (!indexing->has_tuples) return 1;
  return indices->rank > 0 ? indices->dims[indices->rank - 1] : 0;
}

static Status gathered_shape(const Call *call, const Indexing *indexing, Shape *shape) {
  const Shape *x = &call->inputs[0].shape, *indices = &call->inputs[1].shape;
  TRY(require_indices(&call->inputs[1], "Indices"));
  const int32_t index_rank = indices->rank - indexing->has_tuples;
  const int64_t length = tuple_length(indexing, indices);
  bool fits = indexing->batch_rank >= 0 && indexing->batch_rank <= indexing->axis &&
              indexing->batch_rank <= index_rank && length <= x->rank - indexing->axis;
  for (int32_t i = 0; fits && i < indexing->batch_rank; i++) {
    fits = size_compatible(x->dims[i], indices->dims[i]);
  }
  if (!fits) {
    return fail(ERROR_SHAPE, "Indices of shape %s do not suit axis %d of shape %s.",
                shape_text(indices).text, indexing->axis, shape_text(x).text);
  }
  *shape = *x;
  shape->rank = length == UNKNOWN ? UNKNOWN : indexing->axis;
  if (length == UNKNOWN) return OK;
  for (int32_t i = indexing->batch_rank; i < index_rank; i++) {
    TRY(shape_append(shape, indices->dims[i]));
  }
  for (int64_t i = indexing->axis + length; i < x->rank; i++) TRY(shape_append(shape, x->dims[i]));
  return tensor_check_size(call->inputs[0].dtype, shape);
}

// x is `blocks` blocks of `slots` slices of `width` elements. Each block has `picks` slices picked
// from it, and `blocks_per_batch` neighbouring blocks share their indices.
typedef struct {
  int64_t blocks, blocks_per_batch, slots, picks, width;
  int64_t *indices; // Slots, or NOWHERE.
} Picking;

static Status flatten_tuple(const int64_t *tuple, const int64_t *sizes, int32_t length,
                            bool is_lenient, int64_t *index) {
  *index = 0;
  for (int32_t i = 0; i < length; i++) {
    if (tuple[i] < 0 || tuple[i] >= sizes[i]) {
      *index = NOWHERE;
      return is_lenient ? OK : fail_index(tuple[i], sizes[i]);
    }
    *index = *index * sizes[i] + tuple[i];
  }
  return OK;
}

static Status plan_picking(const Call *call, const Indexing *indexing, Picking *picking) {
  const Shape *x = &call->inputs[0].shape, *indices = &call->inputs[1].shape;
  const int32_t axis = indexing->axis, length = (int32_t)tuple_length(indexing, indices);
  const int32_t index_rank = indices->rank - indexing->has_tuples;
  *picking = (Picking){.blocks = shape_span(x, 0, axis),
                       .blocks_per_batch = shape_span(x, indexing->batch_rank, axis),
                       .slots = shape_span(x, axis, axis + length),
                       .picks = shape_span(indices, indexing->batch_rank, index_rank),
                       .width = shape_span(x, axis + length, x->rank)};
  const int64_t count = shape_span(indices, 0, index_rank), *tuples;
  TRY(read_integers(&call->inputs[1], call->scratch, &tuples));
  TRY_ALLOC(picking->indices = arena_uninitialized(call->scratch, (size_t)count, sizeof(int64_t)));
  for (int64_t i = 0; i < count; i++) {
    TRY(flatten_tuple(tuples + i * length, x->dims + axis, length, indexing->is_lenient,
                      &picking->indices[i]));
  }
  return OK;
}

static const int64_t *block_indices(const Picking *picking, int64_t block) {
  return picking->indices + block / picking->blocks_per_batch * picking->picks;
}

static Status infer_gather(const Call *call) {
  call->outputs[0] = tensor_describe(&call->inputs[0]);
  return gathered_shape(call, call->params, &call->outputs[0].shape);
}

typedef struct {
  Picking picking;
  const Tensor *x, *y;
} Gathering;

// Called with a constant size where it can be, so that each copy becomes one move.
static inline void copy_picks(const uint8_t *block, const int64_t *indices, int64_t count,
                              size_t size, uint8_t *target) {
  for (int64_t i = 0; i < count; i++, target += size) {
    if (indices[i] == NOWHERE) {
      memset(target, 0, size);
    } else {
      memcpy(target, block + (size_t)indices[i] * size, size);
    }
  }
}

static void gather_slices(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Gathering *gathering = context;
  const Picking *picking = &gathering->picking;
  const size_t size = (size_t)picking->width * dtype_size(gathering->x->dtype);
  while (begin < end) {
    const int64_t block = begin / picking->picks, pick = begin % picking->picks;
    const int64_t count = picking->picks - pick < end - begin ? picking->picks - pick : end - begin;
    const uint8_t *source = gathering->x->bytes + (size_t)(block * picking->slots) * size;
    uint8_t *target = gathering->y->bytes + (size_t)begin * size;
    if (size == sizeof(float)) {
      copy_picks(source, block_indices(picking, block) + pick, count, sizeof(float), target);
    } else {
      copy_picks(source, block_indices(picking, block) + pick, count, size, target);
    }
    begin += count;
  }
}

static Status run_gather(const Call *call) {
  Gathering gathering = {.x = &call->inputs[0], .y = &call->outputs[0]};
  const Picking *picking = &gathering.picking;
  TRY(plan_picking(call, call->params, &gathering.picking));
  return parallel_for(picking->blocks * picking->picks, picking->width, gather_slices, &gathering);
}

static int32_t keeps_gathered_axes(const Call *call, int32_t input, int32_t axis) {
  const Indexing *indexing = call->params;
  const Shape *indices = &call->inputs[1].shape;
  if (input == 1) {
    if (axis >= indices->rank - indexing->has_tuples) return NO_AXIS;
    return axis < indexing->batch_rank ? axis : indexing->axis + axis - indexing->batch_rank;
  }
  if (axis < indexing->axis) return axis;
  const bool is_indexed = axis < indexing->axis + tuple_length(indexing, indices);
  return is_indexed ? NO_AXIS : broadcast_axis(call, input, axis);
}

const Op OP_GATHER = {
    .name = "gather", .infer = infer_gather, .run = run_gather, .keeps_axis = keeps_gathered_axes};

static Indexing resolve_indexing(Builder *b, Value x, Indexing indexing) {
  if (indexing.axis < 0) indexing.axis = builder_axis(b, indexing.axis, value_rank(x));
  return indexing;
}

Value op_gather(Builder *b, Value x, Value indices, Indexing indexing) {
  indexing = resolve_indexing(b, x, indexing);
  const NodeSpec spec = {.op = &OP_GATHER, PARAMS(indexing), INPUTS(x, indices)};
  return fold_known_sizes(b, emit(b, &spec));
}

// The updates are `step` apart, which is 0 for a scalar.
typedef void Combine(ScatterMode mode, const Tensor *target, int64_t to, const Tensor *updates,
                     int64_t from, int64_t step, int64_t count);

static void overwrite(ScatterMode mode, const Tensor *target, int64_t to, const Tensor *updates,
                      int64_t from, int64_t step, int64_t count) {
  (void)mode;
  if (step == 1) copy_elements(updates, from, target, to, count);
  for (int64_t i = 0; step == 0 && i < count; i++) copy_elements(updates, 0, target, to + i, 1);
}

#define EACH(Type, formula)                                                                        \
  for (int64_t i = 0; i < count; i++) {                                                            \
    const Type x = xs[i], y = ys[i * step];                                                        \
    xs[i] = (Type)(formula);                                                                       \
  }                                                                                                \
  break

// `Ring` is a type in which the arithmetic cannot overflow.
#define DEFINE_COMBINE(name, Type, Ring, quotient, is_less)                                        \
  static void name(ScatterMode mode, const Tensor *target, int64_t to, const Tensor *updates,      \
                   int64_t from, int64_t step, int64_t count) {                                    \
    Type *xs = (Type *)target->bytes + to;                                                         \
    const Type *ys = (const Type *)updates->bytes + from;                                          \
    switch (mode) {                                                                                \
    case SCATTER_ADD: EACH(Type, (Ring)x + (Ring)y);                                               \
    case SCATTER_SUBTRACT: EACH(Type, (Ring)x - (Ring)y);                                          \
    case SCATTER_MULTIPLY: EACH(Type, (Ring)x *(Ring)y);                                           \
    case SCATTER_DIVIDE: EACH(Type, quotient);                                                     \
    case SCATTER_MINIMUM: EACH(Type, is_less(y, x) ? y : x);                                       \
    default: EACH(Type, is_less(x, y) ? y : x);                                                    \
    }                                                                                              \
  }

#define LESS(a, b) ((a) < (b))
#define UNORDERED(a, b) false

DEFINE_COMBINE(combine_float32, float, float, x / y, LESS)
DEFINE_COMBINE(combine_float64, double, double, x / y, LESS)
DEFINE_COMBINE(combine_int32, int32_t, uint32_t, (int64_t)x / y, LESS)
DEFINE_COMBINE(combine_int64, int64_t, uint64_t, y == -1 ? (int64_t)(0 - (uint64_t)x) : x / y, LESS)
DEFINE_COMBINE(combine_uint64, uint64_t, uint64_t, x / y, LESS)
DEFINE_COMBINE(combine_complex64, float _Complex, float _Complex, x / y, UNORDERED)
DEFINE_COMBINE(combine_complex128, double _Complex, double _Complex, x / y, UNORDERED)

// NULL if the mode does not work on the dtype.
static Combine *find_combine(ScatterMode mode, DType dtype) {
  if (mode == SCATTER_UPDATE) return overwrite;
  const bool compares = mode == SCATTER_MINIMUM || mode == SCATTER_MAXIMUM;
  switch (dtype) {
  case DTYPE_FLOAT32: return combine_float32;
  case DTYPE_FLOAT64: return combine_float64;
  case DTYPE_INT32: return combine_int32;
  case DTYPE_INT64: return combine_int64;
  case DTYPE_UINT64: return combine_uint64;
  case DTYPE_COMPLEX64: return compares ? NULL : combine_complex64;
  case DTYPE_COMPLEX128: return compares ? NULL : combine_complex128;
  default: return NULL;
  }
}

static Status infer_scatter(const Call *call) {
  const ScatterParams *params = call->params;
  const Tensor *x = &call->inputs[0], *updates = &call->inputs[2];
  Shape expected;
  TRY(require_same_dtype(x, updates));
  if (find_combine(params->mode, x->dtype) == NULL) return fail_dtype(x->dtype);
  TRY(gathered_shape(call, &params->indexing, &expected));
  if (updates->shape.rank != 0 && !shape_compatible(&updates->shape, &expected)) {
    return fail(ERROR_SHAPE, "The updates must have shape %s, not %s.", shape_text(&expected).text,
                shape_text(&updates->shape).text);
  }
  call->outputs[0] = tensor_describe(x);
  return OK;
}

static Status require_divisors(const Tensor *divisors) {
  for (int64_t i = tensor_count(divisors) - 1; dtype_is_integer(divisors->dtype) && i >= 0; i--) {
    if (tensor_integer(divisors, i) == 0) {
      return fail(ERROR_ARGUMENT, "An integer is divided by 0.");
    }
  }
  return OK;
}

static Status run_scatter(const Call *call) {
  const ScatterParams *params = call->params;
  const Tensor *y = &call->outputs[0], *updates = &call->inputs[2];
  Combine *combine = find_combine(params->mode, y->dtype);
  const int64_t step = updates->shape.rank != 0;
  Picking picking;
  TRY(plan_picking(call, &params->indexing, &picking));
  if (params->mode == SCATTER_DIVIDE) TRY(require_divisors(updates));
  TRY(copy_unless_in_place(call));
  for (int64_t block = 0; block < picking.blocks; block++) {
    const int64_t *indices = block_indices(&picking, block);
    for (int64_t i = 0; i < picking.picks; i++) {
      if (indices[i] == NOWHERE) continue;
      combine(params->mode, y, (block * picking.slots + indices[i]) * picking.width, updates,
              (block * picking.picks + i) * picking.width * step, step, picking.width);
      TRY(host_check_interrupt(picking.width));
    }
  }
  return OK;
}

static int32_t keeps_batch_axes(const Call *call, int32_t input, int32_t axis) {
  const Indexing *indexing = &((const ScatterParams *)call->params)->indexing;
  return axis < (input == 1 ? indexing->batch_rank : indexing->axis) ? axis : NO_AXIS;
}

const Op OP_SCATTER = {.name = "scatter",
                       .infer = infer_scatter,
                       .run = run_scatter,
                       .in_place = INPUT_BIT(0),
                       .keeps_axis = keeps_batch_axes};

static Value to_arithmetic(Builder *b, Value x) {
  return value_dtype(x) == DTYPE_BOOL ? op_cast(b, x, DTYPE_INT32) : op_widen(b, x);
}

Value op_scatter(Builder *b, Value x, Value indices, Value updates, Indexing indexing,
                 ScatterMode mode) {
  const ScatterParams params = {resolve_indexing(b, x, indexing), mode};
  const DType dtype = value_dtype(x);
  if (mode != SCATTER_UPDATE && value_dtype(updates) == dtype) {
    x = to_arithmetic(b, x);
    updates = to_arithmetic(b, updates);
  }
  const NodeSpec spec = {.op = &OP_SCATTER, PARAMS(params), INPUTS(x, indices, updates)};
  return op_cast(b, emit(b, &spec), dtype);
}
