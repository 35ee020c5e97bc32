// The cross-entropies. Each is computed from logits wherever Keras would have them.
#ifndef THAW_TRAINING_CROSSENTROPY_H
#define THAW_TRAINING_CROSSENTROPY_H

#include "training/loss.h"

// For a model that does not say: the input of the softmax or sigmoid that `y` comes from. It has no
// node if there is none.
Value find_logits(const Loss *loss, Value y);

// The target has the prediction's shape and dtype. These give a loss for each element.
Value binary_crossentropy(Builder *b, const Loss *loss, Value target, Prediction prediction);
Value binary_focal_crossentropy(Builder *b, const Loss *loss, Value target, Prediction prediction);

// These sum over the axis of classes.
Value categorical_crossentropy(Builder *b, const Loss *loss, Value target, Prediction prediction);
Value categorical_focal_crossentropy(Builder *b, const Loss *loss, Value target,
                                     Prediction prediction);

// What the sparse cross-entropy picks from.
Value class_log_probabilities(Builder *b, const Loss *loss, Prediction prediction);

#endif
