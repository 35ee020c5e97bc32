// What a batch adds to one of Keras's metrics. R/fit-metrics.R makes the result from these sums.
#ifndef THAW_TRAINING_METRIC_H
#define THAW_TRAINING_METRIC_H

#include "training/loss.h"

typedef enum {
  // The sums are the weighted total of the values, and the total of their weights.
  MEASURE_LOSS,
  MEASURE_FUNCTION, // The prediction already holds the values.
  MEASURE_EQUALITY,
  MEASURE_ACCURACY, // Binary for one unit, and otherwise by class.
  MEASURE_BINARY_ACCURACY,
  MEASURE_CLASS_ACCURACY,
  MEASURE_TOP_K,
  // The sums are the weight of the negative targets in each bucket of predictions, and then that of
  // the positive ones.
  MEASURE_CONFUSION, // Two buckets, either side of the threshold.
  MEASURE_CURVE,     // Even buckets from 0 to 1.
  MEASURE_COUNT,
} Measure;

typedef struct {
  Measure measure;
  bool has_class_numbers; // The target has a class where the prediction has its last axis.
  Loss loss;
  double threshold;
  int32_t k, num_thresholds;
  bool from_logits;
} Metric;

int64_t metric_sum_count(const Metric *metric);

// A float64 vector. `weights` may have no node.
Value op_metric_sums(Builder *b, const Metric *metric, Value target, Prediction prediction,
                     Value weights);

#endif
