#include "bridge/training/metric.h"

#include "bridge/fields.h"
#include "bridge/model/requests.h"
#include "bridge/training/loss.h"

static const char *const MEASURE_NAMES[MEASURE_COUNT] = {
    [MEASURE_LOSS] = "loss",
    [MEASURE_FUNCTION] = "function",
    [MEASURE_EQUALITY] = "equality",
    [MEASURE_ACCURACY] = "accuracy",
    [MEASURE_BINARY_ACCURACY] = "binary_accuracy",
    [MEASURE_CLASS_ACCURACY] = "class_accuracy",
    [MEASURE_TOP_K] = "top_k",
    [MEASURE_CONFUSION] = "confusion",
    [MEASURE_CURVE] = "curve",
};

// The settings without which a measure's formula is incomplete.
static const char *const NEEDED_SETTINGS[MEASURE_COUNT] = {
    [MEASURE_LOSS] = "loss",
    [MEASURE_FUNCTION] = "custom",
    [MEASURE_ACCURACY] = "threshold",
    [MEASURE_BINARY_ACCURACY] = "threshold",
    [MEASURE_TOP_K] = "k",
    [MEASURE_CONFUSION] = "threshold",
    [MEASURE_CURVE] = "num_thresholds from_logits",
};

Status watched_metric_from_r(SEXP spec, Arena *arena, WatchedMetric *watched) {
  Metric *metric = &watched->metric;
  const char *measure;
  SEXP loss, custom;
  int32_t choice;
  TRY(READ_FIELDS(spec, "metric", FIELD(measure), INDEX_MEMBER(watched, objective),
                  INDEX_MEMBER(watched, weights), MEMBER(watched, is_masked),
                  MEMBER(metric, has_class_numbers), OPTIONAL_FIELD(loss), OPTIONAL_FIELD(custom),
                  OPTIONAL_MEMBER(metric, threshold), OPTIONAL_MEMBER(metric, k),
                  OPTIONAL_MEMBER(metric, num_thresholds), OPTIONAL_MEMBER(metric, from_logits),
                  R_FIELD(curve), R_FIELD(summation_method)));
  TRY(find_choice(measure, "measure", MEASURE_NAMES, MEASURE_COUNT, &choice));
  TRY(require_fields(spec, "metric", NEEDED_SETTINGS[choice]));
  metric->measure = (Measure)choice;
  if (metric->measure == MEASURE_LOSS) TRY(loss_from_r(loss, arena, &metric->loss));
  return subgraph_from_r(arena, custom, &watched->function.source, &watched->function.request);
}
