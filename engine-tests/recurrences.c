// Recurrent loops of random forms and sizes give the same results once they are fused.
#include "base/host.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/slice.h"
#include "ops/control/control.h"
#include "ops/control/list.h"
#include "ops/control/list_slices.h"
#include "ops/math/matmul.h"
#include "ops/math/reduce.h"
#include "ops/math/scan.h"
#include "ops/nn/recurrence.h"
#include "rewritten.h"
#include "runtime/compile.h"

typedef enum { LSTM, JOINED_LSTM, GRU, OLD_GRU, ARBITRARY, MIXES_ROWS } Form;
typedef enum { UNMASKED, MASKED, TILED_MASK, BY_LENGTHS } Masking;

// What the loop carries.
enum { COUNT, HIDDEN, MEMORY, OUTPUTS, CARRIED };
enum { FORMULA_TERMS = 12 };

typedef struct {
  Form form;
  Masking masking;
  bool backwards, keeps_steps, transposes;
  int64_t length, units;
  Value items, masks, lengths, longest;
  Value kernel, recurrent, bias, dropout;
  int64_t choices[FORMULA_TERMS][3]; // A step is built more than once, and must be the same.
} Layer;

static Value project(Builder *b, const Layer *layer, Value x, Value matrix, int64_t first_gate,
                     int64_t end_gate) {
  const int64_t units = layer->units;
  matrix = op_slice_axis(b, matrix, 1, first_gate * units, end_gate * units, 1);
  if (layer->transposes) matrix = op_swap_axes(b, matrix, 0, 1);
  return op_matmul(b, x, matrix, false, layer->transposes);
}

static Value gate(Builder *b, const Layer *layer, Value sums, int64_t index) {
  return op_slice_axis(b, sums, -1, index * layer->units, (index + 1) * layer->units, 1);
}

static void step_lstm(Builder *b, const Layer *layer, Value x, const Value *state, Value *next) {
  Value sums, gates[4];
  if (layer->form == JOINED_LSTM) {
    const Value both = op_concat(b, (Value[]){layer->kernel, layer->recurrent}, 2, 0);
    sums = project(b, layer, op_concat(b, (Value[]){x, state[HIDDEN]}, 2, -1), both, 0, 4);
  } else {
    sums = op_add(b, project(b, layer, x, layer->kernel, 0, 4),
                  project(b, layer, state[HIDDEN], layer->recurrent, 0, 4));
  }
  op_split(b, op_add(b, sums, layer->bias), -1, gates, 4);
  const Value kept = op_multiply(b, op_sigmoid(b, op_plus(b, gates[1], 1)), state[MEMORY]);
  next[MEMORY] = op_add(b, kept, op_multiply(b, op_sigmoid(b, gates[0]), op_tanh(b, gates[2])));
  next[HIDDEN] = op_multiply(b, op_sigmoid(b, gates[3]), op_tanh(b, next[MEMORY]));
}

static void step_gru(Builder *b, const Layer *layer, Value x, const Value *state, Value *next) {
  const Value hidden = op_multiply(b, state[HIDDEN], layer->dropout);
  const Value from_input = op_add(b, layer->bias, project(b, layer, x, layer->kernel, 0, 4));
  const Value from_state = project(b, layer, hidden, layer->recurrent, 0, 3);
  const Value sum = op_add(b, gate(b, layer, from_input, 0), gate(b, layer, from_state, 0));
  const Value update = op_clamp_numbers(b, op_plus(b, op_times(b, sum, 0.2), 0.5), 0, 1);
  const Value reset =
      op_sigmoid(b, op_add(b, gate(b, layer, from_input, 1), gate(b, layer, from_state, 1)));
  const Value recalled =
      layer->form == GRU ? op_multiply(b, reset, gate(b, layer, from_state, 2))
                         : project(b, layer, op_multiply(b, reset, hidden), layer->recurrent, 3, 4);
  const Value candidate = op_tanh(b, op_add(b, gate(b, layer, from_input, 2), recalled));
  next[HIDDEN] = op_add(b, op_multiply(b, update, state[HIDDEN]),
                        op_multiply(b, op_one_minus(b, update), candidate));
  next[MEMORY] = state[HIDDEN];
}

static Value combine(Builder *b, const Layer *layer, int64_t choice, Value x, Value y) {
  switch (choice % 10) {
  case 0: return project(b, layer, x, layer->recurrent, 1, 2);
  case 1: return op_add(b, x, y);
  case 2: return op_add(b, project(b, layer, x, layer->recurrent, 2, 3), y);
  case 3: return op_multiply(b, x, op_slice_axis(b, y, -1, -1, INT64_MAX, 1));
  case 4: return op_add(b, x, gate(b, layer, layer->bias, 1));
  case 5: return op_subtract(b, layer->dropout, x);
  case 6: return op_unary(b, UNARY_ELU, x);
  case 7: return op_reshape_like(b, op_expand(b, x, 1), x);
  case 8: return op_broadcast_like(b, op_slice_axis(b, x, -1, 0, 1, 1), x);
  default: return op_maximum(b, x, y);
  }
}

