// The columns of a text file with a line for each entry of a table.
#ifndef THAW_OPS_STATE_VOCABULARY_H
#define THAW_OPS_STATE_VOCABULARY_H

#include "ops/core/builder.h"

enum { COLUMN_WHOLE_LINE = -2, COLUMN_LINE_NUMBER = -1 };

typedef struct {
  DType dtype;
  int64_t column;     // From 0, or one of the two above.
  int64_t line_count; // The lines to read, or -1 for all.
  int64_t first_number;
  uint8_t delimiter;
} VocabularyParams;

// A vector with an element for each line of the scalar string `text`.
Value op_vocabulary_column(Builder *b, Value text, VocabularyParams params);

#endif
