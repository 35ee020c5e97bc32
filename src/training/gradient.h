// The gradient for one value or variable, as a sum that grows while the graph is built.
#ifndef THAW_TRAINING_GRADIENT_H
#define THAW_TRAINING_GRADIENT_H

#include "ops/core/builder.h"
#include "variables/variable.h"

// Slices along the first axis, with the shape that gathering at `indices` gives.
typedef struct IndexedSlices IndexedSlices;
struct IndexedSlices {
  Value indices, values;
  const IndexedSlices *next;
};

// Set `of` or `variable`, and zero the rest.
typedef struct {
  Value of;
  Variable *variable;
  Value dense; // Its node is NULL until there is a term.
  const IndexedSlices *rows;
} Gradient;

// Floats, complex numbers, and lists of them.
bool value_is_differentiable(Value value);

bool gradient_is_zero(const Gradient *gradient);
bool gradient_is_sparse(const Gradient *gradient);

void gradient_add(Builder *b, Gradient *gradient, Value term);
void gradient_add_rows(Builder *b, Gradient *gradient, Value indices, Value values);

// The sum so far as one value, which may be zeros.
Value gradient_dense(Builder *b, Gradient *gradient);
// Replaces the sum, as with one that was changed in place.
void gradient_set(Gradient *gradient, Value sum);
// A sparse gradient, with a vector of indices that are all different.
IndexedSlices gradient_rows(Builder *b, const Gradient *gradient);

// That of the value, but nothing is known of the items of a list's gradient.
Tensor gradient_description(Value value);
// A gradient of zero for that value.
Value zero_gradient(Builder *b, Value value);

#endif
