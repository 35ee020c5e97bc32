// Activations, and the ops with which TensorFlow's own training graphs take their gradients.
#include "lowering/attributes.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "tensorflow/translators.h"

static void translate_activation(Translation *t) {
  add_output(t, op_unary(t->builder, (UnaryKind)t->variant, t->inputs[0]));
}

static double leak(Translation *t) {
  return attr_float(t, "alpha", 0.2F);
}

static void translate_leaky_relu(Translation *t) {
  add_output(t, op_binary_number(t->builder, BINARY_LEAKY_RELU, t->inputs[0], leak(t)));
}

// Gradients whose inputs are the incoming gradient, and the activation's input or output ---------

static void translate_relu_grad(Translation *t) {
  add_output(t, op_binary(t->builder, BINARY_RELU_GRADIENT, t->inputs[0], t->inputs[1]));
}

static void translate_relu6_grad(Translation *t) {
  Builder *b = t->builder;
  const Value x = t->inputs[1], six = op_scalar(b, value_dtype(x), 6);
  const Value room = op_subtract(b, six, op_minimum(b, x, six));
  const Value if_positive = op_binary(b, BINARY_RELU_GRADIENT, t->inputs[0], x);
  add_output(t, op_binary(b, BINARY_RELU_GRADIENT, if_positive, room));
}

static void translate_leaky_relu_grad(Translation *t) {
  Builder *b = t->builder;
  const Value is_positive = op_binary_number(b, BINARY_GREATER, t->inputs[1], 0);
  const Value leaked = op_binary_number(b, BINARY_MULTIPLY, t->inputs[0], leak(t));
  add_output(t, op_select(b, is_positive, t->inputs[0], leaked));
}

static void translate_elu_grad(Translation *t) {
  Builder *b = t->builder;
  const double scale = t->variant == UNARY_SELU ? SELU_SCALE : 1;
  const double depth = t->variant == UNARY_SELU ? SELU_SCALE * SELU_ALPHA : 1;
  const Value y = t->inputs[1], is_negative = op_binary_number(b, BINARY_LESS, y, 0);
  const Value below = op_binary_number(b, BINARY_ADD, y, depth);
  const Value slope = op_select(b, is_negative, below, op_scalar(b, value_dtype(y), scale));
  add_output(t, op_multiply(b, t->inputs[0], slope));
}

static void translate_softplus_grad(Translation *t) {
  add_output(t, op_multiply(t->builder, t->inputs[0], op_sigmoid(t->builder, t->inputs[1])));
}

static void translate_softsign_grad(Translation *t) {
  Builder *b = t->builder;
  const Value divisor = op_binary_number(b, BINARY_ADD, op_abs(b, t->inputs[1]), 1);
  add_output(t, op_divide(b, t->inputs[0], op_square(b, divisor)));
}

// Gradients whose inputs are the function's output, and the incoming gradient --------------------

static Value slope_at_output(Builder *b, UnaryKind kind, Value y) {
  const Value one = op_scalar(b, value_dtype(y), 1);
  switch (kind) {
  case UNARY_TANH: return op_subtract(b, one, op_square(b, y));
  case UNARY_SIGMOID: return op_multiply(b, y, op_subtract(b, one, y));
  case UNARY_SQRT: return op_divide(b, op_scalar(b, value_dtype(y), 0.5), y);
  case UNARY_RSQRT:
    return op_binary_number(b, BINARY_MULTIPLY, op_multiply(b, op_square(b, y), y), -0.5);
  default: return op_negate(b, op_square(b, y));
  }
}

static void translate_output_grad(Translation *t) {
  Builder *b = t->builder;
  // TensorFlow's graphs conjugate y themselves for these two.
  const bool is_conjugated = t->variant == UNARY_TANH || t->variant == UNARY_SIGMOID;
  const Value y = is_conjugated ? t->inputs[0] : op_conjugate(b, t->inputs[0]);
  add_output(t, op_multiply(b, t->inputs[1], slope_at_output(b, (UnaryKind)t->variant, y)));
}

static const Translator TRANSLATORS[] = {
    {"Relu", translate_activation, 1, UNARY_RELU, ANY_RANK},
    {"Relu6", translate_activation, 1, UNARY_RELU6, ANY_RANK},
    {"LeakyRelu", translate_leaky_relu, 1, ANY_RANK},
    {"Elu", translate_activation, 1, UNARY_ELU, ANY_RANK},
    {"Selu", translate_activation, 1, UNARY_SELU, ANY_RANK},
    {"Softplus", translate_activation, 1, UNARY_SOFTPLUS, ANY_RANK},
    {"Softsign", translate_activation, 1, UNARY_SOFTSIGN, ANY_RANK},
    {"Sigmoid", translate_activation, 1, UNARY_SIGMOID, ANY_RANK},
    {"Tanh", translate_activation, 1, UNARY_TANH, ANY_RANK},
    {"ReluGrad", translate_relu_grad, 2, ANY_RANK},
    {"Relu6Grad", translate_relu6_grad, 2, ANY_RANK},
    {"LeakyReluGrad", translate_leaky_relu_grad, 2, ANY_RANK},
    {"EluGrad", translate_elu_grad, 2, UNARY_ELU, ANY_RANK},
    {"SeluGrad", translate_elu_grad, 2, UNARY_SELU, ANY_RANK},
    {"SoftplusGrad", translate_softplus_grad, 2, ANY_RANK},
    {"SoftsignGrad", translate_softsign_grad, 2, ANY_RANK},
    {"SigmoidGrad", translate_output_grad, 2, UNARY_SIGMOID, ANY_RANK},
    {"TanhGrad", translate_output_grad, 2, UNARY_TANH, ANY_RANK},
    {"SqrtGrad", translate_output_grad, 2, UNARY_SQRT, ANY_RANK},
    {"RsqrtGrad", translate_output_grad, 2, UNARY_RSQRT, ANY_RANK},
    {"ReciprocalGrad", translate_output_grad, 2, UNARY_RECIPROCAL, ANY_RANK},
    {"InvGrad", translate_output_grad, 2, UNARY_RECIPROCAL, ANY_RANK},
};

DEFINE_FAMILY(activations, TRANSLATORS);
