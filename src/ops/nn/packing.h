// Weights in the order that the kernels read them. Those of a lasting buffer are packed once.
#ifndef THAW_OPS_NN_PACKING_H
#define THAW_OPS_NN_PACKING_H

#include "base/arena.h"
#include "kernels/gemm.h"
#include "tensor/tensor.h"

// Uninitialized, and aligned as a buffer is. A `count` may be one that size_multiply() gave.
MUST_USE Status scratch_floats(Arena *scratch, int64_t count, float **floats);

// Rounds a number of floats up, so that what follows them is aligned too.
int64_t whole_cache_lines(int64_t floats);

// Rounds a number of floats up to a stride at which rows do not evict each other from the cache.
int64_t odd_cache_lines(int64_t floats);

// One way to rearrange a tensor. Packings with the same `write` and `sizes` give the same floats.
typedef struct Packing Packing;
struct Packing {
  Status (*write)(const Packing *packing, float *packed);
  const float *source;
  int64_t count;
  int64_t sizes[6];
};

// The result lasts while `weights` is held and `scratch` is not emptied.
MUST_USE Status pack_weights(const Tensor *weights, const Packing *packing, Arena *scratch,
                             const float **packed);

// The last two axes of a tensor, transposed if it is to be.
Matrix matrix_of(const Tensor *tensor, bool transposes);

// The panels of `count` matrices in `weights`, like `first` and `distance` elements apart.
MUST_USE Status pack_matrices(const Tensor *weights, const Matrix *first, int64_t count,
                              int64_t distance, Arena *scratch, const float **panels);

#endif
