#include "tensor/strided.h"

#include <stdlib.h>
#include <string.h>

// A tile of this side stays in the first-level cache while it is transposed.
enum { TILE = 32 };

// Steps are in bytes.
typedef struct {
  int64_t size, source_step, target_step;
} Axis;

// Drops axes of size 1 and joins those that both sides walk as one. Leaves at least two.
static int32_t simplify(const StridedCopy *copy, Axis axes[MAX_RANK + 2]) {
  const int64_t width = (int64_t)copy->element_size;
  int32_t rank = 2;
  axes[0] = axes[1] = (Axis){1, 0, 0};
  for (int32_t i = 0; i < copy->shape.rank; i++) {
    const int64_t size = copy->shape.dims[i];
    if (size == 1) continue;
    const Axis axis = {size, copy->source_strides[i] * width, copy->target_strides[i] * width};
    Axis *outer = &axes[rank - 1];
    if (outer->source_step == axis.source_step * size &&
        outer->target_step == axis.target_step * size) {
      *outer = (Axis){outer->size * size, axis.source_step, axis.target_step};
    } else {
      axes[rank++] = axis;
    }
  }
  return rank;
}

// Called with a constant width, so that each copy becomes one move.
static inline void copy_tiles(const uint8_t *source, uint8_t *target, Axis rows, Axis columns,
                              size_t width) {
  for (int64_t first = 0; first < columns.size; first += TILE) {
    const int64_t end = first + TILE < columns.size ? first + TILE : columns.size;
    for (int64_t row = 0; row < rows.size; row++) {
      const uint8_t *from = source + row * rows.source_step;
      uint8_t *to = target + row * rows.target_step;
      for (int64_t i = first; i < end; i++) {
        memcpy(to + i * columns.target_step, from + i * columns.source_step, width);
      }
    }
  }
}

// Fills a dense row with one element, by copying what is already written.
static void fill_row(const uint8_t *element, uint8_t *row, size_t size, size_t width) {
  const size_t most = 1024 * width; // So that what is read stays in the cache.
  memcpy(row, element, width);
  for (size_t done = width; done < size;) {
    const size_t ready = done < most ? done : most;
    const size_t copied = ready < size - done ? ready : size - done;
    memcpy(row + done, row, copied);
    done += copied;
  }
}

static void copy_plane(const uint8_t *source, uint8_t *target, Axis rows, Axis columns,
                       size_t width) {
  if (columns.source_step == (int64_t)width && columns.target_step == (int64_t)width) {
    for (int64_t row = 0; row < rows.size; row++) {
      memcpy(target + row * rows.target_step, source + row * rows.source_step,
             (size_t)columns.size * width);
    }
    return;
  }
  if (columns.source_step == 0 && columns.target_step == (int64_t)width && columns.size > TILE) {
    for (int64_t row = 0; row < rows.size; row++) {
      fill_row(source + row * rows.source_step, target + row * rows.target_step,
               (size_t)columns.size * width, width);
    }
    return;
  }
  switch (width) {
  case 1: copy_tiles(source, target, rows, columns, 1); break;
  case 2: copy_tiles(source, target, rows, columns, 2); break;
  case 4: copy_tiles(source, target, rows, columns, 4); break;
  case 8: copy_tiles(source, target, rows, columns, 8); break;
  default: copy_tiles(source, target, rows, columns, width);
  }
}

static void copy_axes(const uint8_t *source, uint8_t *target, const Axis *axes, int32_t rank,
                      size_t width) {
  if (rank == 2) {
    copy_plane(source, target, axes[0], axes[1], width);
    return;
  }
  for (int64_t i = 0; i < axes->size; i++) {
    copy_axes(source + i * axes->source_step, target + i * axes->target_step, axes + 1, rank - 1,
              width);
  }
}

void strided_copy(const StridedCopy *copy) {
  if (shape_count(&copy->shape) == 0) return;
  Axis axes[MAX_RANK + 2];
  const int32_t rank = simplify(copy, axes);

  // In a transposition, the plane must also hold the axis along which the source is dense.
  for (int32_t i = 0; i < rank - 2; i++) {
    if (llabs(axes[i].source_step) != (int64_t)copy->element_size) continue;
    const Axis dense = axes[i];
    axes[i] = axes[rank - 2];
    axes[rank - 2] = dense;
  }
  copy_axes(copy->source, copy->target, axes, rank, copy->element_size);
}
