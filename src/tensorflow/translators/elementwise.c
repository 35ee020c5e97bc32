// Arithmetic, comparisons, logic and special functions.
#include "ops/math/elementwise.h"
#include "lowering/attributes.h"
#include "ops/array/bitcast.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/numbers.h"
#include "tensorflow/translators.h"
#include "training/list_gradient.h"

static void translate_unary(Translation *t) {
  add_output(t, op_unary(t->builder, (UnaryKind)t->variant, t->inputs[0]));
}

static void translate_binary(Translation *t) {
  add_output(t, op_binary(t->builder, (BinaryKind)t->variant, t->inputs[0], t->inputs[1]));
}

static void translate_add_n(Translation *t) {
  Builder *b = t->builder;
  Value sum = t->inputs[0];
  for (int32_t i = 1; i < t->input_count; i++) {
    if (value_dtype(sum) == DTYPE_LIST && value_dtype(t->inputs[i]) == DTYPE_LIST) {
      sum = op_list_sum(b, sum, t->inputs[i]);
      continue;
    }
    if (!shape_compatible(value_shape(sum), value_shape(t->inputs[i]))) {
      builder_fail(b, ERROR_SHAPE, "The terms must have one shape, not %s and %s.",
                   shape_text(value_shape(sum)).text, shape_text(value_shape(t->inputs[i])).text);
    }
    sum = op_add(b, sum, t->inputs[i]);
  }
  add_output(t, sum);
}

static void translate_truncate_div(Translation *t) {
  Builder *b = t->builder;
  Value quotient = op_divide(b, t->inputs[0], t->inputs[1]);
  if (dtype_is_float(value_dtype(quotient))) {
    const Value sign = op_unary(b, UNARY_SIGN, quotient);
    quotient = op_multiply(b, sign, op_unary(b, UNARY_FLOOR, op_abs(b, quotient)));
  }
  add_output(t, quotient);
}

static void translate_div_no_nan(Translation *t) {
  add_output(t, op_divide_or_zero(t->builder, t->inputs[0], t->inputs[1]));
}

static void translate_mul_no_nan(Translation *t) {
  const Value product = op_multiply(t->builder, t->inputs[0], t->inputs[1]);
  add_output(t, op_zero_where_zero(t->builder, t->inputs[1], product));
}

static void translate_x_div_y(Translation *t) {
  const Value quotient = op_divide(t->builder, t->inputs[0], t->inputs[1]);
  add_output(t, op_zero_where_zero(t->builder, t->inputs[0], quotient));
}

static void translate_x_log_y(Translation *t) {
  Builder *b = t->builder;
  const Value logarithm = op_unary(b, (UnaryKind)t->variant, t->inputs[1]);
  add_output(t, op_zero_where_zero(b, t->inputs[0], op_multiply(b, t->inputs[0], logarithm)));
}

static void translate_bessel(Translation *t) {
  Builder *b = t->builder;
  const Value x = op_widen(b, t->inputs[0]), scaled = op_unary(b, (UnaryKind)t->variant, x);
  const bool grows = t->variant == UNARY_SCALED_BESSEL_I0 || t->variant == UNARY_SCALED_BESSEL_I1;
  const Value result = op_multiply(b, scaled, op_exp(b, grows ? op_abs(b, x) : op_negate(b, x)));
  add_output(t, op_cast(b, result, value_dtype(t->inputs[0])));
}

static void translate_betainc(Translation *t) {
  add_output(t, op_incomplete_beta(t->builder, t->inputs[0], t->inputs[1], t->inputs[2]));
}

// Comparing and choosing -------------------------------------------------------------------------

