// Takes an input's values out of a user's data, as a selection (R/predict-selection.R) says.
#ifndef THAW_BRIDGE_PREDICTING_SELECTION_H
#define THAW_BRIDGE_PREDICTING_SELECTION_H

#include "bridge/scope.h"

// Some whole columns of one vector in the data.
typedef struct {
  SEXP path;
  R_xlen_t first_column, column_count;
} SelectionPart;

typedef struct {
  SelectionPart *parts;
  R_xlen_t part_count;
  Shape shape; // Of the parts, side by side. With an unknown rank, the one part is used as it is.
  bool is_batched;
  bool takes_any_rows; // The data tell the first size.
} Selection;

// From a list of them, which must outlive the result.
MUST_USE Status selections_from_r(Arena *arena, SEXP specs, Selection **selections);

// A list with the values of each, which the scope keeps. `rows` is NULL for all, or integers from 1
// that apply to the selections that are batched.
MUST_USE Status selections_gather(Scope *scope, const Selection *selections, R_xlen_t count,
                                  SEXP data, SEXP rows, SEXP *values);

#endif
