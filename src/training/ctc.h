// Connectionist temporal classification: a loss over all alignments of labels with steps.
#ifndef THAW_TRAINING_CTC_H
#define THAW_TRAINING_CTC_H

#include "ops/core/builder.h"

// Stands for minus infinity, which would make gradients NaN.
#define LOG_OF_ZERO (-1e30)

// The loss of each row. `logits` is (rows, steps, classes), and `labels` is an int64 matrix with a
// row for each. Class 0 is the blank, which also pads the labels.
Value op_ctc_loss(Builder *b, Value labels, Value logits);

#endif
