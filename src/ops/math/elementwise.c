#include "ops/math/elementwise.h"

#include "base/host.h"
#include "kernels/kernels.h"
#include "ops/core/basic.h"
#include "ops/independence/axis_rules.h"
#include "ops/math/broadcast.h"
#include "ops/math/numbers.h"
#include "ops/math/random.h"
#include "ops/math/special.h"

// One operand ------------------------------------------------------------------------------------

static UnaryKind unary_kind(const Call *call) {
  return *(const UnaryKind *)call->params;
}

static Status infer_unary(const Call *call) {
  const DType dtype = unary_dtype(unary_kind(call), call->inputs[0].dtype);
  if (dtype == DTYPE_UNKNOWN) return fail_dtype(call->inputs[0].dtype);
  return broadcast_infer(call, dtype);
}

static void unary_task(const Call *call, const Row *rows, uint8_t *result, int64_t count) {
  unary_row(unary_kind(call), call->inputs[0].dtype, rows[0].bytes, result, count);
}

static Status run_unary(const Call *call) {
  return broadcast_run(call, unary_task, unary_work(unary_kind(call), call->inputs[0].dtype));
}

const Op OP_UNARY = {.name = "unary",
                     .infer = infer_unary,
                     .run = run_unary,
                     .in_place = INPUT_BIT(0),
                     .any_rank = true,
                     .keeps_axis = keeps_broadcast_axes};

Value op_unary(Builder *b, UnaryKind kind, Value x) {
  if (kind == UNARY_CONJUGATE && !dtype_is_complex(value_dtype(x))) return x;
  return fold_full_mask(b, emit(b, &(NodeSpec){.op = &OP_UNARY, PARAMS(kind), INPUTS(x)}));
}

// Two operands -----------------------------------------------------------------------------------

static BinaryKind binary_kind(const Call *call) {
  return *(const BinaryKind *)call->params;
}

static DType string_result(BinaryKind kind) {
  if (kind == BINARY_EQUAL || kind == BINARY_NOT_EQUAL) return DTYPE_BOOL;
  return kind == BINARY_ADD ? DTYPE_STRING : DTYPE_UNKNOWN;
}

static Status infer_binary(const Call *call) {
  TRY(require_same_dtype(&call->inputs[0], &call->inputs[1]));
  const DType given = call->inputs[0].dtype;
  const BinaryKind kind = binary_kind(call);
  const DType dtype = given == DTYPE_STRING ? string_result(kind) : binary_dtype(kind, given);
  return dtype == DTYPE_UNKNOWN ? fail_dtype(given) : broadcast_infer(call, dtype);
}

static Status join_strings(Arena *arena, Span x, Span y, Span *joined) {
  uint8_t *bytes;
  TRY_ALLOC(bytes = arena_uninitialized(arena, x.size + y.size, 1));
  if (x.size > 0) memcpy(bytes, x.data, x.size);
  if (y.size > 0) memcpy(bytes + x.size, y.data, y.size);
  *joined = (Span){bytes, x.size + y.size};
  return OK;
}

static Status run_on_strings(const Call *call) {
  const Tensor *x = &call->inputs[0], *y = &call->inputs[1], *result = &call->outputs[0];
  const int64_t count = tensor_count(result);
  for (int64_t i = 0; i < count; i++) {
    const Span left = x->strings[broadcast_index(&x->shape, &result->shape, i)];
    const Span right = y->strings[broadcast_index(&y->shape, &result->shape, i)];
    if (binary_kind(call) == BINARY_ADD) {
      TRY(join_strings(call->scratch, left, right, &result->strings[i]));
    } else {
      result->u8[i] = bytes_equal(left, right) == (binary_kind(call) == BINARY_EQUAL);
    }
    TRY(host_check_interrupt(16 + (int64_t)(left.size + right.size)));
  }
  return OK;
}

