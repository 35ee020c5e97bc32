#include "checkpoint/checkpoint.h"

#include <stdlib.h>

#include "base/host.h"
#include "base/memory.h"
#include "checkpoint/slice.h"
#include "checkpoint/versions.h"

static Status create(const char *path, Checkpoint **checkpoint) {
  TRY_ALLOC(*checkpoint = NEW(Checkpoint, 1));
  (*checkpoint)->references = 1;
  TRY_ALLOC((*checkpoint)->path = arena_text(&(*checkpoint)->arena, bytes_of(path)));
  return OK;
}

static Status finish_opening(Status status, const char *path, Checkpoint **checkpoint) {
  if (status == OK) return OK;
  checkpoint_release(*checkpoint);
  *checkpoint = NULL;
  return status_fact(status_context(status, "Can't open the checkpoint '%s'.", path), "path", path);
}

Status checkpoint_open_v2(const char *prefix, Checkpoint **checkpoint) {
  Status status = create(prefix, checkpoint);
  if (status == OK) status = v2_list(*checkpoint);
  return finish_opening(status, prefix, checkpoint);
}

Status checkpoint_open_v1(const char *const paths[], int32_t count, Checkpoint **checkpoint) {
  Status status = create(paths[0], checkpoint);
  if (status == OK) status = v1_list(*checkpoint, paths, count);
  return finish_opening(status, paths[0], checkpoint);
}

Checkpoint *checkpoint_retain(Checkpoint *checkpoint) {
  checkpoint->references++;
  return checkpoint;
}

void checkpoint_release(Checkpoint *checkpoint) {
  if (checkpoint == NULL || --checkpoint->references > 0) return;
  for (int32_t i = 0; i < checkpoint->file_count; i++) {
    if (checkpoint->tables != NULL) table_close(&checkpoint->tables[i]);
    input_free(checkpoint->files[i]);
  }
  arena_free(&checkpoint->arena);
  memory_free(checkpoint);
}

void checkpoint_pin(Checkpoint *checkpoint) {
  for (int32_t i = 0; i < checkpoint->file_count; i++) input_pin(checkpoint->files[i]);
}

Status checkpoint_list(Checkpoint *checkpoint, Span name, Tf__DataType dtype, const Shape *shape) {
  if (!shape_is_known(shape) || name.size == 0 || memchr(name.data, 0, name.size) != NULL) {
    return fail(ERROR_FORMAT, "The name or the shape of tensor `%.*s` is not valid.",
                BYTES_SHOWN(name));
  }
  StoredTensor stored = {.dtype = dtype_from_number(dtype), .rank = shape->rank};
  TRY_ALLOC(stored.name = arena_text(&checkpoint->arena, name));
  TRY_ALLOC(stored.dims = ARENA_COPY(&checkpoint->arena, shape->dims, shape->rank));
  return VECTOR_PUSH(&checkpoint->arena, &checkpoint->tensors, stored);
}

Status checkpoint_set_region(Checkpoint *checkpoint, const StoredTensor *stored,
                             const Tf__TensorSliceProto *slice, Piece *piece) {
  const Tensor whole = stored_description(stored);
  Region region;
  TRY(slice_from_proto(slice, &whole.shape, &region));
  TRY_ALLOC(piece->start = ARENA_COPY(&checkpoint->arena, region.start, stored->rank));
  TRY_ALLOC(piece->sizes = ARENA_COPY(&checkpoint->arena, region.shape.dims, stored->rank));
  return slice_key(&checkpoint->arena, stored->name, slice, &piece->key);
}

int32_t checkpoint_shard_count(const Checkpoint *checkpoint) {
  return checkpoint->file_count;
}

int64_t checkpoint_count(const Checkpoint *checkpoint) {
  return checkpoint->tensors.count;
}

const StoredTensor *checkpoint_at(const Checkpoint *checkpoint, int64_t position) {
  return &checkpoint->tensors.items[position];
}

static int compare_to_name(const void *name, const void *stored) {
  return strcmp(name, ((const StoredTensor *)stored)->name);
}

const StoredTensor *checkpoint_find(const Checkpoint *checkpoint, const char *name) {
  if (checkpoint->tensors.count == 0) return NULL;
  return bsearch(name, checkpoint->tensors.items, (size_t)checkpoint->tensors.count,
                 sizeof(StoredTensor), compare_to_name);
}

