// The rows of a sparse or ragged matrix, given as an int64 vector with the row of each entry.
#ifndef THAW_OPS_ARRAY_SPARSE_ROWS_H
#define THAW_OPS_ARRAY_SPARSE_ROWS_H

#include "ops/core/builder.h"

// The entries in the order of their rows, with a filler for each row that had none.
typedef struct {
  Value rows;
  Value sources;     // The index that each entry had, or -1 for a filler.
  Value are_fillers; // A bool for each entry.
  Value were_empty;  // A bool for each row.
  Value moves;       // The index that each of the old entries has now.
} FilledRows;

FilledRows op_fill_empty_rows(Builder *b, Value rows, Value row_count);

// For each element, how many equal ones come right before it.
Value op_indices_in_runs(Builder *b, Value rows);

// For each value of a ragged matrix, its row and its index in that row.
typedef struct {
  Value rows, columns;
} Cells;

// Row i has the values from splits[i] up to splits[i + 1].
Cells op_cells(Builder *b, Value splits);

#endif
