#include "bridge/training/loss.h"

#include "base/memory.h"

static const char *const REDUCTION_NAMES[REDUCTION_COUNT] = {
    [REDUCTION_MEAN] = "sum_over_batch_size",
    [REDUCTION_WEIGHTED_MEAN] = "mean_with_sample_weight",
    [REDUCTION_SUM] = "sum",
    [REDUCTION_NONE] = "none",
};

static Status choice_in(SEXP spec, const char *field, const char *const *names, int32_t count,
                        int32_t *choice) {
  const char *name = text_element(spec, field);
  for (*choice = 0; name != NULL && *choice < count; ++*choice) {
    if (text_equal(name, names[*choice])) return OK;
  }
  return fail(ERROR_ARGUMENT, "The loss's `%s` is not one that thaw knows.", field);
}

// 0 for a setting that this kind of loss does not have.
static double setting_in(SEXP spec, const char *name) {
  SEXP value = list_element(spec, name);
  return value == R_NilValue ? 0 : Rf_asReal(value);
}

static Status numbers_in(SEXP spec, const char *name, Arena *arena, const double **numbers,
                         int32_t *count) {
  SEXP value = list_element(spec, name);
  *count = TYPEOF(value) == REALSXP ? LENGTH(value) : 0;
  double *copy;
  TRY_ALLOC(copy = ARENA_NEW(arena, double, *count + 1));
  for (int32_t i = 0; i < *count; i++) copy[i] = REAL(value)[i];
  *numbers = copy;
  return OK;
}

static Status read_axes(SEXP spec, Arena *arena, Loss *loss) {
  const double *axes;
  TRY(numbers_in(spec, "axis", arena, &axes, &loss->axis_count));
  for (int32_t i = 0; i < loss->axis_count; i++) {
    if (i == MAX_RANK || !(axes[i] >= -MAX_RANK && axes[i] < MAX_RANK)) {
      return fail(ERROR_SHAPE, "The loss's `axis` is not one of the output's.");
    }
    loss->axes[i] = (int32_t)axes[i];
  }
  return OK;
}

static Scores read_scores(SEXP spec) {
  if (list_element(spec, "from_logits") == R_NilValue) return SCORES_BY_DEFAULT;
  return setting_in(spec, "from_logits") != 0 ? SCORES_ARE_LOGITS : SCORES_ARE_PROBABILITIES;
}

Status loss_from_r(SEXP spec, Arena *arena, Loss *loss) {
  int32_t kind;
  TRY(choice_in(spec, "name", LOSS_NAMES, LOSS_KIND_COUNT, &kind));
  SEXP ignored = list_element(spec, "ignore_class");
  *loss = (Loss){
      .kind = (LossKind)kind,
      .follows_keras2 = setting_in(spec, "follows_keras2") != 0,
      .scores = read_scores(spec),
      .checks_probabilities = setting_in(spec, "checks_probabilities") != 0,
      .targets_sum_to_one = setting_in(spec, "targets_sum_to_one") != 0,
      .beta = setting_in(spec, "beta"),
      .delta = setting_in(spec, "delta"),
      .gamma = setting_in(spec, "gamma"),
      .label_smoothing = setting_in(spec, "label_smoothing"),
      .margin = setting_in(spec, "margin"),
      .q = setting_in(spec, "q"),
      .apply_class_balancing = setting_in(spec, "apply_class_balancing") != 0,
      .remove_diagonal = setting_in(spec, "remove_diagonal") != 0,
      .ignores_class = ignored != R_NilValue,
      .ignore_class = Rf_asInteger(ignored),
  };
  TRY(numbers_in(spec, "alpha", arena, &loss->alpha, &loss->alpha_count));
  return read_axes(spec, arena, loss);
}

Status reduction_from_r(SEXP spec, Reduction *reduction) {
  int32_t choice;
  TRY(choice_in(spec, "reduction", REDUCTION_NAMES, REDUCTION_COUNT, &choice));
  *reduction = (Reduction)choice;
  return OK;
}
