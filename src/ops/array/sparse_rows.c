#include "ops/array/sparse_rows.h"

#include "ops/array/movement.h"
#include "ops/array/ragged_rows.h"
#include "ops/independence/row_rules.h"

static Status require_rows(const Tensor *rows) {
  return rows->dtype == DTYPE_INT64 ? require_rank(rows, 1, "The rows") : fail_dtype(rows->dtype);
}

enum { ROWS, SOURCES, ARE_FILLERS, WERE_EMPTY, MOVES, FILLED_OUTPUTS };

static Status infer_fill(const Call *call) {
  int64_t row_count;
  TRY(require_rows(&call->inputs[0]));
  TRY(read_size(&call->inputs[1], "The number of rows", &row_count));
  call->outputs[ROWS] = call->outputs[SOURCES] = tensor_description(DTYPE_INT64, &SHAPE(UNKNOWN));
  call->outputs[ARE_FILLERS] = tensor_description(DTYPE_BOOL, &SHAPE(UNKNOWN));
  call->outputs[WERE_EMPTY] = tensor_description(DTYPE_BOOL, &SHAPE(row_count));
  call->outputs[MOVES] = tensor_describe(&call->inputs[0]);
  return OK;
}

static void set_entry(const Tensor *outputs, int64_t index, int64_t row, int64_t source) {
  outputs[ROWS].i64[index] = row;
  outputs[SOURCES].i64[index] = source;
  outputs[ARE_FILLERS].u8[index] = source < 0;
}

// A counting sort. `indices` has the length of each row, and then where its next entry goes.
static Status run_fill(const Call *call) {
  Tensor *outputs = call->outputs;
  const int64_t *rows = call->inputs[0].i64, count = tensor_count(&call->inputs[0]);
  const int64_t row_count = tensor_count(&outputs[WERE_EMPTY]);
  int64_t *indices, total = count + row_count;
  TRY(rows_allocate_lengths(call->scratch, row_count, &indices));
  for (int64_t i = 0; i < count; i++) {
    if (rows[i] < 0 || rows[i] >= row_count) return fail_index(rows[i], row_count);
    total -= indices[rows[i]]++ == 0;
  }
  for (int32_t i = 0; i < FILLED_OUTPUTS; i++) {
    if (i <= ARE_FILLERS) outputs[i].shape = SHAPE(total);
    TRY(tensor_allocate(&outputs[i]));
  }
  for (int64_t row = 0, start = 0; row < row_count; row++) {
    const int64_t length = indices[row];
    outputs[WERE_EMPTY].u8[row] = length == 0;
    if (length == 0) set_entry(outputs, start, row, -1);
    indices[row] = start;
    start += length == 0 ? 1 : length;
  }
  for (int64_t i = 0; i < count; i++) {
    outputs[MOVES].i64[i] = indices[rows[i]]++;
    set_entry(outputs, outputs[MOVES].i64[i], rows[i], i);
  }
  return OK;
}

static const Op OP_FILL_EMPTY_ROWS = {.name = "fill_empty_rows",
                                      .infer = infer_fill,
                                      .run = run_fill,
                                      .derive_rows = rows_of_filled_rows,
                                      .value_inputs = INPUT_BIT(1),
                                      .allocates = true};

FilledRows op_fill_empty_rows(Builder *b, Value rows, Value row_count) {
  Value made[FILLED_OUTPUTS];
  emit_many(b, &(NodeSpec){.op = &OP_FILL_EMPTY_ROWS, INPUTS(rows, row_count)}, made,
            FILLED_OUTPUTS);
  return (FilledRows){made[ROWS], made[SOURCES], made[ARE_FILLERS], made[WERE_EMPTY], made[MOVES]};
}

static Status infer_indices_in_runs(const Call *call) {
  call->outputs[0] = tensor_describe(&call->inputs[0]);
  return require_rows(&call->inputs[0]);
}

static Status find_indices_in_runs(const Call *call) {
  const int64_t *rows = call->inputs[0].i64, count = tensor_count(&call->inputs[0]);
  int64_t *indices = call->outputs[0].i64;
  for (int64_t i = 0; i < count; i++) {
    indices[i] = i > 0 && rows[i] == rows[i - 1] ? indices[i - 1] + 1 : 0;
  }
  return OK;
}

static const Op OP_INDICES_IN_RUNS = {.name = "indices_in_runs",
                                      .infer = infer_indices_in_runs,
                                      .run = find_indices_in_runs,
                                      .derive_rows = rows_of_indices_in_runs};

Value op_indices_in_runs(Builder *b, Value rows) {
  return emit(b, &(NodeSpec){.op = &OP_INDICES_IN_RUNS, INPUTS(rows)});
}

static Status infer_cells(const Call *call) {
  call->outputs[0] = call->outputs[1] = tensor_description(DTYPE_INT64, &SHAPE(UNKNOWN));
  return require_rows(&call->inputs[0]);
}

static Status run_cells(const Call *call) {
  const int64_t *splits = call->inputs[0].i64, row_count = tensor_count(&call->inputs[0]) - 1;
  const int64_t count = row_count >= 0 ? splits[row_count] : 0;
  Tensor *rows = &call->outputs[0], *columns = &call->outputs[1];
  TRY(rows_check_splits(&call->inputs[0], count));
  TRY(tensor_create(DTYPE_INT64, &SHAPE(count), rows));
  TRY(tensor_create(DTYPE_INT64, &SHAPE(count), columns));
  for (int64_t row = 0; row < row_count; row++) {
    for (int64_t i = splits[row]; i < splits[row + 1]; i++) {
      rows->i64[i] = row;
      columns->i64[i] = i - splits[row];
    }
  }
  return OK;
}

static const Op OP_CELLS = {.name = "cells",
                            .infer = infer_cells,
                            .run = run_cells,
                            .derive_rows = rows_of_cells,
                            .allocates = true};

Cells op_cells(Builder *b, Value splits) {
  Value made[2];
  emit_many(b, &(NodeSpec){.op = &OP_CELLS, INPUTS(splits)}, made, 2);
  return (Cells){made[0], made[1]};
}
