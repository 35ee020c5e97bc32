// Reads a metric from the list that R/fit-metrics.R makes.
#ifndef THAW_BRIDGE_TRAINING_METRIC_H
#define THAW_BRIDGE_TRAINING_METRIC_H

#include <Rinternals.h>

#include "training/step.h"

MUST_USE Status watched_metric_from_r(SEXP spec, Arena *arena, WatchedMetric *watched);

#endif
