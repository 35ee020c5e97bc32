#include "ops/math/special.h"

#include <float.h>

#include "ops/math/numbers.h"

enum { MOST_TERMS = 2000, REFINEMENTS = 4 };

// B(2), B(4), ...: the coefficients of Euler-Maclaurin sums, which start at ASYMPTOTIC_START.
static const double BERNOULLI[] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                   5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};
static const double ASYMPTOTIC_START = 12;

static bool is_pole(double x) {
  return x <= 0 && x == floor(x);
}

double log_add_exp(double x, double y) {
  if (x == y) return x + log(2);
  return (x > y ? x : y) + log1p(exp(-fabs(x - y)));
}

// Gamma functions --------------------------------------------------------------------------------

static double log_gamma_of_positive(double x) {
  if (x < 1) return log(tgamma(x + 1)) - log(x);
  if (x < 100) return log(tgamma(x));
  const double inverse = 1 / (x * x);
  const double correction = (1.0 / 12 - inverse * (1.0 / 360 - inverse / 1260)) / x;
  return (x - 0.5) * log(x) - x + log(2 * PI) / 2 + correction;
}

// lgamma() writes the global `signgam`.
double log_gamma(double x) {
  if (isinf(x) || is_pole(x)) return INFINITY;
  if (x > 0) return log_gamma_of_positive(x);
  return log(PI) - log(fabs(sin(PI * (x - rint(x))))) - log_gamma_of_positive(1 - x);
}

double digamma(double x) {
  if (is_pole(x)) return NAN;
  double sum = 0;
  if (x < 0) {
    sum = -PI / tan(PI * (x - rint(x)));
    x = 1 - x;
  }
  while (x < ASYMPTOTIC_START) {
    sum -= 1 / x;
    x += 1;
  }
  double power = 1;
  for (size_t k = 0; k < COUNT_OF(BERNOULLI); k++) {
    power /= x * x;
    sum -= BERNOULLI[k] * power / (double)(2 * k + 2);
  }
  return sum + log(x) - 0.5 / x;
}

double hurwitz_zeta(double power, double start) {
  if (power == 1) return INFINITY;
  if (!(power > 1)) return NAN;
  if (is_pole(start)) return fmod(power, 2) == 0 ? INFINITY : NAN;
  if (!(start > -MOST_TERMS) || (start < 0 && power != floor(power))) return NAN;
  double sum = 0;
  for (int32_t k = 0; k < ASYMPTOTIC_START || start < ASYMPTOTIC_START; k++) {
    sum += pow(start, -power);
    start += 1;
  }
  const double last = pow(start, -power);
  if (last == 0) return sum;
  sum += last * (start / (power - 1) + 0.5);
  double term = last * power / (2 * start);
  for (size_t k = 0; k < COUNT_OF(BERNOULLI); k++) {
    const double order = (double)(2 * k + 2);
    sum += BERNOULLI[k] * term;
    term *= (power + order - 1) * (power + order) / ((order + 1) * (order + 2) * start * start);
  }
  return sum;
}

double polygamma(double order, double x) {
  if (order < 0 || order != floor(order)) return NAN;
  if (order == 0) return digamma(x);
  return (fmod(order, 2) == 0 ? -1 : 1) * tgamma(order + 1) * hurwitz_zeta(order + 1, x);
}

// Incomplete integrals ---------------------------------------------------------------------------

// A continued fraction, evaluated from the front by Lentz's method.
typedef struct {
  double value, numerator_ratio, denominator_ratio;
} Fraction;

static double away_from_zero(double x) {
  return fabs(x) < 1e-300 ? 1e-300 : x;
}

// Appends `a / (b + ...)`, and tells whether that still changed the value.
static bool fraction_extend(Fraction *fraction, double a, double b) {
  fraction->numerator_ratio = away_from_zero(b + a / fraction->numerator_ratio);
  fraction->denominator_ratio = 1 / away_from_zero(b + a * fraction->denominator_ratio);
  const double change = fraction->numerator_ratio * fraction->denominator_ratio;
  fraction->value *= change;
  return fabs(change - 1) > DBL_EPSILON;
}

