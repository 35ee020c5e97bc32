// Resolves a file's uids.
#ifndef THAW_CNTK_LINK_H
#define THAW_CNTK_LINK_H

#include "cntk/network.h"

// Adds the vertices with their operands and uses, the labels, and the model's outputs. A file does
// not say how many outputs a user function has: it gets those that are used or in `user_outputs`.
MUST_USE Status link_functions(Network *network, Uids user_outputs);

#endif
