#include "variables/variable.h"

#include "base/memory.h"

// A part's share in a value that was given to the whole. It is cut out when it is first read.
typedef struct {
  Tensor whole;
  Region region;
} Share;

// The value is in at most one of `value`, `share` and `stored`. A partitioned variable
// uses `value` only to remember what its parts add up to.
struct Variable {
  int64_t references;
  uint64_t version;
  char *name;
  VariableRole role;
  Tensor description, value;
  Share *share;
  Checkpoint *checkpoint;
  const StoredTensor *stored;
  Part *parts;
  int64_t part_count;
  uint64_t remembered_version;
};

Status variable_rename(Variable *variable, const char *name) {
  const size_t size = strlen(name) + 1;
  char *copy;
  TRY_ALLOC(copy = memory_uninitialized(size));
  memcpy(copy, name, size);
  memory_free(variable->name);
  variable->name = copy;
  return OK;
}

VariableRole variable_role(const Variable *variable) {
  return variable->role;
}

void variable_set_role(Variable *variable, VariableRole role) {
  variable->role = role;
}

Status variable_create(const char *name, DType dtype, const Shape *shape, Variable **variable) {
  TRY_ALLOC(*variable = NEW(Variable, 1));
  **variable = (Variable){.references = 1, .description = tensor_description(dtype, shape)};
  Status status = variable_rename(*variable, name);
  if (status == OK) return OK;
  memory_free(*variable);
  *variable = NULL;
  return status;
}

Status variable_create_stored(const char *name, Checkpoint *checkpoint, const StoredTensor *stored,
                              Variable **variable) {
  const Tensor description = stored_description(stored);
  TRY(variable_create(name, description.dtype, &description.shape, variable));
  (*variable)->checkpoint = checkpoint_retain(checkpoint);
  (*variable)->stored = stored;
  return OK;
}

static Status prepare_parts(const char *name, const Shape *shape, const Part *parts,
                            int64_t count) {
  const Region all = region_whole(shape);
  Cover cover = {0};
  bool valid = count > 0 && shape_is_known(shape);
  for (int64_t i = 0; valid && i < count; i++) {
    Variable *part = parts[i].variable;
    valid = part->part_count == 0 && region_is_inside(&parts[i].region, shape) &&
            shape_equal(&part->description.shape, &parts[i].region.shape) &&
            part->description.dtype == parts[0].variable->description.dtype;
    if (valid) cover_add(&cover, &parts[i].region);
    if (part->share == NULL) TRY_ALLOC(part->share = NEW(Share, 1));
  }
  if (valid && cover_is_exact(&cover, &all)) return OK;
  return fail(ERROR_SHAPE, "The parts of `%s` do not make up one tensor of shape %s.", name,
              shape_text(shape).text);
}

Status variable_create_partitioned(const char *name, const Shape *shape, const Part *parts,
                                   int64_t count, Variable **variable) {
  TRY(prepare_parts(name, shape, parts, count));
  Part *own;
  TRY_ALLOC(own = NEW(Part, count));
  Status status = variable_create(name, parts[0].variable->description.dtype, shape, variable);
  if (status != OK) {
    memory_free(own);
    return status;
  }
  for (int64_t i = 0; i < count; i++) {
    own[i] = (Part){variable_retain(parts[i].variable), parts[i].region};
  }
  (*variable)->parts = own;
  (*variable)->part_count = count;
  return OK;
}

Variable *variable_retain(Variable *variable) {
  variable->references++;
  return variable;
}

static void forget_sources(Variable *variable) {
  if (variable->share != NULL) tensor_release(&variable->share->whole);
  checkpoint_release(variable->checkpoint);
  variable->checkpoint = NULL;
  variable->stored = NULL;
}

static void forget_value(Variable *variable) {
  tensor_release(&variable->value);
  forget_sources(variable);
}

void variable_release(Variable *variable) {
  if (variable == NULL || --variable->references > 0) return;
  forget_value(variable);
  for (int64_t i = 0; i < variable->part_count; i++) variable_release(variable->parts[i].variable);
  memory_free(variable->parts);
  memory_free(variable->share);
  memory_free(variable->name);
  memory_free(variable);
}

const char *variable_name(const Variable *variable) {
  return variable->name;
}

Tensor variable_description(const Variable *variable) {
  return variable->description;
}

Tensor variable_value_description(const Variable *variable) {
  return tensor_has_data(&variable->value) ? tensor_describe(&variable->value)
                                           : variable->description;
}

int64_t variable_parts(const Variable *variable, const Part **parts) {
  *parts = variable->parts;
  return variable->part_count;
}

const StoredTensor *variable_stored(const Variable *variable, Checkpoint **checkpoint) {
  *checkpoint = variable->checkpoint;
  return variable->stored;
}

static bool has_share(const Variable *variable) {
  return variable->share != NULL && tensor_has_data(&variable->share->whole);
}

bool variable_has_value(const Variable *variable) {
  for (int64_t i = 0; i < variable->part_count; i++) {
    if (!variable_has_value(variable->parts[i].variable)) return false;
  }
  return variable->part_count > 0 || tensor_has_data(&variable->value) || has_share(variable) ||
         variable->stored != NULL;
}

