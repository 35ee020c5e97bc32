#include "kernels/gemm.h"

#include <string.h>

#include "base/counts.h"
#include "base/host.h"
#include "base/threads.h"

enum {
  MOST_DEPTH = 768,        // A strip of the left operand stays in the first-level cache,
  BLOCK_FLOATS = 48 << 10, // while a block of the right one comes from the second.
  WIDEST_TILE = 4 * PANEL_WIDTH,
  PACKED_TOGETHER = 16,      // Rows packed at once, so that reads and writes are both sequential.
  MOST_FETCHING_STRIPS = 40, // With more strips, prefetching the weights gains little.
  LEAST_BAND_ROWS = 2 * STRIP_ROWS,
  MULTIPLY_ADDS_PER_WORK = 16,
};

// A single column is not widened to a panel.
static int64_t panel_width(int64_t columns) {
  return columns == 1 ? 1 : PANEL_WIDTH;
}

int64_t packed_count(const Matrix *matrix) {
  const int64_t width = panel_width(matrix->columns);
  return parts_of(matrix->columns, width) * width * matrix->rows;
}

static void pack_piece(const Matrix *matrix, const float *source, int64_t rows, int64_t columns,
                       float *target) {
  if (columns < PANEL_WIDTH) memset(target, 0, (size_t)rows * PANEL_WIDTH * sizeof(float));
  if (matrix->column_stride != 1) {
    kernels()->transpose(source, matrix->column_stride, target, PANEL_WIDTH, columns, rows);
    return;
  }
  for (int64_t i = 0; i < rows; i++) {
    const float *row = source + i * matrix->row_stride;
    if (columns == PANEL_WIDTH) {
      memcpy(target + i * PANEL_WIDTH, row, PANEL_WIDTH * sizeof(float));
    } else {
      memcpy(target + i * PANEL_WIDTH, row, (size_t)columns * sizeof(float));
    }
  }
}

void pack_rows(const Matrix *matrix, int64_t begin, int64_t end, float *panels) {
  if (matrix->columns == 1) {
    for (int64_t row = begin; row < end; row++)
      panels[row] = matrix->elements[row * matrix->row_stride];
    return;
  }
  const int64_t together = matrix->column_stride == 1 ? PACKED_TOGETHER : end - begin;
  for (int64_t row = begin; row < end; row += together) {
    for (int64_t column = 0; column < matrix->columns; column += PANEL_WIDTH) {
      pack_piece(matrix,
                 matrix->elements + row * matrix->row_stride + column * matrix->column_stride,
                 smaller(together, end - row), smaller(PANEL_WIDTH, matrix->columns - column),
                 panels + column * matrix->rows + row * PANEL_WIDTH);
    }
  }
}

Epilogue epilogue_at(const Epilogue *epilogue, int64_t column, int64_t offset) {
  Epilogue moved = *epilogue;
  if (moved.scale != NULL) moved.scale += column;
  if (moved.bias != NULL) moved.bias += column;
  if (moved.residual != NULL) moved.residual += offset;
  return moved;
}

// How a GEMM is cut. An item is one strip of rows in one block of columns, and each pass over
// an item adds some whole segments, or a part of one. Items are in order of band, block and strip.
typedef struct {
  const Gemm *gemm;
  const int64_t *segments;
  int64_t segment_count, pass_segments, pass_depth;
  int64_t strips, bands, block_columns;
  int32_t threads;
} Blocking;

// The size of the fewest equal parts, each a multiple of `unit`, that are at most about `most`.
static int64_t even_part(int64_t count, int64_t most, int64_t unit) {
  if (count <= most) return count > 0 ? count : 1;
  return parts_of(parts_of(count, parts_of(count, most)), unit) * unit;
}

static Blocking uncut(const Gemm *gemm) {
  static const int64_t ONLY_SEGMENT = 0;
  return (Blocking){.gemm = gemm,
                    .segments = &ONLY_SEGMENT,
                    .segment_count = 1,
                    .pass_segments = 1,
                    .pass_depth = gemm->depth,
                    .strips = parts_of(gemm->rows, STRIP_ROWS),
                    .bands = 1,
                    .block_columns = gemm->columns,
                    .threads = 1};
}

