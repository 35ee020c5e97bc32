#include "ops/array/movement.h"

#include <inttypes.h>

#include "base/threads.h"
#include "tensor/cast.h"
#include "tensor/strided.h"

enum {
  LEAST_SHARED_SIZE = 8,     // An axis this long can be shared evenly enough between threads.
  LEAST_SHARED_COUNT = 16384 // Fewer elements are copied before another thread could start.
};

View whole_view(const Tensor *tensor) {
  View view = {.tensor = tensor, .shape = tensor->shape};
  shape_strides(&tensor->shape, view.strides);
  return view;
}

void view_narrow(View *view, int32_t axis, int64_t begin, int64_t size, int64_t step) {
  if (size > 0) view->offset += begin * view->strides[axis];
  if (size > 1) view->strides[axis] *= step;
  view->shape.dims[axis] = size;
}

View broadcast_view(const Tensor *tensor, const Shape *shape) {
  const View own = whole_view(tensor);
  View view = {.tensor = tensor, .shape = *shape};
  for (int32_t i = 0, at = shape->rank - own.shape.rank; i < own.shape.rank; i++, at++) {
    if (own.shape.dims[i] != 1) view.strides[at] = own.strides[i];
  }
  return view;
}

static uint8_t *view_start(const View *view) {
  return view->tensor->bytes + (size_t)view->offset * dtype_size(view->tensor->dtype);
}

typedef struct {
  StridedCopy copy;
  int32_t axis;
} SharedCopy;

static void copy_share(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const SharedCopy *shared = context;
  StridedCopy part = shared->copy;
  const int64_t skipped = begin * (int64_t)part.element_size;
  part.source += skipped * part.source_strides[shared->axis];
  part.target += skipped * part.target_strides[shared->axis];
  part.shape.dims[shared->axis] = end - begin;
  strided_copy(&part);
}

static int32_t axis_to_share(const Shape *shape) {
  int32_t axis = 0;
  for (int32_t i = 1; i < shape->rank && shape->dims[axis] < LEAST_SHARED_SIZE; i++) {
    if (shape->dims[i] > shape->dims[axis]) axis = i;
  }
  return axis;
}

Status view_copy(const View *source, const View *target) {
  const int64_t count = shape_count(&target->shape);
  if (count == 0) return OK;
  SharedCopy shared = {{.shape = target->shape,
                        .element_size = dtype_size(target->tensor->dtype),
                        .source = view_start(source),
                        .target = view_start(target)},
                       axis_to_share(&target->shape)};
  memcpy(shared.copy.source_strides, source->strides, sizeof source->strides);
  memcpy(shared.copy.target_strides, target->strides, sizeof target->strides);
  if (count < LEAST_SHARED_COUNT) {
    strided_copy(&shared.copy);
    return OK;
  }
  const int64_t size = target->shape.dims[shared.axis];
  return parallel_for(size, count / size, copy_share, &shared);
}

static bool lies_together(const View *view) {
  int64_t stride = 1;
  for (int32_t i = view->shape.rank - 1; i >= 0; i--) {
    if (view->shape.dims[i] != 1 && view->strides[i] != stride) return false;
    stride *= view->shape.dims[i];
  }
  return true;
}

Status view_extract(const View *view, Tensor *result) {
  TRY(tensor_check_size(result->dtype, &result->shape));
  if (tensor_count(result) > 0 && lies_together(view)) {
    result->buffer = tensor_share(view->tensor).buffer;
    result->bytes = view_start(view);
    return OK;
  }
  TRY(tensor_allocate(result));
  View target = {.tensor = result, .shape = view->shape};
  shape_strides(&target.shape, target.strides);
  return view_copy(view, &target);
}

Status fill_tensor(const Tensor *target, const Tensor *scalar) {
  const View all = whole_view(target);
  return view_copy(&(View){.tensor = scalar, .shape = target->shape}, &all);
}

Status fill_bytes(const Tensor *target, uint8_t byte) {
  uint8_t element[2 * sizeof(double)];
  memset(element, byte, sizeof element);
  return fill_tensor(target, &(Tensor){.dtype = target->dtype, .bytes = element});
}

Status copy_unless_in_place(const Call *call) {
  if (call->outputs[0].bytes == call->inputs[0].bytes) return OK;
  const View source = whole_view(&call->inputs[0]), target = whole_view(&call->outputs[0]);
  return view_copy(&source, &target);
}

Status read_integers(const Tensor *tensor, Arena *arena, const int64_t **integers) {
  *integers = tensor->i64;
  if (tensor->dtype == DTYPE_INT64) return OK;
  int64_t *copy;
  TRY_ALLOC(copy = arena_uninitialized(arena, (size_t)tensor_count(tensor), sizeof *copy));
  cast_elements(tensor->dtype, tensor->bytes, DTYPE_INT64, copy, tensor_count(tensor));
  *integers = copy;
  return OK;
}

Status require_integer_vector(const Tensor *tensor, int64_t count, const char *what) {
  TRY(require_indices(tensor, what));
  TRY(require_rank(tensor, 1, what));
  if (size_compatible(tensor_count(tensor), count)) return OK;
  return fail(ERROR_SHAPE, "%s must have length %" PRId64 ", not %" PRId64 ".", what, count,
              tensor_count(tensor));
}

Status require_one_element(const Tensor *tensor, DType dtype, const char *what) {
  if (tensor->dtype != dtype) {
    return fail(ERROR_DTYPE, "%s must be %s, not %s.", what, dtype_name(dtype),
                dtype_name(tensor->dtype));
  }
  if (size_compatible(tensor_count(tensor), 1)) return OK;
  return fail(ERROR_SHAPE, "%s must be a scalar, not of shape %s.", what,
              shape_text(&tensor->shape).text);
}

Status read_size(const Tensor *tensor, const char *what, int64_t *size) {
  TRY(require_indices(tensor, what));
  TRY(require_one_element(tensor, tensor->dtype, what));
  *size = tensor_has_data(tensor) ? tensor_integer(tensor, 0) : UNKNOWN;
  if (*size >= 0 || !tensor_has_data(tensor)) return OK;
  return fail(ERROR_ARGUMENT, "%s must not be negative, but is %" PRId64 ".", what, *size);
}

Status require_broadcast(const Shape *from, const Shape *to) {
  if (from->rank == UNKNOWN || to->rank == UNKNOWN) return OK;
  bool fits = from->rank <= to->rank;
  for (int32_t i = 0; fits && i < from->rank; i++) {
    const int64_t size = from->dims[i];
    fits = size == 1 || size_compatible(size, to->dims[to->rank - from->rank + i]);
  }
  if (fits) return OK;
  return fail(ERROR_SHAPE, "Shape %s cannot be broadcast to %s.", shape_text(from).text,
              shape_text(to).text);
}

Status fail_index(int64_t index, int64_t size) {
  return fail(ERROR_ARGUMENT, "Index %" PRId64 " is out of range for an axis of size %" PRId64 ".",
              index, size);
}
