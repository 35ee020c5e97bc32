// V1 checkpoints: a table for each shard, which lists its own slices and holds them as messages.
#include <stdlib.h>

#include "base/map.h"
#include "checkpoint/versions.h"
#include "proto/checkpoint.pb-c.h"
#include "proto/unpack.h"

typedef Tf__SavedTensorSlices__Meta__Tensor Listed;

typedef VECTOR(Piece) Pieces;

// Merges the shards' lists.
typedef struct {
  Checkpoint *checkpoint;
  Arena scratch;
  Map positions;
  VECTOR(Pieces) pieces; // Of each tensor.
} Merger;

static Status find_or_add(Merger *merger, const Listed *listed, int64_t *position) {
  Checkpoint *checkpoint = merger->checkpoint;
  const Span name = proto_bytes(listed->name);
  *position = map_get(&merger->positions, name);
  if (*position == NOT_FOUND) {
    *position = checkpoint->tensors.count;
    Shape shape;
    TRY(shape_from_proto(listed->shape, &shape));
    TRY(checkpoint_list(checkpoint, name, listed->type, &shape));
    TRY(VECTOR_PUSH(&merger->scratch, &merger->pieces, (Pieces){0}));
    return map_put(&merger->scratch, &merger->positions, name, *position);
  }
  const Tensor known = stored_description(checkpoint_at(checkpoint, *position));
  Shape shape;
  TRY(shape_from_proto(listed->shape, &shape));
  if (known.dtype == dtype_from_number(listed->type) && shape_equal(&known.shape, &shape)) {
    return OK;
  }
  return fail(ERROR_FORMAT, "Its shards disagree on the dtype or shape of `%.*s`.",
              BYTES_SHOWN(name));
}

static Status merge_tensor(Merger *merger, int32_t file, const Listed *listed) {
  Checkpoint *checkpoint = merger->checkpoint;
  int64_t position;
  TRY(find_or_add(merger, listed, &position));
  StoredTensor *stored = &checkpoint->tensors.items[position];
  Pieces *pieces = &merger->pieces.items[position];
  for (size_t i = 0; i < listed->n_slice; i++) {
    Piece piece = {.file = file, .size = UNKNOWN};
    TRY(checkpoint_set_region(checkpoint, stored, listed->slice[i], &piece));
    TRY(VECTOR_PUSH(&checkpoint->arena, pieces, piece));
  }
  if (pieces->count == 0) {
    return fail(ERROR_FORMAT, "Tensor `%s` is listed with no slices.", stored->name);
  }
  stored->pieces = pieces->items;
  stored->piece_count = pieces->count;
  return OK;
}

static Status merge_shard(Merger *merger, int32_t file, const char *path) {
  Checkpoint *checkpoint = merger->checkpoint;
  Table *table = &checkpoint->tables[file];
  Span value;
  TRY(input_create(path, &checkpoint->files[file]));
  TRY(table_open(checkpoint->files[file], table));
  TRY(table_get(table, bytes_of(""), &value));

  // A V2 header starts with a number, where this has a message.
  if (value.size > 0 && (value.data[0] & 7) == PROTOBUF_C_WIRE_TYPE_VARINT) {
    return fail_damaged_file(table->file, "it is a V2 index, whose name must end in \".index\"");
  }
  const Tf__SavedTensorSlices *header;
  TRY(PROTO_UNPACK(&merger->scratch, tf__saved_tensor_slices, value, &header));
  table_trim(table);
  for (size_t i = 0; header->meta != NULL && i < header->meta->n_tensor; i++) {
    TRY(merge_tensor(merger, file, header->meta->tensor[i]));
  }
  return OK;
}

static int compare_names(const void *a, const void *b) {
  return strcmp(((const StoredTensor *)a)->name, ((const StoredTensor *)b)->name);
}

Status v1_list(Checkpoint *checkpoint, const char *const paths[], int32_t count) {
  TRY_ALLOC(checkpoint->files = ARENA_NEW(&checkpoint->arena, InputFile *, count));
  TRY_ALLOC(checkpoint->tables = ARENA_NEW(&checkpoint->arena, Table, count));
  checkpoint->file_count = count;
  Merger merger = {.checkpoint = checkpoint};
  Status status = OK;
  for (int32_t i = 0; i < count && status == OK; i++) status = merge_shard(&merger, i, paths[i]);
  arena_free(&merger.scratch);
  if (checkpoint->tensors.count > 1) {
    qsort(checkpoint->tensors.items, (size_t)checkpoint->tensors.count, sizeof(StoredTensor),
          compare_names);
  }
  return status;
}

Status v1_check(Checkpoint *checkpoint, const Piece *piece, const Tensor *description) {
  InputFile *file = checkpoint->files[piece->file];
  int64_t size;
  TRY(input_size(file, &size));
  if (tensor_count(description) / MAX_BLOCK_GROWTH <= size) return OK;
  return fail_damaged_file(file, "it lists a tensor that is larger than it could hold");
}

static Status decode_piece(Arena *scratch, Table *table, Span key, Tensor *tensor) {
  const Tensor wanted = *tensor;
  Span value;
  const Tf__SavedTensorSlices *saved;
  TRY(table_get(table, key, &value));
  TRY(PROTO_UNPACK(scratch, tf__saved_tensor_slices, value, &saved));
  table_trim(table);
  if (saved->data != NULL && saved->data->data != NULL) {
    Tf__TensorProto *elements = saved->data->data; // It has neither dtype nor shape.
    elements->dtype = (Tf__DataType)wanted.dtype;
    TRY(shape_to_proto(scratch, &wanted.shape, &elements->tensor_shape));
    TRY(tensor_proto_stored(elements, BYTE_ORDER_LITTLE, tensor));
    if (tensor_count(tensor) == tensor_count(&wanted)) {
      tensor->shape = wanted.shape;
      return OK;
    }
  }
  return fail_damaged_file(table->file, "it holds too few of the tensor's elements");
}

Status v1_read(Checkpoint *checkpoint, const Piece *piece, Tensor *tensor) {
  Arena scratch = {0};
  Status status = decode_piece(&scratch, &checkpoint->tables[piece->file], piece->key, tensor);
  arena_free(&scratch);
  return status;
}
