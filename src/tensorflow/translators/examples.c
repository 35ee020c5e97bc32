// Parsing tf.Example and tf.SequenceExample records. The ops for each differ mostly in where they
// keep the features' keys.
#include "ops/text/examples.h"
#include "lowering/attributes.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/text/feature_lists.h"
#include "ops/text/spans.h"
#include "tensorflow/translators.h"

static const Attr *list_attr(Translation *t, const char *name, AttrKind kind) {
  static const Attr EMPTY = {.is_list = true};
  const Attr *attr = attr_items(t, name, kind);
  return attr != NULL ? attr : &EMPTY;
}

// The attributes that describe a group of features.
typedef struct {
  const char *sparse, *dense, *ragged, *shapes, *splits;
} GroupNames;

static const GroupNames FEATURES = {"sparse_types", "Tdense", "ragged_value_types", "dense_shapes",
                                    "ragged_split_types"};
static const GroupNames CONTEXT = {"context_sparse_types", "Tcontext_dense",
                                   "context_ragged_value_types", "context_dense_shapes",
                                   "context_ragged_split_types"};
static const GroupNames LISTS = {"feature_list_sparse_types", "feature_list_dense_types",
                                 "feature_list_ragged_value_types", "feature_list_dense_shapes",
                                 "feature_list_ragged_split_types"};

// The keys are those of sparse features, then dense, then ragged.
typedef struct {
  const Attr *sparse, *dense, *ragged, *shapes, *splits;
  SpanList keys;
} Group;

static Group read_group(Translation *t, const GroupNames *names, SpanList keys) {
  const Group group = {
      list_attr(t, names->sparse, ATTR_DTYPE), list_attr(t, names->dense, ATTR_DTYPE),
      list_attr(t, names->ragged, ATTR_DTYPE), list_attr(t, names->shapes, ATTR_SHAPE),
      list_attr(t, names->splits, ATTR_DTYPE), keys};
  if (keys.count != group.sparse->count + group.dense->count + group.ragged->count ||
      keys.count > MAX_NODE_OUTPUTS || group.shapes->count != group.dense->count ||
      group.splits->count != group.ragged->count) {
    builder_fail(t->builder, ERROR_FORMAT, "Its keys, dtypes and shapes do not agree.");
  }
  return group;
}

static Feature feature_at(const Group *group, int64_t i) {
  const Span key = group->keys.items[i];
  const int64_t dense = i - group->sparse->count, ragged = dense - group->dense->count;
  if (dense < 0) return (Feature){key, FEATURE_SPARSE, .dtype = group->sparse->dtypes[i]};
  if (ragged >= 0) return (Feature){key, FEATURE_RAGGED, .dtype = group->ragged->dtypes[ragged]};
  return (Feature){key, FEATURE_DENSE, group->dense->dtypes[dense], group->shapes->shapes[dense]};
}

static void add_keys(Translation *t, SpanList *keys, const Span *more, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    builder_check(t->builder, VECTOR_PUSH(t->scratch, keys, more[i]));
  }
}

static SpanList key_inputs(Translation *t, int64_t begin, int64_t end) {
  SpanList keys = {0};
  for (int32_t i = (int32_t)begin; i < end && i < t->input_count; i++) {
    builder_check(t->builder, require_strings(value_type(t->inputs[i])));
    const Tensor *more = constant_input(t, i);
    if (more != NULL) add_keys(t, &keys, more->strings, tensor_count(more));
  }
  return keys;
}

static SpanList key_attrs(Translation *t, const char *sparse, const char *dense) {
  const Attr *attrs[] = {list_attr(t, sparse, ATTR_STRING), list_attr(t, dense, ATTR_STRING)};
  SpanList keys = {0};
  for (size_t i = 0; i < COUNT_OF(attrs); i++)
    add_keys(t, &keys, attrs[i]->strings, attrs[i]->count);
  return keys;
}

// The outputs for one record have no batch axis.
static bool is_single(const Translation *t) {
  return value_rank(t->inputs[0]) == 0;
}

static Value records_input(Translation *t) {
  return is_single(t) ? op_expand(t->builder, t->inputs[0], 0) : t->inputs[0];
}

// The core ops give each feature's outputs together, and TensorFlow groups them by their role.
// The first two of these give the results that follow those that they added.

static const Value *add_sparse(Translation *t, const Value *results, int64_t count) {
  for (int32_t role = 0; role < 3; role++) {
    for (int64_t i = 0; i < count; i++) {
      const Value x = results[3 * i + role];
      const bool is_cut = is_single(t) && role != 1;
      add_output(t, is_cut ? op_slice_axis(t->builder, x, role == 0, 1, INT64_MAX, 1) : x);
    }
  }
  return results + 3 * count;
}

