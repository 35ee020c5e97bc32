// Under Adam and its like, every row of an embedding moves in every step, also with no gradient.
// A pass over a large table for each step would wait on memory. So those steps are put off, and a
// row takes all that it has missed at once, in registers: when it is looked up, or when the backlog
// is settled. The arithmetic is the same, and so is the result.
#ifndef THAW_TRAINING_BACKLOG_H
#define THAW_TRAINING_BACKLOG_H

#include "training/descent.h"

// Does what op_descend() does with no gradient, but leaves the rows at `indices` to the caller, who
// must have looked them up, and must write them to each of the variables. The variables are up to
// date only after a run in which the bool scalar `settles` is true.
//
// Gives false and does nothing unless the weight is large, and the graph so far only gathers its
// rows. Those gathers are changed to bring their rows up to date first.
bool op_descend_later(Builder *b, const Descent *descent, DescentVariables variables, Value indices,
                      Value settles);

#endif
