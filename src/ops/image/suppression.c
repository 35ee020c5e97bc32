#include "ops/image/suppression.h"

#include <math.h>

#include "base/heap.h"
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

typedef struct {
  int64_t *indices;
  float *scores;
  int64_t count;
} Selected;

// What is left of a box's score once it has met the selected boxes from `first` on, the newest
// first. NaN if one of them suppresses it outright.
static float decayed_score(const Call *call, HeapItem box, const Selected *selected,
                           int64_t first) {
  const float sigma = call->inputs[SIGMA].f32[0], least = call->inputs[LEAST_SCORE].f32[0];
  float score = (float)box.priority;
  for (int64_t i = selected->count - 1; i >= first && score > least; i--) {
    const float overlap = overlap_of(call, box.index, selected->indices[i]);
    if (sigma > 0) {
      score *= expf(-0.5F / sigma * overlap * overlap);
    } else if (overlap > call->inputs[MOST_OVERLAP].f32[0]) {
      return NAN;
    }
  }
  return score;
}

static Status offer(const Call *call, Heap *waiting, int64_t index, float score) {
  return score > call->inputs[LEAST_SCORE].f32[0] ? heap_push(call->scratch, waiting, score, index)
                                                  : OK;
}

// A box meets those selected before it only when its turn comes, as in TensorFlow. That matters for
// a negative score, which decay raises.
static Status select_boxes(const Call *call, Selected *selected) {
  const Tensor *scores = &call->inputs[SCORES];
  Heap waiting = {0};
  int64_t *met; // For each box, how many of the selected it has met.
  TRY_ALLOC(met = ARENA_NEW(call->scratch, int64_t, tensor_count(scores)));
  for (int64_t i = 0; i < scores->shape.dims[0]; i++) TRY(offer(call, &waiting, i, scores->f32[i]));
  while (waiting.count > 0 && selected->count < call->inputs[MOST].i64[0]) {
    const HeapItem best = heap_pop(&waiting);
    TRY(host_check_interrupt((selected->count - met[best.index] + 1) * WORK_PER_OVERLAP));
    const float score = decayed_score(call, best, selected, met[best.index]);
    met[best.index] = selected->count;
    if (score == best.priority) {
      selected->indices[selected->count] = best.index;
      selected->scores[selected->count++] = score;
    } else {
      TRY(offer(call, &waiting, best.index, score));
    }
  }
  return OK;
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
  Selected selected = {0};
  TRY_ALLOC(selected.indices = ARENA_NEW(call->scratch, int64_t, tensor_count(scores)));
  TRY_ALLOC(selected.scores = ARENA_NEW(call->scratch, float, tensor_count(scores)));
  TRY(select_boxes(call, &selected));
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
