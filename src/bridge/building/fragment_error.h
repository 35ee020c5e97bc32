// The error for a fragment, an edit or a site that thaw cannot have made.
#ifndef THAW_BRIDGE_BUILDING_FRAGMENT_ERROR_H
#define THAW_BRIDGE_BUILDING_FRAGMENT_ERROR_H

#include "base/status.h"

MUST_USE static inline Status fail_fragment(void) {
  return fail(ERROR_ARGUMENT, "This is not a graph that thaw built, or it has been changed.");
}

#endif
