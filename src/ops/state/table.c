#include "ops/state/table.h"

#include "base/host.h"
#include "base/memory.h"
#include "ops/array/movement.h"
#include "ops/independence/axis_rules.h"
#include "ops/state/state.h"

#define TABLE_OP .value_inputs = INPUT_BIT(0), .any_rank = true, .takes_objects = true

enum { KEYS, VALUES };

// In the units of host_check_interrupt().
enum { WORK_PER_KEY = 20 };

Span element_bytes(const Tensor *x, int64_t index) {
  const size_t size = dtype_size(x->dtype);
  return dtype_holds_bytes(x->dtype) ? x->strings[index]
                                     : (Span){x->bytes + (size_t)index * size, size};
}

// The index of each key, kept with the keys until something else changes them.
typedef struct {
  Attachment attachment;
  Span extent; // Of the keys, which may be a view.
  Arena arena;
  Map indices;
  int64_t room; // Keys that may yet be put in place. Counting known ones too bounds stale strings.
} KeyIndex;

static void destroy_index(Attachment *attachment) {
  KeyIndex *index = (KeyIndex *)attachment;
  arena_free(&index->arena);
  memory_free(index);
}

static Status fill_index(const Tensor *keys, KeyIndex *index) {
  const int64_t count = tensor_count(keys);
  for (int64_t i = 0; i < count; i++) {
    TRY(map_put(&index->arena, &index->indices, element_bytes(keys, i), i));
    TRY(host_check_interrupt(WORK_PER_KEY));
  }
  return OK;
}

static Status find_index(const Tensor *keys, KeyIndex **found) {
  const Span extent = {keys->bytes, tensor_byte_size(keys)};
  *found = (KeyIndex *)buffer_find(keys->buffer, destroy_index, BYTES_OF(extent));
  if (*found != NULL) return OK;

  KeyIndex *index;
  TRY_ALLOC(index = NEW(KeyIndex, 1));
  index->extent = extent;
  index->attachment = (Attachment){destroy_index, .key = BYTES_OF(index->extent)};
  Status status = fill_index(keys, index);
  if (status != OK) {
    destroy_index(&index->attachment);
    return status;
  }
  buffer_attach(keys->buffer, &index->attachment);
  *found = index;
  return OK;
}

