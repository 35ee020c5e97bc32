#include "ops/table.h"

#include "base/host.h"
#include "base/memory.h"
#include "ops/state.h"

#define TABLE_OP .value_inputs = INPUT_BIT(0), .any_rank = true, .takes_objects = true

enum { KEYS, VALUES };

// In the units of host_check_interrupt().
enum { WORK_PER_KEY = 20 };

static Span key_at(const Tensor *keys, int64_t index) {
  const size_t size = dtype_size(keys->dtype);
  return dtype_holds_bytes(keys->dtype) ? keys->strings[index]
                                        : (Span){keys->bytes + (size_t)index * size, size};
}

// The place of each key, kept with the keys until they change.
typedef struct {
  Attachment attachment;
  Span extent; // Of the keys, which may be a view.
  Arena arena;
  Map places;
} KeyIndex;

static void destroy_index(Attachment *attachment) {
  KeyIndex *index = (KeyIndex *)attachment;
  arena_free(&index->arena);
  memory_free(index);
}

static Status fill_index(const Tensor *keys, KeyIndex *index) {
  const int64_t count = tensor_count(keys);
  for (int64_t i = 0; i < count; i++) {
    TRY(map_put(&index->arena, &index->places, key_at(keys, i), i));
    TRY(host_check_interrupt(WORK_PER_KEY));
  }
  return OK;
}

static Status find_index(const Tensor *keys, const Map **places) {
  const Span extent = {keys->bytes, tensor_byte_size(keys)};
  const Span name = {(const uint8_t *)&extent, sizeof extent};
  KeyIndex *index = (KeyIndex *)buffer_find(keys->buffer, destroy_index, name);
  if (index == NULL) {
    TRY_ALLOC(index = NEW(KeyIndex, 1));
    index->extent = extent;
    index->attachment =
        (Attachment){destroy_index, .key = {(const uint8_t *)&index->extent, sizeof extent}};
    Status status = fill_index(keys, index);
    if (status != OK) {
      destroy_index(&index->attachment);
      return status;
    }
    buffer_attach(keys->buffer, &index->attachment);
  }
  *places = &index->places;
  return OK;
}

// The description of the values for keys of some shape.
static Status describe_values(const Handle *table, const Shape *keys, Tensor *values) {
  *values = tensor_description(variable_description(table->variables[VALUES]).dtype, keys);
  for (int32_t i = 0; i < table->value_shape.rank && keys->rank != UNKNOWN; i++) {
    TRY(shape_append(&values->shape, table->value_shape.dims[i]));
  }
  return OK;
}

static Status check_operands(const Call *call) {
  const Handle *table = tensor_handle(&call->inputs[0]);
  if (table == NULL || table->table_kind == NOT_A_TABLE) {
    return fail(ERROR_DTYPE, "The first input must be a table.");
  }
  for (int32_t i = 1; i < call->input_count; i++) {
    const Tensor held = variable_description(table->variables[i - 1]);
    TRY(require_same_dtype(&held, &call->inputs[i]));
  }
  return OK;
}

static Status check_counts(const Handle *table, const Tensor *keys, const Tensor *values) {
  if (size_multiply(tensor_count(keys), shape_count(&table->value_shape)) == tensor_count(values)) {
    return OK;
  }
  return fail(ERROR_SHAPE, "A table's keys, of shape %s, do not go with values of shape %s.",
              shape_text(&keys->shape).text, shape_text(&values->shape).text);
}

static Status describe_contents(const Handle *table, int64_t count, Tensor contents[2]) {
  const DType dtype = variable_description(table->variables[KEYS]).dtype;
  contents[KEYS] = tensor_description(dtype, &SHAPE(count));
  return describe_values(table, &SHAPE(count), &contents[VALUES]);
}

