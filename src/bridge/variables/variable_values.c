// The values of variables, from R and to it.
#include "bridge/arrays/arrays.h"
#include "bridge/entry_points.h"
#include "bridge/values.h"
#include "bridge/variables/checkpoint.h"
#include "bridge/variables/variable.h"

// Gives its value.
Status entry_variable_read(Scope *scope, SEXP handle, SEXP int64) {
  const Int64Form form = int64_form_from_r(int64);
  Variable *variable;
  Checkpoint *checkpoint;
  SEXP value;
  TRY(variable_from_r(handle, &variable));
  const StoredTensor *stored = variable_stored(variable, &checkpoint);
  Tensor *tensor;
  TRY(scope_tensors(scope, 1, &tensor));
  if (stored != NULL) {
    TRY(stored_tensor_to_r(scope, checkpoint, stored, form, tensor, &value));
  } else {
    TRY(variable_peek(variable, tensor));
    TRY(tensor_to_r(scope, tensor, form, &value));
  }
  return scope_return(scope, value);
}

static Status assign_from_variable(Variable *variable, SEXP handle, Tensor *value) {
  Variable *source;
  TRY(variable_from_r(handle, &source));
  TRY(variable_peek(source, value));
  return variable_assign(variable, value);
}

// `new_value` is an array or another variable.
Status entry_variable_assign(Scope *scope, SEXP handle, SEXP new_value) {
  Variable *variable;
  Tensor *value;
  TRY(variable_from_r(handle, &variable));
  TRY(scope_tensors(scope, 1, &value));
  if (Rf_inherits(new_value, "thaw_variable"))
    return assign_from_variable(variable, new_value, value);
  const Tensor wanted = variable_description(variable);
  Status status = tensor_from_r(scope, new_value, &wanted, value);
  if (status == OK) return variable_assign(variable, value);
  status = status_context(status, "Can't give variable `%s` that value.", variable_name(variable));
  return status_fact(status, "variable", variable_name(variable));
}

// Gives the dtype that an array takes when none is asked for.
Status entry_natural_dtype(Scope *scope, SEXP array) {
  return scope_return(scope, Rf_ScalarString(dtype_to_r_char(natural_dtype(array))));
}

// Gives the bytes of one element.
Status entry_dtype_size(Scope *scope, SEXP name) {
  DType dtype;
  TRY(dtype_from_r(name, &dtype));
  return scope_return(scope, Rf_ScalarInteger((int)dtype_size(dtype)));
}

Status entry_variable_has_value(Scope *scope, SEXP handle) {
  Variable *variable;
  TRY(variable_from_r(handle, &variable));
  return scope_return(scope, Rf_ScalarLogical(variable_has_value(variable)));
}

// Gives a listing.
Status entry_variables_list(Scope *scope, SEXP handles) {
  Variable **variables;
  TRY(variables_from_r(scope, handles, &variables));
  SEXP listing = listing_create(scope, XLENGTH(handles));
  for (R_xlen_t i = 0; i < XLENGTH(handles); i++) {
    const Tensor description = variable_value_description(variables[i]);
    listing_set(listing, i, variable_name(variables[i]), &description,
                variable_byte_size(variables[i]));
  }
  return scope_return(scope, listing);
}

static Status region_at(SEXP offset, const Variable *variable, const Tensor *whole,
                        Region *region) {
  Shape start;
  TRY(shape_from_r(offset, &start));
  *region = (Region){.shape = variable_description(variable).shape};
  memcpy(region->start, start.dims, sizeof start.dims);
  if (start.rank == whole->shape.rank && region_is_inside(region, &whole->shape)) return OK;
  return fail(ERROR_SHAPE, "A slice of shape %s at %s does not lie within its shape, %s.",
              shape_text(&region->shape).text, shape_text(&start).text,
              shape_text(&whole->shape).text);
}

// The tensor that was last read whole to be cut into parts.
typedef struct {
  const StoredTensor *stored;
  Tensor *value;
} Whole;

// If the checkpoint is partitioned otherwise, the whole tensor is read once and kept for the next
// parts, so that its pieces are not read again for each.
static Status read_part(Checkpoint *checkpoint, const StoredTensor *stored, const Region *region,
                        Whole *whole, Tensor *value) {
  if (whole->stored != stored) {
    if (stored_has_piece(stored, region)) return checkpoint_read(checkpoint, stored, region, value);
    tensor_release(whole->value);
    TRY(checkpoint_read(checkpoint, stored, NULL, whole->value));
    whole->stored = stored;
  }
  return region_extract(whole->value, region, value);
}

static Status read_for(const Variable *variable, Checkpoint *checkpoint, const char *key,
                       SEXP offset, Whole *whole, Tensor *value) {
  const StoredTensor *stored = checkpoint_find(checkpoint, key);
  if (stored == NULL) return fail(ERROR_FORMAT, "The checkpoint has no tensor of that name.");
  Tensor found = stored_description(stored);
  Region region = region_whole(&found.shape);
  if (offset != R_NilValue) TRY(region_at(offset, variable, &found, &region));
  found.shape = region.shape;
  TRY(variable_check_fit(variable, &found));
  return offset != R_NilValue ? read_part(checkpoint, stored, &region, whole, value)
                              : checkpoint_read(checkpoint, stored, NULL, value);
}

// `offsets` is NULL, or a list with the offset of each variable's slice or NULL. All values are
// read before any is assigned, so a failure changes none.
Status entry_variables_restore(Scope *scope, SEXP handles, SEXP reader, SEXP keys, SEXP offsets) {
  const R_xlen_t count = XLENGTH(handles);
  Variable **variables;
  Checkpoint *checkpoint;
  Tensor *values;
  TRY(variables_from_r(scope, handles, &variables));
  TRY(checkpoint_from_r(scope, reader, &checkpoint));
  TRY(scope_tensors(scope, count, &values));
  Whole whole = {0};
  TRY(scope_tensors(scope, 1, &whole.value));
  for (R_xlen_t i = 0; i < count; i++) {
    const char *key = text_at(keys, i);
    SEXP offset = offsets != R_NilValue ? VECTOR_ELT(offsets, i) : R_NilValue;
    Status status = read_for(variables[i], checkpoint, key, offset, &whole, &values[i]);
    TRY(status_fact(status_context(status, "Can't restore `%s`.", key), "variable", key));
  }
  for (R_xlen_t i = 0; i < count; i++) TRY(variable_assign(variables[i], &values[i]));
  return OK;
}
