// What R may call. `X(name, n)` is the C function `entry_name` and R's `.Call(c_name, ...)`.
#ifndef THAW_BRIDGE_ENTRY_POINTS_H
#define THAW_BRIDGE_ENTRY_POINTS_H

#include "bridge/scope.h"

#define X(name, argument_count) EntryPoint entry_##name;
#include "bridge/entry_list.h"
#undef X

#endif
