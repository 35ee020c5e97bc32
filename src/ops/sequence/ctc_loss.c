// The forward-backward algorithm, on logarithms. An alignment walks through states: the labels,
// with a blank before, between and after them.
#include "ops/sequence/ctc_loss.h"

#include "base/host.h"
#include "ops/core/basic.h"
#include "ops/independence/row_rules.h"
#include "ops/sequence/logits.h"
#include "tensor/cast.h"

enum { LABEL_ROWS = CTC_STEPS + 1, LABELS };
enum { LOSS, GRADIENT };

// One row's problem.
typedef struct {
  const CtcParams *params;
  int64_t row, steps, classes, state_count;
  int64_t *states; // The class of each.
  double *logs;    // (steps, classes)
  double *forward; // (steps, states): of the alignments that are in that state at that step.
} Lattice;

static Status infer_ctc_loss(const Call *call) {
  const Tensor *logits = &call->inputs[CTC_LOGITS];
  TRY(ctc_check_inputs(call));
  TRY(rows_check_entries(&call->inputs[LABEL_ROWS]));
  call->outputs[LOSS] = tensor_description(logits->dtype, &SHAPE(logits->shape.dims[1]));
  call->outputs[GRADIENT] = tensor_describe(logits);
  return OK;
}

// A label that is the blank's or past it is padding, which must come last.
static Status list_states(const int64_t *labels, int64_t count, Arena *arena, Lattice *lattice) {
  const int64_t blank = lattice->classes - 1;
  TRY_ALLOC(lattice->states = ARENA_NEW(arena, int64_t, 2 * count + 1));
  lattice->states[lattice->state_count++] = blank;
  for (int64_t i = 0; i < count; i++) {
    if (labels[i] >= blank) continue;
    if (labels[i] < 0 || (i > 0 && labels[i - 1] >= blank)) {
      return fail(ERROR_ARGUMENT, "A label is negative, or comes after one that is not below %lld.",
                  (long long)blank);
    }
    if (lattice->params->collapses_labels && i > 0 && labels[i] == labels[i - 1]) continue;
    lattice->states[lattice->state_count++] = labels[i];
    lattice->states[lattice->state_count++] = blank;
  }
  return OK;
}

// Whether one step may lead `distance` states on, to state `to`. The odd states are labels.
static bool can_move(const Lattice *lattice, int64_t to, int64_t distance) {
  const bool merges = lattice->params->merges_repeats, is_label = to % 2 == 1;
  if (distance > to || to >= lattice->state_count) return false;
  if (distance == 0) return merges || !is_label;
  return distance == 1 || (is_label && !(merges && lattice->states[to] == lattice->states[to - 2]));
}

static Status walk_forward(const Lattice *lattice) {
  const int64_t count = lattice->state_count;
  for (int64_t step = 0; step < lattice->steps; step++) {
    double *now = lattice->forward + step * count;
    for (int64_t state = 0; state < count; state++) {
      double sum = step == 0 && state < 2 ? 0 : -INFINITY;
      for (int64_t distance = 0; step > 0 && distance <= 2; distance++) {
        if (can_move(lattice, state, distance)) sum = log_add(sum, now[state - distance - count]);
      }
      now[state] = sum + lattice->logs[step * lattice->classes + lattice->states[state]];
    }
    TRY(host_check_interrupt(count * WORK_PER_LOGARITHM));
  }
  return OK;
}

// Takes `backward`, of the ways from each state to the end, from after this step to before it.
static void step_backward(const Lattice *lattice, const double *logs, double *backward) {
  for (int64_t state = 0; state < lattice->state_count; state++) {
    double sum = -INFINITY;
    for (int64_t to = state; to <= state + 2; to++) {
      if (!can_move(lattice, to, to - state)) continue;
      sum = log_add(sum, backward[to] + logs[lattice->states[to]]);
    }
    backward[state] = sum;
  }
}

static void store(const double *numbers, int64_t count, const Tensor *tensor, int64_t first) {
  uint8_t *target = tensor->bytes + (size_t)first * dtype_size(tensor->dtype);
  cast_elements(DTYPE_FLOAT64, numbers, tensor->dtype, target, count);
}

