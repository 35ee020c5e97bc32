// A float32 expression of elementwise functions, computed in one pass. Only a plan's rewrites make
// it, on values of known shape, so it has no gradient.
#ifndef THAW_OPS_MATH_CHAIN_H
#define THAW_OPS_MATH_CHAIN_H

#include "ops/math/elementwise.h"

// (operands...), with a Chain.
extern const Op OP_CHAIN;

enum { MAX_LINKS = 28, LONGEST_PERIOD = 4096 };

typedef enum {
  LINK_OPERAND, // The next operand: one number, or whole, or repeating with the chain's period.
  LINK_COLUMNS, // Some of the next operand's last axis.
  LINK_UNARY,
  LINK_BINARY,
} LinkKind;

typedef struct {
  int64_t first, count;
} Columns;

typedef struct {
  LinkKind kind;
  UnaryKind unary;
  BinaryKind binary;
  Columns columns;
} Link;

static inline bool link_is_function(const Link *link) {
  return link->kind == LINK_UNARY || link->kind == LINK_BINARY;
}

// The links are in postfix order, and the last is a function.
typedef struct {
  int32_t link_count;
  Link links[MAX_LINKS];
  int64_t period; // A multiple of each repeating operand's size, and of each count of columns.
} Chain;

#endif
