#include "variables/stored_form.h"

#include "checkpoint/encoding.h"
#include "proto/wire.h"

static const char SIGNATURE[] = "thaw";
enum { FORM_VERSION = 1 };

// Each number is one more than it stands for, so that UNKNOWN is 0.
static void put_shape(WireWriter *writer, const Shape *shape) {
  wire_put_varint(writer, (uint64_t)shape->rank + 1);
  for (int32_t i = 0; i < shape->rank; i++) wire_put_varint(writer, (uint64_t)shape->dims[i] + 1);
}

static bool take_shape(Span *rest, Shape *shape) {
  uint64_t number;
  if (!wire_take_varint(rest, &number) || number > MAX_RANK + 1) return false;
  *shape = (Shape){.rank = (int32_t)number - 1};
  for (int32_t i = 0; i < shape->rank; i++) {
    if (!wire_take_varint(rest, &number) || number > INT64_MAX) return false;
    shape->dims[i] = (int64_t)number - 1;
  }
  return true;
}

Status variable_to_stored_form(Arena *arena, Variable *variable, StoredForm *form) {
  const Tensor description = variable_description(variable);
  const Part *parts;
  WireWriter head = {.arena = arena};
  wire_put_bytes(&head, bytes_of(SIGNATURE));
  wire_put_varint(&head, FORM_VERSION);
  wire_put_varint(&head, description.dtype);
  put_shape(&head, &description.shape);
  form->elements = (Span){0};
  if (variable_parts(variable, &parts) == 0 && variable_has_value(variable) &&
      dtype_size(description.dtype) > 0) {
    uint32_t checksum;
    TRY(variable_peek(variable, form->value));
    TRY(tensor_encode(arena, form->value, &form->elements, &checksum));
    put_shape(&head, &form->value->shape);
    wire_put_fixed32(&head, checksum);
  }
  return wire_written(&head, &form->head);
}

static Status fail_damaged(void) {
  return fail(ERROR_FORMAT, "Its saved form is damaged.");
}

static Status take_head(Span *rest, Tensor *description) {
  Span signature;
  uint64_t version, dtype;
  if (!wire_take_bytes(rest, strlen(SIGNATURE), &signature) ||
      !bytes_equal(signature, bytes_of(SIGNATURE)) || !wire_take_varint(rest, &version)) {
    return fail_damaged();
  }
  if (version > FORM_VERSION) {
    return fail(ERROR_UNSUPPORTED,
                "A newer thaw saved it, in form %.0f. This one reads up to form %d: update thaw.",
                (double)version, FORM_VERSION);
  }
  if (!wire_take_varint(rest, &dtype) || dtype >= DTYPE_LIST) return fail_damaged();
  description->dtype = (DType)dtype;
  return take_shape(rest, &description->shape) ? OK : fail_damaged();
}

static Status take_value(Span rest, Tensor *value) {
  uint32_t checksum;
  if (dtype_size(value->dtype) == 0 || !take_shape(&rest, &value->shape) ||
      !shape_is_known(&value->shape) || !wire_take_fixed32(&rest, &checksum) ||
      !encoded_size_fits(value, (int64_t)rest.size)) {
    return fail_damaged();
  }
  TRY(tensor_allocate(value));
  return tensor_decode(rest, checksum, value) ? tensor_own_strings(value) : fail_damaged();
}

static Status rebuild(const char *name, Span rest, Tensor *value, Variable **variable) {
  TRY(take_head(&rest, value));
  TRY(variable_create(name, value->dtype, &value->shape, variable));
  if (rest.size == 0) return OK;
  TRY(take_value(rest, value));
  return variable_assign(*variable, value);
}

Status variable_from_stored_form(const char *name, Span bytes, Variable **variable) {
  Tensor value = {0};
  *variable = NULL;
  Status status = rebuild(name, bytes, &value, variable);
  tensor_release(&value);
  if (status == OK) return OK;
  variable_release(*variable);
  *variable = NULL;
  return status_fact(status_context(status, "Can't load variable `%s`.", name), "variable", name);
}
