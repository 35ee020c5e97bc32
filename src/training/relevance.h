// Which values lie on a path from what is varied to what is differentiated. Only they get
// gradients, so nothing is computed below the lowest trainable layer.
#ifndef THAW_TRAINING_RELEVANCE_H
#define THAW_TRAINING_RELEVANCE_H

#include "ops/core/builder.h"
#include "variables/variable.h"

// What gradients are taken with respect to. The variables are all different, and not partitioned.
typedef struct {
  const Value *values;
  int32_t value_count;
  Variable *const *variables;
  int32_t variable_count;
} Varied;

// It covers one graph, as that was when it was made, and lasts as long as the graph.
typedef struct Relevance Relevance;

// Of the builder's graph. NULL if the builder fails.
const Relevance *relevance_find(Builder *b, const Varied *varied, const Value *outputs,
                                int32_t output_count);

const Relevance *relevance_of_body(const Relevance *relevance, const Node *node, int32_t body);
bool is_relevant(const Relevance *relevance, Value value);

const Varied *relevance_varied(const Relevance *relevance);
// The index of a variable among the varied ones, or NOT_FOUND.
int32_t relevance_variable_index(const Relevance *relevance, const Variable *variable);
// Sets the flag at the index of each varied variable that the node or its bodies read.
void relevance_flag_variables(const Relevance *relevance, const Node *node, bool *flags);

#endif
