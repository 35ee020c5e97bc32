// Variables into a checkpoint.
#ifndef THAW_VARIABLES_SAVE_H
#define THAW_VARIABLES_SAVE_H

#include "checkpoint/writer.h"
#include "variables/variable.h"

// A partitioned variable becomes slices of `key`. A value that is still in its checkpoint is
// copied across without being kept.
MUST_USE Status variable_save(Variable *variable, const char *key, Writer *writer);

#endif
