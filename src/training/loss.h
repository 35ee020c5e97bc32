// Keras's losses, as formulas of core ops.
#ifndef THAW_TRAINING_LOSS_H
#define THAW_TRAINING_LOSS_H

#include "ops/builder.h"

// In the order of `loss_names` in R/losses.R.
typedef enum {
  LOSS_SQUARED_ERROR,
  LOSS_ABSOLUTE_ERROR,
  LOSS_HUBER,
  LOSS_BINARY_CROSSENTROPY,
  LOSS_CATEGORICAL_CROSSENTROPY,
  LOSS_SPARSE_CATEGORICAL_CROSSENTROPY,
} LossKind;

// What a cross-entropy takes the prediction for. By default it is logits if it comes straight from
// a product, a convolution or a log-softmax.
typedef enum { SCORES_BY_DEFAULT, SCORES_ARE_PROBABILITIES, SCORES_ARE_LOGITS } Scores;

typedef struct {
  LossKind kind;
  Scores scores;
  double delta; // Huber's.
} Loss;

// The loss over the prediction's last axis, which a vector is taken to lack. The target may differ
// from the shape that it needs by axes of size 1.
Value op_loss(Builder *b, const Loss *loss, Value target, Value prediction);

#endif
