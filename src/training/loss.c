#include "training/loss.h"

#include <math.h>

#include "ops/array/gather.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/math/matmul.h"
#include "ops/math/reduce.h"
#include "ops/math/scan.h"
#include "training/crossentropy.h"
#include "training/ctc.h"

const char *const LOSS_NAMES[LOSS_KIND_COUNT] = {
    [LOSS_SQUARED_ERROR] = "mean_squared_error",
    [LOSS_ABSOLUTE_ERROR] = "mean_absolute_error",
    [LOSS_PERCENTAGE_ERROR] = "mean_absolute_percentage_error",
    [LOSS_SQUARED_LOGARITHMIC_ERROR] = "mean_squared_logarithmic_error",
    [LOSS_HUBER] = "huber",
    [LOSS_LOG_COSH] = "log_cosh",
    [LOSS_POISSON] = "poisson",
    [LOSS_KL_DIVERGENCE] = "kl_divergence",
    [LOSS_COSINE_SIMILARITY] = "cosine_similarity",
    [LOSS_HINGE] = "hinge",
    [LOSS_SQUARED_HINGE] = "squared_hinge",
    [LOSS_CATEGORICAL_HINGE] = "categorical_hinge",
    [LOSS_DICE] = "dice",
    [LOSS_TVERSKY] = "tversky",
    [LOSS_BINARY_CROSSENTROPY] = "binary_crossentropy",
    [LOSS_BINARY_FOCAL_CROSSENTROPY] = "binary_focal_crossentropy",
    [LOSS_CATEGORICAL_CROSSENTROPY] = "categorical_crossentropy",
    [LOSS_CATEGORICAL_FOCAL_CROSSENTROPY] = "categorical_focal_crossentropy",
    [LOSS_SPARSE_CATEGORICAL_CROSSENTROPY] = "sparse_categorical_crossentropy",
    [LOSS_GENERALIZED_CROSSENTROPY] = "categorical_generalized_cross_entropy",
    [LOSS_CIRCLE] = "circle",
    [LOSS_CTC] = "ctc",
};

static Shape without_units(const Shape *shape) {
  Shape kept = SCALAR_SHAPE;
  for (int32_t i = 0; i < shape->rank; i++) {
    if (shape->dims[i] != 1) kept.dims[kept.rank++] = shape->dims[i];
  }
  return kept;
}

// Gives the target the first `rank` axes of `like`. Broadcasting would hide a mistake.
static Value align(Builder *b, Value target, Value like, int32_t rank) {
  Shape wanted = *value_shape(like);
  wanted.rank = rank;
  const Shape given = without_units(value_shape(target)), needed = without_units(&wanted);
  if (shape_is_known(&wanted) && !shape_equal(&given, &needed)) {
    return builder_fail(b, ERROR_SHAPE, "A batch of `y` has shape %s, where the loss needs %s.",
                        shape_text(value_shape(target)).text, shape_text(&wanted).text);
  }
  return op_reshape(b, target, op_sizes_of(b, like, 0, rank));
}

static Value class_numbers(Builder *b, Value target, Value like, int32_t rank) {
  return op_cast(b, align(b, target, like, rank), DTYPE_INT64);
}

static Value reduce(Builder *b, const Loss *loss, ReduceKind kind, Value x, bool keeps_axes) {
  AxisSet axes = loss->axis_count == 0 ? ~(AxisSet)0 : 0;
  for (int32_t i = 0; i < loss->axis_count; i++) {
    axes |= (AxisSet)1 << builder_axis(b, loss->axes[i], value_rank(x));
  }
  return op_reduce(b, kind, x, axes, keeps_axes);
}

static Value sum(Builder *b, const Loss *loss, Value x) {
  return reduce(b, loss, REDUCE_SUM, x, false);
}

static Value at_least(Builder *b, Value x, double lowest) {
  return op_binary_number(b, BINARY_MAXIMUM, x, lowest);
}

// Losses that are a mean over elements ------------------------------------------------------------

static Value huber(Builder *b, Value error, double delta) {
  const Value size = op_abs(b, error), near = op_binary_number(b, BINARY_MINIMUM, size, delta);
  return op_multiply(b, near, op_subtract(b, size, op_times(b, near, 0.5)));
}

static Value log_cosh(Builder *b, Value error) {
  return op_plus(b, op_add(b, error, op_unary(b, UNARY_SOFTPLUS, op_times(b, error, -2))), -log(2));
}

static Value logarithmic_error(Builder *b, Value target, Value y) {
  return op_subtract(b, op_unary(b, UNARY_LOG1P, at_least(b, y, LOSS_EPSILON)),
                     op_unary(b, UNARY_LOG1P, at_least(b, target, LOSS_EPSILON)));
}

