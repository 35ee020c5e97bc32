// Gives each Crop that has no offsets the placements of its operands (see placement.h).
#ifndef THAW_CNTK_IMPORT_PLACEMENTS_H
#define THAW_CNTK_IMPORT_PLACEMENTS_H

#include "cntk/emitter.h"

// Call it once the main graph has its other nodes.
MUST_USE Status import_placements(const Emitter *main);

#endif
