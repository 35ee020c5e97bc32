// A trainer and its blocks of rows, each behind an external pointer. A trainer's protects the list
// that it was made from, which R/fit-trainer.R describes.
#include "training/trainer.h"

#include "base/memory.h"
#include "bridge/entry_points.h"
#include "bridge/fields.h"
#include "bridge/model/model.h"
#include "bridge/model/requests.h"
#include "bridge/options.h"
#include "bridge/pointers.h"
#include "bridge/training/loss.h"
#include "bridge/training/metric.h"
#include "bridge/training/optimizer.h"
#include "bridge/variables/variable.h"

static void free_trainer(SEXP pointer) {
  Trainer *trainer = pointer_take(pointer);
  if (trainer != NULL) trainer_release(trainer);
  memory_free(trainer);
}

static PointerKind trainer_kind = {.name = "thaw_trainer", .finalize = free_trainer};

static void free_block(SEXP pointer) {
  RowBlock *block = pointer_take(pointer);
  if (block == NULL) return;
  tensors_release(block->columns, block->column_count);
  memory_free(block->columns);
  memory_free(block);
}

static PointerKind block_kind = {.name = "thaw_row_block", .finalize = free_block};

static Status read_subgraph(Arena *arena, SEXP spec, Subgraph *subgraph) {
  return subgraph_from_r(arena, spec, &subgraph->source, &subgraph->request);
}

static Status read_objective(Arena *arena, SEXP spec, Objective *objective) {
  const char *reduction;
  SEXP loss, custom;
  TRY(READ_FIELDS(spec, "objective", MEMBER(objective, factor), FIELD(reduction),
                  INDEX_MEMBER(objective, target), INDEX_MEMBER(objective, weights),
                  INDEX_MEMBER(objective, mask), INDEX_MEMBER(objective, logits),
                  OPTIONAL_MEMBER(objective, finds_logits), OPTIONAL_FIELD(loss),
                  OPTIONAL_FIELD(custom)));
  TRY(reduction_from_name(reduction, &objective->reduction));
  if (objective->target != NOT_FOUND && custom == R_NilValue) {
    TRY(require_fields(spec, "objective", "loss finds_logits"));
    TRY(loss_from_r(loss, arena, &objective->loss));
  }
  return read_subgraph(arena, custom, &objective->function);
}

static Status read_objectives(Arena *arena, SEXP specs, Task *task) {
  task->objective_count = LENGTH(specs);
  TRY_ALLOC(task->objectives = ARENA_NEW(arena, Objective, task->objective_count));
  for (int32_t i = 0; i < task->objective_count; i++) {
    TRY(read_objective(arena, VECTOR_ELT(specs, i), &task->objectives[i]));
  }
  return OK;
}

static Status read_metrics(Arena *arena, SEXP specs, Task *task) {
  task->metric_count = LENGTH(specs);
  TRY_ALLOC(task->metrics = ARENA_NEW(arena, WatchedMetric, task->metric_count));
  for (int32_t i = 0; i < task->metric_count; i++) {
    TRY(watched_metric_from_r(VECTOR_ELT(specs, i), arena, &task->metrics[i]));
  }
  return OK;
}

// `handles` is a list or NULL.
static Status read_variables(Arena *arena, SEXP handles, Variable ***variables, int32_t *count) {
  *count = Rf_length(handles);
  TRY_ALLOC(*variables = ARENA_NEW(arena, Variable *, *count));
  for (int32_t i = 0; i < *count; i++) {
    TRY(variable_from_r(VECTOR_ELT(handles, i), &(*variables)[i]));
  }
  return OK;
}

static Status read_constraint(Arena *arena, SEXP spec, Task *task) {
  if (spec == R_NilValue) return OK;
  SEXP indices;
  TRY(PICK_FIELDS(spec, "constraint", FIELD(indices)));
  TRY_ALLOC(task->constrained = ARENA_NEW(arena, int32_t, LENGTH(indices)));
  for (int32_t i = 0; i < LENGTH(indices); i++) task->constrained[i] = INTEGER(indices)[i] - 1;
  return read_subgraph(arena, spec, &task->constraint);
}

