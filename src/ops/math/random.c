#include "ops/math/random.h"

#include "base/host.h"
#include "base/threads.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/core/known_sizes.h"
#include "ops/math/elementwise.h"
#include "ops/math/numbers.h"

// The generator ----------------------------------------------------------------------------------

enum { STATE_LENGTH = 3, WORDS = 4, ROUNDS = 10 };

// Philox 4x32-10, of Salmon, Moraes, Dror and Shaw (2011).
typedef struct {
  uint64_t key, low, high;
  uint32_t words[WORDS];
  int32_t words_left;
} Philox;

static void philox_skip(Philox *philox, uint64_t count) {
  philox->low += count;
  philox->high += philox->low < count;
}

static void philox_refill(Philox *philox) {
  uint32_t key0 = (uint32_t)philox->key, key1 = (uint32_t)(philox->key >> 32);
  uint32_t a = (uint32_t)philox->low, b = (uint32_t)(philox->low >> 32);
  uint32_t c = (uint32_t)philox->high, d = (uint32_t)(philox->high >> 32);
  for (int32_t round = 0; round < ROUNDS; round++) {
    const uint64_t first = UINT64_C(0xD2511F53) * a, second = UINT64_C(0xCD9E8D57) * c;
    a = (uint32_t)(second >> 32) ^ b ^ key0;
    b = (uint32_t)second;
    c = (uint32_t)(first >> 32) ^ d ^ key1;
    d = (uint32_t)first;
    key0 += UINT32_C(0x9E3779B9);
    key1 += UINT32_C(0xBB67AE85);
  }
  memcpy(philox->words, (uint32_t[]){a, b, c, d}, sizeof philox->words);
  philox->words_left = WORDS;
  philox_skip(philox, 1);
}

static uint32_t next_word(Philox *philox) {
  if (philox->words_left == 0) philox_refill(philox);
  return philox->words[WORDS - philox->words_left--];
}

// Random bits fill the dtype's significand.
static double next_uniform(Philox *philox, DType dtype) {
  const uint32_t word = next_word(philox);
  switch (dtype) {
  case DTYPE_FLOAT16: return (word & 0x3FF) * 0x1p-10;
  case DTYPE_BFLOAT16: return (word & 0x7F) * 0x1p-7;
  case DTYPE_FLOAT32: return (word & 0x7FFFFF) * 0x1p-23;
  default: return (word & 0xFFFFF) * 0x1p-20 + next_word(philox) * 0x1p-52;
  }
}

// Box and Muller's transform.
static void next_normals(Philox *philox, DType dtype, double pair[2]) {
  const DType source = dtype == DTYPE_FLOAT64 ? dtype : DTYPE_FLOAT32;
  const double radius = sqrt(-2 * log(fmax(next_uniform(philox, source), 1e-7)));
  const double angle = 2 * PI * next_uniform(philox, source);
  pair[0] = radius * sin(angle);
  pair[1] = radius * cos(angle);
}

// Drawing ----------------------------------------------------------------------------------------

// A group is the elements that one counter's words make. Rejection needs more words, so there each
// group starts this many counters on for each element before it.
enum { COUNTERS_PER_TRUNCATED = 64 };

static int64_t group_length(DType dtype) {
  return dtype_size(dtype) == 8 ? WORDS / 2 : WORDS;
}

static void draw_group(const RandomParams *params, Philox *philox, Block *block, int64_t at) {
  const DType dtype = params->dtype;
  const int64_t end = at + group_length(dtype);
  while (at < end) {
    if (dtype_is_integer(dtype)) {
      block->naturals[at] = next_word(philox);
      if (dtype_size(dtype) == 8) block->naturals[at] |= (uint64_t)next_word(philox) << 32;
      at++;
    } else if (params->kind == RANDOM_UNIFORM) {
      block->reals[at++] = next_uniform(philox, dtype);
    } else {
      double pair[2];
      next_normals(philox, dtype, pair);
      for (int32_t i = 0; i < 2 && at < end; i++) {
        if (params->kind == RANDOM_NORMAL || fabs(pair[i]) < 2) block->reals[at++] = pair[i];
      }
    }
  }
}

