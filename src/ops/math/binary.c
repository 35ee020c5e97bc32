// What each BinaryKind computes.
#include "kernels/kernels.h"
#include "ops/math/numbers.h"
#include "ops/math/rows.h"
#include "ops/math/special.h"

#define DEFINE(Type, name, formula)                                                                \
  static Type name(Type x, Type y) {                                                               \
    return formula;                                                                                \
  }

// A signed integer type with no function of its own uses the unsigned one: the bits are the same.
#define DEFINE_FOR_NUMBERS(name, formula)                                                          \
  DEFINE(double, real_##name, formula)                                                             \
  DEFINE(Complex, complex_##name, formula)                                                         \
  DEFINE(uint64_t, natural_##name, formula)
#define FOR_NUMBERS(name)                                                                          \
  .real = real_##name, .complex_number = complex_##name, .natural = natural_##name

#define DEFINE_FOR_ORDERED(name, formula)                                                          \
  DEFINE(double, real_##name, formula)                                                             \
  DEFINE(uint64_t, natural_##name, formula)                                                        \
  DEFINE(int64_t, integer_##name, formula)
#define FOR_ORDERED(name) .real = real_##name, .natural = natural_##name, .integer = integer_##name

DEFINE_FOR_NUMBERS(add, x + y)
DEFINE_FOR_NUMBERS(subtract, x - y)
DEFINE_FOR_NUMBERS(multiply, (x * y))
DEFINE_FOR_NUMBERS(divide, x / y)
DEFINE_FOR_NUMBERS(equal, x == y)
DEFINE_FOR_NUMBERS(not_equal, x != y)

DEFINE_FOR_ORDERED(maximum, x >= y || isnan((double)x) ? x : y)
DEFINE_FOR_ORDERED(minimum, x <= y || isnan((double)x) ? x : y)
DEFINE_FOR_ORDERED(relu_gradient, y > 0 ? x : 0)
DEFINE_FOR_ORDERED(less, x < y)
DEFINE_FOR_ORDERED(less_equal, x <= y)
DEFINE_FOR_ORDERED(greater, x > y)
DEFINE_FOR_ORDERED(greater_equal, x >= y)

DEFINE(double, real_squared_difference, (x - y) * (x - y))
DEFINE(double, real_leaky_relu, x > 0 ? x : x * y)
DEFINE(Complex, complex_squared_difference, (x - y) * conj(x - y))

DEFINE(uint64_t, natural_squared_difference, (x - y) * (x - y))
DEFINE(uint64_t, natural_remainder, x % y)
DEFINE(uint64_t, natural_and, (x & y))
DEFINE(uint64_t, natural_or, x | y)
DEFINE(uint64_t, natural_xor, x ^ y)
DEFINE(uint64_t, natural_shift_left, x << natural_minimum(y, 63))
DEFINE(uint64_t, natural_shift_right, x >> natural_minimum(y, 63))

// The most negative integer has no quotient by -1, and the processor would trap.
DEFINE(int64_t, integer_divide, y == -1 ? (int64_t)(0 - (uint64_t)x) : x / y)
DEFINE(int64_t, integer_remainder, y == -1 ? 0 : x % y)
DEFINE(int64_t, rounds_toward_zero, integer_remainder(x, y) != 0 && (x < 0) != (y < 0))
DEFINE(int64_t, integer_floor_divide, integer_divide(x, y) - rounds_toward_zero(x, y))
DEFINE(int64_t, integer_modulo, integer_remainder(x, y) + rounds_toward_zero(x, y) * y)
DEFINE(int64_t, integer_shift_left, y < 0 ? x : (int64_t)natural_shift_left(x, y))
DEFINE(int64_t, integer_shift_right, y < 0 ? x : x >> integer_minimum(y, 63))

static double real_modulo(double x, double y) {
  const double remainder = fmod(x, y);
  return remainder != 0 && (remainder < 0) != (y < 0) ? remainder + y : remainder;
}

static uint64_t natural_power(uint64_t x, uint64_t y) {
  uint64_t power = 1;
  for (; y != 0; y >>= 1, x *= x) power *= y % 2 == 1 ? x : 1;
  return power;
}

typedef struct {
  double (*real)(double x, double y);
  Complex (*complex_number)(Complex x, Complex y);
  uint64_t (*natural)(uint64_t x, uint64_t y);
  int64_t (*integer)(int64_t x, int64_t y);
  bool takes_bools;
  bool has_kernel;
  VectorBinary kernel;
} BinaryFunction;

#define KERNEL(name) .has_kernel = true, .kernel = name

static const BinaryFunction RULES[BINARY_KIND_COUNT] = {
    [BINARY_ADD] = {FOR_NUMBERS(add), KERNEL(VECTOR_ADD)},
    [BINARY_SUBTRACT] = {FOR_NUMBERS(subtract), KERNEL(VECTOR_SUBTRACT)},
    [BINARY_MULTIPLY] = {FOR_NUMBERS(multiply), KERNEL(VECTOR_MULTIPLY)},
    [BINARY_DIVIDE] = {FOR_NUMBERS(divide), .integer = integer_divide, KERNEL(VECTOR_DIVIDE)},
    [BINARY_FLOOR_DIVIDE] = {.natural = natural_divide, .integer = integer_floor_divide},
    [BINARY_REMAINDER] = {fmod, .natural = natural_remainder, .integer = integer_remainder},
    [BINARY_MODULO] = {real_modulo, .natural = natural_remainder, .integer = integer_modulo},
    [BINARY_POWER] = {pow, cpow, .natural = natural_power},
    [BINARY_MAXIMUM] = {FOR_ORDERED(maximum), KERNEL(VECTOR_MAXIMUM)},
    [BINARY_MINIMUM] = {FOR_ORDERED(minimum), KERNEL(VECTOR_MINIMUM)},
    [BINARY_SQUARED_DIFFERENCE] = {FOR_NUMBERS(squared_difference),
                                   KERNEL(VECTOR_SQUARED_DIFFERENCE)},
    [BINARY_LOG_ADD_EXP] = {.real = log_add_exp},
    [BINARY_ATAN2] = {.real = atan2},
    [BINARY_LEAKY_RELU] = {.real = real_leaky_relu, KERNEL(VECTOR_LEAKY_RELU)},
    [BINARY_RELU_GRADIENT] = {FOR_ORDERED(relu_gradient), KERNEL(VECTOR_RELU_GRADIENT)},
    [BINARY_LOWER_GAMMA] = {.real = lower_gamma},
    [BINARY_UPPER_GAMMA] = {.real = upper_gamma},
    [BINARY_POLYGAMMA] = {.real = polygamma},
    [BINARY_ZETA] = {.real = hurwitz_zeta},
    [BINARY_AND] = {.natural = natural_and, .takes_bools = true},
    [BINARY_OR] = {.natural = natural_or, .takes_bools = true},
    [BINARY_XOR] = {.natural = natural_xor, .takes_bools = true},
    [BINARY_SHIFT_LEFT] = {.natural = natural_shift_left, .integer = integer_shift_left},
    [BINARY_SHIFT_RIGHT] = {.natural = natural_shift_right, .integer = integer_shift_right},
    [BINARY_EQUAL] = {FOR_NUMBERS(equal), .takes_bools = true},
    [BINARY_NOT_EQUAL] = {FOR_NUMBERS(not_equal), .takes_bools = true},
    [BINARY_LESS] = {FOR_ORDERED(less)},
    [BINARY_LESS_EQUAL] = {FOR_ORDERED(less_equal)},
    [BINARY_GREATER] = {FOR_ORDERED(greater)},
    [BINARY_GREATER_EQUAL] = {FOR_ORDERED(greater_equal)},
};

static bool is_defined(const BinaryFunction *rule, DType dtype) {
  if (dtype_is_float(dtype)) return rule->real != NULL;
  if (dtype_is_complex(dtype)) return rule->complex_number != NULL;
  if (dtype_is_integer(dtype)) return rule->natural != NULL;
  return dtype == DTYPE_BOOL && rule->takes_bools;
}

DType binary_dtype(BinaryKind kind, DType dtype) {
  if (!is_defined(&RULES[kind], dtype)) return DTYPE_UNKNOWN;
  return kind >= BINARY_EQUAL ? DTYPE_BOOL : dtype;
}

int64_t binary_work(BinaryKind kind, DType dtype) {
  if (kind >= BINARY_LOWER_GAMMA && kind <= BINARY_ZETA) return 2000;
  return dtype == DTYPE_FLOAT32 && (RULES[kind].has_kernel || kind >= BINARY_EQUAL) ? 3 : 24;
}

// Computes a float32 square or cube by multiplying. Gives false for any other power.
static bool multiply_out(BinaryKind kind, Row x_row, Row y_row, float *result, int64_t count) {
  BinaryKernel *const *binary = kernels()->binary;
  const float *x = (const float *)x_row.bytes, *y = (const float *)y_row.bytes;
  float part[BLOCK_LENGTH];
  if (x_row.step == 0) return false;
  if (kind != BINARY_POWER || y_row.step != 0 || (*y != 2 && *y != 3)) return false;
  const bool is_cube = *y == 3;
  binary[VECTOR_MULTIPLY](x, 1, x, 1, is_cube ? part : result, count);
  if (is_cube) binary[VECTOR_MULTIPLY](part, 1, x, 1, result, count);
  return true;
}

#define APPLY(Type, function)                                                                      \
  for (int64_t i = 0; i < count; i++)                                                              \
  ((Type *)result)[i] =                                                                            \
      function(((const Type *)x.bytes)[i * x.step], ((const Type *)y.bytes)[i * y.step])

static void apply(const BinaryFunction *rule, DType wide, Row x, Row y, uint8_t *result,
                  int64_t count) {
  if (wide == DTYPE_FLOAT64) {
    APPLY(double, rule->real);
  } else if (wide == DTYPE_COMPLEX128) {
    APPLY(Complex, rule->complex_number);
  } else if (wide == DTYPE_INT64 && rule->integer != NULL) {
    APPLY(int64_t, rule->integer);
  } else {
    APPLY(uint64_t, rule->natural);
  }
}

static Row widen(DType dtype, Row row, int64_t count, Block *block) {
  cast_elements(dtype, row.bytes, wide_dtype(dtype), block, row.step == 0 ? 1 : count);
  return (Row){block->bytes, row.step};
}

static void binary_block(BinaryKind kind, DType dtype, Row x, Row y, uint8_t *result,
                         int64_t count) {
  const DType wide = wide_dtype(dtype), result_dtype = binary_dtype(kind, dtype);
  if (result_dtype == wide) {
    apply(&RULES[kind], wide, x, y, result, count);
  } else if (dtype != DTYPE_FLOAT32 || !multiply_out(kind, x, y, (float *)result, count)) {
    Block left, right, block;
    apply(&RULES[kind], wide, widen(dtype, x, count, &left), widen(dtype, y, count, &right),
          block.bytes, count);
    cast_elements(wide, &block, result_dtype, result, count);
  }
}

static void compare_floats(BinaryKind kind, Row x, Row y, uint8_t *result, int64_t count) {
  double (*holds)(double, double) = RULES[kind].real;
  const Comparison comparison = {holds(0, 1) != 0, holds(0, 0) != 0, holds(1, 0) != 0,
                                 holds(NAN, 0) != 0};
  kernels()->compare(comparison, (const float *)x.bytes, x.step, (const float *)y.bytes, y.step,
                     result, count);
}

void binary_row(BinaryKind kind, DType dtype, Row x, Row y, uint8_t *result, int64_t count) {
  if (dtype == DTYPE_FLOAT32 && RULES[kind].has_kernel) {
    kernels()->binary[RULES[kind].kernel]((const float *)x.bytes, x.step, (const float *)y.bytes,
                                          y.step, (float *)result, count);
    return;
  }
  if (dtype == DTYPE_FLOAT32 && kind >= BINARY_EQUAL) {
    compare_floats(kind, x, y, result, count);
    return;
  }
  const int64_t size = dtype_size(dtype), result_size = dtype_size(binary_dtype(kind, dtype));
  for (int64_t done = 0; done < count; done += BLOCK_LENGTH) {
    binary_block(kind, dtype, (Row){x.bytes + done * size * x.step, x.step},
                 (Row){y.bytes + done * size * y.step, y.step}, result + done * result_size,
                 piece_length(done, count, BLOCK_LENGTH));
  }
}
