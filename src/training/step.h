// The graph of one training step: a batch's loss is found, and the variables are updated.
#ifndef THAW_TRAINING_STEP_H
#define THAW_TRAINING_STEP_H

#include "lowering/lower.h"
#include "training/metric.h"
#include "training/optimizer.h"
#include "training/reduction.h"

typedef struct {
  const Source *source; // NULL if there is none.
  Request request;
} Subgraph;

// One part of the loss, for the model's fetch at the same index. The data are columns: a feed of
// the model each, and then what the objectives name. A column of rank 0 is the same for every
// batch.
typedef struct {
  int32_t target;       // A column. NOT_FOUND if the fetch is itself the loss.
  int32_t weights;      // A column, or NOT_FOUND.
  int32_t mask, logits; // Later fetches, or NOT_FOUND. See Prediction.
  bool finds_logits;    // The model does not say where they are, so the graph is searched.
  double factor;        // Its weight in the whole.
  Subgraph function;    // From the target and the fetch to the loss.
  Loss loss;            // If there is no such function.
  Reduction reduction;
} Objective;

// A metric of one objective's target and fetch.
typedef struct {
  int32_t objective;
  int32_t weights;   // A column, or NOT_FOUND.
  bool is_masked;    // It follows the objective's mask.
  Subgraph function; // For MEASURE_FUNCTION: from both, as float64, to the values.
  Metric metric;
} WatchedMetric;

typedef struct {
  Subgraph model;
  Subgraph penalty; // With no feeds. Its fetch is added to the loss.
  Objective *objectives;
  int32_t objective_count;
  WatchedMetric *metrics;
  int32_t metric_count;

  // With no variables, a step only evaluates.
  int32_t variable_count;
  Variable **variables;
  Optimizer optimizer;
  Mode mode; // Of the model.

  // From the values of some variables after a step to those that they are then given.
  Subgraph constraint;
  int32_t *constrained; // For each of its feeds, an index among the variables.

  // The model computes the gradients of the first few variables itself, in its last fetches.
  int32_t own_gradient_count;
  bool skips_other_dense_gradients;
} Task;

typedef struct {
  const Value *columns;
  int64_t rows;
  int64_t counted_rows; // Any rows after these only fill a batch of fixed size.
  Value settles;        // As for optimizer_step().
} Batch;

// The length of a step's result.
int64_t task_result_count(const Task *task);

// Gives float64: the loss before the update, and then each metric's sums.
Value build_training_step(Builder *b, const Task *task, const Batch *batch);

#endif
