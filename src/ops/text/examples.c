#include "ops/text/examples.h"

#include "base/host.h"
#include "ops/array/ragged_rows.h"
#include "ops/independence/row_rules.h"
#include "ops/text/spans.h"
#include "ops/text/stored_features.h"
#include "proto/unpack.h"

int32_t feature_output_count(const Feature *feature) {
  return feature->kind == FEATURE_DENSE ? 1 : feature->kind == FEATURE_SPARSE ? 3 : 2;
}

Status in_feature(Status status, const Feature *feature) {
  return status_context(status, "Can't read feature `%.*s`.", BYTES_SHOWN(feature->key));
}

Status require_feature_dtype(DType dtype) {
  const bool fits = dtype == DTYPE_FLOAT32 || dtype == DTYPE_INT64 || dtype == DTYPE_STRING;
  return fits ? OK : fail_dtype(dtype);
}

static bool is_padded(const Feature *feature) {
  return feature->shape.rank > 0 && feature->shape.dims[0] == UNKNOWN;
}

// The values in a whole dense feature, or in each step of one that is padded.
static int64_t dense_size(const Feature *feature) {
  const Shape *shape = &feature->shape;
  return shape->rank == UNKNOWN ? UNKNOWN : shape_span(shape, is_padded(feature), shape->rank);
}

static Status infer_dense(const Feature *feature, int64_t rows, const Tensor *fallback,
                          Tensor *output) {
  const int64_t size = dense_size(feature), given = tensor_count(fallback);
  if (size == UNKNOWN || (size == 0 && is_padded(feature))) {
    return fail(ERROR_SHAPE, "Its shape must be known, but for the first size.");
  }
  if (!size_compatible(given, is_padded(feature) ? 1 : size) && (given > 0 || is_padded(feature))) {
    return fail(ERROR_SHAPE, "Its default cannot have shape %s.",
                shape_text(&fallback->shape).text);
  }
  *output = tensor_description(feature->dtype, &SHAPE(rows));
  for (int32_t i = 0; i < feature->shape.rank; i++) {
    TRY(shape_append(&output->shape, feature->shape.dims[i]));
  }
  return require_same_dtype(output, fallback);
}

static Status infer_feature(const Feature *feature, int64_t rows, const Tensor *fallback,
                            Tensor *outputs) {
  TRY(require_feature_dtype(feature->dtype));
  if (feature->kind == FEATURE_DENSE) return infer_dense(feature, rows, fallback, outputs);
  if (feature->kind == FEATURE_SPARSE) {
    rows_infer_sparse(feature->dtype, outputs);
  } else {
    outputs[0] = tensor_description(feature->dtype, &SHAPE(UNKNOWN));
    outputs[1] = tensor_description(DTYPE_INT64, &SHAPE(size_add(rows, 1)));
  }
  return OK;
}

static Status infer_parse(const Call *call) {
  const ExampleParams *params = call->params;
  TRY(require_strings(&call->inputs[0]));
  TRY(require_rank(&call->inputs[0], 1, "The examples"));
  Tensor *outputs = call->outputs;
  for (int32_t i = 0; i < params->count; i++) {
    const Feature *feature = &params->features[i];
    const int64_t rows = call->inputs[0].shape.dims[0];
    TRY(in_feature(infer_feature(feature, rows, &call->inputs[i + 1], outputs), feature));
    outputs += feature_output_count(feature);
  }
  return OK;
}

// One feature of all records. A record that lacks it has NULL, and a length of 0.
typedef struct {
  const Tf__Feature **found;
  int64_t *lengths;
  int64_t rows;
} Column;

static Status read_record(const Call *call, const Map *indices, int64_t row,
                          const Column *columns) {
  const ExampleParams *params = call->params;
  const Feature *features = params->features;
  const Span bytes = call->inputs[0].strings[row];
  Tf__Example *example;
  const char *type_name = params->reads_context ? "tf.SequenceExample" : "tf.Example";
  TRY(unpack_record(call, row, &tf__example__descriptor, type_name, &example));
  for (size_t i = 0; example->features != NULL && i < example->features->n_feature; i++) {
    const Tf__FeatureEntry *entry = example->features->feature[i];
    const int64_t index = map_get(indices, proto_bytes(entry->key));
    const DType dtype = stored_dtype(entry->value);
    if (index == NOT_FOUND || dtype == DTYPE_UNKNOWN) continue;
    if (dtype != features[index].dtype) {
      return in_feature(fail(ERROR_DTYPE, "Example %lld has %s, not %s.", (long long)row + 1,
                             dtype_name(dtype), dtype_name(features[index].dtype)),
                        &features[index]);
    }
    columns[index].found[row] = entry->value;
    columns[index].lengths[row] = (int64_t)stored_count(entry->value);
  }
  return host_check_interrupt((int64_t)bytes.size);
}

