// Unions, intersections and differences of the sets that rows hold.
#ifndef THAW_OPS_ARRAY_ROW_SETS_H
#define THAW_OPS_ARRAY_ROW_SETS_H

#include "ops/array/ragged_rows.h"

typedef enum { SET_FIRST_ONLY, SET_SECOND_ONLY, SET_INTERSECTION, SET_UNION } SetOperation;

// The values are integers or strings, in any order and with repeats. The results are a sparse
// matrix of `row_count` rows, each in ascending order: indices, values and shape.
void op_combine_sets(Builder *b, SetOperation operation, Value row_count, RowEntries first,
                     RowEntries second, Value results[3]);

#endif
