#include "ops/math/reduce.h"

#include "base/threads.h"
#include "kernels/kernels.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "ops/math/numbers.h"
#include "ops/math/rows.h"
#include "tensor/strided.h"

// More rows than this are reduced pairwise, so that rounding error grows as log(n).
enum { MOST_ROWS_IN_TURN = 64 };

// Many matrices with fewer elements than this are faster to reduce as one wide matrix.
enum { LEAST_MATRIX = 16 };

static const BinaryKind COMBINERS[] = {
    [REDUCE_SUM] = BINARY_ADD,
    [REDUCE_MEAN] = BINARY_ADD,
    [REDUCE_PRODUCT] = BINARY_MULTIPLY,
    [REDUCE_MAXIMUM] = BINARY_MAXIMUM,
    [REDUCE_MINIMUM] = BINARY_MINIMUM,
    [REDUCE_ALL] = BINARY_AND,
    [REDUCE_ANY] = BINARY_OR,
    [REDUCE_ARG_MAXIMUM] = BINARY_MAXIMUM,
    [REDUCE_ARG_MINIMUM] = BINARY_MINIMUM,
};

static bool gives_indices(ReduceKind kind) {
  return kind == REDUCE_ARG_MAXIMUM || kind == REDUCE_ARG_MINIMUM;
}

static void write_extreme(bool is_highest, DType dtype, uint8_t *element) {
  const double infinity = is_highest ? INFINITY : -INFINITY;
  if (dtype_is_integer(dtype)) {
    const uint64_t lowest = (uint64_t)!dtype_is_unsigned(dtype) << (8 * dtype_size(dtype) - 1);
    const uint64_t bits = is_highest ? ~lowest : lowest;
    cast_elements(DTYPE_UINT64, &bits, dtype, element, 1);
  } else {
    cast_elements(DTYPE_FLOAT64, &infinity, dtype, element, 1);
  }
}

static void write_identity(ReduceKind kind, DType dtype, uint8_t *element) {
  const double number = kind == REDUCE_PRODUCT || kind == REDUCE_ALL;
  if (kind == REDUCE_MAXIMUM || kind == REDUCE_MINIMUM) {
    write_extreme(kind == REDUCE_MINIMUM, dtype, element);
  } else {
    cast_elements(DTYPE_FLOAT64, &number, dtype, element, 1);
  }
}

static Status infer_reduce(const Call *call) {
  const ReduceParams *params = call->params;
  const Tensor *x = &call->inputs[0];
  if (binary_dtype(COMBINERS[params->kind], x->dtype) == DTYPE_UNKNOWN) return fail_dtype(x->dtype);
  Shape shape = x->shape.rank == UNKNOWN && params->keeps_axes ? UNKNOWN_SHAPE : SCALAR_SHAPE;
  for (int32_t axis = 0; axis < x->shape.rank; axis++) {
    const bool is_reduced = (params->axes & AXIS_BIT(axis)) != 0;
    if (is_reduced && x->shape.dims[axis] == 0 && gives_indices(params->kind)) {
      return fail(ERROR_SHAPE,
                  "Axis %d of shape %s is empty, so it has no largest or smallest element.", axis,
                  shape_text(&x->shape).text);
    }
    if (is_reduced && !params->keeps_axes) continue;
    shape.dims[shape.rank++] = is_reduced ? 1 : x->shape.dims[axis];
  }
  call->outputs[0] =
      tensor_description(gives_indices(params->kind) ? DTYPE_INT64 : x->dtype, &shape);
  return OK;
}

// The middle axis of `outer` by `length` by `inner` elements is reduced.
typedef struct {
  ReduceKind kind;
  DType dtype;
  int64_t size; // Of an element.
  const uint8_t *x;
  int64_t outer, length, inner;
  const Tensor *result;
} Reduction;

static void combine(const Reduction *r, uint8_t *total, const uint8_t *more, int64_t count) {
  binary_row(COMBINERS[r->kind], r->dtype, (Row){total, 1}, (Row){more, 1}, total, count);
}

