// Finds a graph's normalizations by their formula, and the writes that move their statistics.
#ifndef THAW_TENSORFLOW_NORMALIZATIONS_H
#define THAW_TENSORFLOW_NORMALIZATIONS_H

#include "tensorflow/flat_graph.h"

enum { MEAN, VARIANCE };
enum { SCALE, OFFSET };
enum { FUSED_STATISTICS = 3 }; // The input of a fused op that is the mean. The variance is next.

// One form of one layer. Any of its nodes may be missing.
typedef struct {
  FlatNode *weights[2];    // Constants or variables.
  FlatNode *statistics[2]; // The same, which this form or another of the layer normalizes by.
  FlatNode *moments[2];    // Where it takes the batch's own. A fused op is both.
} Normalization;

// A write that moves a variable towards something that was measured over the batch.
typedef struct {
  FlatNode *write, *variable, *moment;
  const Normalization *layer; // Or NULL.
} AverageUpdate;

typedef struct {
  VECTOR(Normalization) layers;
  VECTOR(AverageUpdate) updates;
} Normalizations;

// The result, which must be zeroed, lives in the graph's arena.
MUST_USE Status find_normalizations(const FlatGraph *graph, Normalizations *found);

bool is_fused_batch_norm(const FlatNode *node);

// The variable that a node changes, or NULL.
FlatNode *written_variable(const FlatNode *node);

#endif
