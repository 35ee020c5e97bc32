#include "ops/nn/packing.h"

#include "base/counts.h"
#include "base/memory.h"
#include "base/threads.h"

enum { ROWS_PER_ITEM = 16, ALIGNED_FLOATS = BUFFER_ALIGNMENT / sizeof(float) };

static Status check_count(int64_t count) {
  return tensor_check_size(DTYPE_FLOAT32, &SHAPE(count));
}

Status scratch_floats(Arena *scratch, int64_t count, float **floats) {
  TRY(check_count(count));
  TRY_ALLOC(*floats = arena_uninitialized(scratch, (size_t)count + ALIGNED_FLOATS, sizeof(float)));
  *floats += ALIGNED_FLOATS - (uintptr_t)*floats / sizeof(float) % ALIGNED_FLOATS;
  return OK;
}

int64_t whole_cache_lines(int64_t floats) {
  return parts_of(floats, ALIGNED_FLOATS) * ALIGNED_FLOATS;
}

int64_t odd_cache_lines(int64_t floats) {
  return (parts_of(floats, ALIGNED_FLOATS) | 1) * ALIGNED_FLOATS;
}

typedef struct {
  Attachment attachment;
  Packing packing;
  Tensor packed;
} PackedWeights;

static void destroy_packed(Attachment *attachment) {
  tensor_release(&((PackedWeights *)attachment)->packed);
  memory_free(attachment);
}

static Span key_of(const Packing *packing) {
  return (Span){(const uint8_t *)packing, sizeof *packing};
}

static Status attach_packed(Buffer *buffer, const Packing *packing, const float **packed) {
  PackedWeights *kept;
  TRY_ALLOC(kept = NEW(PackedWeights, 1));
  kept->packing = *packing;
  kept->attachment = (Attachment){.destroy = destroy_packed, .key = key_of(&kept->packing)};
  Status status = tensor_create(DTYPE_FLOAT32, &SHAPE(packing->count), &kept->packed);
  if (status == OK) status = packing->write(packing, kept->packed.f32);
  if (status != OK) {
    destroy_packed(&kept->attachment);
    return status;
  }
  buffer_attach(buffer, &kept->attachment);
  *packed = kept->packed.f32;
  return OK;
}

Status pack_weights(const Tensor *weights, const Packing *packing, Arena *scratch,
                    const float **packed) {
  if (!weights->buffer->lasting) {
    float *floats;
    TRY(scratch_floats(scratch, packing->count, &floats));
    *packed = floats;
    return packing->write(packing, floats);
  }
  const Attachment *known = buffer_find(weights->buffer, destroy_packed, key_of(packing));
  if (known == NULL) return attach_packed(weights->buffer, packing, packed);
  *packed = ((const PackedWeights *)known)->packed.f32;
  return OK;
}

Matrix matrix_of(const Tensor *tensor, bool transposes) {
  const int64_t *dims = tensor->shape.dims + tensor->shape.rank - 2;
  return transposes ? (Matrix){tensor->f32, dims[1], dims[0], 1, dims[1]}
                    : (Matrix){tensor->f32, dims[0], dims[1], dims[1], 1};
}

typedef struct {
  Matrix first;
  int64_t distance, items_per_matrix;
  float *panels;
} Matrices;

static void pack_items(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Matrices *matrices = context;
  const int64_t items = matrices->items_per_matrix;
  for (int64_t i = begin / items; i * items < end; i++) {
    Matrix matrix = matrices->first;
    matrix.elements += i * matrices->distance;
    const int64_t first = (begin - i * items) * ROWS_PER_ITEM;
    const int64_t last = (end - i * items) * ROWS_PER_ITEM;
    pack_rows(&matrix, first > 0 ? first : 0, last < matrix.rows ? last : matrix.rows,
              matrices->panels + i * packed_count(&matrix));
  }
}

static Status write_matrices(const Packing *packing, float *packed) {
  const int64_t *sizes = packing->sizes;
  const Matrix first = {packing->source, sizes[0], sizes[1], sizes[2], sizes[3]};
  const Matrices matrices = {first, sizes[5], (first.rows + ROWS_PER_ITEM - 1) / ROWS_PER_ITEM,
                             packed};
  return parallel_for(sizes[4] * matrices.items_per_matrix, ROWS_PER_ITEM * first.columns / 2,
                      pack_items, &matrices);
}

Status pack_matrices(const Tensor *weights, const Matrix *first, int64_t count, int64_t distance,
                     Arena *scratch, const float **panels) {
  const Packing packing = {
      write_matrices,
      first->elements,
      size_multiply(count, packed_count(first)),
      {first->rows, first->columns, first->row_stride, first->column_stride, count, distance}};
  return pack_weights(weights, &packing, scratch, panels);
}
