#include "ops/array/row_sets.h"

#include <stdlib.h>

#include "base/host.h"
#include "ops/array/movement.h"
#include "ops/independence/row_rules.h"
#include "tensor/cast.h"

enum { ROW_COUNT, FIRST_ROWS, FIRST, SECOND_ROWS, SECOND };

// In the units of host_check_interrupt().
enum { WORK_PER_MEMBER = 100 };

// Either `number` or `text` is blank, so one comparison serves both dtypes.
typedef struct {
  int64_t number;
  Span text;
  const Tensor *source;
  int64_t index;
} Member;

static int compare_members(const void *left, const void *right) {
  const Member *a = left, *b = right;
  if (a->number != b->number) return a->number < b->number ? -1 : 1;
  return bytes_compare(a->text, b->text);
}

static Member *list_members(const Tensor *x, int64_t begin, int64_t end, Member *next) {
  for (int64_t i = begin; i < end; i++) {
    *next++ = x->dtype == DTYPE_STRING ? (Member){0, x->strings[i], x, i}
                                       : (Member){tensor_integer(x, i), {0}, x, i};
  }
  return next;
}

static bool is_kept(SetOperation operation, bool in_first, bool in_second) {
  switch (operation) {
  case SET_FIRST_ONLY: return !in_second;
  case SET_SECOND_ONLY: return !in_first;
  case SET_INTERSECTION: return in_first && in_second;
  default: return true;
  }
}

// Moves one of each kept value to the front, in order, and gives their number.
static int64_t keep_members(const Call *call, Member *members, int64_t count) {
  qsort(members, (size_t)count, sizeof *members, compare_members);
  int64_t kept = 0;
  for (int64_t begin = 0, end = 0; begin < count; begin = end) {
    bool in_first = false, in_second = false;
    for (; end < count && compare_members(&members[begin], &members[end]) == 0; end++) {
      *(members[end].source == &call->inputs[FIRST] ? &in_first : &in_second) = true;
    }
    if (is_kept(*(const SetOperation *)call->params, in_first, in_second)) {
      members[kept++] = members[begin];
    }
  }
  return kept;
}

static Status run_combine_sets(const Call *call) {
  const int64_t rows = tensor_integer(&call->inputs[ROW_COUNT], 0);
  int64_t *first, *second, *lengths, total = 0;
  Member *members;
  TRY(rows_allocate_lengths(call->scratch, rows, &lengths));
  TRY(rows_find_splits(&call->inputs[FIRST_ROWS], rows, call->scratch, &first));
  TRY(rows_find_splits(&call->inputs[SECOND_ROWS], rows, call->scratch, &second));
  TRY_ALLOC(members = ARENA_NEW(call->scratch, Member, first[rows] + second[rows]));
  for (int64_t row = 0; row < rows; total += lengths[row++]) {
    Member *own = members + total;
    Member *end = list_members(&call->inputs[FIRST], first[row], first[row + 1], own);
    end = list_members(&call->inputs[SECOND], second[row], second[row + 1], end);
    lengths[row] = keep_members(call, own, end - own);
    TRY(host_check_interrupt((end - own) * WORK_PER_MEMBER));
  }
  TRY(rows_make_sparse(lengths, rows, call->outputs));
  for (int64_t i = 0; i < total; i++) {
    copy_elements(members[i].source, members[i].index, &call->outputs[1], i, 1);
  }
  return OK;
}

static Status infer_combine_sets(const Call *call) {
  const DType dtype = call->inputs[FIRST].dtype;
  TRY(require_one_element(&call->inputs[ROW_COUNT], DTYPE_INT64, "The number of rows"));
  TRY(rows_check_entries(&call->inputs[FIRST_ROWS]));
  TRY(rows_check_entries(&call->inputs[SECOND_ROWS]));
  if (dtype != DTYPE_STRING && (!dtype_is_integer(dtype) || dtype == DTYPE_UINT64)) {
    return fail_dtype(dtype);
  }
  rows_infer_sparse(dtype, call->outputs);
  return require_same_dtype(&call->inputs[FIRST], &call->inputs[SECOND]);
}

static void rows_of_sets(const RowCall *rows) {
  if (has_two_entries_by_row(rows)) set_sparse_matrix(rows, 0);
}

static const Op OP_COMBINE_SETS = {.name = "combine_sets",
                                   .infer = infer_combine_sets,
                                   .run = run_combine_sets,
                                   .allocates = true,
                                   .derive_rows = rows_of_sets};

void op_combine_sets(Builder *b, SetOperation operation, Value row_count, RowEntries first,
                     RowEntries second, Value results[3]) {
  const NodeSpec spec = {&OP_COMBINE_SETS, PARAMS(operation),
                         INPUTS(row_count, first.rows, first.values, second.rows, second.values)};
  emit_many(b, &spec, results, 3);
}
