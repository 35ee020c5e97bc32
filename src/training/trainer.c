#include "training/trainer.h"

#include <math.h>

#include "base/memory.h"

void trainer_release(Trainer *trainer) {
  for (size_t i = 0; i < COUNT_OF(trainer->steps); i++) plan_free(trainer->steps[i].plan);
  if (trainer->columns != NULL) tensors_release(trainer->columns, trainer->task.column_count);
  arena_free(&trainer->arena);
}

static int64_t rows_to_run(const Trainer *trainer, int64_t count) {
  return trainer->fills_batches ? trainer->batch_size : count;
}

// `arguments` is room for the step's.
static Status find_step(Trainer *trainer, int64_t count, Tensor *arguments, Plan **plan) {
  const size_t index = count == trainer->batch_size ? 0 : 1;
  Plan **kept = &trainer->steps[index].plan;
  if (*kept == NULL || trainer->steps[index].row_count != count) {
    const int32_t column_count = trainer->task.column_count;
    for (int32_t i = 0; i < column_count; i++) {
      const Tensor *column = &trainer->columns[i];
      arguments[i] = column->shape.rank == 0 ? *column : tensor_describe(column);
    }
    arguments[column_count] = tensor_description(DTYPE_INT32, &SHAPE(rows_to_run(trainer, count)));
    plan_free(*kept);
    *kept = NULL;
    const Body body = {build_training_step, &(Batch){&trainer->task, count}};
    TRY(plan_compile(body, arguments, column_count + 1, 1, kept));
    trainer->steps[index].row_count = count;
  }
  *plan = *kept;
  return OK;
}

static Status run_batch(Trainer *trainer, const int32_t *rows, int64_t count, Tensor *arguments,
                        double *totals) {
  const int32_t column_count = trainer->task.column_count;
  const int64_t size = rows_to_run(trainer, count);
  Plan *plan = NULL;
  TRY(find_step(trainer, count, arguments, &plan));
  TRY(tensor_create(DTYPE_INT32, &SHAPE(size), &arguments[column_count]));
  for (int64_t i = 0; i < size; i++) arguments[column_count].i32[i] = rows[i % count];
  for (int32_t i = 0; i < column_count; i++) arguments[i] = tensor_share(&trainer->columns[i]);
  Tensor results;
  TRY(plan_run(plan, arguments, &results));
  totals[0] += results.f64[0] * pow((double)count, trainer->size_power);
  for (int64_t i = 1; i < tensor_count(&results); i++) totals[i] += results.f64[i];
  tensor_release(&results);
  return OK;
}

Status trainer_run(Trainer *trainer, const int32_t *rows, int64_t row_count, double *totals) {
  Tensor *arguments;
  TRY_ALLOC(arguments = NEW(Tensor, trainer->task.column_count + 1));
  Status status = OK;
  for (int64_t i = task_result_count(&trainer->task) - 1; i >= 0; i--) totals[i] = 0;
  for (int64_t done = 0; done < row_count && status == OK;) {
    if (trainer->task.variable_count > 0 && !isfinite(totals[0])) break;
    const int64_t left = row_count - done;
    const int64_t count = left < trainer->batch_size ? left : trainer->batch_size;
    status = run_batch(trainer, rows + done, count, arguments, totals);
    done += count;
  }
  memory_free(arguments);
  return status;
}
