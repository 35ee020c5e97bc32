// A trainer, behind an external pointer that protects the list it was made from. R/trainer.R
// describes that list.
#include "training/trainer.h"

#include "base/memory.h"
#include "bridge/entry_points.h"
#include "bridge/host.h"
#include "bridge/model.h"
#include "bridge/requests.h"
#include "bridge/values.h"
#include "bridge/variable.h"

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

// From a place that counts from 1, or NULL or NA for none.
static int32_t place_in(SEXP list, const char *name) {
  const int place = Rf_asInteger(list_element(list, name));
  return place == NA_INTEGER ? NOT_FOUND : place - 1;
}

static Status variable_in(SEXP list, const char *name, Variable **variable) {
  SEXP handle = list_element(list, name);
  return handle == R_NilValue ? OK : variable_from_r(handle, variable);
}

static Status read_subgraph(Scope *scope, SEXP spec, Arena *arena, Subgraph *subgraph) {
  if (spec == R_NilValue) return OK;
  Model *model;
  TRY(model_from_r(list_element(spec, "native"), &model));
  subgraph->source = &model->source;
  return lasting_request_from_r(scope, model, spec, arena, &subgraph->request);
}

static Scores read_scores(SEXP spec) {
  if (list_element(spec, "from_logits") == R_NilValue) return SCORES_BY_DEFAULT;
  return flag_in(spec, "from_logits") ? SCORES_ARE_LOGITS : SCORES_ARE_PROBABILITIES;
}

static Status read_objectives(Scope *scope, SEXP specs, Arena *arena, Task *task) {
  task->objective_count = LENGTH(specs);
  TRY_ALLOC(task->objectives = ARENA_NEW(arena, Objective, task->objective_count));
  for (int32_t i = 0; i < task->objective_count; i++) {
    SEXP spec = VECTOR_ELT(specs, i);
    Objective *objective = &task->objectives[i];
    objective->target = place_in(spec, "target");
    objective->weights = place_in(spec, "weights");
    objective->factor = number_in(spec, "factor");
    if (place_in(spec, "kind") != NOT_FOUND) {
      const LossKind kind = (LossKind)place_in(spec, "kind");
      objective->loss = (Loss){kind, read_scores(spec), number_in(spec, "delta")};
    }
    TRY(read_subgraph(scope, list_element(spec, "custom"), arena, &objective->function));
  }
  return OK;
}

static Status read_optimizer(SEXP spec, Optimizer *optimizer) {
  static const char *const TERMS[DESCENT_TERM_COUNT] = {
      [DESCENT_RATE] = "rate",
      [DESCENT_SHRINKAGE] = "shrinkage",
      [DESCENT_FIRST_DECAY] = "first_decay",
      [DESCENT_FIRST_GAIN] = "first_gain",
      [DESCENT_SECOND_DECAY] = "second_decay",
      [DESCENT_SECOND_GAIN] = "second_gain",
      [DESCENT_INNER_EPSILON] = "inner_epsilon",
      [DESCENT_OUTER_EPSILON] = "outer_epsilon",
  };
  for (int32_t i = 0; i < DESCENT_TERM_COUNT; i++) {
    if (list_element(spec, TERMS[i]) != R_NilValue) optimizer->terms[i] = number_in(spec, TERMS[i]);
  }
  if (list_element(spec, "initial_second") != R_NilValue) {
    optimizer->initial_second = number_in(spec, "initial_second");
  }
  optimizer->looks_ahead = flag_in(spec, "looks_ahead");
  optimizer->corrects_bias = flag_in(spec, "corrects_bias");
  optimizer->is_lazy = flag_in(spec, "is_lazy");
  return variable_in(spec, "steps", &optimizer->steps);
}

static Status read_variables(SEXP specs, Arena *arena, Task *task) {
  const int32_t count = task->variable_count = Rf_length(specs);
  TRY_ALLOC(task->variables = ARENA_NEW(arena, Variable *, count));
  TRY_ALLOC(task->states = ARENA_NEW(arena, OptimizerState, count));
  for (int32_t i = 0; i < count; i++) {
    SEXP spec = VECTOR_ELT(specs, i);
    TRY(variable_in(spec, "weight", &task->variables[i]));
    TRY(variable_in(spec, "first", &task->states[i].first));
    TRY(variable_in(spec, "second", &task->states[i].second));
  }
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

// (list, ports, a column for each) -> a pointer
Status entry_trainer_create(Scope *scope, const SEXP args[]) {
  SEXP spec = args[0], pointer = scope_keep(scope, R_MakeExternalPtr(NULL, R_NilValue, spec));
  R_RegisterCFinalizerEx(pointer, free_trainer, FALSE);
  Trainer *trainer;
  TRY_ALLOC(trainer = NEW(Trainer, 1));
  R_SetExternalPtrAddr(pointer, trainer);
  Arena *arena = &trainer->arena;
  Task *task = &trainer->task;
  trainer->batch_size = Rf_asInteger(list_element(spec, "batch_size"));
  trainer->fills_batches = flag_in(spec, "fills_batches");
  task->own_gradient_count = Rf_asInteger(list_element(spec, "own_gradient_count"));
  task->skips_other_dense_gradients = flag_in(spec, "skips_other_dense_gradients");
  TRY(read_subgraph(scope, list_element(spec, "model"), arena, &task->model));
  TRY(read_subgraph(scope, list_element(spec, "penalty"), arena, &task->penalty));
  TRY(read_objectives(scope, list_element(spec, "objectives"), arena, task));
  TRY(read_variables(list_element(spec, "variables"), arena, task));
  if (task->variable_count > 0) {
    TRY(read_optimizer(list_element(spec, "optimizer"), &task->optimizer));
  }
  TRY(read_columns(scope, args[1], args[2], trainer));
  return scope_return(scope, pointer);
}

// (pointer, rows from 0) -> the sum of their losses
Status entry_trainer_run(Scope *scope, const SEXP args[]) {
  Trainer *trainer = R_ExternalPtrAddr(args[0]);
  if (trainer == NULL) return fail(ERROR_UNAVAILABLE, "The training has ended.");
  double total;
  TRY(apply_thread_option());
  TRY(trainer_run(trainer, INTEGER(args[1]), XLENGTH(args[1]), &total));
  return scope_return(scope, Rf_ScalarReal(total));
}

// (pointer) -> NULL. It frees the copy of the data without waiting for the garbage collector.
Status entry_trainer_close(Scope *scope, const SEXP args[]) {
  (void)scope;
  free_trainer(args[0]);
  return OK;
}
