#include "lowering/mode.h"

#include "lowering/lower.h"
#include "ops/core/basic.h"
#include "ops/state/state.h"

Status mode_kind_from_name(const char *name, ModeKind *kind) {
  static const char *const NAMES[] = {[MODE_EXACT] = "exact",
                                      [MODE_PREDICT] = "predict",
                                      [MODE_SAMPLE] = "sample",
                                      [MODE_TRAIN] = "train"};
  for (*kind = MODE_EXACT; *kind <= MODE_TRAIN; (*kind)++) {
    if (text_equal(name, NAMES[*kind])) return OK;
  }
  return fail(ERROR_ARGUMENT, "There is no mode `%s`.", name);
}

bool mode_equal(const Mode *a, const Mode *b) {
  return a->kind == b->kind && a->moving == b->moving && a->moving_count == b->moving_count &&
         a->differentiates == b->differentiates;
}

bool mode_is_training(const Mode *mode) {
  return mode->kind == MODE_SAMPLE || mode->kind == MODE_TRAIN;
}

bool mode_moves(const Mode *mode, const Variable *statistic) {
  for (int32_t i = 0; i < mode->moving_count; i++) {
    if (mode->moving[i] == statistic) return true;
  }
  return false;
}

void assign_in_mode(Translation *t, Value handle, Value value) {
  const Mode *mode = &t->lowering->mode;
  const Handle *known = tensor_handle(value_type(handle));
  const Variable *variable = known != NULL ? known->variables[0] : NULL;
  const bool is_held = variable != NULL && variable_role(variable) == VARIABLE_STATISTIC &&
                       mode->kind != MODE_EXACT && !mode_moves(mode, variable);
  if (!is_held) op_assign(t->builder, handle, value);
}

static void translate_is_training(Translation *t) {
  const Mode *mode = &t->lowering->mode;
  Variable *statistic = NULL;
  if (t->input_count > 0) {
    builder_check(t->builder, require_variable(value_type(t->inputs[0]), &statistic));
  }
  const bool is_on = statistic != NULL ? mode_moves(mode, statistic) : mode_is_training(mode);
  add_output(t, op_integer(t->builder, DTYPE_BOOL, is_on));
}

const Translator IS_TRAINING = {.op = "IsTraining",
                                .translate = translate_is_training,
                                .is_variadic = true,
                                .outputs = "output:bool"};

static void translate_after_assigning(Translation *t) {
  assign_in_mode(t, t->inputs[1], t->inputs[2]);
  add_output(t, t->inputs[0]);
}

const Translator AFTER_ASSIGNING = {.op = "AfterAssigning",
                                    .translate = translate_after_assigning,
                                    .least_inputs = 3,
                                    .flags = TRANSLATES_ANY_RANK};
