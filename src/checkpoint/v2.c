// V2 checkpoints, or bundles: an index that says where in the data files each tensor lies.
#include "base/crc32c.h"
#include "base/host.h"
#include "base/map.h"
#include "base/memory.h"
#include "checkpoint/encoding.h"
#include "checkpoint/slice.h"
#include "checkpoint/versions.h"
#include "proto/checkpoint.pb-c.h"
#include "proto/unpack.h"

typedef struct {
  Checkpoint *checkpoint;
  InputFile *file;
  Table table;
  Arena message; // Holds one at a time.
  Arena scratch;
  Map slice_positions; // Slices sort before the tensors that name them.
  VECTOR(Piece) slices;
  Map shape_owners; // The first tensor with each packed shape.
} IndexReader;

const char *v2_shard_path(Arena *arena, const char *prefix, int32_t shard, int32_t count) {
  return arena_format(arena, "%s.data-%05d-of-%05d", prefix, shard, count);
}

static Status read_header(IndexReader *reader) {
  Checkpoint *checkpoint = reader->checkpoint;
  Span value;
  const Tf__BundleHeaderProto *header;
  TRY(table_get(&reader->table, bytes_of(""), &value));
  TRY(PROTO_UNPACK(&reader->message, tf__bundle_header_proto, value, &header));
  if (header->version != NULL && header->version->min_consumer > V2_FORMAT_VERSION) {
    return fail(ERROR_UNSUPPORTED, "It needs a reader of format version %d, and thaw's is %d.",
                header->version->min_consumer, V2_FORMAT_VERSION);
  }
  const int32_t count = header->num_shards;
  if (count < 0 || count > MAX_SHARDS) {
    return fail_damaged_file(reader->file, "its number of shards is not valid");
  }
  checkpoint->byte_order = header->big_endian ? BYTE_ORDER_BIG : BYTE_ORDER_LITTLE;
  TRY_ALLOC(checkpoint->files = ARENA_NEW(&checkpoint->arena, InputFile *, count));
  checkpoint->file_count = count;
  for (int32_t i = 0; i < count; i++) {
    const char *path;
    arena_reset(&reader->message);
    TRY_ALLOC(path = v2_shard_path(&reader->message, checkpoint->path, i, count));
    TRY(input_create(path, &checkpoint->files[i]));
  }
  return OK;
}

static Status locate(const IndexReader *reader, const Tf__BundleEntryProto *entry, Piece *piece) {
  *piece = (Piece){.file = entry->shard_id,
                   .checksum = entry->crc32c,
                   .offset = entry->offset,
                   .size = entry->size};
  const bool in_shard = piece->file >= 0 && piece->file < reader->checkpoint->file_count;
  if (in_shard && piece->offset >= 0 && piece->size >= 0) return OK;
  return fail_damaged_file(reader->file, "it places a tensor outside the data files");
}

static Status add_slice(IndexReader *reader, Span key, const Tf__BundleEntryProto *entry) {
  Piece piece;
  TRY(locate(reader, entry, &piece));
  TRY_ALLOC(key.data = ARENA_COPY(&reader->scratch, key.data, key.size));
  TRY(map_put(&reader->scratch, &reader->slice_positions, key, reader->slices.count));
  return VECTOR_PUSH(&reader->scratch, &reader->slices, piece);
}

// Each slice record may be used only once, so a damaged index cannot multiply the work.
static Status claim_slice(IndexReader *reader, const StoredTensor *stored,
                          const Tf__TensorSliceProto *slice, Piece *piece) {
  Piece placed = {0};
  TRY(checkpoint_set_region(reader->checkpoint, stored, slice, &placed));
  const int64_t position = map_get(&reader->slice_positions, placed.key);
  if (position == NOT_FOUND) {
    return fail(ERROR_FORMAT, "The index lacks a slice of `%s`, or lists it twice.", stored->name);
  }
  *piece = reader->slices.items[position];
  piece->start = placed.start;
  piece->sizes = placed.sizes;
  return map_put(&reader->scratch, &reader->slice_positions, placed.key, NOT_FOUND);
}

