// Seeded random contents come back as they went in: through tables, checkpoints, messages and a
// variable's stored form. Run it from the package's folder. It writes to build/.
#include <stdlib.h>

#include "base/memory.h"
#include "checkpoint/table.h"
#include "checkpoint/writer.h"
#include "checks.h"
#include "numbers.h"
#include "proto/tensor_proto.h"
#include "proto/unpack.h"
#include "proto/wire.h"
#include "variables/stored_form.h"

#define SCRATCH "build/engine-round-trip"

enum { TENSORS = 300, MOST_RECORDS = 3000 };

static Arena arena;

// Few values, so that keys share their starts.
static Span random_bytes(int64_t size, int64_t values) {
  uint8_t *bytes = ARENA_NEW(&arena, uint8_t, size);
  for (int64_t i = 0; i < size; i++) bytes[i] = (uint8_t)random_integer(0, values - 1);
  return (Span){bytes, (size_t)size};
}

static Tensor any_tensor(void) {
  DType dtype = (DType)random_integer(DTYPE_FLOAT32, DTYPE_UINT64);
  if (dtype == DTYPE_RESOURCE || dtype == DTYPE_VARIANT) dtype = DTYPE_STRING;
  Shape shape = shape_of_rank((int32_t)random_integer(0, 4));
  for (int32_t i = 0; i < shape.rank; i++) shape.dims[i] = random_integer(0, 5);
  const int64_t count = shape_count(&shape);
  Span *strings = ARENA_NEW(&arena, Span, count);
  for (int64_t i = 0; dtype == DTYPE_STRING && i < count; i++) {
    strings[i] = random_bytes(random_integer(0, 200), 256);
  }
  const Span bits = random_bytes(count * (int64_t)dtype_size(dtype), dtype == DTYPE_BOOL ? 2 : 256);
  Tensor tensor = {0};
  CHECK_OK(tensor_from(dtype, &shape, dtype == DTYPE_STRING ? (const void *)strings : bits.data,
                       &tensor));
  return tensor;
}

static void check_same(Status status, Tensor *got, const Tensor *wanted) {
  if (CHECK_OK(status)) CHECK(tensor_identical(got, wanted));
  tensor_release(got);
}

static int compare_records(const void *a, const void *b) {
  return bytes_compare(((const Record *)a)->key, ((const Record *)b)->key);
}

static void test_table(int64_t count) {
  static Record records[MOST_RECORDS];
  for (int64_t i = 0; i < count; i++) {
    const Span start = random_bytes(random_integer(0, 6), 4);
    const char *key = arena_format(&arena, "%.*s:%d", BYTES_SHOWN(start), (int)i);
    records[i] = (Record){bytes_of(key), random_bytes(random_integer(0, 600), 256)};
  }
  qsort(records, (size_t)count, sizeof *records, compare_records);
  InputFile *file = NULL;
  Table table = {0};
  bool is_open = CHECK_OK(table_write(SCRATCH, records, count)) &&
                 CHECK_OK(input_create(SCRATCH, &file)) && CHECK_OK(table_open(file, &table));
  Span value;
  for (int64_t i = 0; is_open && i < count; i++) {
    if (CHECK_OK(table_get(&table, records[i].key, &value))) {
      CHECK(bytes_equal(value, records[i].value));
    }
  }
  if (is_open) CHECK(fails_with(ERROR_FORMAT, table_get(&table, bytes_of("absent"), &value)));
  table_close(&table);
  input_free(file);
}

static Region random_region(const Shape *shape) {
  Region region = region_whole(shape);
  for (int32_t i = 0; i < shape->rank; i++) {
    region.start[i] = random_integer(0, shape->dims[i]);
    region.shape.dims[i] = random_integer(0, shape->dims[i] - region.start[i]);
  }
  return region;
}

