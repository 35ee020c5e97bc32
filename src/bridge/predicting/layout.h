// The layout of a user's data is all that R's rules for reading them may look at: how lists nest,
// each value's type, class, sizes and names, and whether it has row names or a missing value.
// Data of one layout share a prepared call.
//
// The first size of the first array counts as the data's `rows`. A first size that equals it is
// recorded only as equal, so that a call can also serve other numbers of rows.
#ifndef THAW_BRIDGE_PREDICTING_LAYOUT_H
#define THAW_BRIDGE_PREDICTING_LAYOUT_H

#include <Rinternals.h>

#include "base/vector.h"

// A zeroed DataLayout is empty and ready.
typedef struct {
  VECTOR(int64_t) numbers;
  VECTOR(SEXP) texts; // CHARSXPs of the data's, which R makes unique.
  int64_t rows;
  bool has_rows;
  bool is_too_large; // It is unfinished, and matches nothing.
} DataLayout;

MUST_USE Status layout_of(Arena *arena, SEXP data, DataLayout *layout);

// A copy, without `rows`, that does not depend on the data, and is not protected.
SEXP layout_to_r(const DataLayout *layout);
bool layout_matches(const DataLayout *layout, SEXP copy);

#endif