// The caller releases the contents, however this ends.
static Status read_contents(const Handle *table, Tensor contents[2]) {
  const bool is_filled = variable_has_value(table->variables[KEYS]);
  if (!is_filled && table->table_kind == TABLE_FIXED) {
    return fail(ERROR_UNAVAILABLE, "The table has not been filled. Run its initializer first.");
  }
  TRY(describe_contents(table, 0, contents));
  for (int32_t i = KEYS; i <= VALUES; i++) {
    TRY(is_filled ? variable_read(table->variables[i], &contents[i])
                  : tensor_allocate(&contents[i]));
  }
  return check_counts(table, &contents[KEYS], &contents[VALUES]);
}

static Status with_contents(const Call *call, Status (*use)(const Call *, const Tensor[2])) {
  Tensor contents[2] = {{0}};
  Status status = read_contents(tensor_handle(&call->inputs[0]), contents);
  if (status == OK) status = use(call, contents);
  tensors_release(contents, 2);
  return status;
}

static size_t value_bytes(const Handle *table, const Tensor *values) {
  return (size_t)shape_count(&table->value_shape) * dtype_size(values->dtype);
}

static Status infer_find(const Call *call) {
  TRY(check_operands(call));
  return describe_values(tensor_handle(&call->inputs[0]), &call->inputs[1].shape, call->outputs);
}

static Status find_in(const Call *call, const Tensor contents[2]) {
  const Tensor *keys = &call->inputs[1], *fallback = &call->inputs[2];
  Tensor *found = &call->outputs[0];
  const size_t size = value_bytes(tensor_handle(&call->inputs[0]), found);
  const bool has_one_fallback = tensor_byte_size(fallback) == size;
  if (!has_one_fallback && tensor_count(fallback) != tensor_count(found)) {
    return fail(ERROR_SHAPE, "The default must be one value, or one for each key.");
  }
  const Map *places = NULL;
  TRY(find_index(&contents[KEYS], &places));
  for (int64_t i = tensor_count(keys) - 1; i >= 0; i--) {
    const int64_t place = map_get(places, key_at(keys, i));
    const uint8_t *value = place != NOT_FOUND ? contents[VALUES].bytes + (size_t)place * size
                           : has_one_fallback ? fallback->bytes
                                              : fallback->bytes + (size_t)i * size;
    memcpy(found->bytes + (size_t)i * size, value, size);
  }
  return tensor_own_strings(found);
}

static Status run_find(const Call *call) {
  return with_contents(call, find_in);
}

static const Op OP_TABLE_FIND = {
    .name = "table_find", .infer = infer_find, .run = run_find, TABLE_OP, .varies = true};

Value op_table_find(Builder *b, Value table, Value keys, Value fallback) {
  return emit(b, &(NodeSpec){.op = &OP_TABLE_FIND, INPUTS(table, keys, fallback)});
}

// A table's next contents, as pointers into its old ones and into the operands.
typedef struct {
  const uint8_t *key, *value; // No value for a key that was removed.
} Entry;

typedef struct {
  const Handle *table;
  Arena *arena;
  Map places;
  VECTOR(Entry) entries;
} Draft;

static bool is_same_value(const Tensor *values, const uint8_t *a, const uint8_t *b) {
  if (dtype_holds_bytes(values->dtype)) return bytes_equal(*(const Span *)a, *(const Span *)b);
  return memcmp(a, b, dtype_size(values->dtype)) == 0;
}

static Status draft_put(Draft *draft, const Tensor *keys, const Tensor *values) {
  if (values != NULL) TRY(check_counts(draft->table, keys, values));
  const size_t size = values != NULL ? value_bytes(draft->table, values) : 0;
  for (int64_t i = 0, count = tensor_count(keys); i < count; i++) {
    const Entry entry = {keys->bytes + (size_t)i * dtype_size(keys->dtype),
                         values != NULL ? values->bytes + (size_t)i * size : NULL};
    const int64_t place = map_get(&draft->places, key_at(keys, i));
    TRY(host_check_interrupt(WORK_PER_KEY));
    if (place == NOT_FOUND) {
      TRY(map_put(draft->arena, &draft->places, key_at(keys, i), draft->entries.count));
      TRY(VECTOR_PUSH(draft->arena, &draft->entries, entry));
    } else if (draft->table->table_kind != TABLE_FIXED || values == NULL) {
      draft->entries.items[place] = entry;
    } else if (!is_same_value(values, entry.value, draft->entries.items[place].value)) {
      return fail(ERROR_ARGUMENT, "Key number %lld repeats an earlier one, with another value.",
                  (long long)i + 1);
    }
  }
  return OK;
}

