#include "ops/independence/sizes.h"

#include "ops/array/gather.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/pad.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/control/control.h"
#include "ops/control/list.h"
#include "ops/core/basic.h"
#include "ops/independence/size_arithmetic.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "tensor/cast.h"

// Of a node that is evaluated: its inputs and outputs, and the elements that it may move.
enum { MOST_TENSORS = 2 * MAX_RANK, MOST_MOVED = 2 * MOST_SIZES };

Status fact_to_tensor(const RowFact *fact, Tensor *tensor) {
  *tensor = tensor_share(&fact->type);
  if (fact->sizes == NULL) return OK;
  int64_t numbers[MOST_SIZES];
  for (int64_t i = 0; i < tensor_count(tensor); i++) {
    if (fact->sizes[i].kind != SIZE_KNOWN && fact->sizes[i].kind != SIZE_PER_ROW) return OK;
    numbers[i] = fact->sizes[i].number;
  }
  TRY(tensor_allocate(tensor));
  cast_elements(DTYPE_INT64, numbers, tensor->dtype, tensor->bytes, tensor_count(tensor));
  return OK;
}

// Elements ---------------------------------------------------------------------------------------

// Whether each input has one element, or one for each of the output's.
static bool is_elementwise(const RowCall *rows) {
  const int64_t count = tensor_count(&rows->outputs[0].type);
  for (int32_t i = 0; i < rows->call.input_count; i++) {
    const int64_t own = tensor_count(&rows->inputs[i].type);
    if (own != 1 && own != count) return false;
  }
  return true;
}

static Size operand(const RowCall *rows, int32_t input, int64_t index) {
  const RowFact *fact = &rows->inputs[input];
  return fact_element(fact, tensor_count(&fact->type) == 1 ? 0 : index);
}

static Size reduce_elements(const RowFact *x, BinaryKind kind, Size total) {
  for (int64_t i = 0; i < tensor_count(&x->type); i++) {
    total = size_combine(kind, total, fact_element(x, i));
  }
  return total;
}

static bool is_overall_maximum(const Node *node) {
  const ReduceParams *params = node->params;
  return node->op == &OP_REDUCE && params->kind == REDUCE_MAXIMUM && node->outputs->shape.rank == 0;
}

static Size largest_element(const RowCall *rows) {
  const RowFact *x = &rows->inputs[0];
  const Entries *entries = x->layout.entries;
  if (fact_is_row_numbers(x) && x->type.shape.rank == 1 &&
      (entries == NULL || entries->cover_all_rows)) {
    return size_combine(BINARY_SUBTRACT, size_of_batch(rows->batch_size), known_size(1));
  }
  if (x->kind != ROWS_APART) return (Size){.kind = SIZE_VARYING};
  return (Size){SIZE_LONGEST, .lengths = value_type(rows->node->inputs[0])};
}

// The size that a list states for its items is -1 until one is set, so only its kind is told.
static Size item_size(const RowCall *rows, int32_t axis) {
  const Size size = fact_axis_size(&rows->inputs[0], axis + 1, rows->batch_size);
  return size.kind == SIZE_KNOWN ? (Size){.kind = SIZE_SHARED} : size;
}

// One element of the only output, or false for an op that is not followed in this way.
static bool compute_element(const RowCall *rows, int32_t i, Size *size) {
  const Node *node = rows->node;
  const Op *op = node->op;
  const RowFact *x = &rows->inputs[0];
  const int32_t rank = x->type.shape.rank;
  if ((op == &OP_SHAPE || op == &OP_LIST_LENGTH) && i < rank) {
    *size = fact_axis_size(x, i, rows->batch_size);
  } else if (op == &OP_LIST_SIZES && i + 1 < rank && rows->outputs[0].type.shape.rank == 1) {
    *size = item_size(rows, i);
  } else if (is_overall_maximum(node) && fact_has_layout(x)) {
    *size = largest_element(rows);
  } else if (op == &OP_CAST) {
    *size = size_cast(fact_element(x, i), rows->outputs[0].type.dtype);
  } else if (op == &OP_BINARY && is_elementwise(rows)) {
    *size =
        size_combine(*(const BinaryKind *)node->params, operand(rows, 0, i), operand(rows, 1, i));
  } else if (op == &OP_SELECT && is_elementwise(rows)) {
    *size = size_select(operand(rows, 0, i), operand(rows, 1, i), operand(rows, 2, i));
  } else if (op == &OP_REDUCE && ((const ReduceParams *)node->params)->kind == REDUCE_PRODUCT &&
             tensor_count(&rows->outputs[0].type) == 1 && holds_few_sizes(&x->type)) {
    *size = reduce_elements(x, BINARY_MULTIPLY, known_size(1));
  } else {
    return false;
  }
  return true;
}

static Status compute_sizes(const RowCall *rows, Arena *arena) {
  const int64_t count = tensor_count(&rows->outputs[0].type);
  Size sizes[MOST_SIZES], *kept;
  for (int32_t i = 0; i < count; i++) {
    if (!compute_element(rows, i, &sizes[i])) return OK;
  }
  TRY_ALLOC(kept = ARENA_COPY(arena, sizes, count));
  if (count > 0) fact_set_sizes(&rows->outputs[0], kept);
  return OK;
}

