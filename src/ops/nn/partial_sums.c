#include "ops/nn/partial_sums.h"

#include "base/counts.h"
#include "base/threads.h"
#include "ops/nn/packing.h"

enum { JOINED_AT_ONCE = 1024 };

int64_t partial_sum_count(int64_t most, int64_t count) {
  enum { MOST_PARTS = 32, FEWEST_PARTS = 4, MOST_FLOATS = 1 << 20 };
  int64_t parts = MOST_PARTS;
  while (parts > most || parts > MOST_FLOATS / count) parts /= 2;
  return parts >= FEWEST_PARTS ? parts : 1;
}

Status partial_sums_create(Arena *scratch, int64_t parts, int64_t count, FloatRows *sums) {
  sums->stride = odd_cache_lines(count);
  TRY(scratch_floats(scratch, size_multiply(parts, sums->stride), &sums->first));
  memset(sums->first, 0, (size_t)(parts * sums->stride) * sizeof(float));
  return OK;
}

typedef struct {
  FloatRows sums;
  int64_t parts;
} Joining;

static void join_blocks(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Joining *j = context;
  const int64_t stride = j->sums.stride;
  for (int64_t at = begin * JOINED_AT_ONCE; at < end * JOINED_AT_ONCE; at += JOINED_AT_ONCE) {
    for (int64_t left = j->parts; left > 1; left -= left / 2) {
      float *first = j->sums.first + at, *later = first + (left - left / 2) * stride;
      kernels()->add_scaled((FloatRows){first, stride}, (FloatRows){later, stride}, 1, left / 2,
                            smaller(JOINED_AT_ONCE, stride - at));
    }
  }
}

Status partial_sums_join(FloatRows sums, int64_t parts) {
  return parallel_for(parts_of(sums.stride, JOINED_AT_ONCE), parts * JOINED_AT_ONCE, join_blocks,
                      &(Joining){sums, parts});
}

typedef struct {
  const RowSums *task;
  int64_t part_rows;
  FloatRows sums;
} RowParts;

static void add_parts(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const RowParts *p = context;
  for (int64_t part = begin; part < end; part++) {
    const int64_t first = part * p->part_rows;
    p->task->add(p->task->context, first, smaller(p->part_rows, p->task->rows - first),
                 p->sums.first + part * p->sums.stride);
  }
}

Status sum_rows(const RowSums *task, Arena *scratch, float **totals) {
  // Longer parts would round more, and shorter ones take longer to join.
  enum { FEWEST_ROWS = 64, MOST_ROWS = 512, USUAL_PARTS = 64 };
  const int64_t usual = parts_of(parts_of(task->rows, USUAL_PARTS), FEWEST_ROWS) * FEWEST_ROWS;
  RowParts p = {.task = task, .part_rows = smaller(usual, MOST_ROWS)};
  const int64_t parts = parts_of(task->rows, p.part_rows);
  const int64_t count = task->sums_per_column * task->columns;
  TRY(partial_sums_create(scratch, parts, count, &p.sums));
  TRY(parallel_for(parts, p.part_rows * count, add_parts, &p));
  *totals = p.sums.first;
  return partial_sums_join(p.sums, parts);
}