// Of the tensor that is about to be listed.
static Status read_shape(IndexReader *reader, const Tf__BundleEntryProto *entry, Shape *shape) {
  const Checkpoint *checkpoint = reader->checkpoint;
  if (entry->n_shape > 1) return fail_damaged_file(reader->file, "it gives a tensor two shapes");
  Span packed = entry->n_shape > 0 ? proto_bytes(*entry->shape) : bytes_of("");
  const int64_t owner = map_get(&reader->shape_owners, packed);
  if (owner != NOT_FOUND) {
    *shape = stored_description(checkpoint_at(checkpoint, owner)).shape;
    return OK;
  }
  const Tf__TensorShapeProto *message;
  TRY(PROTO_UNPACK(&reader->message, tf__tensor_shape_proto, packed, &message));
  TRY(shape_from_proto(message, shape));
  TRY_ALLOC(packed.data = ARENA_COPY(&reader->scratch, packed.data, packed.size));
  return map_put(&reader->scratch, &reader->shape_owners, packed, checkpoint->tensors.count);
}

static Status add_tensor(IndexReader *reader, Span name, const Tf__BundleEntryProto *entry) {
  Checkpoint *checkpoint = reader->checkpoint;
  Shape shape;
  TRY(read_shape(reader, entry, &shape));
  TRY(checkpoint_list(checkpoint, name, entry->dtype, &shape));
  StoredTensor *stored = &checkpoint->tensors.items[checkpoint->tensors.count - 1];
  if (checkpoint->tensors.count > 1 && strcmp(stored[-1].name, stored->name) >= 0) {
    return fail_damaged_file(reader->file, "its names are out of order");
  }
  stored->piece_count = entry->n_slices > 0 ? (int64_t)entry->n_slices : 1;
  TRY_ALLOC(stored->pieces = ARENA_NEW(&checkpoint->arena, Piece, stored->piece_count));
  for (size_t i = 0; i < entry->n_slices; i++) {
    TRY(claim_slice(reader, stored, entry->slices[i], &stored->pieces[i]));
  }
  return entry->n_slices > 0 ? OK : locate(reader, entry, stored->pieces);
}

static Status read_index(IndexReader *reader) {
  const char *path;
  TRY_ALLOC(path = arena_format(&reader->scratch, "%s.index", reader->checkpoint->path));
  TRY(input_create(path, &reader->file));
  TRY(table_open(reader->file, &reader->table));
  TRY(read_header(reader));
  for (int64_t block = 0; block < reader->table.index.records.count; block++) {
    TRY(table_load(&reader->table, block));
    for (int64_t i = 0; i < reader->table.latest.records.count; i++) {
      const Record record = reader->table.latest.records.items[i];
      if (record.key.size == 0) continue;
      const Tf__BundleEntryProto *entry;
      arena_reset(&reader->message);
      TRY(proto_unpack_shallow(&reader->message, &tf__bundle_entry_proto__descriptor, record.value,
                               &entry));
      TRY((is_slice_key(record.key) ? add_slice : add_tensor)(reader, record.key, entry));
    }
  }
  return OK;
}

Status v2_list(Checkpoint *checkpoint) {
  IndexReader reader = {.checkpoint = checkpoint};
  Status status = read_index(&reader);
  table_close(&reader.table);
  input_free(reader.file);
  arena_free(&reader.message);
  arena_free(&reader.scratch);
  return status;
}

Status v2_check(Checkpoint *checkpoint, const Piece *piece, const Tensor *description) {
  if (!encoded_size_fits(description, piece->size)) {
    return fail(ERROR_FORMAT, "The index gives it %.0f bytes, which do not make %s of shape %s.",
                (double)piece->size, dtype_name(description->dtype),
                shape_text(&description->shape).text);
  }
  InputFile *file = checkpoint->files[piece->file];
  int64_t file_size;
  TRY(input_size(file, &file_size));
  if (piece->size <= file_size - piece->offset) return OK;
  return fail_damaged_file(file, "it is shorter than the index says, as if it were cut off");
}