static Blocking choose_blocking(const Gemm *gemm, int32_t threads) {
  Blocking blocking = uncut(gemm);
  blocking.threads = threads;
  blocking.pass_depth = even_part(gemm->depth, MOST_DEPTH, 1);
  if (gemm->segments != NULL) {
    blocking.segments = gemm->segments;
    blocking.segment_count = gemm->segment_count;
    const int64_t fitting = gemm->depth > MOST_DEPTH ? 1 : MOST_DEPTH / blocking.pass_depth;
    blocking.pass_segments = even_part(gemm->segment_count, fitting, 1);
  }
  int64_t columns = BLOCK_FLOATS / (blocking.pass_segments * blocking.pass_depth);
  // Splitting by rows lets a thread find its rows in its own cache, where the previous op left
  // them. With few rows the weights dominate, so the threads split the columns instead.
  const int64_t weights = blocking.segment_count * gemm->depth * gemm->columns;
  if (gemm->rows >= (int64_t)LEAST_BAND_ROWS * threads &&
      gemm->rows >= weights / MOST_WEIGHTS_PER_ROW) {
    blocking.bands = threads;
  } else if (gemm->rows < gemm->columns) {
    columns = smaller(columns, parts_of(gemm->columns, threads));
  }
  const int64_t unit = gemm->rows <= 2 ? WIDEST_TILE : kernels()->tile_width;
  blocking.block_columns = even_part(gemm->columns, columns, unit);
  return blocking;
}

// Strips are as even as can be, since a short one runs slowly.
static int64_t first_row_of(const Blocking *blocking, int64_t strip) {
  const int64_t missing = blocking->strips * STRIP_ROWS - blocking->gemm->rows;
  const int64_t shortened = strip - (blocking->strips - missing);
  if (missing > blocking->strips) return strip * blocking->gemm->rows / blocking->strips;
  return strip * STRIP_ROWS - (shortened > 0 ? shortened : 0);
}

typedef struct {
  int64_t first_strip, end_strip, column;
  int64_t index_in_band, band_strips;
} Block;

// Each strip prefetches its share of the next pass's weights, or of what follows the block. Gives
// the size of that share.
static size_t plan_fetches(const Block *block, bool is_last, Strip *strip) {
  if (block->band_strips > MOST_FETCHING_STRIPS) return 0;
  const int64_t pass_rows = strip->segment_count * strip->depth;
  const int64_t to_next_block = (parts_of(strip->columns, PANEL_WIDTH) - 1) * strip->panel_stride;
  strip->fetch_step = (size_t)parts_of(PANEL_WIDTH * sizeof(float), block->band_strips);
  const size_t share = strip->fetch_step * (size_t)pass_rows;
  const int64_t next = pass_rows * PANEL_WIDTH + (is_last ? to_next_block : 0);
  strip->fetch_distance = (size_t)next * sizeof(float) + (size_t)block->index_in_band * share;
  return share;
}

static void run_pass(const Blocking *blocking, const Block *block, int64_t segment, int64_t start) {
  const Gemm *gemm = blocking->gemm;
  void (*multiply)(const Strip *) =
      gemm->columns == 1 ? kernels()->multiply_column : kernels()->multiply_strip;
  const int64_t whole_depth = blocking->segment_count * gemm->depth;
  Strip strip = {
      .segments = blocking->segments + segment,
      .segment_count = smaller(blocking->pass_segments, blocking->segment_count - segment),
      .depth = smaller(blocking->pass_depth, gemm->depth - start),
      .step = gemm->step,
      .panels = gemm->panels + block->column * whole_depth +
                (segment * gemm->depth + start) * panel_width(gemm->columns),
      .panel_stride = whole_depth * PANEL_WIDTH,
      .columns = smaller(blocking->block_columns, gemm->columns - block->column),
      .result_stride = gemm->result_stride,
      .accumulates = gemm->accumulates || segment > 0 || start > 0,
  };
  const bool is_last = segment + strip.segment_count == blocking->segment_count &&
                       start + strip.depth == gemm->depth;
  const size_t fetch_share = plan_fetches(block, is_last, &strip);
  const float *left = gemm->left + start * gemm->step;
  int64_t row = first_row_of(blocking, block->first_strip);
  for (int64_t i = block->first_strip; i < block->end_strip; i++, row += strip.row_count) {
    strip.row_count = (int32_t)(first_row_of(blocking, i + 1) - row);
    for (int32_t r = 0; r < STRIP_ROWS; r++) {
      const int64_t at = r < strip.row_count ? row + r : row;
      strip.rows[r] =
          left + (gemm->row_starts != NULL ? gemm->row_starts[at] : at * gemm->row_stride);
    }
    const int64_t offset = row * gemm->result_stride + block->column;
    strip.result = gemm->result + offset;
    if (is_last) strip.epilogue = epilogue_at(&gemm->epilogue, block->column, offset);
    multiply(&strip);
    strip.fetch_distance += fetch_share;
  }
}

