#include "training/crossentropy.h"

#include "ops/array/join.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "ops/math/matmul.h"
#include "ops/math/reduce.h"
#include "ops/nn/convolution.h"
#include "ops/nn/softmax.h"

// How far rounding may take a probability past 0 or 1.
#define SLACK 1e-3

// Logits ------------------------------------------------------------------------------------------

// The value before the reshapes and casts that it ends with.
static Value before_views(Value value) {
  for (;;) {
    const Op *op = value.node->op;
    if (op != &OP_RESHAPE && op != &OP_REGROUP && op != &OP_CAST) return value;
    value = value.node->inputs[0];
  }
}

static bool is_linear(Value value) {
  const Op *op = before_views(value).node->op;
  return op == &OP_MATMUL || op == &OP_CONVOLVE;
}

static bool seems_logits(Value y) {
  const Node *node = before_views(y).node;
  if (node->op == &OP_BINARY && *(const BinaryKind *)node->params == BINARY_ADD) {
    return is_linear(node->inputs[0]) || is_linear(node->inputs[1]);
  }
  return node->op == &OP_LOG_SOFTMAX || is_linear(y);
}

static bool is_sigmoid(const Node *node) {
  return node->op == &OP_UNARY && *(const UnaryKind *)node->params == UNARY_SIGMOID;
}

// Whether the loss of the activation's input is, exactly, the loss of its reshaped output `y`.
static bool inverts(const Loss *loss, Value activation, Value y) {
  const Node *node = activation.node;
  if (loss->kind == LOSS_BINARY_CROSSENTROPY || loss->kind == LOSS_BINARY_FOCAL_CROSSENTROPY) {
    return is_sigmoid(node);
  }
  return node->op == &OP_SOFTMAX && *(const int32_t *)node->params == value_rank(activation) - 1 &&
         loss->axes[0] == -1 && value_size(activation, -1) == value_size(y, -1);
}

Value find_logits(const Loss *loss, Value y) {
  // Keras takes them from a final activation of either kind, whichever the loss is.
  if (is_sigmoid(y.node) || y.node->op == &OP_SOFTMAX) return y.node->inputs[0];
  const Value last = before_views(y);
  return inverts(loss, last, y) ? last.node->inputs[0] : (Value){0};
}

static bool is_given_logits(const Loss *loss, Value y) {
  return loss->scores == SCORES_ARE_LOGITS ||
         (loss->scores == SCORES_BY_DEFAULT && seems_logits(y));
}

// It has no node if the prediction is only known as probabilities.
static Value logits_of(const Loss *loss, Prediction prediction) {
  if (prediction.logits.node != NULL) return prediction.logits;
  return is_given_logits(loss, prediction.value) ? prediction.value : (Value){0};
}

// Probabilities -----------------------------------------------------------------------------------

static Value checked(Builder *b, const Loss *loss, Value p) {
  if (!loss->checks_probabilities) return p;
  const Value distance = op_abs(b, op_binary_number(b, BINARY_SUBTRACT, p, 0.5));
  const Value is_outside = op_binary_number(b, BINARY_GREATER, distance, 0.5 + SLACK);
  return op_require(b, p, op_not(b, is_outside),
                    "The model's output is not between 0 and 1, so it is no probability.\n"
                    "If it is logits, give `from_logits = TRUE`.");
}

static Value clipped(Builder *b, Value p) {
  return op_clamp_numbers(b, p, LOSS_EPSILON, 1 - LOSS_EPSILON);
}

static Value class_sum(Builder *b, const Loss *loss, Value x, bool keeps_axis) {
  return op_reduce_axis(b, REDUCE_SUM, x, loss->axes[0], keeps_axis);
}

static Value distribution(Builder *b, const Loss *loss, Value p) {
  return clipped(b, op_divide_or_zero(b, p, class_sum(b, loss, p, true)));
}

static Value smoothed(Builder *b, const Loss *loss, Value target, Value class_count) {
  if (loss->label_smoothing == 0) return target;
  const DType dtype = value_dtype(target);
  const Value share =
      op_divide(b, op_scalar(b, dtype, loss->label_smoothing), op_cast(b, class_count, dtype));
  return op_add(b, op_binary_number(b, BINARY_MULTIPLY, target, 1 - loss->label_smoothing), share);
}

// Less for an example that already gets a high probability `p`.
static Value focal_factor(Builder *b, const Loss *loss, Value p) {
  return op_binary_number(b, BINARY_POWER, op_one_minus(b, p), loss->gamma);
}

// Two classes -------------------------------------------------------------------------------------

// `yes` where the target is 1, and `no` where it is 0.
static Value blend(Builder *b, Value target, Value yes, Value no) {
  return op_add(b, op_multiply(b, target, yes), op_multiply(b, op_one_minus(b, target), no));
}

