#include "bridge/training/loss.h"

#include "bridge/fields.h"

static const char *const REDUCTION_NAMES[REDUCTION_COUNT] = {
    [REDUCTION_MEAN] = "sum_over_batch_size",
    [REDUCTION_WEIGHTED_MEAN] = "mean_with_sample_weight",
    [REDUCTION_SUM] = "sum",
    [REDUCTION_NONE] = "none",
};

// The settings without which a kind's formula is incomplete.
static const char *const NEEDED_SETTINGS[LOSS_KIND_COUNT] = {
    [LOSS_HUBER] = "delta",
    [LOSS_TVERSKY] = "alpha beta",
    [LOSS_BINARY_CROSSENTROPY] = "label_smoothing",
    [LOSS_BINARY_FOCAL_CROSSENTROPY] = "label_smoothing apply_class_balancing alpha gamma",
    [LOSS_CATEGORICAL_CROSSENTROPY] = "label_smoothing",
    [LOSS_CATEGORICAL_FOCAL_CROSSENTROPY] = "label_smoothing alpha gamma",
    [LOSS_GENERALIZED_CROSSENTROPY] = "q",
    [LOSS_CIRCLE] = "gamma margin remove_diagonal",
};

static int32_t number_count(SEXP numbers) {
  return TYPEOF(numbers) == REALSXP ? LENGTH(numbers) : 0;
}

static Status read_alpha(SEXP alpha, Arena *arena, Loss *loss) {
  double *copy;
  loss->alpha_count = number_count(alpha);
  TRY_ALLOC(loss->alpha = copy = ARENA_NEW(arena, double, loss->alpha_count + 1));
  for (int32_t i = 0; i < loss->alpha_count; i++) copy[i] = REAL_ELT(alpha, i);
  return OK;
}

static Status read_axes(SEXP axes, Loss *loss) {
  loss->axis_count = number_count(axes);
  for (int32_t i = 0; i < loss->axis_count; i++) {
    const double axis = REAL_ELT(axes, i);
    if (i == MAX_RANK || !(axis >= -MAX_RANK && axis < MAX_RANK)) {
      return fail(ERROR_SHAPE, "The loss's `axis` is not one of the output's.");
    }
    loss->axes[i] = (int32_t)axis;
  }
  return OK;
}

static Scores read_scores(SEXP from_logits) {
  if (from_logits == R_NilValue) return SCORES_BY_DEFAULT;
  return Rf_asReal(from_logits) != 0 ? SCORES_ARE_LOGITS : SCORES_ARE_PROBABILITIES;
}

Status loss_from_r(SEXP spec, Arena *arena, Loss *loss) {
  const char *name;
  SEXP axis, alpha, from_logits, ignore_class;
  int32_t kind;
  *loss = (Loss){0};
  TRY(READ_FIELDS(spec, "loss", FIELD(name), FIELD(axis), OPTIONAL_FIELD(alpha),
                  OPTIONAL_FIELD(from_logits), OPTIONAL_FIELD(ignore_class),
                  OPTIONAL_MEMBER(loss, follows_keras2),
                  OPTIONAL_MEMBER(loss, checks_probabilities), OPTIONAL_MEMBER(loss, beta),
                  OPTIONAL_MEMBER(loss, delta), OPTIONAL_MEMBER(loss, gamma),
                  OPTIONAL_MEMBER(loss, label_smoothing), OPTIONAL_MEMBER(loss, margin),
                  OPTIONAL_MEMBER(loss, q), OPTIONAL_MEMBER(loss, apply_class_balancing),
                  OPTIONAL_MEMBER(loss, remove_diagonal), R_FIELD(reduction), R_FIELD(entry)));
  TRY(find_choice(name, "loss", LOSS_NAMES, LOSS_KIND_COUNT, &kind));
  TRY(require_fields(spec, "loss", NEEDED_SETTINGS[kind]));
  loss->kind = (LossKind)kind;
  loss->scores = read_scores(from_logits);
  loss->ignores_class = ignore_class != R_NilValue;
  loss->ignore_class = Rf_asInteger(ignore_class);
  TRY(read_alpha(alpha, arena, loss));
  return read_axes(axis, loss);
}

Status reduction_from_name(const char *name, Reduction *reduction) {
  int32_t choice;
  TRY(find_choice(name, "reduction", REDUCTION_NAMES, REDUCTION_COUNT, &choice));
  *reduction = (Reduction)choice;
  return OK;
}
