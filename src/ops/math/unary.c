// What each UnaryKind computes.
#include "kernels/kernels.h"
#include "ops/math/numbers.h"
#include "ops/math/rows.h"
#include "ops/math/special.h"

#define DEFINE(Type, name, formula)                                                                \
  static Type name(Type x) {                                                                       \
    return formula;                                                                                \
  }

DEFINE(double, real_negate, -x)
DEFINE(double, real_sign, x > 0 ? 1 : (x < 0 ? -1 : x))
DEFINE(double, real_square, (x * x))
DEFINE(double, real_rsqrt, 1 / sqrt(x))
DEFINE(double, real_reciprocal, 1 / x)
DEFINE(double, real_relu, x < 0 ? 0 : x)
DEFINE(double, real_relu6, x > 6 ? 6 : real_relu(x))
DEFINE(double, real_elu, x < 0 ? expm1(x) : x)
DEFINE(double, real_selu, (x < 0 ? SELU_ALPHA * expm1(x) : x) * SELU_SCALE)
DEFINE(double, real_sigmoid, 1 / (1 + exp(-x)))
DEFINE(double, real_softplus, log_add_exp(x, 0))
DEFINE(double, real_softsign, x / (1 + fabs(x)))
DEFINE(double, real_swish, real_sigmoid(x) * x)
DEFINE(double, real_hard_swish, real_relu6(x + 3) / 6 * x)
DEFINE(double, real_gelu, erfc(-x / SQRT_2) * x / 2)
DEFINE(double, real_bessel_y0, x < 0 ? -INFINITY : y0(x))
DEFINE(double, real_bessel_y1, x < 0 ? -INFINITY : y1(x))
DEFINE(double, real_is_nan, isnan(x) != 0)
DEFINE(double, real_is_infinite, isinf(x) != 0)
DEFINE(double, real_is_finite, isfinite(x) != 0)

// A signed integer type with no function of its own uses the unsigned one: the bits are the same.
DEFINE(uint64_t, natural_same, x)
DEFINE(uint64_t, natural_negate, 0 - x)
DEFINE(uint64_t, natural_sign, x != 0)
DEFINE(uint64_t, natural_square, (x * x))
DEFINE(uint64_t, natural_relu6, x > 6 ? 6 : x)
DEFINE(uint64_t, natural_not, x == 0)
DEFINE(uint64_t, natural_invert, ~x)
DEFINE(uint64_t, natural_count_bits, (uint64_t)__builtin_popcountll(x))

DEFINE(int64_t, integer_abs, x < 0 ? (int64_t)natural_negate((uint64_t)x) : x)
DEFINE(int64_t, integer_sign, (x > 0) - (x < 0))
DEFINE(int64_t, integer_relu, x < 0 ? 0 : x)
DEFINE(int64_t, integer_relu6, x > 6 ? 6 : integer_relu(x))

DEFINE(Complex, complex_negate, -x)
DEFINE(Complex, complex_abs, cabs(x))
DEFINE(Complex, complex_sign, x == 0 ? 0 : x / cabs(x))
DEFINE(Complex, complex_square, (x * x))
DEFINE(Complex, complex_rsqrt, 1 / csqrt(x))
DEFINE(Complex, complex_reciprocal, 1 / x)
DEFINE(Complex, complex_expm1, cexp(x) - 1)
DEFINE(Complex, complex_log1p, clog(1 + x))
DEFINE(Complex, complex_sigmoid, 1 / (1 + cexp(-x)))
DEFINE(Complex, complex_imaginary, cimag(x))

typedef struct {
  double (*real)(double x);
  Complex (*complex_number)(Complex x);
  uint64_t (*natural)(uint64_t x);
  int64_t (*integer)(int64_t x);
  bool has_kernel;
  VectorUnary kernel;
} UnaryFunction;

#define KERNEL(name) .has_kernel = true, .kernel = name

