#include "ops/math/isotonic.h"

#include "base/threads.h"
#include "ops/independence/axis_rules.h"
#include "tensor/cast.h"
#include "tensor/half.h"

enum { WORK_PER_ELEMENT = 16 };

typedef struct {
  double sum, mean;
  int64_t count;
} Segment;

typedef struct {
  const Tensor *x, *fitted, *segments;
  int64_t length;
  Segment *stacks; // `length` for each thread.
} IsotonicRun;

// Rounding decides whether close means are pooled, so each step is rounded as TensorFlow's is.
static double rounded(DType dtype, double x) {
  if (dtype == DTYPE_FLOAT16) return float16_widen(float16_narrow((float)x));
  if (dtype == DTYPE_BFLOAT16) return bfloat16_widen(bfloat16_narrow((float)x));
  return dtype == DTYPE_FLOAT32 ? (float)x : x;
}

static Segment pooled(DType dtype, const Segment *left, const Segment *right) {
  const double sum = rounded(dtype, left->sum + right->sum);
  const int64_t count = left->count + right->count;
  return (Segment){sum, rounded(dtype, sum / rounded(dtype, (double)count)), count};
}

// Pools adjacent violators in the row that starts at `first`, and gives the number of segments.
static int32_t find_segments(const IsotonicRun *run, int64_t first, Segment *stack) {
  int32_t count = 0;
  for (int64_t i = first; i < first + run->length; i++) {
    const double x = tensor_number(run->x, i);
    Segment last = {x, x, 1};
    while (count > 0 && last.mean > stack[count - 1].mean) {
      last = pooled(run->x->dtype, &stack[--count], &last);
    }
    stack[count++] = last;
  }
  return count;
}

static void fit_rows(const void *context, int64_t begin, int64_t end, int32_t thread) {
  const IsotonicRun *run = context;
  const DType dtype = run->x->dtype;
  const size_t size = dtype_size(dtype);
  Segment *stack = run->stacks + thread * run->length;
  for (int64_t row = begin; row < end; row++) {
    int64_t at = row * run->length;
    const int32_t count = find_segments(run, at, stack);
    for (int32_t id = 0; id < count; id++) {
      for (const int64_t stop = at + stack[id].count; at < stop; at++) {
        uint8_t *target = run->fitted->bytes + (size_t)at * size;
        cast_elements(DTYPE_FLOAT64, &stack[id].mean, dtype, target, 1);
        run->segments->i32[at] = id;
      }
    }
  }
}

static Status infer_isotonic(const Call *call) {
  const Tensor *x = &call->inputs[0];
  if (!dtype_is_float(x->dtype)) return fail_dtype(x->dtype);
  if (x->shape.rank == 0) return fail(ERROR_SHAPE, "The input must have an axis.");
  if (x->shape.dims[x->shape.rank - 1] > INT32_MAX) {
    return fail(ERROR_SHAPE, "The last axis is too long to number its segments in int32.");
  }
  call->outputs[0] = tensor_describe(x);
  call->outputs[1] = tensor_description(DTYPE_INT32, &x->shape);
  return OK;
}

static Status run_isotonic(const Call *call) {
  const Tensor *x = &call->inputs[0];
  const int64_t length = x->shape.dims[x->shape.rank - 1], rows = tensor_count(x) / length;
  const int32_t threads = rows > 1 ? threads_count() : 1;
  Segment *stacks;
  TRY_ALLOC(stacks = ARENA_NEW(call->scratch, Segment, threads * length));
  const IsotonicRun run = {x, &call->outputs[0], &call->outputs[1], length, stacks};
  return parallel_for_threads(threads, rows, length * WORK_PER_ELEMENT, fit_rows, &run);
}

const Op OP_ISOTONIC = {.name = "isotonic",
                        .infer = infer_isotonic,
                        .run = run_isotonic,
                        .in_place = INPUT_BIT(0),
                        .keeps_axis = keeps_all_but_last};

IsotonicFit op_isotonic(Builder *b, Value x) {
  Value results[2];
  emit_many(b, &(NodeSpec){.op = &OP_ISOTONIC, INPUTS(x)}, results, 2);
  return (IsotonicFit){results[0], results[1]};
}
