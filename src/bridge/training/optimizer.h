// An optimizer, from the list that plan_optimizer() makes in R/fit-optimizer.R.
#ifndef THAW_BRIDGE_TRAINING_OPTIMIZER_H
#define THAW_BRIDGE_TRAINING_OPTIMIZER_H

#include "bridge/scope.h"
#include "training/optimizer.h"

// What it points to lives in `arena`, or is borrowed from `spec`.
MUST_USE Status optimizer_from_r(SEXP spec, Arena *arena, Optimizer *optimizer);

#endif
