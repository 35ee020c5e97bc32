// Dense layers: matmuls and biases.
#include "ops/math/matmul.h"
#include "ops/core/basic.h"
#include "ops/math/einsum.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "tensorflow/translators.h"
#include "tensorflow/translators/layers.h"

typedef enum { PLAIN_MATMUL, FLOAT32_MATMUL } MatmulForm;

static void translate_matmul(Translation *t) {
  Builder *b = t->builder;
  Value operands[2];
  for (size_t i = 0; i < COUNT_OF(operands); i++) {
    builder_check(b, require_rank(value_type(t->inputs[i]), 2, "Each operand"));
    operands[i] =
        t->variant == FLOAT32_MATMUL ? op_cast(b, t->inputs[i], DTYPE_FLOAT32) : t->inputs[i];
  }
  const Value product = op_matmul(b, operands[0], operands[1], attr_bool(t, "transpose_a", false),
                                  attr_bool(t, "transpose_b", false));
  add_output(t, apply_fused_ops(t, product, false));
}

static void translate_batch_matmul(Translation *t) {
  Builder *b = t->builder;
  const bool adjoint[] = {attr_bool(t, "adj_x", false), attr_bool(t, "adj_y", false)};
  Value operands[2];
  for (size_t i = 0; i < COUNT_OF(operands); i++) {
    operands[i] = op_cast(b, t->inputs[i], attr_dtype(t, "Tout", value_dtype(t->inputs[i])));
    if (adjoint[i]) operands[i] = op_conjugate(b, operands[i]);
  }
  add_output(t, op_matmul(b, operands[0], operands[1], adjoint[0], adjoint[1]));
}

static void translate_einsum(Translation *t) {
  if (!attr_require(t, "equation")) return;
  add_output(t, op_einsum(t->builder, attr_string(t, "equation", ""), t->inputs, t->input_count));
}

static void translate_bias_add(Translation *t) {
  const Value bias = along_channels(t->builder, t->inputs[1], t->inputs[0], has_channels_first(t));
  add_output(t, op_add(t->builder, t->inputs[0], bias));
}

static void translate_bias_gradient(Translation *t) {
  const int32_t axis = resolve_axis(t, has_channels_first(t) ? 1 : -1, value_rank(t->inputs[0]));
  add_output(t, op_reduce(t->builder, REDUCE_SUM, t->inputs[0], ~AXIS_BIT(axis), false));
}

static const Translator TRANSLATORS[] = {
    {"MatMul", translate_matmul, 2, .hints = "grad_a grad_b"},
    {"SparseMatMul", translate_matmul, 2, FLOAT32_MATMUL, .outputs = "product:float32",
     .hints = "a_is_sparse b_is_sparse"},
    {"_FusedMatMul", translate_matmul, 2, .is_variadic = true,
     .hints = "num_args epsilon leakyrelu_alpha"},
    {"BatchMatMul", translate_batch_matmul, 2, .hints = "grad_x grad_y"},
    {"BatchMatMulV2", translate_batch_matmul, 2, .hints = "grad_x grad_y"},
    {"BatchMatMulV3", translate_batch_matmul, 2, .outputs = "output:Tout",
     .hints = "grad_x grad_y"},
    {"Einsum", translate_einsum, 1, .is_variadic = true},
    {"BiasAdd", translate_bias_add, .least_inputs = 2},
    {"BiasAddV1", translate_bias_add, .least_inputs = 2},
    {"BiasAddGrad", translate_bias_gradient, .least_inputs = 1},
};

DEFINE_FAMILY(matmul, TRANSLATORS);
