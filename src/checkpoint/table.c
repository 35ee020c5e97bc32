#include "checkpoint/table.h"

#include <snappy-c.h>

#include "base/crc32c.h"
#include "base/host.h"
#include "base/limits.h"
#include "checkpoint/table_layout.h"
#include "proto/wire.h"

// Where a block lies in the file, without its trailer.
typedef struct {
  uint64_t offset, size;
} Handle;

static bool is_lfs_pointer(InputFile *file) {
  static const char START[] = "version https://git-lfs";
  uint8_t start[sizeof START - 1];
  Status status = input_read(file, 0, sizeof start, start);
  const bool matches = status == OK && memcmp(start, START, sizeof start) == 0;
  status_free(status);
  return matches;
}

Status fail_damaged_file(InputFile *file, const char *problem) {
  const char *path = input_path(file);
  Status status = is_lfs_pointer(file)
                      ? fail(ERROR_FORMAT,
                             "'%s' is only a Git LFS pointer. Fetch it with `git lfs pull`.", path)
                      : fail(ERROR_FORMAT, "'%s' can't be used: %s.", path, problem);
  return status_fact(status, "path", path);
}

static bool take_handle(Span *rest, Handle *handle) {
  return wire_take_varint(rest, &handle->offset) && wire_take_varint(rest, &handle->size) &&
         handle->offset <= INT64_MAX / 2 && handle->size <= INT64_MAX / 4;
}

static Status uncompress(InputFile *file, Arena *arena, Span *bytes) {
  const char *stored = (const char *)bytes->data;
  size_t size;
  if (snappy_uncompressed_length(stored, bytes->size, &size) == SNAPPY_OK &&
      size / MAX_BLOCK_GROWTH <= bytes->size) {
    char *plain;
    TRY_ALLOC(plain = arena_uninitialized(arena, size, 1));
    if (snappy_uncompress(stored, bytes->size, plain, &size) == SNAPPY_OK) {
      *bytes = (Span){(const uint8_t *)plain, size};
      return OK;
    }
  }
  return fail_damaged_file(file, "a compressed block is damaged");
}

static Status read_contents(InputFile *file, Handle handle, Arena *arena, Span *contents) {
  int64_t file_size;
  TRY(input_size(file, &file_size));
  if (handle.offset + handle.size + TRAILER_BYTES > (uint64_t)file_size) {
    return fail_damaged_file(file, "it is damaged, as a block lies past its end");
  }
  const size_t size = (size_t)handle.size;
  uint8_t *bytes;
  TRY_ALLOC(bytes = arena_uninitialized(arena, size + TRAILER_BYTES, 1));
  TRY(input_read(file, (int64_t)handle.offset, size + TRAILER_BYTES, bytes));
  uint32_t checksum;
  wire_take_fixed32(&(Span){bytes + size + 1, sizeof checksum}, &checksum);
  if (checksum != crc32c_mask(crc32c_extend(0, (Span){bytes, size + 1}))) {
    return fail_damaged_file(file, "it is damaged, as a block does not match its checksum");
  }
  *contents = (Span){bytes, size};
  if (bytes[size] == BLOCK_SNAPPY) return uncompress(file, arena, contents);
  return bytes[size] == BLOCK_PLAIN ? OK : fail_damaged_file(file, "its compression is unknown");
}

// The restart offsets at a block's end only speed up a search, so they are dropped.
static bool drop_restarts(Span *contents) {
  uint32_t count;
  if (contents->size < sizeof count) return false;
  contents->size -= sizeof count;
  wire_take_fixed32(&(Span){contents->data + contents->size, sizeof count}, &count);
  if (count > contents->size / sizeof count) return false;
  contents->size -= count * sizeof count;
  return true;
}