// A GEMM of depth 0 still takes one pass, which applies the epilogue to zeros.
static void run_block(const Blocking *blocking, const Block *block) {
  int64_t segment = 0;
  do {
    int64_t start = 0;
    do {
      run_pass(blocking, block, segment, start);
    } while ((start += blocking->pass_depth) < blocking->gemm->depth);
  } while ((segment += blocking->pass_segments) < blocking->segment_count);
}

static void run_items(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Blocking *blocking = context;
  const int64_t blocks = parts_of(blocking->gemm->columns, blocking->block_columns);
  for (int64_t band = 0, first = 0; begin < end; band++) {
    const int64_t strips = blocking->strips * (band + 1) / blocking->bands - first;
    while (begin < smaller(end, (first + strips) * blocks)) {
      const int64_t item = begin - first * blocks, strip = item % strips;
      const int64_t count = smaller(strips - strip, end - begin);
      run_block(blocking, &(Block){first + strip, first + strip + count,
                                   item / strips * blocking->block_columns, strip, strips});
      begin += count;
    }
    first += strips;
  }
}

static int64_t item_count(const Blocking *blocking) {
  return blocking->strips * parts_of(blocking->gemm->columns, blocking->block_columns);
}

// Loading the weights is the bottleneck below three rows, so fewer take as long as three.
int64_t gemm_work(int64_t rows, int64_t depth, int64_t columns) {
  const double multiply_adds =
      (double)(rows < 3 ? 3 : rows) * (double)(depth + 8) * (double)columns;
  return multiply_adds < 0x1p62 ? (int64_t)multiply_adds / MULTIPLY_ADDS_PER_WORK
                                : INT64_MAX / MULTIPLY_ADDS_PER_WORK;
}

// Each thread's items, from its last to its first.
static void run_items_backwards(const void *context, int64_t begin, int64_t end, int32_t thread) {
  const Blocking *blocking = context;
  const int64_t count = item_count(blocking), share = parts_of(count, blocking->threads);
  for (int64_t i = begin; i < end; i++) {
    const int64_t item = smaller(i / share * share + share, count) - 1 - i % share;
    run_items(blocking, item, item + 1, thread);
  }
}

// A recurrent layer multiplies a few rows by the same weights again and again. Going back and forth
// starts each pass on those that are still in the cache.
static bool goes_backwards(const Blocking *blocking) {
  static uintptr_t latest_forwards = 0;
  const uintptr_t weights = (uintptr_t)blocking->gemm->panels;
  const bool backwards = blocking->strips == 1 && weights == latest_forwards;
  latest_forwards = backwards ? 0 : weights;
  return backwards;
}

// Such a GEMM takes little more time than cutting it would.
static bool is_one_small_strip(const Gemm *gemm) {
  return gemm->rows > 0 && gemm->rows <= STRIP_ROWS && gemm->segments == NULL &&
         gemm->depth <= MOST_DEPTH && gemm->depth * gemm->columns <= BLOCK_FLOATS;
}

static void run_uncut(const Gemm *gemm) {
  const Blocking whole = uncut(gemm);
  run_pass(&whole, &(Block){.end_strip = 1, .band_strips = 1}, 0, 0);
}

Status gemm_parallel(const Gemm *gemm) {
  if (is_one_small_strip(gemm)) {
    run_uncut(gemm);
    return host_check_interrupt(gemm_work(gemm->rows, gemm->depth, gemm->columns));
  }
  const Blocking blocking = choose_blocking(gemm, threads_count());
  const int64_t work = gemm_work(smaller(gemm->rows, STRIP_ROWS),
                                 blocking.segment_count * gemm->depth, blocking.block_columns);
  ParallelTask *task = goes_backwards(&blocking) ? run_items_backwards : run_items;
  return parallel_for(item_count(&blocking), work, task, &blocking);
}

void gemm_serial(const Gemm *gemm) {
  if (is_one_small_strip(gemm)) {
    run_uncut(gemm);
    return;
  }
  const Blocking blocking = choose_blocking(gemm, 1);
  run_items(&blocking, 0, item_count(&blocking), 0);
}
