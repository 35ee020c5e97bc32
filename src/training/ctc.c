// The forward algorithm, on logarithms. For each count of labels emitted so far, from 0, it keeps
// the probability of the alignments that end in a blank, and of those that end in the last label.
#include "training/ctc.h"

#include "ops/array/gather.h"
#include "ops/array/layout.h"
#include "ops/array/pad.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/control/control.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "ops/nn/softmax.h"

enum { STEP, AFTER_BLANK, AFTER_LABEL, CARRIED_COUNT };

typedef struct {
  Value logs;    // (steps, rows, classes)
  Value labels;  // With a blank in front, so that a count is the index of its last label.
  Value repeats; // Whether a label is the one before it again, so that a blank must come between.
  Value never;
} Lattice;

static Value with_first_column(Builder *b, Value x, Value filler) {
  return op_pad(b, x, op_pad_widths(b, (int64_t[]){0, 1}, (int64_t[]){0, 0}, 2), PAD_CONSTANT,
                filler);
}

static Value shifted_right(Builder *b, Value x, Value filler) {
  return op_slice_axis(b, with_first_column(b, x, filler), 1, 0, -1, 1);
}

static Value either(Builder *b, Value x, Value y) {
  return op_binary(b, BINARY_LOG_ADD_EXP, x, y);
}

static Value pick_in_rows(Builder *b, Value x, Value indices) {
  return op_gather(b, x, indices, (Indexing){.axis = 1, .batch_rank = 1});
}

static void has_steps(Builder *b, const Value *carried, Value *results, const void *context) {
  const Lattice *lattice = context;
  results[0] = op_less(b, carried[STEP], op_size_of(b, lattice->logs, 0));
}

static void advance(Builder *b, const Value *carried, Value *results, const void *context) {
  const Lattice *lattice = context;
  const Value blank = carried[AFTER_BLANK], label = carried[AFTER_LABEL];
  const Value logs = op_gather(b, lattice->logs, carried[STEP], (Indexing){0});
  const Value any = either(b, blank, label);
  const Value entering = op_select(b, lattice->repeats, shifted_right(b, blank, lattice->never),
                                   shifted_right(b, any, lattice->never));
  results[STEP] = op_binary_number(b, BINARY_ADD, carried[STEP], 1);
  results[AFTER_BLANK] = op_add(b, any, op_slice_axis(b, logs, 1, 0, 1, 1));
  results[AFTER_LABEL] =
      op_add(b, either(b, label, entering), pick_in_rows(b, logs, lattice->labels));
}

Value op_ctc_loss(Builder *b, Value labels, Value logits) {
  if (value_rank(labels) != 2 || value_rank(logits) != 3) {
    return builder_fail(b, ERROR_SHAPE,
                        "The loss `ctc` needs a matrix of labels, and an output of rank 3.");
  }
  const DType dtype = value_dtype(logits);
  const Value zero = op_integer(b, DTYPE_INT64, 0);
  Lattice lattice = {.logs = op_move_axis(b, op_log_softmax(b, logits, -1), 1, 0),
                     .labels = with_first_column(b, labels, zero),
                     .never = op_scalar(b, dtype, LOG_OF_ZERO)};
  lattice.repeats = op_equal(b, lattice.labels, shifted_right(b, lattice.labels, zero));

  const Value none = op_broadcast_like(b, lattice.never, lattice.labels);
  const Value first[CARRIED_COUNT] = {
      [STEP] = zero,
      [AFTER_BLANK] = shifted_right(b, none, op_scalar(b, dtype, 0)),
      [AFTER_LABEL] = none,
  };
  Value last[CARRIED_COUNT];
  op_loop(b, (Body){has_steps, &lattice}, (Body){advance, &lattice}, first, last, CARRIED_COUNT);

  const Value is_label = op_cast(b, op_not_equal(b, labels, zero), DTYPE_INT64);
  const Value counts = op_reduce_axis(b, REDUCE_SUM, is_label, 1, false);
  const Value total = pick_in_rows(b, either(b, last[AFTER_BLANK], last[AFTER_LABEL]), counts);
  return op_require(b, op_negate(b, total),
                    op_binary_number(b, BINARY_GREATER, total, LOG_OF_ZERO / 2),
                    "A row of `y` has too many labels for the output's number of steps.");
}
