// Boxes inside a tensor: the slices of a checkpoint, and the parts of a variable.
#ifndef THAW_TENSOR_REGION_H
#define THAW_TENSOR_REGION_H

#include "tensor/tensor.h"

typedef struct {
  Shape shape;
  int64_t start[MAX_RANK];
} Region;

static inline Region region_whole(const Shape *shape) {
  return (Region){.shape = *shape};
}

bool region_equal(const Region *a, const Region *b);
// Whether the region is fully known, and lies within a tensor of that shape.
bool region_is_inside(const Region *region, const Shape *shape);
// What two regions of one tensor share, which may hold no elements.
Region region_overlap(const Region *a, const Region *b);

// Copies what the regions share. Each tensor holds the elements of its region. Strings are only
// borrowed.
void region_copy(const Tensor *source, const Region *from, Tensor *target, const Region *to);

// A new tensor with the elements of one region of `whole`.
MUST_USE Status region_extract(const Tensor *whole, const Region *region, Tensor *part);

// Tells whether regions cover another with no gap and no overlap, in time linear in their number.
// It may be fooled on purpose, though not by chance. A zeroed Cover holds none.
typedef struct {
  int64_t count;
  uint64_t measure;
} Cover;

void cover_add(Cover *cover, const Region *region);
bool cover_is_exact(const Cover *cover, const Region *whole);

#endif
