// Columns of features as serialized tf.Example records.
#ifndef THAW_OPS_TEXT_EXAMPLES_WRITER_H
#define THAW_OPS_TEXT_EXAMPLES_WRITER_H

#include "tensor/tensor.h"

// The values of one feature in all records, end to end, and the int64 number in each record.
typedef struct {
  Span key;
  Tensor values, counts;
} FeatureColumn;

// Makes a vector of `count` records. One that has no values of a feature leaves it out.
MUST_USE Status examples_encode(const FeatureColumn *columns, int64_t column_count, int64_t count,
                                Tensor *records);

#endif
