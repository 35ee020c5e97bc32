#include "tensor/region.h"

#include "tensor/strided.h"

bool region_equal(const Region *a, const Region *b) {
  return shape_equal(&a->shape, &b->shape) &&
         memcmp(a->start, b->start, (size_t)a->shape.rank * sizeof *a->start) == 0;
}

bool region_is_inside(const Region *region, const Shape *shape) {
  if (!shape_is_known(&region->shape) || region->shape.rank != shape->rank) return false;
  for (int32_t i = 0; i < shape->rank; i++) {
    const int64_t start = region->start[i];
    if (start < 0 || start > shape->dims[i]) return false;
    if (region->shape.dims[i] > shape->dims[i] - start) return false;
  }
  return true;
}

Region region_overlap(const Region *a, const Region *b) {
  Region shared = {.shape.rank = a->shape.rank};
  for (int32_t i = 0; i < shared.shape.rank; i++) {
    const int64_t a_end = a->start[i] + a->shape.dims[i], b_end = b->start[i] + b->shape.dims[i];
    const int64_t end = a_end < b_end ? a_end : b_end;
    shared.start[i] = a->start[i] > b->start[i] ? a->start[i] : b->start[i];
    shared.shape.dims[i] = end > shared.start[i] ? end - shared.start[i] : 0;
  }
  return shared;
}

void region_copy(const Tensor *source, const Region *from, Tensor *target, const Region *to) {
  const Region shared = region_overlap(from, to);
  if (shape_count(&shared.shape) == 0) return;
  const int64_t width = (int64_t)dtype_size(source->dtype);
  StridedCopy copy = {.shape = shared.shape,
                      .element_size = (size_t)width,
                      .source = source->bytes,
                      .target = target->bytes};
  shape_strides(&from->shape, copy.source_strides);
  shape_strides(&to->shape, copy.target_strides);
  for (int32_t i = 0; i < shared.shape.rank; i++) {
    copy.source += (shared.start[i] - from->start[i]) * copy.source_strides[i] * width;
    copy.target += (shared.start[i] - to->start[i]) * copy.target_strides[i] * width;
  }
  strided_copy(&copy);
}

Status region_extract(const Tensor *whole, const Region *region, Tensor *part) {
  const Region all = region_whole(&whole->shape);
  TRY(tensor_create(whole->dtype, &region->shape, part));
  region_copy(whole, &all, part, region);
  Status status = tensor_own_strings(part);
  if (status != OK) tensor_release(part);
  return status;
}

static uint64_t scattered(int32_t axis, int64_t coordinate) {
  const int64_t point[] = {axis, coordinate};
  return bytes_hash((Span){(const uint8_t *)point, sizeof point});
}

// Regions tile a box only if their volumes add up to its volume, however the axes are stretched.
// Stretching each at random keeps a gap and an overlap from cancelling.
void cover_add(Cover *cover, const Region *region) {
  uint64_t volume = 1;
  for (int32_t i = 0; i < region->shape.rank; i++) {
    const int64_t start = region->start[i];
    volume *= scattered(i, start + region->shape.dims[i]) - scattered(i, start);
  }
  cover->measure += volume;
  cover->count = size_add(cover->count, shape_count(&region->shape));
}

bool cover_is_exact(const Cover *cover, const Region *whole) {
  Cover exact = {0};
  cover_add(&exact, whole);
  return cover->count == exact.count && cover->measure == exact.measure;
}
