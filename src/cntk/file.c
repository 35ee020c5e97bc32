#include "cntk/file.h"

#include "cntk/array.h"
#include "proto/wire.h"

// Keeps its first error, after which it gives empty values.
typedef struct {
  Arena *arena;
  Status status;
} Reader;

static bool note(Reader *reader, Status status) {
  if (reader->status == OK) {
    reader->status = status;
  } else {
    status_free(status);
  }
  return reader->status == OK;
}

static void *allocate(Reader *reader, size_t count, size_t size) {
  if (count > MAX_NODES) {
    note(reader, fail(ERROR_LIMIT, "A list is longer than the limit of %d.", MAX_NODES));
  }
  void *items = reader->status == OK ? arena_zeroed(reader->arena, count, size) : NULL;
  if (items == NULL) note(reader, fail_memory());
  return items;
}

static const Item *require(Reader *reader, const Dictionary *from, const char *key, ItemType type) {
  static const Item empty = CNTK__ITEM__INIT;
  const Item *item = dictionary_find(from, key, type);
  if (item != NULL) return item;
  note(reader, fail(ERROR_FORMAT, "The key `%s` is missing, or holds the wrong type.", key));
  return &empty;
}

static const char *copy_text(Reader *reader, ProtobufCBinaryData bytes) {
  const char *text = arena_text(reader->arena, proto_bytes(bytes));
  if (text == NULL) note(reader, fail_memory());
  if (!bytes_are_utf8(proto_bytes(bytes))) note(reader, fail(ERROR_FORMAT, "A name is not UTF-8."));
  return text != NULL ? text : "";
}

static const char *required_text(Reader *reader, const Dictionary *from, const char *key) {
  return copy_text(reader, require(reader, from, key, ITEM_STRING)->text);
}

static const char *optional_text(Reader *reader, const Dictionary *from, const char *key) {
  const Item *item = dictionary_find(from, key, ITEM_STRING);
  return item != NULL ? copy_text(reader, item->text) : "";
}

static const Dictionary *required_dictionary(Reader *reader, const Dictionary *from,
                                             const char *key) {
  return item_dictionary(require(reader, from, key, ITEM_DICTIONARY));
}

static const Cntk__Vector *required_vector(Reader *reader, const Dictionary *from, const char *key,
                                           ItemType item_type) {
  const Cntk__Vector *vector = item_vector(require(reader, from, key, ITEM_VECTOR));
  for (size_t i = 0; i < vector->n_items && reader->status == OK; i++) {
    if (vector->items[i]->type == item_type) continue;
    note(reader, fail(ERROR_FORMAT, "The list `%s` holds an item of the wrong type.", key));
  }
  return vector;
}

static Uids required_uids(Reader *reader, const Dictionary *from, const char *key) {
  const Cntk__Vector *vector = required_vector(reader, from, key, ITEM_STRING);
  Uids uids = {.items = allocate(reader, vector->n_items, sizeof(const char *))};
  for (; reader->status == OK && (size_t)uids.count < vector->n_items; uids.count++) {
    uids.items[uids.count] = copy_text(reader, vector->items[uids.count]->text);
  }
  return uids;
}

static void read_dynamic_axes(Reader *reader, const Dictionary *from, StoredVariable *variable) {
  const Cntk__Vector *axes = required_vector(reader, from, "dynamic_axis", ITEM_AXIS);
  variable->axes = axes->n_items > 0 ? BATCH_AXIS : NO_AXES;
  variable->axes_are_known = true;
  for (size_t i = 0; i < axes->n_items; i++) {
    const int64_t axis = item_axis_number(axes->items[i]);
    if (axis == AXIS_BATCH) continue;
    variable->axes = BATCH_AND_TIME;
    variable->axes_are_known = axis == AXIS_SEQUENCE;
    variable->time_axis = copy_text(reader, item_axis(axes->items[i])->name);
  }
}

static void read_variable(Reader *reader, const Dictionary *from, StoredVariable *variable) {
  variable->uid = required_text(reader, from, "uid");
  variable->name = optional_text(reader, from, "name");
  variable->is_sparse = require(reader, from, "is_sparse", ITEM_BOOL)->flag;
  variable->needs_gradient = require(reader, from, "needs_gradient", ITEM_BOOL)->flag;
  read_dynamic_axes(reader, from, variable);
  const int64_t kind = require(reader, from, "kind", ITEM_SIZE)->size;
  if (kind == KIND_PARAMETER || kind == KIND_CONSTANT) {
    variable->axes = NO_AXES;
    variable->value = require(reader, from, "value", ITEM_ARRAY)->array;
    note(reader, stored_array_description(variable->value, &variable->sample));
  } else if (kind == KIND_INPUT || kind == KIND_PLACEHOLDER) {
    variable->sample.dtype = dtype_from_stored(require(reader, from, "data_type", ITEM_SIZE)->size);
    const Item *shape = require(reader, from, "shape", ITEM_SHAPE);
    note(reader, shape_from_stored(shape->shape, &variable->sample.shape));
  } else {
    note(reader, fail(ERROR_FORMAT, "It is of no known kind."));
  }
  if (reader->status == OK) variable->kind = (VariableKind)kind;
  reader->status = status_context(reader->status, "Variable `%s` is not valid.", variable->uid);
}