uint64_t variable_version(const Variable *variable) {
  uint64_t version = variable->version;
  for (int64_t i = 0; i < variable->part_count; i++) {
    version += variable->parts[i].variable->version;
  }
  return version;
}

static bool value_is_at_hand(const Variable *variable) {
  return tensor_has_data(&variable->value) &&
         (variable->part_count == 0 || variable->remembered_version == variable_version(variable));
}

int64_t variable_byte_size(const Variable *variable) {
  if (variable->stored != NULL) return stored_byte_size(variable->stored);
  const Tensor value = variable_value_description(variable);
  if (!dtype_holds_bytes(value.dtype)) {
    return size_multiply(tensor_count(&value), (int64_t)dtype_size(value.dtype));
  }
  if (!value_is_at_hand(variable)) return UNKNOWN;
  int64_t total = 0;
  for (int64_t i = tensor_count(&value) - 1; i >= 0; i--) {
    total += (int64_t)variable->value.strings[i].size;
  }
  return total;
}

static Status gather_parts(const Variable *variable, Tensor *whole) {
  const Region all = region_whole(&variable->description.shape);
  TRY(tensor_zeros(variable->description.dtype, &all.shape, whole));
  for (int64_t i = 0; i < variable->part_count; i++) {
    Tensor part;
    // Strings borrow their bytes until the whole is built, so their part must keep its value.
    TRY((dtype_holds_bytes(whole->dtype) ? variable_read
                                         : variable_peek)(variable->parts[i].variable, &part));
    region_copy(&part, &variable->parts[i].region, whole, &all);
    tensor_release(&part);
  }
  return tensor_own_strings(whole);
}

Status variable_peek(Variable *variable, Tensor *value) {
  if (value_is_at_hand(variable)) {
    *value = tensor_share(&variable->value);
    return OK;
  }
  if (variable->part_count > 0) {
    Status status = gather_parts(variable, value);
    if (status != OK) tensor_release(value);
    return status;
  }
  if (has_share(variable)) {
    return region_extract(&variable->share->whole, &variable->share->region, value);
  }
  if (variable->stored != NULL) {
    return checkpoint_read(variable->checkpoint, variable->stored, NULL, value);
  }
  Status status = fail(ERROR_UNAVAILABLE,
                       "Variable `%s` has no value. Restore it from a checkpoint, or assign one.",
                       variable->name);
  return status_fact(status, "variable", variable->name);
}

static void keep_value(Variable *variable, Tensor value) {
  tensor_release(&variable->value);
  variable->value = value;
  variable->value.buffer->lasting = true;
}

static Status fetch_value(Variable *variable) {
  if (value_is_at_hand(variable)) return OK;
  Tensor value;
  TRY(variable_peek(variable, &value));
  keep_value(variable, value);
  forget_sources(variable);
  variable->remembered_version = variable_version(variable);
  return OK;
}

Status variable_read(Variable *variable, Tensor *value) {
  TRY(fetch_value(variable));
  *value = tensor_share(&variable->value);
  return OK;
}

// Makes `value` the only source of the variable's value, and of its parts'.
static void note_change(Variable *variable) {
  forget_sources(variable);
  variable->version++;
  for (int64_t i = 0; i < variable->part_count; i++) {
    Variable *part = variable->parts[i].variable;
    forget_value(part);
    *part->share = (Share){tensor_share(&variable->value), variable->parts[i].region};
    part->version++;
  }
  variable->remembered_version = variable_version(variable);
}

Status variable_check_fit(const Variable *variable, const Tensor *value) {
  const Tensor *wanted = &variable->description;
  Status status = OK;
  if (value->dtype != wanted->dtype) {
    status = fail(ERROR_DTYPE, "Variable `%s` holds %s, not %s.", variable->name,
                  dtype_name(wanted->dtype), dtype_name(value->dtype));
  } else if (!shape_compatible(&value->shape, &wanted->shape)) {
    status = fail(ERROR_SHAPE, "Variable `%s` has shape %s, not %s.", variable->name,
                  shape_text(&wanted->shape).text, shape_text(&value->shape).text);
  }
  return status_fact(status, "variable", variable->name);
}

Status variable_assign(Variable *variable, const Tensor *value) {
  TRY(variable_check_fit(variable, value));
  keep_value(variable, tensor_share(value));
  note_change(variable);
  return OK;
}

Status variable_assign_from(Variable *variable, Variable *source) {
  if (source->stored != NULL) {
    Checkpoint *checkpoint = checkpoint_retain(source->checkpoint);
    const StoredTensor *stored = source->stored;
    forget_value(variable);
    variable->checkpoint = checkpoint;
    variable->stored = stored;
    variable->version++;
    return OK;
  }
  TRY(fetch_value(source));
  return variable_assign(variable, &source->value);
}

Status variable_edit(Variable *variable, Tensor **value) {
  TRY(fetch_value(variable));
  TRY(tensor_make_writable(&variable->value));
  variable->value.buffer->lasting = true;
  note_change(variable);
  *value = &variable->value;
  return OK;
}