// Combines one or more rows of `width` elements, which lie `stride` bytes apart.
static void reduce_rows(const Reduction *r, const uint8_t *x, int64_t rows, int64_t stride,
                        int64_t width, uint8_t *total) {
  if (rows <= MOST_ROWS_IN_TURN) {
    memcpy(total, x, (size_t)(width * r->size));
    for (int64_t row = 1; row < rows; row++) combine(r, total, x + row * stride, width);
    return;
  }
  Block rest;
  reduce_rows(r, x, rows / 2, stride, width, total);
  reduce_rows(r, x + rows / 2 * stride, rows - rows / 2, stride, width, rest.bytes);
  combine(r, total, rest.bytes, width);
}

// The same for rows that lie together, which are taken a block at a time however short they are.
static void reduce_adjacent_rows(const Reduction *r, const uint8_t *x, uint8_t *total) {
  const int64_t stride = r->inner * r->size;
  int64_t rows = piece_length(0, r->length, (int64_t)sizeof(Block) / stride);
  const int64_t groups = r->length / rows;
  Block block;
  reduce_rows(r, x, groups, rows * stride, rows * r->inner, block.bytes);
  combine(r, block.bytes, x + groups * rows * stride, r->length % rows * r->inner);
  for (; rows > 1; rows -= rows / 2) {
    combine(r, block.bytes, block.bytes + (rows - rows / 2) * stride, rows / 2 * r->inner);
  }
  memcpy(total, block.bytes, (size_t)stride);
}

static void reduce_columns(const Reduction *r, const uint8_t *x, int64_t width, uint8_t *total) {
  const bool is_float_row = r->dtype == DTYPE_FLOAT32 && r->inner == 1;
  if (is_float_row && COMBINERS[r->kind] == BINARY_ADD) {
    *(float *)total = kernels()->sum((const float *)x, r->length);
  } else if (is_float_row && r->kind == REDUCE_MAXIMUM) {
    *(float *)total = kernels()->largest((const float *)x, r->length);
  } else if (width == r->inner) {
    reduce_adjacent_rows(r, x, total);
  } else {
    reduce_rows(r, x, r->length, r->inner * r->size, width, total);
  }
}

// As in TensorFlow, NaN is passed over.
#define FIND_EXTREME(Type, member, lowest, highest)                                                \
  Type best = is_maximum ? (lowest) : (highest);                                                   \
  for (int64_t i = 0; i < r->length; i++) {                                                        \
    const Type number = column.member[i * r->inner];                                               \
    if (is_maximum ? number > best : number < best) {                                              \
      best = number;                                                                               \
      index = i;                                                                                   \
    }                                                                                              \
  }

static int64_t find_extreme(const Reduction *r, const uint8_t *x) {
  const bool is_maximum = r->kind == REDUCE_ARG_MAXIMUM;
  const union {
    const uint8_t *bytes;
    const float *floats;
    const double *reals;
    const int64_t *integers;
    const uint64_t *naturals;
  } column = {x};
  int64_t index = 0;
  if (r->dtype == DTYPE_FLOAT32) {
    FIND_EXTREME(float, floats, -INFINITY, INFINITY)
  } else if (r->dtype == DTYPE_FLOAT64) {
    FIND_EXTREME(double, reals, -INFINITY, INFINITY)
  } else if (r->dtype == DTYPE_INT64) {
    FIND_EXTREME(int64_t, integers, INT64_MIN, INT64_MAX)
  } else {
    FIND_EXTREME(uint64_t, naturals, 0, UINT64_MAX)
  }
  return index;
}

