#include <stdio.h>
#include <unistd.h>

#include "base/crc32c.h"
#include "checkpoint/checkpoint.h"
#include "checkpoint/table.h"
#include "checkpoint/table_layout.h"
#include "ops/text/spans.h"
#include "proto/wire.h"
#include "support/exercise.h"

typedef struct {
  char text[64];
} Path;

static Path scratch_path(const char *suffix) {
  Path path;
  snprintf(path.text, sizeof path.text, "build/engine/scratch-%d%s", (int)getpid(), suffix);
  return path;
}

// Seals the block whose handle comes next, and gives its contents, or nothing.
static Span seal_block(uint8_t *file, size_t file_size, Span *handles) {
  uint64_t offset, size;
  if (!wire_take_varint(handles, &offset) || !wire_take_varint(handles, &size) ||
      offset > file_size || size > file_size || offset + size + TRAILER_BYTES > file_size) {
    return (Span){0};
  }
  const uint32_t checksum = crc32c_mask(crc32c_extend(0, (Span){file + offset, size + 1}));
  memcpy(file + offset + size + 1, &checksum, sizeof checksum);
  return (Span){file + offset, size};
}

static Status write_sealed_table(Trial *trial, Span table, const char *path) {
  uint8_t *file;
  TRY_ALLOC(file = ARENA_COPY(&trial->arena, table.data, table.size));
  if (table.size >= FOOTER_BYTES) {
    Span footer = {file + table.size - FOOTER_BYTES, FOOTER_BYTES}, key, handle;
    seal_block(file, table.size, &footer);
    Span index = seal_block(file, table.size, &footer);
    for (uint64_t shared, key_size, value_size;
         wire_take_varint(&index, &shared) && wire_take_varint(&index, &key_size) &&
         wire_take_varint(&index, &value_size) && wire_take_bytes(&index, key_size, &key) &&
         wire_take_bytes(&index, value_size, &handle);) {
      seal_block(file, table.size, &handle);
    }
  }
  write_whole_file(path, (Span){file, table.size});
  return OK;
}

static Status absorb_block(void *context, Span block) {
  Trial *trial = context;
  trial->digest = crc32c_extend(trial->digest, block);
  return OK;
}

static void read_region(Trial *trial, Checkpoint *checkpoint, const StoredTensor *stored,
                        const Region *region) {
  Tensor tensor = {0};
  if (trial_note(trial, checkpoint_read(checkpoint, stored, region, &tensor))) {
    trial_absorb(trial, &tensor);
  }
}

static void read_in_every_way(Trial *trial, Checkpoint *checkpoint, const StoredTensor *stored) {
  const Tensor description = stored_description(stored);
  trial->digest += (uint32_t)stored_byte_size(stored);
  const bool is_sound = trial_note(trial, checkpoint_check(checkpoint, stored));
  read_region(trial, checkpoint, stored, NULL);
  Region half = region_whole(&description.shape);
  if (half.shape.rank > 0) half.start[0] = half.shape.dims[0] /= 2;
  if (region_is_inside(&half, &description.shape)) read_region(trial, checkpoint, stored, &half);
  if (is_sound && checkpoint_can_stream(checkpoint, stored)) {
    trial_note(trial, checkpoint_stream(checkpoint, stored, 64, absorb_block, trial));
  }
  const StoredTensor *slices;
  Region *regions;
  if (stored_is_partitioned(stored) &&
      trial_note(trial, checkpoint_slices(checkpoint, stored, &trial->arena, &slices, &regions))) {
    for (int64_t i = 0; i < stored->piece_count; i++)
      read_region(trial, checkpoint, &slices[i], NULL);
  }
}

static Status read_v1(Trial *trial, const char *path) {
  Checkpoint *checkpoint;
  TRY(checkpoint_open_v1(&path, 1, &checkpoint));
  for (int64_t i = 0; i < checkpoint_count(checkpoint); i++) {
    read_in_every_way(trial, checkpoint, checkpoint_at(checkpoint, i));
  }
  checkpoint_release(checkpoint);
  return OK;
}

static Status read_blocks(const char *path) {
  InputFile *file;
  Table table = {0};
  TRY(input_create(path, &file));
  Status status = table_open(file, &table);
  for (int64_t i = 0; status == OK && i < table.index.records.count; i++) {
    status = table_load(&table, i);
  }
  table_close(&table);
  input_free(file);
  return status;
}

Status exercise_table(Trial *trial, Span file) {
  const Path path = scratch_path("");
  TRY(write_sealed_table(trial, file, path.text));
  trial_note(trial, read_blocks(path.text));
  trial_note(trial, read_v1(trial, path.text));
  remove(path.text);
  return OK;
}

// A checksum of strings covers their lengths in another form, and they are parsed before it counts.
static void seal_pieces(const StoredTensor *stored, Span data) {
  for (int64_t i = 0; i < stored->piece_count && !dtype_holds_bytes(stored->dtype); i++) {
    Piece *piece = &stored->pieces[i];
    Span rest = data, bytes;
    if (wire_take_bytes(&rest, (uint64_t)piece->offset, &bytes) &&
        wire_take_bytes(&rest, (uint64_t)piece->size, &bytes)) {
      piece->checksum = crc32c_mask(crc32c_extend(0, bytes));
    }
  }
}

static Status read_v2(Trial *trial, Span data) {
  static const char *const SHARDS[] = {".data-00000-of-00001", ".data-00000-of-00002",
                                       ".data-00001-of-00002"};
  Checkpoint *checkpoint;
  TRY(checkpoint_open_v2(scratch_path("").text, &checkpoint));
  const size_t first = checkpoint_shard_count(checkpoint) != 1, end = 1 + 2 * first;
  for (size_t i = first; i < end; i++) write_whole_file(scratch_path(SHARDS[i]).text, data);
  for (int64_t i = 0; i < checkpoint_count(checkpoint); i++) {
    seal_pieces(checkpoint_at(checkpoint, i), data);
    read_in_every_way(trial, checkpoint, checkpoint_at(checkpoint, i));
  }
  checkpoint_release(checkpoint);
  for (size_t i = first; i < end; i++) remove(scratch_path(SHARDS[i]).text);
  return OK;
}

Status exercise_bundle(Trial *trial, Span file) {
  Span data = file, before_magic;
  span_take_until(&data, (Span){(const uint8_t *)TABLE_MAGIC, MAGIC_BYTES}, &before_magic);
  const size_t index_size = file.size - data.size;
  const Path index = scratch_path(".index");
  TRY(write_sealed_table(trial, (Span){file.data, index_size}, index.text));
  trial_note(trial, read_v2(trial, (Span){file.data + index_size, data.size}));
  remove(index.text);
  return OK;
}
