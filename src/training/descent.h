// One step of gradient descent, in a form that covers SGD, momentum, Adagrad, RMSprop and Adam:
//
//   first  = first_decay * first + first_gain * gradient
//   second = second_decay * second + second_gain * gradient^2
//   weight = weight - shrinkage * weight - rate * first / (sqrt(second + inner) + outer)
//
// Without a first moment the gradient takes its place, and without a second there is no division.
#ifndef THAW_TRAINING_DESCENT_H
#define THAW_TRAINING_DESCENT_H

#include "kernels/kernels.h"
#include "ops/builder.h"

typedef struct {
  Value terms[DESCENT_TERM_COUNT]; // Scalars, by DescentTerm. One with no node is 0.
  bool looks_ahead;                // Nesterov's: the step uses `first` advanced once more.
} Descent;

// Values, or the handles of their variables. A moment that is not kept has no node.
typedef struct {
  Value weight, first, second;
} DescentState;

// The values after the step. It computes in the moments' dtype, and in at least float32.
DescentState descent_formula(Builder *b, const Descent *descent, DescentState values,
                             Value gradient);

// These change the variables, in place. The second changes only the rows at different `indices`.
void op_descend(Builder *b, const Descent *descent, DescentState handles, Value gradient);
void op_descend_rows(Builder *b, const Descent *descent, DescentState handles, Value indices,
                     Value gradient);

#endif