static void draw_blocks(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Call *call = context;
  const RandomParams *params = call->params;
  const uint64_t *state = call->inputs[1].u64;
  const Tensor *result = &call->outputs[0];
  const int64_t group = group_length(params->dtype), count = tensor_count(result);
  const int64_t spacing =
      params->kind == RANDOM_TRUNCATED_NORMAL ? COUNTERS_PER_TRUNCATED * group : 1;
  for (int64_t done = begin * BLOCK_LENGTH; done < end * BLOCK_LENGTH; done += BLOCK_LENGTH) {
    const int64_t length = piece_length(done, count, BLOCK_LENGTH);
    Block block;
    for (int64_t at = 0, index = done / group; at < length; at += group, index++) {
      Philox philox = {.key = state[0], .low = state[1], .high = state[2]};
      philox_skip(&philox, (uint64_t)(index * spacing));
      draw_group(params, &philox, &block, at);
    }
    cast_elements(wide_dtype(result->dtype), &block, result->dtype,
                  result->bytes + (size_t)done * dtype_size(result->dtype), length);
  }
}

static Status require_state(const Tensor *state) {
  if (state->dtype == DTYPE_UINT64 && shape_compatible(&state->shape, &SHAPE(STATE_LENGTH))) {
    return OK;
  }
  return fail(ERROR_SHAPE, "A generator's key must be one uint64, and its counter two.");
}

static Status infer_random(const Call *call) {
  const RandomParams *params = call->params;
  const bool is_bits = params->kind == RANDOM_UNIFORM && dtype_is_integer(params->dtype);
  if (!is_bits && !dtype_is_float(params->dtype)) return fail_dtype(params->dtype);
  TRY(require_state(&call->inputs[1]));
  Shape shape;
  TRY(shape_from_sizes(&call->inputs[0], &shape));
  call->outputs[0] = tensor_description(params->dtype, &shape);
  return OK;
}

static Status run_random(const Call *call) {
  const int64_t blocks = parts_of(tensor_count(&call->outputs[0]), BLOCK_LENGTH);
  return parallel_for(blocks, INT64_C(32) * BLOCK_LENGTH, draw_blocks, call);
}

static const Op OP_RANDOM = {.name = "random",
                             .infer = infer_random,
                             .run = run_random,
                             .value_inputs = INPUT_BIT(0),
                             .any_rank = true};

Value op_random(Builder *b, RandomKind kind, DType dtype, Value sizes, Value state) {
  const RandomParams params = {kind, dtype};
  const Value drawn = emit(b, &(NodeSpec){.op = &OP_RANDOM, PARAMS(params), INPUTS(sizes, state)});
  const Shape known = known_sizes(sizes);
  return builder_ok(b) ? value_refine(drawn, &known) : drawn;
}

static Status infer_state(const Call *call) {
  call->outputs[0] = tensor_description(DTYPE_UINT64, &SHAPE(STATE_LENGTH));
  return OK;
}

static Status run_state(const Call *call) {
  uint64_t *state = call->outputs[0].u64;
  state[1] = state[2] = 0;
  return host_random_seed(&state[0]);
}

static const Op OP_RANDOM_STATE = {
    .name = "random_state", .infer = infer_state, .run = run_state, .varies = true};

Value op_random_state(Builder *b) {
  return emit(b, &(NodeSpec){.op = &OP_RANDOM_STATE});
}

Value op_random_integers(Builder *b, Value lowest, Value limit, Value sizes, Value state) {
  const DType dtype = value_dtype(lowest);
  if (!dtype_is_integer(dtype)) builder_check(b, fail_dtype(dtype));
  const DType bits_dtype = dtype_size(dtype) == 8 ? DTYPE_UINT64 : DTYPE_UINT32;
  const Value width = op_require(b, op_subtract(b, limit, lowest), op_less(b, lowest, limit),
                                 "The lower bound must be below the upper one.");
  const Value bits = op_random(b, RANDOM_UNIFORM, bits_dtype, sizes, state);
  const Value offsets = op_binary(b, BINARY_REMAINDER, bits, op_cast(b, width, bits_dtype));
  return op_add(b, op_cast(b, offsets, dtype), lowest);
}

// Distributions with a parameter -----------------------------------------------------------------

// By the method of Marsaglia and Tsang (2000).
static double draw_gamma(Philox *philox, double shape) {
  if (!(shape > 0) || isinf(shape)) return shape > 0 ? shape : NAN;
  const double boost = shape < 1 ? pow(1 - next_uniform(philox, DTYPE_FLOAT64), 1 / shape) : 1;
  const double d = shape + (shape < 1) - 1.0 / 3;
  for (;;) {
    double normals[2];
    next_normals(philox, DTYPE_FLOAT64, normals);
    const double x = normals[0], v = pow(1 + x / (3 * sqrt(d)), 3);
    if (v > 0 && log(next_uniform(philox, DTYPE_FLOAT64)) < x * x / 2 + d * (1 - v + log(v))) {
      return d * v * boost;
    }
  }
}

