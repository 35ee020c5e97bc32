// Writes tables as TensorFlow does: prefixes shared between keys, and no compression.
#include "checkpoint/table.h"

#include "base/crc32c.h"
#include "checkpoint/table_layout.h"
#include "proto/wire.h"

typedef struct {
  WireWriter bytes, restarts;
  int64_t count;
  Span last_key;
} BlockBuilder;

static BlockBuilder empty_block(Arena *arena) {
  return (BlockBuilder){.bytes.arena = arena, .restarts.arena = arena};
}

static void add_record(BlockBuilder *block, Record record) {
  const Span key = record.key, last = block->last_key;
  size_t shared = 0;
  if (block->count++ % RESTART_INTERVAL == 0) {
    wire_put_fixed32(&block->restarts, (uint32_t)block->bytes.size);
  } else {
    while (shared < last.size && shared < key.size && last.data[shared] == key.data[shared]) {
      shared++;
    }
  }
  wire_put_varint(&block->bytes, shared);
  wire_put_varint(&block->bytes, key.size - shared);
  wire_put_varint(&block->bytes, record.value.size);
  if (shared < key.size) {
    wire_put_bytes(&block->bytes, (Span){key.data + shared, key.size - shared});
  }
  wire_put_bytes(&block->bytes, record.value);
  block->last_key = key;
}

// Writes the block, adds its position in the file to `handle`, and leaves the builder empty.
static Status write_block(OutputFile *file, BlockBuilder *block, WireWriter *handle) {
  Span restarts, bytes;
  if (block->count == 0) wire_put_fixed32(&block->restarts, 0);
  TRY(wire_written(&block->restarts, &restarts));
  wire_put_bytes(&block->bytes, restarts);
  wire_put_fixed32(&block->bytes, (uint32_t)(restarts.size / sizeof(uint32_t)));
  wire_put_varint(handle, (uint64_t)output_size(file));
  wire_put_varint(handle, block->bytes.size);

  wire_put_varint(&block->bytes, BLOCK_PLAIN);
  TRY(wire_written(&block->bytes, &bytes));
  wire_put_fixed32(&block->bytes, crc32c_mask(crc32c_extend(0, bytes)));
  TRY(wire_written(&block->bytes, &bytes));
  block->bytes.size = block->restarts.size = 0;
  block->count = 0;
  return output_write(file, bytes);
}

static Status write_table(Arena *arena, OutputFile *file, const Record *records, int64_t count) {
  BlockBuilder data = empty_block(arena), index = empty_block(arena);
  for (int64_t i = 0; i < count; i++) {
    add_record(&data, records[i]);
    if (data.bytes.size < BLOCK_BYTES && i + 1 < count) continue;
    WireWriter handle = {.arena = arena};
    Record listed = {.key = records[i].key};
    TRY(write_block(file, &data, &handle));
    TRY(wire_written(&handle, &listed.value));
    add_record(&index, listed);
  }

  WireWriter footer = {.arena = arena};
  TRY(write_block(file, &data, &footer)); // The metaindex, which is always empty.
  TRY(write_block(file, &index, &footer));
  while (footer.size < FOOTER_BYTES - MAGIC_BYTES && !footer.failed) wire_put_varint(&footer, 0);
  wire_put_bytes(&footer, bytes_of(TABLE_MAGIC));
  Span bytes;
  TRY(wire_written(&footer, &bytes));
  TRY(output_write(file, bytes));
  return output_finish(file);
}

Status table_write(const char *path, const Record *records, int64_t count) {
  OutputFile *file;
  Arena arena = {0};
  TRY(output_create(path, &file));
  Status status = write_table(&arena, file, records, count);
  output_free(file);
  arena_free(&arena);
  return status;
}
