#include "tensor/shape.h"

#include <inttypes.h>
#include <stdio.h>

Shape shape_of_rank(int32_t rank) {
  Shape shape = {.rank = rank};
  for (int32_t i = 0; i < rank; i++) shape.dims[i] = UNKNOWN;
  return shape;
}

Status shape_append(Shape *shape, int64_t size) {
  if (shape->rank == MAX_RANK) {
    return fail(ERROR_LIMIT, "A tensor has more than the limit of %d axes.", MAX_RANK);
  }
  shape->dims[shape->rank++] = size < 0 ? UNKNOWN : size;
  return OK;
}

bool shape_is_known(const Shape *shape) {
  for (int32_t i = 0; i < shape->rank; i++) {
    if (shape->dims[i] == UNKNOWN) return false;
  }
  return shape->rank != UNKNOWN;
}

bool shape_equal(const Shape *a, const Shape *b) {
  if (a->rank != b->rank) return false;
  for (int32_t i = 0; i < a->rank; i++) {
    if (a->dims[i] != b->dims[i]) return false;
  }
  return true;
}

bool shape_compatible(const Shape *a, const Shape *b) {
  if (a->rank != b->rank) return a->rank == UNKNOWN || b->rank == UNKNOWN;
  for (int32_t i = 0; i < a->rank; i++) {
    if (!size_compatible(a->dims[i], b->dims[i])) return false;
  }
  return true;
}

Shape shape_merge(const Shape *a, const Shape *b) {
  if (a->rank == UNKNOWN) return *b;
  Shape merged = *a;
  for (int32_t i = 0; i < b->rank; i++) {
    if (b->dims[i] != UNKNOWN) merged.dims[i] = b->dims[i];
  }
  return merged;
}

Shape shape_join(const Shape *a, const Shape *b) {
  if (a->rank != b->rank) return UNKNOWN_SHAPE;
  Shape joined = *a;
  for (int32_t i = 0; i < a->rank; i++) {
    if (a->dims[i] != b->dims[i]) joined.dims[i] = UNKNOWN;
  }
  return joined;
}

Status shape_broadcast(const Shape *a, const Shape *b, Shape *result) {
  if (a->rank == UNKNOWN || b->rank == UNKNOWN) {
    *result = UNKNOWN_SHAPE;
    return OK;
  }
  const Shape *shorter = a->rank < b->rank ? a : b;
  Shape wide = a->rank < b->rank ? *b : *a;
  for (int32_t i = 0; i < shorter->rank; i++) {
    int64_t *size = &wide.dims[wide.rank - shorter->rank + i];
    const int64_t other = shorter->dims[i];
    if (*size == 1 || (*size == UNKNOWN && other != 1)) {
      *size = other;
    } else if (other != 1 && !size_compatible(*size, other)) {
      return fail(ERROR_SHAPE, "Shapes %s and %s cannot be broadcast together.", shape_text(a).text,
                  shape_text(b).text);
    }
  }
  *result = wide;
  return OK;
}

int64_t size_add(int64_t a, int64_t b) {
  int64_t sum;
  if (a == UNKNOWN || b == UNKNOWN) return UNKNOWN;
  return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

int64_t size_multiply(int64_t a, int64_t b) {
  int64_t product;
  if (a == 0 || b == 0) return 0;
  if (a == UNKNOWN || b == UNKNOWN) return UNKNOWN;
  return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

bool size_compatible(int64_t a, int64_t b) {
  return a == b || a == UNKNOWN || b == UNKNOWN;
}

int64_t shape_count(const Shape *shape) {
  return shape->rank == UNKNOWN ? UNKNOWN : shape_span(shape, 0, shape->rank);
}

int64_t shape_span(const Shape *shape, int32_t begin, int32_t end) {
  int64_t count = 1;
  for (int32_t i = begin; i < end; i++) count = size_multiply(count, shape->dims[i]);
  return count;
}

void shape_strides(const Shape *shape, int64_t strides[MAX_RANK]) {
  int64_t stride = 1;
  for (int32_t i = shape->rank - 1; i >= 0; i--) {
    strides[i] = stride;
    stride = size_multiply(stride, shape->dims[i]);
  }
}

Status axis_resolve(int64_t axis, int32_t rank, int32_t *resolved) {
  if (axis < -rank || axis >= rank) {
    return fail(ERROR_SHAPE, "Axis %" PRId64 " is out of range for rank %d.", axis, rank);
  }
  *resolved = (int32_t)(axis < 0 ? axis + rank : axis);
  return OK;
}

ShapeText shape_text(const Shape *shape) {
  if (shape->rank == UNKNOWN) return (ShapeText){"(any shape)"};
  ShapeText shown = {"("};
  size_t at = 1;
  for (int32_t i = 0; i < shape->rank; i++) {
    const char *separator = i > 0 ? ", " : "";
    const size_t room = sizeof shown.text - at;
    at += (size_t)(shape->dims[i] == UNKNOWN
                       ? snprintf(shown.text + at, room, "%sNA", separator)
                       : snprintf(shown.text + at, room, "%s%" PRId64, separator, shape->dims[i]));
  }
  shown.text[at] = ')';
  return shown;
}