// Values that are shared, overwritten and broadcast in all ways.
static void step_arbitrarily(Builder *b, const Layer *layer, Value x, const Value *state,
                             Value *next) {
  Value terms[3 + FORMULA_TERMS] = {state[MEMORY], state[HIDDEN],
                                    project(b, layer, x, layer->kernel, 0, 1)};
  int64_t count = 3;
  for (; count < (int64_t)COUNT_OF(terms); count++) {
    const int64_t *choice = layer->choices[count - 3];
    terms[count] =
        combine(b, layer, choice[0], terms[count - 1 - choice[1] % 3], terms[choice[2] % count]);
  }
  const Value recalled = project(b, layer, state[HIDDEN], layer->recurrent, 0, 1);
  const Value sum = op_add(b, recalled, project(b, layer, x, layer->kernel, 1, 2));
  next[HIDDEN] = op_tanh(b, op_times(b, op_add(b, terms[count - 1], sum), 0.3));
  next[MEMORY] = op_tanh(b, op_times(b, terms[layer->choices[0][2] % count], 0.3));
  if (layer->form == MIXES_ROWS) {
    next[HIDDEN] = op_add(b, next[HIDDEN], op_reduce_axis(b, REDUCE_MEAN, recalled, 0, true));
  }
}

static Value mask_at(Builder *b, const Layer *layer, Value count, Value position, Value like) {
  Value mask = layer->masking == BY_LENGTHS ? op_less(b, count, layer->lengths)
                                            : op_list_get(b, layer->masks, position);
  while (builder_ok(b) && value_rank(mask) < value_rank(like)) mask = op_expand(b, mask, -1);
  return layer->masking == TILED_MASK ? op_broadcast_like(b, mask, like) : mask;
}

static void take_step(Builder *b, const Value *state, Value *next, const void *context) {
  const Layer *layer = context;
  next[COUNT] = op_binary_number(b, BINARY_ADD, state[COUNT], 1);
  const Value length = op_integer(b, DTYPE_INT32, layer->length);
  const Value position = layer->backwards ? op_subtract(b, length, next[COUNT]) : state[COUNT];
  const Value x = op_list_get(b, layer->items, position);
  (layer->form < GRU         ? step_lstm
   : layer->form < ARBITRARY ? step_gru
                             : step_arbitrarily)(b, layer, x, state, next);
  Value output = next[HIDDEN];
  if (layer->masking != UNMASKED) {
    const Value mask = mask_at(b, layer, state[COUNT], position, output);
    output = op_select(b, mask, output, op_zeros_like(b, output));
    for (int32_t i = HIDDEN; i <= MEMORY; i++) next[i] = op_select(b, mask, next[i], state[i]);
  }
  const Value place = layer->keeps_steps ? position : op_zero(b, DTYPE_INT32);
  next[OUTPUTS] = op_list_set(b, state[OUTPUTS], place, output);
}

static void has_more(Builder *b, const Value *state, Value *more, const void *context) {
  const Layer *layer = context;
  *more = op_binary_number(b, BINARY_LESS, state[COUNT], (double)layer->length);
  if (layer->masking == BY_LENGTHS) {
    *more = op_and(b, *more, op_less(b, state[COUNT], layer->longest));
  }
}

// `x` is (rows, steps, ..., features).
static void add_masks(Builder *b, Layer *layer, Value x) {
  const Value sums = op_reduce(b, REDUCE_SUM, x, AXES_BETWEEN(2, value_rank(x)), false);
  const Value flags = op_binary_number(b, BINARY_GREATER, sums, -0.3);
  layer->masks = op_list_unstack(b, op_swap_axes(b, flags, 0, 1));
  layer->lengths = op_reduce_axis(b, REDUCE_SUM, op_cast(b, flags, DTYPE_INT32), 1, false);
  layer->longest = op_reduce_all(b, REDUCE_MAXIMUM, layer->lengths);
}

static Value list_of_items(Builder *b, Value x) {
  x = op_swap_axes(b, coin() ? op_reverse(b, x, 1) : x, 0, 1);
  if (coin()) x = op_reverse(b, x, 0);
  if (coin()) return op_list_unstack(b, x);
  const Value length = op_size_of(b, x, 0), places = op_iota(b, length);
  const Value blank = op_list_create(b, DTYPE_FLOAT32, length, op_sizes_of(b, x, 1, value_rank(x)));
  return op_list_scatter(b, blank, coin() ? places : op_reverse(b, places, 0), x, false);
}

static struct {
  Form form;
  int64_t units;
  bool keeps_steps;
} wanted;