static const StoredUdf *read_udf(Reader *reader, const Dictionary *from) {
  const Dictionary *envelope = required_dictionary(reader, from, "user_defined_state");
  const Item *native = dictionary_find(from, "native", ITEM_BOOL);
  const bool is_native = native != NULL && native->flag;
  StoredUdf *udf = allocate(reader, 1, sizeof *udf);
  if (udf == NULL) return NULL;
  udf->op_name = required_text(reader, envelope, is_native ? "op" : "op_name");
  udf->class_name = is_native ? udf->op_name : optional_text(reader, envelope, "class");
  const char *state_key = is_native ? "user_defined_state" : "state";
  require(reader, envelope, state_key, ITEM_DICTIONARY);
  udf->state = dictionary_find(envelope, state_key, ITEM_DICTIONARY);
  return udf;
}

static void read_block(Reader *reader, const Dictionary *from, StoredFunction *block) {
  const Dictionary *body = required_dictionary(reader, from, "block_function_composite");
  block->root = required_text(reader, body, "root");
  block->label = optional_text(reader, from, "block_function_op_name");
  block->placeholders = required_uids(reader, from, "block_function_composite_arguments_map_keys");
  block->arguments = required_uids(reader, from, "block_function_composite_arguments_map_values");
  if (block->placeholders.count != block->arguments.count) {
    note(reader, fail(ERROR_FORMAT, "Its placeholders and its arguments differ in number."));
  }
}

static void read_function(Reader *reader, const Dictionary *from, StoredFunction *function) {
  function->uid = required_text(reader, from, "uid");
  function->name = optional_text(reader, from, "name");
  function->inputs = required_uids(reader, from, "inputs");
  if (text_equal(required_text(reader, from, "type"), "UserDefinedFunction")) {
    function->udf = read_udf(reader, from);
    function->op = UNKNOWN;
  } else {
    function->op = require(reader, from, "op", ITEM_SIZE)->size;
    function->attributes = required_dictionary(reader, from, "attributes");
    if (function->op == OP_NUMBER_BLOCK) read_block(reader, from, function);
  }
  reader->status = status_context(reader->status, "Function `%s` is not valid.", function->uid);
}

static Status read_model(Arena *arena, ModelFile *file) {
  const Dictionary *from = file->dictionary;
  if (dictionary_find(from, "Learners", ITEM_VECTOR) != NULL) {
    return fail(ERROR_FORMAT, "This is the state of a CNTK trainer, which holds no weights.\n"
                              "The model is in the file of the same name without `.ckp`.");
  }
  Reader reader = {.arena = arena};
  const Cntk__Vector *functions =
      required_vector(&reader, from, "primitive_functions", ITEM_DICTIONARY);
  const Cntk__Vector *variables = required_vector(&reader, from, "inputs", ITEM_DICTIONARY);
  file->root = required_text(&reader, from, "root");
  file->variables = allocate(&reader, variables->n_items, sizeof *file->variables);
  file->functions = allocate(&reader, functions->n_items, sizeof *file->functions);
  for (size_t i = 0; i < variables->n_items && reader.status == OK; i++) {
    read_variable(&reader, item_dictionary(variables->items[i]), &file->variables[i]);
    file->variable_count++;
  }
  for (size_t i = 0; i < functions->n_items && reader.status == OK; i++) {
    read_function(&reader, item_dictionary(functions->items[i]), &file->functions[i]);
    file->function_count++;
  }
  return reader.status;
}

static Status read_large_file(Arena *arena, Span rest, ModelFile *file) {
  uint32_t size;
  Span message;
  if (!wire_take_fixed32(&rest, &size) || !wire_take_bytes(&rest, size, &message)) {
    return fail(ERROR_FORMAT, "The file is cut short.");
  }
  TRY(PROTO_UNPACK(arena, cntk__dictionary, message, &file->dictionary));
  TRY(read_model(arena, file));
  for (int32_t i = 0; i < file->variable_count; i++) {
    Cntk__Array *array = file->variables[i].value;
    if (array != NULL) TRY(stored_array_attach(arena, array, &rest));
  }
  if (rest.size == 0) return OK;
  // CNTK writes those in the order of a hash table, which the file does not record.
  return fail(ERROR_UNSUPPORTED, "The file ends with more than its variables' arrays.\n"
                                 "Past 2 GB, arrays in a user function's state cannot be located.");
}

Status cntk_read_file(Arena *arena, Span bytes, ModelFile *file) {
  *file = (ModelFile){0};
  Span rest = bytes;
  uint32_t magic;
  if (wire_take_fixed32(&rest, &magic) && magic == LARGE_FILE_MAGIC) {
    return read_large_file(arena, rest, file);
  }
  TRY(PROTO_UNPACK(arena, cntk__dictionary, bytes, &file->dictionary));
  return read_model(arena, file);
}
