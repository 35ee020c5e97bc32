// Random numbers. An op that is given its seed as an input gives TensorFlow's own numbers. The
// others follow the host's generator, whatever their seed attributes say.
#include "ops/math/random.h"
#include "lowering/attributes.h"
#include "ops/array/gather.h"
#include "ops/array/join.h"
#include "ops/array/layout.h"
#include "ops/array/search.h"
#include "ops/array/sets.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduce.h"
#include "ops/math/scan.h"
#include "ops/state/state.h"
#include "tensorflow/translators.h"

// States -----------------------------------------------------------------------------------------

enum { ALGORITHM_PHILOX = 1, ALGORITHM_AUTOMATIC = 3 };

static Value join_state(Builder *b, Value key, Value counter) {
  return op_concat(b, (const Value[]){key, counter}, 2, 0);
}

// The seed is scrambled by a first draw.
static Value state_from_seed(Builder *b, Value seed) {
  const int64_t scrambler = INT64_C(0x02461E293EC8F720), indices[] = {0, 0, 1}, kept[] = {1, 0, 1};
  const Value counter = op_cast(b, op_ensure_shape(b, seed, &SHAPE(2)), DTYPE_UINT64);
  const Value first = join_state(b, op_integers(b, DTYPE_UINT64, &scrambler, 1), counter);
  const Value drawn =
      op_random(b, RANDOM_UNIFORM, DTYPE_UINT64, op_shape_constant(b, &SHAPE(2)), first);
  const Value spread = op_gather(b, drawn, op_integers(b, DTYPE_INT64, indices, 3), (Indexing){0});
  return op_multiply(b, spread, op_integers(b, DTYPE_UINT64, kept, 3));
}

static Value require_philox(Builder *b, Value state, Value algorithm) {
  const Value is_philox = op_or(b, op_binary_number(b, BINARY_EQUAL, algorithm, ALGORITHM_PHILOX),
                                op_binary_number(b, BINARY_EQUAL, algorithm, ALGORITHM_AUTOMATIC));
  return op_require(b, state, is_philox, "The generator's algorithm must be Philox.");
}

// From the `count` inputs that start at `first`: none, a seed, or a key, counter and algorithm.
static Value state_inputs(Translation *t, int32_t first, int32_t count) {
  Builder *b = t->builder;
  if (count == 0) return op_random_state(b);
  const Value *inputs = &t->inputs[first];
  if (count == 1) return state_from_seed(b, inputs[0]);
  const Value counter = op_slice_axis(b, inputs[1], 0, 0, 2, 1);
  return require_philox(b, join_state(b, inputs[0], counter), inputs[2]);
}

static void translate_algorithm(Translation *t) {
  add_output(t, op_integer(t->builder, DTYPE_INT32, ALGORITHM_PHILOX));
}

static void translate_key_counter(Translation *t) {
  const Value state = state_from_seed(t->builder, t->inputs[0]);
  add_output(t, op_slice_axis(t->builder, state, 0, 0, 1, 1));
  add_output(t, op_slice_axis(t->builder, state, 0, 1, 3, 1));
}

static void translate_key_counter_algorithm(Translation *t) {
  translate_key_counter(t);
  translate_algorithm(t);
}

// The variable of a tf.random.Generator holds the two halves of the counter, and then the key.
static void translate_read_and_skip(Translation *t) {
  enum { COUNTERS_PER_ELEMENT = 256 };
  Builder *b = t->builder;
  const Value stored = op_ensure_shape(b, op_read(b, t->inputs[0]), &SHAPE(3));
  const Value state = op_cast(b, require_philox(b, stored, t->inputs[1]), DTYPE_UINT64);
  const Value distance = op_binary_number(
      b, BINARY_MULTIPLY, op_cast(b, t->inputs[2], DTYPE_UINT64), COUNTERS_PER_ELEMENT);
  const Value low = op_add(b, op_pick(b, state, 0, 0), distance);
  const Value carry = op_cast(b, op_less(b, low, distance), DTYPE_UINT64);
  const Value high = op_add(b, op_pick(b, state, 0, 1), carry);
  const Value next = op_stack(b, (const Value[]){low, high, op_pick(b, state, 0, 2)}, 3, 0);
  op_assign(b, t->inputs[0], op_cast(b, next, value_dtype(stored)));
  add_output(t, stored);
}

// Draws ------------------------------------------------------------------------------------------

static void add_draws(Translation *t, DType usual) {
  const Value state = state_inputs(t, 1, t->input_count - 1);
  const DType dtype = attr_dtype(t, "dtype", usual);
  add_output(t, op_random(t->builder, (RandomKind)t->variant, dtype, t->inputs[0], state));
}

static void translate_floats(Translation *t) {
  add_draws(t, DTYPE_FLOAT32);
}

static void translate_bits(Translation *t) {
  add_draws(t, DTYPE_UINT64);
}

static void translate_integers(Translation *t) {
  Builder *b = t->builder;
  const Value lowest = t->inputs[t->input_count - 2], limit = t->inputs[t->input_count - 1];
  builder_check(b, require_rank(value_type(lowest), 0, "The lower bound"));
  builder_check(b, require_rank(value_type(limit), 0, "The upper bound"));
  const Value state = state_inputs(t, 1, t->input_count - 3);
  add_output(t, op_random_integers(b, lowest, limit, t->inputs[0], state));
}

