#include "ops/nn/attention.h"

#include "base/counts.h"
#include "base/threads.h"
#include "ops/math/rows.h"
#include "ops/nn/packing.h"

enum {
  // A block's scores stay in the first-level cache if they can. But each block reads all the keys
  // and values, so it has some rows however long they are.
  BLOCK_SCORES = 6 << 10,
  LEAST_BLOCK_ROWS = 4 * STRIP_ROWS,
  WORK_PER_SCORE = 4,
  NO_MATRIX = -1,
};

// A thread's own memory.
typedef struct {
  float *keys, *values, *scores;
  int64_t packed; // The number of the matrix whose keys and values it holds.
} Workspace;

// An item is a block of one matrix's queries.
typedef struct {
  const AttentionParams *params;
  const Tensor *inputs;
  float *result;
  int32_t row_axis;
  int64_t query_count, key_count, block_rows, blocks;
  Workspace *workspaces;
} Attention;

static int64_t offset_of(const Attention *a, const Strided *strided, int64_t matrix, int64_t row) {
  int64_t offset = row * strided->strides[a->row_axis];
  for (int32_t axis = a->row_axis - 1; axis >= 0; axis--) {
    offset += matrix % a->params->scores.dims[axis] * strided->strides[axis];
    matrix /= a->params->scores.dims[axis];
  }
  return offset;
}

static Matrix matrix_at(const Attention *a, const Strided *strided, int64_t matrix, int64_t rows,
                        int64_t columns) {
  const int64_t *strides = strided->strides + a->row_axis;
  return (Matrix){a->inputs[strided->input].f32 + offset_of(a, strided, matrix, 0), rows, columns,
                  strides[0], strides[1]};
}

static Matrix keys_at(const Attention *a, int64_t matrix) {
  return matrix_at(a, &a->params->keys, matrix, a->params->depth, a->key_count);
}

static Matrix values_at(const Attention *a, int64_t matrix) {
  return matrix_at(a, &a->params->values, matrix, a->key_count, a->params->width);
}

static void pack_keys_and_values(const Attention *a, int64_t matrix, Workspace *own) {
  const Matrix keys = keys_at(a, matrix), values = values_at(a, matrix);
  pack_rows(&keys, 0, keys.rows, own->keys);
  pack_rows(&values, 0, values.rows, own->values);
  own->packed = matrix;
}

static void combine_rows(const Attention *a, const ScoreEdit *edit, int64_t matrix, int64_t first,
                         float *scores, int64_t rows) {
  const Matrix other = matrix_at(a, &edit->other, matrix, a->query_count, a->key_count);
  const int64_t first_flag = offset_of(a, &edit->flags, matrix, 0);
  for (int64_t row = first; row < first + rows; row++, scores += a->key_count) {
    Row operands[2];
    operands[edit->side] = (Row){(const uint8_t *)scores, 1};
    operands[1 - edit->side] =
        (Row){(const uint8_t *)(other.elements + row * other.row_stride), other.column_stride};
    if (edit->kind == EDIT_BINARY) {
      binary_row(edit->binary, DTYPE_FLOAT32, operands[0], operands[1], (uint8_t *)scores,
                 a->key_count);
    } else {
      const uint8_t *flags =
          a->inputs[edit->flags.input].u8 + first_flag + row * edit->flags.strides[a->row_axis];
      kernels()->select(flags, (const float *)operands[0].bytes, operands[0].step,
                        (const float *)operands[1].bytes, operands[1].step, scores, a->key_count);
    }
  }
}

static void edit_scores(const Attention *a, int64_t matrix, int64_t first, float *scores,
                        int64_t rows) {
  const int64_t count = rows * a->key_count;
  for (int32_t i = 0; i < a->params->edit_count; i++) {
    const ScoreEdit *edit = &a->params->edits[i];
    if (edit->kind == EDIT_SOFTMAX) {
      for (float *row = scores; row < scores + count; row += a->key_count) {
        kernels()->softmax(row, row, a->key_count);
      }
    } else if (edit->kind == EDIT_UNARY) {
      unary_row(edit->unary, DTYPE_FLOAT32, (const uint8_t *)scores, (uint8_t *)scores, count);
    } else {
      combine_rows(a, edit, matrix, first, scores, rows);
    }
  }
}

