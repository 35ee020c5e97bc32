// A store is an external pointer, which protects what serialize() keeps of it: a list with a member
// for each position, NULL or list(handle, name, aliases). The rest is rebuilt from that.
#include "variables/store.h"

#include "bridge/entry_points.h"
#include "bridge/pointers.h"
#include "bridge/values.h"
#include "bridge/variables/checkpoint.h"
#include "bridge/variables/variable.h"

enum { MEMBER_HANDLE, MEMBER_NAME, MEMBER_ALIASES, MEMBER_FIELDS };

static void finalize(SEXP pointer) {
  store_free(pointer_take(pointer));
}

static PointerKind store_kind = {.name = "thaw_store", .finalize = finalize};

static Status fail_store(void) {
  return fail(ERROR_ARGUMENT, "This is not a variable store, or its fields have been changed.");
}

static SEXP member_at(SEXP pointer, int64_t position) {
  return VECTOR_ELT(R_ExternalPtrProtected(pointer), (R_xlen_t)position);
}

static bool is_member(SEXP member) {
  return TYPEOF(member) == VECSXP && XLENGTH(member) == MEMBER_FIELDS &&
         TYPEOF(VECTOR_ELT(member, MEMBER_NAME)) == STRSXP &&
         XLENGTH(VECTOR_ELT(member, MEMBER_NAME)) == 1 &&
         TYPEOF(VECTOR_ELT(member, MEMBER_ALIASES)) == STRSXP;
}

// `members` must have room for one more.
static Status enrol(Store *store, SEXP members, SEXP member) {
  if (!is_member(member)) return fail_store();
  const int64_t position = store_end(store);
  Variable *variable;
  TRY(variable_from_r(VECTOR_ELT(member, MEMBER_HANDLE), &variable));
  TRY(store_add(store, text_at(VECTOR_ELT(member, MEMBER_NAME), 0), variable));
  SET_VECTOR_ELT(members, (R_xlen_t)position, member);
  SEXP aliases = VECTOR_ELT(member, MEMBER_ALIASES);
  for (R_xlen_t i = 0; i < XLENGTH(aliases); i++) {
    TRY(store_add_alias(store, text_at(aliases, i), position));
  }
  return OK;
}

static void free_unfinished(void *address) {
  store_free(*(Store **)address);
}

static Status rebuild(Scope *scope, SEXP pointer) {
  SEXP saved = R_ExternalPtrProtected(pointer);
  SEXP members = scope_keep(scope, Rf_allocVector(VECSXP, XLENGTH(saved)));
  Store **store;
  TRY_ALLOC(store = ARENA_NEW(scope_arena(scope), Store *, 1));
  TRY(scope_defer(scope, free_unfinished, store));
  TRY(store_create(store));
  for (R_xlen_t i = 0; i < XLENGTH(saved); i++) {
    if (VECTOR_ELT(saved, i) != R_NilValue) TRY(enrol(*store, members, VECTOR_ELT(saved, i)));
  }
  R_RegisterCFinalizer(pointer, finalize); // One that was unserialized has none.
  R_SetExternalPtrProtected(pointer, members);
  R_SetExternalPtrAddr(pointer, *store);
  *store = NULL;
  return OK;
}

static Status store_from_r(Scope *scope, SEXP pointer, Store **store) {
  if (!pointer_is(pointer, &store_kind) || TYPEOF(R_ExternalPtrProtected(pointer)) != VECSXP) {
    return fail_store();
  }
  if (R_ExternalPtrAddr(pointer) == NULL) TRY(rebuild(scope, pointer));
  *store = R_ExternalPtrAddr(pointer);
  return OK;
}

// `name` and `aliases` must be protected.
static Status add_member(Scope *scope, SEXP pointer, SEXP handle, SEXP name, SEXP aliases) {
  Store *store = NULL;
  TRY(store_from_r(scope, pointer, &store));
  SEXP members = R_ExternalPtrProtected(pointer);
  if (XLENGTH(members) == store_end(store)) {
    members = Rf_xlengthgets(members, 2 * XLENGTH(members) + 8);
    R_SetExternalPtrProtected(pointer, members);
  }
  SEXP member = scope_keep(scope, Rf_allocVector(VECSXP, MEMBER_FIELDS));
  SET_VECTOR_ELT(member, MEMBER_HANDLE, handle);
  SET_VECTOR_ELT(member, MEMBER_NAME, name);
  SET_VECTOR_ELT(member, MEMBER_ALIASES, aliases);
  return enrol(store, members, member);
}

// Gives a store's pointer.
Status entry_store_create(Scope *scope) {
  SEXP members = scope_keep(scope, Rf_allocVector(VECSXP, 0));
  return scope_return(scope, pointer_create(scope, &store_kind, members));
}

Status entry_store_add(Scope *scope, SEXP pointer, SEXP handle, SEXP name, SEXP aliases) {
  return add_member(scope, pointer, handle, name, aliases);
}

// Replaces the variable of that name.
Status entry_store_replace(Scope *scope, SEXP pointer, SEXP handle, SEXP name) {
  Store *store = NULL;
  Variable *variable;
  TRY(store_from_r(scope, pointer, &store));
  TRY(variable_from_r(handle, &variable));
  const int64_t position = store_find(store, text_at(name, 0));
  if (position == NOT_FOUND) return fail_store();
  SET_VECTOR_ELT(member_at(pointer, position), MEMBER_HANDLE, handle);
  store_replace(store, position, variable);
  return OK;
}

