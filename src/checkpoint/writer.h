// Writes the files of a V2 checkpoint. Putting them in the place of an earlier one is the
// caller's job.
#ifndef THAW_CHECKPOINT_WRITER_H
#define THAW_CHECKPOINT_WRITER_H

#include "checkpoint/checkpoint.h"

typedef struct Writer Writer;

// `expected_bytes` is roughly the size of all tensors, which are spread evenly over the shards.
MUST_USE Status writer_create(const char *prefix, int32_t shard_count, int64_t expected_bytes,
                              Writer **writer);
void writer_free(Writer *writer);

// Each adds a whole tensor if `slice` is NULL, and otherwise that slice of one. No name may be
// added twice.
MUST_USE Status writer_add(Writer *writer, const char *name, const Region *slice,
                           const Tensor *tensor);
// This one holds only a block of the tensor in memory, if it can.
MUST_USE Status writer_copy(Writer *writer, const char *name, const Region *slice,
                            Checkpoint *checkpoint, const StoredTensor *stored);

// Lists the tensor that the slices added since the last such call make up.
MUST_USE Status writer_join_slices(Writer *writer, const char *name, const Tensor *description);

MUST_USE Status writer_finish_data(Writer *writer);
// `shard_count` goes in the header, and so decides the names under which readers seek the data.
MUST_USE Status writer_write_index(Writer *writer, const char *path, int32_t shard_count);

#endif
