// Reading TensorFlow's checkpoints, of either version. Opening one reads only its index.
#ifndef THAW_CHECKPOINT_CHECKPOINT_H
#define THAW_CHECKPOINT_CHECKPOINT_H

#include "base/arena.h"
#include "tensor/region.h"

// Reference-counted. Only the main thread uses it.
typedef struct Checkpoint Checkpoint;

// A tensor, or one slice of it, as it lies in a file.
typedef struct {
  const int64_t *start, *sizes; // NULL for all of the tensor.
  int32_t file;
  uint32_t checksum;    // V2 only, as are the next two.
  int64_t offset, size; // In bytes.
  Span key;             // Of a slice.
} Piece;

// A tensor that the checkpoint lists. It lasts as long as the checkpoint.
typedef struct {
  const char *name;
  DType dtype; // DTYPE_UNKNOWN if it is newer than thaw.
  int32_t rank;
  const int64_t *dims;
  Piece *pieces;
  int64_t piece_count;
} StoredTensor;

// `prefix` is the path of the index without its ".index".
MUST_USE Status checkpoint_open_v2(const char *prefix, Checkpoint **checkpoint);
// `paths` are all of its shards.
MUST_USE Status checkpoint_open_v1(const char *const paths[], int32_t count,
                                   Checkpoint **checkpoint);
Checkpoint *checkpoint_retain(Checkpoint *checkpoint);
void checkpoint_release(Checkpoint *checkpoint);

// Keeps its values readable if this process writes another checkpoint over it.
void checkpoint_pin(Checkpoint *checkpoint);

int32_t checkpoint_shard_count(const Checkpoint *checkpoint);

// Tensors are in the order of their names' bytes. A name that is not there gives NULL.
int64_t checkpoint_count(const Checkpoint *checkpoint);
const StoredTensor *checkpoint_at(const Checkpoint *checkpoint, int64_t position);
const StoredTensor *checkpoint_find(const Checkpoint *checkpoint, const char *name);

Tensor stored_description(const StoredTensor *stored);
// Whether one of its pieces is just that region.
bool stored_has_piece(const StoredTensor *stored, const Region *region);
// The bytes that its elements take, or UNKNOWN if only reading them would tell.
int64_t stored_byte_size(const StoredTensor *stored);

// Whether it has several pieces, and they make up all of it.
bool stored_is_partitioned(const StoredTensor *stored);
// Lists its pieces as tensors of their own, in the order of their regions. They live in `arena`.
MUST_USE Status checkpoint_slices(Checkpoint *checkpoint, const StoredTensor *stored, Arena *arena,
                                  const StoredTensor **slices, Region **regions);

// Reads a region inside the tensor, or all of it for NULL, from only the pieces that hold it.
MUST_USE Status checkpoint_read(Checkpoint *checkpoint, const StoredTensor *stored,
                                const Region *region, Tensor *tensor);

// Refuses a tensor that cannot be read for reasons that show without reading it.
MUST_USE Status checkpoint_check(Checkpoint *checkpoint, const StoredTensor *stored);

// Whether it is one piece of plain elements, which checkpoint_stream() can pass on as they are.
bool checkpoint_can_stream(const Checkpoint *checkpoint, const StoredTensor *stored);

// Between these two, small tensors that are streamed in the order of their files share reads.
MUST_USE Status checkpoint_begin_sweep(Checkpoint *checkpoint);
void checkpoint_end_sweep(Checkpoint *checkpoint);

typedef Status BlockConsumer(void *context, Span block);

// Passes on the elements in blocks of `block_size` bytes, and perhaps a shorter last one. Damage
// shows only at the end, so the consumer's work counts only if all goes well.
MUST_USE Status checkpoint_stream(Checkpoint *checkpoint, const StoredTensor *stored,
                                  size_t block_size, BlockConsumer *consume, void *context);

#endif