Status entry_store_load(Scope *scope, SEXP pointer, SEXP reader) {
  Checkpoint *checkpoint;
  TRY(checkpoint_from_r(scope, reader, &checkpoint));
  checkpoint_pin(checkpoint);
  SEXP no_aliases = scope_keep(scope, Rf_allocVector(STRSXP, 0));
  for (int64_t i = 0; i < checkpoint_count(checkpoint); i++) {
    const StoredTensor *stored = checkpoint_at(checkpoint, i);
    SEXP handle;
    TRY(stored_variable_to_r(scope, checkpoint, stored, &handle));
    TRY(add_member(scope, pointer, handle, scope_keep(scope, text_to_r(stored->name)), no_aliases));
  }
  return OK;
}

// Gives a list with a variable, or NULL, for each name.
Status entry_store_find(Scope *scope, SEXP pointer, SEXP names) {
  Store *store = NULL;
  TRY(store_from_r(scope, pointer, &store));
  SEXP handles = scope_keep(scope, Rf_allocVector(VECSXP, XLENGTH(names)));
  for (R_xlen_t i = 0; i < XLENGTH(handles); i++) {
    const int64_t position = store_find(store, text_at(names, i));
    if (position == NOT_FOUND) continue;
    SET_VECTOR_ELT(handles, i, VECTOR_ELT(member_at(pointer, position), MEMBER_HANDLE));
  }
  return scope_return(scope, handles);
}

// Gives a named list of its variables.
Status entry_store_variables(Scope *scope, SEXP pointer) {
  Store *store = NULL;
  TRY(store_from_r(scope, pointer, &store));
  R_xlen_t count = 0, next = 0;
  for (int64_t i = 0; i < store_end(store); i++) count += store_variable(store, i) != NULL;
  SEXP handles = scope_keep(scope, Rf_allocVector(VECSXP, count));
  SEXP names = scope_keep(scope, Rf_allocVector(STRSXP, count));
  for (int64_t i = 0; i < store_end(store) && next < count; i++) {
    if (store_variable(store, i) == NULL) continue;
    SET_VECTOR_ELT(handles, next, VECTOR_ELT(member_at(pointer, i), MEMBER_HANDLE));
    SET_STRING_ELT(names, next++, STRING_ELT(VECTOR_ELT(member_at(pointer, i), MEMBER_NAME), 0));
  }
  Rf_setAttrib(handles, R_NamesSymbol, names);
  return scope_return(scope, handles);
}

// Gives a list with the aliases of each of its variables.
Status entry_store_aliases(Scope *scope, SEXP pointer) {
  Store *store = NULL;
  TRY(store_from_r(scope, pointer, &store));
  SEXP aliases = scope_keep(scope, Rf_allocVector(VECSXP, (R_xlen_t)store_end(store)));
  R_xlen_t count = 0;
  for (int64_t i = 0; i < store_end(store); i++) {
    if (store_variable(store, i) == NULL) continue;
    SET_VECTOR_ELT(aliases, count++, VECTOR_ELT(member_at(pointer, i), MEMBER_ALIASES));
  }
  return scope_return(scope, Rf_xlengthgets(aliases, count));
}

static Status find_all(Scope *scope, const Store *store, SEXP names, int64_t **positions) {
  TRY_ALLOC(*positions = ARENA_NEW(scope_arena(scope), int64_t, XLENGTH(names)));
  for (R_xlen_t i = 0; i < XLENGTH(names); i++) {
    (*positions)[i] = store_find(store, text_at(names, i));
    if ((*positions)[i] != NOT_FOUND) continue;
    return fail(ERROR_ARGUMENT, "The store has no variable named `%s`.", text_at(names, i));
  }
  return OK;
}

Status entry_store_drop(Scope *scope, SEXP pointer, SEXP names) {
  Store *store = NULL;
  int64_t *positions;
  TRY(store_from_r(scope, pointer, &store));
  TRY(find_all(scope, store, names, &positions));
  for (R_xlen_t i = 0; i < XLENGTH(names); i++) {
    store_drop(store, positions[i]);
    SET_VECTOR_ELT(R_ExternalPtrProtected(pointer), (R_xlen_t)positions[i], R_NilValue);
  }
  return OK;
}

Status entry_store_rename(Scope *scope, SEXP pointer, SEXP old_names, SEXP new_names) {
  const R_xlen_t count = XLENGTH(old_names);
  Store *store = NULL;
  int64_t *positions;
  const char **names;
  TRY(store_from_r(scope, pointer, &store));
  TRY(find_all(scope, store, old_names, &positions));
  TRY_ALLOC(names = ARENA_NEW(scope_arena(scope), const char *, count));
  for (R_xlen_t i = 0; i < count; i++) names[i] = text_at(new_names, i);
  TRY(store_rename(store, positions, names, count));
  for (R_xlen_t i = 0; i < count; i++) {
    SEXP member = member_at(pointer, positions[i]);
    SET_VECTOR_ELT(member, MEMBER_NAME, text_to_r(names[i]));
    TRY(handle_rename(scope, VECTOR_ELT(member, MEMBER_HANDLE), names[i]));
  }
  return OK;
}
