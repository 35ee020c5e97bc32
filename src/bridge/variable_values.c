// The values of variables, from R and to it.
#include "bridge/arrays.h"
#include "bridge/checkpoint.h"
#include "bridge/entry_points.h"
#include "bridge/values.h"
#include "bridge/variable.h"

// (variable, int64) -> its value
Status entry_variable_read(Scope *scope, const SEXP args[]) {
  const Int64Form form = int64_form_from_r(args[1]);
  Variable *variable;
  Checkpoint *checkpoint;
  SEXP value;
  TRY(variable_from_r(args[0], &variable));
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

// (variable, an array or another variable) -> NULL
Status entry_variable_assign(Scope *scope, const SEXP args[]) {
  Variable *variable;
  Tensor *value;
  TRY(variable_from_r(args[0], &variable));
  TRY(scope_tensors(scope, 1, &value));
  if (Rf_inherits(args[1], "thaw_variable")) return assign_from_variable(variable, args[1], value);
  const Tensor wanted = variable_description(variable);
  Status status = tensor_from_r(scope, args[1], &wanted, value);
  if (status == OK) return variable_assign(variable, value);
  status = status_context(status, "Can't give variable `%s` that value.", variable_name(variable));
  return status_fact(status, "variable", variable_name(variable));
}

// (array) -> the dtype that it has when none is asked for
Status entry_natural_dtype(Scope *scope, const SEXP args[]) {
  return scope_return(scope, Rf_ScalarString(dtype_to_r_char(natural_dtype(args[0]))));
}

// (dtype) -> the bytes of one element
Status entry_dtype_size(Scope *scope, const SEXP args[]) {
  DType dtype;
  TRY(dtype_from_r(args[0], &dtype));
  return scope_return(scope, Rf_ScalarInteger((int)dtype_size(dtype)));
}

// (variable) -> TRUE or FALSE
Status entry_variable_has_value(Scope *scope, const SEXP args[]) {
  Variable *variable;
  TRY(variable_from_r(args[0], &variable));
  return scope_return(scope, Rf_ScalarLogical(variable_has_value(variable)));
}

// (list of variables) -> a listing
Status entry_variables_list(Scope *scope, const SEXP args[]) {
  Variable **variables;
  TRY(variables_from_r(scope, args[0], &variables));
  SEXP listing = listing_create(scope, XLENGTH(args[0]));
  for (R_xlen_t i = 0; i < XLENGTH(args[0]); i++) {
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

// Parts that the checkpoint does not hold as such would each have to read what they lie in.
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

// (list of variables, reader, keys, NULL or a list with the offset of each one's slice or NULL) ->
// NULL. All are read before any is assigned, so that a failure changes none.
Status entry_variables_restore(Scope *scope, const SEXP args[]) {
  const R_xlen_t count = XLENGTH(args[0]);
  Variable **variables;
  Checkpoint *checkpoint;
  Tensor *values;
  TRY(variables_from_r(scope, args[0], &variables));
  TRY(checkpoint_from_r(scope, args[1], &checkpoint));
  TRY(scope_tensors(scope, count, &values));
  Whole whole = {0};
  TRY(scope_tensors(scope, 1, &whole.value));
  for (R_xlen_t i = 0; i < count; i++) {
    const char *key = text_at(args[2], i);
    SEXP offset = args[3] != R_NilValue ? VECTOR_ELT(args[3], i) : R_NilValue;
    Status status = read_for(variables[i], checkpoint, key, offset, &whole, &values[i]);
    TRY(status_fact(status_context(status, "Can't restore `%s`.", key), "variable", key));
  }
  for (R_xlen_t i = 0; i < count; i++) TRY(variable_assign(variables[i], &values[i]));
  return OK;
}
