// The feature lists of serialized tf.SequenceExample records as tensors. A list has a feature for
// each step of a sequence.
#ifndef THAW_OPS_TEXT_FEATURE_LISTS_H
#define THAW_OPS_TEXT_FEATURE_LISTS_H

#include "ops/text/examples.h"

// A list's outputs depend on its kind:
//
//   dense    its values as (records, steps, its shape), padded with zeros; and each record's steps
//   sparse   the indices, values and shape of a tensor of (records, steps, values)
//   ragged   its values, the splits of the steps among records, and those of the values among steps
typedef struct {
  Feature feature;
  bool is_required; // Otherwise a record that lacks it has no steps.
} FeatureList;

// The lists must last as long as the graph.
typedef struct {
  const FeatureList *lists;
  int32_t count;
} FeatureListParams;

int32_t feature_list_output_count(const FeatureList *list);

// Parses a vector of records, and gives each list's outputs in turn.
void op_parse_feature_lists(Builder *b, Value records, FeatureListParams params, Value *results);

#endif