static const UnaryFunction RULES[UNARY_KIND_COUNT] = {
    [UNARY_NEGATE] = {real_negate, complex_negate, natural_negate, KERNEL(VECTOR_NEGATE)},
    [UNARY_ABS] = {fabs, complex_abs, natural_same, integer_abs, KERNEL(VECTOR_ABS)},
    [UNARY_SIGN] = {real_sign, complex_sign, natural_sign, .integer = integer_sign},
    [UNARY_SQUARE] = {real_square, complex_square, natural_square, KERNEL(VECTOR_SQUARE)},
    [UNARY_SQRT] = {sqrt, csqrt, KERNEL(VECTOR_SQRT)},
    [UNARY_RSQRT] = {real_rsqrt, complex_rsqrt, KERNEL(VECTOR_RSQRT)},
    [UNARY_RECIPROCAL] = {real_reciprocal, complex_reciprocal, KERNEL(VECTOR_RECIPROCAL)},
    [UNARY_FLOOR] = {floor, .natural = natural_same},
    [UNARY_CEIL] = {ceil, .natural = natural_same},
    [UNARY_ROUND] = {rint, .natural = natural_same},
    [UNARY_EXP] = {exp, cexp, KERNEL(VECTOR_EXP)},
    [UNARY_EXPM1] = {expm1, .complex_number = complex_expm1},
    [UNARY_LOG] = {log, clog, KERNEL(VECTOR_LOG)},
    [UNARY_LOG1P] = {log1p, .complex_number = complex_log1p},
    [UNARY_SIN] = {sin, .complex_number = csin},
    [UNARY_COS] = {cos, .complex_number = ccos},
    [UNARY_TAN] = {tan, .complex_number = ctan},
    [UNARY_ASIN] = {asin, .complex_number = casin},
    [UNARY_ACOS] = {acos, .complex_number = cacos},
    [UNARY_ATAN] = {atan, .complex_number = catan},
    [UNARY_SINH] = {sinh, .complex_number = csinh},
    [UNARY_COSH] = {cosh, .complex_number = ccosh},
    [UNARY_TANH] = {tanh, ctanh, KERNEL(VECTOR_TANH)},
    [UNARY_ASINH] = {asinh, .complex_number = casinh},
    [UNARY_ACOSH] = {acosh, .complex_number = cacosh},
    [UNARY_ATANH] = {atanh, .complex_number = catanh},
    [UNARY_RELU] = {real_relu, NULL, natural_same, integer_relu, KERNEL(VECTOR_RELU)},
    [UNARY_RELU6] = {real_relu6, NULL, natural_relu6, integer_relu6, KERNEL(VECTOR_RELU6)},
    [UNARY_ELU] = {.real = real_elu},
    [UNARY_SELU] = {.real = real_selu},
    [UNARY_SIGMOID] = {real_sigmoid, complex_sigmoid, KERNEL(VECTOR_SIGMOID)},
    [UNARY_SOFTPLUS] = {.real = real_softplus},
    [UNARY_SOFTSIGN] = {.real = real_softsign},
    [UNARY_SWISH] = {real_swish, KERNEL(VECTOR_SWISH)},
    [UNARY_HARD_SWISH] = {real_hard_swish, KERNEL(VECTOR_HARD_SWISH)},
    [UNARY_GELU] = {real_gelu, KERNEL(VECTOR_GELU)},
    [UNARY_ERF] = {erf, KERNEL(VECTOR_ERF)},
    [UNARY_ERFC] = {.real = erfc},
    [UNARY_ERFINV] = {.real = inverse_erf},
    [UNARY_NORMAL_QUANTILE] = {.real = normal_quantile},
    [UNARY_LGAMMA] = {.real = log_gamma},
    [UNARY_DIGAMMA] = {.real = digamma},
    [UNARY_SCALED_BESSEL_I0] = {.real = scaled_bessel_i0},
    [UNARY_SCALED_BESSEL_I1] = {.real = scaled_bessel_i1},
    [UNARY_SCALED_BESSEL_K0] = {.real = scaled_bessel_k0},
    [UNARY_SCALED_BESSEL_K1] = {.real = scaled_bessel_k1},
    [UNARY_BESSEL_J0] = {.real = j0},
    [UNARY_BESSEL_J1] = {.real = j1},
    [UNARY_BESSEL_Y0] = {.real = real_bessel_y0},
    [UNARY_BESSEL_Y1] = {.real = real_bessel_y1},
    [UNARY_DAWSON] = {.real = dawson},
    [UNARY_EXPONENTIAL_INTEGRAL] = {.real = exponential_integral},
    [UNARY_FRESNEL_COS] = {.real = fresnel_cos},
    [UNARY_FRESNEL_SIN] = {.real = fresnel_sin},
    [UNARY_SPENCE] = {.real = spence},
    [UNARY_CONJUGATE] = {.complex_number = conj},
    [UNARY_IMAGINARY] = {.complex_number = complex_imaginary},
    [UNARY_IS_NAN] = {.real = real_is_nan},
    [UNARY_IS_INFINITE] = {.real = real_is_infinite},
    [UNARY_IS_FINITE] = {.real = real_is_finite},
    [UNARY_NOT] = {.natural = natural_not},
    [UNARY_INVERT_BITS] = {.natural = natural_invert},
    [UNARY_COUNT_BITS] = {.natural = natural_count_bits},
};

static bool is_defined(UnaryKind kind, DType dtype) {
  if (kind == UNARY_NOT) return dtype == DTYPE_BOOL;
  if (dtype_is_float(dtype)) return RULES[kind].real != NULL;
  if (dtype_is_complex(dtype)) return RULES[kind].complex_number != NULL;
  return dtype_is_integer(dtype) && RULES[kind].natural != NULL;
}

