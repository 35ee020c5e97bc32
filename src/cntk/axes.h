// Files record the dynamic axes of variables only. Those of every other value are inferred.
#ifndef THAW_CNTK_AXES_H
#define THAW_CNTK_AXES_H

#include "cntk/network.h"

// Sets each vertex's `axes`, `steps` and `has_own_dtype`, and adds the vertices for steps.
MUST_USE Status infer_axes(Network *network, const Amendments *amendments);

#endif
