// A trainer, behind an external pointer that protects the list it was made from. R/fit-trainer.R
// describes that list.
#include "training/trainer.h"

#include "base/memory.h"
#include "bridge/entry_points.h"
#include "bridge/model/model.h"
#include "bridge/model/requests.h"
#include "bridge/options.h"
#include "bridge/training/loss.h"
#include "bridge/training/optimizer.h"
#include "bridge/values.h"
#include "bridge/variables/variable.h"

static void free_trainer(SEXP pointer) {
  Trainer *trainer = R_ExternalPtrAddr(pointer);
  if (trainer != NULL) trainer_release(trainer);
  memory_free(trainer);
  R_ClearExternalPtr(pointer);
}

static double number_in(SEXP list, const char *name) {
  return Rf_asReal(list_element(list, name));
}

static bool flag_in(SEXP list, const char *name) {
  return Rf_asLogical(list_element(list, name)) == TRUE;
}

// From an index that counts from 1, or NULL or NA for none.
static int32_t index_in(SEXP list, const char *name) {
  const int index = Rf_asInteger(list_element(list, name));
  return index == NA_INTEGER ? NOT_FOUND : index - 1;
}

static Status read_subgraph(Scope *scope, SEXP spec, Arena *arena, Subgraph *subgraph) {
  if (spec == R_NilValue) return OK;
  Model *model;
  TRY(model_from_r(list_element(spec, "native"), &model));
  subgraph->source = &model->source;
  return lasting_request_from_r(scope, model, spec, arena, &subgraph->request);
}

static Status read_objectives(Scope *scope, SEXP specs, Arena *arena, Task *task) {
  task->objective_count = LENGTH(specs);
  TRY_ALLOC(task->objectives = ARENA_NEW(arena, Objective, task->objective_count));
  for (int32_t i = 0; i < task->objective_count; i++) {
    SEXP spec = VECTOR_ELT(specs, i);
    Objective *objective = &task->objectives[i];
    objective->target = index_in(spec, "target");
    objective->weights = index_in(spec, "weights");
    objective->factor = number_in(spec, "factor");
    objective->mask = index_in(spec, "mask");
    objective->logits = index_in(spec, "logits");
    objective->finds_logits = flag_in(spec, "finds_logits");
    TRY(reduction_from_r(spec, &objective->reduction));
    SEXP loss = list_element(spec, "loss");
    if (loss != R_NilValue) TRY(loss_from_r(loss, arena, &objective->loss));
    TRY(read_subgraph(scope, list_element(spec, "custom"), arena, &objective->function));
  }
  return OK;
}

static Status read_variables(SEXP specs, Arena *arena, Task *task) {
  const int32_t count = task->variable_count = Rf_length(specs);
  TRY_ALLOC(task->variables = ARENA_NEW(arena, Variable *, count));
  for (int32_t i = 0; i < count; i++) {
    TRY(variable_from_r(VECTOR_ELT(specs, i), &task->variables[i]));
  }
  return OK;
}

static Status read_constraint(Scope *scope, SEXP spec, Arena *arena, Task *task) {
  if (spec == R_NilValue) return OK;
  SEXP indices = list_element(spec, "indices");
  TRY_ALLOC(task->constrained = ARENA_NEW(arena, int32_t, LENGTH(indices)));
  for (int32_t i = 0; i < LENGTH(indices); i++) task->constrained[i] = INTEGER(indices)[i] - 1;
  return read_subgraph(scope, spec, arena, &task->constraint);
}

static Status read_mode(Scope *scope, SEXP moving, Arena *arena, Task *task) {
  task->mode.kind = task->variable_count > 0 ? MODE_TRAIN : MODE_PREDICT;
  if (Rf_length(moving) == 0) return OK;
  Variable **statistics;
  TRY(variables_from_r(scope, moving, &statistics));
  TRY_ALLOC(task->mode.moving = ARENA_COPY(arena, statistics, LENGTH(moving)));
  task->mode.moving_count = LENGTH(moving);
  return OK;
}

static Status read_columns(Scope *scope, SEXP ports, SEXP values, Trainer *trainer) {
  Tensor *columns;
  TRY(inputs_from_r(scope, ports, values, &columns));
  TRY_ALLOC(trainer->columns = ARENA_NEW(&trainer->arena, Tensor, LENGTH(values)));
  trainer->task.column_count = LENGTH(values);
  for (int32_t i = 0; i < LENGTH(values); i++) trainer->columns[i] = tensor_move(&columns[i]);
  return OK;
}

// Gives a trainer's pointer. There is a column of data for each port.
Status entry_trainer_create(Scope *scope, SEXP spec, SEXP ports, SEXP columns) {
  SEXP pointer = scope_keep(scope, R_MakeExternalPtr(NULL, R_NilValue, spec));
  R_RegisterCFinalizerEx(pointer, free_trainer, FALSE);
  Trainer *trainer;
  TRY_ALLOC(trainer = NEW(Trainer, 1));
  R_SetExternalPtrAddr(pointer, trainer);
  Arena *arena = &trainer->arena;
  Task *task = &trainer->task;
  trainer->batch_size = Rf_asInteger(list_element(spec, "batch_size"));
  trainer->fills_batches = flag_in(spec, "fills_batches");
  trainer->size_power = number_in(spec, "size_power");
  task->own_gradient_count = Rf_asInteger(list_element(spec, "own_gradient_count"));
  task->skips_other_dense_gradients = flag_in(spec, "skips_other_dense_gradients");
  TRY(read_subgraph(scope, list_element(spec, "model"), arena, &task->model));
  TRY(read_subgraph(scope, list_element(spec, "penalty"), arena, &task->penalty));
  TRY(read_objectives(scope, list_element(spec, "objectives"), arena, task));
  TRY(read_variables(list_element(spec, "variables"), arena, task));
  TRY(read_constraint(scope, list_element(spec, "constraint"), arena, task));
  TRY(read_mode(scope, list_element(spec, "moving"), arena, task));
  if (task->variable_count > 0) {
    TRY(optimizer_from_r(scope, list_element(spec, "optimizer"), arena, &task->optimizer));
  }
  TRY(read_columns(scope, ports, columns, trainer));
  return scope_return(scope, pointer);
}

// `rows` count from 0. Gives the weighted sum of the batches' losses.
Status entry_trainer_run(Scope *scope, SEXP pointer, SEXP rows) {
  Trainer *trainer = R_ExternalPtrAddr(pointer);
  if (trainer == NULL) return fail(ERROR_UNAVAILABLE, "The training has ended.");
  double total;
  TRY(apply_thread_option());
  TRY(trainer_run(trainer, INTEGER(rows), XLENGTH(rows), &total));
  return scope_return(scope, Rf_ScalarReal(total));
}

// Frees the copy of the data without waiting for the garbage collector.
Status entry_trainer_close(Scope *scope, SEXP pointer) {
  (void)scope;
  free_trainer(pointer);
  return OK;
}
