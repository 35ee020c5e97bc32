#include "ops/math/fourier.h"

#include "base/threads.h"
#include "ops/independence/axis_rules.h"
#include "ops/math/numbers.h"

// A length that is not a power of two is transformed by Bluestein's method: as a convolution with a
// chirp, at a larger size that is one.
typedef struct {
  const Call *call;
  int64_t length, size;
  Complex *roots;          // Of unity: size / 2 of them.
  Complex *chirp, *filter; // NULL for a power of two.
  Complex *buffers;        // `size` elements for each thread.
} Transform;

static Complex turn(double half_turns) {
  return complex_of(cos(PI * half_turns), sin(PI * half_turns));
}

// Without the C library's care for infinities, which costs more than the product.
static Complex times(Complex x, Complex y) {
  return complex_of(creal(x) * creal(y) - cimag(x) * cimag(y),
                    creal(x) * cimag(y) + cimag(x) * creal(y));
}

static void transform_power_of_two(const Transform *plan, Complex *x) {
  const int64_t size = plan->size;
  for (int64_t i = 1, reversed = 0; i < size; i++) {
    int64_t bit = size / 2;
    for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
    reversed ^= bit;
    if (i > reversed) continue;
    const Complex kept = x[i];
    x[i] = x[reversed];
    x[reversed] = kept;
  }
  for (int64_t half = 1; half < size; half *= 2) {
    const int64_t root_step = size / (2 * half);
    for (Complex *even = x; even < x + size; even += 2 * half) {
      for (int64_t k = 0; k < half; k++) {
        const Complex odd = times(even[half + k], plan->roots[k * root_step]);
        even[half + k] = even[k] - odd;
        even[k] += odd;
      }
    }
  }
}

static void transform_forward(const Transform *plan, Complex *x) {
  if (plan->chirp == NULL) {
    transform_power_of_two(plan, x);
    return;
  }
  for (int64_t i = 0; i < plan->length; i++) x[i] = times(x[i], plan->chirp[i]);
  transform_power_of_two(plan, x);
  for (int64_t i = 0; i < plan->size; i++) x[i] = conj(times(x[i], plan->filter[i]));
  transform_power_of_two(plan, x);
  for (int64_t i = 0; i < plan->length; i++) x[i] = times(conj(x[i]), plan->chirp[i]);
}

static Status prepare_chirp(Transform *plan, Arena *arena) {
  TRY_ALLOC(plan->chirp = ARENA_NEW(arena, Complex, plan->length));
  TRY_ALLOC(plan->filter = ARENA_NEW(arena, Complex, plan->size));
  for (int64_t i = 0, square = 0; i < plan->length; i++) {
    plan->chirp[i] = turn(-(double)square / (double)plan->length);
    plan->filter[i] = conj(plan->chirp[i]) / (double)plan->size;
    if (i > 0) plan->filter[plan->size - i] = plan->filter[i];
    square = (square + 2 * i + 1) % (2 * plan->length);
  }
  transform_power_of_two(plan, plan->filter);
  return OK;
}

static Status prepare(Transform *plan, int32_t threads, Arena *arena) {
  const bool is_power_of_two = (plan->length & (plan->length - 1)) == 0;
  plan->size = 1;
  while (plan->size < (is_power_of_two ? plan->length : 2 * plan->length)) plan->size *= 2;
  TRY(tensor_check_size(DTYPE_COMPLEX128, &SHAPE(threads + 2, plan->size)));
  TRY_ALLOC(plan->buffers = ARENA_NEW(arena, Complex, threads * plan->size));
  TRY_ALLOC(plan->roots = ARENA_NEW(arena, Complex, plan->size / 2));
  for (int64_t i = 0; i < plan->size / 2; i++) {
    plan->roots[i] = turn(-2 * (double)i / (double)plan->size);
  }
  return is_power_of_two ? OK : prepare_chirp(plan, arena);
}

static int64_t last_size(const Tensor *x) {
  return x->shape.dims[x->shape.rank - 1];
}

static uint8_t *row_of(const Tensor *x, int64_t row) {
  return x->bytes + row * last_size(x) * (int64_t)dtype_size(x->dtype);
}

static int64_t frequency_count(int64_t length) {
  return length == 0 ? 0 : length / 2 + 1;
}

static void transform_rows(const void *context, int64_t begin, int64_t end, int32_t thread) {
  const Transform *plan = context;
  const FourierKind kind = ((const FourierParams *)plan->call->params)->kind;
  const Tensor *input = &plan->call->inputs[0], *output = &plan->call->outputs[0];
  const bool is_inverse = kind == FOURIER_INVERSE || kind == FOURIER_TO_REAL;
  const int64_t length = plan->length;
  const int64_t wanted = kind == FOURIER_TO_REAL ? frequency_count(length) : length;
  Complex *x = plan->buffers + thread * plan->size;
  for (int64_t row = begin; row < end; row++) {
    memset(x, 0, (size_t)plan->size * sizeof *x);
    cast_elements(input->dtype, row_of(input, row), DTYPE_COMPLEX128, x,
                  piece_length(0, last_size(input), wanted));
    for (int64_t i = wanted; i < length; i++) x[i] = conj(x[length - i]);
    for (int64_t i = 0; i < length && is_inverse; i++) x[i] = conj(x[i]);
    transform_forward(plan, x);
    for (int64_t i = 0; i < length && is_inverse; i++) x[i] = conj(x[i]) / (double)length;
    cast_elements(DTYPE_COMPLEX128, x, output->dtype, row_of(output, row), last_size(output));
  }
}

static Status infer_fourier(const Call *call) {
  const FourierParams *params = call->params;
  const Tensor *x = &call->inputs[0];
  const bool is_from_real = params->kind == FOURIER_FROM_REAL;
  if (!(is_from_real ? dtype_is_float(x->dtype) : dtype_is_complex(x->dtype))) {
    return fail_dtype(x->dtype);
  }
  if (x->shape.rank == 0) return fail(ERROR_SHAPE, "A scalar has no Fourier transform.");
  Shape shape = x->shape;
  if (params->length != UNKNOWN) {
    shape.dims[shape.rank - 1] = is_from_real ? frequency_count(params->length) : params->length;
  }
  const bool is_to_real = params->kind == FOURIER_TO_REAL;
  call->outputs[0] =
      tensor_description(is_to_real ? real_dtype(x->dtype) : complex_dtype(x->dtype), &shape);
  return OK;
}

static Status run_fourier(const Call *call) {
  const int64_t length = ((const FourierParams *)call->params)->length;
  const Tensor *output = &call->outputs[0];
  const int32_t threads = threads_count();
  Transform plan = {.call = call, .length = length == UNKNOWN ? last_size(output) : length};
  TRY(prepare(&plan, threads, call->scratch));
  return parallel_for_threads(threads, tensor_count(output) / last_size(output), 64 * plan.size,
                              transform_rows, &plan);
}

const Op OP_FOURIER = {.name = "fourier",
                       .infer = infer_fourier,
                       .run = run_fourier,
                       .keeps_axis = keeps_all_but_last};

Value op_fourier(Builder *b, Value x, FourierKind kind, int64_t length) {
  const FourierParams params = {kind, length};
  return emit(b, &(NodeSpec){.op = &OP_FOURIER, PARAMS(params), INPUTS(x)});
}
