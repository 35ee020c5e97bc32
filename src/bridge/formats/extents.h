// Runs of bytes in open files and raw vectors, which R/file-extents.R describes.
#ifndef THAW_BRIDGE_FORMATS_EXTENTS_H
#define THAW_BRIDGE_FORMATS_EXTENTS_H

#include "bridge/scope.h"

// Is given the bytes of extents in order, a piece at a time.
typedef Status PieceVisitor(Span piece, void *context);

MUST_USE Status extents_size(SEXP list, uint64_t *size);
MUST_USE Status extents_read(SEXP list, uint8_t *bytes);
MUST_USE Status extents_visit(Scope *scope, SEXP list, PieceVisitor *visit, void *context);

#endif
