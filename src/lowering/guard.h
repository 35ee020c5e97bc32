// The condition under which a source node runs, in a graph whose branches are only paths through
// it. Each node that has one is lowered into an `if` of its own. So a value may be fed, fetched, or
// used by a later branch on the same predicate, as gradients do, and nothing is computed twice.
#ifndef THAW_LOWERING_GUARD_H
#define THAW_LOWERING_GUARD_H

#include "ops/core/builder.h"

// A predicate with the wanted sense, and all that its parent asks. NULL is the guard that always
// holds. Equal guards are one object.
typedef struct Guard Guard;
struct Guard {
  const Guard *parent;
  int32_t depth;
  Value predicate;
  bool sense;
  Value holds; // A bool scalar.
};

extern const Guard NEVER;

// The guards made so far. Set `builder` and `arena`, and zero the rest.
typedef struct {
  Builder *builder;
  Arena *arena;
  Map indices;
  VECTOR(const Guard *) all;
} Guards;

// Holds where `parent` does and the bool scalar `predicate` equals `sense`.
const Guard *guard_narrow(Guards *guards, const Guard *parent, Value predicate, bool sense);
const Guard *guard_both(Guards *guards, const Guard *a, const Guard *b);
const Guard *guard_either(Guards *guards, const Guard *a, const Guard *b);

// The value, as one that fails a run in which the guard does not hold. `node` computes it.
Value guard_require(Builder *b, const Guard *guard, Value value, const Node *node);

#endif
