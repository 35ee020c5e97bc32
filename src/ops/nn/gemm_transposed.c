// A chunk of samples at a time is copied into the order that the kernel reads, and multiplied while
// it is in the cache. Threads share a large result. For a small one they share the samples.
#include "ops/nn/gemm_transposed.h"

#include "base/counts.h"
#include "base/threads.h"
#include "ops/nn/packing.h"
#include "ops/nn/partial_sums.h"

enum {
  GROUP = 16, // Samples that are copied together: a cache line of each transposed row.
  LONGEST_CHUNK = 32 * GROUP,
  OWN_CHUNK_FLOATS = 48 << 10, // A chunk that is one thread's stays in its second-level cache.
  LEAST_PART_SAMPLES = 1024,
};

typedef struct {
  const Gemm *gemm;
  const Matrix *right;
  int64_t width; // Of a sample on the left, and so the result's rows.
  int64_t longest, stride;
  FloatRows gathered; // A group of samples for each thread.
} Product;

typedef struct {
  const Product *product;
  int64_t first, count;
  float *transposed; // The panels follow it.
} Chunk;

static int64_t chunk_floats(const Product *p) {
  return size_add(size_multiply(p->width, p->stride),
                  packed_count(&(Matrix){.rows = p->longest, .columns = p->right->columns}));
}

static float *panels_of(const Chunk *chunk) {
  return chunk->transposed + chunk->product->width * chunk->product->stride;
}

static void gather_sample(const Gemm *gemm, int64_t sample, float *target) {
  const float *start = gemm->left + (gemm->row_starts != NULL ? gemm->row_starts[sample]
                                                              : sample * gemm->row_stride);
  const int64_t segments = gemm->segments != NULL ? gemm->segment_count : 1;
  for (int64_t i = 0; i < segments; i++, target += gemm->depth) {
    const float *source = gemm->segments != NULL ? start + gemm->segments[i] : start;
    if (gemm->step == 1) memcpy(target, source, (size_t)gemm->depth * sizeof *target);
    for (int64_t k = 0; gemm->step != 1 && k < gemm->depth; k++) target[k] = source[k * gemm->step];
  }
}

static void copy_groups(const void *context, int64_t begin, int64_t end, int32_t thread) {
  const Chunk *chunk = context;
  const Product *p = chunk->product;
  const Gemm *gemm = p->gemm;
  const bool is_plain = gemm->row_starts == NULL && gemm->segments == NULL && gemm->step == 1;
  float *gathered = p->gathered.first + thread * p->gathered.stride;
  const int64_t last = smaller(end * GROUP, chunk->count);
  for (int64_t at = begin * GROUP; at < last; at += GROUP) {
    const int64_t count = smaller(GROUP, last - at), first = chunk->first + at;
    for (int64_t i = 0; !is_plain && i < count; i++) {
      gather_sample(gemm, first + i, gathered + i * p->width);
    }
    kernels()->transpose(is_plain ? gemm->left + first * gemm->row_stride : gathered,
                         is_plain ? gemm->row_stride : p->width, chunk->transposed + at, p->stride,
                         count, p->width);
  }
  Matrix rows = *p->right;
  rows.elements += chunk->first * rows.row_stride;
  rows.rows = chunk->count;
  pack_rows(&rows, begin * GROUP, last, panels_of(chunk));
}

static Gemm gemm_of(const Chunk *chunk, FloatRows result, bool accumulates) {
  return (Gemm){.left = chunk->transposed,
                .rows = chunk->product->width,
                .row_stride = chunk->product->stride,
                .depth = chunk->count,
                .step = 1,
                .panels = panels_of(chunk),
                .columns = chunk->product->right->columns,
                .result = result.first,
                .result_stride = result.stride,
                .accumulates = accumulates};
}

static void choose_chunks(Product *p, int64_t samples, int64_t most) {
  const int64_t groups = parts_of(samples, GROUP), chunks = parts_of(groups, most / GROUP);
  p->longest = GROUP * (chunks > 0 ? parts_of(groups, chunks) : 1);
  p->stride = odd_cache_lines(p->longest);
}

