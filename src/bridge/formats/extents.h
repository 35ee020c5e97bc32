// Runs of bytes in open files and raw vectors, which R/file-extents.R describes.
#ifndef THAW_BRIDGE_FORMATS_EXTENTS_H
#define THAW_BRIDGE_FORMATS_EXTENTS_H

#include "bridge/scope.h"

// Is given the bytes of extents in order, a piece at a time.
typedef Status PieceVisitor(Span piece, void *context);

uint64_t extents_size(SEXP extents);
MUST_USE Status extents_read(SEXP extents, uint8_t *bytes);
MUST_USE Status extents_visit(Scope *scope, SEXP extents, PieceVisitor *visit, void *context);

#endif
