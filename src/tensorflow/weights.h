// Tells what a graph's constants and variables are for, by how it uses them.
#ifndef THAW_TENSORFLOW_WEIGHTS_H
#define THAW_TENSORFLOW_WEIGHTS_H

#include "lowering/reachable.h"
#include "lowering/shape_inference.h"

// What makes a constant a weight, as bits.
typedef enum {
  USE_MATMUL = 1,
  USE_CONVOLUTION = 2,
  USE_EMBEDDING = 4,
  USE_BIAS = 8,
  USE_SCALE = 16,
  USE_NORMALIZATION = 32,
} WeightUse;

// Takes "matmul" and so on. Any other name gives 0.
uint32_t weight_use_from_name(const char *name);

// Whether it is a float constant with axes, whose elements the file really holds.
bool can_be_weight(const Node *node);

// Lists the constants that the request needs and that have one of `uses`, each once.
MUST_USE Status find_frozen_weights(const Source *source, const Request *request, uint32_t uses,
                                    Arena *arena, NodeList *weights, NodeList *statistics);

typedef struct {
  const Node *node;
  bool is_averaged; // Some write moves it towards what was measured over a batch.
  bool normalizes;  // It stands as the mean or the variance of a normalization.
  bool is_written;  // By the request.
  const Node
      *follows[2]; // The scale and the offset of that normalization, where they are variables.
} VariableUse;

typedef VECTOR(VariableUse) VariableUses;

// Lists the variables for which any of that holds.
MUST_USE Status find_variable_uses(const Source *source, const Request *request, Arena *arena,
                                   VariableUses *uses);

#endif