// Counts the arrivals of a process of rate 1 within the time `mean`. While many are due, a gamma
// draw times half of them at once, so far ahead of the end that none of those misses it.
static double draw_poisson(Philox *philox, double mean) {
  enum { MOST_COUNTED_SINGLY = 200 };
  if (!(mean >= 0) || isinf(mean)) return mean >= 0 ? mean : NAN;
  double count = 0;
  while (mean > 0) {
    const double arrivals = mean > MOST_COUNTED_SINGLY ? floor(mean / 2) : 1;
    mean -=
        arrivals > 1 ? draw_gamma(philox, arrivals) : -log1p(-next_uniform(philox, DTYPE_FLOAT64));
    if (mean > 0) count += arrivals;
  }
  return count;
}

static void draw_variates(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Call *call = context;
  const bool is_gamma = *(const VariateKind *)call->params == VARIATE_GAMMA;
  const uint64_t *state = call->inputs[1].u64;
  for (int64_t i = begin; i < end; i++) {
    Philox philox = {.key = state[0], .low = state[1], .high = state[2] + (uint64_t)i};
    const double parameter = call->inputs[0].f64[i];
    call->outputs[0].f64[i] = (is_gamma ? draw_gamma : draw_poisson)(&philox, parameter);
  }
}

static Status infer_variates(const Call *call) {
  call->outputs[0] = tensor_describe(&call->inputs[0]);
  return require_state(&call->inputs[1]);
}

static Status run_variates(const Call *call) {
  return parallel_for(tensor_count(&call->inputs[0]), 2000, draw_variates, call);
}

static const Op OP_RANDOM_VARIATES = {
    .name = "random_variates", .infer = infer_variates, .run = run_variates, .any_rank = true};

Value op_random_variates(Builder *b, VariateKind kind, Value parameters, Value state) {
  parameters = op_cast(b, parameters, DTYPE_FLOAT64);
  return emit(b, &(NodeSpec){.op = &OP_RANDOM_VARIATES, PARAMS(kind), INPUTS(parameters, state)});
}

Value op_dropout(Builder *b, Value x, double rate) {
  if (rate == 0) return x;
  const Value sizes = op_shape_of(b, x);
  const Value draws = op_random(b, RANDOM_UNIFORM, DTYPE_FLOAT32, sizes, op_random_state(b));
  const Value is_kept = op_binary_number(b, BINARY_GREATER_EQUAL, draws, rate);
  const Value scaled = op_binary_number(b, BINARY_MULTIPLY, x, rate < 1 ? 1 / (1 - rate) : 0);
  return op_select(b, is_kept, scaled, op_scalar(b, value_dtype(x), 0));
}

static bool is_scalar(Value value, double number) {
  const Tensor *constant = value_constant(value);
  return constant != NULL && constant->shape.rank == 0 && dtype_is_float(constant->dtype) &&
         tensor_number(constant, 0) == number;
}

// The other operand, if the value is that operation with that number. Otherwise it has no node.
static Value operand_beside(Value value, BinaryKind kind, double number) {
  const Node *node = value.node;
  if (node->op != &OP_BINARY || *(const BinaryKind *)node->params != kind) return (Value){0};
  if (is_scalar(node->inputs[1], number)) return node->inputs[0];
  const bool commutes = kind == BINARY_ADD || kind == BINARY_MULTIPLY;
  return commutes && is_scalar(node->inputs[0], number) ? node->inputs[1] : (Value){0};
}

static Value without_step(Value value, BinaryKind kind, double number) {
  const Value operand = operand_beside(value, kind, number);
  return operand.node != NULL ? operand : value;
}

Value fold_full_mask(Builder *b, Value mask) {
  const bool is_floor =
      mask.node->op == &OP_UNARY && *(const UnaryKind *)mask.node->params == UNARY_FLOOR;
  Value noise = is_floor ? operand_beside(mask.node->inputs[0], BINARY_ADD, 1)
                         : operand_beside(mask, BINARY_GREATER_EQUAL, 0);
  if (noise.node == NULL) return mask;
  noise = without_step(without_step(noise, BINARY_ADD, 0), BINARY_MULTIPLY, 1);
  const RandomParams *params = noise.node->params;
  if (noise.node->op != &OP_RANDOM || params->kind != RANDOM_UNIFORM) return mask;
  // A draw is the fraction of a float from 1 up to 2, so adding 1 does not round it up.
  return op_broadcast_to(b, op_scalar(b, value_dtype(mask), 1), noise.node->inputs[0]);
}
