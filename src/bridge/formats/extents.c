#include "bridge/formats/extents.h"

#include "base/file.h"
#include "base/host.h"
#include "bridge/entry_points.h"
#include "bridge/formats/files.h"
#include "bridge/values.h"

// Small enough to stay in the processor's cache between being read and being used.
enum { PIECE_BYTES = 1 << 18 };

typedef struct {
  SEXP source;
  int64_t start, size;
} Extent;

static R_xlen_t count_extents(SEXP extents) {
  return XLENGTH(list_element(extents, "size"));
}

static Extent extent_at(SEXP extents, R_xlen_t index) {
  return (Extent){VECTOR_ELT(list_element(extents, "source"), index),
                  (int64_t)REAL(list_element(extents, "start"))[index],
                  (int64_t)REAL(list_element(extents, "size"))[index]};
}

uint64_t extents_size(SEXP extents) {
  uint64_t size = 0;
  for (R_xlen_t i = 0; i < count_extents(extents); i++) size += extent_at(extents, i).size;
  return size;
}

static Status read_extent(Extent extent, uint8_t *bytes) {
  const size_t size = (size_t)extent.size;
  TRY(host_check_interrupt(extent.size));
  if (size == 0) return OK;
  if (TYPEOF(extent.source) == EXTPTRSXP && R_ExternalPtrAddr(extent.source) != NULL) {
    return input_read(R_ExternalPtrAddr(extent.source), extent.start, size, bytes);
  }
  if (extent.source == R_NilValue) {
    memset(bytes, 0, size);
    return OK;
  }
  if (TYPEOF(extent.source) != RAWSXP || extent.start < 0 || extent.size < 0 ||
      extent.start > XLENGTH(extent.source) - extent.size) {
    return fail(ERROR_UNAVAILABLE, "A part of the model's file is missing.");
  }
  memcpy(bytes, RAW(extent.source) + extent.start, size);
  return OK;
}

Status extents_read(SEXP extents, uint8_t *bytes) {
  for (R_xlen_t i = 0; i < count_extents(extents); i++) {
    const Extent extent = extent_at(extents, i);
    TRY(read_extent(extent, bytes));
    bytes += extent.size;
  }
  return OK;
}

Status extents_visit(Scope *scope, SEXP extents, PieceVisitor *visit, void *context) {
  uint8_t *piece;
  TRY_ALLOC(piece = ARENA_NEW(scope_arena(scope), uint8_t, PIECE_BYTES));
  for (R_xlen_t i = 0; i < count_extents(extents); i++) {
    const Extent extent = extent_at(extents, i);
    for (int64_t done = 0; done < extent.size; done += PIECE_BYTES) {
      const int64_t size = extent.size - done < PIECE_BYTES ? extent.size - done : PIECE_BYTES;
      TRY(read_extent((Extent){extent.source, extent.start + done, size}, piece));
      TRY(visit((Span){piece, (size_t)size}, context));
    }
  }
  return OK;
}

static void close_input(SEXP pointer) {
  input_free(R_ExternalPtrAddr(pointer));
  R_ClearExternalPtr(pointer);
}

// Gives list(source, size).
Status entry_input_open(Scope *scope, SEXP path) {
  SEXP opened = scope_keep(scope, NAMED_LIST("source", "size"));
  SEXP pointer = SET_VECTOR_ELT(opened, 0, R_MakeExternalPtr(NULL, R_NilValue, R_NilValue));
  R_RegisterCFinalizerEx(pointer, close_input, FALSE);
  InputFile *file;
  int64_t size;
  TRY(input_create(path_at(path, 0), &file));
  R_SetExternalPtrAddr(pointer, file);
  TRY(input_size(file, &size));
  SET_VECTOR_ELT(opened, 1, Rf_ScalarReal((double)size));
  return scope_return(scope, opened);
}

Status entry_input_close(Scope *scope, SEXP source) {
  (void)scope;
  close_input(source);
  return OK;
}

// Gives a raw vector.
Status entry_extents_read(Scope *scope, SEXP extents) {
  SEXP bytes = scope_keep(scope, Rf_allocVector(RAWSXP, (R_xlen_t)extents_size(extents)));
  TRY(extents_read(extents, RAW(bytes)));
  return scope_return(scope, bytes);
}

static Status write_piece(Span piece, void *file) {
  return output_write(file, piece);
}

// Returns once the bytes are on the disk.
Status entry_extents_write(Scope *scope, SEXP path, SEXP extents) {
  OutputFile *file;
  TRY(output_for_scope(scope, path, &file));
  TRY(extents_visit(scope, extents, write_piece, file));
  return output_finish(file);
}
