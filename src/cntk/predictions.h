// Tells what a network predicts from the losses and metrics that training left in it.
#ifndef THAW_CNTK_PREDICTIONS_H
#define THAW_CNTK_PREDICTIONS_H

#include "cntk/network.h"

// Lists the outputs that do not come from a loss; if there are none, the values that the losses
// score; and if there are none of those, all outputs.
MUST_USE Status find_predictions(const Network *network, Labels *predictions);

#endif
