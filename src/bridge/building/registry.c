#include "bridge/building/registry.h"

#include "bridge/entry_points.h"
#include "bridge/values.h"

static const char *const REGISTRY_NAMES[REGISTRY_COUNT] = {"callbacks", "converters", "native"};

// A named list for each registry. One is replaced and never changed, so that a load can go on with
// the list that it started with.
static SEXP tables(void) {
  static SEXP preserved = NULL;
  if (preserved == NULL) {
    SEXP empty = PROTECT(Rf_allocVector(VECSXP, REGISTRY_COUNT));
    for (int32_t i = 0; i < REGISTRY_COUNT; i++) list_add_vector(empty, i, VECSXP, 0);
    R_PreserveObject(empty);
    preserved = empty;
    UNPROTECT(1);
  }
  return preserved;
}

SEXP registry_get(Registry registry, const char *name) {
  return list_element(VECTOR_ELT(tables(), registry), name);
}

void registry_set(Registry registry, const char *name, SEXP value) {
  SEXP old = VECTOR_ELT(tables(), registry);
  const R_xlen_t count =
      XLENGTH(old) - (registry_get(registry, name) != R_NilValue) + (value != R_NilValue);
  SEXP table = PROTECT(Rf_allocVector(VECSXP, count));
  SEXP names = PROTECT(Rf_allocVector(STRSXP, count));
  R_xlen_t end = 0;
  for (R_xlen_t i = 0; i < XLENGTH(old); i++) {
    SEXP old_name = STRING_ELT(Rf_getAttrib(old, R_NamesSymbol), i);
    if (text_equal(CHAR(old_name), name)) continue;
    SET_STRING_ELT(names, end, old_name);
    SET_VECTOR_ELT(table, end++, VECTOR_ELT(old, i));
  }
  if (value != R_NilValue) {
    set_text(names, end, name);
    SET_VECTOR_ELT(table, end, value);
  }
  Rf_setAttrib(table, R_NamesSymbol, names);
  MARK_NOT_MUTABLE(table);
  SET_VECTOR_ELT(tables(), registry, table);
  UNPROTECT(2);
}

static Status registry_from_r(SEXP name, Registry *registry) {
  for (int32_t i = 0; i < REGISTRY_COUNT; i++) {
    *registry = (Registry)i;
    if (text_equal(REGISTRY_NAMES[i], text_at(name, 0))) return OK;
  }
  return fail(ERROR_ARGUMENT, "There is no such registry.");
}

// Gives a named list, the latest last.
Status entry_registry_list(Scope *scope, SEXP registry_name) {
  Registry registry;
  TRY(registry_from_r(registry_name, &registry));
  return scope_return(scope, VECTOR_ELT(tables(), registry));
}

// Gives the value that it replaces.
Status entry_registry_set(Scope *scope, SEXP registry_name, SEXP key, SEXP value) {
  Registry registry;
  TRY(registry_from_r(registry_name, &registry));
  const char *name = text_at(key, 0);
  SEXP replaced = scope_keep(scope, registry_get(registry, name));
  registry_set(registry, name, value);
  return scope_return(scope, replaced);
}
