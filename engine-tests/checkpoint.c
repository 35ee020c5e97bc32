// Checksums, slice keys, and checkpoints whose damage their checksums do not reveal.
// Run it from the package's folder. It writes to build/.
#define _FILE_OFFSET_BITS 64 // NOLINT(bugprone-reserved-identifier)
#define _DEFAULT_SOURCE      // NOLINT(bugprone-reserved-identifier): for fseeko()

#include "base/crc32c.h"
#include "base/memory.h"
#include "checkpoint/slice.h"
#include "checkpoint/table.h"
#include "checkpoint/writer.h"
#include "checks.h"
#include "proto/checkpoint.pb-c.h"
#include "proto/unpack.h"

#define FIXTURES "tests/testthat/fixtures/checkpoints/"
#define SCRATCH "build/engine-test"
#define LITERAL(text) ((Span){(const uint8_t *)(text), sizeof(text) - 1})

static void test_checksums(void) {
  static uint8_t bytes[100000];
  for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (uint8_t)(i * i >> 5);
  CHECK(crc32c_extend_portably(0, bytes_of("123456789")) == 0xe3069283);
  CHECK(crc32c_mask(0xe3069283) == 0xc78ab0e5);
  for (size_t size = 0; size < sizeof bytes - 3; size += size / 3 + 1) {
    const Span some = {bytes + 3, size};
    CHECK(crc32c_extend(7, some) == crc32c_extend_portably(7, some));
  }
}

static void test_slice_keys(Arena *arena) {
  const Region region = {SHAPE(63, 8191, INT64_MAX), {0, 64, 8192}};
  Tf__TensorSliceProto *slice;
  Span key;
  if (!CHECK_OK(slice_to_proto(arena, &region, &slice))) return;
  if (!CHECK_OK(slice_key(arena, "w\xff", slice, &key))) return;
  CHECK(bytes_equal(key, LITERAL("\0w\xff\0\0\1\1\3\x80\xbf\xc0\x40\xdf\xff\xe0\x20\0"
                                 "\xff\xc0\x7f\xff\xff\xff\xff\xff\xff\xff")));
}

static void test_cover(void) {
  const Region whole = {SHAPE(4, 4), {0}}, top = {SHAPE(2, 4), {0}};
  const Region bottom = {SHAPE(2, 4), {2, 0}}, left = {SHAPE(4, 2), {0}};
  Cover exact = {0}, overlapping = {0};
  cover_add(&exact, &top);
  cover_add(&exact, &bottom);
  cover_add(&overlapping, &top);
  cover_add(&overlapping, &left);
  CHECK(cover_is_exact(&exact, &whole));
  CHECK(!cover_is_exact(&overlapping, &whole));
}

// The data file is one hole and four bytes, so it takes no room.
static void test_far_offset(Arena *arena) {
  const int32_t value = 12345;
  Tf__BundleEntryProto entry = TF__BUNDLE_ENTRY_PROTO__INIT;
  entry.dtype = TF__DATA_TYPE__DT_INT32;
  entry.offset = INT64_C(5) << 30;
  entry.size = sizeof value;
  entry.crc32c = crc32c_mask(crc32c_extend(0, (Span){(const uint8_t *)&value, sizeof value}));
  Record records[] = {{bytes_of(""), LITERAL("\x08\x01")}, {.key = bytes_of("far")}};
  CHECK_OK(proto_pack(arena, &entry.base, &records[1].value));
  CHECK_OK(table_write(SCRATCH ".index", records, 2));
  FILE *data = fopen(SCRATCH ".data-00000-of-00001", "wb");
  if (!CHECK(data != NULL)) return;
  CHECK(fseeko(data, entry.offset, SEEK_SET) == 0 && fwrite(&value, sizeof value, 1, data) == 1);
  fclose(data);

  Checkpoint *checkpoint;
  Tensor tensor;
  if (!CHECK_OK(checkpoint_open_v2(SCRATCH, &checkpoint))) return;
  if (CHECK_OK(checkpoint_read(checkpoint, checkpoint_at(checkpoint, 0), NULL, &tensor))) {
    CHECK(tensor.i32[0] == value);
  }
  tensor_release(&tensor);
  checkpoint_release(checkpoint);
  remove(SCRATCH ".data-00000-of-00001");
}