// At each step, it is a class's probability less the share of the alignments that have it there.
static Status store_gradient(const Lattice *lattice, double total, Arena *arena,
                             const Tensor *gradient) {
  const int64_t count = lattice->state_count, classes = lattice->classes;
  double *backward, *slopes;
  TRY_ALLOC(backward = ARENA_NEW(arena, double, count));
  TRY_ALLOC(slopes = ARENA_NEW(arena, double, classes));
  for (int64_t state = 0; state < count - 2; state++) backward[state] = -INFINITY;
  for (int64_t step = lattice->steps - 1; step >= 0; step--) {
    const double *logs = lattice->logs + step * classes, *forward = lattice->forward + step * count;
    for (int64_t i = 0; i < classes; i++) slopes[i] = exp(logs[i]);
    for (int64_t state = 0; state < count && total != -INFINITY; state++) {
      slopes[lattice->states[state]] -= exp(forward[state] + backward[state] - total);
    }
    store(slopes, classes, gradient, (step * gradient->shape.dims[1] + lattice->row) * classes);
    step_backward(lattice, logs, backward);
    TRY(host_check_interrupt((count + classes) * WORK_PER_LOGARITHM));
  }
  return OK;
}

static Status solve(const Call *call, Arena *arena, Lattice *lattice) {
  const int64_t steps = lattice->steps, count = lattice->state_count;
  TRY_ALLOC(lattice->logs = ARENA_NEW(arena, double, steps * lattice->classes));
  TRY_ALLOC(lattice->forward = ARENA_NEW(arena, double, size_multiply(steps, count)));
  for (int64_t step = 0; step < steps; step++) {
    ctc_log_softmax(&call->inputs[CTC_LOGITS], step, lattice->row,
                    lattice->logs + step * lattice->classes);
  }
  TRY(walk_forward(lattice));
  const double *end = lattice->forward + steps * count;
  const double total = count > 1 ? log_add(end[-1], end[-2]) : end[-1];
  store(&(double){-total}, 1, &call->outputs[LOSS], lattice->row);
  return store_gradient(lattice, total, arena, &call->outputs[GRADIENT]);
}

static Status run_row(const Call *call, const int64_t *splits, int64_t row, Arena *arena) {
  const int64_t count = splits[row + 1] - splits[row];
  Lattice lattice = {call->params, row, .classes = call->inputs[CTC_LOGITS].shape.dims[2]};
  TRY(ctc_read_steps(call, row, &lattice.steps));
  if (count == 0) return fail(ERROR_ARGUMENT, "A sequence has no labels.");
  TRY(list_states(call->inputs[LABELS].i64 + splits[row], count, arena, &lattice));
  if (count <= lattice.steps) return solve(call, arena, &lattice);
  if (lattice.params->skips_long_rows) return OK;
  return fail(ERROR_ARGUMENT, "A sequence has %lld labels, but only %lld steps.", (long long)count,
              (long long)lattice.steps);
}

static Status run_ctc_loss(const Call *call) {
  const int64_t rows = tensor_count(&call->outputs[LOSS]);
  int64_t *splits;
  TRY(rows_find_splits(&call->inputs[LABEL_ROWS], rows, call->scratch, &splits));
  for (int32_t i = LOSS; i <= GRADIENT; i++) {
    memset(call->outputs[i].bytes, 0, tensor_byte_size(&call->outputs[i]));
  }
  Arena arena = {0};
  Status status = OK;
  for (int64_t row = 0; row < rows && status == OK; row++) {
    arena_reset(&arena);
    status = run_row(call, splits, row, &arena);
  }
  arena_free(&arena);
  return status;
}

static void rows_of_ctc_loss(const RowCall *rows) {
  if (!has_logits_by_row(rows) || !has_entries_by_row(rows, LABEL_ROWS)) return;
  fact_set_apart(&rows->outputs[LOSS], ONE_PER_ROW);
  fact_set_apart(&rows->outputs[GRADIENT], layout_moved(ONE_PER_ROW, 1));
}

const Op OP_CTC_LOSS = {.name = "ctc_loss",
                        .infer = infer_ctc_loss,
                        .run = run_ctc_loss,
                        .derive_rows = rows_of_ctc_loss};

void op_ctc_loss_and_gradient(Builder *b, Value logits, Value steps, RowEntries labels,
                              CtcParams params, Value results[2]) {
  const Value classes = op_cast(b, labels.values, DTYPE_INT64);
  const NodeSpec spec = {&OP_CTC_LOSS, PARAMS(params), INPUTS(logits, steps, labels.rows, classes)};
  emit_many(b, &spec, results, 2);
}
