// A reader is an external pointer. So that it survives serialize(), its tag holds the format's
// version (NULL once it is closed), and its protected value the V2 prefix or the V1 files' paths.
#include "bridge/variables/checkpoint.h"

#include "bridge/arrays/transpose.h"
#include "bridge/entry_points.h"
#include "bridge/garbage.h"
#include "bridge/pointers.h"
#include "bridge/values.h"

// About what an open checkpoint holds for each tensor that it lists.
enum { LISTED_TENSOR_BYTES = 256 };

// Floats are checked, widened and transposed a few rows at a time, while those are in the cache.
enum { LEAST_BLOCK_ROWS = 64, LEAST_BLOCK_BYTES = 256 << 10 };

static void finalize(SEXP pointer) {
  checkpoint_release(pointer_take(pointer));
}

static Status open_files(Scope *scope, SEXP pointer, Checkpoint **checkpoint) {
  SEXP files = R_ExternalPtrProtected(pointer);
  if (TYPEOF(files) != STRSXP || XLENGTH(files) < 1 || XLENGTH(files) > MAX_SHARDS) {
    return fail(ERROR_ARGUMENT, "This is not a checkpoint reader.");
  }
  const char **paths;
  TRY_ALLOC(paths = ARENA_NEW(scope_arena(scope), const char *, XLENGTH(files)));
  for (R_xlen_t i = 0; i < XLENGTH(files); i++) paths[i] = path_at(files, i);
  R_RegisterCFinalizer(pointer, finalize);
  TRY(Rf_asInteger(R_ExternalPtrTag(pointer)) == 1
          ? checkpoint_open_v1(paths, (int32_t)XLENGTH(files), checkpoint)
          : checkpoint_open_v2(paths[0], checkpoint));
  R_SetExternalPtrAddr(pointer, *checkpoint);
  garbage_expect(checkpoint_count(*checkpoint) * LISTED_TENSOR_BYTES);
  return OK;
}

static Status check_pointer(SEXP pointer) {
  const bool is_reader =
      TYPEOF(pointer) == EXTPTRSXP && TYPEOF(R_ExternalPtrProtected(pointer)) == STRSXP;
  return is_reader ? OK : fail(ERROR_ARGUMENT, "This is not a checkpoint reader.");
}

static void release_checkpoint(void *checkpoint) {
  checkpoint_release(checkpoint);
}

Status checkpoint_from_r(Scope *scope, SEXP pointer, Checkpoint **checkpoint) {
  TRY(check_pointer(pointer));
  if (R_ExternalPtrTag(pointer) == R_NilValue) {
    return fail(ERROR_UNAVAILABLE, "This reader is closed. Open another with checkpoint_reader().");
  }
  *checkpoint = R_ExternalPtrAddr(pointer);
  if (*checkpoint == NULL) TRY(open_files(scope, pointer, checkpoint));
  return scope_defer(scope, release_checkpoint, checkpoint_retain(*checkpoint));
}

// Gives a reader's pointer.
Status entry_checkpoint_open(Scope *scope, SEXP version, SEXP files) {
  SEXP pointer = scope_keep(scope, R_MakeExternalPtr(NULL, version, files));
  Checkpoint *checkpoint;
  TRY(checkpoint_from_r(scope, pointer, &checkpoint));
  return scope_return(scope, pointer);
}

Status entry_checkpoint_close(Scope *scope, SEXP reader) {
  (void)scope;
  TRY(check_pointer(reader));
  const Checkpoint *checkpoint = R_ExternalPtrAddr(reader);
  if (checkpoint != NULL) garbage_expect(-checkpoint_count(checkpoint) * LISTED_TENSOR_BYTES);
  finalize(reader);
  R_SetExternalPtrTag(reader, R_NilValue);
  return OK;
}

