// A tensor's bytes as a V2 checkpoint's data file holds them. Checksums are masked.
#ifndef THAW_CHECKPOINT_ENCODING_H
#define THAW_CHECKPOINT_ENCODING_H

#include "base/arena.h"
#include "tensor/tensor.h"

// Numbers are borrowed from the tensor; strings and variants are laid out in the arena.
MUST_USE Status tensor_encode(Arena *arena, const Tensor *tensor, Span *bytes, uint32_t *checksum);

// Whether a tensor of that description could take up `size` bytes.
bool encoded_size_fits(const Tensor *description, int64_t size);

// Fills an allocated tensor from bytes whose size fits it. Strings borrow from `bytes`, and
// numbers may already be in place. Gives false if the bytes are malformed or not the checksum's.
bool tensor_decode(Span bytes, uint32_t checksum, Tensor *tensor);

#endif