// Gives (rows, steps, ..., units), with one step unless it keeps them all.
static Value recurrent_layer(Builder *b, Value x) {
  const int64_t features = value_size(x, -1), units = wanted.units;
  Shape shape =
      value_rank(x) == 3 ? SHAPE(value_size(x, 0), units) : SHAPE(value_size(x, 0), 1, units);
  Layer layer = {.form = wanted.form,
                 .masking = (Masking)random_integer(UNMASKED, BY_LENGTHS),
                 .backwards = coin(),
                 .keeps_steps = wanted.keeps_steps,
                 .transposes = coin(),
                 .length = value_size(x, 1),
                 .units = units};
  layer.items = list_of_items(b, x);
  layer.kernel = weights(b, &SHAPE(features, 4 * units), 1 / sqrtf((float)features));
  layer.recurrent = weights(b, &SHAPE(units, 4 * units), 1 / sqrtf((float)units));
  layer.bias = weights(b, &SHAPE(4 * units), 1);
  layer.dropout = weights(b, &shape, 1);
  add_masks(b, &layer, x);
  for (int64_t i = 0; i < FORMULA_TERMS; i++) {
    for (int64_t k = 0; k < 3; k++) layer.choices[i][k] = random_integer(0, 999);
  }
  const Value kept = op_integer(b, DTYPE_INT32, layer.keeps_steps ? layer.length : 1);
  Value state[CARRIED] = {op_zero(b, DTYPE_INT32), weights(b, &shape, 1), layer.dropout,
                          op_list_create(b, DTYPE_FLOAT32, kept, op_shape_constant(b, &shape))};
  op_loop(b, (Body){has_more, &layer}, (Body){take_step, &layer}, state, state, CARRIED);
  Value y = op_swap_axes(b, op_list_stack(b, state[OUTPUTS]), 0, 1);
  if (coin()) y = op_reverse(b, y, 1);
  if (coin()) y = op_add(b, y, op_cast(b, state[COUNT], DTYPE_FLOAT32));
  return coin() ? y : op_add(b, y, op_expand(b, state[MEMORY], 1));
}

static Value both_directions(Builder *b, Value x) {
  const Value forwards = recurrent_layer(b, x);
  return op_concat(b, (Value[]){forwards, recurrent_layer(b, x)}, 2, -1);
}

static Value two_layers(Builder *b, Value x) {
  return recurrent_layer(b, recurrent_layer(b, x));
}

static void test_random_layers(void) {
  for (int32_t trial = 0; trial < 300; trial++) {
    const int64_t rows = random_integer(1, trial % 5 == 0 ? 60 : 3);
    const int64_t steps = random_integer(1, trial % 7 == 0 ? 55 : 5);
    const int64_t features = random_integer(1, 20);
    const Shape shape = coin() ? SHAPE(rows, steps, features) : SHAPE(rows, steps, 1, features);
    wanted.form = trial % 2 == 0 ? ARBITRARY : (Form)random_integer(LSTM, OLD_GRU);
    wanted.units = trial % 40 == 1 ? 190 : random_integer(1, 35) + (trial % 2 == 0);
    wanted.keeps_steps = coin();
    if (trial % 3 == 0) {
      expect(check_network(two_layers, &shape, &OP_RECURRENCE) == 2, "stacked layers are fused");
    } else {
      expect(check_network(both_directions, &shape, &OP_RECURRENCE) == (rows > 12 ? 2 : 1),
             "two directions are fused, and together if they have few rows");
    }
  }
}

// A run this long is cut into rounds, between which the state must be kept.
static void test_long_sequence(void) {
  wanted.form = LSTM;
  wanted.units = 48;
  wanted.keeps_steps = true;
  expect(check_network(recurrent_layer, &SHAPE(2, 9000, 2), &OP_RECURRENCE) == 1, "it is fused");
}

static Status interrupt_fourth_look(void) {
  static int32_t looks = 0;
  return ++looks % 4 == 0 ? fail(ERROR_UNWINDING, "Interrupted.") : OK;
}

static void build_layer(Builder *b, const Value *arguments, Value *results, const void *context) {
  (void)context;
  results[0] = recurrent_layer(b, arguments[0]);
}

// The loop's operands and results are too small to bring on so many looks.
static void test_interrupt(int64_t units) {
  static const Host host = {.check_interrupt = interrupt_fourth_look};
  Tensor x = random_tensor(&SHAPE(1, 40000, 1)), description = tensor_describe(&x), y = {0};
  Plan *plan = NULL;
  wanted.form = GRU;
  wanted.units = units;
  wanted.keeps_steps = false;
  expect_ok(plan_compile((Body){build_layer, NULL}, &description, 1, 1, &plan));
  host_install(&host);
  Status status = plan_run(plan, &x, &y);
  host_install(NULL);
  expect(status != OK && status->kind == ERROR_UNWINDING, "an interrupt ends a long loop");
  status_free(status);
  plan_free(plan);
}

static void test_all(void) {
  test_random_layers();
  wanted.form = MIXES_ROWS;
  expect(check_network(recurrent_layer, &SHAPE(3, 4, 5), &OP_RECURRENCE) == 0,
         "a step that mixes rows stays a loop");
}

int main(void) {
  test_long_sequence();
  test_interrupt(64);
  test_interrupt(200); // The threads share its matmuls.
  return run_with_each_table(test_all);
}