static Value log_loss(Builder *b, const Loss *loss, Value target, Prediction prediction) {
  const Value logits = logits_of(loss, prediction);
  if (logits.node != NULL) {
    return op_subtract(b, op_unary(b, UNARY_SOFTPLUS, logits), op_multiply(b, logits, target));
  }
  const Value p = clipped(b, checked(b, loss, prediction.value));
  // Keras 2 guards the logarithms once more.
  const double guard = loss->follows_keras2 ? LOSS_EPSILON : 0;
  const Value yes = op_binary_number(b, BINARY_ADD, p, guard);
  const Value no = op_subtract(b, op_scalar(b, value_dtype(p), 1 + guard), p);
  return op_negate(b, blend(b, target, op_log(b, yes), op_log(b, no)));
}

Value binary_crossentropy(Builder *b, const Loss *loss, Value target, Prediction prediction) {
  return log_loss(b, loss, smoothed(b, loss, target, op_integer(b, DTYPE_INT64, 2)), prediction);
}

Value binary_focal_crossentropy(Builder *b, const Loss *loss, Value target, Prediction prediction) {
  target = smoothed(b, loss, target, op_integer(b, DTYPE_INT64, 2));
  Value p = prediction.value;
  if (is_given_logits(loss, p)) {
    if (!loss->follows_keras2) prediction.logits = p;
    p = op_sigmoid(b, p);
  }
  const Value factor = focal_factor(b, loss, blend(b, target, p, op_one_minus(b, p)));
  const Value losses = op_multiply(b, factor, log_loss(b, loss, target, prediction));
  if (!loss->apply_class_balancing) return losses;
  const Value alpha = op_scalar(b, value_dtype(p), loss->alpha[0]);
  return op_multiply(b, blend(b, target, alpha, op_one_minus(b, alpha)), losses);
}

// Several classes ---------------------------------------------------------------------------------

// TensorFlow takes the gradient to be softmax - target, even where the target does not sum to 1.
// So the loss is held fixed, and that slope is attached through a term whose value is 0.
static Value softmax_crossentropy(Builder *b, const Loss *loss, Value target, Value logits) {
  const Value fixed = op_stop_gradient(b, logits);
  const Value logs = op_log_softmax(b, fixed, loss->axes[0]);
  const Value slope = op_subtract(b, op_exp(b, logs), target);
  const Value zeros = op_multiply(b, slope, op_subtract(b, logits, fixed));
  return class_sum(b, loss, op_subtract(b, zeros, op_multiply(b, target, logs)), false);
}

Value categorical_crossentropy(Builder *b, const Loss *loss, Value target, Prediction prediction) {
  const int32_t counted_axis = loss->follows_keras2 ? loss->axes[0] : -1;
  target = smoothed(b, loss, target, op_size_of(b, target, counted_axis));
  const Value logits = logits_of(loss, prediction);
  if (logits.node != NULL) return softmax_crossentropy(b, loss, target, logits);
  const Value logs = op_log(b, distribution(b, loss, checked(b, loss, prediction.value)));
  return op_negate(b, class_sum(b, loss, op_multiply(b, target, logs), false));
}

static Value class_weights(Builder *b, const Loss *loss, DType dtype) {
  Value *weights = BUILDER_NEW(b, Value, loss->alpha_count);
  if (weights == NULL) return harmless_value();
  for (int32_t i = 0; i < loss->alpha_count; i++) {
    weights[i] = op_expand(b, op_scalar(b, dtype, loss->alpha[i]), 0);
  }
  return op_concat(b, weights, loss->alpha_count, 0);
}

Value categorical_focal_crossentropy(Builder *b, const Loss *loss, Value target,
                                     Prediction prediction) {
  target = smoothed(b, loss, target, op_size_of(b, target, -1));
  if (!loss->follows_keras2) prediction.logits = (Value){0};
  const Value logits = logits_of(loss, prediction);
  const Value p = distribution(b, loss,
                               logits.node != NULL ? op_softmax(b, logits, loss->axes[0])
                                                   : checked(b, loss, prediction.value));
  const Value weights =
      op_multiply(b, focal_factor(b, loss, p), class_weights(b, loss, value_dtype(p)));
  const Value terms = op_multiply(b, weights, op_multiply(b, target, op_log(b, p)));
  return op_negate(b, class_sum(b, loss, terms, false));
}

Value class_log_probabilities(Builder *b, const Loss *loss, Prediction prediction) {
  // Keras 3 blanks the ignored rows of the prediction, and so loses sight of its activation.
  if (loss->ignores_class && !loss->follows_keras2) prediction.logits = (Value){0};
  Value logits = logits_of(loss, prediction);
  if (logits.node == NULL) logits = op_log(b, clipped(b, checked(b, loss, prediction.value)));
  return op_log_softmax(b, logits, loss->axes[0]);
}
