#include "ops/sequence/edit_distance.h"

#include "base/counts.h"
#include "base/host.h"
#include "ops/array/movement.h"
#include "ops/independence/row_rules.h"
#include "tensor/cast.h"

enum { ROW_COUNT, GUESS_ROWS, GUESS, TRUTH_ROWS, TRUTH };

// In the units of host_check_interrupt().
enum { WORK_PER_COMPARISON = 5 };

static Status infer_edit_distance(const Call *call) {
  const DType dtype = call->inputs[GUESS].dtype;
  int64_t rows;
  TRY(read_size(&call->inputs[ROW_COUNT], "The number of rows", &rows));
  TRY(rows_check_entries(&call->inputs[GUESS_ROWS]));
  TRY(rows_check_entries(&call->inputs[TRUTH_ROWS]));
  if (dtype_is_complex(dtype)) return fail_dtype(dtype);
  call->outputs[0] = tensor_description(DTYPE_FLOAT32, &SHAPE(rows));
  return require_same_dtype(&call->inputs[GUESS], &call->inputs[TRUTH]);
}

static bool are_equal(const Tensor *a, int64_t i, const Tensor *b, int64_t j) {
  if (dtype_holds_bytes(a->dtype)) return bytes_equal(a->strings[i], b->strings[j]);
  if (dtype_is_float(a->dtype)) return tensor_number(a, i) == tensor_number(b, j);
  return tensor_integer(a, i) == tensor_integer(b, j);
}

// `guess` and `truth` each point to the two splits around the row. `costs[j]` ends as the distance
// from the guess to the first j of the truth.
static Status fill_costs(const Call *call, const int64_t *guess, const int64_t *truth,
                         int64_t *costs) {
  const int64_t length = truth[1] - truth[0];
  for (int64_t j = 0; j <= length; j++) costs[j] = j;
  for (int64_t i = guess[0]; i < guess[1]; i++) {
    int64_t diagonal = costs[0]++;
    for (int64_t j = 0; j < length; j++) {
      const bool differs = !are_equal(&call->inputs[GUESS], i, &call->inputs[TRUTH], truth[0] + j);
      const int64_t cost = smaller(diagonal + differs, 1 + smaller(costs[j], costs[j + 1]));
      diagonal = costs[j + 1];
      costs[j + 1] = cost;
    }
    TRY(host_check_interrupt(length * WORK_PER_COMPARISON));
  }
  return OK;
}

static Status run_edit_distance(const Call *call) {
  const int64_t rows = tensor_count(&call->outputs[0]);
  int64_t *guess, *truth, *costs;
  TRY(rows_find_splits(&call->inputs[GUESS_ROWS], rows, call->scratch, &guess));
  TRY(rows_find_splits(&call->inputs[TRUTH_ROWS], rows, call->scratch, &truth));
  TRY_ALLOC(costs = ARENA_NEW(call->scratch, int64_t, truth[rows] + 1));
  for (int64_t row = 0; row < rows; row++) {
    TRY(fill_costs(call, guess + row, truth + row, costs));
    const int64_t length = truth[row + 1] - truth[row];
    const bool divides = *(const bool *)call->params && costs[length] > 0;
    call->outputs[0].f32[row] = (float)costs[length] / (divides ? (float)length : 1);
  }
  return OK;
}

static void rows_of_edit_distance(const RowCall *rows) {
  if (has_two_entries_by_row(rows)) fact_set_apart(&rows->outputs[0], ONE_PER_ROW);
}

static const Op OP_EDIT_DISTANCE = {.name = "edit_distance",
                                    .infer = infer_edit_distance,
                                    .run = run_edit_distance,
                                    .value_inputs = INPUT_BIT(ROW_COUNT),
                                    .derive_rows = rows_of_edit_distance};

Value op_edit_distance(Builder *b, Value row_count, RowEntries guess, RowEntries truth,
                       bool is_relative) {
  return emit(b,
              &(NodeSpec){&OP_EDIT_DISTANCE, PARAMS(is_relative),
                          INPUTS(row_count, guess.rows, guess.values, truth.rows, truth.values)});
}
