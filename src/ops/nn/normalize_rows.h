// Layer normalization of float32 in one pass. Only a plan's rewrites make it, on values of known
// shape, so it has no gradient.
#ifndef THAW_OPS_NN_NORMALIZE_ROWS_H
#define THAW_OPS_NN_NORMALIZE_ROWS_H

#include "ops/nn/epilogue.h"

// (x, epsilon, epilogue...), with EpilogueParams. It gives each row along the last axis mean 0 and
// variance 1.
extern const Op OP_NORMALIZE;

#endif
