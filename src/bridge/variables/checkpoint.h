// Checkpoint readers in R, and the tensors that they give.
#ifndef THAW_BRIDGE_VARIABLES_CHECKPOINT_H
#define THAW_BRIDGE_VARIABLES_CHECKPOINT_H

#include "bridge/arrays/arrays.h"
#include "checkpoint/checkpoint.h"

// From a reader's `pointer`. The scope holds the checkpoint, which is opened again if the reader
// has been unserialized.
MUST_USE Status checkpoint_from_r(Scope *scope, SEXP pointer, Checkpoint **checkpoint);

// `spare` is one of the scope's tensors, which is left empty. The scope keeps the result.
MUST_USE Status stored_tensor_to_r(Scope *scope, Checkpoint *checkpoint, const StoredTensor *stored,
                                   Int64Form form, Tensor *spare, SEXP *value);

// A listing is a list of the columns `name`, `dtype`, `shape` and `bytes`. The scope keeps it.
SEXP listing_create(Scope *scope, R_xlen_t count);
void listing_set(SEXP listing, R_xlen_t row, const char *name, const Tensor *description,
                 int64_t bytes);

#endif
