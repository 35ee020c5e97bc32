#include "runtime/rewrite/cells.h"

#include "base/counts.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/control/control.h"
#include "ops/control/list.h"
#include "ops/control/list_items.h"
#include "ops/core/basic.h"
#include "ops/math/matmul.h"
#include "ops/nn/packing.h"
#include "runtime/loop_forms.h"
#include "runtime/rewrite/cell_operands.h"
#include "runtime/rewrite/rewriter.h"

enum {
  MOST_NODES = 1024,    // The compiler recurses this deep at most.
  MOST_WIDTH = 1 << 17, // Of all matrices. Wider ones are better shared among threads, op by op.
};

// Where a value of the step lies. It is zeroed if a cell cannot compute the value.
typedef struct {
  CellView view;
  bool is_spare; // It is a whole matrix with one user, which may overwrite it.
  int64_t maker; // The instruction that last wrote it, if it is spare.
} Term;

typedef struct {
  Surroundings around;
  Builder *b;
  CompiledCell *result;
  Cell *cell;
  int32_t *uses; // By node.
  Term *terms;   // By node, for those with one output.
  int64_t state_width;
  bool fits;
} Compiler;

#define PUSH(c, vector, ...)                                                                       \
  builder_check((c)->b, VECTOR_PUSH(&(c)->b->graph->module->arena, vector, __VA_ARGS__))

static Term term_of(Compiler *c, Value value);

static Term refuse(Compiler *c) {
  c->fits = false;
  return (Term){0};
}

static bool goes_on(const Compiler *c) {
  return c->fits && builder_ok(c->b);
}

static int64_t width_of(const Compiler *c, Value value) {
  return tensor_count(value_type(value)) / c->cell->rows;
}

static bool has_rows(const Compiler *c, Value value) {
  return value_size(value, 0) == c->cell->rows && tensor_count(value_type(value)) > 0;
}

// Any axes between its first and its last have size 1.
static bool is_matrix(const Compiler *c, Value value) {
  return has_rows(c, value) && value_rank(value) > 1 && value_dtype(value) == DTYPE_FLOAT32 &&
         width_of(c, value) == value_size(value, -1);
}

// Matrices and instructions ----------------------------------------------------------------------

static int32_t add_input(Compiler *c, Value value) {
  PUSH(c, &c->result->inputs, value);
  return c->cell->input_count++;
}

static CellView add_matrix(Compiler *c, CellStage stage, int64_t width) {
  int64_t *total = &c->cell->widths[stage];
  const CellView view = {.stage = stage, .matrix = *total, .stride = width, .width = width};
  *total += whole_cache_lines(smaller(width, MOST_WIDTH));
  if (*total >= MOST_WIDTH) refuse(c);
  return view;
}

static CellStage last_stage(const Term *terms, int32_t count) {
  CellStage stage = CELL_AHEAD;
  for (int32_t i = 0; i < count; i++) {
    if (terms[i].view.stage > stage) stage = terms[i].view.stage;
  }
  return stage;
}

// All but a matmul work in place if they can.
static Term add_instruction(Compiler *c, CellInstruction instruction, const Term *operands,
                            int32_t count, int64_t width) {
  const CellStage stage = last_stage(operands, count);
  for (int32_t i = 0; i < count; i++) {
    const CellView *view = &operands[i].view;
    instruction.operands[i] = *view;
    if (operands[i].is_spare && view->stage == stage && view->width == width &&
        instruction.action != CELL_MATMUL) {
      instruction.result = *view;
    }
  }
  if (instruction.result.width == 0) instruction.result = add_matrix(c, stage, width);
  PUSH(c, &c->cell->code[stage], instruction);
  return (Term){instruction.result, true, c->cell->code[stage].count - 1};
}

static Term add_copy(Compiler *c, Term x, int64_t width) {
  return add_instruction(c, (CellInstruction){.action = CELL_COPY}, &x, 1, width);
}

