#include "training/trainer.h"

#include <math.h>

#include "base/memory.h"
#include "ops/array/gather.h"

void trainer_release(Trainer *trainer) {
  for (size_t i = 0; i < COUNT_OF(trainer->steps); i++) plan_free(trainer->steps[i].plan);
  tensors_release(trainer->layout.columns, trainer->layout.column_count);
  if (trainer->layout.columns != NULL) buffers_end_repeats();
  arena_free(&trainer->arena);
}

static Status learn_layout(Trainer *trainer, const RowBlock *block) {
  Tensor *columns;
  TRY_ALLOC(columns = ARENA_NEW(&trainer->arena, Tensor, block->column_count));
  for (int32_t i = 0; i < block->column_count; i++) {
    const Tensor *column = &block->columns[i];
    columns[i] = column->shape.rank == 0 ? tensor_share(column) : tensor_describe(column);
    if (column->shape.rank > 0) columns[i].shape.dims[0] = UNKNOWN;
  }
  trainer->layout = (RowBlock){columns, block->column_count};
  buffers_begin_repeats();
  return OK;
}

static Status check_layout(const RowBlock *layout, const RowBlock *block) {
  bool fits = block->column_count == layout->column_count;
  for (int32_t i = 0; fits && i < block->column_count; i++) {
    const Tensor *column = &block->columns[i], *first = &layout->columns[i];
    fits = column->dtype == first->dtype && shape_compatible(&column->shape, &first->shape);
  }
  return fits ? OK : fail(ERROR_SHAPE, "All batches must have the dtypes and shapes of the first.");
}

static int64_t rows_to_run(const Trainer *trainer, int64_t count) {
  return trainer->fills_batches ? trainer->batch_size : count;
}

typedef struct {
  const Trainer *trainer;
  int64_t counted_rows;
} StepContext;

// A step's arguments are a block's columns, and then these.
enum { ARGUMENT_ROWS, ARGUMENT_SETTLES, OWN_ARGUMENT_COUNT };

// A Body. The batch is gathered inside the plan, which reuses its memory from step to step.
static void gather_and_step(Builder *b, const Value *arguments, Value *results,
                            const void *context) {
  const StepContext *step = context;
  const int32_t column_count = step->trainer->layout.column_count;
  const Value rows = arguments[column_count + ARGUMENT_ROWS];
  Value *columns = BUILDER_NEW(b, Value, column_count);
  for (int32_t i = 0; i < column_count && builder_ok(b); i++) {
    const bool is_shared = value_rank(arguments[i]) == 0;
    columns[i] = is_shared ? arguments[i] : op_gather(b, arguments[i], rows, (Indexing){0});
  }
  const Batch batch = {columns, value_size(rows, 0), step->counted_rows,
                       arguments[column_count + ARGUMENT_SETTLES]};
  results[0] = build_training_step(b, &step->trainer->task, &batch);
}

// `arguments` is room for the step's.
static Status find_step(Trainer *trainer, int64_t count, Tensor *arguments, Plan **plan) {
  const size_t index = count == trainer->batch_size ? 0 : 1;
  Plan **kept = &trainer->steps[index].plan;
  if (*kept == NULL || trainer->steps[index].row_count != count) {
    const int32_t column_count = trainer->layout.column_count;
    for (int32_t i = 0; i < column_count; i++) arguments[i] = trainer->layout.columns[i];
    Tensor *own = arguments + column_count;
    own[ARGUMENT_ROWS] = tensor_description(DTYPE_INT32, &SHAPE(rows_to_run(trainer, count)));
    own[ARGUMENT_SETTLES] = tensor_description(DTYPE_BOOL, &SCALAR_SHAPE);
    plan_free(*kept);
    *kept = NULL;
    const Body body = {gather_and_step, &(StepContext){trainer, count}};
    TRY(plan_compile(body, arguments, column_count + OWN_ARGUMENT_COUNT, 1, kept));
    trainer->steps[index].row_count = count;
  }
  *plan = *kept;
  return OK;
}

// Runs the first batch of the rows that are `left`.
static Status run_batch(Trainer *trainer, const RowBlock *block, const int32_t *rows, int64_t left,
                        Tensor *arguments, double *totals) {
  const int32_t column_count = block->column_count;
  const int64_t count = left < trainer->batch_size ? left : trainer->batch_size;
  const int64_t size = rows_to_run(trainer, count);
  Plan *plan = NULL;
  TRY(find_step(trainer, count, arguments, &plan));
  Tensor *own = arguments + column_count;
  // A plan's last batch in this call must leave the variables up to date.
  const uint8_t settles = left - count < trainer->batch_size;
  TRY(tensor_create(DTYPE_INT32, &SHAPE(size), &own[ARGUMENT_ROWS]));
  for (int64_t i = 0; i < size; i++) own[ARGUMENT_ROWS].i32[i] = rows[i % count];
  const Status status = tensor_from(DTYPE_BOOL, &SCALAR_SHAPE, &settles, &own[ARGUMENT_SETTLES]);
  if (status != OK) {
    tensor_release(&own[ARGUMENT_ROWS]);
    return status;
  }
  for (int32_t i = 0; i < column_count; i++) arguments[i] = tensor_share(&block->columns[i]);
  Tensor results;
  TRY(plan_run(plan, arguments, &results));
  totals[0] += results.f64[0] * pow((double)count, trainer->size_power);
  for (int64_t i = 1; i < tensor_count(&results); i++) totals[i] += results.f64[i];
  tensor_release(&results);
  return OK;
}

Status trainer_run(Trainer *trainer, const RowBlock *block, const int32_t *rows, int64_t row_count,
                   double *totals) {
  if (trainer->layout.columns == NULL) TRY(learn_layout(trainer, block));
  TRY(check_layout(&trainer->layout, block));
  Tensor *arguments;
  TRY_ALLOC(arguments = NEW(Tensor, block->column_count + OWN_ARGUMENT_COUNT));
  Status status = OK;
  for (int64_t done = 0; done < row_count && status == OK; done += trainer->batch_size) {
    if (trainer->task.variable_count > 0 && !isfinite(totals[0])) break;
    status = run_batch(trainer, block, rows + done, row_count - done, arguments, totals);
  }
  memory_free(arguments);
  return status;
}
