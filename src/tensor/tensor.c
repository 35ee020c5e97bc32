#include "tensor/tensor.h"

#include "base/memory.h"

void tensors_release(Tensor *tensors, int64_t count) {
  for (int64_t i = 0; i < count; i++) tensor_release(&tensors[i]);
}

Status tensor_check_size(DType dtype, const Shape *shape) {
  // Empty axes are skipped, so that no product of some of the sizes can overflow either.
  int64_t bytes = dtype_size(dtype) > 0 ? (int64_t)dtype_size(dtype) : 1;
  for (int32_t i = 0; i < shape->rank; i++) {
    if (shape->dims[i] > 0) bytes = size_multiply(bytes, shape->dims[i]);
  }
  if (bytes <= MAX_TENSOR_BYTES) return OK;
  return fail(ERROR_LIMIT, "A %s tensor of shape %s is past the limit of %d GiB.",
              dtype_name(dtype), shape_text(shape).text, (int32_t)(MAX_TENSOR_BYTES >> 30));
}

static Status fail_to_hold(DType dtype, const Shape *shape) {
  return fail_memory_for("a %s tensor of shape %s", dtype_name(dtype), shape_text(shape).text);
}

Status tensor_allocate(Tensor *tensor) {
  for (int32_t i = 0; i < tensor->shape.rank; i++) {
    if (tensor->shape.dims[i] < 0) tensor->shape.dims[i] = UNKNOWN;
  }
  if (!shape_is_known(&tensor->shape)) {
    return fail(ERROR_SHAPE, "A tensor of shape %s cannot be made until all its sizes are known.",
                shape_text(&tensor->shape).text);
  }
  TRY(tensor_check_size(tensor->dtype, &tensor->shape));
  const size_t size = tensor_byte_size(tensor);
  tensor->buffer = buffer_create(size);
  if (tensor->buffer == NULL) return fail_to_hold(tensor->dtype, &tensor->shape);
  tensor->bytes = tensor->buffer->data;
  if (dtype_holds_bytes(tensor->dtype)) memset(tensor->bytes, 0, size);
  return OK;
}

Status tensor_create(DType dtype, const Shape *shape, Tensor *tensor) {
  *tensor = tensor_description(dtype, shape);
  return tensor_allocate(tensor);
}

Status tensor_zeros(DType dtype, const Shape *shape, Tensor *tensor) {
  TRY(tensor_create(dtype, shape, tensor));
  memset(tensor->bytes, 0, tensor_byte_size(tensor));
  return OK;
}

Status tensor_from(DType dtype, const Shape *shape, const void *elements, Tensor *tensor) {
  TRY(tensor_create(dtype, shape, tensor));
  if (tensor_byte_size(tensor) > 0) memcpy(tensor->bytes, elements, tensor_byte_size(tensor));
  Status status = tensor_own_strings(tensor);
  if (status != OK) tensor_release(tensor);
  return status;
}

Status tensor_make_writable(Tensor *tensor) {
  if (tensor->buffer->references == 1) {
    buffer_forget_derived(tensor->buffer);
    return OK;
  }
  Tensor copy;
  TRY(tensor_from(tensor->dtype, &tensor->shape, tensor->bytes, &copy));
  tensor_release(tensor);
  *tensor = copy;
  return OK;
}

typedef struct {
  Attachment attachment;
  uint8_t bytes[];
} StringBytes;

static void destroy_string_bytes(Attachment *attachment) {
  memory_free(attachment);
}

Status tensor_adopt_strings(Tensor *tensor, Span *strings, int64_t count) {
  int64_t total = 0;
  for (int64_t i = 0; i < count; i++) total = size_add(total, (int64_t)strings[i].size);
  TRY(tensor_check_size(DTYPE_UINT8, &SHAPE(total)));

  StringBytes *owned;
  TRY_ALLOC(owned = memory_uninitialized(sizeof *owned + (size_t)total));
  owned->attachment = (Attachment){.destroy = destroy_string_bytes, .next = tensor->buffer->owned};
  uint8_t *next = owned->bytes;
  for (Span *string = strings; string < strings + count; string++) {
    if (string->size > 0) memcpy(next, string->data, string->size);
    string->data = next;
    next += string->size;
  }
  tensor->buffer->owned = &owned->attachment;
  return OK;
}

Status tensor_own_strings(Tensor *tensor) {
  if (!dtype_holds_bytes(tensor->dtype)) return OK;
  TRY(tensor_adopt_strings(tensor, tensor->strings, tensor_count(tensor)));
  attachments_destroy(&tensor->buffer->owned->next);
  return OK;
}

Status tensor_expand(const Tensor *first, const Shape *shape, Tensor *tensor) {
  if (tensor_count(first) == shape_count(shape)) {
    *tensor = tensor_share(first);
    tensor->shape = *shape;
    return OK;
  }
  if (tensor_count(first) == 0) return tensor_zeros(first->dtype, shape, tensor);

  TRY(tensor_create(first->dtype, shape, tensor));
  const size_t given = tensor_byte_size(first), size = tensor_byte_size(tensor);
  const size_t last = given - dtype_size(first->dtype);
  memcpy(tensor->bytes, first->bytes, given);
  for (size_t filled = given; filled < size;) {
    const size_t step = filled - last < size - filled ? filled - last : size - filled;
    memcpy(tensor->bytes + filled, tensor->bytes + last, step);
    filled += step;
  }
  Status status = tensor_own_strings(tensor);
  if (status != OK) tensor_release(tensor);
  return status;
}

bool tensor_identical(const Tensor *a, const Tensor *b) {
  if (a->dtype != b->dtype || !shape_equal(&a->shape, &b->shape)) return false;
  if (a->bytes == b->bytes) return true;
  if (!dtype_holds_bytes(a->dtype)) return memcmp(a->bytes, b->bytes, tensor_byte_size(a)) == 0;
  for (int64_t i = tensor_count(a) - 1; i >= 0; i--) {
    if (!bytes_equal(a->strings[i], b->strings[i])) return false;
  }
  return true;
}
