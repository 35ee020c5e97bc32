// Greedy non-maximum suppression.
#ifndef THAW_OPS_IMAGE_SUPPRESSION_H
#define THAW_OPS_IMAGE_SUPPRESSION_H

#include "ops/array/search.h"

// All but the first two are scalars.
typedef struct {
  // A row of (y1, x1, y2, x2) for each score; or with `has_overlaps` a square matrix of overlaps.
  Value boxes, scores;
  Value most;         // How many to select at most.
  Value most_overlap; // A box that overlaps a selected one by more is dropped.
  Value least_score;  // A box must score more than this.
  Value sigma;        // If positive, overlaps lower scores along a Gaussian, and drop no box.
  bool has_overlaps;
} Suppression;

// The selected boxes, best first, and their float32 scores when they were selected.
Selection op_suppress(Builder *b, const Suppression *suppression);

#endif
