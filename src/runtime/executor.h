// Runs plans, with their branches and loops.
#ifndef THAW_RUNTIME_EXECUTOR_H
#define THAW_RUNTIME_EXECUTOR_H

#include "runtime/plan.h"

// Moves the arguments, one for each parameter, even if it fails. `results` may be the same array.
// A plan cannot be run again from inside one of its own steps. It flushes subnormal numbers.
MUST_USE Status plan_run(Plan *plan, Tensor *arguments, Tensor *results);

#endif
