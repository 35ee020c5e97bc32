// Files that an entry point writes.
#ifndef THAW_BRIDGE_FORMATS_FILES_H
#define THAW_BRIDGE_FORMATS_FILES_H

#include "base/file.h"
#include "bridge/scope.h"

// A new file at the path in that string, which is closed when the scope ends.
MUST_USE Status output_for_scope(Scope *scope, SEXP path, OutputFile **file);

#endif
