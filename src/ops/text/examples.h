// Serialized tf.Example records as tensors.
#ifndef THAW_OPS_TEXT_EXAMPLES_H
#define THAW_OPS_TEXT_EXAMPLES_H

#include "ops/core/builder.h"

extern const Op OP_PARSE_EXAMPLES; // (records, a default for each feature), with ExampleParams

typedef enum {
  FEATURE_DENSE,  // One output. If its first size is UNKNOWN, it is padded with the default.
  FEATURE_SPARSE, // Three: indices, values and shape.
  FEATURE_RAGGED, // Two: values and int64 splits.
} FeatureKind;

typedef struct {
  Span key;
  FeatureKind kind;
  DType dtype; // Float32, int64 or string.
  Shape shape; // Of a dense one, in each record.
} Feature;

// The features must last as long as the graph.
typedef struct {
  const Feature *features;
  int32_t count;
  bool reads_context; // The records are tf.SequenceExamples, which have more than these features.
} ExampleParams;

int32_t feature_output_count(const Feature *feature);
MUST_USE Status require_feature_dtype(DType dtype);
// Names the feature in an error. It passes OK through.
MUST_USE Status in_feature(Status status, const Feature *feature);

// Parses a vector of records, and gives each feature's outputs in turn. A default matters only to a
// dense feature, which every record must have if its default is empty.
void op_parse_examples(Builder *b, Value records, ExampleParams params, const Value *defaults,
                       Value *results);

#endif