static void translate_variates(Translation *t) {
  Builder *b = t->builder;
  const Value sizes = JOIN_SIZES(b, t->inputs[0], op_shape_of(b, t->inputs[1]));
  const Value parameters = op_broadcast_to(b, t->inputs[1], sizes);
  const Value draws =
      op_random_variates(b, (VariateKind)t->variant, parameters, op_random_state(b));
  const bool counts = text_equal(t->node->op_name, "RandomPoissonV2");
  add_output(
      t, op_cast(b, draws, attr_dtype(t, "dtype", counts ? DTYPE_INT64 : value_dtype(parameters))));
}

// A class whose logit is not finite is never drawn.
static void translate_multinomial(Translation *t) {
  Builder *b = t->builder;
  builder_check(b, require_rank(value_type(t->inputs[0]), 2, "The logits"));
  const Value given = op_cast(b, t->inputs[0], DTYPE_FLOAT64);
  const Value never = op_reduction_identity(b, REDUCE_MAXIMUM, DTYPE_FLOAT64);
  const Value logits = op_select(b, op_unary(b, UNARY_IS_FINITE, given), given, never);
  const Value largest = op_reduce_axis(b, REDUCE_MAXIMUM, logits, 1, true);
  const Value weights = op_exp(b, op_subtract(b, logits, largest));
  const Value bounds = op_scan(b, weights, (ScanParams){.kind = SCAN_SUM, .axis = 1});
  const Value sizes = JOIN_SIZES(b, op_size_of(b, logits, 0), t->inputs[1]);
  const Value state = state_inputs(t, 2, t->input_count - 2);
  const Value draws = op_random(b, RANDOM_UNIFORM, DTYPE_FLOAT64, sizes, state);
  const Value points = op_multiply(b, draws, op_expand(b, op_pick(b, bounds, 1, -1), 1));
  const DType dtype = attr_dtype(t, "output_dtype", DTYPE_INT64);
  add_output(t, op_cast(b, op_search_sorted(b, bounds, points, true), dtype));
}

static void translate_shuffle(Translation *t) {
  Builder *b = t->builder;
  Value x = t->inputs[0];
  if (value_rank(x) > 0) {
    const Value sizes = op_sizes_of(b, x, 0, 1);
    const Value keys = op_random(b, RANDOM_UNIFORM, DTYPE_FLOAT64, sizes, op_random_state(b));
    x = op_gather(b, x, op_top_k(b, keys, op_size_of(b, x, 0)).indices, (Indexing){0});
  }
  add_output(t, x);
}

#define SEEDS .hints = "seed seed2"
#define FLOATS(inputs, kind) translate_floats, inputs, kind, .outputs = "output:dtype=float32"
#define BITS(inputs) translate_bits, inputs, RANDOM_UNIFORM, .outputs = "output:dtype=uint64"
#define CLASSES .outputs = "output:output_dtype=int64"

static const Translator TRANSLATORS[] = {
    {"RandomUniform", FLOATS(1, RANDOM_UNIFORM), SEEDS},
    {"RandomStandardNormal", FLOATS(1, RANDOM_NORMAL), SEEDS},
    {"TruncatedNormal", FLOATS(1, RANDOM_TRUNCATED_NORMAL), SEEDS},
    {"RandomUniformInt", translate_integers, 3, .outputs = "output:@1", SEEDS},
    {"RandomGamma", translate_variates, 2, VARIATE_GAMMA, .outputs = "output:@1", SEEDS},
    {"RandomPoisson", translate_variates, 2, VARIATE_POISSON, .outputs = "output:@1", SEEDS},
    {"RandomPoissonV2", translate_variates, 2, VARIATE_POISSON, .outputs = "output:dtype=int64",
     SEEDS},
    {"Multinomial", translate_multinomial, 2, CLASSES, SEEDS},
    {"RandomShuffle", translate_shuffle, 1, SEEDS},
    {"StatelessRandomUniform", FLOATS(2, RANDOM_UNIFORM)},
    {"StatelessRandomUniformV2", FLOATS(4, RANDOM_UNIFORM)},
    {"StatelessRandomNormal", FLOATS(2, RANDOM_NORMAL)},
    {"StatelessRandomNormalV2", FLOATS(4, RANDOM_NORMAL)},
    {"StatelessTruncatedNormal", FLOATS(2, RANDOM_TRUNCATED_NORMAL)},
    {"StatelessTruncatedNormalV2", FLOATS(4, RANDOM_TRUNCATED_NORMAL)},
    {"StatelessRandomUniformInt", translate_integers, 4, .outputs = "output:@2"},
    {"StatelessRandomUniformIntV2", translate_integers, 6, .outputs = "output:@4"},
    {"StatelessRandomUniformFullInt", BITS(2)},
    {"StatelessRandomUniformFullIntV2", BITS(4)},
    {"StatelessMultinomial", translate_multinomial, 3, CLASSES},
    {"StatelessRandomGetAlg", translate_algorithm, 0, .outputs = "alg:int32"},
    {"StatelessRandomGetKeyCounter", translate_key_counter, 1,
     .outputs = "key:uint64 counter:uint64"},
    {"StatelessRandomGetKeyCounterAlg", translate_key_counter_algorithm, 1,
     .outputs = "key:uint64 counter:uint64 alg:int32"},
    {"RngReadAndSkip", translate_read_and_skip, 3, .outputs = "value:int64"},
};

DEFINE_FAMILY(random, TRANSLATORS);