// The description of the values for keys of some shape.
static Status infer_values(const Handle *table, const Shape *keys, Tensor *values) {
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

static Status infer_contents(const Handle *table, int64_t count, Tensor contents[2]) {
  const DType dtype = variable_description(table->variables[KEYS]).dtype;
  contents[KEYS] = tensor_description(dtype, &SHAPE(count));
  return infer_values(table, &SHAPE(count), &contents[VALUES]);
}

// The caller releases the contents, however this ends.
static Status read_contents(const Handle *table, Tensor contents[2]) {
  const bool is_filled = variable_has_value(table->variables[KEYS]);
  if (!is_filled && table->table_kind == TABLE_FIXED) {
    return fail(ERROR_UNAVAILABLE, "The table has not been filled. Run its initializer first.");
  }
  TRY(infer_contents(table, 0, contents));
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
  return infer_values(tensor_handle(&call->inputs[0]), &call->inputs[1].shape, call->outputs);
}

static Status find_in(const Call *call, const Tensor contents[2]) {
  const Tensor *keys = &call->inputs[1], *fallback = &call->inputs[2];
  Tensor *found = &call->outputs[0];
  const size_t size = value_bytes(tensor_handle(&call->inputs[0]), found);
  const bool has_one_fallback = tensor_byte_size(fallback) == size;
  if (!has_one_fallback && tensor_count(fallback) != tensor_count(found)) {
    return fail(ERROR_SHAPE, "The default must be one value, or one for each key.");
  }
  KeyIndex *index;
  TRY(find_index(&contents[KEYS], &index));
  for (int64_t i = tensor_count(keys) - 1; i >= 0; i--) {
    const int64_t position = map_get(&index->indices, element_bytes(keys, i));
    TRY(host_check_interrupt(WORK_PER_KEY));
    const uint8_t *value = position != NOT_FOUND ? contents[VALUES].bytes + (size_t)position * size
                           : has_one_fallback    ? fallback->bytes
                                                 : fallback->bytes + (size_t)i * size;
    memcpy(found->bytes + (size_t)i * size, value, size);
  }
  return tensor_own_strings(found);
}

static Status run_find(const Call *call) {
  return with_contents(call, find_in);
}

static int32_t keeps_key_axes(const Call *call, int32_t input, int32_t axis) {
  const Handle *table = tensor_handle(&call->inputs[0]);
  const bool has_one_fallback =
      table != NULL && tensor_count(&call->inputs[2]) == shape_count(&table->value_shape);
  return input == 1 && has_one_fallback ? axis : NO_AXIS;
}

static const Op OP_TABLE_FIND = {.name = "table_find",
                                 .infer = infer_find,
                                 .run = run_find,
                                 TABLE_OP,
                                 .varies = true,
                                 .keeps_axis = keeps_key_axes};

Value op_table_find(Builder *b, Value table, Value keys, Value fallback) {
  return emit(b, &(NodeSpec){.op = &OP_TABLE_FIND, INPUTS(table, keys, fallback)});
}

static Status infer_key_indices(const Call *call) {
  TRY(require_rank(&call->inputs[1], 1, "The known keys"));
  call->outputs[0] = tensor_description(DTYPE_INT64, &call->inputs[0].shape);
  return require_same_dtype(&call->inputs[1], &call->inputs[0]);
}

static Status run_key_indices(const Call *call) {
  const Tensor *keys = &call->inputs[0];
  KeyIndex *index;
  TRY(find_index(&call->inputs[1], &index));
  for (int64_t i = tensor_count(keys) - 1; i >= 0; i--) {
    call->outputs[0].i64[i] = map_get(&index->indices, element_bytes(keys, i));
    TRY(host_check_interrupt(WORK_PER_KEY));
  }
  return OK;
}

static const Op OP_KEY_INDICES = {.name = "key_indices",
                                  .infer = infer_key_indices,
                                  .run = run_key_indices,
                                  .keeps_axis = keeps_first_input};

Value op_key_indices(Builder *b, Value keys, Value known) {
  return emit(b, &(NodeSpec){.op = &OP_KEY_INDICES, INPUTS(keys, known)});
}

// Contents that nothing else reads, at the start of buffers that have room for more. So a table
// that grows a key at a time takes linear time in all.
typedef struct {
  const Handle *table;
  Tensor contents[2];
  KeyIndex *index;
} Draft;

static Status start_draft(Draft *draft, int64_t room) {
  TRY(infer_contents(draft->table, room, draft->contents));
  for (int32_t i = KEYS; i <= VALUES; i++) {
    TRY(tensor_allocate(&draft->contents[i]));
    draft->contents[i].shape.dims[0] = 0;
    TRY(tensor_own_strings(&draft->contents[i]));
  }
  TRY(find_index(&draft->contents[KEYS], &draft->index));
  draft->index->room = room;
  return OK;
}

// Points the operand to copies of its strings, which `holder` owns.
static Status adopt(Tensor *holder, Arena *scratch, Tensor *operand) {
  if (!dtype_holds_bytes(operand->dtype)) return OK;
  TRY_ALLOC(operand->strings = ARENA_COPY(scratch, operand->strings, tensor_count(operand)));
  return tensor_adopt_strings(holder, operand->strings, tensor_count(operand));
}

static Status add_key(Draft *draft, const Tensor *keys, int64_t from, int64_t *index) {
  Tensor *own = &draft->contents[KEYS];
  *index = own->shape.dims[0]++;
  draft->contents[VALUES].shape.dims[0]++;
  copy_elements(keys, from, own, *index, 1);
  draft->index->extent.size += dtype_size(own->dtype);
  return map_put(&draft->index->arena, &draft->index->indices, element_bytes(own, *index), *index);
}

// Leaves out the keys in `removed`. Only a fixed table can fail once it has begun to change.
static Status put(Draft *draft, Tensor keys, Tensor values, const Map *removed, Arena *scratch) {
  const int64_t count = tensor_count(&keys), width = shape_count(&draft->table->value_shape);
  Tensor *own = &draft->contents[VALUES];
  TRY(host_check_interrupt(count * WORK_PER_KEY));
  TRY(map_reserve(&draft->index->arena, &draft->index->indices, (size_t)count));
  draft->index->room -= count;
  TRY(adopt(&draft->contents[KEYS], scratch, &keys));
  TRY(adopt(own, scratch, &values));

  for (int64_t i = 0; i < count; i++) {
    if (map_get(removed, element_bytes(&keys, i)) != NOT_FOUND) continue;
    int64_t index = map_get(&draft->index->indices, element_bytes(&keys, i));
    if (index == NOT_FOUND) {
      TRY(add_key(draft, &keys, i, &index));
    } else if (draft->table->table_kind == TABLE_FIXED &&
               !bytes_equal(element_bytes(own, index), element_bytes(&values, i))) {
      return fail(ERROR_ARGUMENT, "Key number %lld repeats an earlier one, with another value.",
                  (long long)i + 1);
    }
    copy_elements(&values, i * width, own, index * width, width);
  }
  return OK;
}

static bool is_insertion(const Call *call) {
  return call->input_count > 2;
}

// Puts the operands in, if they are an insertion, and makes the draft the table's contents.
static Status finish_draft(const Call *call, Draft *draft) {
  if (is_insertion(call)) {
    TRY(put(draft, call->inputs[1], call->inputs[2], &(Map){0}, call->scratch));
  }
  for (int32_t i = KEYS; i <= VALUES; i++) {
    TRY(variable_assign(draft->table->variables[i], &draft->contents[i]));
  }
  return OK;
}

// `old` is NULL to start from nothing.
static Status rewrite(const Call *call, const Tensor old[2], Draft *draft) {
  const Tensor *keys = &call->inputs[1];
  const int64_t count = tensor_count(keys);
  if (old == NULL) {
    TRY(start_draft(draft, count));
    return finish_draft(call, draft);
  }
  Map removed = {0};
  for (int64_t i = 0; i < count && !is_insertion(call); i++) {
    TRY(map_put(call->scratch, &removed, element_bytes(keys, i), i));
  }
  TRY(start_draft(draft, 2 * tensor_count(&old[KEYS]) + count));
  TRY(put(draft, old[KEYS], old[VALUES], &removed, call->scratch));
  return finish_draft(call, draft);
}

// Whether only its variable and the caller hold it, and its buffer has room for `more` too.
static bool can_grow(const Tensor *held, const Tensor *described, const Tensor *more) {
  return held->buffer->references == 2 && held->bytes == held->buffer->data &&
         shape_equal(&held->shape, &described->shape) &&
         tensor_byte_size(held) + tensor_byte_size(more) <= held->buffer->capacity;
}

// Gives the index of contents that an insertion can change in place, or NULL.
static Status find_room(const Call *call, const Tensor old[2], KeyIndex **index) {
  const Handle *table = tensor_handle(&call->inputs[0]);
  Tensor described[2];
  *index = NULL;
  if (old == NULL || !is_insertion(call) || table->table_kind == TABLE_FIXED) return OK;
  TRY(infer_contents(table, tensor_count(&old[KEYS]), described));
  for (int32_t i = KEYS; i <= VALUES; i++) {
    if (!can_grow(&old[i], &described[i], &call->inputs[1 + i])) return OK;
  }
  TRY(find_index(&old[KEYS], index));
  if ((*index)->room < tensor_count(&call->inputs[1])) *index = NULL;
  return OK;
}

static Status change(const Call *call, const Tensor old[2]) {
  Draft draft = {.table = tensor_handle(&call->inputs[0])};
  if (is_insertion(call)) TRY(check_counts(draft.table, &call->inputs[1], &call->inputs[2]));
  TRY(find_room(call, old, &draft.index));
  if (draft.index != NULL) {
    buffer_forget_derived(old[VALUES].buffer);
    return finish_draft(call, &(Draft){draft.table, {old[KEYS], old[VALUES]}, draft.index});
  }
  Status status = rewrite(call, old, &draft);
  tensors_release(draft.contents, 2);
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

static Status infer_size(const Call *call) {
  TRY(check_operands(call));
  const Handle *table = tensor_handle(&call->inputs[0]);
  if (table->table_kind == TABLE_DENSE && table->mark_count == 0) {
    return fail(ERROR_UNSUPPORTED, "A dense hash table's empty key must be a constant.");
  }
  call->outputs[0] = tensor_description(DTYPE_INT64, &SCALAR_SHAPE);
  return OK;
}

static Status count_keys(const Call *call, const Tensor contents[2]) {
  const Handle *table = tensor_handle(&call->inputs[0]);
  KeyIndex *index;
  TRY(find_index(&contents[KEYS], &index));
  int64_t count = (int64_t)index->indices.count;
  for (int32_t i = 0; i < table->mark_count; i++) {
    count -= map_get(&index->indices, table->marks[i]) != NOT_FOUND;
  }
  call->outputs[0].i64[0] = count;
  return OK;
}

static Status run_size(const Call *call) {
  return with_contents(call, count_keys);
}

static const Op OP_TABLE_SIZE = {.name = "table_size",
                                 .infer = infer_size,
                                 .run = run_size,
                                 TABLE_OP,
                                 .varies = true,
                                 .keeps_axis = keeps_no_axis};

Value op_table_size(Builder *b, Value table) {
  return emit(b, &(NodeSpec){.op = &OP_TABLE_SIZE, INPUTS(table)});
}

static Status infer_export(const Call *call) {
  TRY(check_operands(call));
  const Handle *table = tensor_handle(&call->inputs[0]);
  if (table->table_kind == TABLE_DENSE) {
    return fail(ERROR_UNSUPPORTED, "A dense hash table cannot be exported.");
  }
  return infer_contents(table, UNKNOWN, call->outputs);
}

static Status run_export(const Call *call) {
  return read_contents(tensor_handle(&call->inputs[0]), call->outputs);
}

static const Op OP_TABLE_EXPORT = {.name = "table_export",
                                   .infer = infer_export,
                                   .run = run_export,
                                   TABLE_OP,
                                   .allocates = true,
                                   .varies = true,
                                   .keeps_axis = keeps_no_axis};

void op_table_export(Builder *b, Value table, Value results[2]) {
  emit_many(b, &(NodeSpec){.op = &OP_TABLE_EXPORT, INPUTS(table)}, results, 2);
}