// Reads each tensor and writes it again, and gives the first failure.
static Status copy_tensors(Checkpoint *checkpoint) {
  Writer *writer;
  TRY(writer_create(SCRATCH "-copy", 1, 0, &writer));
  Status first = OK;
  for (int64_t i = 0; i < checkpoint_count(checkpoint); i++) {
    const StoredTensor *stored = checkpoint_at(checkpoint, i);
    Status status = writer_copy(writer, stored->name, NULL, checkpoint, stored);
    if (first == OK) {
      first = status;
    } else {
      status_free(status);
    }
  }
  writer_free(writer);
  return first;
}

static Status copy_checkpoint(const char *path, int32_t version) {
  Checkpoint *checkpoint;
  TRY(version == 1 ? checkpoint_open_v1(&path, 1, &checkpoint)
                   : checkpoint_open_v2(path, &checkpoint));
  Status status = copy_tensors(checkpoint);
  checkpoint_release(checkpoint);
  return status;
}

static void test_lack_of_memory(const char *path, int32_t version) {
  for (int64_t allowed = 0;; allowed++) {
    buffers_free_spares();
    memory_fail_after(allowed);
    Status status = copy_checkpoint(path, version);
    if (memory_fail_after(-1) >= 0) {
      CHECK_OK(status);
      return;
    }
    CHECK(fails_with(ERROR_LIMIT, status));
  }
}

static void copy_data_file(const char *prefix, const char *suffix, Arena *arena) {
  static uint8_t bytes[4096];
  FILE *from = fopen(arena_format(arena, "%s%s", prefix, suffix), "rb");
  FILE *to = fopen(arena_format(arena, "%s%s", SCRATCH, suffix), "wb");
  if (CHECK(from != NULL && to != NULL)) fwrite(bytes, 1, fread(bytes, 1, sizeof bytes, from), to);
  if (from != NULL) fclose(from);
  if (to != NULL) fclose(to);
}

// Changes each byte of each value in turn, under a right checksum. Many changes are harmless, so
// what counts is that none crashes or leaks.
static void test_forgeries(const char *path, int32_t version) {
  InputFile *file;
  Table table = {0};
  if (!CHECK_OK(input_create(path, &file))) return;
  int64_t refused = 0;
  if (CHECK_OK(table_open(file, &table)) && CHECK_OK(table_load(&table, 0))) {
    const Record *records = table.latest.records.items;
    const int64_t count = table.latest.records.count;
    for (const Record *record = records; record < records + count; record++) {
      for (size_t at = 0; at < record->value.size; at++) {
        uint8_t *byte = (uint8_t *)record->value.data + at;
        const uint8_t change = (uint8_t)(1 << at % 8);
        *byte ^= change;
        CHECK_OK(table_write(version == 1 ? SCRATCH : SCRATCH ".index", records, count));
        Status status = copy_checkpoint(SCRATCH, version);
        refused += status != OK;
        status_free(status);
        *byte ^= change;
      }
    }
  }
  CHECK(refused > 0);
  table_close(&table);
  input_free(file);
}

int main(void) {
  Arena arena = {0};
  test_checksums();
  test_slice_keys(&arena);
  test_cover();
  test_far_offset(&arena);
  test_lack_of_memory(FIXTURES "v1-dtypes", 1);
  test_lack_of_memory(FIXTURES "v2-dtypes", 2);
  test_lack_of_memory(FIXTURES "v2-slices", 2);
  copy_data_file(FIXTURES "v2-dtypes", ".data-00000-of-00001", &arena);
  copy_data_file(FIXTURES "v2-slices", ".data-00000-of-00002", &arena);
  copy_data_file(FIXTURES "v2-slices", ".data-00001-of-00002", &arena);
  test_forgeries(FIXTURES "v1-dtypes", 1);
  test_forgeries(FIXTURES "v2-dtypes.index", 2);
  test_forgeries(FIXTURES "v2-slices.index", 2);
  arena_free(&arena);
  buffers_free_spares();
  CHECK(memory_live_blocks() == 0);
  return failed_checks > 0;
}
