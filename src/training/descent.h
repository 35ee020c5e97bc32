// One step of gradient descent, in a form that covers SGD, momentum, Adagrad, RMSprop and Adam:
//
//   first  = beta_1 * first + gradient_scale * gradient
//   second = beta_2 * second + square_scale * gradient^2
//   weight = weight - weight_decay * weight - rate * first / (sqrt(second + inner) + outer)
//
// Without a first moment the gradient takes its place, and without a second there is no division.
#ifndef THAW_TRAINING_DESCENT_H
#define THAW_TRAINING_DESCENT_H

#include "kernels/kernels.h"
#include "ops/core/builder.h"
#include "variables/variable.h"

typedef struct {
  Value terms[DESCENT_TERM_COUNT]; // Scalars, by DescentTerm. One with no node is 0.
  bool nesterov;                   // The step uses `first` advanced once more.
} Descent;

// Values, or the handles of their variables. A moment that is not kept has no node.
typedef struct {
  Value weight, first, second;
} DescentState;

// A moment that is not kept is NULL.
typedef struct {
  Variable *weight, *first, *second;
} DescentVariables;

// Fills in a scalar for each term.
void descent_terms(Builder *b, const Descent *descent, DType dtype, Value *terms);

// Points `arrays` to the elements of float32 variables, to be changed in place.
MUST_USE Status descent_edit_arrays(const DescentVariables *variables, DescentArrays *arrays);

// The values after the step, computed in at least float32. `square` stands for gradient^2, if it
// has a node.
DescentState descent_formula(Builder *b, const Descent *descent, DescentState values,
                             Value gradient, Value square);

// Changes float32 variables in place, in one pass. A gradient with no node is zeros.
void op_descend(Builder *b, const Descent *descent, DescentState handles, Value gradient);

#endif
