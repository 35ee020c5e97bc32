// What the data-movement operators share.
#ifndef THAW_OPS_ARRAY_MOVEMENT_H
#define THAW_OPS_ARRAY_MOVEMENT_H

#include "ops/core/op.h"

// Some of a tensor's elements. Strides count elements, and may be negative or 0.
typedef struct {
  const Tensor *tensor;
  int64_t offset;
  Shape shape;
  int64_t strides[MAX_RANK];
} View;

View whole_view(const Tensor *tensor);
// Keeps `size` elements of an axis, `step` apart, from `begin`.
void view_narrow(View *view, int32_t axis, int64_t begin, int64_t size, int64_t step);
// The tensor as it is broadcast to a shape that allows it.
View broadcast_view(const Tensor *tensor, const Shape *shape);

// Between views of one shape, on several threads if that pays.
MUST_USE Status view_copy(const View *source, const View *target);
// Makes `result`, described with the view's sizes. It shares the elements if they lie together.
MUST_USE Status view_extract(const View *view, Tensor *result);

// Sets every element to the scalar.
MUST_USE Status fill_tensor(const Tensor *target, const Tensor *scalar);
MUST_USE Status fill_bytes(const Tensor *target, uint8_t byte); // Of a tensor of numbers.
// Starts output 0 as a copy of input 0, unless the op is working in place.
MUST_USE Status copy_unless_in_place(const Call *call);

// Copies `count` neighbouring elements between tensors of one dtype.
static inline void copy_elements(const Tensor *source, int64_t from, const Tensor *target,
                                 int64_t to, int64_t count) {
  const size_t width = dtype_size(source->dtype);
  memcpy(target->bytes + (size_t)to * width, source->bytes + (size_t)from * width,
         (size_t)count * width);
}

// The coordinates of an element, given its index in a row-major array of those sizes.
static inline void unravel_index(int64_t index, const int64_t *sizes, int64_t rank,
                                 int64_t *coordinates) {
  for (int64_t i = rank - 1; i >= 0; i--) {
    coordinates[i] = index % sizes[i];
    index /= sizes[i];
  }
}

// The elements of an integer tensor as int64: its own, or a copy in `arena`.
MUST_USE Status read_integers(const Tensor *tensor, Arena *arena, const int64_t **integers);

// Checks for a vector of integers, of `count` elements unless that is UNKNOWN.
MUST_USE Status require_integer_vector(const Tensor *tensor, int64_t count, const char *what);
// Checks for one element of that dtype.
MUST_USE Status require_one_element(const Tensor *tensor, DType dtype, const char *what);
// Checks for one integer that is not negative, and gives it, or UNKNOWN before the run.
MUST_USE Status read_size(const Tensor *tensor, const char *what, int64_t *size);
// Checks that a tensor of shape `from` can be broadcast to `to`.
MUST_USE Status require_broadcast(const Shape *from, const Shape *to);

MUST_USE Status fail_index(int64_t index, int64_t size);

#endif