Tensor stored_description(const StoredTensor *stored) {
  Tensor description = {.dtype = stored->dtype, .shape.rank = stored->rank};
  for (int32_t i = 0; i < stored->rank; i++) description.shape.dims[i] = stored->dims[i];
  return description;
}

static Region stored_region(const StoredTensor *stored, const Piece *piece) {
  Region region = {.shape.rank = stored->rank};
  for (int32_t i = 0; i < stored->rank; i++) {
    region.start[i] = piece->start == NULL ? 0 : piece->start[i];
    region.shape.dims[i] = piece->sizes == NULL ? stored->dims[i] : piece->sizes[i];
  }
  return region;
}

static const Piece *find_piece(const StoredTensor *stored, const Region *wanted) {
  for (int64_t i = 0; i < stored->piece_count; i++) {
    const Region region = stored_region(stored, &stored->pieces[i]);
    if (region_equal(&region, wanted)) return &stored->pieces[i];
  }
  return NULL;
}

bool stored_has_piece(const StoredTensor *stored, const Region *region) {
  return find_piece(stored, region) != NULL;
}

int64_t stored_byte_size(const StoredTensor *stored) {
  if (dtype_is_number(stored->dtype) || stored->dtype == DTYPE_BOOL) {
    int64_t size = (int64_t)dtype_size(stored->dtype);
    for (int32_t i = 0; i < stored->rank; i++) size = size_multiply(size, stored->dims[i]);
    return size;
  }
  int64_t total = 0;
  for (int64_t i = 0; i < stored->piece_count; i++) total = size_add(total, stored->pieces[i].size);
  return total;
}

bool stored_is_partitioned(const StoredTensor *stored) {
  if (stored->piece_count < 2) return false;
  const Region all = stored_region(stored, &(Piece){0});
  Cover cover = {0};
  for (int64_t i = 0; i < stored->piece_count; i++) {
    const Region region = stored_region(stored, &stored->pieces[i]);
    cover_add(&cover, &region);
  }
  return cover_is_exact(&cover, &all);
}

static int compare_starts(const void *first, const void *second) {
  const StoredTensor *a = first, *b = second;
  for (int32_t i = 0; i < a->rank; i++) {
    const int64_t a_start = a->pieces->start[i], b_start = b->pieces->start[i];
    if (a_start != b_start) return a_start < b_start ? -1 : 1;
  }
  return 0;
}

Status checkpoint_slices(Checkpoint *checkpoint, const StoredTensor *stored, Arena *arena,
                         const StoredTensor **slices, Region **regions) {
  const int64_t count = stored->piece_count;
  StoredTensor *made;
  Piece *pieces;
  TRY_ALLOC(*slices = made = ARENA_NEW(&checkpoint->arena, StoredTensor, count));
  TRY_ALLOC(pieces = ARENA_COPY(&checkpoint->arena, stored->pieces, count));
  TRY_ALLOC(*regions = ARENA_NEW(arena, Region, count));
  for (int64_t i = 0; i < count; i++) {
    made[i] =
        (StoredTensor){stored->name, stored->dtype, stored->rank, pieces[i].sizes, &pieces[i], 1};
  }
  qsort(made, (size_t)count, sizeof *made, compare_starts);
  for (int64_t i = 0; i < count; i++) {
    (*regions)[i] = stored_region(stored, made[i].pieces);
    made[i].pieces->start = made[i].pieces->sizes = NULL;
  }
  return OK;
}

static Status while_reading(Status status, const Checkpoint *checkpoint,
                            const StoredTensor *stored) {
  status = status_context(status, "Can't read `%s` from the checkpoint '%s'.", stored->name,
                          checkpoint->path);
  return status_fact(status_fact(status, "variable", stored->name), "path", checkpoint->path);
}

// Runs before anything is allocated, so that a false size in a damaged index costs no memory.
static Status check_region(Checkpoint *checkpoint, const StoredTensor *stored,
                           const Region *wanted) {
  if (dtype_size(stored->dtype) == 0) {
    return fail(ERROR_UNSUPPORTED, "Its dtype is not one that thaw can read.");
  }
  TRY(host_check_interrupt(stored->piece_count * MAX_RANK));
  Cover cover = {0};
  for (int64_t i = 0; i < stored->piece_count; i++) {
    const Piece *piece = &stored->pieces[i];
    const Region region = stored_region(stored, piece);
    const Region shared = region_overlap(&region, wanted);
    if (shape_count(&shared.shape) == 0) continue;
    const Tensor description = tensor_description(stored->dtype, &region.shape);
    TRY((checkpoint->tables != NULL ? v1_check : v2_check)(checkpoint, piece, &description));
    cover_add(&cover, &shared);
  }
  if (cover_is_exact(&cover, wanted)) return OK;
  return fail(ERROR_FORMAT, "Some of its slices are missing, or they overlap.");
}

