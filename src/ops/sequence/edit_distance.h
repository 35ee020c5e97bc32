// Levenshtein's distance between sequences.
#ifndef THAW_OPS_SEQUENCE_EDIT_DISTANCE_H
#define THAW_OPS_SEQUENCE_EDIT_DISTANCE_H

#include "ops/array/ragged_rows.h"

// For each of `row_count` rows, the float32 number of insertions, deletions and substitutions that
// turn one sequence into the other. If `is_relative`, any is divided by the length of the truth.
Value op_edit_distance(Builder *b, Value row_count, RowEntries guess, RowEntries truth,
                       bool is_relative);

#endif