static const Value *add_dense(Translation *t, const Value *results, int64_t count, int32_t roles) {
  for (int32_t role = 0; role < roles; role++) {
    for (int64_t i = 0; i < count; i++) {
      const Value x = results[roles * i + role];
      add_output(t, is_single(t) ? op_squeeze(t->builder, x, 0) : x);
    }
  }
  return results + roles * count;
}

static void add_ragged(Translation *t, const Value *results, const Attr *splits, int32_t roles) {
  for (int32_t role = 0; role < roles; role++) {
    for (int64_t i = 0; i < splits->count; i++) {
      const Value x = results[roles * i + role];
      add_output(t, role == 0 ? x : op_cast(t->builder, x, splits->dtypes[i]));
    }
  }
}

// The defaults of the dense features are the inputs from `first_default` on.
static void add_features(Translation *t, const GroupNames *names, SpanList keys,
                         int64_t first_default) {
  Builder *b = t->builder;
  const Group group = read_group(t, names, keys);
  if (first_default + group.dense->count > t->input_count) {
    builder_fail(b, ERROR_FORMAT, "It must have a default for each dense feature.");
  }
  if (!builder_ok(b) || keys.count == 0) return;
  Feature *features = BUILDER_NEW(b, Feature, keys.count);
  Value *defaults = BUILDER_NEW(b, Value, keys.count);
  Value *results = BUILDER_NEW(b, Value, 3 * keys.count);
  const Value records = records_input(t);
  for (int64_t i = 0; i < keys.count && builder_ok(b); i++) {
    features[i] = feature_at(&group, i);
    defaults[i] = features[i].kind == FEATURE_DENSE ? t->inputs[first_default++] : records;
  }
  if (!builder_ok(b)) return;
  const ExampleParams params = {features, (int32_t)keys.count, .reads_context = names == &CONTEXT};
  op_parse_examples(b, records, params, defaults, results);
  const Value *rest = add_sparse(t, results, group.sparse->count);
  add_ragged(t, add_dense(t, rest, group.dense->count, 1), group.splits, 2);
}

// The keys are in the inputs after the records and their names.
static void translate_parse(Translation *t) {
  const int64_t defaults = list_attr(t, "Tdense", ATTR_DTYPE)->count;
  const int64_t first_default = defaults < t->input_count ? t->input_count - defaults : 2;
  add_features(t, &FEATURES, key_inputs(t, 2, first_default), first_default);
}

static void translate_parse_single(Translation *t) {
  add_features(t, &FEATURES, key_attrs(t, "sparse_keys", "dense_keys"), 1);
}

// Sequences --------------------------------------------------------------------------------------

static bool has_key(const SpanList *keys, Span key) {
  for (int64_t i = 0; i < keys->count; i++) {
    if (bytes_equal(keys->items[i], key)) return true;
  }
  return false;
}

// `optional` has the keys of the dense lists that a record may lack.
static void add_lists(Translation *t, SpanList keys, SpanList optional) {
  Builder *b = t->builder;
  const Group group = read_group(t, &LISTS, keys);
  if (!builder_ok(b) || keys.count == 0) return;
  FeatureList *lists = BUILDER_NEW(b, FeatureList, keys.count);
  Value *results = BUILDER_NEW(b, Value, 3 * keys.count);
  if (!builder_ok(b)) return;
  for (int64_t i = 0; i < keys.count; i++) {
    const Feature feature = feature_at(&group, i);
    lists[i] =
        (FeatureList){feature, feature.kind == FEATURE_DENSE && !has_key(&optional, feature.key)};
  }
  op_parse_feature_lists(b, records_input(t), (FeatureListParams){lists, (int32_t)keys.count},
                         results);
  const Value *rest = add_sparse(t, results, group.sparse->count);
  add_ragged(t, add_dense(t, rest, group.dense->count, 2), group.splits, 3);
}

static void translate_sequences(Translation *t) {
  const Attr *listed = list_attr(t, "feature_list_dense_missing_assumed_empty", ATTR_STRING);
  SpanList optional = {0};
  add_keys(t, &optional, listed->strings, listed->count);
  add_features(t, &CONTEXT, key_attrs(t, "context_sparse_keys", "context_dense_keys"), 2);
  add_lists(t, key_attrs(t, "feature_list_sparse_keys", "feature_list_dense_keys"), optional);
}

