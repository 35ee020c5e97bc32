#include "training/step.h"

#include "ops/basic.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/reduce.h"
#include "ops/shapes.h"
#include "ops/slice.h"
#include "training/reverse.h"

// Gives the fetches, or NULL.
static const Value *lower_subgraph(Builder *b, const Subgraph *subgraph, const Value *inputs,
                                   bool is_training) {
  Value *results = BUILDER_NEW(b, Value, subgraph->request.fetch_count);
  if (!builder_ok(b)) return NULL;
  Lowering lowering = {.source = subgraph->source, .is_training = is_training};
  Request request = subgraph->request;
  request.is_prediction = !is_training;
  lower_request(b, &lowering, &request, inputs, results);
  for (int32_t i = 0; i < request.fetch_count; i++) {
    results[i] = builder_capture(b, results[i]);
  }
  return builder_ok(b) ? results : NULL;
}

static Value lower_one_result(Builder *b, const Subgraph *function, const Value *inputs) {
  const Value *results = lower_subgraph(b, function, inputs, false);
  return results != NULL ? results[0] : harmless_value();
}

static Value weighted(Builder *b, Value losses, Value weights) {
  if (value_rank(losses) < value_rank(weights) ||
      !size_compatible(value_size(losses, 0), value_size(weights, 0))) {
    return builder_fail(b, ERROR_SHAPE, "Losses of shape %s can't take weights of shape %s.",
                        shape_text(value_shape(losses)).text,
                        shape_text(value_shape(weights)).text);
  }
  while (value_rank(weights) < value_rank(losses) && builder_ok(b)) {
    weights = op_expand(b, weights, -1);
  }
  return op_multiply(b, losses, op_cast(b, weights, value_dtype(losses)));
}

static Value objective_loss(Builder *b, const Objective *objective, const Value *columns,
                            Value fetch, int64_t rows, int64_t counted_rows) {
  if (!dtype_is_float(value_dtype(fetch))) {
    return builder_fail(b, ERROR_DTYPE, "An output of dtype %s can't be trained.",
                        dtype_name(value_dtype(fetch)));
  }
  Value losses = fetch;
  if (objective->function.source != NULL) {
    losses =
        lower_one_result(b, &objective->function, (Value[]){columns[objective->target], fetch});
  } else if (objective->target != NOT_FOUND) {
    losses = op_loss(b, &objective->loss, columns[objective->target], fetch);
  }
  if (objective->weights != NOT_FOUND) losses = weighted(b, losses, columns[objective->weights]);
  if (counted_rows < rows && value_size(losses, 0) == rows) {
    losses = op_slice_axis(b, losses, 0, 0, counted_rows, 1);
  }
  const Value mean = op_cast(b, op_reduce_all(b, REDUCE_MEAN, losses), DTYPE_FLOAT64);
  return op_binary_number(b, BINARY_MULTIPLY, mean, objective->factor);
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

static void update(Builder *b, const Task *task, Value loss, Value penalty, const Value *fetches) {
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
  optimizer_step(b, &task->optimizer, sums, task->states, task->variable_count);
}

void build_training_step(Builder *b, const Value *arguments, Value *results, const void *context) {
  const Batch *batch = context;
  const Task *task = batch->task;
  const Value rows = arguments[task->column_count];
  Value *columns = BUILDER_NEW(b, Value, task->column_count);
  for (int32_t i = 0; i < task->column_count && builder_ok(b); i++) {
    const bool is_shared = value_rank(arguments[i]) == 0;
    columns[i] = is_shared ? arguments[i] : op_gather(b, arguments[i], rows, (Indexing){0});
  }
  const bool is_training = task->variable_count > 0;
  const Value *fetches = lower_subgraph(b, &task->model, columns, is_training);
  if (fetches == NULL) return;

  Value penalty = op_scalar(b, DTYPE_FLOAT64, 0);
  if (task->penalty.source != NULL) {
    penalty = op_cast(b, lower_one_result(b, &task->penalty, NULL), DTYPE_FLOAT64);
  }
  Value loss = op_scalar(b, DTYPE_FLOAT64, 0);
  for (int32_t i = 0; i < task->objective_count; i++) {
    const Value part = objective_loss(b, &task->objectives[i], columns, fetches[i],
                                      value_size(rows, 0), batch->counted_rows);
    loss = op_add(b, loss, part);
  }
  results[0] = op_add(b, loss, penalty);
  if (is_training) update(b, task, loss, penalty, fetches);
}
