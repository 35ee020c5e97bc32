// Functions of each element. Operands have one dtype, and are broadcast by NumPy's rule. NaN passes
// through maxima, minima and activations, and integers wrap.
#ifndef THAW_OPS_MATH_ELEMENTWISE_H
#define THAW_OPS_MATH_ELEMENTWISE_H

#include "ops/core/builder.h"

extern const Op OP_UNARY;           // (x), with a UnaryKind
extern const Op OP_BINARY;          // (x, y), with a BinaryKind
extern const Op OP_SELECT;          // (condition, x, y)
extern const Op OP_COMPLEX;         // (real, imaginary)
extern const Op OP_INCOMPLETE_BETA; // (alpha, beta, x)

typedef enum {
  UNARY_NEGATE,
  UNARY_ABS, // Real, even of a complex number.
  UNARY_SIGN,
  UNARY_SQUARE,
  UNARY_SQRT,
  UNARY_RSQRT,
  UNARY_RECIPROCAL,
  UNARY_FLOOR,
  UNARY_CEIL,
  UNARY_ROUND, // Halves go to the even side.

  UNARY_EXP,
  UNARY_EXPM1,
  UNARY_LOG,
  UNARY_LOG1P,
  UNARY_SIN,
  UNARY_COS,
  UNARY_TAN,
  UNARY_ASIN,
  UNARY_ACOS,
  UNARY_ATAN,
  UNARY_SINH,
  UNARY_COSH,
  UNARY_TANH,
  UNARY_ASINH,
  UNARY_ACOSH,
  UNARY_ATANH,

  UNARY_RELU,
  UNARY_RELU6,
  UNARY_ELU, // With an alpha of 1.
  UNARY_SELU,
  UNARY_SIGMOID,
  UNARY_SOFTPLUS,
  UNARY_SOFTSIGN,
  UNARY_SWISH,      // x * sigmoid(x)
  UNARY_HARD_SWISH, // x * relu6(x + 3) / 6. Only a plan's rewrites make it.
  UNARY_GELU,       // x * (1 + erf(x / sqrt(2))) / 2

  UNARY_ERF,
  UNARY_ERFC,
  UNARY_ERFINV,
  UNARY_NORMAL_QUANTILE,
  UNARY_LGAMMA,
  UNARY_DIGAMMA,
  UNARY_SCALED_BESSEL_I0, // Times exp(-abs(x)).
  UNARY_SCALED_BESSEL_I1,
  UNARY_SCALED_BESSEL_K0, // Times exp(x).
  UNARY_SCALED_BESSEL_K1,
  UNARY_BESSEL_J0,
  UNARY_BESSEL_J1,
  UNARY_BESSEL_Y0,
  UNARY_BESSEL_Y1,
  UNARY_DAWSON,
  UNARY_EXPONENTIAL_INTEGRAL,
  UNARY_FRESNEL_COS,
  UNARY_FRESNEL_SIN,
  UNARY_SPENCE,

  UNARY_CONJUGATE,
  UNARY_IMAGINARY, // The real part is a cast.

  UNARY_IS_NAN, // These three give bools.
  UNARY_IS_INFINITE,
  UNARY_IS_FINITE,
  UNARY_NOT,
  UNARY_INVERT_BITS,
  UNARY_COUNT_BITS, // Of an unsigned integer.
  UNARY_KIND_COUNT,
} UnaryKind;

typedef enum {
  BINARY_ADD,
  BINARY_SUBTRACT,
  BINARY_MULTIPLY,
  BINARY_DIVIDE,       // Integers are truncated. To divide them by zero is an error.
  BINARY_FLOOR_DIVIDE, // Of integers. For floats, the constructor floors a quotient.
  BINARY_REMAINDER,    // With the sign of x.
  BINARY_MODULO,       // With the sign of y.
  BINARY_POWER,
  BINARY_MAXIMUM,
  BINARY_MINIMUM,
  BINARY_SQUARED_DIFFERENCE,
  BINARY_LOG_ADD_EXP,
  BINARY_ATAN2,         // The angle of the point (y, x).
  BINARY_LEAKY_RELU,    // x where x > 0, and x * y elsewhere.
  BINARY_RELU_GRADIENT, // x where y > 0, and 0 elsewhere.

  BINARY_LOWER_GAMMA, // The regularized incomplete gamma functions, of shape x, at y.
  BINARY_UPPER_GAMMA,
  BINARY_POLYGAMMA, // Of order x, at y.
  BINARY_ZETA,      // Hurwitz's.

  BINARY_AND, // Of bools, or of the bits of integers.
  BINARY_OR,
  BINARY_XOR,
  BINARY_SHIFT_LEFT, // The count is clamped to between 0 and 63.
  BINARY_SHIFT_RIGHT,

  BINARY_EQUAL, // From here on they give bools. The first two also compare strings.
  BINARY_NOT_EQUAL,
  BINARY_LESS,
  BINARY_LESS_EQUAL,
  BINARY_GREATER,
  BINARY_GREATER_EQUAL,
  BINARY_KIND_COUNT,
} BinaryKind;

