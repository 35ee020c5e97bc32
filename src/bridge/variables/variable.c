#include "bridge/variables/variable.h"

#include <inttypes.h>

#include "bridge/entry_points.h"
#include "bridge/values.h"
#include "bridge/variables/variable_state.h"
#include "variables/stored_form.h"

static SEXP field(SEXP handle, const char *name) {
  SEXP symbol = Rf_install(name);
  return R_existsVarInFrame(handle, symbol) ? Rf_eval(symbol, handle) : R_NilValue;
}

static void set_field(SEXP handle, const char *name, SEXP value) {
  PROTECT(value);
  Rf_defineVar(Rf_install(name), value, handle);
  UNPROTECT(1);
}

static void release_variable(void *variable) {
  variable_release(variable);
}

static Status fail_handle(void) {
  return fail(ERROR_ARGUMENT, "This is not a variable, or its fields have been changed.");
}

static Status parts_from_r(Scope *scope, SEXP handles, SEXP offsets, Part **parts) {
  if (TYPEOF(handles) != VECSXP || TYPEOF(offsets) != VECSXP) return fail_handle();
  if (XLENGTH(handles) != XLENGTH(offsets)) return fail_handle();
  TRY_ALLOC(*parts = ARENA_NEW(scope_arena(scope), Part, XLENGTH(handles)));
  for (R_xlen_t i = 0; i < XLENGTH(handles); i++) {
    SEXP handle = VECTOR_ELT(handles, i);
    Part *part = &(*parts)[i];
    Shape start;
    if (TYPEOF(handle) != ENVSXP || field(handle, "parts") != R_NilValue) return fail_handle();
    TRY(variable_from_r(handle, &part->variable));
    TRY(shape_from_r(VECTOR_ELT(offsets, i), &start));
    part->region.shape = variable_description(part->variable).shape;
    memcpy(part->region.start, start.dims, sizeof start.dims);
  }
  return OK;
}

// The scope holds the result.
static Status join_parts(Scope *scope, const char *name, const Shape *shape, SEXP handles,
                         SEXP offsets, Variable **variable) {
  Part *parts = NULL;
  TRY(parts_from_r(scope, handles, offsets, &parts));
  TRY(variable_create_partitioned(name, shape, parts, XLENGTH(handles), variable));
  return scope_defer(scope, release_variable, *variable);
}

static const char *const ROLE_NAMES[] = {
    [VARIABLE_WEIGHT] = "weight", [VARIABLE_STATISTIC] = "statistic", [VARIABLE_STATE] = "state"};

// A handle of stored form 1 has no role.
static void take_role(SEXP handle, Variable *variable) {
  SEXP name = field(handle, "role");
  if (TYPEOF(name) != STRSXP || XLENGTH(name) != 1) return;
  for (VariableRole role = VARIABLE_WEIGHT; role <= VARIABLE_STATE; role++) {
    if (text_equal(text_at(name, 0), ROLE_NAMES[role])) variable_set_role(variable, role);
  }
}

static Status rebuild(Scope *scope, SEXP handle, Variable **variable) {
  SEXP state = field(handle, "state"), name = field(handle, "name");
  if (TYPEOF(state) != RAWSXP || TYPEOF(name) != STRSXP || XLENGTH(name) != 1) return fail_handle();
  TRY(variable_from_stored_form(text_at(name, 0), raw_bytes(state), variable));
  TRY(scope_defer(scope, release_variable, *variable));
  if (field(handle, "parts") != R_NilValue) {
    const Tensor description = variable_description(*variable);
    TRY(join_parts(scope, text_at(name, 0), &description.shape, field(handle, "parts"),
                   field(handle, "offsets"), variable));
  }
  take_role(handle, *variable);
  set_field(handle, "state", variable_state_create(*variable));
  return OK;
}

Status variable_from_r(SEXP handle, Variable **variable) {
  if (TYPEOF(handle) != ENVSXP) return fail_handle();
  *variable = variable_in_state(field(handle, "state"));
  return *variable != NULL ? OK : rebuild(scope_current(), handle, variable);
}

Status variables_from_r(Scope *scope, SEXP handles, Variable ***variables) {
  TRY_ALLOC(*variables = ARENA_NEW(scope_arena(scope), Variable *, XLENGTH(handles)));
  for (R_xlen_t i = 0; i < XLENGTH(handles); i++) {
    TRY(variable_from_r(VECTOR_ELT(handles, i), &(*variables)[i]));
  }
  return OK;
}

// Makes the handle of a plain variable that has none. The handle retains the variable, and the
// scope keeps the handle.
static Status variable_to_r(Scope *scope, Variable *variable, SEXP *handle) {
  const Tensor description = variable_description(variable);
  const bool has_gradient =
      dtype_is_float(description.dtype) || dtype_is_complex(description.dtype);
  *handle = scope_keep(scope, R_NewEnv(R_EmptyEnv, FALSE, 0));
  set_field(*handle, "name", text_to_r(variable_name(variable)));
  set_field(*handle, "dtype", Rf_ScalarString(dtype_to_r_char(description.dtype)));
  set_field(*handle, "shape", shape_to_r(&description.shape));
  set_field(*handle, "role", text_to_r(ROLE_NAMES[variable_role(variable)]));
  set_field(*handle, "trainable", Rf_ScalarLogical(has_gradient));
  set_field(*handle, "state", variable_state_create(variable));
  Rf_setAttrib(*handle, R_ClassSymbol, PROTECT(Rf_mkString("thaw_variable")));
  UNPROTECT(1);
  return OK;
}