// Gives the number of its data files.
Status entry_checkpoint_shards(Scope *scope, SEXP reader) {
  Checkpoint *checkpoint;
  TRY(checkpoint_from_r(scope, reader, &checkpoint));
  return scope_return(scope, Rf_ScalarInteger(checkpoint_shard_count(checkpoint)));
}

SEXP listing_create(Scope *scope, R_xlen_t count) {
  SEXP listing = scope_keep(scope, NAMED_LIST("name", "dtype", "shape", "bytes"));
  list_add_vector(listing, 0, STRSXP, count);
  list_add_vector(listing, 1, STRSXP, count);
  list_add_vector(listing, 2, VECSXP, count);
  list_add_vector(listing, 3, REALSXP, count);
  return listing;
}

static void set_name_and_bytes(SEXP listing, R_xlen_t row, const char *name, int64_t bytes) {
  SET_STRING_ELT(VECTOR_ELT(listing, 0), row, bytes_to_r_char(bytes_of(name)));
  REAL(VECTOR_ELT(listing, 3))[row] = bytes == UNKNOWN ? NA_REAL : (double)bytes;
}

void listing_set(SEXP listing, R_xlen_t row, const char *name, const Tensor *description,
                 int64_t bytes) {
  SET_STRING_ELT(VECTOR_ELT(listing, 1), row, dtype_to_r_char(description->dtype));
  SET_VECTOR_ELT(VECTOR_ELT(listing, 2), row, shape_to_r(&description->shape));
  set_name_and_bytes(listing, row, name, bytes);
}

static bool are_alike(const StoredTensor *a, const StoredTensor *b) {
  return a->dtype == b->dtype && a->rank == b->rank &&
         memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims) == 0;
}

// Neighbouring tensors often have the same dtype and shape, and then share those R values.
static void listing_repeat(SEXP listing, R_xlen_t row, const char *name, int64_t bytes) {
  SEXP dtypes = VECTOR_ELT(listing, 1), shapes = VECTOR_ELT(listing, 2);
  SET_STRING_ELT(dtypes, row, STRING_ELT(dtypes, row - 1));
  SET_VECTOR_ELT(shapes, row, VECTOR_ELT(shapes, row - 1));
  set_name_and_bytes(listing, row, name, bytes);
}

// Gives a listing.
Status entry_checkpoint_list(Scope *scope, SEXP reader) {
  Checkpoint *checkpoint;
  TRY(checkpoint_from_r(scope, reader, &checkpoint));
  SEXP listing = listing_create(scope, (R_xlen_t)checkpoint_count(checkpoint));
  for (R_xlen_t i = 0; i < checkpoint_count(checkpoint); i++) {
    const StoredTensor *stored = checkpoint_at(checkpoint, i);
    if (i > 0 && are_alike(stored, checkpoint_at(checkpoint, i - 1))) {
      listing_repeat(listing, i, stored->name, stored_byte_size(stored));
    } else {
      const Tensor description = stored_description(stored);
      listing_set(listing, i, stored->name, &description, stored_byte_size(stored));
    }
  }
  return scope_return(scope, listing);
}

// Gives whether the checkpoint has each name.
Status entry_checkpoint_has(Scope *scope, SEXP reader, SEXP names) {
  Checkpoint *checkpoint;
  TRY(checkpoint_from_r(scope, reader, &checkpoint));
  SEXP found = scope_keep(scope, Rf_allocVector(LGLSXP, XLENGTH(names)));
  for (R_xlen_t i = 0; i < XLENGTH(found); i++) {
    LOGICAL(found)[i] = checkpoint_find(checkpoint, text_at(names, i)) != NULL;
  }
  return scope_return(scope, found);
}

typedef struct {
  Transposition next; // Its target moves down the array's rows.
  int64_t row_bytes;
} RowFiller;

static Status fill_rows(void *context, Span block) {
  RowFiller *filler = context;
  const int64_t rows = (int64_t)block.size / filler->row_bytes;
  filler->next.shape.dims[0] = rows;
  filler->next.source = block.data;
  transpose_elements(&filler->next);
  filler->next.target += (size_t)rows * sizeof(double);
  return OK;
}