#define SELU_SCALE 1.0507009873554804934
#define SELU_ALPHA 1.6732632423543772848

Value op_unary(Builder *b, UnaryKind kind, Value x);
Value op_binary(Builder *b, BinaryKind kind, Value x, Value y);
// With a number, in x's dtype, as the second operand.
Value op_binary_number(Builder *b, BinaryKind kind, Value x, double y);
Value op_plus(Builder *b, Value x, double y);
Value op_times(Builder *b, Value x, double y);
Value op_one_minus(Builder *b, Value x);

// x where the bool `condition` holds, and y elsewhere. They may have any dtype.
Value op_select(Builder *b, Value condition, Value x, Value y);

// A minimum with `highest`, and then a maximum with `lowest`.
Value op_clamp(Builder *b, Value x, Value lowest, Value highest);
Value op_clamp_numbers(Builder *b, Value x, double lowest, double highest);

// 0 where `test` is 0, and x elsewhere.
Value op_zero_where_zero(Builder *b, Value test, Value x);
// 0 where y is 0.
Value op_divide_or_zero(Builder *b, Value x, Value y);

// From two parts of float32 or float64.
Value op_complex(Builder *b, Value real, Value imaginary);
// The regularized incomplete beta function.
Value op_incomplete_beta(Builder *b, Value alpha, Value beta, Value x);

// Short names, as in `op_add(b, op_exp(b, x), y)`.
#define UNARY_SHORTHAND(name, kind)                                                                \
  static inline Value name(Builder *b, Value x) {                                                  \
    return op_unary(b, kind, x);                                                                   \
  }
#define BINARY_SHORTHAND(name, kind)                                                               \
  static inline Value name(Builder *b, Value x, Value y) {                                         \
    return op_binary(b, kind, x, y);                                                               \
  }

UNARY_SHORTHAND(op_negate, UNARY_NEGATE)
UNARY_SHORTHAND(op_abs, UNARY_ABS)
UNARY_SHORTHAND(op_square, UNARY_SQUARE)
UNARY_SHORTHAND(op_sqrt, UNARY_SQRT)
UNARY_SHORTHAND(op_rsqrt, UNARY_RSQRT)
UNARY_SHORTHAND(op_reciprocal, UNARY_RECIPROCAL)
UNARY_SHORTHAND(op_exp, UNARY_EXP)
UNARY_SHORTHAND(op_log, UNARY_LOG)
UNARY_SHORTHAND(op_tanh, UNARY_TANH)
UNARY_SHORTHAND(op_sigmoid, UNARY_SIGMOID)
UNARY_SHORTHAND(op_relu, UNARY_RELU)
UNARY_SHORTHAND(op_conjugate, UNARY_CONJUGATE) // A real number itself.
UNARY_SHORTHAND(op_not, UNARY_NOT)
BINARY_SHORTHAND(op_add, BINARY_ADD)
BINARY_SHORTHAND(op_subtract, BINARY_SUBTRACT)
BINARY_SHORTHAND(op_multiply, BINARY_MULTIPLY)
BINARY_SHORTHAND(op_divide, BINARY_DIVIDE)
BINARY_SHORTHAND(op_power, BINARY_POWER)
BINARY_SHORTHAND(op_maximum, BINARY_MAXIMUM)
BINARY_SHORTHAND(op_minimum, BINARY_MINIMUM)
BINARY_SHORTHAND(op_and, BINARY_AND)
BINARY_SHORTHAND(op_or, BINARY_OR)
BINARY_SHORTHAND(op_equal, BINARY_EQUAL)
BINARY_SHORTHAND(op_not_equal, BINARY_NOT_EQUAL)
BINARY_SHORTHAND(op_less, BINARY_LESS)
BINARY_SHORTHAND(op_less_equal, BINARY_LESS_EQUAL)
BINARY_SHORTHAND(op_greater, BINARY_GREATER)
BINARY_SHORTHAND(op_greater_equal, BINARY_GREATER_EQUAL)

#undef UNARY_SHORTHAND
#undef BINARY_SHORTHAND

#endif
