// Running totals along an axis, and evenly spaced numbers.
#ifndef THAW_OPS_MATH_SCAN_H
#define THAW_OPS_MATH_SCAN_H

#include "ops/core/builder.h"

extern const Op OP_SCAN;  // (x), with ScanParams
extern const Op OP_RANGE; // (start, limit, step)

typedef enum { SCAN_SUM, SCAN_PRODUCT, SCAN_LOG_SUM_EXP } ScanKind;

typedef struct {
  ScanKind kind;
  int32_t axis;      // It may count from the end, but not in a node.
  bool is_exclusive; // An element's total leaves the element itself out.
  bool is_reversed;  // Totals run from the end.
} ScanParams;

Value op_scan(Builder *b, Value x, ScanParams params);

// From `start` up to, and without, `limit`. All three are scalars of one dtype.
Value op_range(Builder *b, Value start, Value limit, Value step);
// From 0 to `count` - 1, in its dtype.
Value op_iota(Builder *b, Value count);

#endif
