// External pointers that own something of the engine's. A tag tells each kind from the others.
#ifndef THAW_BRIDGE_POINTERS_H
#define THAW_BRIDGE_POINTERS_H

#include "bridge/scope.h"

typedef struct {
  const char *name;        // Of its tag. Stored models hold some of these.
  R_CFinalizer_t finalize; // Frees what pointer_take() gives, which may be NULL.
  SEXP tag;                // Private: the symbol, once it has been looked up.
} PointerKind;

// An empty pointer, which the scope keeps. It has its finalizer already, so what is put in it with
// R_SetExternalPtrAddr() cannot leak. Its protected value is `kept`.
SEXP pointer_create(Scope *scope, PointerKind *kind, SEXP kept);

bool pointer_is(SEXP value, PointerKind *kind);

// NULL for any other value, and for a pointer that was closed or has been unserialized.
void *pointer_address(SEXP value, PointerKind *kind);

// Frees what it owns without waiting for the garbage collector. Any other value is left alone.
void pointer_close(SEXP value, PointerKind *kind);

// For a finalizer: gives the address, and leaves the pointer empty.
void *pointer_take(SEXP pointer);

#endif
