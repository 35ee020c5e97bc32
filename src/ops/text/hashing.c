#include "ops/text/hashing.h"

#include "base/host.h"
#include "ops/array/layout.h"
#include "ops/array/ragged_rows.h"
#include "ops/array/shapes.h"
#include "ops/independence/axis_rules.h"
#include "ops/independence/row_rules.h"
#include "ops/math/scan.h"
#include "ops/text/fingerprint.h"
#include "ops/text/numbers.h"
#include "ops/text/spans.h"

static Status infer_hash(const Call *call) {
  call->outputs[0] = tensor_description(DTYPE_INT64, &call->inputs[0].shape);
  return call->inputs[0].dtype == DTYPE_INT64 ? OK : require_strings(&call->inputs[0]);
}

static Status run_hash(const Call *call) {
  const HashParams *params = call->params;
  const Tensor *x = &call->inputs[0];
  for (int64_t i = tensor_count(x) - 1; i >= 0; i--) {
    const Span text =
        x->dtype == DTYPE_STRING ? x->strings[i] : (Span){(uint8_t *)&x->i64[i], sizeof(int32_t)};
    const uint64_t hash = params->kind == HASH_FINGERPRINT ? fingerprint(text)
                          : params->kind == HASH_MURMUR    ? murmur_hash(text)
                                                           : sip_hash(text, params->key);
    call->outputs[0].u64[i] = params->buckets > 0 ? hash % (uint64_t)params->buckets : hash;
  }
  return OK;
}

static const Op OP_HASH = {.name = "hash",
                           .infer = infer_hash,
                           .run = run_hash,
                           .any_rank = true,
                           .keeps_axis = keeps_first_input};

Value op_hash(Builder *b, Value x, HashParams params) {
  return emit(b, &(NodeSpec){.op = &OP_HASH, PARAMS(params), INPUTS(x)});
}

static Status infer_cross(const Call *call) {
  for (int32_t i = 1; i < call->input_count; i += 2) {
    const Tensor *rows = &call->inputs[i], *features = &call->inputs[i + 1];
    TRY(require_rank(features, 1, "The features"));
    if (rows->dtype != DTYPE_INT64) return fail_dtype(rows->dtype);
    if (features->dtype != DTYPE_INT64) TRY(require_strings(features));
    if (!shape_compatible(&rows->shape, &features->shape)) {
      return fail(ERROR_SHAPE, "There must be as many features as indices.");
    }
  }
  const bool is_hashed = ((const CrossParams *)call->params)->is_hashed;
  rows_infer_sparse(is_hashed ? DTYPE_INT64 : DTYPE_STRING, call->outputs);
  return require_rank(&call->inputs[0], 0, "The number of rows");
}

// The features of one column in the present row.
typedef struct {
  const Tensor *rows, *features;
  int64_t begin, end, chosen;
} Column;

// Moves the columns on to the next row, and gives its number of crosses.
static int64_t enter_row(Column *columns, int32_t count, int64_t row) {
  int64_t crosses = 1;
  for (Column *column = columns; column < columns + count; column++) {
    if (row == 0) column->end = 0;
    column->begin = column->chosen = column->end;
    while (column->end < column->rows->shape.dims[0] && column->rows->i64[column->end] == row) {
      column->end++;
    }
    crosses = size_multiply(crosses, column->end - column->begin);
  }
  return crosses;
}

static void choose_next(Column *columns, int32_t count) {
  for (int32_t i = count - 1; i >= 0 && ++columns[i].chosen == columns[i].end; i--) {
    columns[i].chosen = columns[i].begin;
  }
}

static uint64_t hash_cross(const CrossParams *params, const Column *columns, int32_t count) {
  uint64_t hash = params->key;
  for (const Column *column = columns; column < columns + count; column++) {
    const Tensor *x = column->features;
    const uint64_t own =
        x->dtype == DTYPE_STRING ? fingerprint(x->strings[column->chosen]) : x->u64[column->chosen];
    hash = column == columns && params->has_no_key ? own : fingerprint_pair(hash, own);
  }
  return hash % (uint64_t)(params->buckets > 0 ? params->buckets : INT64_MAX);
}

static Status write_cross(const Call *call, const Column *columns, Span *parts, int64_t index) {
  static const NumberFormat PLAIN = {.width = -1};
  const CrossParams *params = call->params;
  const int32_t count = call->input_count / 2;
  if (params->is_hashed) {
    call->outputs[1].u64[index] = hash_cross(params, columns, count);
    return host_check_interrupt(count);
  }
  for (int32_t i = 0; i < count; i++) {
    TRY(number_format(call->scratch, &PLAIN, columns[i].features, columns[i].chosen, &parts[i]));
  }
  return span_join(call->scratch, parts, count, params->separator,
                   &call->outputs[1].strings[index]);
}

static Status run_cross(const Call *call) {
  const int32_t count = call->input_count / 2;
  const int64_t rows = call->inputs[0].i64[0];
  Column *columns;
  Span *parts;
  int64_t *lengths;
  TRY(rows_allocate_lengths(call->scratch, rows, &lengths));
  TRY_ALLOC(columns = ARENA_NEW(call->scratch, Column, count));
  TRY_ALLOC(parts = ARENA_NEW(call->scratch, Span, count));
  for (int32_t i = 0; i < count; i++) {
    columns[i] = (Column){.rows = &call->inputs[2 * i + 1], .features = &call->inputs[2 * i + 2]};
  }
  for (int64_t row = 0; row < rows; row++) lengths[row] = enter_row(columns, count, row);
  TRY(rows_make_sparse(lengths, rows, call->outputs));
  for (int64_t row = 0, index = 0; row < rows; row++) {
    for (int64_t left = enter_row(columns, count, row); left > 0; left--) {
      TRY(write_cross(call, columns, parts, index++));
      choose_next(columns, count);
    }
  }
  return OK;
}

static const Op OP_CROSS = {.name = "cross",
                            .infer = infer_cross,
                            .run = run_cross,
                            .allocates = true,
                            .derive_rows = rows_of_cross};

void op_cross(Builder *b, Value row_count, const Value *columns, int32_t column_count,
              CrossParams params, Value results[3]) {
  const int32_t count = 1 + 2 * column_count;
  Value *inputs = BUILDER_NEW(b, Value, count);
  if (value_dtype(row_count) != DTYPE_INT64) builder_check(b, fail_dtype(value_dtype(row_count)));
  for (int32_t i = 0; i < count && inputs != NULL; i++) {
    inputs[i] = i == 0 ? row_count : columns[i - 1];
  }
  const NodeSpec spec = {&OP_CROSS, PARAMS(params), .inputs = inputs, .input_count = count};
  emit_many(b, &spec, results, 3);
}

void op_dense_column(Builder *b, Value matrix, Value row_count, Value column[2]) {
  builder_check(b, require_rank(value_type(matrix), 2, "A dense column"));
  const Value numbers = op_expand(b, op_iota(b, row_count), 1);
  column[0] = op_merge_axes(b, op_broadcast_like(b, numbers, matrix), 0, 2);
  column[1] = op_merge_axes(b, matrix, 0, 2);
}
