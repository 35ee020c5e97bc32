// From strings to rows of tokens or characters, and back. Ragged rows are a vector of values, and
// a vector of the indices where each row starts and the last one ends. What params point to must
// last as long as the graph.
#ifndef THAW_OPS_TEXT_TOKENS_H
#define THAW_OPS_TEXT_TOKENS_H

#include "ops/core/builder.h"

typedef struct {
  // Each byte of the separator splits, and an empty one splits all bytes. Otherwise the whole
  // separator splits, and an empty one stands for runs of white space.
  bool splits_at_bytes;
  bool skips_empty;
  int64_t most_splits; // At a whole separator. Negative for no bound.
} SplitParams;

// Splits a vector of strings at a scalar one, into a sparse matrix: indices, values and shape.
void op_split_strings(Builder *b, Value x, Value separator, SplitParams params, Value results[3]);

typedef struct {
  const int64_t *widths;
  int64_t width_count;
  Span separator, left_pad, right_pad;
  int64_t pad_width; // Negative for as much as can be used.
  bool keeps_short;  // A row that is too short for any n-gram gives one of all its tokens.
} NgramParams;

void op_ngrams(Builder *b, Value tokens, Value splits, NgramParams params, Value results[2]);

typedef enum { BROKEN_FAILS, BROKEN_REPLACED, BROKEN_DROPPED } BrokenPolicy;

typedef struct {
  BrokenPolicy policy;
  int32_t replacement;
  bool breaks_controls; // Control characters count as broken.
  DType splits_dtype;
  bool fails_at_controls; // Else BROKEN_FAILS only replaces them.
} UnicodeParams;

// From UTF-8, to splits, int32 codes and the int64 index of each in its string.
void op_decode_characters(Builder *b, Value x, UnicodeParams params, Value results[3]);
Value op_encode_characters(Builder *b, Value codes, Value splits, UnicodeParams params);

#endif
