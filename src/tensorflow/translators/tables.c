// Lookup tables, and the vocabulary files that fill them.
#include "lowering/attributes.h"
#include "lowering/lower.h"
#include "ops/array/shapes.h"
#include "ops/state/state.h"
#include "ops/state/table.h"
#include "ops/state/vocabulary.h"
#include "tensorflow/translators.h"

static void translate_table(Translation *t) {
  const Binding *keys = node_binding(t, "/keys"), *values = node_binding(t, "/values");
  Shape shape = attr_shape(t, "value_shape");
  if (shape.rank == UNKNOWN || t->variant == TABLE_FIXED) shape = SCALAR_SHAPE;
  const bool has_plain_keys = t->input_count == 0 || tensor_count(value_type(t->inputs[0])) == 1;
  if (keys == NULL || values == NULL || !shape_is_known(&shape) || !has_plain_keys) {
    builder_fail(t->builder, ERROR_UNSUPPORTED,
                 "The dtype or shape of its keys or values is not supported.");
    return;
  }
  builder_check(t->builder, tensor_check_size(DTYPE_COMPLEX128, &shape));
  Handle table = {{keys->variable, values->variable},
                  .table_kind = (TableKind)t->variant,
                  .value_shape = shape};
  for (int32_t i = 0; i < t->input_count && i < (int32_t)COUNT_OF(table.marks); i++) {
    const Tensor *key = value_constant(t->inputs[i]);
    if (key == NULL || tensor_count(key) != 1) break;
    const Span bytes = element_bytes(key, 0);
    uint8_t *copy = BUILDER_NEW(t->builder, uint8_t, (int64_t)bytes.size);
    if (copy != NULL && bytes.size > 0) memcpy(copy, bytes.data, bytes.size);
    table.marks[table.mark_count++] = (Span){copy, bytes.size};
  }
  add_output(t, op_handle(t->builder, &table));
}

// Input 0, as the constant that names a table.
static Value table_input(Translation *t) {
  constant_input(t, 0);
  return t->inputs[0];
}

static void translate_find(Translation *t) {
  add_output(t, op_table_find(t->builder, table_input(t), t->inputs[1], t->inputs[2]));
}

static void translate_fill(Translation *t) {
  op_table_fill(t->builder, table_input(t), t->inputs[1], t->inputs[2]);
}

static void translate_insert(Translation *t) {
  op_table_insert(t->builder, table_input(t), t->inputs[1], t->inputs[2]);
}

static void translate_remove(Translation *t) {
  op_table_remove(t->builder, table_input(t), t->inputs[1]);
}

static void translate_export(Translation *t) {
  Value *results = add_outputs(t, 2);
  if (results != NULL) op_table_export(t->builder, table_input(t), results);
}

static void translate_size(Translation *t) {
  add_output(t, op_table_size(t->builder, table_input(t)));
}

// The text of the asset that input 1 names. No path is opened: loading bound each asset to a slot.
static Value asset_input(Translation *t) {
  Builder *b = t->builder;
  const Tensor *path = constant_input(t, 1);
  if (path == NULL || path->dtype != DTYPE_STRING || tensor_count(path) != 1) {
    return builder_fail(b, ERROR_ARGUMENT, "The file's name must be one string.");
  }
  const Span whole = path->strings[0];
  size_t start = whole.size;
  while (start > 0 && whole.data[start - 1] != '/' && whole.data[start - 1] != '\\') start--;
  const char *name = arena_text(t->scratch, whole);
  const char *slot = name != NULL ? arena_format(t->scratch, "asset:%s", name + start) : NULL;
  if (slot == NULL) builder_check(b, fail_memory());
  const Binding *asset = slot != NULL ? source_find_binding(t->lowering->source, slot) : NULL;
  if (asset != NULL) return op_read_variable(b, asset->variable);
  return builder_fail(b, ERROR_FILE, "The file `%.*s` is not in the model's `assets` folder.",
                      BYTES_SHOWN(whole));
}

static void translate_fill_from_file(Translation *t) {
  static const char *const COLUMNS[] = {"key_index", "value_index"};
  Builder *b = t->builder;
  const Handle *table = tensor_handle(value_type(table_input(t)));
  const Span delimiter = attr_string(t, "delimiter", "\t");
  if (table == NULL || table->table_kind == NOT_A_TABLE || delimiter.size != 1) {
    builder_fail(b, ERROR_ARGUMENT, "It needs a table, and a `delimiter` of one byte.");
    return;
  }
  const Value text = asset_input(t);
  Value contents[2];
  for (int32_t i = 0; i < 2; i++) {
    const VocabularyParams params = {variable_description(table->variables[i]).dtype,
                                     attr_int(t, COLUMNS[i], 0), attr_int(t, "vocab_size", -1),
                                     attr_int(t, "offset", 0), delimiter.data[0]};
    contents[i] = op_vocabulary_column(b, text, params);
  }
  op_table_fill(b, t->inputs[0], contents[0], contents[1]);
}

#define BOTH_VERSIONS(op, ...)                                                                     \
  {op, __VA_ARGS__}, {                                                                             \
    op "V2", __VA_ARGS__                                                                           \
  }
#define TABLE                                                                                      \
  .outputs = "table_handle:resource",                                                              \
  .hints = "container shared_name use_node_name_sharing initial_num_buckets max_load_factor"
#define CHANGES ANY_RANK, .outputs = ""

static const Translator TRANSLATORS[] = {
    BOTH_VERSIONS("HashTable", translate_table, 0, TABLE_FIXED, TABLE),
    BOTH_VERSIONS("MutableHashTable", translate_table, 0, TABLE_MUTABLE, TABLE),
    BOTH_VERSIONS("MutableHashTableOfTensors", translate_table, 0, TABLE_MUTABLE, TABLE),
    BOTH_VERSIONS("MutableDenseHashTable", translate_table, 1, TABLE_DENSE, true, TABLE),
    BOTH_VERSIONS("LookupTableFind", translate_find, 3, ANY_RANK, .outputs = "values:@2"),
    BOTH_VERSIONS("LookupTableSize", translate_size, 1, .outputs = "size:int64"),
    BOTH_VERSIONS("LookupTableExport", translate_export, 1, .outputs = "keys:Tkeys values:Tvalues"),
    BOTH_VERSIONS("LookupTableImport", translate_fill, 3, CHANGES),
    BOTH_VERSIONS("LookupTableInsert", translate_insert, 3, CHANGES),
    {"LookupTableRemoveV2", translate_remove, 2, CHANGES},
    BOTH_VERSIONS("InitializeTable", translate_fill, 3, CHANGES),
    BOTH_VERSIONS("InitializeTableFromTextFile", translate_fill_from_file, 2, CHANGES),
};

DEFINE_FAMILY(tables, TRANSLATORS);
