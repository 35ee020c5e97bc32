// Softmax, and the losses that are single ops.
#include "ops/array/gather.h"
#include "ops/array/layout.h"
#include "ops/array/search.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "ops/nn/softmax.h"
#include "tensorflow/translators.h"

static void translate_softmax(Translation *t) {
  add_output(t, op_softmax(t->builder, t->inputs[0], -1));
}

static void translate_log_softmax(Translation *t) {
  add_output(t, op_log_softmax(t->builder, t->inputs[0], -1));
}

static void add_loss_and_backprop(Translation *t, Value likelihood, Value logits, Value labels) {
  Builder *b = t->builder;
  const DType dtype = value_dtype(t->inputs[0]);
  builder_check(b, require_rank(value_type(logits), 2, "The logits"));
  add_output(t, op_cast(b, op_negate(b, likelihood), dtype));
  add_output(t, op_cast(b, op_subtract(b, op_softmax(b, logits, -1), labels), dtype));
}

// Zero, with a gradient. TensorFlow's gradient of the loss is always the softmax less the labels,
// which is the true one only if they sum to 1, and this makes up the difference.
static Value gradient_correction(Builder *b, Value logits, Value labels) {
  const Value excess =
      op_binary_number(b, BINARY_SUBTRACT, op_reduce_axis(b, REDUCE_SUM, labels, -1, false), 1);
  const Value log_sum = op_log_sum_exp(b, logits, AXIS_BIT(1), false);
  const Value zero = op_multiply(b, excess, op_subtract(b, log_sum, op_stop_gradient(b, log_sum)));
  return op_zero_where_zero(b, op_unary(b, UNARY_IS_FINITE, zero), zero);
}

static void translate_cross_entropy(Translation *t) {
  Builder *b = t->builder;
  const Value labels = op_widen(b, t->inputs[1]);
  Value logits = op_widen(b, t->inputs[0]);
  if (!shape_is_known(value_shape(logits)) ||
      !shape_equal(value_shape(logits), value_shape(labels))) {
    logits = op_add(b, logits, op_zeros_like(b, labels));
  }
  const Value terms = op_multiply(b, labels, op_log_softmax(b, logits, -1));
  const Value likelihood = op_reduce_axis(b, REDUCE_SUM, terms, -1, false);
  const Value correction = gradient_correction(b, logits, op_broadcast_like(b, labels, logits));
  add_loss_and_backprop(t, op_add(b, likelihood, correction), logits, labels);
}

static void translate_sparse_cross_entropy(Translation *t) {
  Builder *b = t->builder;
  const Value logits = op_widen(b, t->inputs[0]), classes = t->inputs[1];
  builder_check(b, require_rank(value_type(classes), 1, "The labels"));
  const Value likelihood =
      op_gather(b, op_log_softmax(b, logits, -1), classes, (Indexing){.axis = 1, .batch_rank = 1});
  const Value on = op_scalar(b, value_dtype(logits), 1), off = op_zero(b, value_dtype(logits));
  add_loss_and_backprop(t, likelihood, logits,
                        op_one_hot(b, classes, op_size_of(b, logits, -1), on, off, -1));
}

static void translate_l2_loss(Translation *t) {
  Builder *b = t->builder;
  const Value sum = op_reduce_all(b, REDUCE_SUM, op_square(b, op_widen(b, t->inputs[0])));
  add_output(t,
             op_cast(b, op_binary_number(b, BINARY_MULTIPLY, sum, 0.5), value_dtype(t->inputs[0])));
}

static const Translator TRANSLATORS[] = {
    {"Softmax", translate_softmax, .least_inputs = 1},
    {"LogSoftmax", translate_log_softmax, .least_inputs = 1},
    {"SoftmaxCrossEntropyWithLogits", translate_cross_entropy, 2, .outputs = "loss backprop"},
    {"SparseSoftmaxCrossEntropyWithLogits", translate_sparse_cross_entropy, 2,
     .outputs = "loss backprop"},
    {"L2Loss", translate_l2_loss, .least_inputs = 1},
};

DEFINE_FAMILY(losses, TRANSLATORS);
