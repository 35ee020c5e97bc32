// TensorFlow 1's fused recurrent cells.
#include "lowering/attributes.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/control/control.h"
#include "ops/control/list.h"
#include "ops/core/basic.h"
#include "ops/math/elementwise.h"
#include "ops/math/matmul.h"
#include "tensorflow/translators.h"

// The weighted sums of an input and a state, for each of `count` gates.
static void gate_sums(Builder *b, Value x, Value state, Value kernel, Value bias, Value *gates,
                      int32_t count) {
  const Value both = op_concat(b, (const Value[]){x, state}, 2, 1);
  const Value sums = op_add(b, op_matmul(b, both, kernel, false, false), bias);
  op_split(b, sums, 1, gates, count);
  for (int32_t i = 0; i < count; i++) gates[i] = op_reshape_like(b, gates[i], state);
}

static void translate_gru_cell(Translation *t) {
  enum { X, STATE, GATE_KERNEL, KERNEL, GATE_BIAS, BIAS };
  Builder *b = t->builder;
  const Value *in = t->inputs;
  Value sums[3];
  gate_sums(b, in[X], in[STATE], in[GATE_KERNEL], in[GATE_BIAS], sums, 2);
  const Value reset = op_sigmoid(b, sums[0]), update = op_sigmoid(b, sums[1]);
  gate_sums(b, in[X], op_multiply(b, in[STATE], reset), in[KERNEL], in[BIAS], &sums[2], 1);
  const Value candidate = op_tanh(b, sums[2]);
  add_output(t, reset);
  add_output(t, update);
  add_output(t, candidate);
  add_output(t, op_add(b, op_multiply(b, update, op_subtract(b, in[STATE], candidate)), candidate));
}

enum { FORGET_GATE_THIRD, FORGET_GATE_SECOND };
enum { INPUT_GATE, CELL, FORGET_GATE, OUTPUT_GATE, CANDIDATE, SQUASHED_CELL, HIDDEN, LSTM_RESULTS };

typedef struct {
  Value kernel, bias, input_peephole, forget_peephole, output_peephole;
  bool has_peepholes;
  int32_t forget_index;
  double forget_bias, clip;
  Value steps, step_count; // Of a whole sequence.
} Lstm;

static Lstm read_lstm(Translation *t, const Value weights[5]) {
  const bool is_newer = t->variant == FORGET_GATE_SECOND;
  return (Lstm){.kernel = weights[0],
                .bias = weights[4],
                .input_peephole = weights[1],
                .forget_peephole = weights[2],
                .output_peephole = weights[3],
                .has_peepholes = attr_bool(t, "use_peephole", false),
                .forget_index = is_newer ? 1 : 2,
                .forget_bias = is_newer ? 0 : attr_float(t, "forget_bias", 1),
                .clip = attr_float(t, "cell_clip", is_newer ? 0 : 3)};
}

static Value lstm_gate(Builder *b, const Lstm *lstm, Value sum, Value cell, Value peephole) {
  return op_sigmoid(b, lstm->has_peepholes ? op_add(b, sum, op_multiply(b, cell, peephole)) : sum);
}

static void lstm_step(Builder *b, const Lstm *lstm, Value x, Value cell, Value hidden,
                      Value out[LSTM_RESULTS]) {
  Value sums[4];
  gate_sums(b, x, hidden, lstm->kernel, lstm->bias, sums, 4);
  const Value forget = op_binary_number(b, BINARY_ADD, sums[lstm->forget_index], lstm->forget_bias);
  out[INPUT_GATE] = lstm_gate(b, lstm, sums[0], cell, lstm->input_peephole);
  out[FORGET_GATE] = lstm_gate(b, lstm, forget, cell, lstm->forget_peephole);
  out[CANDIDATE] = op_tanh(b, sums[3 - lstm->forget_index]);
  cell = op_add(b, op_multiply(b, out[CANDIDATE], out[INPUT_GATE]),
                op_multiply(b, cell, out[FORGET_GATE]));
  out[CELL] = lstm->clip > 0 ? op_clamp_numbers(b, cell, -lstm->clip, lstm->clip) : cell;
  out[OUTPUT_GATE] = lstm_gate(b, lstm, sums[3], out[CELL], lstm->output_peephole);
  out[SQUASHED_CELL] = op_tanh(b, out[CELL]);
  out[HIDDEN] = op_multiply(b, out[SQUASHED_CELL], out[OUTPUT_GATE]);
}

static void translate_lstm_cell(Translation *t) {
  const Lstm lstm = read_lstm(t, t->inputs + 3);
  Value *results = add_outputs(t, LSTM_RESULTS);
  if (results != NULL) {
    lstm_step(t->builder, &lstm, t->inputs[0], t->inputs[1], t->inputs[2], results);
  }
}

// What the loop over a sequence carries. There is a list for each of a step's results.
enum { TIME, LAST_CELL, LAST_HIDDEN, LISTS, CARRIED = LISTS + LSTM_RESULTS };

static void has_steps(Builder *b, const Value *carried, Value *results, const void *context) {
  results[0] = op_less(b, carried[TIME], ((const Lstm *)context)->step_count);
}

static void take_step(Builder *b, const Value *carried, Value *results, const void *context) {
  const Lstm *lstm = context;
  Value out[LSTM_RESULTS];
  lstm_step(b, lstm, op_list_get(b, lstm->steps, carried[TIME]), carried[LAST_CELL],
            carried[LAST_HIDDEN], out);
  results[TIME] = op_binary_number(b, BINARY_ADD, carried[TIME], 1);
  results[LAST_CELL] = out[CELL];
  results[LAST_HIDDEN] = out[HIDDEN];
  for (int32_t i = 0; i < LSTM_RESULTS; i++) {
    results[LISTS + i] = op_list_set(b, carried[LISTS + i], carried[TIME], out[i]);
  }
}

// Steps past the count that input 0 gives are zeros.
static void translate_lstm(Translation *t) {
  Builder *b = t->builder;
  const Value x = t->inputs[1], cell = t->inputs[2];
  Lstm lstm = read_lstm(t, t->inputs + 4);
  lstm.steps = op_list_unstack(b, x);
  lstm.step_count = op_cast(b, t->inputs[0], DTYPE_INT64);
  Value initial[CARRIED] = {op_zero(b, DTYPE_INT64), cell, t->inputs[3]}, results[CARRIED];
  for (int32_t i = LISTS; i < CARRIED; i++) {
    initial[i] = op_list_create(b, value_dtype(x), op_size_of(b, x, 0), op_shape_of(b, cell));
  }
  op_loop(b, (Body){has_steps, &lstm}, (Body){take_step, &lstm}, initial, results, CARRIED);
  for (int32_t i = LISTS; i < CARRIED; i++) add_output(t, op_list_stack(b, results[i]));
}

#define LSTM_OUTPUTS .outputs = "i:@1 cs:@1 f:@1 o:@1 ci:@1 co:@1 h:@1"

static const Translator TRANSLATORS[] = {
    {"GRUBlockCell", translate_gru_cell, 6, .outputs = "r u c h"},
    {"LSTMBlockCell", translate_lstm_cell, 8, FORGET_GATE_THIRD, LSTM_OUTPUTS},
    {"BlockLSTM", translate_lstm, 9, FORGET_GATE_THIRD, LSTM_OUTPUTS},
    {"BlockLSTMV2", translate_lstm, 9, FORGET_GATE_SECOND, LSTM_OUTPUTS},
};

DEFINE_FAMILY(sequences, TRANSLATORS);