static Status check_second_operand(BinaryKind kind, const Tensor *y) {
  if (kind < BINARY_DIVIDE || kind > BINARY_POWER || !dtype_is_integer(y->dtype)) return OK;
  const int64_t count = tensor_count(y);
  for (int64_t i = 0; i < count; i++) {
    const int64_t number = tensor_integer(y, i);
    if (kind != BINARY_POWER && number == 0) {
      return fail(ERROR_ARGUMENT, "An integer is divided by zero.");
    }
    if (kind == BINARY_POWER && number < 0 && !dtype_is_unsigned(y->dtype)) {
      return fail(ERROR_ARGUMENT, "An integer is raised to a negative power.");
    }
  }
  return OK;
}

static void binary_task(const Call *call, const Row *rows, uint8_t *result, int64_t count) {
  binary_row(binary_kind(call), call->inputs[0].dtype, rows[0], rows[1], result, count);
}

static Status run_binary(const Call *call) {
  const DType dtype = call->inputs[0].dtype;
  if (dtype == DTYPE_STRING) return run_on_strings(call);
  TRY(check_second_operand(binary_kind(call), &call->inputs[1]));
  return broadcast_run(call, binary_task, binary_work(binary_kind(call), dtype));
}

const Op OP_BINARY = {.name = "binary",
                      .infer = infer_binary,
                      .run = run_binary,
                      .in_place = INPUT_BIT(0) | INPUT_BIT(1),
                      .any_rank = true,
                      .keeps_axis = keeps_broadcast_axes};

Value op_binary(Builder *b, BinaryKind kind, Value x, Value y) {
  // The quotient is rounded to its own dtype first, so that 1 over 0.1 is 10.
  const bool is_floored = kind == BINARY_FLOOR_DIVIDE && dtype_is_float(value_dtype(x));
  if (is_floored) kind = BINARY_DIVIDE;
  const Value result = emit(b, &(NodeSpec){.op = &OP_BINARY, PARAMS(kind), INPUTS(x, y)});
  return is_floored ? op_unary(b, UNARY_FLOOR, result) : fold_full_mask(b, result);
}

Value op_binary_number(Builder *b, BinaryKind kind, Value x, double y) {
  return op_binary(b, kind, x, op_scalar(b, value_dtype(x), y));
}

Value op_plus(Builder *b, Value x, double y) {
  return op_binary_number(b, BINARY_ADD, x, y);
}

Value op_times(Builder *b, Value x, double y) {
  return op_binary_number(b, BINARY_MULTIPLY, x, y);
}

Value op_one_minus(Builder *b, Value x) {
  return op_subtract(b, op_scalar(b, value_dtype(x), 1), x);
}

// Choosing ---------------------------------------------------------------------------------------

static Status infer_select(const Call *call) {
  if (call->inputs[0].dtype != DTYPE_BOOL) {
    return fail(ERROR_DTYPE, "The condition must be bool, not %s.",
                dtype_name(call->inputs[0].dtype));
  }
  TRY(require_same_dtype(&call->inputs[1], &call->inputs[2]));
  return broadcast_infer(call, call->inputs[1].dtype);
}

static inline void select_elements(const Row *rows, uint8_t *result, int64_t count, int64_t size) {
  for (int64_t i = 0; i < count; i++) {
    const Row *chosen = &rows[2 - (rows[0].bytes[i * rows[0].step] != 0)];
    memmove(result + i * size, chosen->bytes + i * chosen->step * size, (size_t)size);
  }
}

static void select_task(const Call *call, const Row *rows, uint8_t *result, int64_t count) {
  const int64_t size = dtype_size(call->outputs[0].dtype);
  if (call->outputs[0].dtype == DTYPE_FLOAT32 && rows[0].step != 0) {
    kernels()->select(rows[0].bytes, (const float *)rows[1].bytes, rows[1].step,
                      (const float *)rows[2].bytes, rows[2].step, (float *)result, count);
    return;
  }
  // A constant size turns the copy into one move.
  switch (size) {
  case 4: select_elements(rows, result, count, 4); break;
  case 8: select_elements(rows, result, count, 8); break;
  default: select_elements(rows, result, count, size);
  }
}

static Status run_select(const Call *call) {
  return broadcast_run(call, select_task, 8);
}

const Op OP_SELECT = {.name = "select",
                      .infer = infer_select,
                      .run = run_select,
                      .in_place = INPUT_BIT(1) | INPUT_BIT(2),
                      .any_rank = true,
                      .keeps_axis = keeps_broadcast_axes};

