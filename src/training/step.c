#include "training/step.h"

#include "ops/array/join.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/state/state.h"
#include "training/crossentropy.h"
#include "training/reverse.h"

// Gives the fetches, or NULL.
static const Value *lower_subgraph(Builder *b, const Subgraph *subgraph, const Value *inputs,
                                   Mode mode) {
  Value *results = BUILDER_NEW(b, Value, subgraph->request.fetch_count);
  if (!builder_ok(b)) return NULL;
  Lowering lowering = {.source = subgraph->source};
  Request request = subgraph->request;
  request.mode = mode;
  lower_request(b, &lowering, &request, inputs, results);
  for (int32_t i = 0; i < request.fetch_count; i++) {
    results[i] = builder_capture(b, results[i]);
  }
  return builder_ok(b) ? results : NULL;
}

static Value lower_one_result(Builder *b, const Subgraph *function, const Value *inputs) {
  const Value *results = lower_subgraph(b, function, inputs, (Mode){.kind = MODE_PREDICT});
  return results != NULL ? results[0] : harmless_value();
}

// It has no node for NOT_FOUND.
static Value value_at(const Value *values, int32_t index) {
  return index != NOT_FOUND ? values[index] : (Value){0};
}

// Keras drops a prediction's last axis of size 1 if the target lacks it, so that the loss is over
// the axis before. Steps that have their own weights or a mask must keep their own losses.
static bool drops_last_axis(Value target, Prediction prediction, Value weights) {
  const int32_t rank = value_rank(target);
  return rank >= 2 && value_rank(prediction.value) == rank + 1 &&
         value_size(prediction.value, -1) == 1 && prediction.mask.node == NULL &&
         (weights.node == NULL || value_rank(weights) < rank);
}

static Losses find_losses(Builder *b, const Objective *objective, Value target,
                          Prediction prediction, Value weights) {
  if (target.node == NULL) return (Losses){.values = prediction.value};
  if (objective->function.source != NULL) {
    const Value inputs[] = {target, prediction.value};
    return (Losses){lower_one_result(b, &objective->function, inputs), prediction.mask};
  }
  if (drops_last_axis(target, prediction, weights)) {
    prediction = (Prediction){.value = op_squeeze(b, prediction.value, -1)};
  }
  if (objective->finds_logits) prediction.logits = find_logits(&objective->loss, prediction.value);
  Losses losses = op_loss(b, &objective->loss, target, prediction);
  if (prediction.mask.node != NULL) {
    const bool has_both = losses.mask.node != NULL;
    losses.mask = has_both ? op_and(b, losses.mask, prediction.mask) : prediction.mask;
  }
  return losses;
}

static Value without_filling(Builder *b, Value x, const Batch *batch) {
  const bool is_filled = batch->counted_rows < batch->rows && x.node != NULL && value_rank(x) > 0 &&
                         value_size(x, 0) == batch->rows;
  return is_filled ? op_slice_axis(b, x, 0, 0, batch->counted_rows, 1) : x;
}

static ReducedLoss objective_loss(Builder *b, const Task *task, int32_t index, const Batch *batch,
                                  const Value *fetches) {
  const Objective *objective = &task->objectives[index];
  const Prediction prediction = {fetches[index], value_at(fetches, objective->mask),
                                 value_at(fetches, objective->logits)};
  if (!dtype_is_float(value_dtype(prediction.value))) {
    const Value failure = builder_fail(b, ERROR_DTYPE, "An output of dtype %s can't be trained.",
                                       dtype_name(value_dtype(prediction.value)));
    return (ReducedLoss){failure, failure};
  }
  Value weights = value_at(batch->columns, objective->weights);
  Losses losses =
      find_losses(b, objective, value_at(batch->columns, objective->target), prediction, weights);
  losses.values = without_filling(b, losses.values, batch);
  losses.mask = without_filling(b, losses.mask, batch);
  weights = without_filling(b, weights, batch);
  const ReducedLoss loss = reduce_losses(b, objective->reduction, losses, weights);
  return (ReducedLoss){op_binary_number(b, BINARY_MULTIPLY, loss.minimized, objective->factor),
                       op_binary_number(b, BINARY_MULTIPLY, loss.reported, objective->factor)};
}

static Value metric_sums(Builder *b, const Task *task, const WatchedMetric *watched,
                         const Batch *batch, const Value *fetches) {
  const Objective *objective = &task->objectives[watched->objective];
  Value target = batch->columns[objective->target];
  Value weights = value_at(batch->columns, watched->weights);
  Prediction prediction = {fetches[watched->objective],
                           value_at(fetches, watched->is_masked ? objective->mask : NOT_FOUND),
                           value_at(fetches, objective->logits)};
  if (watched->metric.measure == MEASURE_LOSS && objective->finds_logits) {
    prediction.logits = find_logits(&watched->metric.loss, prediction.value);
  }
  Value *const parts[] = {&target, &weights, &prediction.value, &prediction.mask,
                          &prediction.logits};
  for (size_t i = 0; i < COUNT_OF(parts); i++) {
    *parts[i] = without_filling(b, *parts[i], batch);
  }
  if (watched->metric.measure == MEASURE_FUNCTION) {
    const Value inputs[] = {op_cast(b, target, DTYPE_FLOAT64),
                            op_cast(b, prediction.value, DTYPE_FLOAT64)};
    prediction.value = lower_one_result(b, &watched->function, inputs);
  }
  return op_metric_sums(b, &watched->metric, target, prediction, weights);
}