static void attend(const Attention *a, int64_t matrix, int64_t first, const Workspace *own) {
  const AttentionParams *params = a->params;
  const int64_t rows = smaller(a->block_rows, a->query_count - first);
  const Matrix queries = matrix_at(a, &params->queries, matrix, a->query_count, params->depth);
  gemm_serial(&(Gemm){.left = queries.elements + first * queries.row_stride,
                      .rows = rows,
                      .row_stride = queries.row_stride,
                      .depth = params->depth,
                      .step = queries.column_stride,
                      .panels = own->keys,
                      .columns = a->key_count,
                      .result = own->scores,
                      .result_stride = a->key_count});
  edit_scores(a, matrix, first, own->scores, rows);
  gemm_serial(&(Gemm){.left = own->scores,
                      .rows = rows,
                      .row_stride = a->key_count,
                      .depth = a->key_count,
                      .step = 1,
                      .panels = own->values,
                      .columns = params->width,
                      .result = a->result + offset_of(a, &params->result, matrix, first),
                      .result_stride = params->result.strides[a->row_axis]});
}

static void run_items(const void *context, int64_t begin, int64_t end, int32_t thread) {
  const Attention *a = context;
  Workspace *own = &a->workspaces[thread];
  for (int64_t item = begin; item < end; item++) {
    const int64_t matrix = item / a->blocks;
    if (own->packed != matrix) pack_keys_and_values(a, matrix, own);
    attend(a, matrix, item % a->blocks * a->block_rows, own);
  }
}

static Status add_workspaces(Attention *a, int32_t threads, Arena *scratch) {
  const Matrix keys = keys_at(a, 0), values = values_at(a, 0);
  const int64_t counts[] = {packed_count(&keys), packed_count(&values),
                            a->block_rows * a->key_count};
  const int64_t floats = whole_cache_lines(counts[0] + counts[1] + counts[2]);
  float *memory;
  TRY_ALLOC(a->workspaces = ARENA_NEW(scratch, Workspace, threads));
  TRY(scratch_floats(scratch, threads * floats, &memory));
  for (int32_t i = 0; i < threads; i++, memory += floats) {
    a->workspaces[i] =
        (Workspace){memory, memory + counts[0], memory + counts[0] + counts[1], NO_MATRIX};
  }
  return OK;
}

static Status run_attention(const Call *call) {
  const AttentionParams *params = call->params;
  const int32_t row_axis = params->scores.rank - 2, threads = threads_count();
  TRY(tensor_allocate(&call->outputs[0]));
  Attention a = {.params = params,
                 .inputs = call->inputs,
                 .result = call->outputs[0].f32,
                 .row_axis = row_axis,
                 .query_count = params->scores.dims[row_axis],
                 .key_count = params->scores.dims[row_axis + 1]};
  const int64_t fitting = BLOCK_SCORES / a.key_count / STRIP_ROWS * STRIP_ROWS;
  a.block_rows = smaller(larger(fitting, LEAST_BLOCK_ROWS), a.query_count);
  a.blocks = parts_of(a.query_count, a.block_rows);
  TRY(add_workspaces(&a, threads, call->scratch));
  const int64_t work = gemm_work(a.block_rows, params->depth + params->width, a.key_count) +
                       a.block_rows * a.key_count * WORK_PER_SCORE;
  return parallel_for_threads(threads, shape_span(&params->scores, 0, row_axis) * a.blocks, work,
                              run_items, &a);
}

const Op OP_ATTENTION = {.name = "attention", .run = run_attention, .allocates = true};