static Status draft_write(const Draft *draft, Tensor contents[2]) {
  int64_t count = 0;
  for (int64_t i = 0; i < draft->entries.count; i++) count += draft->entries.items[i].value != NULL;
  TRY(describe_contents(draft->table, count, contents));
  for (int32_t i = KEYS; i <= VALUES; i++) TRY(tensor_allocate(&contents[i]));
  const size_t key_size = dtype_size(contents[KEYS].dtype);
  const size_t value_size = value_bytes(draft->table, &contents[VALUES]);
  for (size_t i = 0, next = 0; i < (size_t)draft->entries.count; i++) {
    const Entry entry = draft->entries.items[i];
    if (entry.value == NULL) continue;
    memcpy(contents[KEYS].bytes + next * key_size, entry.key, key_size);
    memcpy(contents[VALUES].bytes + next++ * value_size, entry.value, value_size);
  }
  for (int32_t i = KEYS; i <= VALUES; i++) TRY(tensor_own_strings(&contents[i]));
  for (int32_t i = KEYS; i <= VALUES; i++) {
    TRY(variable_assign(draft->table->variables[i], &contents[i]));
  }
  return OK;
}

// `old` is NULL to start from nothing. With no values among the inputs, the keys are removed.
static Status change(const Call *call, const Tensor old[2]) {
  Draft draft = {.table = tensor_handle(&call->inputs[0]), .arena = call->scratch};
  if (old != NULL) TRY(draft_put(&draft, &old[KEYS], &old[VALUES]));
  TRY(draft_put(&draft, &call->inputs[1], call->input_count > 2 ? &call->inputs[2] : NULL));
  Tensor contents[2] = {{0}};
  Status status = draft_write(&draft, contents);
  tensors_release(contents, 2);
  return status;
}

static Status run_change(const Call *call) {
  return *(const bool *)call->params ? with_contents(call, change) : change(call, NULL);
}

static const Op OP_TABLE_CHANGE = {.name = "table_change",
                                   .infer = check_operands,
                                   .run = run_change,
                                   TABLE_OP,
                                   .has_effects = true};

static void emit_change(Builder *b, bool keeps_old, const Value *inputs, int32_t count) {
  const NodeSpec spec = {&OP_TABLE_CHANGE, PARAMS(keeps_old), .inputs = inputs,
                         .input_count = count};
  emit_many(b, &spec, NULL, 0);
}

void op_table_fill(Builder *b, Value table, Value keys, Value values) {
  emit_change(b, false, (Value[]){table, keys, values}, 3);
}

void op_table_insert(Builder *b, Value table, Value keys, Value values) {
  emit_change(b, true, (Value[]){table, keys, values}, 3);
}

void op_table_remove(Builder *b, Value table, Value keys) {
  emit_change(b, true, (Value[]){table, keys}, 2);
}

static Status infer_export(const Call *call) {
  TRY(check_operands(call));
  const Handle *table = tensor_handle(&call->inputs[0]);
  if (table->table_kind == TABLE_DENSE) {
    return fail(ERROR_UNSUPPORTED, "A dense hash table cannot be counted or exported.");
  }
  return describe_contents(table, UNKNOWN, call->outputs);
}

static Status run_export(const Call *call) {
  return read_contents(tensor_handle(&call->inputs[0]), call->outputs);
}

static const Op OP_TABLE_EXPORT = {.name = "table_export",
                                   .infer = infer_export,
                                   .run = run_export,
                                   TABLE_OP,
                                   .allocates = true,
                                   .varies = true};

void op_table_export(Builder *b, Value table, Value results[2]) {
  emit_many(b, &(NodeSpec){.op = &OP_TABLE_EXPORT, INPUTS(table)}, results, 2);
}
