#include "ops/text/feature_lists.h"

#include "base/host.h"
#include "ops/array/ragged_rows.h"
#include "ops/independence/facts.h"
#include "ops/text/spans.h"
#include "ops/text/stored_features.h"
#include "proto/unpack.h"

int32_t feature_list_output_count(const FeatureList *list) {
  return list->feature.kind == FEATURE_DENSE ? 2 : 3;
}

static Status infer_dense(const Feature *feature, int64_t rows, Tensor *outputs) {
  if (!shape_is_known(&feature->shape)) return fail(ERROR_SHAPE, "Its shape must be known.");
  outputs[0] = tensor_description(feature->dtype, &SHAPE(rows, UNKNOWN));
  outputs[1] = tensor_description(DTYPE_INT64, &SHAPE(rows));
  for (int32_t i = 0; i < feature->shape.rank; i++) {
    TRY(shape_append(&outputs[0].shape, feature->shape.dims[i]));
  }
  return OK;
}

static Status infer_list(const Feature *feature, int64_t rows, Tensor *outputs) {
  TRY(require_feature_dtype(feature->dtype));
  if (feature->kind == FEATURE_DENSE) return infer_dense(feature, rows, outputs);
  if (feature->kind == FEATURE_SPARSE) {
    outputs[0] = tensor_description(DTYPE_INT64, &SHAPE(UNKNOWN, 3));
    outputs[1] = tensor_description(feature->dtype, &SHAPE(UNKNOWN));
    outputs[2] = tensor_description(DTYPE_INT64, &SHAPE(3));
  } else {
    outputs[0] = tensor_description(feature->dtype, &SHAPE(UNKNOWN));
    outputs[1] = tensor_description(DTYPE_INT64, &SHAPE(size_add(rows, 1)));
    outputs[2] = tensor_description(DTYPE_INT64, &SHAPE(UNKNOWN));
  }
  return OK;
}

static Status infer_parse(const Call *call) {
  const FeatureListParams *params = call->params;
  TRY(require_strings(&call->inputs[0]));
  TRY(require_rank(&call->inputs[0], 1, "The examples"));
  Tensor *outputs = call->outputs;
  for (const FeatureList *list = params->lists; list < params->lists + params->count; list++) {
    TRY(in_feature(infer_list(&list->feature, call->inputs[0].shape.dims[0], outputs),
                   &list->feature));
    outputs += feature_list_output_count(list);
  }
  return OK;
}

// One list of all records.
typedef struct {
  VECTOR(const Tf__Feature *) steps; // Of one record after another.
  int64_t *step_counts;              // For each record.
  int64_t rows, most_steps, most_values, value_count;
} Column;

// Of equal keys the last wins. A record that lacks the list gives NULL.
static const Tf__FeatureListEntry *find_list(const Tf__SequenceExample *record, Span key) {
  const Tf__FeatureLists *lists = record->feature_lists;
  for (size_t i = lists != NULL ? lists->n_feature_list : 0; i-- > 0;) {
    if (bytes_equal(proto_bytes(lists->feature_list[i]->key), key)) return lists->feature_list[i];
  }
  return NULL;
}

static Status check_step(const Feature *feature, const Tf__Feature *step, int64_t row) {
  const DType dtype = stored_dtype(step);
  const int64_t count = (int64_t)stored_count(step);
  if (dtype != DTYPE_UNKNOWN && dtype != feature->dtype) {
    return fail(ERROR_DTYPE, "Example %lld has %s, not %s.", (long long)row + 1, dtype_name(dtype),
                dtype_name(feature->dtype));
  }
  if (feature->kind != FEATURE_DENSE || count == shape_count(&feature->shape)) return OK;
  return fail(ERROR_SHAPE, "A step of example %lld has %lld values, which do not make shape %s.",
              (long long)row + 1, (long long)count, shape_text(&feature->shape).text);
}

static Status add_record(const FeatureList *list, const Tf__SequenceExample *record, Arena *arena,
                         Column *column) {
  const int64_t row = column->rows++;
  const Tf__FeatureListEntry *entry = find_list(record, list->feature.key);
  if (entry == NULL && list->is_required) {
    return fail(ERROR_ARGUMENT, "Example %lld lacks it.", (long long)row + 1);
  }
  const int64_t steps =
      entry != NULL && entry->value != NULL ? (int64_t)entry->value->n_feature : 0;
  for (int64_t i = 0; i < steps; i++) {
    const Tf__Feature *step = entry->value->feature[i];
    const int64_t count = (int64_t)stored_count(step);
    TRY(check_step(&list->feature, step, row));
    TRY(VECTOR_PUSH(arena, &column->steps, step));
    column->value_count += count;
    if (count > column->most_values) column->most_values = count;
  }
  column->step_counts[row] = steps;
  if (steps > column->most_steps) column->most_steps = steps;
  return OK;
}

