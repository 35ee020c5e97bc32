// What R/file-zip.R needs of zlib.
#include <zlib.h>

#include "bridge/entry_points.h"
#include "bridge/formats/extents.h"

static Status add_to_crc(Span piece, void *context) {
  uLong *crc = context;
  *crc = crc32(*crc, piece.data, (uInt)piece.size);
  return OK;
}

Status entry_extents_crc32(Scope *scope, SEXP extents) {
  uLong crc = 0;
  TRY(extents_visit(scope, extents, add_to_crc, &crc));
  return scope_return(scope, Rf_ScalarReal((double)crc));
}

typedef struct {
  z_stream stream;
  const uint8_t *end;
  int result;
} Inflation;

static void end_inflation(void *inflation) {
  inflateEnd(&((Inflation *)inflation)->stream);
}

static Status inflate_piece(Span piece, void *context) {
  Inflation *inflation = context;
  z_stream *stream = &inflation->stream;
  stream->next_in = (Bytef *)piece.data;
  stream->avail_in = (uInt)piece.size;
  while (inflation->result == Z_OK && stream->avail_in > 0) {
    const int64_t room = inflation->end - stream->next_out;
    stream->avail_out = (uInt)(room < INT32_MAX ? room : INT32_MAX);
    inflation->result = inflate(stream, Z_NO_FLUSH);
  }
  return inflation->result == Z_MEM_ERROR ? fail_memory() : OK;
}

// Gives the `size` bytes that a deflate stream stands for, or NULL if it is damaged.
Status entry_extents_inflate(Scope *scope, SEXP extents, SEXP size) {
  SEXP bytes = scope_keep(scope, Rf_allocVector(RAWSXP, (R_xlen_t)Rf_asReal(size)));
  Inflation *inflation;
  TRY_ALLOC(inflation = ARENA_NEW(scope_arena(scope), Inflation, 1));
  *inflation = (Inflation){.stream.next_out = RAW(bytes), .end = RAW(bytes) + XLENGTH(bytes)};
  if (inflateInit2(&inflation->stream, -MAX_WBITS) != Z_OK) return fail_memory();
  TRY(scope_defer(scope, end_inflation, inflation));
  TRY(extents_visit(scope, extents, inflate_piece, inflation));
  const bool is_whole =
      inflation->result == Z_STREAM_END && inflation->stream.next_out == inflation->end;
  return is_whole ? scope_return(scope, bytes) : OK;
}