// Told not to fail, it finds tensors that cannot be broadcast unequal as wholes.
static void translate_equal(Translation *t) {
  Builder *b = t->builder;
  const Shape *x = value_shape(t->inputs[0]), *y = value_shape(t->inputs[1]);
  if (!attr_bool(t, "incompatible_shape_error", true)) {
    Shape joint;
    if (!shape_is_known(x) || !shape_is_known(y)) builder_lack(b, "The shape of an operand");
    Status mismatch = shape_broadcast(x, y, &joint);
    if (mismatch != OK) {
      status_free(mismatch);
      add_output(t, op_integer(b, DTYPE_BOOL, t->variant == BINARY_NOT_EQUAL));
      return;
    }
  }
  translate_binary(t);
}

static void translate_approximate_equal(Translation *t) {
  Builder *b = t->builder;
  const Value distance = op_abs(b, op_subtract(b, t->inputs[0], t->inputs[1]));
  add_output(t, op_binary_number(b, BINARY_LESS, distance, attr_float(t, "tolerance", 1e-5)));
}

static void translate_select_v2(Translation *t) {
  add_output(t, op_select(t->builder, t->inputs[0], t->inputs[1], t->inputs[2]));
}

// It does not broadcast, but a vector of conditions chooses whole rows.
static void translate_select(Translation *t) {
  Builder *b = t->builder;
  Value condition = t->inputs[0];
  const Shape *tested = value_shape(condition);
  const Shape *x = value_shape(t->inputs[1]), *y = value_shape(t->inputs[2]);
  const bool chooses_rows =
      tested->rank == 1 && x->rank > 1 && size_compatible(tested->dims[0], x->dims[0]);
  if (!shape_compatible(x, y) ||
      !(tested->rank == 0 || chooses_rows || shape_compatible(tested, x))) {
    builder_fail(b, ERROR_SHAPE, "A condition of shape %s can't choose between %s and %s.",
                 shape_text(tested).text, shape_text(x).text, shape_text(y).text);
  }
  for (int32_t axis = 1; chooses_rows && axis < x->rank; axis++) {
    condition = op_expand(b, condition, axis);
  }
  add_output(t, op_select(b, condition, t->inputs[1], t->inputs[2]));
}

static void translate_clip(Translation *t) {
  add_output(t, op_clamp(t->builder, t->inputs[0], t->inputs[1], t->inputs[2]));
}

// Bits -------------------------------------------------------------------------------------------

static int64_t bit_width(Value x) {
  return 8 * (int64_t)dtype_size(value_dtype(x));
}

static void translate_shift(Translation *t) {
  Builder *b = t->builder;
  const double most = (double)bit_width(t->inputs[0]) - 1;
  const Value count = op_binary_number(b, BINARY_MINIMUM, t->inputs[1], most);
  add_output(t, op_binary(b, (BinaryKind)t->variant, t->inputs[0], count));
}

static void translate_population_count(Translation *t) {
  Builder *b = t->builder;
  if (!builder_check(b, require_indices(value_type(t->inputs[0]), "The elements"))) return;
  const uint64_t mask = UINT64_MAX >> (64 - bit_width(t->inputs[0]));
  const Value extended = op_cast(b, t->inputs[0], DTYPE_UINT64);
  const Value bits = op_and(b, extended, op_integer(b, DTYPE_UINT64, (int64_t)mask));
  add_output(t, op_cast(b, op_unary(b, UNARY_COUNT_BITS, bits), DTYPE_UINT8));
}

