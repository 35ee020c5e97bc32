// float32 ops that do the work of several in one pass. Only a plan's rewrites make them, on values
// of known shape, so they have no gradients.
#ifndef THAW_OPS_FUSED_H
#define THAW_OPS_FUSED_H

#include "ops/elementwise.h"
#include "ops/finish.h"

// (x, epsilon, finish...), with a Finish. It gives each row along the last axis mean 0 and
// variance 1.
extern const Op OP_NORMALIZE;

// (x, operands...), with a Chain. Each binary link has the next operand, which is one number, or
// repeats along x with the chain's period, or has x's shape.
extern const Op OP_CHAIN;

enum { MAX_LINKS = 12, LONGEST_PERIOD = 4096 };

typedef struct {
  bool is_binary, operand_comes_first;
  UnaryKind unary;
  BinaryKind binary;
} Link;

typedef struct {
  int32_t link_count;
  Link links[MAX_LINKS];
  int64_t period; // 1 if no operand repeats.
} Chain;

#endif