// Checks each record's number of values, and gives the most.
static Status check_dense(const Feature *feature, const Column *column, bool has_default,
                          int64_t *width) {
  const int64_t size = dense_size(feature);
  *width = is_padded(feature) ? 0 : size;
  for (int64_t row = 0; row < column->rows; row++) {
    const int64_t length = column->lengths[row];
    if (column->found[row] == NULL && has_default) continue;
    if (column->found[row] == NULL) {
      return fail(ERROR_ARGUMENT, "Example %lld lacks it, and it has no default.",
                  (long long)row + 1);
    }
    if (is_padded(feature) ? length % size != 0 : length != size) {
      return fail(ERROR_SHAPE, "Example %lld has %lld values, which do not make shape %s.",
                  (long long)row + 1, (long long)length, shape_text(&feature->shape).text);
    }
    if (length > *width) *width = length;
  }
  return OK;
}

static Status write_dense(const Feature *feature, const Column *column, const Tensor *fallback,
                          Tensor *output) {
  int64_t width;
  TRY(check_dense(feature, column, tensor_count(fallback) > 0, &width));
  if (is_padded(feature)) output->shape.dims[1] = width / dense_size(feature);
  TRY(tensor_allocate(output));
  const size_t size = dtype_size(output->dtype), step = is_padded(feature) ? 0 : size;
  for (int64_t row = 0; row < column->rows; row++) {
    copy_stored(column->found[row], output, row * width);
    for (int64_t i = column->lengths[row]; i < width; i++) {
      memcpy(output->bytes + (size_t)(row * width + i) * size, fallback->bytes + (size_t)i * step,
             size);
    }
  }
  return OK;
}

static Status write_feature(const Feature *feature, const Column *column, const Tensor *fallback,
                            Tensor *outputs) {
  if (feature->kind == FEATURE_DENSE) return write_dense(feature, column, fallback, outputs);
  const bool is_sparse = feature->kind == FEATURE_SPARSE;
  TRY(is_sparse ? rows_make_sparse(column->lengths, column->rows, outputs)
                : rows_make_ragged(column->lengths, column->rows, &outputs[0], &outputs[1]));
  for (int64_t row = 0, first = 0; row < column->rows; first += column->lengths[row++]) {
    copy_stored(column->found[row], &outputs[is_sparse], first);
  }
  return OK;
}

static Status run_parse(const Call *call) {
  const ExampleParams *params = call->params;
  const int64_t rows = tensor_count(&call->inputs[0]);
  Map indices = {0};
  Column *columns;
  TRY_ALLOC(columns = ARENA_NEW(call->scratch, Column, params->count));
  for (int32_t i = 0; i < params->count; i++) {
    columns[i].rows = rows;
    TRY(rows_allocate_lengths(call->scratch, rows, &columns[i].lengths));
    TRY_ALLOC(columns[i].found = ARENA_NEW(call->scratch, const Tf__Feature *, rows));
    TRY(map_put(call->scratch, &indices, params->features[i].key, i));
  }
  for (int64_t row = 0; row < rows; row++) TRY(read_record(call, &indices, row, columns));
  Tensor *outputs = call->outputs;
  for (int32_t i = 0; i < params->count; i++) {
    const Feature *feature = &params->features[i];
    TRY(in_feature(write_feature(feature, &columns[i], &call->inputs[i + 1], outputs), feature));
    outputs += feature_output_count(feature);
  }
  return OK;
}

static void rows_of_features(const RowCall *rows) {
  const ExampleParams *params = rows->call.params;
  if (!fact_fits_layout(&rows->inputs[0], ONE_PER_ROW)) return;
  for (int32_t i = 0, first = 0; i < params->count; i++) {
    const Feature *feature = &params->features[i];
    if (feature->kind == FEATURE_SPARSE) {
      set_sparse_matrix(rows, first);
    } else if (feature->kind == FEATURE_RAGGED) {
      set_ragged(rows, first, first + 1);
    } else if (!is_padded(feature) && rows->inputs[i + 1].kind == ROWS_SHARED) {
      fact_set_apart(&rows->outputs[first], ONE_PER_ROW);
    }
    first += feature_output_count(feature);
  }
}

const Op OP_PARSE_EXAMPLES = {.name = "parse_examples",
                              .infer = infer_parse,
                              .run = run_parse,
                              .allocates = true,
                              .derive_rows = rows_of_features};

void op_parse_examples(Builder *b, Value records, ExampleParams params, const Value *defaults,
                       Value *results) {
  const int32_t count = params.count + 1;
  Value *inputs = BUILDER_NEW(b, Value, count);
  int32_t result_count = 0;
  for (int32_t i = 0; i < params.count; i++) {
    if (inputs != NULL) inputs[i + 1] = defaults[i];
    result_count += feature_output_count(&params.features[i]);
  }
  if (inputs != NULL) inputs[0] = records;
  const NodeSpec spec = {&OP_PARSE_EXAMPLES, PARAMS(params), .inputs = inputs,
                         .input_count = count};
  emit_many(b, &spec, results, result_count);
}
