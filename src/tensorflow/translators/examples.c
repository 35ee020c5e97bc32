// Parsing tf.Example records. The three ops differ only in where they keep the features' keys.
#include "ops/text/examples.h"
#include "lowering/attributes.h"
#include "ops/array/shapes.h"
#include "ops/array/slice.h"
#include "ops/core/basic.h"
#include "ops/text/spans.h"
#include "tensorflow/translators.h"

static const Attr *list_attr(Translation *t, const char *name, AttrKind kind) {
  static const Attr EMPTY = {.is_list = true};
  const Attr *attr = attr_items(t, name, kind);
  return attr != NULL ? attr : &EMPTY;
}

typedef struct {
  const Attr *sparse, *dense, *ragged, *shapes, *splits;
  int32_t count;
} Layout;

static Layout read_layout(Translation *t, int64_t key_count, int32_t first_default) {
  Layout layout = {
      list_attr(t, "sparse_types", ATTR_DTYPE),       list_attr(t, "Tdense", ATTR_DTYPE),
      list_attr(t, "ragged_value_types", ATTR_DTYPE), list_attr(t, "dense_shapes", ATTR_SHAPE),
      list_attr(t, "ragged_split_types", ATTR_DTYPE), (int32_t)key_count};
  if (key_count != layout.sparse->count + layout.dense->count + layout.ragged->count ||
      key_count > MAX_NODE_OUTPUTS || layout.shapes->count != layout.dense->count ||
      layout.splits->count != layout.ragged->count ||
      t->input_count - first_default != layout.dense->count) {
    builder_fail(t->builder, ERROR_FORMAT, "Its keys, dtypes, shapes and defaults do not agree.");
  }
  return layout;
}

static Feature feature_at(const Layout *layout, int64_t i, Span key) {
  const int64_t dense = i - layout->sparse->count, ragged = dense - layout->dense->count;
  if (dense < 0) return (Feature){key, FEATURE_SPARSE, .dtype = layout->sparse->dtypes[i]};
  if (ragged >= 0) return (Feature){key, FEATURE_RAGGED, .dtype = layout->ragged->dtypes[ragged]};
  return (Feature){key, FEATURE_DENSE, layout->dense->dtypes[dense], layout->shapes->shapes[dense]};
}

// The outputs are grouped by their role. Those for one record have no batch axis.
static void add_results(Translation *t, const Layout *layout, const Value *results) {
  Builder *b = t->builder;
  const bool is_single = value_rank(t->inputs[0]) == 0;
  for (int32_t role = 0; role < 3; role++) {
    for (int64_t i = 0; i < layout->sparse->count; i++) {
      const Value x = results[3 * i + role];
      add_output(t, is_single && role != 1 ? op_slice_axis(b, x, role == 0, 1, 2, 1) : x);
    }
  }
  results += 3 * layout->sparse->count;
  for (int64_t i = 0; i < layout->dense->count; i++, results++) {
    add_output(t, is_single ? op_squeeze(b, *results, 0) : *results);
  }
  for (int64_t i = 0; i < layout->ragged->count; i++) add_output(t, results[2 * i]);
  for (int64_t i = 0; i < layout->ragged->count; i++) {
    add_output(t, op_cast(b, results[2 * i + 1], layout->splits->dtypes[i]));
  }
}

// The keys are those of sparse features, then dense, then ragged.
static void add_parse(Translation *t, const SpanList *keys, int32_t first_default) {
  Builder *b = t->builder;
  const Layout layout = read_layout(t, keys->count, first_default);
  if (!builder_ok(b)) return;
  Feature *features = BUILDER_NEW(b, Feature, layout.count);
  Value *defaults = BUILDER_NEW(b, Value, layout.count);
  Value *results = BUILDER_NEW(b, Value, 3 * keys->count);
  const Value records =
      value_rank(t->inputs[0]) == 0 ? op_expand(b, t->inputs[0], 0) : t->inputs[0];
  for (int32_t i = 0; i < layout.count && builder_ok(b); i++) {
    features[i] = feature_at(&layout, i, keys->items[i]);
    defaults[i] = features[i].kind == FEATURE_DENSE ? t->inputs[first_default++] : records;
  }
  if (!builder_ok(b)) return;
  op_parse_examples(b, records, (ExampleParams){features, layout.count}, defaults, results);
  add_results(t, &layout, results);
}

static void add_keys(Translation *t, SpanList *keys, const Span *more, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    builder_check(t->builder, VECTOR_PUSH(t->scratch, keys, more[i]));
  }
}

// The keys are in the inputs after the records and their names.
static void parse_with_key_inputs(Translation *t, int32_t first_default) {
  SpanList keys = {0};
  for (int32_t i = 2; i < first_default; i++) {
    builder_check(t->builder, require_strings(value_type(t->inputs[i])));
    const Tensor *more = constant_input(t, i);
    if (more != NULL) add_keys(t, &keys, more->strings, tensor_count(more));
  }
  add_parse(t, &keys, first_default);
}

static void translate_parse(Translation *t) {
  const int64_t defaults = list_attr(t, "Tdense", ATTR_DTYPE)->count;
  parse_with_key_inputs(t, defaults < t->input_count ? t->input_count - (int32_t)defaults : 2);
}

static void translate_parse_single(Translation *t) {
  const Attr *sparse = list_attr(t, "sparse_keys", ATTR_STRING);
  const Attr *dense = list_attr(t, "dense_keys", ATTR_STRING);
  SpanList keys = {0};
  add_keys(t, &keys, sparse->strings, sparse->count);
  add_keys(t, &keys, dense->strings, dense->count);
  add_parse(t, &keys, 1);
}

#define OUTPUTS(count)                                                                             \
  "sparse_indices:int64*" count " sparse_values:sparse_types sparse_shapes:int64*" count           \
  " dense_values:Tdense"

static const Translator TRANSLATORS[] = {
    {"ParseExample", translate_parse, 2, .is_variadic = true, .outputs = OUTPUTS("Nsparse"),
     .hints = "Nsparse Ndense"},
    {"ParseExampleV2", translate_parse, 5, .is_variadic = true,
     .outputs = OUTPUTS("num_sparse") " ragged_values:ragged_value_types"
                                      " ragged_row_splits:ragged_split_types",
     .hints = "num_sparse"},
    {"ParseSingleExample", translate_parse_single, 1, .is_variadic = true,
     .outputs = OUTPUTS("num_sparse"), .hints = "num_sparse"},
};

DEFINE_FAMILY(examples, TRANSLATORS);