static Term add_read(Compiler *c, const Items *items, int64_t width) {
  const CellSequence read = {add_input(c, items->tensor), items->order,
                             add_matrix(c, CELL_AHEAD, width)};
  PUSH(c, &c->cell->reads, read);
  return (Term){.view = read.view};
}

// Makes `other` the bias or the residual of the matmul that gives `product`, if it can be.
static bool joins_matmul(Compiler *c, Term product, Term other) {
  const CellView *view = &other.view;
  if (!goes_on(c) || !product.is_spare || view->stage >= product.view.stage) return false;
  CellInstruction *matmul = &c->cell->code[product.view.stage].items[product.maker];
  const bool is_bias = view->stage == CELL_SHARED;
  CellView *place = &matmul->operands[is_bias ? 1 : 2];
  if (matmul->action != CELL_MATMUL || place->width > 0 || view->width != product.view.width ||
      (!is_bias && view->stride != view->width)) {
    return false;
  }
  *place = *view;
  return true;
}

static Term add_binary(Compiler *c, BinaryKind kind, Term x, Term y, int64_t width) {
  if (kind == BINARY_ADD && joins_matmul(c, x, y)) return x;
  if (kind == BINARY_ADD && joins_matmul(c, y, x)) return y;
  const CellInstruction instruction = {.action = CELL_BINARY, .binary = kind};
  return add_instruction(c, instruction, (Term[]){x, y}, 2, width);
}

// The step's values ------------------------------------------------------------------------------

// With a row of its own for each example, and nothing left to broadcast.
static Term whole_term(Compiler *c, Value value) {
  if (!is_matrix(c, value)) return refuse(c);
  const Term term = term_of(c, value);
  const int64_t width = width_of(c, value);
  return term.view.stage != CELL_SHARED && term.view.width == width ? term
                                                                    : add_copy(c, term, width);
}

// An operand of a lower rank would broadcast its rows along another axis.
static Term broadcast_term(Compiler *c, Value user, int32_t index) {
  const Value value = operand(user, index);
  const Term term = term_of(c, value);
  const bool is_aligned =
      term.view.stage == CELL_SHARED || c->cell->rows == 1 || value_rank(value) == value_rank(user);
  return is_aligned ? term : refuse(c);
}

static Term compile_invariant(Compiler *c, Value outside) {
  float number;
  if (is_number(outside, &number)) outside = op_scalar(c->b, DTYPE_FLOAT32, number);
  outside = op_cast(c->b, outside, DTYPE_FLOAT32);
  const int64_t count = tensor_count(value_type(outside));
  if (count == 1 || (count > 1 && count == value_size(outside, -1))) {
    return (Term){.view = {.stage = CELL_SHARED, .matrix = add_input(c, outside), .width = count}};
  }
  if (!has_rows(c, outside)) return refuse(c);
  return add_read(c, &(Items){outside, {.length = 1}}, width_of(c, outside));
}

static Term multiply(Compiler *c, Value x, Value weights, bool transposes) {
  const CellInstruction instruction = {
      .action = CELL_MATMUL, .weights = add_input(c, weights), .transposes_weights = transposes};
  const Term left = whole_term(c, x);
  return add_instruction(c, instruction, &left, 1, value_size(weights, transposes ? 0 : 1));
}

// If the left operand joins an input to a state, the input's share can be computed ahead.
static Term compile_matmul(Compiler *c, Value value) {
  const MatmulParams *params = value.node->params;
  const Value x = operand(value, 0), weights = invariant_of(&c->around, operand(value, 1));
  if (params->transposes_left || weights.node == NULL || value_rank(weights) != 2) return refuse(c);
  const bool transposes = params->transposes_right;
  if (!made_by(x, &OP_CONCAT) || *(const int32_t *)x.node->params != value_rank(x) - 1) {
    return multiply(c, x, weights, transposes);
  }
  Term sum = {0};
  for (int64_t i = 0, begin = 0; i < x.node->input_count && goes_on(c); i++) {
    const Value part = x.node->inputs[i];
    const int64_t end = begin + value_size(part, -1);
    const Value share = op_slice_axis(c->b, weights, transposes ? 1 : 0, begin, end, 1);
    const Term product = multiply(c, part, share, transposes);
    sum = i == 0 ? product : add_binary(c, BINARY_ADD, sum, product, product.view.width);
    begin = end;
  }
  return sum;
}

