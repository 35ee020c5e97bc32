#include "bridge/arrays/transpose.h"

#include "base/counts.h"
#include "base/threads.h"
#include "bridge/options.h"
#include "kernels/kernels.h"
#include "tensor/cast.h"

// The axes are split in two groups, which makes the array a matrix. A tile takes rows that are
// neighbours in the target and columns that are neighbours in the source, so that both sides move
// whole cache lines whatever the shape.
enum { TILE_ROWS = 64, TILE_COLUMNS = 32, WIDEST_ELEMENT = 16 };

// Loops of a constant length, which compilers turn into vector code at R's usual -O2.
enum { LANES = 8 };

#define DEFINE_CONVERSION(name, From, To)                                                          \
  static void name(const From *restrict source, To *restrict target, int64_t count) {              \
    for (; count >= LANES; count -= LANES, source += LANES, target += LANES) {                     \
      _Pragma("GCC unroll 8") for (int32_t i = 0; i < LANES; i++) target[i] = (To)source[i];       \
    }                                                                                              \
    for (int64_t i = 0; i < count; i++) target[i] = (To)source[i];                                 \
  }
DEFINE_CONVERSION(widen, float, double)
DEFINE_CONVERSION(narrow, double, float)

static void convert(const Transposition *work, const void *source, void *target, int64_t count) {
  if (work->from == DTYPE_FLOAT32 && work->to == DTYPE_FLOAT64) {
    widen(source, target, count);
  } else if (work->from == DTYPE_FLOAT64 && work->to == DTYPE_FLOAT32) {
    narrow(source, target, count);
  } else if (work->from == work->to) {
    memcpy(target, source, (size_t)count * dtype_size(work->to));
  } else {
    cast_elements(work->from, source, work->to, target, count);
  }
}

// Counts through a group of axes, the first fastest, and follows the offset on the other side.
typedef struct {
  int32_t rank;
  int64_t count, offset;
  int64_t sizes[MAX_RANK], steps[MAX_RANK], index[MAX_RANK];
} Odometer;

static void add_axis(Odometer *odometer, int64_t size, int64_t step) {
  odometer->sizes[odometer->rank] = size;
  odometer->steps[odometer->rank++] = step;
  odometer->count *= size;
}

static void seek(Odometer *odometer, int64_t position) {
  odometer->offset = 0;
  for (int32_t axis = 0; axis < odometer->rank; position /= odometer->sizes[axis++]) {
    odometer->index[axis] = position % odometer->sizes[axis];
    odometer->offset += odometer->index[axis] * odometer->steps[axis];
  }
}

// After the last position, it is back at the first.
static void next_offsets(Odometer *odometer, int64_t *offsets, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    offsets[i] = odometer->offset;
    for (int32_t axis = 0; axis < odometer->rank; axis++) {
      odometer->offset += odometer->steps[axis];
      if (++odometer->index[axis] < odometer->sizes[axis]) break;
      odometer->offset -= odometer->steps[axis] * odometer->sizes[axis];
      odometer->index[axis] = 0;
    }
  }
}

// How many leading axes count as the rows: enough to fill a tile, but leaving enough columns too.
static int32_t row_axes(const Transposition *work) {
  const Shape *shape = &work->shape;
  int32_t split = 1;
  if (work->target_rows > shape->dims[0]) return split;
  for (; split < shape->rank - 1; split++) {
    const int64_t rows = shape_span(shape, 0, split);
    if (rows >= TILE_ROWS || rows > shape_span(shape, split + 1, shape->rank)) break;
  }
  return split;
}

static void split_axes(const Transposition *work, Odometer *rows, Odometer *columns) {
  const Shape *shape = &work->shape;
  const int32_t split = row_axes(work);
  const int64_t target_rows = work->target_rows > 0 ? work->target_rows : shape->dims[0];
  *rows = *columns = (Odometer){.count = 1};
  for (int32_t axis = 0; axis < split; axis++) {
    add_axis(rows, shape->dims[axis], shape_span(shape, axis + 1, shape->rank));
  }
  for (int32_t axis = shape->rank - 1; axis >= split; axis--) {
    add_axis(columns, shape->dims[axis], target_rows * shape_span(shape, 1, axis));
  }
}

typedef struct {
  int64_t rows, columns;
  int64_t source_offsets[TILE_ROWS], target_offsets[TILE_COLUMNS];
  _Alignas(BUFFER_ALIGNMENT) uint8_t elements[TILE_ROWS * TILE_COLUMNS * WIDEST_ELEMENT];
} Tile;