// The lower integral where x < shape + 1, and the upper one elsewhere: whichever converges faster.
static double gamma_tail(double shape, double x) {
  if (isinf(x) || isinf(shape)) return isinf(x) && isinf(shape) ? NAN : 0;
  const double scale = exp(shape * log(x) - x - log_gamma(shape));
  if (x < shape + 1) {
    double term = 1 / shape, sum = term;
    for (int32_t k = 1; k < MOST_TERMS && term > sum * DBL_EPSILON; k++) {
      term *= x / (shape + k);
      sum += term;
    }
    return scale * sum;
  }
  Fraction fraction = {x + 1 - shape, x + 1 - shape, 0};
  for (int32_t k = 1; k < MOST_TERMS; k++) {
    if (!fraction_extend(&fraction, k * (shape - k), x + 2 * k + 1 - shape)) break;
  }
  return scale / fraction.value;
}

double lower_gamma(double shape, double x) {
  if (x == 0) return 0;
  if (!(x > 0 && shape > 0)) return NAN;
  return x < shape + 1 ? gamma_tail(shape, x) : 1 - gamma_tail(shape, x);
}

double upper_gamma(double shape, double x) {
  if (!(x >= 0 && shape > 0)) return NAN;
  return x < shape + 1 ? 1 - gamma_tail(shape, x) : gamma_tail(shape, x);
}

static double beta_tail(double a, double b, double x) {
  Fraction fraction = {1, 1, 0};
  for (int32_t k = 0; k < MOST_TERMS; k++) {
    const double at = a + 2 * k;
    fraction_extend(&fraction, -(a + k) * (a + b + k) * x / (at * (at + 1)), 1);
    if (!fraction_extend(&fraction, (k + 1) * (b - k - 1) * x / ((at + 1) * (at + 2)), 1)) break;
  }
  const double log_beta = log_gamma(a) + log_gamma(b) - log_gamma(a + b);
  return exp(a * log(x) + b * log1p(-x) - log_beta) / (a * fraction.value);
}

double incomplete_beta(double a, double b, double x) {
  if (!(a > 0 && b > 0 && x >= 0 && x <= 1)) return NAN;
  if (x == 0 || x == 1) return x;
  return x < (a + 1) / (a + b + 2) ? beta_tail(a, b, x) : 1 - beta_tail(b, a, 1 - x);
}

// The normal distribution ------------------------------------------------------------------------

// Formula 26.2.22 of Abramowitz and Stegun, refined by Halley's method.
static double lower_quantile(double probability) {
  if (probability == 0) return -INFINITY;
  const double t = sqrt(-2 * log(probability));
  double x = (2.30753 + 0.27061 * t) / (1 + t * (0.99229 + 0.04481 * t)) - t;
  for (int32_t i = 0; i < REFINEMENTS; i++) {
    const double density = exp(-x * x / 2) / sqrt(2 * PI);
    const double step = (erfc(-x / SQRT_2) / 2 - probability) / density;
    x -= step / (1 + x * step / 2);
  }
  return x;
}

double normal_quantile(double probability) {
  if (probability == 0.5) return 0;
  return probability < 0.5 ? lower_quantile(probability) : -lower_quantile(1 - probability);
}

double inverse_erf(double y) {
  if (!(fabs(y) < 0.25)) return copysign(normal_quantile((1 - fabs(y)) / 2) / SQRT_2, y);
  double x = y * sqrt(PI) / 2;
  for (int32_t i = 0; i < REFINEMENTS; i++) x -= (erf(x) - y) * exp(x * x) * sqrt(PI) / 2;
  return x;
}

// Bessel functions -------------------------------------------------------------------------------