// Neighbouring floats of one sign have neighbouring bits.
static void translate_next_after(Translation *t) {
  Builder *b = t->builder;
  const Value x = t->inputs[0], goal = t->inputs[1];
  const DType dtype = value_dtype(x), whole = dtype == DTYPE_FLOAT64 ? DTYPE_INT64 : DTYPE_INT32;
  if (dtype != DTYPE_FLOAT32 && dtype != DTYPE_FLOAT64) builder_check(b, fail_dtype(dtype));
  const Value sign_bit = op_integer(b, whole, whole == DTYPE_INT64 ? INT64_MIN : INT32_MIN);
  const Value bits = op_bitcast(b, x, whole), to = op_bitcast(b, goal, whole);
  const Value sign = op_and(b, to, sign_bit);
  const Value is_zero = op_equal(b, bits, op_and(b, bits, sign_bit));
  const Value from = op_select(b, is_zero, sign, bits);
  const Value grows = op_and(b, op_equal(b, op_and(b, from, sign_bit), sign), op_less(b, from, to));
  const Value step = op_select(b, grows, op_integer(b, whole, 1), op_integer(b, whole, -1));
  const Value next = op_bitcast(b, op_add(b, from, step), dtype);
  const Value arrives = op_or(b, op_equal(b, x, goal), op_unary(b, UNARY_IS_NAN, goal));
  const Value y = op_stop_gradient(
      b, op_select(b, arrives, goal, op_select(b, op_unary(b, UNARY_IS_NAN, x), x, next)));
  // It has x's gradient, wherever subtracting a zero that carries it cannot change y.
  const Value carrier = op_subtract(b, op_stop_gradient(b, x), x);
  const Value is_safe =
      op_and(b, op_unary(b, UNARY_IS_FINITE, x), op_binary_number(b, BINARY_NOT_EQUAL, y, 0));
  add_output(t, op_select(b, is_safe, op_subtract(b, y, carrier), y));
}

// Complex numbers --------------------------------------------------------------------------------

static void translate_complex(Translation *t) {
  add_output(t, op_complex(t->builder, t->inputs[0], t->inputs[1]));
}

static Value real_part(Builder *b, Value z) {
  return op_cast(b, z, real_dtype(value_dtype(z)));
}

static void translate_real(Translation *t) {
  add_output(t, real_part(t->builder, t->inputs[0]));
}

static void translate_angle(Translation *t) {
  Builder *b = t->builder;
  const Value imaginary = op_unary(b, UNARY_IMAGINARY, t->inputs[0]);
  add_output(t, op_binary(b, BINARY_ATAN2, imaginary, real_part(b, t->inputs[0])));
}

// Identities -------------------------------------------------------------------------------------

static void translate_stop_gradient(Translation *t) {
  add_output(t, op_stop_gradient(t->builder, t->inputs[0]));
}

static void translate_check_numerics(Translation *t) {
  Builder *b = t->builder;
  const Span note = attr_string(t, "message", "");
  const char *message = arena_format(
      &b->graph->module->arena, "The tensor holds NaN or an infinity.\n%.*s", BYTES_SHOWN(note));
  if (message == NULL) builder_check(b, fail_memory());
  add_output(t, op_require(b, t->inputs[0], op_unary(b, UNARY_IS_FINITE, t->inputs[0]), message));
}

#define UNARY(kind) translate_unary, 1, kind, ANY_RANK, .outputs = "y"
#define BINARY(kind) translate_binary, 2, kind, ANY_RANK, .outputs = "z"
#define TEST(kind) translate_unary, 1, kind, ANY_RANK, .outputs = "y:bool"
#define COMPARISON(kind) translate_binary, 2, kind, ANY_RANK, .outputs = "z:bool"