DType unary_dtype(UnaryKind kind, DType dtype) {
  if (!is_defined(kind, dtype)) return DTYPE_UNKNOWN;
  if (kind >= UNARY_IS_NAN && kind <= UNARY_IS_FINITE) return DTYPE_BOOL;
  return kind == UNARY_ABS || kind == UNARY_IMAGINARY ? real_dtype(dtype) : dtype;
}

int64_t unary_work(UnaryKind kind, DType dtype) {
  if (kind >= UNARY_ERFINV && kind <= UNARY_SPENCE) return 1000;
  if (dtype != DTYPE_FLOAT32 || !RULES[kind].has_kernel) return 32;
  return RULES[kind].kernel >= VECTOR_EXP ? 6 : 2;
}

// max(x, 0) + alpha * (exp(min(x, 0)) - 1), times `scale`.
static void exponential_unit(const float *x, float alpha, float scale, float *result,
                             int64_t count) {
  const Kernels *table = kernels();
  const float zero = 0, one = 1;
  float below[BLOCK_LENGTH];
  table->binary[VECTOR_MINIMUM](x, 1, &zero, 0, below, count);
  table->unary[VECTOR_EXP](below, below, count);
  table->binary[VECTOR_SUBTRACT](below, 1, &one, 0, below, count);
  if (alpha != 1) table->binary[VECTOR_MULTIPLY](below, 1, &alpha, 0, below, count);
  table->unary[VECTOR_RELU](x, result, count);
  table->binary[VECTOR_ADD](result, 1, below, 1, result, count);
  if (scale != 1) table->binary[VECTOR_MULTIPLY](result, 1, &scale, 0, result, count);
}

// max(x, 0) + log1p(e), for e = exp(-abs(x)). That logarithm is 2 atanh(e / (2 + e)), whose series
// needs few terms.
static void softplus(const float *x, float *result, int64_t count) {
  const Kernels *table = kernels();
  float tail[BLOCK_LENGTH];
  table->unary[VECTOR_ABS](x, tail, count);
  table->unary[VECTOR_NEGATE](tail, tail, count);
  table->unary[VECTOR_EXP](tail, tail, count);
  for (int64_t i = 0; i < count; i++) {
    const float s = tail[i] / (2 + tail[i]), q = s * s;
    const float high = 2.0F / 9 + q * (2.0F / 11 + q * (2.0F / 13));
    tail[i] = s * (2 + q * (2.0F / 3 + q * (2.0F / 5 + q * (2.0F / 7 + q * high))));
  }
  table->unary[VECTOR_RELU](x, result, count);
  table->binary[VECTOR_ADD](result, 1, tail, 1, result, count);
}

static void apply(const UnaryFunction *rule, DType wide, Block *x, int64_t count) {
  if (wide == DTYPE_FLOAT64) {
    for (int64_t i = 0; i < count; i++) x->reals[i] = rule->real(x->reals[i]);
  } else if (wide == DTYPE_COMPLEX128) {
    for (int64_t i = 0; i < count; i++) x->complexes[i] = rule->complex_number(x->complexes[i]);
  } else if (wide == DTYPE_INT64 && rule->integer != NULL) {
    for (int64_t i = 0; i < count; i++) x->integers[i] = rule->integer(x->integers[i]);
  } else {
    for (int64_t i = 0; i < count; i++) x->naturals[i] = rule->natural(x->naturals[i]);
  }
}

static void unary_block(UnaryKind kind, DType dtype, const uint8_t *x, uint8_t *result,
                        int64_t count) {
  if (dtype == DTYPE_FLOAT32 && kind == UNARY_ELU) {
    exponential_unit((const float *)x, 1, 1, (float *)result, count);
  } else if (dtype == DTYPE_FLOAT32 && kind == UNARY_SELU) {
    exponential_unit((const float *)x, (float)SELU_ALPHA, (float)SELU_SCALE, (float *)result,
                     count);
  } else if (dtype == DTYPE_FLOAT32 && kind == UNARY_SOFTPLUS) {
    softplus((const float *)x, (float *)result, count);
  } else {
    const DType wide = wide_dtype(dtype);
    Block block;
    cast_elements(dtype, x, wide, &block, count);
    apply(&RULES[kind], wide, &block, count);
    cast_elements(wide, &block, unary_dtype(kind, dtype), result, count);
  }
}

void unary_row(UnaryKind kind, DType dtype, const uint8_t *x, uint8_t *result, int64_t count) {
  if (dtype == DTYPE_FLOAT32 && RULES[kind].has_kernel) {
    kernels()->unary[RULES[kind].kernel]((const float *)x, (float *)result, count);
    return;
  }
  const int64_t size = dtype_size(dtype), result_size = dtype_size(unary_dtype(kind, dtype));
  for (int64_t done = 0; done < count; done += BLOCK_LENGTH) {
    unary_block(kind, dtype, x + done * size, result + done * result_size,
                piece_length(done, count, BLOCK_LENGTH));
  }
}
