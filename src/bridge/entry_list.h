// Every entry point and its number of arguments. Included once for each meaning of X.
#include "bridge/building/entries.h"
#include "bridge/formats/entries.h"
#include "bridge/model/entries.h"
#include "bridge/predicting/entries.h"
#include "bridge/training/entries.h"
#include "bridge/variables/entries.h"

// addresses.c
X(addresses, 1)

// limits.c
X(limits, 0)

// process.c
X(shut_down, 0)
X(live_blocks, 0)
X(live_bytes, 0)
