#include "bridge/pointers.h"

static SEXP tag_of(PointerKind *kind) {
  if (kind->tag == NULL) kind->tag = Rf_install(kind->name);
  return kind->tag;
}

SEXP pointer_create(Scope *scope, PointerKind *kind, SEXP kept) {
  SEXP pointer = scope_keep(scope, R_MakeExternalPtr(NULL, tag_of(kind), kept));
  R_RegisterCFinalizer(pointer, kind->finalize);
  return pointer;
}

bool pointer_is(SEXP value, PointerKind *kind) {
  return TYPEOF(value) == EXTPTRSXP && R_ExternalPtrTag(value) == tag_of(kind);
}

void *pointer_address(SEXP value, PointerKind *kind) {
  return pointer_is(value, kind) ? R_ExternalPtrAddr(value) : NULL;
}

void pointer_close(SEXP value, PointerKind *kind) {
  if (pointer_is(value, kind)) kind->finalize(value);
}

void *pointer_take(SEXP pointer) {
  void *address = R_ExternalPtrAddr(pointer);
  R_ClearExternalPtr(pointer);
  return address;
}