// Parts ------------------------------------------------------------------------------------------

typedef struct {
  Product product;
  int64_t part_samples;
  FloatRows sums, chunks; // For each part, and for each thread.
} Parts;

static void multiply_parts(const void *context, int64_t begin, int64_t end, int32_t thread) {
  const Parts *parts = context;
  const Product *p = &parts->product;
  Chunk chunk = {.product = p, .transposed = parts->chunks.first + thread * parts->chunks.stride};
  for (int64_t part = begin; part < end; part++) {
    const FloatRows sum = {parts->sums.first + part * parts->sums.stride, p->right->columns};
    for (int64_t done = 0; done < parts->part_samples; done += chunk.count) {
      chunk.first = part * parts->part_samples + done;
      chunk.count = smaller(p->longest, parts->part_samples - done);
      copy_groups(&chunk, 0, parts_of(chunk.count, GROUP), thread);
      const Gemm gemm = gemm_of(&chunk, sum, true);
      gemm_serial(&gemm);
    }
  }
}

// Writes the product of the first `*done` samples to the result.
static Status share_samples(const Product *p, int64_t count, Arena *scratch, int64_t *done) {
  const int64_t columns = p->right->columns;
  Parts parts = {.product = *p, .part_samples = p->gemm->rows / count};
  const int64_t fitting = OWN_CHUNK_FLOATS / (p->width + columns) + LONGEST_CHUNK / 8;
  choose_chunks(&parts.product, parts.part_samples, smaller(fitting, LONGEST_CHUNK));
  parts.chunks.stride = chunk_floats(&parts.product);
  TRY(scratch_floats(scratch, threads_count() * parts.chunks.stride, &parts.chunks.first));
  TRY(partial_sums_create(scratch, count, p->width * columns, &parts.sums));
  TRY(parallel_for(count, gemm_work(p->width, parts.part_samples, columns), multiply_parts,
                   &parts));
  TRY(partial_sums_join(parts.sums, count));
  for (int64_t row = 0; row < p->width; row++) {
    memcpy(p->gemm->result + row * p->gemm->result_stride, parts.sums.first + row * columns,
           (size_t)columns * sizeof(float));
  }
  *done = count * parts.part_samples;
  return OK;
}

// The whole --------------------------------------------------------------------------------------

// Adds the samples from `first` on. Even with none, it applies the epilogue.
static Status share_result(Product *p, int64_t first, Arena *scratch) {
  const Gemm *whole = p->gemm;
  choose_chunks(p, whole->rows - first, LONGEST_CHUNK);
  Chunk chunk = {.product = p, .first = first};
  TRY(scratch_floats(scratch, chunk_floats(p), &chunk.transposed));
  do {
    chunk.count = smaller(p->longest, whole->rows - chunk.first);
    TRY(parallel_for(parts_of(chunk.count, GROUP), GROUP * (p->width + p->right->columns),
                     copy_groups, &chunk));
    Gemm gemm = gemm_of(&chunk, (FloatRows){whole->result, whole->result_stride}, chunk.first > 0);
    chunk.first += chunk.count;
    if (chunk.first == whole->rows) gemm.epilogue = whole->epilogue;
    TRY(gemm_parallel(&gemm));
  } while (chunk.first < whole->rows);
  return OK;
}

Status gemm_transposed(const Gemm *gemm, const Matrix *right, Arena *scratch) {
  Product p = {.gemm = gemm,
               .right = right,
               .width = gemm->depth * (gemm->segments != NULL ? gemm->segment_count : 1)};
  p.gathered.stride = GROUP * p.width;
  TRY(scratch_floats(scratch, threads_count() * p.gathered.stride, &p.gathered.first));
  const int64_t parts =
      partial_sum_count(gemm->rows / LEAST_PART_SAMPLES, p.width * right->columns);
  int64_t done = 0;
  if (parts > 1) TRY(share_samples(&p, parts, scratch, &done));
  return share_result(&p, done, scratch);
}