static Term compile_select(Compiler *c, Value value) {
  Term operands[3];
  for (int32_t i = 0; i < 3; i++) operands[i] = broadcast_term(c, value, i);
  if (operands[0].view.width != 1) return refuse(c);
  const CellInstruction instruction = {.action = CELL_SELECT};
  return add_instruction(c, instruction, operands, 3, width_of(c, value));
}

static Term compile_arithmetic(Compiler *c, Value value) {
  const Node *node = value.node;
  const int64_t width = width_of(c, value);
  if (made_by(value, &OP_MATMUL)) return compile_matmul(c, value);
  if (made_by(value, &OP_SELECT)) return compile_select(c, value);
  if (made_by(value, &OP_BINARY)) {
    const Term x = broadcast_term(c, value, 0), y = broadcast_term(c, value, 1);
    return add_binary(c, *(const BinaryKind *)node->params, x, y, width);
  }
  if (!made_by(value, &OP_UNARY)) return refuse(c);
  const CellInstruction instruction = {CELL_UNARY, .unary = *(const UnaryKind *)node->params};
  const Term x = whole_term(c, operand(value, 0));
  return add_instruction(c, instruction, &x, 1, width);
}

// Whether its view can be that of its first operand: it has the same rows in another shape, or
// repeats one number along each.
static bool is_alias(const Compiler *c, Value value) {
  const Op *op = value.node->op;
  if (value.node->input_count == 0) return false;
  const Value x = operand(value, 0);
  if (!has_rows(c, x) || invariant_of(&c->around, x).node != NULL) return false;
  if (op == &OP_TILE || op == &OP_BROADCAST) {
    return width_of(c, x) == 1 && value_rank(x) == value_rank(value);
  }
  return op == &OP_RESHAPE || op == &OP_REGROUP || made_by(value, &OP_CAST);
}

static Term compile_value(Compiler *c, Value value) {
  const DType dtype = value_dtype(value);
  if (dtype != DTYPE_FLOAT32 && dtype != DTYPE_BOOL) return refuse(c);
  const Value outside = invariant_of(&c->around, value);
  if (outside.node != NULL) return compile_invariant(c, outside);
  if (!has_rows(c, value)) return refuse(c);
  Items items;
  if (find_items(&c->around, value, &items)) return add_read(c, &items, width_of(c, value));
  if (is_alias(c, value)) return term_of(c, operand(value, 0));
  if (!is_matrix(c, value)) return refuse(c);
  const int64_t column = first_column(value);
  if (column == UNKNOWN) return compile_arithmetic(c, value);
  CellView view = whole_term(c, operand(value, 0)).view;
  view.column += column;
  view.width = width_of(c, value);
  return (Term){.view = view};
}

static Term term_of(Compiler *c, Value value) {
  Term *known = &c->terms[value.node->id];
  if (known->view.width > 0) return *known;
  if (!goes_on(c)) return refuse(c);
  Term term = compile_value(c, value);
  term.is_spare = term.is_spare && c->uses[value.node->id] == 1;
  if (value.node->output_count == 1) *known = term;
  return term;
}

// What the loop carries --------------------------------------------------------------------------

static void add_output(Compiler *c, int32_t carried, const Shape *shape) {
  c->result->places[carried] = c->cell->output_count++;
  PUSH(c, &c->result->outputs, tensor_description(DTYPE_FLOAT32, shape));
}

