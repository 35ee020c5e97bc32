// Gradients of Fourier transforms, each of which is a multiple of the transform back.
#include "ops/math/fourier.h"

#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/math/scan.h"
#include "training/rule.h"

// Cuts the last axis, or pads it with zeros, to the shape of `like`.
static Value fit_length(Builder *b, Value x, Value like) {
  const int32_t last = value_rank(x) - 1;
  const Value longer = op_concat(b, (const Value[]){x, op_zeros_like(b, like)}, 2, last);
  return op_slice_between(b, longer, last, op_integer(b, DTYPE_INT64, 0),
                          op_size_of(b, like, last));
}

// A real signal holds each frequency twice, but for the first and the middle one.
static Value frequency_weights(Builder *b, int64_t length, DType dtype) {
  const Value frequencies = op_iota(b, op_integer(b, DTYPE_INT64, length / 2 + 1));
  const Value doubled = op_binary_number(b, BINARY_MULTIPLY, frequencies, 2);
  const Value remainders = op_binary_number(b, BINARY_MODULO, doubled, (double)length);
  const Value is_single = op_binary_number(b, BINARY_EQUAL, remainders, 0);
  return op_select(b, is_single, op_scalar(b, dtype, 1 / (double)length),
                   op_scalar(b, dtype, 2 / (double)length));
}

static void fourier_rule(const Backward *r) {
  Builder *b = r->builder;
  const FourierParams *params = r->node->params;
  const Value x = r->inputs[0], g = r->gradients[0];
  Value term;
  if (params->kind == FOURIER_TO_REAL) {
    term = op_fourier(b, g, FOURIER_FROM_REAL, params->length);
    term = op_multiply(b, term, frequency_weights(b, params->length, value_dtype(term)));
  } else {
    const bool is_inverse = params->kind == FOURIER_INVERSE;
    term = op_fourier(b, g, is_inverse ? FOURIER_FORWARD : FOURIER_INVERSE, params->length);
    const Value length = op_cast(b, op_size_of(b, term, -1), value_dtype(term));
    term = op_binary(b, is_inverse ? BINARY_DIVIDE : BINARY_MULTIPLY, term, length);
  }
  GIVE(r, 0, fit_length(b, op_cast(b, term, value_dtype(x)), x));
}

const GradientRuleEntry FOURIER_RULES[] = {{&OP_FOURIER, fourier_rule}, {0}};