static const Translator TRANSLATORS[] = {
    {"Neg", UNARY(UNARY_NEGATE)},
    {"Abs", UNARY(UNARY_ABS)},
    {"Sign", UNARY(UNARY_SIGN)},
    {"Square", UNARY(UNARY_SQUARE)},
    {"Sqrt", UNARY(UNARY_SQRT)},
    {"Rsqrt", UNARY(UNARY_RSQRT)},
    {"Reciprocal", UNARY(UNARY_RECIPROCAL)},
    {"Inv", UNARY(UNARY_RECIPROCAL)},
    {"Floor", UNARY(UNARY_FLOOR)},
    {"Ceil", UNARY(UNARY_CEIL)},
    {"Round", UNARY(UNARY_ROUND)},
    {"Rint", UNARY(UNARY_ROUND)},
    {"Exp", UNARY(UNARY_EXP)},
    {"Expm1", UNARY(UNARY_EXPM1)},
    {"Log", UNARY(UNARY_LOG)},
    {"Log1p", UNARY(UNARY_LOG1P)},
    {"Sin", UNARY(UNARY_SIN)},
    {"Cos", UNARY(UNARY_COS)},
    {"Tan", UNARY(UNARY_TAN)},
    {"Asin", UNARY(UNARY_ASIN)},
    {"Acos", UNARY(UNARY_ACOS)},
    {"Atan", UNARY(UNARY_ATAN)},
    {"Sinh", UNARY(UNARY_SINH)},
    {"Cosh", UNARY(UNARY_COSH)},
    {"Asinh", UNARY(UNARY_ASINH)},
    {"Acosh", UNARY(UNARY_ACOSH)},
    {"Atanh", UNARY(UNARY_ATANH)},
    {"Erf", UNARY(UNARY_ERF)},
    {"Erfc", UNARY(UNARY_ERFC)},
    {"Erfinv", UNARY(UNARY_ERFINV)},
    {"Ndtri", UNARY(UNARY_NORMAL_QUANTILE)},
    {"Lgamma", UNARY(UNARY_LGAMMA)},
    {"Digamma", UNARY(UNARY_DIGAMMA)},
    {"BesselI0e", UNARY(UNARY_SCALED_BESSEL_I0)},
    {"BesselI1e", UNARY(UNARY_SCALED_BESSEL_I1)},
    {"BesselI0", translate_bessel, 1, UNARY_SCALED_BESSEL_I0, ANY_RANK},
    {"BesselI1", translate_bessel, 1, UNARY_SCALED_BESSEL_I1, ANY_RANK},
    {"BesselK0e", UNARY(UNARY_SCALED_BESSEL_K0)},
    {"BesselK1e", UNARY(UNARY_SCALED_BESSEL_K1)},
    {"BesselK0", translate_bessel, 1, UNARY_SCALED_BESSEL_K0, ANY_RANK},
    {"BesselK1", translate_bessel, 1, UNARY_SCALED_BESSEL_K1, ANY_RANK},
    {"BesselJ0", UNARY(UNARY_BESSEL_J0)},
    {"BesselJ1", UNARY(UNARY_BESSEL_J1)},
    {"BesselY0", UNARY(UNARY_BESSEL_Y0)},
    {"BesselY1", UNARY(UNARY_BESSEL_Y1)},
    {"Dawsn", UNARY(UNARY_DAWSON)},
    {"Expint", UNARY(UNARY_EXPONENTIAL_INTEGRAL)},
    {"FresnelCos", UNARY(UNARY_FRESNEL_COS)},
    {"FresnelSin", UNARY(UNARY_FRESNEL_SIN)},
    {"Spence", UNARY(UNARY_SPENCE)},

    {"Add", BINARY(BINARY_ADD)},
    {"AddV2", BINARY(BINARY_ADD)},
    {"AddN", translate_add_n, 1, .is_variadic = true, ANY_RANK},
    {"AccumulateNV2", translate_add_n, 1, .is_variadic = true, ANY_RANK, .hints = "shape"},
    {"Sub", BINARY(BINARY_SUBTRACT)},
    {"Mul", BINARY(BINARY_MULTIPLY)},
    {"Div", BINARY(BINARY_DIVIDE)},
    {"RealDiv", BINARY(BINARY_DIVIDE)},
    {"FloorDiv", BINARY(BINARY_FLOOR_DIVIDE)},
    {"TruncateDiv", translate_truncate_div, 2, ANY_RANK},
    {"Mod", BINARY(BINARY_REMAINDER)},
    {"TruncateMod", BINARY(BINARY_REMAINDER)},
    {"FloorMod", BINARY(BINARY_MODULO)},
    {"Pow", BINARY(BINARY_POWER)},
    {"Maximum", BINARY(BINARY_MAXIMUM)},
    {"Minimum", BINARY(BINARY_MINIMUM)},
    {"SquaredDifference", BINARY(BINARY_SQUARED_DIFFERENCE)},
    {"Atan2", BINARY(BINARY_ATAN2)},
    {"DivNoNan", translate_div_no_nan, 2, ANY_RANK},
    {"MulNoNan", translate_mul_no_nan, 2, ANY_RANK},
    {"Xdivy", translate_x_div_y, 2, ANY_RANK},
    {"Xlogy", translate_x_log_y, 2, UNARY_LOG, ANY_RANK},
    {"Xlog1py", translate_x_log_y, 2, UNARY_LOG1P, ANY_RANK},
    {"Igamma", BINARY(BINARY_LOWER_GAMMA)},
    {"Igammac", BINARY(BINARY_UPPER_GAMMA)},
    {"Polygamma", BINARY(BINARY_POLYGAMMA)},
    {"Zeta", BINARY(BINARY_ZETA)},
    {"Betainc", translate_betainc, 3, ANY_RANK},

    {"IsNan", TEST(UNARY_IS_NAN)},
    {"IsInf", TEST(UNARY_IS_INFINITE)},
    {"IsFinite", TEST(UNARY_IS_FINITE)},
    {"Equal", translate_equal, 2, BINARY_EQUAL, ANY_RANK, .outputs = "z:bool"},
    {"NotEqual", translate_equal, 2, BINARY_NOT_EQUAL, ANY_RANK, .outputs = "z:bool"},
    {"ApproximateEqual", translate_approximate_equal, 2, ANY_RANK, .outputs = "z:bool"},
    {"Less", COMPARISON(BINARY_LESS)},
    {"LessEqual", COMPARISON(BINARY_LESS_EQUAL)},
    {"Greater", COMPARISON(BINARY_GREATER)},
    {"GreaterEqual", COMPARISON(BINARY_GREATER_EQUAL)},
    {"LogicalNot", UNARY(UNARY_NOT)},
    {"LogicalAnd", BINARY(BINARY_AND)},
    {"LogicalOr", BINARY(BINARY_OR)},
    {"Select", translate_select, 3, .outputs = "output:@1"},
    {"SelectV2", translate_select_v2, 3, ANY_RANK, .outputs = "output:@1"},
    {"ClipByValue", translate_clip, 3, ANY_RANK},

    {"Invert", UNARY(UNARY_INVERT_BITS)},
    {"BitwiseAnd", BINARY(BINARY_AND)},
    {"BitwiseOr", BINARY(BINARY_OR)},
    {"BitwiseXor", BINARY(BINARY_XOR)},
    {"NextAfter", translate_next_after, .least_inputs = 2},
    {"LeftShift", translate_shift, 2, BINARY_SHIFT_LEFT, ANY_RANK},
    {"RightShift", translate_shift, 2, BINARY_SHIFT_RIGHT, ANY_RANK},
    {"PopulationCount", translate_population_count, 1, ANY_RANK, .outputs = "y:uint8"},

    {"Complex", translate_complex, 2, ANY_RANK, .outputs = "out:Tout=complex64"},
    {"Real", translate_real, 1, ANY_RANK, .outputs = "output:Tout=float32"},
    {"Imag", translate_unary, 1, UNARY_IMAGINARY, ANY_RANK, .outputs = "output:Tout=float32"},
    {"ComplexAbs", translate_unary, 1, UNARY_ABS, ANY_RANK, .outputs = "y:Tout=float32"},
    {"Angle", translate_angle, 1, ANY_RANK, .outputs = "output:Tout=float32"},
    {"Conj", UNARY(UNARY_CONJUGATE)},

    {"StopGradient", translate_stop_gradient, 1, ANY_RANK},
    {"PreventGradient", translate_stop_gradient, 1, ANY_RANK, .hints = "message"},
    {"CheckNumerics", translate_check_numerics, 1, ANY_RANK},
    {"CheckNumericsV2", translate_check_numerics, 1, ANY_RANK},
};

DEFINE_FAMILY(elementwise, TRANSLATORS);
