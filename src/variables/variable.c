#include "variables/variable.h"

#include "base/memory.h"

struct Variable {
  int64_t references;
  uint64_t version;
  Tensor description, value;
  char name[];
};

Status variable_create(const char *name, DType dtype, const Shape *shape, Variable **variable) {
  const size_t name_size = strlen(name) + 1;
  TRY_ALLOC(*variable = memory_zeroed(1, sizeof(Variable) + name_size));
  (*variable)->references = 1;
  (*variable)->description = tensor_description(dtype, shape);
  memcpy((*variable)->name, name, name_size);
  return OK;
}

Variable *variable_retain(Variable *variable) {
  variable->references++;
  return variable;
}

void variable_release(Variable *variable) {
  if (variable == NULL || --variable->references > 0) return;
  tensor_release(&variable->value);
  memory_free(variable);
}

const char *variable_name(const Variable *variable) {
  return variable->name;
}

Tensor variable_description(const Variable *variable) {
  return variable->description;
}

bool variable_has_value(const Variable *variable) {
  return tensor_has_data(&variable->value);
}

uint64_t variable_version(const Variable *variable) {
  return variable->version;
}

static Status require_value(const Variable *variable) {
  if (variable_has_value(variable)) return OK;
  Status status = fail(ERROR_UNAVAILABLE,
                       "Variable `%s` has no value. Restore it from a checkpoint, or assign one.",
                       variable->name);
  return status_fact(status, "variable", variable->name);
}

Status variable_read(Variable *variable, Tensor *value) {
  TRY(require_value(variable));
  *value = tensor_share(&variable->value);
  return OK;
}

Status variable_assign(Variable *variable, const Tensor *value) {
  const Tensor *wanted = &variable->description;
  if (value->dtype != wanted->dtype) {
    return fail(ERROR_DTYPE, "Variable `%s` holds %s, not %s.", variable->name,
                dtype_name(wanted->dtype), dtype_name(value->dtype));
  }
  if (!shape_compatible(&value->shape, &wanted->shape)) {
    return fail(ERROR_SHAPE, "Variable `%s` has shape %s, not %s.", variable->name,
                shape_text(&wanted->shape).text, shape_text(&value->shape).text);
  }
  const Tensor shared = tensor_share(value);
  tensor_release(&variable->value);
  variable->value = shared;
  variable->value.buffer->lasting = true;
  variable->version++;
  return OK;
}

Status variable_edit(Variable *variable, Tensor **value) {
  TRY(require_value(variable));
  TRY(tensor_make_writable(&variable->value));
  variable->value.buffer->lasting = true;
  variable->version++;
  *value = &variable->value;
  return OK;
}
