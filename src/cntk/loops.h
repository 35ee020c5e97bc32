// CNTK has no loop operator: a recurrence is a strongly connected component of the network.
#ifndef THAW_CNTK_LOOPS_H
#define THAW_CNTK_LOOPS_H

#include "cntk/network.h"

// Lists the network's loops, and refuses a cycle that cannot be run step by step.
MUST_USE Status find_loops(Network *network);

#endif