static Status write_dense(const Feature *feature, const Column *column, Tensor *outputs) {
  Shape shape = outputs[0].shape;
  shape.dims[1] = column->most_steps;
  TRY(tensor_zeros(feature->dtype, &shape, &outputs[0]));
  const Tf__Feature **step = column->steps.items;
  for (int64_t row = 0; row < column->rows; row++) {
    for (int64_t i = 0; i < column->step_counts[row]; i++) {
      copy_stored(*step++, &outputs[0], (row * column->most_steps + i) * column->most_values);
    }
  }
  return tensor_from(DTYPE_INT64, &SHAPE(column->rows), column->step_counts, &outputs[1]);
}

static Status write_values(const Column *column, Tensor *values) {
  TRY(tensor_create(values->dtype, &SHAPE(column->value_count), values));
  for (int64_t i = 0, first = 0; i < column->steps.count; i++) {
    copy_stored(column->steps.items[i], values, first);
    first += (int64_t)stored_count(column->steps.items[i]);
  }
  return OK;
}

static Status write_sparse(const Column *column, Tensor *outputs) {
  TRY(tensor_create(DTYPE_INT64, &SHAPE(column->value_count, 3), &outputs[0]));
  const Tf__Feature **step = column->steps.items;
  int64_t *next = outputs[0].i64;
  for (int64_t row = 0; row < column->rows; row++) {
    for (int64_t i = 0; i < column->step_counts[row]; i++, step++) {
      for (int64_t j = 0, count = (int64_t)stored_count(*step); j < count; j++, next += 3) {
        memcpy(next, (const int64_t[]){row, i, j}, 3 * sizeof *next);
      }
    }
  }
  TRY(write_values(column, &outputs[1]));
  const int64_t sizes[] = {column->rows, column->most_steps, column->most_values};
  return tensor_from(DTYPE_INT64, &SHAPE(3), sizes, &outputs[2]);
}

static Status write_ragged(const Column *column, Tensor *outputs) {
  TRY(write_values(column, &outputs[0]));
  TRY(tensor_zeros(DTYPE_INT64, &SHAPE(column->rows + 1), &outputs[1]));
  TRY(tensor_zeros(DTYPE_INT64, &SHAPE(column->steps.count + 1), &outputs[2]));
  int64_t *outer = outputs[1].i64, *inner = outputs[2].i64;
  for (int64_t row = 0; row < column->rows; row++) {
    outer[row + 1] = outer[row] + column->step_counts[row];
  }
  for (int64_t i = 0; i < column->steps.count; i++) {
    inner[i + 1] = inner[i] + (int64_t)stored_count(column->steps.items[i]);
  }
  return OK;
}

static Status write_list(const Call *call, const FeatureList *list,
                         Tf__SequenceExample *const *records, Tensor *outputs) {
  const int64_t rows = tensor_count(&call->inputs[0]);
  Column column = {0};
  TRY(rows_allocate_lengths(call->scratch, rows, &column.step_counts));
  for (int64_t row = 0; row < rows; row++) {
    TRY(add_record(list, records[row], call->scratch, &column));
    TRY(host_check_interrupt((int64_t)call->inputs[0].strings[row].size));
  }
  if (list->feature.kind == FEATURE_DENSE) return write_dense(&list->feature, &column, outputs);
  return (list->feature.kind == FEATURE_SPARSE ? write_sparse : write_ragged)(&column, outputs);
}

static Status run_parse(const Call *call) {
  const FeatureListParams *params = call->params;
  const int64_t rows = tensor_count(&call->inputs[0]);
  Tf__SequenceExample **records;
  TRY_ALLOC(records = ARENA_NEW(call->scratch, Tf__SequenceExample *, rows));
  for (int64_t row = 0; row < rows; row++) {
    TRY(unpack_record(call, row, &tf__sequence_example__descriptor, "tf.SequenceExample",
                      &records[row]));
    TRY(host_check_interrupt((int64_t)call->inputs[0].strings[row].size));
  }
  Tensor *outputs = call->outputs;
  for (const FeatureList *list = params->lists; list < params->lists + params->count; list++) {
    TRY(in_feature(write_list(call, list, records, outputs), &list->feature));
    outputs += feature_list_output_count(list);
  }
  return OK;
}

// Only the numbers of steps are apart. The rest is padded to the longest record, or counts on from
// those before it.
static void rows_of_lists(const RowCall *rows) {
  const FeatureListParams *params = rows->call.params;
  if (!fact_fits_layout(&rows->inputs[0], ONE_PER_ROW)) return;
  RowFact *outputs = rows->outputs;
  for (const FeatureList *list = params->lists; list < params->lists + params->count; list++) {
    if (list->feature.kind == FEATURE_DENSE) fact_set_apart(&outputs[1], ONE_PER_ROW);
    outputs += feature_list_output_count(list);
  }
}

static const Op OP_PARSE_FEATURE_LISTS = {.name = "parse_feature_lists",
                                          .infer = infer_parse,
                                          .run = run_parse,
                                          .allocates = true,
                                          .derive_rows = rows_of_lists};

void op_parse_feature_lists(Builder *b, Value records, FeatureListParams params, Value *results) {
  int32_t count = 0;
  for (int32_t i = 0; i < params.count; i++) count += feature_list_output_count(&params.lists[i]);
  emit_many(b, &(NodeSpec){&OP_PARSE_FEATURE_LISTS, PARAMS(params), INPUTS(records)}, results,
            count);
}