static Status stream_floats(Scope *scope, Checkpoint *checkpoint, const StoredTensor *stored,
                            SEXP *value) {
  const Tensor whole = stored_description(stored);
  TRY(checkpoint_check(checkpoint, stored));
  TRY(tensor_check_size(whole.dtype, &whole.shape));
  TRY(array_allocate(scope, REALSXP, &whole.shape, value));
  RowFiller filler = {
      {whole.shape, whole.dtype, DTYPE_FLOAT64, NULL, (uint8_t *)REAL(*value), stored->dims[0]},
      (int64_t)tensor_byte_size(&whole) / stored->dims[0]};
  const int64_t least_bytes = LEAST_BLOCK_ROWS * filler.row_bytes;
  const int64_t block_size = (LEAST_BLOCK_BYTES + least_bytes - 1) / least_bytes * least_bytes;
  return checkpoint_stream(checkpoint, stored, (size_t)block_size, fill_rows, &filler);
}

Status stored_tensor_to_r(Scope *scope, Checkpoint *checkpoint, const StoredTensor *stored,
                          Int64Form form, Tensor *spare, SEXP *value) {
  if (dtype_is_float(stored->dtype) && stored->rank > 0 &&
      checkpoint_can_stream(checkpoint, stored)) {
    // Allocating the array can run R code, which may let go of the checkpoint.
    TRY(scope_defer(scope, release_checkpoint, checkpoint_retain(checkpoint)));
    return stream_floats(scope, checkpoint, stored, value);
  }
  TRY(checkpoint_read(checkpoint, stored, NULL, spare));
  Status status = tensor_to_r(scope, spare, form, value);
  tensor_release(spare);
  return status;
}

static void end_sweep(void *checkpoint) {
  checkpoint_end_sweep(checkpoint);
}

static Status read_all(Scope *scope, Checkpoint *checkpoint, Int64Form form, Tensor *spare) {
  const R_xlen_t count = (R_xlen_t)checkpoint_count(checkpoint);
  SEXP values = scope_keep(scope, Rf_allocVector(VECSXP, count));
  SEXP names = scope_keep(scope, Rf_allocVector(STRSXP, count));
  TRY(scope_defer(scope, end_sweep, checkpoint));
  TRY(checkpoint_begin_sweep(checkpoint));
  for (R_xlen_t i = 0; i < count; i++) {
    const StoredTensor *stored = checkpoint_at(checkpoint, i);
    SEXP value;
    TRY(stored_tensor_to_r(scope, checkpoint, stored, form, spare, &value));
    SET_VECTOR_ELT(values, i, value);
    set_text(names, i, stored->name);
  }
  Rf_setAttrib(values, R_NamesSymbol, names);
  return scope_return(scope, values);
}

// Gives a list with an array, or NULL, for each name. With NULL for the names, a named list of all.
Status entry_checkpoint_read(Scope *scope, SEXP reader, SEXP names, SEXP int64) {
  const Int64Form form = int64_form_from_r(int64);
  Checkpoint *checkpoint;
  Tensor *spare;
  TRY(checkpoint_from_r(scope, reader, &checkpoint));
  TRY(scope_tensors(scope, 1, &spare));
  if (names == R_NilValue) return read_all(scope, checkpoint, form, spare);
  SEXP values = scope_keep(scope, Rf_allocVector(VECSXP, XLENGTH(names)));
  for (R_xlen_t i = 0; i < XLENGTH(values); i++) {
    const StoredTensor *stored = checkpoint_find(checkpoint, text_at(names, i));
    SEXP value = R_NilValue;
    if (stored != NULL) TRY(stored_tensor_to_r(scope, checkpoint, stored, form, spare, &value));
    SET_VECTOR_ELT(values, i, value);
  }
  return scope_return(scope, values);
}
