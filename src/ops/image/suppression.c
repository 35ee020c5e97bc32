#include "ops/image/suppression.h"

#include <math.h>

#include "base/host.h"
#include "ops/array/movement.h"
#include "ops/core/basic.h"

enum { BOXES, SCORES, MOST, MOST_OVERLAP, LEAST_SCORE, SIGMA };
enum { WORK_PER_OVERLAP = 16 };

static bool has_overlaps(const Call *call) {
  return *(const bool *)call->params;
}

static Status infer_suppress(const Call *call) {
  const Tensor *boxes = &call->inputs[BOXES], *scores = &call->inputs[SCORES];
  int64_t most;
  TRY(require_rank(scores, 1, "The scores"));
  TRY(read_size(&call->inputs[MOST], "The number of boxes to select", &most));
  for (int32_t i = MOST_OVERLAP; i <= SIGMA; i++) {
    TRY(require_one_element(&call->inputs[i], DTYPE_FLOAT32, "A threshold"));
  }
  const int64_t count = scores->shape.dims[0];
  const Shape expected = SHAPE(count, has_overlaps(call) ? count : 4);
  if (!shape_compatible(&boxes->shape, &expected)) {
    return fail(ERROR_SHAPE, "The boxes must have shape %s, not %s.", shape_text(&expected).text,
                shape_text(&boxes->shape).text);
  }
  call->outputs[0] = tensor_description(DTYPE_FLOAT32, &SHAPE(UNKNOWN));
  call->outputs[1] = tensor_description(DTYPE_INT64, &SHAPE(UNKNOWN));
  return OK;
}

static float box_area(const float *box) {
  return fabsf(box[2] - box[0]) * fabsf(box[3] - box[1]);
}

// Either corner may come first.
static float shared_length(const float *a, const float *b) {
  const float end = fminf(fmaxf(a[0], a[2]), fmaxf(b[0], b[2]));
  return fmaxf(end - fmaxf(fminf(a[0], a[2]), fminf(b[0], b[2])), 0);
}

// For boxes, their intersection over their union.
static float overlap_of(const Call *call, int64_t candidate, int64_t selected) {
  const Tensor *boxes = &call->inputs[BOXES];
  const float *a = boxes->f32 + candidate * boxes->shape.dims[1];
  if (has_overlaps(call)) return a[selected];
  const float *b = boxes->f32 + selected * 4;
  const float shared = shared_length(a, b) * shared_length(a + 1, b + 1);
  return shared > 0 ? shared / (box_area(a) + box_area(b) - shared) : 0;
}

// In the order of their indices.
typedef struct {
  int64_t *indices;
  float *scores;
  int64_t count;
} Candidates;

static Status reserve(Arena *arena, int64_t count, Candidates *candidates) {
  *candidates = (Candidates){ARENA_NEW(arena, int64_t, count), ARENA_NEW(arena, float, count), 0};
  return candidates->indices == NULL || candidates->scores == NULL ? fail_memory() : OK;
}

static void offer(const Call *call, Candidates *candidates, int64_t index, float score) {
  if (!(score > call->inputs[LEAST_SCORE].f32[0])) return;
  candidates->indices[candidates->count] = index;
  candidates->scores[candidates->count++] = score;
}

static void select_best(const Call *call, Candidates *left, Candidates *selected) {
  const float sigma = call->inputs[SIGMA].f32[0];
  const int64_t count = left->count;
  int64_t best = 0;
  for (int64_t i = 1; i < count; i++) best = left->scores[i] > left->scores[best] ? i : best;
  const int64_t winner = left->indices[best];
  offer(call, selected, winner, left->scores[best]);
  left->count = 0;
  for (int64_t i = 0; i < count; i++) {
    const float overlap = overlap_of(call, left->indices[i], winner);
    if (i == best || (sigma == 0 && overlap > call->inputs[MOST_OVERLAP].f32[0])) continue;
    const float decay = sigma > 0 ? expf(-0.5F / sigma * overlap * overlap) : 1;
    offer(call, left, left->indices[i], left->scores[i] * decay);
  }
}

static Status run_suppress(const Call *call) {
  const Tensor *scores = &call->inputs[SCORES];
  const float most_overlap = call->inputs[MOST_OVERLAP].f32[0];
  if (!has_overlaps(call) && !(most_overlap >= 0 && most_overlap <= 1)) {
    return fail(ERROR_ARGUMENT, "The threshold of overlap must be from 0 to 1.");
  }
  if (!(call->inputs[SIGMA].f32[0] >= 0)) {
    return fail(ERROR_ARGUMENT, "Sigma must not be negative.");
  }
  Candidates left, selected;
  TRY(reserve(call->scratch, tensor_count(scores), &left));
  TRY(reserve(call->scratch, tensor_count(scores), &selected));
  for (int64_t i = 0; i < scores->shape.dims[0]; i++) offer(call, &left, i, scores->f32[i]);
  while (left.count > 0 && selected.count < call->inputs[MOST].i64[0]) {
    TRY(host_check_interrupt(left.count * WORK_PER_OVERLAP));
    select_best(call, &left, &selected);
  }
  TRY(tensor_from(DTYPE_FLOAT32, &SHAPE(selected.count), selected.scores, &call->outputs[0]));
  return tensor_from(DTYPE_INT64, &SHAPE(selected.count), selected.indices, &call->outputs[1]);
}

static const Op OP_SUPPRESS = {.name = "suppress",
                               .infer = infer_suppress,
                               .run = run_suppress,
                               .value_inputs = INPUT_BIT(MOST),
                               .allocates = true};

Selection op_suppress(Builder *b, const Suppression *suppression) {
  Value inputs[] = {suppression->boxes,        suppression->scores,      suppression->most,
                    suppression->most_overlap, suppression->least_score, suppression->sigma};
  for (int32_t i = BOXES; i <= SIGMA; i++) {
    inputs[i] = op_cast(b, inputs[i], i == MOST ? DTYPE_INT64 : DTYPE_FLOAT32);
  }
  Value results[2];
  const NodeSpec spec = {.op = &OP_SUPPRESS,
                         PARAMS(suppression->has_overlaps),
                         .inputs = inputs,
                         .input_count = COUNT_OF(inputs)};
  emit_many(b, &spec, results, 2);
  return (Selection){results[0], results[1]};
}