static Status read_trainer(SEXP spec, Trainer *trainer) {
  Arena *arena = &trainer->arena;
  Task *task = &trainer->task;
  SEXP model, penalty, constraint, objectives, metrics, variables, moving, optimizer;
  int32_t batch_size;
  Variable **statistics;
  TRY(READ_FIELDS(spec, "trainer", FIELD(model), FIELD(penalty), FIELD(constraint),
                  FIELD(objectives), FIELD(metrics), FIELD(variables), FIELD(moving),
                  FIELD(optimizer), FIELD(batch_size), MEMBER(trainer, fills_batches),
                  MEMBER(trainer, size_power), MEMBER(task, own_gradient_count),
                  MEMBER(task, skips_other_dense_gradients)));
  trainer->batch_size = batch_size;
  TRY(read_subgraph(arena, model, &task->model));
  TRY(read_subgraph(arena, penalty, &task->penalty));
  TRY(read_objectives(arena, objectives, task));
  TRY(read_metrics(arena, metrics, task));
  TRY(read_variables(arena, variables, &task->variables, &task->variable_count));
  TRY(read_constraint(arena, constraint, task));
  TRY(read_variables(arena, moving, &statistics, &task->mode.moving_count));
  task->mode.moving = statistics;
  task->mode.kind = task->variable_count > 0 ? MODE_TRAIN : MODE_PREDICT;
  return task->variable_count > 0 ? optimizer_from_r(optimizer, arena, &task->optimizer) : OK;
}

// Gives a trainer's pointer.
Status entry_trainer_create(Scope *scope, SEXP spec) {
  SEXP pointer = pointer_create(scope, &trainer_kind, spec);
  Trainer *trainer;
  TRY_ALLOC(trainer = NEW(Trainer, 1));
  R_SetExternalPtrAddr(pointer, trainer);
  TRY(read_trainer(spec, trainer));
  return scope_return(scope, pointer);
}

// Gives a block's pointer. There is a column of `values` for each port.
Status entry_row_block_create(Scope *scope, SEXP ports, SEXP values) {
  SEXP pointer = pointer_create(scope, &block_kind, R_NilValue);
  RowBlock *block;
  Ports fed;
  Tensor *columns;
  TRY_ALLOC(block = NEW(RowBlock, 1));
  R_SetExternalPtrAddr(pointer, block);
  TRY(ports_from_r(scope_arena(scope), ports, &fed));
  TRY(inputs_from_r(scope, &fed, values, &columns));
  TRY_ALLOC(block->columns = NEW(Tensor, LENGTH(values)));
  block->column_count = LENGTH(values);
  for (int32_t i = 0; i < LENGTH(values); i++) block->columns[i] = tensor_move(&columns[i]);
  return scope_return(scope, pointer);
}

// Gives the totals, as trainer_run() has them, after these `rows`, which count from 0. `before` is
// the last call's result, or NULL to start from zeros.
Status entry_trainer_run(Scope *scope, SEXP pointer, SEXP block_pointer, SEXP rows, SEXP before) {
  Trainer *trainer = pointer_address(pointer, &trainer_kind);
  const RowBlock *block = pointer_address(block_pointer, &block_kind);
  if (trainer == NULL || block == NULL) return fail(ERROR_UNAVAILABLE, "The training has ended.");
  SEXP totals = scope_keep(scope, Rf_allocVector(REALSXP, task_result_count(&trainer->task)));
  for (R_xlen_t i = 0; i < XLENGTH(totals); i++) {
    REAL(totals)[i] = before == R_NilValue ? 0 : REAL_ELT(before, i);
  }
  TRY(apply_thread_option());
  TRY(trainer_run(trainer, block, INTEGER(rows), XLENGTH(rows), REAL(totals)));
  return scope_return(scope, totals);
}

// Frees a trainer or a block without waiting for the garbage collector.
Status entry_training_close(Scope *scope, SEXP pointer) {
  (void)scope;
  pointer_close(pointer, &trainer_kind);
  pointer_close(pointer, &block_kind);
  return OK;
}
