// A gradient rule takes the gradients of one core node's outputs to those of its inputs.
#ifndef THAW_TRAINING_RULE_H
#define THAW_TRAINING_RULE_H

#include "ops/math/elementwise.h"
#include "training/sweep.h"

typedef struct {
  Builder *builder;
  Sweep *sweep;
  Node *node;
  const Value *inputs;
  const Value *gradients; // For each output. One that is zero has no node, but not all are.
  Gradient *const *sums;  // For each input. NULL where no gradient is wanted.
} Backward;

typedef void GradientRule(const Backward *r);

typedef struct {
  const Op *op;
  GradientRule *rule;
} GradientRuleEntry;

// One for each file in rules/, ended by a zeroed entry. A new one goes in rule.c's list too.
extern const GradientRuleEntry CONTROL_RULES[], DEFERRED_RULES[], ELEMENTWISE_RULES[],
    FOURIER_RULES[], INDEXING_RULES[], LAYOUT_RULES[], LINEAR_ALGEBRA_RULES[], LIST_RULES[],
    NETWORK_RULES[], REDUCTION_RULES[], STATE_RULES[];

// NULL for an op that has none.
GradientRule *find_gradient_rule(const Op *op);

// For an op that gives its first input as it is.
GradientRule identity_rule;
// Fails the builder.
GradientRule refuse_gradient;
// Builds the node again during each run, when all shapes are known, and differentiates that.
GradientRule defer_rule;

static inline bool wants(const Backward *r, int32_t input) {
  return r->sums[input] != NULL;
}

// Adds a term to an input's gradient. The term is built only if it is wanted.
#define GIVE(r, input, term)                                                                       \
  do {                                                                                             \
    if (wants(r, input)) gradient_add((r)->builder, (r)->sums[input], term);                       \
  } while (0)

// The same for an input that was broadcast: the term is summed down to its shape.
#define GIVE_SUMMED(r, input, term)                                                                \
  GIVE(r, input, op_sum_like((r)->builder, term, (r)->inputs[input]))

static inline Value output_of(const Backward *r, int32_t output) {
  return (Value){r->node, output};
}

// The gradient of an output, which may be zeros.
Value gradient_or_zeros(const Backward *r, int32_t output);

// The derivative at x, where the function gives y. It has no node if there is no formula.
Value unary_slope(Builder *b, UnaryKind kind, Value x, Value y);

// The transpose of broadcasting from `like`'s shape to x's.
Value op_sum_like(Builder *b, Value x, Value like);

#endif