static Status fail_checksum(InputFile *file) {
  return fail_damaged_file(file, "the tensor's bytes do not match their checksum, so the file is "
                                 "damaged or has been replaced");
}

static Status read_strings(InputFile *file, const Piece *piece, Tensor *tensor) {
  const size_t size = (size_t)piece->size;
  uint8_t *bytes;
  TRY_ALLOC(bytes = memory_uninitialized(size));
  Status status = input_read(file, piece->offset, size, bytes);
  if (status == OK) {
    const bool valid = tensor_decode((Span){bytes, size}, piece->checksum, tensor);
    status = valid ? tensor_own_strings(tensor) : fail_checksum(file);
  }
  memory_free(bytes);
  return status;
}

Status v2_read(Checkpoint *checkpoint, const Piece *piece, Tensor *tensor) {
  InputFile *file = checkpoint->files[piece->file];
  TRY(tensor_allocate(tensor));
  if (dtype_holds_bytes(tensor->dtype)) return read_strings(file, piece, tensor);
  const Span bytes = {tensor->bytes, (size_t)piece->size};
  TRY(input_read(file, piece->offset, bytes.size, tensor->bytes));
  if (!tensor_decode(bytes, piece->checksum, tensor)) return fail_checksum(file);
  elements_reorder_bytes(tensor->dtype, checkpoint->byte_order, tensor->bytes,
                         tensor_count(tensor));
  return OK;
}

static Status pass_blocks(InputFile *file, const Piece *piece, const Buffer *buffer,
                          int64_t block_size, BlockConsumer *consume, void *context) {
  uint32_t crc = 0;
  for (int64_t done = 0; done < piece->size; done += block_size) {
    const int64_t left = piece->size - done;
    const Span block = {buffer->data, (size_t)(left < block_size ? left : block_size)};
    TRY(host_check_interrupt((int64_t)block.size / 4));
    TRY(input_read(file, piece->offset + done, block.size, buffer->data));
    crc = crc32c_extend(crc, block);
    TRY(consume(context, block));
  }
  return crc32c_mask(crc) == piece->checksum ? OK : fail_checksum(file);
}

// Reads ahead only when access is sequential: the piece starts in or right after the last read.
static Status read_ahead(InputFile *file, const Piece *piece, ReadAhead *ahead, Span *bytes) {
  const int64_t start = piece->offset - ahead->offset;
  const bool follows = piece->file == ahead->file && start >= 0 && start <= ahead->size;
  if (!follows || piece->size > ahead->size - start) {
    int64_t file_size;
    TRY(input_size(file, &file_size));
    const int64_t left = file_size - piece->offset;
    int64_t size = left < READ_AHEAD_BYTES ? left : READ_AHEAD_BYTES;
    if (!follows || size < piece->size) size = piece->size;
    *ahead = (ReadAhead){ahead->bytes, piece->file, piece->offset, 0};
    TRY(input_read(file, piece->offset, (size_t)size, ahead->bytes));
    ahead->size = size;
  }
  *bytes = (Span){ahead->bytes + (piece->offset - ahead->offset), (size_t)piece->size};
  return crc32c_mask(crc32c_extend(0, *bytes)) == piece->checksum ? OK : fail_checksum(file);
}

Status v2_stream(Checkpoint *checkpoint, const Piece *piece, size_t block_size,
                 BlockConsumer *consume, void *context) {
  if ((int64_t)block_size > piece->size) block_size = (size_t)piece->size;
  const bool is_small = (int64_t)block_size == piece->size && piece->size <= READ_AHEAD_BYTES / 4;
  if (is_small && checkpoint->ahead.bytes != NULL) {
    Span bytes;
    TRY(read_ahead(checkpoint->files[piece->file], piece, &checkpoint->ahead, &bytes));
    TRY(consume(context, bytes));
    return host_check_interrupt(piece->size / 4);
  }
  Buffer *buffer;
  TRY_ALLOC(buffer = buffer_create(block_size));
  Status status = pass_blocks(checkpoint->files[piece->file], piece, buffer, (int64_t)block_size,
                              consume, context);
  buffer_release(buffer);
  return status;
}
