// An epilogue as it gathers elementwise nodes, before the node that applies it is emitted.
#ifndef THAW_RUNTIME_REWRITE_PENDING_EPILOGUE_H
#define THAW_RUNTIME_REWRITE_PENDING_EPILOGUE_H

#include "ops/nn/epilogue.h"
#include "runtime/rewrite/rewriter.h"

enum { MOST_EPILOGUE_OPERANDS = 3 };

typedef struct {
  EpilogueParams params;
  Value scale, bias, residual;
  int64_t columns;
} PendingEpilogue;

// That of a node whose last inputs are the operands.
PendingEpilogue epilogue_of_node(Value value, const EpilogueParams *params);

// Adds the work of `user`, whose operand at `side` is the epilogue's result. If that cannot be
// done, it gives false and leaves the epilogue unfit for use.
bool extend_epilogue(Rewriter *r, PendingEpilogue *pending, Value user, int32_t side);

// Gives their number.
int32_t list_epilogue_operands(const PendingEpilogue *pending, Value *operands);

#endif