// Called with a constant width, so that each copy becomes one move.
__attribute__((always_inline)) static inline void store_columns(const Tile *tile, uint8_t *target,
                                                                int64_t width) {
  const int64_t rows = tile->rows;
  for (int64_t column = 0; column < tile->columns; column++) {
    const uint8_t *from = tile->elements + column * width;
    uint8_t *to = target + tile->target_offsets[column] * width;
    int64_t row = 0;
    for (const int64_t group = WIDEST_ELEMENT / width; row + group <= rows; row += group) {
      uint8_t gathered[WIDEST_ELEMENT]; // One wide store is cheaper than several narrow ones.
#pragma GCC unroll 16
      for (int64_t i = 0; i < group; i++) {
        memcpy(gathered + i * width, from + (row + i) * TILE_COLUMNS * width, (size_t)width);
      }
      memcpy(to + row * width, gathered, sizeof gathered);
    }
    for (; row < rows; row++) {
      memcpy(to + row * width, from + row * TILE_COLUMNS * width, (size_t)width);
    }
  }
}

static void store_float_columns(const Tile *tile, float *target) {
  float columns[TILE_COLUMNS][TILE_ROWS];
  kernels()->transpose((const float *)tile->elements, TILE_COLUMNS, columns[0], TILE_ROWS,
                       tile->rows, tile->columns);
  for (int64_t i = 0; i < tile->columns; i++) {
    memcpy(target + tile->target_offsets[i], columns[i], (size_t)tile->rows * sizeof *target);
  }
}

static void move_tile(const Transposition *work, Tile *tile, int64_t row, int64_t column) {
  const int64_t source_width = (int64_t)dtype_size(work->from);
  const int64_t width = (int64_t)dtype_size(work->to);
  for (int64_t i = 0; i < tile->rows; i++) {
    convert(work, work->source + (tile->source_offsets[i] + column) * source_width,
            tile->elements + i * TILE_COLUMNS * width, tile->columns);
  }
  uint8_t *target = work->target + row * width;
  if (work->to == DTYPE_FLOAT32 && tile->rows % PANEL_WIDTH == 0 && tile->columns == TILE_COLUMNS) {
    store_float_columns(tile, (float *)target);
    return;
  }
  switch (width) {
  case 1: store_columns(tile, target, 1); break;
  case 2: store_columns(tile, target, 2); break;
  case 4: store_columns(tile, target, 4); break;
  case 8: store_columns(tile, target, 8); break;
  default: store_columns(tile, target, WIDEST_ELEMENT);
  }
}

// Whether both orders are the same, as when at most one axis is longer than 1.
static bool is_in_order(const Transposition *work, int64_t count) {
  if (work->target_rows > 0 && work->target_rows != work->shape.dims[0]) {
    return count == work->shape.dims[0];
  }
  for (int32_t axis = 0; axis < work->shape.rank; axis++) {
    if (work->shape.dims[axis] > 1) return work->shape.dims[axis] == count;
  }
  return true;
}

typedef struct {
  const Transposition *work;
  Odometer rows, columns;
  int64_t tiles_across, tile_count;
} Tiling;

// Gives false if no tiles are needed, and then the work is done.
static bool start_tiling(const Transposition *work, Tiling *tiling) {
  const int64_t count = shape_count(&work->shape);
  if (count == 0) return false;
  if (is_in_order(work, count)) {
    convert(work, work->source, work->target, count);
    return false;
  }
  tiling->work = work;
  split_axes(work, &tiling->rows, &tiling->columns);
  tiling->tiles_across = parts_of(tiling->columns.count, TILE_COLUMNS);
  tiling->tile_count = tiling->tiles_across * parts_of(tiling->rows.count, TILE_ROWS);
  return true;
}

static void move_tiles(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Tiling *tiling = context;
  Odometer rows = tiling->rows, columns = tiling->columns;
  int64_t row = begin / tiling->tiles_across * TILE_ROWS;
  int64_t column = begin % tiling->tiles_across * TILE_COLUMNS;
  seek(&rows, row);
  seek(&columns, column);
  for (Tile tile; begin < end; row += TILE_ROWS, column = 0) {
    tile.rows = smaller(rows.count - row, TILE_ROWS);
    next_offsets(&rows, tile.source_offsets, tile.rows);
    for (; begin < end && column < columns.count; column += TILE_COLUMNS, begin++) {
      tile.columns = smaller(columns.count - column, TILE_COLUMNS);
      next_offsets(&columns, tile.target_offsets, tile.columns);
      move_tile(tiling->work, &tile, row, column);
    }
  }
}

void transpose_elements(const Transposition *work) {
  Tiling tiling;
  if (start_tiling(work, &tiling)) move_tiles(&tiling, 0, tiling.tile_count, 0);
}

Status transpose_in_parallel(const Transposition *work) {
  Tiling tiling;
  if (!start_tiling(work, &tiling)) return OK;
  if (tiling.tile_count > 1) TRY(apply_thread_option()); // There may have been no run yet.
  return parallel_for(tiling.tile_count, shape_count(&work->shape) / tiling.tile_count, move_tiles,
                      &tiling);
}
