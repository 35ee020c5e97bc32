// OptimizedRNNStack, whose one parameter holds cuDNN's weights: all matrices, and then all biases.
#include <inttypes.h>

#include "cntk/operands.h"
#include "cntk/operators/families.h"
#include "cntk/time_loop.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/math/matmul.h"

#define CELL_NAMES "lstm gru rnnTanh rnnReLU"

typedef enum { CELL_LSTM, CELL_GRU, CELL_TANH, CELL_RELU } CellKind;

enum { MOST_GATES = 4 };
static const int32_t GATE_COUNTS[] = {[CELL_LSTM] = 4, [CELL_GRU] = 3, 1, 1};

typedef struct {
  CellKind kind;
  int64_t hidden, width; // The second is the first times the number of gates.
  int64_t layers, directions;
  Value weights;
  int64_t next_matrix, next_bias;
} Stack;

typedef struct {
  CellKind kind;
  Value matrix, bias; // Those that apply to the state.
} Cell;

// `x` is (batch, time, inputs), and `matrix` (outputs, inputs).
static Value project(Builder *b, Value x, Value matrix, Value bias) {
  const Value product =
      op_add(b, op_matmul(b, op_merge_axes(b, x, 0, 2), matrix, false, true), bias);
  return op_reshape(b, product, JOIN_SIZES(b, op_sizes_of(b, x, 0, 2), op_size_of(b, matrix, 0)));
}

static Value step_lstm(Builder *b, Value sums, Value memory, Value *next_memory) {
  Value gates[MOST_GATES];
  op_split(b, sums, -1, gates, GATE_COUNTS[CELL_LSTM]);
  const Value added = op_multiply(b, op_sigmoid(b, gates[0]), op_tanh(b, gates[2]));
  *next_memory = op_add(b, op_multiply(b, op_sigmoid(b, gates[1]), memory), added);
  return op_multiply(b, op_sigmoid(b, gates[3]), op_tanh(b, *next_memory));
}

static Value step_gru(Builder *b, Value from_input, Value from_state, Value state) {
  Value x[MOST_GATES], h[MOST_GATES];
  op_split(b, from_input, -1, x, GATE_COUNTS[CELL_GRU]);
  op_split(b, from_state, -1, h, GATE_COUNTS[CELL_GRU]);
  const Value reset = op_sigmoid(b, op_add(b, x[0], h[0]));
  const Value update = op_sigmoid(b, op_add(b, x[1], h[1]));
  const Value candidate = op_tanh(b, op_add(b, x[2], op_multiply(b, reset, h[2])));
  return op_add(b, candidate, op_multiply(b, update, op_subtract(b, state, candidate)));
}

static void build_step(Builder *b, const Value *arguments, Value *results, const void *context) {
  const Cell *cell = context;
  const Value from_input = arguments[1], state = arguments[2];
  const Value from_state = project(b, state, cell->matrix, cell->bias);
  if (cell->kind == CELL_LSTM) {
    results[0] = step_lstm(b, op_add(b, from_input, from_state), arguments[3], &results[1]);
  } else if (cell->kind == CELL_GRU) {
    results[0] = step_gru(b, from_input, from_state, state);
  } else {
    const UnaryKind activation = cell->kind == CELL_TANH ? UNARY_TANH : UNARY_RELU;
    results[0] = op_unary(b, activation, op_add(b, from_input, from_state));
  }
  results[cell->kind == CELL_LSTM ? 2 : 1] = results[0];
}

static Value take(Builder *b, const Stack *stack, int64_t *next, const Shape *shape) {
  const int64_t begin = *next;
  *next += shape_count(shape);
  return op_reshape_to(b, op_slice_axis(b, stack->weights, 0, begin, *next, 1), shape);
}

static Value run_direction(Builder *b, Stack *stack, Value x, Value steps, Direction direction) {
  const Value matrix = take(b, stack, &stack->next_matrix, &SHAPE(stack->width, value_size(x, 2)));
  const Value projected =
      project(b, x, matrix, take(b, stack, &stack->next_bias, &SHAPE(stack->width)));
  const Cell cell = {stack->kind,
                     take(b, stack, &stack->next_matrix, &SHAPE(stack->width, stack->hidden)),
                     take(b, stack, &stack->next_bias, &SHAPE(stack->width))};
  const Value sizes =
      JOIN_SIZES(b, op_size_of(b, x, 0), op_shape_constant(b, &SHAPE(1, stack->hidden)));
  const Value zeros = op_zeros(b, value_dtype(x), sizes);
  const TimeLoop loop = {.direction = direction,
                         .steps = steps,
                         .sequences = &projected,
                         .sequence_count = 1,
                         .initial = (const Value[]){zeros, zeros},
                         .state_count = stack->kind == CELL_LSTM ? 2 : 1,
                         .outputs = value_type(zeros),
                         .output_count = 1,
                         .step = {build_step, &cell}};
  Value y;
  run_time_loop(b, &loop, &y);
  return y;
}

// Finds where the biases start, and checks that the parameter has just the size needed.
static void locate_biases(Builder *b, Stack *stack, int64_t inputs) {
  if (inputs == UNKNOWN) builder_lack(b, "The size of a sample");
  const int64_t rows = stack->directions * stack->width, joined = stack->directions * stack->hidden;
  const int64_t later_inputs = size_multiply(stack->layers - 1, joined);
  const int64_t columns =
      size_add(size_add(inputs, later_inputs), size_multiply(stack->layers, stack->hidden));
  stack->next_bias = size_multiply(rows, columns);
  const int64_t needed = size_add(stack->next_bias, size_multiply(rows, 2 * stack->layers));
  if (needed != value_size(stack->weights, 0)) {
    builder_fail(b, ERROR_SHAPE, "It needs %" PRId64 " weights, but has %" PRId64 ".", needed,
                 value_size(stack->weights, 0));
  }
}

Value apply_rnn_stack(Application *a) {
  Builder *b = a->b;
  const Operand *input = &a->operands[0];
  attr_require(a->t, "recurrentOp");
  Stack stack = {.kind = (CellKind)attr_choice(a->t, "recurrentOp", CELL_NAMES, CELL_LSTM),
                 .hidden = attr_size(a, "hiddenSize"),
                 .layers = attr_size(a, "numLayers"),
                 .directions = attr_bool(a->t, "bidirectional", false) ? 2 : 1,
                 .weights = flat_samples(b, &a->operands[1])};
  if (stack.hidden == 0 || stack.layers == 0) builder_fail(b, ERROR_SHAPE, "It has no units.");
  if (!require_axes(b, input, BATCH_AND_TIME) || !require_axes(b, &a->operands[1], NO_AXES)) {
    return harmless_value();
  }
  stack.width = GATE_COUNTS[stack.kind] * stack.hidden;
  Value x = flat_samples(b, input);
  locate_biases(b, &stack, value_size(x, 2));
  for (int64_t layer = 0; layer < stack.layers && builder_ok(b); layer++) {
    Value parts[2];
    for (int32_t i = 0; i < stack.directions; i++) {
      parts[i] = run_direction(b, &stack, x, input->steps, (Direction)i);
    }
    x = stack.directions == 1 ? parts[0] : op_concat(b, parts, 2, -1);
  }
  return x;
}
