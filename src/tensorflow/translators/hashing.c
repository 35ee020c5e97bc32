// Hashing strings into buckets, and crossing features.
#include "ops/text/hashing.h"
#include "lowering/attributes.h"
#include "ops/array/movement.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/text/spans.h"
#include "tensorflow/translators.h"

static void read_key(Translation *t, Integers key, HashParams *params) {
  if (key.count != 2) builder_fail(t->builder, ERROR_ARGUMENT, "A key must be two integers.");
  for (int64_t i = 0; i < 2 && builder_ok(t->builder); i++) params->key[i] = (uint64_t)key.items[i];
}

static void translate_hash(Translation *t) {
  Builder *b = t->builder;
  HashParams params = {(HashKind)t->variant, .buckets = attr_int(t, "num_buckets", 0)};
  if (params.buckets < 1) builder_fail(b, ERROR_ARGUMENT, "There must be at least one bucket.");
  if (params.kind == HASH_SIP) read_key(t, attr_ints(t, "key"), &params);
  builder_check(b, require_strings(value_type(t->inputs[0])));
  add_output(t, op_hash(b, t->inputs[0], params));
}

// The inputs are the indices of each sparse column, their values, their shapes, and dense columns.
// With `hashing`, each feature is hashed before it is crossed.
static void add_cross(Translation *t, int32_t input_count, CrossParams params,
                      const HashParams *hashing) {
  Builder *b = t->builder;
  const int64_t sparse = attr_int(t, "N", 0);
  if (sparse < 0 || sparse > input_count / 3 || input_count == 0) {
    builder_fail(b, ERROR_ARGUMENT, "It needs columns, and three inputs for each sparse one.");
    return;
  }
  const int32_t count = input_count - 2 * (int32_t)sparse;
  const Value *in = t->inputs;
  const Value rows = sparse > 0 ? op_pick(b, in[2 * sparse], 0, 0) : op_size_of(b, in[0], 0);
  Value *columns = BUILDER_NEW(b, Value, 2 * (int64_t)count), *results = add_outputs(t, 3);
  for (int64_t i = 0; i < count && builder_ok(b); i++) {
    Value *column = columns + 2 * i;
    if (i < sparse) {
      column[0] = op_pick(b, in[i], 1, 0);
      column[1] = in[sparse + i];
    } else {
      op_dense_column(b, in[2 * sparse + i], rows, column);
    }
    if (hashing == NULL) continue;
    // TensorFlow takes a dense integer as its own fingerprint.
    const bool is_dense_integer = i >= sparse && value_dtype(column[1]) == DTYPE_INT64;
    if (!is_dense_integer || hashing->kind == HASH_SIP) column[1] = op_hash(b, column[1], *hashing);
  }
  if (builder_ok(b)) op_cross(b, rows, columns, count, params, results);
}

static void translate_cross(Translation *t) {
  const CrossParams params = {.is_hashed = attr_bool(t, "hashed_output", false),
                              .buckets = attr_int(t, "num_buckets", 0),
                              .key = (uint64_t)attr_int(t, "hash_key", 0),
                              .separator = bytes_of("_X_")};
  add_cross(t, t->input_count, params, NULL);
}

static void translate_cross_v2(Translation *t) {
  const Tensor *separator = constant_input(t, t->input_count - 1);
  if (separator == NULL) return;
  if (separator->dtype != DTYPE_STRING || tensor_count(separator) != 1) {
    builder_fail(t->builder, ERROR_ARGUMENT, "The separator must be one string.");
    return;
  }
  add_cross(t, t->input_count - 1, (CrossParams){.separator = separator->strings[0]}, NULL);
}

// After the columns come the number of buckets, whether the hash is strong, and its key.
static void translate_cross_hashed(Translation *t) {
  const int32_t count = t->input_count - 3;
  const Tensor *is_strong = constant_input(t, count + 1);
  if (is_strong == NULL ||
      !builder_check(t->builder, require_one_element(is_strong, DTYPE_BOOL, "`strong_hash`"))) {
    return;
  }
  HashParams hashing = {.kind = is_strong->u8[0] ? HASH_SIP : HASH_FINGERPRINT};
  read_key(t, integers_input(t, count + 2), &hashing);
  const CrossParams params = {true, .buckets = integer_input(t, count), .has_no_key = true};
  add_cross(t, count, params, &hashing);
}

#define HASH(kind) translate_hash, 1, kind, ANY_RANK, .outputs = "output:int64"
#define SPARSE_OUTPUTS(values) "output_indices:int64 output_values:" values " output_shape:int64"
#define CROSS(values) .is_variadic = true, .outputs = SPARSE_OUTPUTS(values)

static const Translator TRANSLATORS[] = {
    {"StringToHashBucket", HASH(HASH_MURMUR)},
    {"StringToHashBucketFast", HASH(HASH_FINGERPRINT)},
    {"StringToHashBucketStrong", HASH(HASH_SIP)},
    {"SparseCross", translate_cross, 1, CROSS("out_type=string")},
    {"SparseCrossV2", translate_cross_v2, 2, CROSS("string")},
    {"SparseCrossHashed", translate_cross_hashed, 4, CROSS("int64")},
};

DEFINE_FAMILY(hashing, TRANSLATORS);