Value op_select(Builder *b, Value condition, Value x, Value y) {
  return emit(b, &(NodeSpec){.op = &OP_SELECT, INPUTS(condition, x, y)});
}

Value op_clamp(Builder *b, Value x, Value lowest, Value highest) {
  return op_maximum(b, op_minimum(b, x, highest), lowest);
}

Value op_clamp_numbers(Builder *b, Value x, double lowest, double highest) {
  const Value capped = op_binary_number(b, BINARY_MINIMUM, x, highest);
  return op_binary_number(b, BINARY_MAXIMUM, capped, lowest);
}

Value op_zero_where_zero(Builder *b, Value test, Value x) {
  const Value is_zero = op_binary_number(b, BINARY_EQUAL, test, 0);
  return op_select(b, is_zero, op_scalar(b, value_dtype(x), 0), x);
}

Value op_divide_or_zero(Builder *b, Value x, Value y) {
  // Dividing by 1 in those positions keeps NaN out of the gradient too.
  const Value is_zero = op_binary_number(b, BINARY_EQUAL, y, 0);
  const Value divisor = op_select(b, is_zero, op_scalar(b, value_dtype(y), 1), y);
  const Value quotient = op_divide(b, x, divisor);
  return op_select(b, is_zero, op_scalar(b, value_dtype(x), 0), quotient);
}

// Functions of other forms -----------------------------------------------------------------------

static Status require_floats(const Call *call) {
  const DType dtype = call->inputs[0].dtype;
  for (int32_t i = 1; i < call->input_count; i++) {
    TRY(require_same_dtype(&call->inputs[0], &call->inputs[i]));
  }
  return dtype == DTYPE_FLOAT32 || dtype == DTYPE_FLOAT64 ? OK : fail_dtype(dtype);
}

static Status infer_complex(const Call *call) {
  TRY(require_floats(call));
  return broadcast_infer(call, complex_dtype(call->inputs[0].dtype));
}

static void complex_task(const Call *call, const Row *rows, uint8_t *result, int64_t count) {
  const int64_t size = dtype_size(call->inputs[0].dtype);
  for (int64_t i = 0; i < 2 * count; i++) {
    const Row *part = &rows[i % 2];
    memcpy(result + i * size, part->bytes + i / 2 * part->step * size, (size_t)size);
  }
}

static Status run_complex(const Call *call) {
  return broadcast_run(call, complex_task, 16);
}

const Op OP_COMPLEX = {.name = "complex",
                       .infer = infer_complex,
                       .run = run_complex,
                       .any_rank = true,
                       .keeps_axis = keeps_broadcast_axes};

Value op_complex(Builder *b, Value real, Value imaginary) {
  return emit(b, &(NodeSpec){.op = &OP_COMPLEX, INPUTS(real, imaginary)});
}

static Status infer_beta(const Call *call) {
  TRY(require_floats(call));
  return broadcast_infer(call, call->inputs[0].dtype);
}

static void beta_task(const Call *call, const Row *rows, uint8_t *result, int64_t count) {
  const DType dtype = call->inputs[0].dtype;
  const int64_t size = dtype_size(dtype);
  for (int64_t i = 0; i < count; i++) {
    double x[3];
    for (size_t j = 0; j < COUNT_OF(x); j++) {
      cast_elements(dtype, rows[j].bytes + i * rows[j].step * size, DTYPE_FLOAT64, &x[j], 1);
    }
    const double integral = incomplete_beta(x[0], x[1], x[2]);
    cast_elements(DTYPE_FLOAT64, &integral, dtype, result + i * size, 1);
  }
}

static Status run_beta(const Call *call) {
  return broadcast_run(call, beta_task, 2000);
}

const Op OP_INCOMPLETE_BETA = {.name = "incomplete_beta",
                               .infer = infer_beta,
                               .run = run_beta,
                               .any_rank = true,
                               .keeps_axis = keeps_broadcast_axes};

Value op_incomplete_beta(Builder *b, Value alpha, Value beta, Value x) {
  return emit(b, &(NodeSpec){.op = &OP_INCOMPLETE_BETA, INPUTS(alpha, beta, x)});
}
