// The likeliest labellings of CTC logits, as TensorFlow's prefix beam search finds them.
#ifndef THAW_OPS_SEQUENCE_BEAM_SEARCH_H
#define THAW_OPS_SEQUENCE_BEAM_SEARCH_H

#include "ops/core/builder.h"

typedef struct {
  int64_t width;
  int32_t path_count;
  bool merges_repeats; // Equal neighbours in a finished path become one.
} BeamParams;

// `logits` is (steps, rows, classes), and its last class is the blank. `steps` says how many of
// them each row uses. The results are a sparse matrix of labels for each path, best first, and then
// the paths' log probabilities as (rows, paths).
void op_beam_search(Builder *b, Value logits, Value steps, BeamParams params, Value *results);

#endif
