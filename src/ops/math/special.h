// Special functions that the C library lacks, or has in a form that threads cannot share. Outside
// their domains they give what TensorFlow gives.
#ifndef THAW_OPS_MATH_SPECIAL_H
#define THAW_OPS_MATH_SPECIAL_H

double log_add_exp(double x, double y);

double log_gamma(double x); // Of the absolute value.
double digamma(double x);
double polygamma(double order, double x);
double hurwitz_zeta(double power, double start);

// Regularized.
double lower_gamma(double shape, double x);
double upper_gamma(double shape, double x);
double incomplete_beta(double a, double b, double x);

double normal_quantile(double probability);
double inverse_erf(double y);

// Times exp(-abs(x)).
double scaled_bessel_i0(double x);
double scaled_bessel_i1(double x);
// Times exp(x).
double scaled_bessel_k0(double x);
double scaled_bessel_k1(double x);

double dawson(double x);
double exponential_integral(double x); // Ei, of a number that is not negative.
double fresnel_cos(double x);
double fresnel_sin(double x);
double spence(double x); // The dilogarithm of 1 - x.

#endif