Status checkpoint_check(Checkpoint *checkpoint, const StoredTensor *stored) {
  if (checkpoint_can_stream(checkpoint, stored) && stored->pieces->sizes == NULL) {
    const Tensor description = stored_description(stored);
    return while_reading(v2_check(checkpoint, stored->pieces, &description), checkpoint, stored);
  }
  const Region all = stored_region(stored, &(Piece){0});
  return while_reading(check_region(checkpoint, stored, &all), checkpoint, stored);
}

static Status read_piece(Checkpoint *checkpoint, const StoredTensor *stored, const Piece *piece,
                         Tensor *tensor) {
  const Region region = stored_region(stored, piece);
  TRY(host_check_interrupt(shape_count(&region.shape)));
  *tensor = tensor_description(stored->dtype, &region.shape);
  return (checkpoint->tables != NULL ? v1_read : v2_read)(checkpoint, piece, tensor);
}

// `parts` has room for every piece, because strings borrow from them until the end.
static Status assemble(Checkpoint *checkpoint, const StoredTensor *stored, const Region *wanted,
                       Tensor *parts, Tensor *tensor) {
  for (int64_t i = 0; i < stored->piece_count; i++) {
    const Region region = stored_region(stored, &stored->pieces[i]);
    const Region shared = region_overlap(&region, wanted);
    if (shape_count(&shared.shape) == 0) continue;
    Tensor *part = dtype_holds_bytes(stored->dtype) ? &parts[i] : parts;
    tensor_release(part);
    TRY(read_piece(checkpoint, stored, &stored->pieces[i], part));
    region_copy(part, &region, tensor, wanted);
  }
  return tensor_own_strings(tensor);
}

static Status read_region(Checkpoint *checkpoint, const StoredTensor *stored, const Region *wanted,
                          Tensor *tensor) {
  TRY(check_region(checkpoint, stored, wanted));
  const Piece *same = shape_count(&wanted->shape) > 0 ? find_piece(stored, wanted) : NULL;
  if (same != NULL) return read_piece(checkpoint, stored, same, tensor);

  TRY(tensor_zeros(stored->dtype, &wanted->shape, tensor));
  Tensor *parts;
  TRY_ALLOC(parts = NEW(Tensor, stored->piece_count));
  Status status = assemble(checkpoint, stored, wanted, parts, tensor);
  tensors_release(parts, stored->piece_count);
  memory_free(parts);
  return status;
}

Status checkpoint_read(Checkpoint *checkpoint, const StoredTensor *stored, const Region *region,
                       Tensor *tensor) {
  const Region all = stored_region(stored, &(Piece){0});
  *tensor = (Tensor){0};
  Status status = read_region(checkpoint, stored, region != NULL ? region : &all, tensor);
  if (status != OK) tensor_release(tensor);
  return while_reading(status, checkpoint, stored);
}

bool checkpoint_can_stream(const Checkpoint *checkpoint, const StoredTensor *stored) {
  return checkpoint->tables == NULL && checkpoint->byte_order == BYTE_ORDER_LITTLE &&
         (dtype_is_number(stored->dtype) || stored->dtype == DTYPE_BOOL) &&
         stored->piece_count == 1 && stored_byte_size(stored) > 0;
}

Status checkpoint_begin_sweep(Checkpoint *checkpoint) {
  checkpoint_end_sweep(checkpoint);
  TRY_ALLOC(checkpoint->ahead.bytes = memory_uninitialized(READ_AHEAD_BYTES));
  return OK;
}

void checkpoint_end_sweep(Checkpoint *checkpoint) {
  memory_free(checkpoint->ahead.bytes);
  checkpoint->ahead = (ReadAhead){0};
}

Status checkpoint_stream(Checkpoint *checkpoint, const StoredTensor *stored, size_t block_size,
                         BlockConsumer *consume, void *context) {
  TRY(checkpoint_check(checkpoint, stored));
  return while_reading(v2_stream(checkpoint, stored->pieces, block_size, consume, context),
                       checkpoint, stored);
}