static void add_state(Compiler *c, int32_t carried) {
  const Node *loop = c->around.loop;
  const Value state = {loop->bodies[LOOP_STEP]->parameters.items[carried], 0};
  if (c->cell->rows == 0) c->cell->rows = value_size(state, 0);
  if (c->cell->rows < 1 || !is_matrix(c, state)) {
    refuse(c);
    return;
  }
  const CellView now = add_matrix(c, CELL_STEP, width_of(c, state));
  c->terms[state.node->id].view = now;
  c->state_width = c->cell->widths[CELL_STEP];
  PUSH(c, &c->cell->states,
       (CellState){.initial = add_input(c, loop->inputs[carried]), .now = now});
  add_output(c, carried, value_shape(state));
}

// The states are replaced one by one, so none may be read from the place of another.
static void add_next_state(Compiler *c, int32_t carried) {
  Term next = whole_term(c, c->around.loop->bodies[LOOP_STEP]->results.items[carried]);
  if (next.view.stage == CELL_STEP && next.view.matrix < c->state_width) {
    next = add_copy(c, next, next.view.width);
  }
  c->cell->states.items[c->result->places[carried]].next = next.view;
}

static void add_write(Compiler *c, int32_t carried) {
  const Node *loop = c->around.loop, *set = loop_list_write(loop, carried);
  const Value list = loop->inputs[carried];
  const int64_t length = value_list_length(list);
  ItemOrder order;
  if (set == NULL || !value_type(list)->is_blank || value_rank(set->inputs[2]) >= MAX_RANK ||
      !walks_list(&c->around, set->inputs[1], length, &order)) {
    refuse(c);
    return;
  }
  const Value item = set->inputs[2];
  const CellView view = whole_term(c, item).view;
  PUSH(c, &c->cell->writes, (CellSequence){c->cell->output_count, order, view});
  const Tensor stacked = list_description(DTYPE_FLOAT32, length, value_shape(item), false);
  add_output(c, carried, &stacked.shape);
}

static void count_uses(Compiler *c, const Graph *step) {
  for (int64_t id = 0; id < step->nodes.count; id++) {
    const Node *node = step->nodes.items[id];
    for (int32_t i = 0; i < node->input_count; i++) c->uses[node->inputs[i].node->id]++;
  }
  for (int64_t i = 0; i < step->results.count; i++) c->uses[step->results.items[i].node->id]++;
}

static bool has_matmul(const Cell *cell) {
  for (int64_t i = 0; i < cell->code[CELL_STEP].count; i++) {
    if (cell->code[CELL_STEP].items[i].action == CELL_MATMUL) return true;
  }
  return false;
}

bool compile_cell(Builder *b, const Node *loop, Value steps, int64_t length, CompiledCell *result) {
  const Graph *step = loop->bodies[LOOP_STEP];
  if (step->nodes.count > MOST_NODES) return false;
  *result = (CompiledCell){.cell = BUILDER_NEW(b, Cell, 1),
                           .places = BUILDER_NEW(b, int32_t, loop->output_count)};
  Compiler c = {.around = {.builder = b, .loop = loop, .length = length},
                .b = b,
                .result = result,
                .cell = result->cell,
                .uses = BUILDER_NEW(b, int32_t, step->nodes.count),
                .terms = BUILDER_NEW(b, Term, step->nodes.count),
                .fits = true};
  find_invariants(&c.around);
  if (!builder_ok(b)) return false;
  count_uses(&c, step);
  c.cell->length = length;
  add_input(&c, steps);
  for (int32_t i = 0; i < loop->output_count && goes_on(&c); i++) {
    result->places[i] = NOT_FOUND;
    if (loop->outputs[i].dtype != DTYPE_LIST && !loop_counts_steps(loop, i)) add_state(&c, i);
  }
  if (c.cell->states.count == 0) return false;
  for (int32_t i = 0; i < loop->output_count && goes_on(&c); i++) {
    if (loop->outputs[i].dtype == DTYPE_LIST) {
      add_write(&c, i);
    } else if (result->places[i] != NOT_FOUND) {
      add_next_state(&c, i);
    }
  }
  return goes_on(&c) && has_matmul(c.cell);
}
