// Applies converters to the nodes that a request needs, in the main graph and in functions.
//
// Each converter in turn is tried on every node, in the file's order. A node is taken by the first
// one that accepts it as a root, or once all of its uses lie inside matches that were accepted.
#ifndef THAW_TENSORFLOW_CONVERSION_H
#define THAW_TENSORFLOW_CONVERSION_H

#include "graph/pattern.h"
#include "lowering/reachable.h"
#include "lowering/shape_inference.h"

typedef struct {
  Pattern pattern;
  // A built-in converter replaces nothing. It hides its matches from later converters, and claims
  // the constants that have its WeightUse, however their formula is spelled.
  bool is_built_in;
  uint32_t use;
} Converter;

// What is known of a node's values. Either array is NULL if the node was never lowered.
typedef struct {
  Tensor *inputs, *outputs;
  int64_t output_count;
} NodeTypes;

typedef struct GraphRecord GraphRecord;
typedef struct Conversion Conversion;

// Fill in the first group of fields, and zero the rest.
struct Conversion {
  Observer observer; // Private.
  const Source *source;
  const Request *request;
  const Tensor *inputs; // Describe the request's feeds.
  const Converter *converters;
  int32_t converter_count;
  // Offers a match to a user's converter, which accepts it by giving the root a replacement.
  Status (*offer)(Conversion *conversion, int32_t converter, const Match *match);

  // The constants that were claimed. A graph that has variables is not frozen, and gives none.
  NodeList weights, statistics;

  Module memory;
  VECTOR(GraphRecord *) records;
  Map record_indices;
  bool has_variables;
};

MUST_USE Status conversion_run(Conversion *conversion);
void conversion_free(Conversion *conversion);

// For a node of a match that is being offered.
const NodeTypes *conversion_types(const Conversion *conversion, const Node *node);

#endif