// In two slices, where it can be cut.
static Status write_tensor(Writer *writer, const char *name, const Tensor *tensor) {
  const int32_t axis = (int32_t)random_integer(0, 3);
  if (axis >= tensor->shape.rank || tensor->shape.dims[axis] < 2 || tensor_count(tensor) == 0) {
    return writer_add(writer, name, NULL, tensor);
  }
  Region slices[] = {region_whole(&tensor->shape), region_whole(&tensor->shape)};
  slices[1].start[axis] = slices[0].shape.dims[axis] =
      random_integer(1, tensor->shape.dims[axis] - 1);
  slices[1].shape.dims[axis] -= slices[1].start[axis];
  for (size_t i = 0; i < COUNT_OF(slices); i++) {
    Tensor part;
    TRY(region_extract(tensor, &slices[i], &part));
    CHECK_OK(writer_add(writer, name, &slices[i], &part));
    tensor_release(&part);
  }
  return writer_join_slices(writer, name, tensor);
}

static void test_checkpoint(const Tensor tensors[TENSORS]) {
  Writer *writer;
  Checkpoint *checkpoint;
  if (!CHECK_OK(writer_create(SCRATCH, 1, 0, &writer))) return;
  for (int32_t i = 0; i < TENSORS; i++) {
    CHECK_OK(write_tensor(writer, arena_format(&arena, "t%d", i), &tensors[i]));
  }
  CHECK_OK(writer_finish_data(writer));
  CHECK_OK(writer_write_index(writer, SCRATCH ".index", 1));
  writer_free(writer);
  if (!CHECK_OK(checkpoint_open_v2(SCRATCH, &checkpoint))) return;
  for (int32_t i = 0; i < TENSORS; i++) {
    const StoredTensor *stored = checkpoint_find(checkpoint, arena_format(&arena, "t%d", i));
    const Region region = random_region(&tensors[i].shape);
    Tensor got = {0}, part = {0};
    if (!CHECK(stored != NULL) || !CHECK_OK(region_extract(&tensors[i], &region, &part))) continue;
    check_same(checkpoint_read(checkpoint, stored, NULL, &got), &got, &tensors[i]);
    check_same(checkpoint_read(checkpoint, stored, &region, &got), &got, &part);
    tensor_release(&part);
  }
  checkpoint_release(checkpoint);
}

static Status through_message(const Tensor *tensor, Tensor *result) {
  Tf__TensorProto *message;
  Span bytes;
  TRY(tensor_to_proto(&arena, tensor, &message));
  TRY(proto_pack(&arena, &message->base, &bytes));
  TRY(PROTO_UNPACK(&arena, tf__tensor_proto, bytes, &message));
  return tensor_from_proto(message, BYTE_ORDER_LITTLE, result);
}

static Status through_stored_form(const Tensor *tensor, Tensor *result) {
  Variable *original, *copy = NULL;
  Tensor value = {0};
  StoredForm form = {.value = &value};
  WireWriter bytes = {.arena = &arena};
  TRY(variable_create("v", tensor->dtype, &tensor->shape, &original));
  CHECK_OK(variable_assign(original, tensor));
  CHECK_OK(variable_to_stored_form(&arena, original, &form));
  wire_put_bytes(&bytes, form.head);
  wire_put_bytes(&bytes, form.elements);
  tensor_release(form.value);
  variable_release(original);
  TRY(variable_from_stored_form("v", (Span){bytes.data, bytes.size}, &copy));
  Status status = variable_read(copy, result);
  variable_release(copy);
  return status;
}

int main(void) {
  static const int64_t RECORD_COUNTS[] = {0, 1, 16, 17, MOST_RECORDS};
  for (size_t i = 0; i < COUNT_OF(RECORD_COUNTS); i++) test_table(RECORD_COUNTS[i]);
  static Tensor tensors[TENSORS];
  for (int32_t i = 0; i < TENSORS; i++) {
    Tensor got = {0};
    tensors[i] = any_tensor();
    check_same(through_message(&tensors[i], &got), &got, &tensors[i]);
    check_same(through_stored_form(&tensors[i], &got), &got, &tensors[i]);
  }
  test_checkpoint(tensors);
  tensors_release(tensors, TENSORS);
  arena_free(&arena);
  buffers_free_spares();
  CHECK(memory_live_blocks() == 0);
  return failed_checks > 0;
}
