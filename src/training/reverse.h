// Reverse-mode differentiation: adds the backward pass to a core graph, as more nodes.
#ifndef THAW_TRAINING_REVERSE_H
#define THAW_TRAINING_REVERSE_H

#include "training/gradient.h"
#include "training/relevance.h"

// An empty sum for each varied value, and then for each variable. NULL if the builder fails.
Gradient *gradients_create(Builder *b, const Varied *varied);

// Adds to those sums the gradient of the outputs, each weighted by a seed of its own shape. The
// outputs and the varied values belong to the builder's graph. The gradient of a complex number is
// that of its real part plus i times that of its imaginary part.
void differentiate(Builder *b, const Value *outputs, const Value *seeds, int32_t output_count,
                   const Varied *varied, Gradient *sums);

// For the sum of all of one value's elements.
void differentiate_sum(Builder *b, Value output, const Varied *varied, Gradient *sums);

#endif