static Status partitioned_to_r(Scope *scope, const char *name, const Shape *shape, SEXP parts,
                               SEXP offsets, SEXP *handle) {
  Variable *variable;
  TRY(join_parts(scope, name, shape, parts, offsets, &variable));
  TRY(variable_to_r(scope, variable, handle));
  set_field(*handle, "parts", parts);
  set_field(*handle, "offsets", offsets);
  return OK;
}

static Status plain_stored_to_r(Scope *scope, const char *name, Checkpoint *checkpoint,
                                const StoredTensor *stored, SEXP *handle) {
  Variable *variable;
  TRY(variable_create_stored(name, checkpoint, stored, &variable));
  TRY(scope_defer(scope, release_variable, variable));
  return variable_to_r(scope, variable, handle);
}

static const char *part_name(Scope *scope, const char *whole, int64_t index) {
  return arena_format(scope_arena(scope), "%s/part_%" PRId64, whole, index);
}

Status stored_variable_to_r(Scope *scope, Checkpoint *checkpoint, const StoredTensor *stored,
                            SEXP *handle) {
  if (!stored_is_partitioned(stored)) {
    return plain_stored_to_r(scope, stored->name, checkpoint, stored, handle);
  }
  const StoredTensor *slices;
  Region *regions;
  TRY(checkpoint_slices(checkpoint, stored, scope_arena(scope), &slices, &regions));
  SEXP parts = scope_keep(scope, Rf_allocVector(VECSXP, (R_xlen_t)stored->piece_count));
  SEXP offsets = scope_keep(scope, Rf_allocVector(VECSXP, XLENGTH(parts)));
  for (R_xlen_t i = 0; i < XLENGTH(parts); i++) {
    const char *name;
    SEXP part;
    Shape start = {.rank = stored->rank};
    memcpy(start.dims, regions[i].start, sizeof start.dims);
    TRY_ALLOC(name = part_name(scope, stored->name, i));
    TRY(plain_stored_to_r(scope, name, checkpoint, &slices[i], &part));
    SET_VECTOR_ELT(parts, i, part);
    SET_VECTOR_ELT(offsets, i, shape_to_r(&start));
  }
  const Tensor whole = stored_description(stored);
  TRY(partitioned_to_r(scope, stored->name, &whole.shape, parts, offsets, handle));
  set_field(*handle, "from_slices", Rf_ScalarLogical(TRUE));
  return OK;
}

static Status rename_one(SEXP handle, const char *name) {
  Variable *variable;
  TRY(variable_from_r(handle, &variable));
  TRY(variable_rename(variable, name));
  set_field(handle, "name", text_to_r(name));
  return OK;
}

Status handle_rename(Scope *scope, SEXP handle, const char *name) {
  TRY(rename_one(handle, name));
  SEXP parts = field(handle, "parts");
  for (R_xlen_t i = 0; TYPEOF(parts) == VECSXP && i < XLENGTH(parts); i++) {
    const char *renamed;
    TRY_ALLOC(renamed = part_name(scope, name, i));
    TRY(rename_one(VECTOR_ELT(parts, i), renamed));
  }
  return OK;
}

Status tensor_to_variable(Scope *scope, const char *name, const Tensor *value, SEXP *handle) {
  Variable *variable;
  TRY(variable_create(name, value->dtype, &value->shape, &variable));
  TRY(scope_defer(scope, release_variable, variable));
  TRY(variable_assign(variable, value));
  return variable_to_r(scope, variable, handle);
}

// Gives a variable with no value.
Status entry_variable_create(Scope *scope, SEXP name, SEXP dtype_text, SEXP sizes) {
  DType dtype;
  Shape shape;
  Variable *variable;
  SEXP handle;
  TRY(dtype_from_r(dtype_text, &dtype));
  TRY(shape_from_r(sizes, &shape));
  TRY(tensor_check_size(dtype, &shape));
  TRY(variable_create(text_at(name, 0), dtype, &shape, &variable));
  TRY(scope_defer(scope, release_variable, variable));
  TRY(variable_to_r(scope, variable, &handle));
  return scope_return(scope, handle);
}

// Gives a partitioned variable.
Status entry_variable_join(Scope *scope, SEXP name, SEXP sizes, SEXP parts, SEXP offsets) {
  Shape shape;
  SEXP handle;
  TRY(shape_from_r(sizes, &shape));
  TRY(partitioned_to_r(scope, text_at(name, 0), &shape, parts, offsets, &handle));
  return scope_return(scope, handle);
}

// The engine takes the role that the handle now has.
Status entry_variable_take_role(Scope *scope, SEXP handle) {
  (void)scope;
  Variable *variable;
  TRY(variable_from_r(handle, &variable));
  take_role(handle, variable);
  return OK;
}

// Gives a variable with the name, dtype, shape, role and value of one that is not partitioned.
Status entry_variable_clone(Scope *scope, SEXP original) {
  Variable *source, *variable;
  SEXP handle;
  TRY(variable_from_r(original, &source));
  const Tensor description = variable_description(source);
  TRY(variable_create(variable_name(source), description.dtype, &description.shape, &variable));
  TRY(scope_defer(scope, release_variable, variable));
  variable_set_role(variable, variable_role(source));
  if (variable_has_value(source)) TRY(variable_assign_from(variable, source));
  TRY(variable_to_r(scope, variable, &handle));
  return scope_return(scope, handle);
}
