// TensorFlow's operator for the loss of connectionist temporal classification (CTC).
#ifndef THAW_OPS_SEQUENCE_CTC_LOSS_H
#define THAW_OPS_SEQUENCE_CTC_LOSS_H

#include "ops/array/ragged_rows.h"

extern const Op OP_CTC_LOSS; // (logits, steps, label rows, labels), with CtcParams

typedef struct {
  bool collapses_labels; // Equal neighbours among the labels count as one.
  bool merges_repeats;   // A class that fills several steps in a row is one label.
  bool skips_long_rows;  // A row with more labels than steps has a loss of 0, and is no error.
} CtcParams;

// `logits` is (steps, rows, classes), and its last class is the blank. `steps` says how many of
// them each row uses. Gives the loss of each row, and the gradient of their sum.
void op_ctc_loss_and_gradient(Builder *b, Value logits, Value steps, RowEntries labels,
                              CtcParams params, Value results[2]);

#endif
