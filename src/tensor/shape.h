// Shapes, whole or partly known. A zeroed Shape is a scalar's.
#ifndef THAW_TENSOR_SHAPE_H
#define THAW_TENSOR_SHAPE_H

#include <stdbool.h>

#include "base/limits.h"
#include "base/status.h"

enum { UNKNOWN = -1 }; // As a rank, a size or a count.

typedef struct {
  int32_t rank;
  int64_t dims[MAX_RANK];
} Shape;

// As in `SHAPE(rows, 3)`.
#define SHAPE(...)                                                                                 \
  ((Shape){(int32_t)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})
#define SCALAR_SHAPE ((Shape){0})
#define UNKNOWN_SHAPE ((Shape){.rank = UNKNOWN})

// The shape of that rank with no size known.
Shape shape_of_rank(int32_t rank);

// Takes a negative size as UNKNOWN, and refuses to pass MAX_RANK.
MUST_USE Status shape_append(Shape *shape, int64_t size);

bool shape_is_known(const Shape *shape);
bool shape_equal(const Shape *a, const Shape *b);

// Whether some tensor could have both shapes.
bool shape_compatible(const Shape *a, const Shape *b);
// All that two compatible shapes say between them.
Shape shape_merge(const Shape *a, const Shape *b);
// Only what the two shapes agree on.
Shape shape_join(const Shape *a, const Shape *b);
// NumPy's rule.
MUST_USE Status shape_broadcast(const Shape *a, const Shape *b, Shape *result);

// Arithmetic on sizes that carries UNKNOWN through, and stops at INT64_MAX, which no tensor
// reaches.
int64_t size_add(int64_t a, int64_t b);
int64_t size_multiply(int64_t a, int64_t b);
bool size_compatible(int64_t a, int64_t b);

// The number of elements, in all or over the axes from `begin` up to `end`.
int64_t shape_count(const Shape *shape);
int64_t shape_span(const Shape *shape, int32_t begin, int32_t end);

// Row-major steps between neighbours on each axis, in elements.
void shape_strides(const Shape *shape, int64_t strides[MAX_RANK]);

// Turns an axis that may count from the end into one from 0 to `rank` - 1.
MUST_USE Status axis_resolve(int64_t axis, int32_t rank, int32_t *resolved);

typedef struct {
  char text[24 * MAX_RANK];
} ShapeText;

// "(NA, 3)", as in `fail(ERROR_SHAPE, "... %s.", shape_text(shape).text)`.
ShapeText shape_text(const Shape *shape);

#endif
