#include "ops/text/examples_writer.h"

#include "base/host.h"
#include "ops/text/examples.h"
#include "proto/example.pb-c.h"
#include "proto/unpack.h"

static Status store_values(Arena *arena, const Tensor *values, int64_t first, size_t count,
                           Tf__Feature *stored) {
  if (values->dtype == DTYPE_FLOAT32) {
    stored->kind_case = TF__FEATURE__KIND_FLOAT_LIST;
    TRY_ALLOC(stored->float_list = PROTO_NEW(arena, tf__float_list));
    stored->float_list->n_value = count;
    stored->float_list->value = values->f32 + first;
  } else if (values->dtype == DTYPE_INT64) {
    stored->kind_case = TF__FEATURE__KIND_INT64_LIST;
    TRY_ALLOC(stored->int64_list = PROTO_NEW(arena, tf__int64_list));
    stored->int64_list->n_value = count;
    stored->int64_list->value = values->i64 + first;
  } else {
    stored->kind_case = TF__FEATURE__KIND_BYTES_LIST;
    TRY_ALLOC(stored->bytes_list = PROTO_NEW(arena, tf__bytes_list));
    stored->bytes_list->n_value = count;
    TRY_ALLOC(stored->bytes_list->value = ARENA_NEW(arena, ProtobufCBinaryData, count));
    for (size_t i = 0; i < count; i++) {
      stored->bytes_list->value[i] = proto_binary(values->strings[(size_t)first + i]);
    }
  }
  return OK;
}

typedef struct {
  const FeatureColumn *columns;
  int64_t column_count;
  int64_t *used; // The values of each column that earlier records took.
  Arena messages, results;
} Encoder;

static Status encode_record(Encoder *encoder, int64_t row, Span *record) {
  Arena *arena = &encoder->messages;
  Tf__Features features = TF__FEATURES__INIT;
  TRY_ALLOC(features.feature = ARENA_NEW(arena, Tf__FeatureEntry *, encoder->column_count));
  for (int64_t i = 0; i < encoder->column_count; i++) {
    const FeatureColumn *column = &encoder->columns[i];
    const int64_t count = column->counts.i64[row], first = encoder->used[i];
    if (count < 0 || count > tensor_count(&column->values) - first) {
      return fail(ERROR_SHAPE, "A feature has fewer values than its counts say.");
    }
    if (count == 0) continue;
    Tf__FeatureEntry *entry;
    TRY_ALLOC(features.feature[features.n_feature++] = entry = PROTO_NEW(arena, tf__feature_entry));
    TRY_ALLOC(entry->value = PROTO_NEW(arena, tf__feature));
    entry->key = proto_binary(column->key);
    TRY(store_values(arena, &column->values, first, (size_t)count, entry->value));
    encoder->used[i] += count;
  }
  Tf__Example example = TF__EXAMPLE__INIT;
  example.features = &features;
  TRY(proto_pack(&encoder->results, &example.base, record));
  arena_reset(arena);
  return host_check_interrupt((int64_t)record->size);
}

static Status encode_records(Encoder *encoder, int64_t count, Tensor *records) {
  for (int64_t i = 0; i < encoder->column_count; i++) {
    const FeatureColumn *column = &encoder->columns[i];
    TRY(require_feature_dtype(column->values.dtype));
    if (column->counts.dtype != DTYPE_INT64 || tensor_count(&column->counts) != count) {
      return fail(ERROR_SHAPE, "A feature must have an int64 count for each example.");
    }
  }
  TRY_ALLOC(encoder->used = ARENA_NEW(&encoder->results, int64_t, encoder->column_count));
  TRY(tensor_create(DTYPE_STRING, &SHAPE(count), records));
  for (int64_t row = 0; row < count; row++)
    TRY(encode_record(encoder, row, &records->strings[row]));
  return tensor_own_strings(records);
}

Status examples_encode(const FeatureColumn *columns, int64_t column_count, int64_t count,
                       Tensor *records) {
  Encoder encoder = {.columns = columns, .column_count = column_count};
  *records = (Tensor){0};
  Status status = encode_records(&encoder, count, records);
  if (status != OK) tensor_release(records);
  arena_free(&encoder.messages);
  arena_free(&encoder.results);
  return status;
}
