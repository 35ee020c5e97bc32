// From the losses of rows or steps to one number, as Keras weighs, masks and averages them.
#ifndef THAW_TRAINING_REDUCTION_H
#define THAW_TRAINING_REDUCTION_H

#include "training/loss.h"

typedef enum {
  REDUCTION_MEAN,          // Over the elements that the mask keeps, whatever their weights.
  REDUCTION_WEIGHTED_MEAN, // The weighted sum, over the sum of the weights.
  REDUCTION_SUM,
  REDUCTION_NONE, // Training follows the sum, but the mean is reported.
  REDUCTION_COUNT,
} Reduction;

// Scalars of float64.
typedef struct {
  Value minimized, reported;
} ReducedLoss;

// Shapes `factors` to multiply the losses. One loss for the whole batch takes any. `what` names
// them in an error.
Value spread_factors(Builder *b, Value factors, Value losses, const char *what);

// `weights` may have no node. It and the mask are matched with the losses from the first axis on.
ReducedLoss reduce_losses(Builder *b, Reduction reduction, Losses losses, Value weights);

#endif
