#include "checkpoint/writer.h"

#include <stdlib.h>

#include "base/host.h"
#include "base/memory.h"
#include "checkpoint/encoding.h"
#include "checkpoint/slice.h"
#include "checkpoint/versions.h"
#include "proto/checkpoint.pb-c.h"
#include "proto/unpack.h"

enum { COPY_BLOCK_BYTES = 1 << 20 };

struct Writer {
  Arena arena;
  Arena scratch; // For one tensor.
  const char *prefix;
  int32_t shard_count, shard;
  OutputFile *file;
  int64_t expected_bytes, earlier_bytes; // In all, and in the shards before this one.
  VECTOR(Record) records;                // The first is the header's.
  VECTOR(Tf__TensorSliceProto *) slices;
};

static Status open_shard(Writer *writer) {
  const char *path;
  TRY_ALLOC(path =
                v2_shard_path(&writer->arena, writer->prefix, writer->shard, writer->shard_count));
  return output_create(path, &writer->file);
}

static Status next_shard(Writer *writer) {
  TRY(output_finish(writer->file));
  writer->earlier_bytes += output_size(writer->file);
  output_free(writer->file);
  writer->file = NULL;
  return ++writer->shard < writer->shard_count ? open_shard(writer) : OK;
}

static Status start(Writer *writer, const char *prefix) {
  TRY_ALLOC(writer->prefix = arena_text(&writer->arena, bytes_of(prefix)));
  TRY(VECTOR_PUSH(&writer->arena, &writer->records, (Record){0}));
  return open_shard(writer);
}

Status writer_create(const char *prefix, int32_t shard_count, int64_t expected_bytes,
                     Writer **writer) {
  TRY_ALLOC(*writer = NEW(Writer, 1));
  **writer = (Writer){.shard_count = shard_count, .expected_bytes = expected_bytes};
  Status status = start(*writer, prefix);
  if (status != OK) writer_free(*writer);
  return status;
}

void writer_free(Writer *writer) {
  output_free(writer->file);
  arena_free(&writer->arena);
  arena_free(&writer->scratch);
  memory_free(writer);
}

static Status add_record(Writer *writer, const char *name, const Region *slice,
                         const Tensor *description, const Tf__BundleEntryProto *entry) {
  Record record = {.key = bytes_of(name)};
  if (slice != NULL) {
    Tf__TensorSliceProto *message;
    TRY(slice_to_proto(&writer->arena, slice, &message));
    TRY(VECTOR_PUSH(&writer->arena, &writer->slices, message));
    TRY(slice_key(&writer->scratch, name, message, &record.key));
  }
  TRY_ALLOC(record.key.data = ARENA_COPY(&writer->arena, record.key.data, record.key.size));
  Tf__TensorShapeProto *shape;
  Span packed;
  TRY(shape_to_proto(&writer->scratch, &description->shape, &shape));
  TRY(proto_pack(&writer->scratch, &shape->base, &packed));
  ProtobufCBinaryData binary = proto_binary(packed);
  Tf__BundleEntryProto shaped = *entry;
  shaped.dtype = (Tf__DataType)description->dtype;
  shaped.n_shape = 1;
  shaped.shape = &binary;
  TRY(proto_pack(&writer->arena, &shaped.base, &record.value));
  arena_reset(&writer->scratch);
  return VECTOR_PUSH(&writer->arena, &writer->records, record);
}

// Gives the entry of the next `size` bytes, which go to the next shard if most of them lie past
// this one's share.
static Status locate(Writer *writer, int64_t size, Tf__BundleEntryProto *entry) {
  const int64_t written = output_size(writer->file);
  const int64_t shards_left = writer->shard_count - writer->shard;
  const int64_t share = (writer->expected_bytes - writer->earlier_bytes) / shards_left;
  if (written > 0 && written + size / 2 >= share && shards_left > 1) TRY(next_shard(writer));
  tf__bundle_entry_proto__init(entry);
  entry->shard_id = writer->shard;
  entry->offset = output_size(writer->file);
  entry->size = size;
  return host_check_interrupt(size / 4 + 256);
}

Status writer_add(Writer *writer, const char *name, const Region *slice, const Tensor *tensor) {
  Span bytes;
  uint32_t checksum;
  Tf__BundleEntryProto entry;
  TRY(tensor_encode(&writer->scratch, tensor, &bytes, &checksum));
  TRY(locate(writer, (int64_t)bytes.size, &entry));
  TRY(output_write(writer->file, bytes));
  entry.crc32c = checksum;
  return add_record(writer, name, slice, tensor, &entry);
}

static Status write_block(void *file, Span block) {
  return output_write(file, block);
}

Status writer_copy(Writer *writer, const char *name, const Region *slice, Checkpoint *checkpoint,
                   const StoredTensor *stored) {
  if (!checkpoint_can_stream(checkpoint, stored)) {
    Tensor tensor;
    TRY(checkpoint_read(checkpoint, stored, NULL, &tensor));
    Status status = writer_add(writer, name, slice, &tensor);
    tensor_release(&tensor);
    return status;
  }
  const Tensor description = stored_description(stored);
  Tf__BundleEntryProto entry;
  TRY(locate(writer, stored->pieces->size, &entry));
  TRY(checkpoint_stream(checkpoint, stored, COPY_BLOCK_BYTES, write_block, writer->file));
  entry.crc32c = stored->pieces->checksum;
  return add_record(writer, name, slice, &description, &entry);
}

Status writer_join_slices(Writer *writer, const char *name, const Tensor *description) {
  Tf__BundleEntryProto entry = TF__BUNDLE_ENTRY_PROTO__INIT;
  entry.slices = writer->slices.items;
  entry.n_slices = (size_t)writer->slices.count;
  writer->slices.count = 0;
  return add_record(writer, name, NULL, description, &entry);
}

static int compare_keys(const void *a, const void *b) {
  return bytes_compare(((const Record *)a)->key, ((const Record *)b)->key);
}

Status writer_finish_data(Writer *writer) {
  while (writer->shard < writer->shard_count) TRY(next_shard(writer));
  qsort(writer->records.items, (size_t)writer->records.count, sizeof(Record), compare_keys);
  for (int64_t i = 1; i < writer->records.count; i++) {
    const Span key = writer->records.items[i].key;
    if (!bytes_equal(key, writer->records.items[i - 1].key)) continue;
    return fail(ERROR_ARGUMENT, "The name `%.*s` is empty, or is given to two tensors.",
                BYTES_SHOWN(key));
  }
  return OK;
}

Status writer_write_index(Writer *writer, const char *path, int32_t shard_count) {
  Tf__VersionDef version = TF__VERSION_DEF__INIT;
  Tf__BundleHeaderProto header = TF__BUNDLE_HEADER_PROTO__INIT;
  version.producer = V2_FORMAT_VERSION;
  header.version = &version;
  header.num_shards = shard_count;
  TRY(proto_pack(&writer->arena, &header.base, &writer->records.items[0].value));
  return table_write(path, writer->records.items, writer->records.count);
}
