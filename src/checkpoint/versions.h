// What the two versions of checkpoint share, and what each of them supplies.
#ifndef THAW_CHECKPOINT_VERSIONS_H
#define THAW_CHECKPOINT_VERSIONS_H

#include "checkpoint/checkpoint.h"
#include "checkpoint/table.h"
#include "proto/tensor_proto.h"

// Bytes of a data file that were read before they were asked for.
typedef struct {
  uint8_t *bytes; // NULL unless the checkpoint is being swept.
  int32_t file;
  int64_t offset, size;
} ReadAhead;

enum { READ_AHEAD_BYTES = 64 << 10 };

struct Checkpoint {
  ReadAhead ahead;
  int64_t references;
  Arena arena;
  const char *path;
  ByteOrder byte_order;
  int32_t file_count;
  InputFile **files;
  Table *tables; // One for each file in V1, and NULL in V2.
  VECTOR(StoredTensor) tensors;
};

// Adds a tensor that has no pieces yet, as the last of `tensors`.
MUST_USE Status checkpoint_list(Checkpoint *checkpoint, Span name, Tf__DataType dtype,
                                const Shape *shape);
// Gives a piece of `stored` its region and its key.
MUST_USE Status checkpoint_set_region(Checkpoint *checkpoint, const StoredTensor *stored,
                                      const Tf__TensorSliceProto *slice, Piece *piece);

// Each version lists its tensors in order, says whether a file can hold a piece of a given
// description, and turns that description into the piece.
MUST_USE Status v1_list(Checkpoint *checkpoint, const char *const paths[], int32_t count);
MUST_USE Status v1_check(Checkpoint *checkpoint, const Piece *piece, const Tensor *description);
MUST_USE Status v1_read(Checkpoint *checkpoint, const Piece *piece, Tensor *tensor);

MUST_USE Status v2_list(Checkpoint *checkpoint);
MUST_USE Status v2_check(Checkpoint *checkpoint, const Piece *piece, const Tensor *description);
MUST_USE Status v2_read(Checkpoint *checkpoint, const Piece *piece, Tensor *tensor);
MUST_USE Status v2_stream(Checkpoint *checkpoint, const Piece *piece, size_t block_size,
                          BlockConsumer *consume, void *context);

// The path of a V2 data file, or NULL.
const char *v2_shard_path(Arena *arena, const char *prefix, int32_t shard, int32_t count);

enum { V2_FORMAT_VERSION = 1 };

#endif
