// Strided slices, as NumPy's. One whose elements lie together is a view.
#ifndef THAW_OPS_ARRAY_SLICE_H
#define THAW_OPS_ARRAY_SLICE_H

#include "ops/core/builder.h"
#include "tensor/region.h"

// Both have SliceParams.
extern const Op OP_SLICE;        // (x, begin, end, step)
extern const Op OP_SLICE_UPDATE; // (x, begin, end, step, update)

enum { MAX_SLICE_ENTRIES = 32 };

typedef enum {
  SLICE_RANGE,    // Negative bounds count from the end, and both are clamped to the axis.
  SLICE_EXTENT,   // `end` elements from `begin`, which must all be there; -1 for the rest.
  SLICE_INDEX,    // The element at `begin`, without its axis.
  SLICE_NEW_AXIS, // Of size 1.
  SLICE_ELLIPSIS, // The axes that no other entry takes. Without one, they are the last.
} SliceKind;

typedef struct {
  SliceKind kind;
  bool open_begin, open_end; // A range ignores that bound, and goes as far as it can.
} SliceEntry;

typedef struct {
  int32_t count;
  SliceEntry entries[MAX_SLICE_ENTRIES];
} SliceParams;

typedef struct {
  SliceParams params;
  Value begin, end, step; // Vectors with an element for each entry.
} Slice;

// The slice of a node of either op.
Slice node_slice(const Node *node);
// For an OP_SLICE with known shapes and bounds that only narrows the last axis, where it starts on
// that axis. For any other, UNKNOWN.
int64_t slice_first_column(const Node *node);
// For such an OP_SLICE that only reverses one axis, that axis. For any other, UNKNOWN.
int32_t slice_reversed_axis(const Node *node);
// The block of `sizes` at `begin`.
Slice block_slice(Builder *b, Value begin, Value sizes);
Slice region_slice(Builder *b, const Region *region);

Value op_slice(Builder *b, Value x, const Slice *slice);
// `x` with the slice replaced by `update`, which is broadcast. On zeros, it is a slice's gradient.
Value op_slice_update(Builder *b, Value x, const Slice *slice, Value update);

Value op_slice_block(Builder *b, Value x, Value begin, Value sizes);
Value op_slice_axis(Builder *b, Value x, int32_t axis, int64_t begin, int64_t end, int64_t step);
// Between two scalars.
Value op_slice_between(Builder *b, Value x, int32_t axis, Value begin, Value end);
// One element of an axis, without that axis. A negative index counts from the end.
Value op_pick(Builder *b, Value x, int32_t axis, int64_t index);
Value op_reverse(Builder *b, Value x, int32_t axis);

#endif