// The power series, or for a large x the asymptotic one.
static double scaled_bessel(int32_t order, double x) {
  const bool is_small = x < 30;
  double term = is_small ? exp(-x) * pow(x / 2, order) : 1 / sqrt(2 * PI * x), sum = term;
  for (int32_t k = 1; k < MOST_TERMS && fabs(term) > sum * DBL_EPSILON; k++) {
    term *= is_small ? x * x / (4.0 * k * (k + order))
                     : ((2.0 * k - 1) * (2.0 * k - 1) - 4 * order * order) / (8 * x * k);
    sum += term;
  }
  return sum;
}

double scaled_bessel_i0(double x) {
  return scaled_bessel(0, fabs(x));
}

double scaled_bessel_i1(double x) {
  return copysign(scaled_bessel(1, fabs(x)), x);
}

// The trapezoid rule on exp(x - x cosh(t)) cosh(order t), whose error falls exponentially.
static double scaled_bessel_k(int32_t order, double x) {
  if (!(x > 0)) return x <= 0 ? INFINITY : NAN;
  if (isinf(x)) return 0;
  const double step = fmin(0.2, 0.5 / sqrt(x));
  double sum = 0.5, term = 1;
  for (int32_t k = 1; term > sum * DBL_EPSILON; k++) {
    const double half = sinh(k * step / 2);
    term = exp(-2 * x * half * half) * cosh(order * k * step);
    sum += term;
  }
  return sum * step;
}

double scaled_bessel_k0(double x) {
  return scaled_bessel_k(0, x);
}

double scaled_bessel_k1(double x) {
  return scaled_bessel_k(1, x);
}

// Other integrals --------------------------------------------------------------------------------

// From here on, an asymptotic series in 1 / x reaches full precision within as many terms.
enum { FAR = 40 };

// The sum of x^k / (k! (k + offset)), from k = 1.
static Complex integrated_exponential(Complex x, double offset) {
  Complex power = 1, sum = 0;
  for (int32_t k = 1; k < 4 * FAR; k++) {
    power *= x / k;
    sum += power / (k + offset);
  }
  return sum;
}

// 1 + start / x + start (start + 1) / x^2 + ...
static double rising_series(double start, double x) {
  double sum = 1;
  for (int32_t k = FAR - 1; k >= 0; k--) sum = 1 + sum * (start + k) / x;
  return sum;
}

double dawson(double x) {
  if (x * x > FAR) return rising_series(0.5, x * x) / (2 * x);
  return x * exp(-x * x) * (1 + creal(integrated_exponential(x * x, 0.5)) / 2);
}

double exponential_integral(double x) {
  const double euler = 0.57721566490153286061;
  if (x > FAR) return exp(x) / x * rising_series(1, x);
  return euler + log(x) + creal(integrated_exponential(x, 0));
}

// The integral of exp(i pi t^2 / 2): a power series, or Laplace's continued fraction for erfc.
static Complex fresnel(double x) {
  const Complex exponent = complex_of(0, PI * x * x / 2);
  if (!(fabs(x) > 2)) return x * (1 + integrated_exponential(exponent, 0.5) / 2);
  const Complex limit = complex_of(0.5, 0.5) * copysign(1, x);
  if (isinf(cimag(exponent))) return limit;
  const Complex z = complex_of(1, -1) * sqrt(PI) * fabs(x) / 2;
  Complex fraction = z;
  for (int32_t k = 2 * FAR; k > 0; k--) fraction = z + k / (2 * fraction);
  return limit * (1 - cexp(exponent) / (sqrt(PI) * fraction));
}

double fresnel_cos(double x) {
  return creal(fresnel(x));
}

double fresnel_sin(double x) {
  return cimag(fresnel(x));
}

// For x from 0 to 1 / 2.
static double dilogarithm(double x) {
  double sum = 0;
  for (int32_t k = DBL_MANT_DIG; k > 0; k--) sum = x * (sum + 1.0 / (k * k));
  return sum;
}

double spence(double x) {
  if (x > 1) return -spence(1 / x) - log(x) * log(x) / 2;
  if (x == 0) return PI * PI / 6;
  return x >= 0.5 ? dilogarithm(1 - x) : PI * PI / 6 - log(x) * log1p(-x) - dilogarithm(x);
}
