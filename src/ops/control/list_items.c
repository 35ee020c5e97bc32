#include "ops/control/list_items.h"

#include "base/memory.h"

typedef struct {
  Attachment attachment;
  int64_t length, capacity;
  Tensor items[];
} Items;

Tensor list_description(DType dtype, int64_t length, const Shape *item_shape, bool is_blank) {
  Tensor list = {
      .dtype = DTYPE_LIST, .item_dtype = dtype, .is_blank = is_blank, .shape = UNKNOWN_SHAPE};
  if (item_shape->rank == UNKNOWN || item_shape->rank == MAX_RANK) return list;
  list.shape = (Shape){item_shape->rank + 1, {length}};
  for (int32_t i = 0; i < item_shape->rank; i++) list.shape.dims[i + 1] = item_shape->dims[i];
  return list;
}

Shape list_item_shape(const Tensor *list) {
  if (list->shape.rank < 1) return UNKNOWN_SHAPE;
  Shape shape = {.rank = list->shape.rank - 1};
  for (int32_t i = 0; i < shape.rank; i++) shape.dims[i] = list->shape.dims[i + 1];
  return shape;
}

int64_t list_known_length(const Tensor *list) {
  return list->shape.rank < 1 ? UNKNOWN : list->shape.dims[0];
}

Shape list_shape_join(const Tensor *a, const Tensor *b) {
  if (a->is_blank == b->is_blank) return shape_join(&a->shape, &b->shape);
  // A list with no item yet says nothing against the other's items.
  Shape shape = a->is_blank ? b->shape : a->shape;
  if (list_known_length(a) != list_known_length(b)) shape.dims[0] = UNKNOWN;
  return shape;
}

static Items *held_items(const Tensor *list) {
  return tensor_has_data(list) ? (Items *)list->buffer->owned : NULL;
}

int64_t list_length(const Tensor *list) {
  return held_items(list) != NULL ? held_items(list)->length : 0;
}

Tensor *list_items(const Tensor *list) {
  return held_items(list) != NULL ? held_items(list)->items : NULL;
}

static void destroy_items(Attachment *attachment) {
  Items *held = (Items *)attachment;
  tensors_release(held->items, held->length);
  memory_free(held);
}

static Status copy_items(Tensor *list, int64_t length, int64_t capacity) {
  const int64_t size = size_multiply(capacity, sizeof(Tensor));
  if (size > MAX_LIST_BYTES) {
    return fail(ERROR_LIMIT, "A list of %lld tensors is past the limit.", (long long)length);
  }
  Buffer *buffer = buffer_create(0);
  Items *copy = memory_zeroed(1, sizeof *copy + (size_t)size);
  if (buffer == NULL || copy == NULL) {
    buffer_release(buffer);
    memory_free(copy);
    return fail_memory();
  }
  *copy = (Items){{.destroy = destroy_items}, length, capacity};
  for (int64_t i = 0; i < length && i < list_length(list); i++) {
    copy->items[i] = tensor_share(&list_items(list)[i]);
  }
  tensor_release(list);
  buffer->owned = &copy->attachment;
  list->buffer = buffer;
  list->bytes = buffer->data;
  return OK;
}

Status list_make_writable(Tensor *list, int64_t length) {
  if (length < 0) return fail(ERROR_ARGUMENT, "A list cannot have %lld items.", (long long)length);
  if (list->shape.rank > 0) list->shape.dims[0] = length;
  Items *held = held_items(list);
  if (held == NULL || list->buffer->references > 1) return copy_items(list, length, length);
  if (length > held->capacity) {
    return copy_items(list, length, length > 2 * held->capacity ? length : 2 * held->capacity);
  }
  tensors_release(held->items + length, held->length - length);
  held->length = length;
  return OK;
}