// An item is a block of the columns of one of the `outer` matrices.
static void reduce_items(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Reduction *r = context;
  const int64_t blocks = parts_of(r->inner, BLOCK_LENGTH);
  int64_t matrix = begin / blocks, column = begin % blocks * BLOCK_LENGTH;
  for (int64_t item = begin; item < end; item++) {
    const int64_t width = piece_length(column, r->inner, BLOCK_LENGTH);
    const int64_t at = matrix * r->inner + column;
    const uint8_t *x = r->x + (matrix * r->length * r->inner + column) * r->size;
    if (gives_indices(r->kind)) {
      for (int64_t i = 0; i < width; i++) r->result->i64[at + i] = find_extreme(r, x + i * r->size);
    } else {
      reduce_columns(r, x, width, r->result->bytes + at * r->size);
    }
    column = column + width < r->inner ? column + width : 0;
    matrix += column == 0;
  }
}

// Tells whether the reduced axes lie together, not counting axes of size 1.
static bool measure(Reduction *r, const Shape *shape, AxisSet axes) {
  bool is_together = true;
  r->outer = r->length = r->inner = 1;
  for (int32_t axis = 0; axis < shape->rank; axis++) {
    const int64_t size = shape->dims[axis];
    if ((axes & AXIS_BIT(axis)) != 0) {
      is_together = is_together && (size == 1 || r->inner == 1);
      r->length = size_multiply(r->length, size);
    } else if (r->length == 1) {
      r->outer *= size;
    } else {
      r->inner *= size;
    }
  }
  return is_together;
}

// Copies the elements with the reduced axes together, before or after all the others.
static Status regroup(Reduction *r, const Tensor *x, AxisSet axes, bool first, Arena *scratch) {
  const int64_t kept = r->outer * r->inner;
  StridedCopy copy = {.shape = x->shape, .element_size = (size_t)r->size, .source = x->bytes};
  TRY_ALLOC(copy.target = arena_uninitialized(scratch, (size_t)tensor_count(x), (size_t)r->size));
  shape_strides(&x->shape, copy.source_strides);
  int64_t reduced_stride = first ? kept : 1, kept_stride = first ? 1 : r->length;
  for (int32_t axis = x->shape.rank - 1; axis >= 0; axis--) {
    int64_t *stride = (axes & AXIS_BIT(axis)) != 0 ? &reduced_stride : &kept_stride;
    copy.target_strides[axis] = *stride;
    *stride *= x->shape.dims[axis];
  }
  strided_copy(&copy);
  r->x = copy.target;
  r->outer = first ? 1 : kept;
  r->inner = first ? kept : 1;
  return OK;
}

// The mean of no integers is left at 0.
static void divide_sums(const Reduction *r) {
  if (r->length == 0 && dtype_is_integer(r->dtype)) return;
  Block divisor;
  cast_elements(DTYPE_INT64, &r->length, r->dtype, divisor.bytes, 1);
  binary_row(BINARY_DIVIDE, r->dtype, (Row){r->result->bytes, 1}, (Row){divisor.bytes, 0},
             r->result->bytes, tensor_count(r->result));
}

static Status run_reduce(const Call *call) {
  const ReduceParams *params = call->params;
  const Tensor *x = &call->inputs[0], *result = &call->outputs[0];
  Reduction r = {params->kind, x->dtype, dtype_size(x->dtype), x->bytes, .result = result};
  const bool is_together = measure(&r, &x->shape, params->axes);
  if (r.length == 0) {
    for (int64_t i = tensor_count(result) - 1; i >= 0; i--) {
      write_identity(r.kind, r.dtype, result->bytes + i * r.size);
    }
  } else {
    const bool is_piecemeal =
        !gives_indices(r.kind) && r.length * r.inner < LEAST_MATRIX && r.outer >= LEAST_MATRIX;
    if (is_piecemeal || !is_together)
      TRY(regroup(&r, x, params->axes, is_piecemeal, call->scratch));
    const int64_t work =
        r.length * piece_length(0, r.inner, BLOCK_LENGTH) * binary_work(COMBINERS[r.kind], r.dtype);
    TRY(parallel_for(r.outer * parts_of(r.inner, BLOCK_LENGTH), work / 2, reduce_items, &r));
  }
  if (r.kind == REDUCE_MEAN) divide_sums(&r);
  return OK;
}