// Evaluation -------------------------------------------------------------------------------------

// The INPUT_BIT()s of the inputs whose elements an op only moves.
static uint32_t moved_inputs(const Op *op) {
  if (op == &OP_CONCAT) return UINT32_MAX;
  if (op == &OP_PAD) return INPUT_BIT(0) | INPUT_BIT(2);
  const bool moves_first = op == &OP_RESHAPE || op == &OP_REGROUP || op == &OP_SLICE ||
                           op == &OP_SPLIT || op == &OP_GATHER || op == &OP_TRANSPOSE ||
                           op == &OP_BROADCAST || op == &OP_TILE;
  return moves_first ? INPUT_BIT(0) : 0;
}

// The op itself is run. A moved input holds indices in `moved` instead of its elements.
typedef struct {
  uint32_t moved_inputs;
  Size moved[MOST_MOVED];
  int64_t moved_count;
  Tensor tensors[MOST_TENSORS];
} Evaluation;

static Status load_input(Evaluation *evaluation, int32_t input, const RowFact *fact) {
  Tensor *tensor = &evaluation->tensors[input];
  if ((evaluation->moved_inputs & INPUT_BIT(input)) == 0) {
    return fact->kind == ROWS_SHARED ? fact_to_tensor(fact, tensor) : OK;
  }
  if (!holds_few_sizes(&fact->type) ||
      evaluation->moved_count + tensor_count(&fact->type) > MOST_MOVED)
    return OK;
  TRY(tensor_create(DTYPE_INT64, &fact->type.shape, tensor));
  for (int64_t i = 0; i < tensor_count(tensor); i++) {
    tensor->i64[i] = evaluation->moved_count;
    evaluation->moved[evaluation->moved_count++] = fact_element(fact, i);
  }
  return OK;
}

static Status keep_output(const Evaluation *evaluation, const Tensor *output, Arena *arena,
                          RowFact *fact) {
  if (!shape_equal(&output->shape, &fact->type.shape)) return OK;
  Size *sizes;
  TRY_ALLOC(sizes = ARENA_NEW(arena, Size, tensor_count(output)));
  for (int64_t i = 0; i < tensor_count(output); i++) {
    const int64_t number = tensor_integer(output, i);
    sizes[i] = evaluation->moved_inputs != 0 ? evaluation->moved[number] : known_size(number);
  }
  fact_set_sizes(fact, sizes);
  return OK;
}

static Status evaluate(Evaluation *evaluation, const RowCall *rows, Arena *arena) {
  const Node *node = rows->node;
  Call call = rows->call;
  call.inputs = evaluation->tensors;
  call.outputs = evaluation->tensors + call.input_count;
  for (int32_t i = 0; i < call.input_count; i++) {
    TRY(load_input(evaluation, i, &rows->inputs[i]));
    if (!tensor_has_data(&call.inputs[i]) || tensor_count(&call.inputs[i]) > MOST_SIZES) return OK;
  }
  TRY(node->op->infer(&call));
  TRY(op_execute(node->op, &call));
  for (int32_t i = 0; i < call.output_count; i++) {
    TRY(keep_output(evaluation, &call.outputs[i], arena, &rows->outputs[i]));
  }
  return OK;
}

static Status try_to_evaluate(const RowCall *rows, Arena *arena) {
  const Node *node = rows->node;
  const int32_t count = node->input_count + node->output_count;
  if (count > MOST_TENSORS || node->op->infer == NULL || node->varies) return OK;
  // Index 0 of `moved` stands for a zero that the op itself fills in.
  Evaluation evaluation = {moved_inputs(node->op), {known_size(0)}, .moved_count = 1};
  Status status = evaluate(&evaluation, rows, arena);
  tensors_release(evaluation.tensors, count);
  return status_if_fatal(status);
}

Status derive_sizes(const RowCall *rows, Arena *arena) {
  const Node *node = rows->node;
  for (int32_t i = 0; i < node->output_count; i++) {
    if (!holds_few_sizes(&rows->outputs[i].type)) return OK;
  }
  // A value computed from rows is small only because the analysis takes a batch of one row.
  const bool sums_up = node->op == &OP_SHAPE || node->op == &OP_LIST_LENGTH ||
                       node->op == &OP_LIST_SIZES || is_overall_maximum(node);
  for (int32_t i = 0; i < node->input_count && !sums_up; i++) {
    const RowKind kind = rows->inputs[i].kind;
    if (kind != ROWS_SHARED && kind != ROWS_SIZES && kind != ROWS_MIXED) return OK;
  }
  TRY(try_to_evaluate(rows, arena));
  const bool is_open = node->output_count == 1 && rows->outputs[0].sizes == NULL;
  return is_open && node->input_count > 0 ? compute_sizes(rows, arena) : OK;
}
