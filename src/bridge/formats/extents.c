#include "bridge/formats/extents.h"

#include "base/file.h"
#include "base/host.h"
#include "bridge/entry_points.h"
#include "bridge/fields.h"
#include "bridge/formats/files.h"
#include "bridge/pointers.h"
#include "bridge/values.h"

// Small enough to stay in the processor's cache between being read and being used.
enum { PIECE_BYTES = 1 << 18 };

typedef struct {
  SEXP source;
  int64_t start, size;
} Extent;

static void close_input(SEXP pointer) {
  input_free(pointer_take(pointer));
}

static PointerKind input_kind = {.name = "thaw_input", .finalize = close_input};

typedef struct {
  SEXP source, start, size;
} Extents;

static Status extents_from_r(SEXP list, Extents *extents) {
  return READ_FIELDS(list, "byte range", MEMBER(extents, source), MEMBER(extents, start),
                     MEMBER(extents, size));
}

static Extent extent_at(const Extents *extents, R_xlen_t index) {
  return (Extent){VECTOR_ELT(extents->source, index), (int64_t)REAL(extents->start)[index],
                  (int64_t)REAL(extents->size)[index]};
}

Status extents_size(SEXP list, uint64_t *size) {
  Extents extents;
  TRY(extents_from_r(list, &extents));
  *size = 0;
  for (R_xlen_t i = 0; i < XLENGTH(extents.size); i++) *size += extent_at(&extents, i).size;
  return OK;
}

static Status read_extent(Extent extent, uint8_t *bytes) {
  const size_t size = (size_t)extent.size;
  TRY(host_check_interrupt(extent.size));
  if (size == 0) return OK;
  InputFile *file = pointer_address(extent.source, &input_kind);
  if (file != NULL) return input_read(file, extent.start, size, bytes);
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

Status extents_read(SEXP list, uint8_t *bytes) {
  Extents extents;
  TRY(extents_from_r(list, &extents));
  for (R_xlen_t i = 0; i < XLENGTH(extents.size); i++) {
    const Extent extent = extent_at(&extents, i);
    TRY(read_extent(extent, bytes));
    bytes += extent.size;
  }
  return OK;
}

Status extents_visit(Scope *scope, SEXP list, PieceVisitor *visit, void *context) {
  Extents extents;
  TRY(extents_from_r(list, &extents));
  uint8_t *piece;
  TRY_ALLOC(piece = ARENA_NEW(scope_arena(scope), uint8_t, PIECE_BYTES));
  for (R_xlen_t i = 0; i < XLENGTH(extents.size); i++) {
    const Extent extent = extent_at(&extents, i);
    for (int64_t done = 0; done < extent.size; done += PIECE_BYTES) {
      const int64_t size = extent.size - done < PIECE_BYTES ? extent.size - done : PIECE_BYTES;
      TRY(read_extent((Extent){extent.source, extent.start + done, size}, piece));
      TRY(visit((Span){piece, (size_t)size}, context));
    }
  }
  return OK;
}

// Gives list(source, size).
Status entry_input_open(Scope *scope, SEXP path) {
  SEXP opened = scope_keep(scope, NAMED_LIST("source", "size"));
  SEXP pointer = SET_VECTOR_ELT(opened, 0, pointer_create(scope, &input_kind, R_NilValue));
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
  pointer_close(source, &input_kind);
  return OK;
}

// Gives a raw vector.
Status entry_extents_read(Scope *scope, SEXP extents) {
  uint64_t size;
  TRY(extents_size(extents, &size));
  SEXP bytes = scope_keep(scope, Rf_allocVector(RAWSXP, (R_xlen_t)size));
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
