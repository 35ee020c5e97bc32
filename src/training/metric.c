#include "training/metric.h"

#include "ops/array/gather.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/search.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "training/reduction.h"

static bool has_buckets(const Metric *metric) {
  return metric->measure == MEASURE_CONFUSION || metric->measure == MEASURE_CURVE;
}

static int64_t bucket_count(const Metric *metric) {
  return metric->measure == MEASURE_CURVE ? metric->num_thresholds : 2;
}

int64_t metric_sum_count(const Metric *metric) {
  return has_buckets(metric) ? 2 * bucket_count(metric) : 2;
}

// Targets -----------------------------------------------------------------------------------------

static Value best_class(Builder *b, Value scores) {
  return op_reduce_axis(b, REDUCE_ARG_MAXIMUM, scores, -1, false);
}

static Value true_classes(Builder *b, const Metric *metric, Value target, Value y) {
  if (!metric->has_class_numbers) return best_class(b, op_reshape_like(b, target, y));
  return op_cast(b, op_reshape(b, target, op_sizes_of(b, y, 0, value_rank(y) - 1)), DTYPE_INT64);
}

static Value one_hot_like(Builder *b, Value classes, Value y) {
  return op_one_hot(b, classes, op_size_of(b, y, value_rank(y) - 1),
                    op_scalar(b, value_dtype(y), 1), op_scalar(b, value_dtype(y), 0),
                    value_rank(y) - 1);
}

// A target for each element of `y`.
static Value true_elements(Builder *b, const Metric *metric, Value target, Value y) {
  if (metric->has_class_numbers) return one_hot_like(b, true_classes(b, metric, target, y), y);
  return op_cast(b, op_reshape_like(b, target, y), value_dtype(y));
}

// The same, but as in Keras a class number is repeated for every unit.
static Value true_numbers(Builder *b, const Metric *metric, Value target, Value y) {
  if (!metric->has_class_numbers) return true_elements(b, metric, target, y);
  const Value classes = op_cast(b, true_classes(b, metric, target, y), value_dtype(y));
  return op_broadcast_like(b, op_expand(b, classes, -1), y);
}

// Values ------------------------------------------------------------------------------------------

static Value is_above_threshold(Builder *b, const Metric *metric, Value y) {
  return op_binary_number(b, BINARY_GREATER, y, metric->threshold);
}

// Classes that tie at the border all count as among the first k.
static Value is_in_top_k(Builder *b, const Metric *metric, Value target, Value y) {
  const Value marks = one_hot_like(b, true_classes(b, metric, target, y), y);
  const Value score = op_reduce_axis(b, REDUCE_SUM, op_multiply(b, marks, y), -1, true);
  const Value is_better = op_cast(b, op_greater(b, y, score), DTYPE_INT32);
  return op_binary_number(b, BINARY_LESS, op_reduce_axis(b, REDUCE_SUM, is_better, -1, false),
                          metric->k);
}

static Value curve_buckets(Builder *b, const Metric *metric, Value y) {
  const int32_t last = metric->num_thresholds - 1;
  if (metric->from_logits) y = op_sigmoid(b, y);
  const Value edge = op_unary(b, UNARY_CEIL, op_times(b, op_clamp_numbers(b, y, 0, 1), last));
  // The comparison also puts a NaN in the first bucket.
  return op_select(b, op_binary_number(b, BINARY_GREATER, edge, 0), op_plus(b, edge, -1),
                   op_scalar(b, value_dtype(y), 0));
}

// For each element, the index of the sum that it goes to.
static Value sum_indices(Builder *b, const Metric *metric, Value target, Value y) {
  const Value buckets = metric->measure == MEASURE_CURVE ? curve_buckets(b, metric, y)
                                                         : is_above_threshold(b, metric, y);
  const Value is_positive =
      op_binary_number(b, BINARY_NOT_EQUAL, true_elements(b, metric, target, y), 0);
  const Value offsets =
      op_times(b, op_cast(b, is_positive, DTYPE_INT64), (double)bucket_count(metric));
  return op_add(b, op_cast(b, buckets, DTYPE_INT64), offsets);
}

static Value compare(Builder *b, const Metric *metric, Value target, Value y) {
  Measure measure = metric->measure;
  if (measure == MEASURE_ACCURACY) {
    measure = value_size(y, -1) == 1 ? MEASURE_BINARY_ACCURACY : MEASURE_CLASS_ACCURACY;
  }
  switch (measure) {
  case MEASURE_EQUALITY: return op_equal(b, true_numbers(b, metric, target, y), y);
  case MEASURE_BINARY_ACCURACY:
    return op_equal(b, true_numbers(b, metric, target, y),
                    op_cast(b, is_above_threshold(b, metric, y), value_dtype(y)));
  case MEASURE_CLASS_ACCURACY:
    return op_equal(b, true_classes(b, metric, target, y), best_class(b, y));
  case MEASURE_TOP_K: return is_in_top_k(b, metric, target, y);
  default: return sum_indices(b, metric, target, y);
  }
}

static Losses find_values(Builder *b, const Metric *metric, Value target, Prediction prediction) {
  if (metric->measure == MEASURE_FUNCTION) return (Losses){.values = prediction.value};
  const Value y = with_last_axis(b, prediction.value, target);
  if (!builder_ok(b)) return (Losses){.values = harmless_value()};
  if (metric->measure != MEASURE_LOSS) return (Losses){.values = compare(b, metric, target, y)};
  if (metric->loss.kind != LOSS_SPARSE_CATEGORICAL_CROSSENTROPY) {
    target = true_numbers(b, metric, target, y);
  }
  return op_loss(b, &metric->loss, target, prediction);
}

Value op_metric_sums(Builder *b, const Metric *metric, Value target, Prediction prediction,
                     Value weights) {
  const Losses found = find_values(b, metric, target, prediction);
  const Value values = op_cast(b, found.values, DTYPE_FLOAT64);
  const Value factors[] = {weights, prediction.mask, found.mask};
  Value counts = op_scalar(b, DTYPE_FLOAT64, 1);
  for (size_t i = 0; i < COUNT_OF(factors); i++) {
    if (factors[i].node == NULL) continue;
    counts = op_multiply(b, counts, spread_factors(b, factors[i], values, "weights"));
  }
  counts = op_broadcast_like(b, counts, values);
  if (has_buckets(metric)) {
    const Value zeros = op_broadcast_to(b, op_zero(b, DTYPE_FLOAT64),
                                        op_shape_constant(b, &SHAPE(metric_sum_count(metric))));
    return op_scatter(b, zeros, found.values, counts, (Indexing){0}, SCATTER_ADD);
  }
  const Value sums[] = {op_reduce_all(b, REDUCE_SUM, op_multiply(b, values, counts)),
                        op_reduce_all(b, REDUCE_SUM, counts)};
  return op_stack(b, sums, COUNT_OF(sums), 0);
}
