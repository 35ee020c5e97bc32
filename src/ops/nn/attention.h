// Attention in one op: the product of queries and keys, a softmax with any scaling and masking
// around it, and the product with the values. The scores exist only for a few queries at a time.
// Only a plan's rewrites make it, so it has no gradient.
#ifndef THAW_OPS_NN_ATTENTION_H
#define THAW_OPS_NN_ATTENTION_H

#include "ops/math/elementwise.h"

// (queries, keys, values, the edits' operands...), with AttentionParams.
extern const Op OP_ATTENTION;

enum { MOST_SCORE_EDITS = 6 };

// Where a tensor has the elements of some matrices. There is a stride for each axis of the scores:
// the leading ones choose a matrix, and the last two a row and a column. It is 0 to broadcast.
typedef struct {
  int32_t input;
  int64_t strides[MAX_RANK];
} Strided;

typedef enum { EDIT_SOFTMAX, EDIT_UNARY, EDIT_BINARY, EDIT_SELECT } ScoreEditKind;

// One thing that is done to the scores.
typedef struct {
  ScoreEditKind kind;
  UnaryKind unary;
  BinaryKind binary;
  int32_t side;         // 0 if the scores come before the other operand, and 1 if after.
  Strided other, flags; // Only a selection has flags, and it has them for every score of a row.
} ScoreEdit;

typedef struct {
  Shape scores;
  int64_t depth, width;                  // Of a key and of a value.
  Strided queries, keys, values, result; // The keys are columns, and the others rows.
  bool permutes_result;
  int32_t edit_count;
  ScoreEdit edits[MOST_SCORE_EDITS];
} AttentionParams;

#endif
