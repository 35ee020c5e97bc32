// Keras's losses, as formulas of core ops.
#ifndef THAW_TRAINING_LOSS_H
#define THAW_TRAINING_LOSS_H

#include "ops/core/builder.h"

// How far Keras keeps a number from 0 before it divides by it or takes its logarithm.
#define LOSS_EPSILON 1e-7

typedef enum {
  LOSS_SQUARED_ERROR,
  LOSS_ABSOLUTE_ERROR,
  LOSS_PERCENTAGE_ERROR,
  LOSS_SQUARED_LOGARITHMIC_ERROR,
  LOSS_HUBER,
  LOSS_LOG_COSH,
  LOSS_POISSON,
  LOSS_KL_DIVERGENCE,
  LOSS_COSINE_SIMILARITY,
  LOSS_HINGE,
  LOSS_SQUARED_HINGE,
  LOSS_CATEGORICAL_HINGE,
  LOSS_DICE,
  LOSS_TVERSKY,
  LOSS_BINARY_CROSSENTROPY,
  LOSS_BINARY_FOCAL_CROSSENTROPY,
  LOSS_CATEGORICAL_CROSSENTROPY,
  LOSS_CATEGORICAL_FOCAL_CROSSENTROPY,
  LOSS_SPARSE_CATEGORICAL_CROSSENTROPY,
  LOSS_GENERALIZED_CROSSENTROPY,
  LOSS_CIRCLE,
  LOSS_CTC,
  LOSS_KIND_COUNT,
} LossKind;

// Keras's name for each.
extern const char *const LOSS_NAMES[LOSS_KIND_COUNT];

// What a cross-entropy takes the prediction for. By default it is logits if it comes straight from
// a matmul, a convolution or a log-softmax.
typedef enum { SCORES_BY_DEFAULT, SCORES_ARE_PROBABILITIES, SCORES_ARE_LOGITS } Scores;

// The settings have Keras's names and meanings. A kind reads only its own.
typedef struct {
  LossKind kind;
  bool follows_keras2; // A few formulas changed in Keras 3.
  Scores scores;
  bool checks_probabilities; // One outside [0, 1] is an error, where Keras clips it.
  int32_t axis_count;        // With none, the loss is over all axes.
  int32_t axes[MAX_RANK];
  int32_t alpha_count; // One, or one for each class.
  const double *alpha;
  double beta, delta, gamma, label_smoothing, margin, q;
  bool apply_class_balancing, remove_diagonal;
  bool ignores_class;
  int64_t ignore_class;
} Loss;

// Any but `value` may have no node.
typedef struct {
  Value value;
  Value mask;   // Of bools: the steps that count.
  Value logits; // What the softmax or sigmoid that made `value` was given.
} Prediction;

// A loss for each row or step, or one for the batch.
typedef struct {
  Value values;
  Value mask; // It may have no node.
} Losses;

// A prediction as the formulas take it: widened, and with an axis of units if it was a vector.
Value with_last_axis(Builder *b, Value y, Value target);

// A vector's prediction is taken to lack its last axis. The target may differ from the shape that
// it needs by axes of size 1.
Losses op_loss(Builder *b, const Loss *loss, Value target, Prediction prediction);

#endif
