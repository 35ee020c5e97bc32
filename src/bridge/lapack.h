// R's LAPACK, for the engine's matrix factorizations. It needs R's headers but calls nothing of
// R itself, so the fuzzers link it too.
#ifndef THAW_BRIDGE_LAPACK_H
#define THAW_BRIDGE_LAPACK_H

#include "ops/math/lapack.h"

void install_r_lapack(LapackGuard *guard);

#endif
