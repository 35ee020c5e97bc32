// Limits on the size of gradients. As in TensorFlow, each row that a batch looks up counts by
// itself, even if it repeats.
#ifndef THAW_TRAINING_CLIPPING_H
#define THAW_TRAINING_CLIPPING_H

#include "training/gradient.h"

// Under Keras's names. 0 is no limit.
typedef struct {
  double clipvalue, clipnorm, global_clipnorm;
} Clipping;

// Applies the limits in that order. A sparse gradient stays sparse.
void clip_gradients(Builder *b, const Clipping *clipping, Gradient *gradients, int32_t count);

#endif
