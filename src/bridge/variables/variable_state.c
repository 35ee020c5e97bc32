// The first data slot is an external pointer to the variable. The second is NULL until something
// wants the bytes in place, as serialize(version = 2) does. Then it is a list of the bytes and of
// the version of the variable that they hold.
#include "bridge/variables/variable_state.h"

#include <R_ext/Altrep.h>

#include "bridge/pointers.h"
#include "bridge/scope.h"
#include "variables/stored_form.h"

static R_altrep_class_t state_class;

Variable *variable_in_state(SEXP state) {
  return R_altrep_inherits(state, state_class) ? R_ExternalPtrAddr(R_altrep_data1(state)) : NULL;
}

static void finalize(SEXP pointer) {
  variable_release(pointer_take(pointer));
}

SEXP variable_state_create(Variable *variable) {
  SEXP pointer = PROTECT(R_MakeExternalPtr(NULL, R_NilValue, R_NilValue));
  R_RegisterCFinalizer(pointer, finalize);
  R_SetExternalPtrAddr(pointer, variable_retain(variable));
  SEXP state = R_new_altrep(state_class, pointer, R_NilValue);
  UNPROTECT(1);
  return state;
}

static Status encode(Scope *scope, const SEXP *state) {
  Variable *variable = variable_in_state(*state);
  if (variable == NULL) return scope_return(scope, Rf_allocVector(RAWSXP, 0));
  StoredForm form;
  TRY(scope_tensors(scope, 1, &form.value));
  TRY(variable_to_stored_form(scope_arena(scope), variable, &form));
  SEXP bytes = Rf_allocVector(RAWSXP, (R_xlen_t)(form.head.size + form.elements.size));
  memcpy(RAW(bytes), form.head.data, form.head.size);
  if (form.elements.size > 0) {
    memcpy(RAW(bytes) + form.head.size, form.elements.data, form.elements.size);
  }
  return scope_return(scope, bytes);
}

static SEXP serialized_state(SEXP state) {
  return scope_run(encode, &state);
}

static SEXP unserialize(SEXP class, SEXP bytes) {
  (void)class;
  return bytes;
}

static SEXP bytes_in_place(SEXP state) {
  const Variable *variable = variable_in_state(state);
  const double version = variable == NULL ? -1 : (double)variable_version(variable);
  SEXP kept = R_altrep_data2(state);
  if (kept == R_NilValue || Rf_asReal(VECTOR_ELT(kept, 1)) != version) {
    PROTECT(state);
    kept = PROTECT(Rf_allocVector(VECSXP, 2));
    SET_VECTOR_ELT(kept, 0, serialized_state(state));
    SET_VECTOR_ELT(kept, 1, Rf_ScalarReal(version));
    R_set_altrep_data2(state, kept);
    UNPROTECT(2);
  }
  return VECTOR_ELT(kept, 0);
}

static R_xlen_t length(SEXP state) {
  return XLENGTH(bytes_in_place(state));
}

static void *data_pointer(SEXP state, Rboolean writable) {
  (void)writable;
  return RAW(bytes_in_place(state));
}

void register_variable_state(DllInfo *library) {
  // Saved files hold these two names.
  state_class = R_make_altraw_class("variable_state", "thaw", library);
  R_set_altrep_Serialized_state_method(state_class, serialized_state);
  R_set_altrep_Unserialize_method(state_class, unserialize);
  R_set_altrep_Length_method(state_class, length);
  R_set_altvec_Dataptr_method(state_class, data_pointer);
}
