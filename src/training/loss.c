#include "training/loss.h"

#include "ops/basic.h"
#include "ops/convolution.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/identity.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/shapes.h"
#include "ops/softmax.h"

// Keras keeps probabilities this far from 0 and 1.
#define EPSILON 1e-7
// How far rounding may take a probability past 0 or 1.
#define SLACK 1e-3

static Shape without_units(const Shape *shape) {
  Shape kept = SCALAR_SHAPE;
  for (int32_t i = 0; i < shape->rank; i++) {
    if (shape->dims[i] != 1) kept.dims[kept.rank++] = shape->dims[i];
  }
  return kept;
}

// Gives the target the prediction's first `rank` axes. Broadcasting would hide a mistake.
static Value align(Builder *b, Value target, Value prediction, int32_t rank) {
  Shape wanted = *value_shape(prediction);
  wanted.rank = rank;
  const Shape given = without_units(value_shape(target)), needed = without_units(&wanted);
  if (shape_is_known(&wanted) && !shape_equal(&given, &needed)) {
    return builder_fail(b, ERROR_SHAPE, "A batch of `y` has shape %s, where the loss needs %s.",
                        shape_text(value_shape(target)).text, shape_text(&wanted).text);
  }
  return op_reshape(b, target, op_sizes_of(b, prediction, 0, rank));
}

// The value before the reshapes and casts that it ends with.
static Value before_views(Value value) {
  for (;;) {
    const Op *op = value.node->op;
    if (op != &OP_RESHAPE && op != &OP_REGROUP && op != &OP_CAST) return value;
    value = value.node->inputs[0];
  }
}

static bool is_product(Value value) {
  const Op *op = before_views(value).node->op;
  return op == &OP_MATMUL || op == &OP_CONVOLVE;
}

static bool seems_logits(Value prediction) {
  const Node *node = before_views(prediction).node;
  if (node->op == &OP_BINARY && *(const BinaryKind *)node->params == BINARY_ADD) {
    return is_product(node->inputs[0]) || is_product(node->inputs[1]);
  }
  return node->op == &OP_LOG_SOFTMAX || is_product(prediction);
}

static bool is_activation_for(LossKind kind, Value value, Value prediction) {
  const Node *node = value.node;
  if (kind == LOSS_BINARY_CROSSENTROPY) {
    return node->op == &OP_UNARY && *(const UnaryKind *)node->params == UNARY_SIGMOID;
  }
  return node->op == &OP_SOFTMAX && *(const int32_t *)node->params == value_rank(value) - 1 &&
         value_size(value, -1) == value_size(prediction, -1);
}

// The logits, if the prediction is them or was made from them. If not, it has no node.
static Value find_logits(Builder *b, const Loss *loss, Value prediction) {
  if (loss->scores == SCORES_ARE_LOGITS) return prediction;
  const Value last = before_views(prediction);
  if (is_activation_for(loss->kind, last, prediction)) {
    const Value logits = op_reshape_like(b, last.node->inputs[0], prediction);
    return op_cast(b, logits, value_dtype(prediction));
  }
  return loss->scores == SCORES_BY_DEFAULT && seems_logits(prediction) ? prediction : (Value){0};
}

static Value require_probabilities(Builder *b, Value prediction) {
  const Value distance = op_abs(b, op_binary_number(b, BINARY_SUBTRACT, prediction, 0.5));
  const Value is_outside = op_binary_number(b, BINARY_GREATER, distance, 0.5 + SLACK);
  return op_require(b, prediction, op_not(b, is_outside),
                    "The model's output is not between 0 and 1, so it is no probability.\n"
                    "If it is logits, give `from_logits = TRUE`.");
}

static Value clipped(Builder *b, Value probabilities) {
  return op_clamp_numbers(b, probabilities, EPSILON, 1 - EPSILON);
}

static Value binary_crossentropy(Builder *b, const Loss *loss, Value target, Value prediction) {
  Value logits = find_logits(b, loss, prediction);
  if (logits.node == NULL) {
    const Value p = clipped(b, require_probabilities(b, prediction));
    logits = op_subtract(b, op_log(b, p), op_unary(b, UNARY_LOG1P, op_negate(b, p)));
  }
  return op_subtract(b, op_unary(b, UNARY_SOFTPLUS, logits), op_multiply(b, logits, target));
}

static Value log_probabilities(Builder *b, const Loss *loss, Value prediction) {
  const Value logits = find_logits(b, loss, prediction);
  if (logits.node != NULL) return op_log_softmax(b, logits, -1);
  const Value p = require_probabilities(b, prediction);
  // Keras scales them to a sum of 1 after it clips them for one loss, and before for the other.
  if (loss->kind == LOSS_SPARSE_CATEGORICAL_CROSSENTROPY) {
    return op_log_softmax(b, op_log(b, clipped(b, p)), -1);
  }
  return op_log(b, clipped(b, op_divide_or_zero(b, p, op_reduce_axis(b, REDUCE_SUM, p, -1, true))));
}

static Value sparse_crossentropy(Builder *b, const Loss *loss, Value target, Value prediction) {
  const int32_t last = value_rank(prediction) - 1;
  const Value labels = op_cast(b, align(b, target, prediction, last), DTYPE_INT64);
  const Indexing indexing = {.axis = last, .batch_rank = last};
  return op_negate(b, op_gather(b, log_probabilities(b, loss, prediction), labels, indexing));
}

static Value huber(Builder *b, Value error, double delta) {
  const Value size = op_abs(b, error), near = op_binary_number(b, BINARY_MINIMUM, size, delta);
  return op_multiply(b, near,
                     op_subtract(b, size, op_binary_number(b, BINARY_MULTIPLY, near, 0.5)));
}

Value op_loss(Builder *b, const Loss *loss, Value target, Value prediction) {
  prediction = op_widen(b, prediction);
  if (value_rank(prediction) == UNKNOWN) {
    prediction = op_reshape_like(b, prediction, target);
  } else if (value_rank(prediction) < 2) {
    prediction = op_expand(b, prediction, -1);
  }
  if (!builder_ok(b)) return harmless_value();
  if (loss->kind == LOSS_SPARSE_CATEGORICAL_CROSSENTROPY) {
    return sparse_crossentropy(b, loss, target, prediction);
  }
  target =
      op_cast(b, align(b, target, prediction, value_rank(prediction)), value_dtype(prediction));
  const Value error = op_subtract(b, prediction, target);
  Value each;
  switch (loss->kind) {
  case LOSS_SQUARED_ERROR: each = op_square(b, error); break;
  case LOSS_ABSOLUTE_ERROR: each = op_abs(b, error); break;
  case LOSS_HUBER: each = huber(b, error, loss->delta); break;
  case LOSS_BINARY_CROSSENTROPY: each = binary_crossentropy(b, loss, target, prediction); break;
  default:
    each = op_multiply(b, target, log_probabilities(b, loss, prediction));
    return op_negate(b, op_reduce_axis(b, REDUCE_SUM, each, -1, false));
  }
  return op_reduce_axis(b, REDUCE_MEAN, each, -1, false);
}