static Value with_metric_sums(Builder *b, const Task *task, Value loss, const Batch *batch,
                              const Value *fetches) {
  Value *parts = BUILDER_NEW(b, Value, task->metric_count + 1);
  if (!builder_ok(b)) return harmless_value();
  parts[0] = op_expand(b, loss, 0);
  for (int32_t i = 0; i < task->metric_count; i++) {
    parts[i + 1] = metric_sums(b, task, &task->metrics[i], batch, fetches);
  }
  return op_concat(b, parts, task->metric_count + 1, 0);
}

int64_t task_result_count(const Task *task) {
  int64_t count = 1;
  for (int32_t i = 0; i < task->metric_count; i++) {
    count += metric_sum_count(&task->metrics[i].metric);
  }
  return count;
}

static void add_own_gradient(Builder *b, Gradient *sum, Value values) {
  const Tensor type = variable_description(sum->variable);
  if (value_dtype(values) == type.dtype && shape_compatible(value_shape(values), &type.shape)) {
    gradient_add(b, sum, values);
  } else {
    builder_fail(b, ERROR_SHAPE, "The gradient node of `%s` gives %s %s, where %s %s is needed.",
                 variable_name(sum->variable), dtype_name(value_dtype(values)),
                 shape_text(value_shape(values)).text, dtype_name(type.dtype),
                 shape_text(&type.shape).text);
  }
}

static void add_loss_gradients(Builder *b, const Task *task, Value loss, const Value *fetches,
                               Gradient *sums) {
  const int32_t own = task->own_gradient_count;
  const Varied others = {.variables = task->variables + own,
                         .variable_count = task->variable_count - own};
  differentiate_sum(b, loss, &others, sums + own);
  for (int32_t i = 0; i < task->variable_count; i++) {
    if (i < own) {
      add_own_gradient(b, &sums[i], fetches[task->model.request.fetch_count - own + i]);
    } else if (task->skips_other_dense_gradients && !gradient_is_sparse(&sums[i])) {
      sums[i] = (Gradient){.variable = task->variables[i]};
    }
  }
}

// As in Keras, a variable that has no gradient is left alone.
static void constrain(Builder *b, const Task *task, const Gradient *gradients) {
  const int32_t count = task->constraint.request.fetch_count;
  Value *values = BUILDER_NEW(b, Value, count);
  for (int32_t i = 0; i < count && builder_ok(b); i++) {
    values[i] = op_read_variable(b, task->variables[task->constrained[i]]);
  }
  const Value *results = lower_subgraph(b, &task->constraint, values, (Mode){.kind = MODE_PREDICT});
  for (int32_t i = 0; i < count && results != NULL; i++) {
    const Gradient *gradient = &gradients[task->constrained[i]];
    if (gradient_is_zero(gradient)) continue;
    op_assign(b, op_handle(b, &(Handle){.variables = {gradient->variable}}), results[i]);
  }
}

static void update(Builder *b, const Task *task, Value loss, Value penalty, const Value *fetches,
                   Value settles) {
  const Varied varied = {.variables = task->variables, .variable_count = task->variable_count};
  Gradient *sums = gradients_create(b, &varied);
  if (sums == NULL) return;
  add_loss_gradients(b, task, loss, fetches, sums);
  differentiate_sum(b, penalty, &varied, sums);
  bool has_gradient = false;
  for (int32_t i = 0; i < task->variable_count; i++) {
    has_gradient = has_gradient || !gradient_is_zero(&sums[i]);
  }
  if (!has_gradient) {
    builder_fail(b, ERROR_ARGUMENT, "The loss has no gradient for any variable that is trained.");
  }
  const bool has_constraint = task->constraint.source != NULL;
  if (has_constraint) settles = op_scalar(b, DTYPE_BOOL, 1); // It reads whole weights.
  optimizer_step(b, &task->optimizer, sums, task->variable_count, settles);
  if (has_constraint) constrain(b, task, sums);
}

Value build_training_step(Builder *b, const Task *task, const Batch *batch) {
  const Value *fetches = lower_subgraph(b, &task->model, batch->columns, task->mode);
  if (fetches == NULL) return harmless_value();

  Value penalty = op_scalar(b, DTYPE_FLOAT64, 0);
  if (task->penalty.source != NULL) {
    penalty = op_cast(b, lower_one_result(b, &task->penalty, NULL), DTYPE_FLOAT64);
  }
  Value loss = op_scalar(b, DTYPE_FLOAT64, 0), result = penalty;
  for (int32_t i = 0; i < task->objective_count; i++) {
    const ReducedLoss part = objective_loss(b, task, i, batch, fetches);
    loss = op_add(b, loss, part.minimized);
    result = op_add(b, result, part.reported);
  }
  if (task->metric_count > 0) result = with_metric_sums(b, task, result, batch, fetches);
  if (task->variable_count > 0) update(b, task, loss, penalty, fetches, batch->settles);
  return result;
}