static void translate_sequences_v2(Translation *t) {
  enum { CONTEXT_KEYS = 2, LIST_KEYS = 5, DENSE_LIST_KEYS, ARE_OPTIONAL = 8, DEFAULTS };
  const SpanList dense = key_inputs(t, DENSE_LIST_KEYS, DENSE_LIST_KEYS + 1);
  const Tensor *flags = constant_input(t, ARE_OPTIONAL);
  if (flags != NULL && tensor_count(flags) != dense.count) {
    builder_fail(t->builder, ERROR_FORMAT,
                 "It must say of each dense list whether it is required.");
  }
  SpanList optional = {0};
  for (int64_t i = 0; i < dense.count && builder_ok(t->builder); i++) {
    if (flags->dtype == DTYPE_BOOL && flags->u8[i]) add_keys(t, &optional, &dense.items[i], 1);
  }
  add_features(t, &CONTEXT, key_inputs(t, CONTEXT_KEYS, LIST_KEYS), DEFAULTS);
  add_lists(t, key_inputs(t, LIST_KEYS, ARE_OPTIONAL), optional);
}

// Each key is an input of its own.
static void translate_single_sequence(Translation *t) {
  enum { OPTIONAL_KEYS = 1, CONTEXT_KEYS };
  const int64_t list_keys = CONTEXT_KEYS + list_attr(t, CONTEXT.sparse, ATTR_DTYPE)->count +
                            list_attr(t, CONTEXT.dense, ATTR_DTYPE)->count;
  const int64_t defaults = list_keys + list_attr(t, LISTS.sparse, ATTR_DTYPE)->count +
                           list_attr(t, LISTS.dense, ATTR_DTYPE)->count;
  add_features(t, &CONTEXT, key_inputs(t, CONTEXT_KEYS, list_keys), defaults);
  add_lists(t, key_inputs(t, list_keys, defaults), key_inputs(t, OPTIONAL_KEYS, CONTEXT_KEYS));
}

#define SPARSE(prefix, count)                                                                      \
  prefix "sparse_indices:int64*" count " " prefix "sparse_values:" prefix "sparse_types*0 " prefix \
         "sparse_shapes:int64*" count " "
#define OUTPUTS(count) SPARSE("", count) "dense_values:Tdense"
#define CONTEXT_OUTPUTS                                                                            \
  SPARSE("context_", "Ncontext_sparse") "context_dense_values:Tcontext_dense*0 "
#define LIST_OUTPUTS                                                                               \
  SPARSE("feature_list_", "Nfeature_list_sparse")                                                  \
  "feature_list_dense_values:feature_list_dense_types*0"
#define LIST_LENGTHS " feature_list_dense_lengths:int64*Nfeature_list_dense"
#define SEQUENCE                                                                                   \
  .is_variadic = true,                                                                             \
  .hints = "Ncontext_sparse Ncontext_dense Nfeature_list_sparse Nfeature_list_dense"

static const Translator TRANSLATORS[] = {
    {"ParseExample", translate_parse, 2, .is_variadic = true, .outputs = OUTPUTS("Nsparse"),
     .hints = "Nsparse Ndense"},
    {"ParseExampleV2", translate_parse, 5, .is_variadic = true,
     .outputs = OUTPUTS("num_sparse") " ragged_values:ragged_value_types"
                                      " ragged_row_splits:ragged_split_types",
     .hints = "num_sparse"},
    {"ParseSingleExample", translate_parse_single, 1, .is_variadic = true,
     .outputs = OUTPUTS("num_sparse"), .hints = "num_sparse"},
    {"ParseSequenceExample", translate_sequences, 2, SEQUENCE,
     .outputs = CONTEXT_OUTPUTS LIST_OUTPUTS LIST_LENGTHS},
    {"ParseSequenceExampleV2", translate_sequences_v2, 9, SEQUENCE,
     .outputs = CONTEXT_OUTPUTS
     "context_ragged_values:context_ragged_value_types*0 "
     "context_ragged_row_splits:context_ragged_split_types*0 " LIST_OUTPUTS LIST_LENGTHS
     " feature_list_ragged_values:feature_list_ragged_value_types*0"
     " feature_list_ragged_outer_splits:feature_list_ragged_split_types*0"
     " feature_list_ragged_inner_splits:feature_list_ragged_split_types*0"},
    {"ParseSingleSequenceExample", translate_single_sequence, 3, SEQUENCE,
     .outputs = CONTEXT_OUTPUTS LIST_OUTPUTS},
};

DEFINE_FAMILY(examples, TRANSLATORS);