// A batch of only 0 and 1 stands for -1 and 1.
static Value hinge(Builder *b, Value target, Value y) {
  const Value is_bit = op_or(b, op_binary_number(b, BINARY_EQUAL, target, 0),
                             op_binary_number(b, BINARY_EQUAL, target, 1));
  const Value signs = op_select(b, op_reduce_all(b, REDUCE_ALL, is_bit),
                                op_plus(b, op_times(b, target, 2), -1), target);
  return at_least(b, op_one_minus(b, op_multiply(b, signs, y)), 0);
}

static Value element_losses(Builder *b, const Loss *loss, Value target, Prediction prediction) {
  const Value y = prediction.value, error = op_subtract(b, y, target);
  switch (loss->kind) {
  case LOSS_SQUARED_ERROR: return op_square(b, error);
  case LOSS_ABSOLUTE_ERROR: return op_abs(b, error);
  case LOSS_PERCENTAGE_ERROR:
    return op_times(b, op_divide(b, op_abs(b, error), at_least(b, op_abs(b, target), LOSS_EPSILON)),
                    100);
  case LOSS_SQUARED_LOGARITHMIC_ERROR: return op_square(b, logarithmic_error(b, target, y));
  case LOSS_HUBER: return huber(b, error, loss->delta);
  case LOSS_LOG_COSH: return log_cosh(b, error);
  case LOSS_POISSON:
    return op_subtract(b, y, op_multiply(b, target, op_log(b, op_plus(b, y, LOSS_EPSILON))));
  case LOSS_HINGE: return hinge(b, target, y);
  case LOSS_SQUARED_HINGE: return op_square(b, hinge(b, target, y));
  case LOSS_BINARY_CROSSENTROPY: return binary_crossentropy(b, loss, target, prediction);
  default: return binary_focal_crossentropy(b, loss, target, prediction);
  }
}

// Losses that compare whole vectors ---------------------------------------------------------------

static Value kl_divergence(Builder *b, const Loss *loss, Value target, Value y) {
  const Value p = op_clamp_numbers(b, target, LOSS_EPSILON, 1);
  const Value q = op_clamp_numbers(b, y, LOSS_EPSILON, 1);
  return sum(b, loss, op_multiply(b, p, op_log(b, op_divide(b, p, q))));
}

static Value unit_length(Builder *b, const Loss *loss, Value x) {
  const double least = loss->follows_keras2 ? 1e-12 : LOSS_EPSILON * LOSS_EPSILON;
  const Value squares = reduce(b, loss, REDUCE_SUM, op_square(b, x), true);
  return op_multiply(b, x, op_rsqrt(b, at_least(b, squares, least)));
}

static Value cosine_similarity(Builder *b, const Loss *loss, Value target, Value y) {
  return sum(b, loss, op_multiply(b, unit_length(b, loss, target), unit_length(b, loss, y)));
}

static Value categorical_hinge(Builder *b, const Loss *loss, Value target, Value y) {
  const Value right = sum(b, loss, op_multiply(b, target, y));
  const Value wrong =
      reduce(b, loss, REDUCE_MAXIMUM, op_multiply(b, op_one_minus(b, target), y), false);
  return at_least(b, op_plus(b, op_subtract(b, wrong, right), 1), 0);
}

static Value dice(Builder *b, const Loss *loss, Value target, Value y) {
  const Value shared = sum(b, loss, op_multiply(b, target, y));
  const Value total = op_add(b, sum(b, loss, target), sum(b, loss, y));
  return op_one_minus(b, op_divide(b, op_times(b, shared, 2), op_plus(b, total, LOSS_EPSILON)));
}

// As in Keras, `alpha` weighs what the prediction misses, and `beta` what it adds.
static Value tversky(Builder *b, const Loss *loss, Value target, Value y) {
  const Value shared = sum(b, loss, op_multiply(b, target, y));
  const Value missed = sum(b, loss, op_multiply(b, target, op_one_minus(b, y)));
  const Value added = sum(b, loss, op_multiply(b, op_one_minus(b, target), y));
  const Value errors =
      op_add(b, op_times(b, missed, loss->alpha[0]), op_times(b, added, loss->beta));
  return op_one_minus(b, op_divide(b, shared, op_plus(b, op_add(b, shared, errors), LOSS_EPSILON)));
}

static Value dense_losses(Builder *b, const Loss *loss, Value target, Prediction prediction) {
  const Value y = prediction.value;
  target = op_cast(b, align(b, target, y, value_rank(y)), value_dtype(y));
  switch (loss->kind) {
  case LOSS_KL_DIVERGENCE: return kl_divergence(b, loss, target, y);
  case LOSS_COSINE_SIMILARITY: return op_negate(b, cosine_similarity(b, loss, target, y));
  case LOSS_CATEGORICAL_HINGE: return categorical_hinge(b, loss, target, y);
  case LOSS_DICE: return dice(b, loss, target, y);
  case LOSS_TVERSKY: return tversky(b, loss, target, y);
  case LOSS_CATEGORICAL_CROSSENTROPY: return categorical_crossentropy(b, loss, target, prediction);
  case LOSS_CATEGORICAL_FOCAL_CROSSENTROPY:
    return categorical_focal_crossentropy(b, loss, target, prediction);
  default: return reduce(b, loss, REDUCE_MEAN, element_losses(b, loss, target, prediction), false);
  }
}

