// Lines of delimited text, as tensors.
#ifndef THAW_OPS_TEXT_CSV_H
#define THAW_OPS_TEXT_CSV_H

#include "ops/core/builder.h"

// What these point to must last as long as the graph.
typedef struct {
  uint8_t delimiter;
  bool has_quotes;
  Span missing;            // A field that takes the default, as an empty one does.
  const int64_t *selected; // The index of each column that is wanted, rising; or NULL for all.
} CsvParams;

// Gives a result shaped as `lines` for each default, in its dtype. An empty default means that the
// field is required.
void op_parse_csv(Builder *b, Value lines, CsvParams params, const Value *defaults, Value *results,
                  int32_t count);

#endif
