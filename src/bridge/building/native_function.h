// User functions that other packages register in C, through inst/include/thaw.h. A model holds only
// their op names, so a file or a saved model can name no library, and no pointer outlives its own.
#ifndef THAW_BRIDGE_BUILDING_NATIVE_FUNCTION_H
#define THAW_BRIDGE_BUILDING_NATIVE_FUNCTION_H

#include "bridge/building/hosted_function.h"

// Makes thaw_register_function() available to other packages.
void export_native_interface(void);

// It may jump.
MUST_USE Status native_function_call(Scope *scope, const HostedCall *job);

#endif
