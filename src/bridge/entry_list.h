// Every entry point and its number of arguments. Included once for each meaning of X.
#include "bridge/entries/files.h"
#include "bridge/entries/importing.h"
#include "bridge/entries/inspecting.h"
#include "bridge/entries/running.h"
#include "bridge/entries/training.h"
#include "bridge/entries/variables.h"
