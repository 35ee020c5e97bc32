// A loss's settings, from the list that R/fit-losses.R describes.
#ifndef THAW_BRIDGE_TRAINING_LOSS_H
#define THAW_BRIDGE_TRAINING_LOSS_H

#include "bridge/values.h"
#include "training/reduction.h"

// What the loss points to lives in `arena`.
MUST_USE Status loss_from_r(SEXP spec, Arena *arena, Loss *loss);

MUST_USE Status reduction_from_name(const char *name, Reduction *reduction);

#endif