// Losses whose targets are the numbers of classes -------------------------------------------------

static Value pick_classes(Builder *b, Value scores, Value labels) {
  const int32_t last = value_rank(scores) - 1;
  return op_gather(b, scores, labels, (Indexing){.axis = last, .batch_rank = last});
}

static Losses sparse_crossentropy(Builder *b, const Loss *loss, Value target,
                                  Prediction prediction) {
  const int32_t last = value_rank(prediction.value) - 1;
  const int32_t axis = builder_axis(b, loss->axes[0], last + 1);
  const Value logs = op_move_axis(b, class_log_probabilities(b, loss, prediction), axis, last);
  Value labels = class_numbers(b, target, logs, last), mask = {0};
  if (loss->ignores_class) {
    mask = op_not_equal(b, labels, op_integer(b, DTYPE_INT64, loss->ignore_class));
    labels = op_select(b, mask, labels, op_integer(b, DTYPE_INT64, 0));
  }
  return (Losses){op_negate(b, pick_classes(b, logs, labels)), mask};
}

static Value generalized_crossentropy(Builder *b, const Loss *loss, Value target, Value y) {
  const Value p = pick_classes(b, y, class_numbers(b, target, y, value_rank(y) - 1));
  return op_times(b, op_one_minus(b, op_binary_number(b, BINARY_POWER, p, loss->q)), 1 / loss->q);
}

// Whether each element of a vector equals each other.
static Value equal_pairs(Builder *b, Value x) {
  return op_equal(b, op_expand(b, x, 1), x);
}

// For each row, log(sum(exp(gamma * max(weights, 0) * excess))) over the `pairs`.
static Value circle_term(Builder *b, const Loss *loss, Value pairs, Value weights, Value excess) {
  const Value terms = op_times(b, op_multiply(b, at_least(b, weights, 0), excess), loss->gamma);
  const Value absent = op_scalar(b, value_dtype(terms), LOG_OF_ZERO);
  return op_log_sum_exp(b, op_select(b, pairs, terms, absent), 1U << 1, false);
}

// Draws the batch's embeddings of one class together, and pushes those of others apart.
static Losses circle(Builder *b, const Loss *loss, Value target, Value y) {
  const Value distances = at_least(b, op_one_minus(b, op_matmul(b, y, y, false, true)), 0);
  Value alike = equal_pairs(b, class_numbers(b, target, y, 1));
  const Value unlike = op_not(b, alike), closeness = op_one_minus(b, distances);
  if (loss->remove_diagonal) {
    alike = op_and(b, alike, op_not(b, equal_pairs(b, op_iota(b, op_size_of(b, y, 0)))));
  }
  const double margin = loss->margin;
  const Value pull =
      circle_term(b, loss, alike, op_plus(b, distances, margin), op_plus(b, distances, -margin));
  const Value push =
      circle_term(b, loss, unlike, op_plus(b, closeness, margin), op_plus(b, closeness, -margin));
  const Value values = op_unary(b, UNARY_SOFTPLUS, op_add(b, pull, push));
  return (Losses){values, op_binary_number(b, BINARY_GREATER, values, 0)};
}

Value with_last_axis(Builder *b, Value y, Value target) {
  y = op_widen(b, y);
  if (value_rank(y) == UNKNOWN) return op_reshape_like(b, y, target);
  return value_rank(y) < 2 ? op_expand(b, y, -1) : y;
}

Losses op_loss(Builder *b, const Loss *loss, Value target, Prediction prediction) {
  prediction.value = with_last_axis(b, prediction.value, target);
  const Value y = prediction.value;
  if (prediction.logits.node != NULL) {
    prediction.logits = op_cast(b, op_reshape_like(b, prediction.logits, y), value_dtype(y));
  }
  if (!builder_ok(b)) return (Losses){.values = harmless_value()};
  switch (loss->kind) {
  case LOSS_SPARSE_CATEGORICAL_CROSSENTROPY:
    return sparse_crossentropy(b, loss, target, prediction);
  case LOSS_GENERALIZED_CROSSENTROPY:
    return (Losses){.values = generalized_crossentropy(b, loss, target, y)};
  case LOSS_CIRCLE: return circle(b, loss, target, y);
  case LOSS_CTC: return (Losses){.values = op_ctc_loss(b, op_cast(b, target, DTYPE_INT64), y)};
  default: return (Losses){.values = dense_losses(b, loss, target, prediction)};
  }
}