static int32_t keeps_unreduced_axes(const Call *call, int32_t input, int32_t axis) {
  (void)input;
  const ReduceParams *params = call->params;
  if (params->axes & AXIS_BIT(axis)) return NO_AXIS;
  return params->keeps_axes ? axis : axis - __builtin_popcount(params->axes & (AXIS_BIT(axis) - 1));
}

const Op OP_REDUCE = {.name = "reduce",
                      .infer = infer_reduce,
                      .run = run_reduce,
                      .any_rank = true,
                      .keeps_axis = keeps_unreduced_axes};

static DType working_dtype(ReduceKind kind, DType dtype) {
  if (dtype_is_float(dtype)) return dtype == DTYPE_FLOAT64 ? dtype : DTYPE_FLOAT32;
  const bool widens = gives_indices(kind) || (kind == REDUCE_MEAN && dtype_is_integer(dtype));
  return widens && wide_dtype(dtype) != DTYPE_UNKNOWN ? wide_dtype(dtype) : dtype;
}

Value op_reduce(Builder *b, ReduceKind kind, Value x, AxisSet axes, bool keeps_axes) {
  return op_reduce_with(b, x, (ReduceParams){kind, axes, .keeps_axes = keeps_axes});
}

Value op_reduce_with(Builder *b, Value x, ReduceParams params) {
  const ReduceKind kind = params.kind;
  if (value_rank(x) != UNKNOWN) {
    params.axes &= AXES_BETWEEN(0, value_rank(x));
  } else if (params.axes != ALL_AXES) {
    return builder_lack(b, "The rank of an operand");
  }
  if (params.axes == 0 && !gives_indices(kind)) return x;
  const Value wide = op_cast(b, x, working_dtype(kind, value_dtype(x)));
  const Value result = emit(b, &(NodeSpec){.op = &OP_REDUCE, PARAMS(params), INPUTS(wide)});
  return gives_indices(kind) ? result : op_cast(b, result, value_dtype(x));
}

Value op_reduce_axis(Builder *b, ReduceKind kind, Value x, int32_t axis, bool keeps_axis) {
  if (value_rank(x) == UNKNOWN) return builder_lack(b, "The rank of an operand");
  if (!builder_check(b, axis_resolve(axis, value_rank(x), &axis))) return harmless_value();
  return op_reduce(b, kind, x, AXIS_BIT(axis), keeps_axis);
}

Value op_reduce_all(Builder *b, ReduceKind kind, Value x) {
  return op_reduce(b, kind, x, ALL_AXES, false);
}

Value op_log_sum_exp(Builder *b, Value x, AxisSet axes, bool keeps_axes) {
  const Value largest = op_stop_gradient(b, op_reduce(b, REDUCE_MAXIMUM, x, axes, true));
  const Value is_finite = op_unary(b, UNARY_IS_FINITE, largest);
  const Value shift = op_select(b, is_finite, largest, op_scalar(b, value_dtype(x), 0));
  const Value sum = op_reduce(b, REDUCE_SUM, op_exp(b, op_subtract(b, x, shift)), axes, true);
  const Value result = op_add(b, op_log(b, sum), shift);
  return keeps_axes ? result : op_reduce(b, REDUCE_SUM, result, axes, false);
}

Value op_reduction_identity(Builder *b, ReduceKind kind, DType dtype) {
  Tensor scalar = {0};
  const bool is_known = wide_dtype(dtype) != DTYPE_UNKNOWN;
  if (builder_check(b,
                    is_known ? tensor_create(dtype, &SCALAR_SHAPE, &scalar) : fail_dtype(dtype))) {
    write_identity(kind, dtype, scalar.bytes);
  }
  const Value value = op_constant(b, &scalar);
  tensor_release(&scalar);
  return value;
}