static Status parse_records(InputFile *file, Span rest, Block *block) {
  if (!drop_restarts(&rest)) return fail_damaged_file(file, "a block is malformed");
  uint64_t allowance = MAX_BLOCK_GROWTH * (uint64_t)rest.size;
  for (Span previous = {0}; rest.size > 0;) {
    uint64_t shared, fresh_size, value_size;
    Span fresh, value;
    if (!wire_take_varint(&rest, &shared) || !wire_take_varint(&rest, &fresh_size) ||
        !wire_take_varint(&rest, &value_size) || !wire_take_bytes(&rest, fresh_size, &fresh) ||
        !wire_take_bytes(&rest, value_size, &value) || shared > previous.size ||
        shared > allowance) {
      return fail_damaged_file(file, "a block is malformed");
    }
    allowance -= shared;
    uint8_t *key;
    TRY_ALLOC(key = arena_uninitialized(&block->arena, shared + fresh.size, 1));
    if (shared > 0) memcpy(key, previous.data, shared);
    memcpy(key + shared, fresh.data, fresh.size);
    previous = (Span){key, shared + fresh.size};
    TRY(VECTOR_PUSH(&block->arena, &block->records, (Record){previous, value}));
  }
  return OK;
}

static void free_block(Block *block) {
  arena_free(&block->arena);
  *block = (Block){0};
}

static Status read_block(InputFile *file, Handle handle, Block *block) {
  Span contents = {0};
  free_block(block);
  Status status = read_contents(file, handle, &block->arena, &contents);
  if (status == OK) status = parse_records(file, contents, block);
  if (status != OK) free_block(block);
  return status;
}

static Status read_footer(InputFile *file, Handle *index) {
  int64_t size;
  uint8_t footer[FOOTER_BYTES] = {0};
  TRY(input_size(file, &size));
  if (size == 0) return fail_damaged_file(file, "it is empty");
  if (size >= FOOTER_BYTES) TRY(input_read(file, size - FOOTER_BYTES, FOOTER_BYTES, footer));
  if (memcmp(footer + FOOTER_BYTES - MAGIC_BYTES, TABLE_MAGIC, MAGIC_BYTES) != 0) {
    return fail_damaged_file(file, "it is not a TensorFlow checkpoint, or its end is missing");
  }
  Span rest = {footer, FOOTER_BYTES - MAGIC_BYTES};
  Handle unused;
  if (take_handle(&rest, &unused) && take_handle(&rest, index)) return OK;
  return fail_damaged_file(file, "its footer is damaged");
}

Status table_open(InputFile *file, Table *table) {
  Handle handle = {0};
  *table = (Table){.file = file};
  TRY(read_footer(file, &handle));
  TRY(read_block(file, handle, &table->index));
  uint64_t end = 0;
  for (int64_t i = 0; i < table->index.records.count; i++) {
    Span value = table->index.records.items[i].value;
    if (!take_handle(&value, &handle) || handle.offset < end) {
      return fail_damaged_file(file, "its list of blocks is malformed");
    }
    end = handle.offset + handle.size + TRAILER_BYTES;
  }
  return OK;
}

void table_close(Table *table) {
  free_block(&table->index);
  free_block(&table->latest);
}

static Handle handle_of(const Table *table, int64_t number) {
  Span value = table->index.records.items[number].value;
  Handle handle = {0};
  take_handle(&value, &handle);
  return handle;
}

Status table_load(Table *table, int64_t number) {
  if (table->latest.records.count > 0 && table->latest_number == number) return OK;
  const Handle handle = handle_of(table, number);
  TRY(host_check_interrupt((int64_t)handle.size));
  table->latest_number = number;
  return read_block(table->file, handle, &table->latest);
}

// The position of the first record whose key is at least `key`.
static int64_t seek(const Block *block, Span key) {
  int64_t low = 0, high = block->records.count;
  while (low < high) {
    const int64_t middle = low + (high - low) / 2;
    if (bytes_compare(block->records.items[middle].key, key) < 0) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

Status table_get(Table *table, Span key, Span *value) {
  const int64_t number = seek(&table->index, key);
  if (number < table->index.records.count) {
    TRY(table_load(table, number));
    const int64_t at = seek(&table->latest, key);
    if (at < table->latest.records.count && bytes_equal(table->latest.records.items[at].key, key)) {
      *value = table->latest.records.items[at].value;
      return OK;
    }
  }
  return fail_damaged_file(table->file, "it lacks a record that a checkpoint must have");
}

void table_trim(Table *table) {
  if (table->latest.records.count == 0) return;
  if (handle_of(table, table->latest_number).size / 4 > BLOCK_BYTES) free_block(&table->latest);
}
