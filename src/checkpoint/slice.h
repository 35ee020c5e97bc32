// Slices of a tensor, as both versions of checkpoint describe them and key them.
#ifndef THAW_CHECKPOINT_SLICE_H
#define THAW_CHECKPOINT_SLICE_H

#include "base/arena.h"
#include "proto/tensor.pb-c.h"
#include "tensor/region.h"

// Refuses a slice that does not lie within `shape`.
MUST_USE Status slice_from_proto(const Tf__TensorSliceProto *slice, const Shape *shape,
                                 Region *region);
MUST_USE Status slice_to_proto(Arena *arena, const Region *region, Tf__TensorSliceProto **slice);

// The table key of a slice. It follows the slice as it is spelled, not only the region it means.
MUST_USE Status slice_key(Arena *arena, const char *name, const Tf__TensorSliceProto *slice,
                          Span *key);

static inline bool is_slice_key(Span key) {
  return key.size > 0 && key.data[0] == 0;
}

#endif
