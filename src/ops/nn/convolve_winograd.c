// Winograd's convolution, for kernels of 3 x 3 cells or of 3 in a line. A tile of the input and the
// kernel are both evaluated at a grid of points, where the convolution is one GEMM for each point.
// A tile of 4 x 4 outputs then takes 36 multiplications in place of 144, and a line of 4 takes 6 in
// place of 12. With dilation, a tile's pixels are as far apart as the kernel's taps.
#include <stdatomic.h>

#include "ops/nn/convolve.h"

#include "base/counts.h"
#include "ops/nn/packing.h"
#include "ops/nn/winograd_tiles.h"

enum {
  BLOCK_FLOATS = 48 << 10,            // Of the transformed tiles that a thread keeps in its cache.
  LEAST_BLOCK_TILES = 4 * STRIP_ROWS, // With fewer, a thread waits for the weights.
};

// The choice -------------------------------------------------------------------------------------

// In multiplications. Fetching a weight from memory costs as much as using it several times.
static double estimated_cost(const Convolution *c, int64_t planes, int64_t rows, bool transforms) {
  enum { FETCH_COST = 8, TRANSFORM_COST = 16 };
  const double multiply_adds = (double)(c->channels * c->filters) * (double)(rows + FETCH_COST);
  const double moved = transforms ? (double)(c->channels + c->filters) * (double)rows : 0;
  return (double)planes * (multiply_adds + TRANSFORM_COST * moved);
}

static double cost_with_tiles(const Convolution *c, TileSize size) {
  return estimated_cost(c, winograd_planes(size), tiling_of(&c->geometry, size).tile_count, true);
}

static TileSize best_tile_size(const Convolution *c) {
  const TileSize line = {1, 4}, small = {2, 2}, large = {4, 4};
  if (c->geometry.window_cells == WINOGRAD_TAPS) return line;
  return cost_with_tiles(c, small) < cost_with_tiles(c, large) ? small : large;
}

bool suits_winograd(const Convolution *c) {
  // A small convolution gains too little time to be worth the larger rounding error.
  enum { LEAST_MULTIPLY_ADDS = 1 << 23 };
  const Geometry *geometry = &c->geometry;
  if (c->writes != WRITES_OUTPUT || !has_winograd_window(c)) return false;
  const double direct =
      estimated_cost(c, geometry->window_cells, geometry->lines * geometry->line_length, false);
  return direct >= LEAST_MULTIPLY_ADDS && cost_with_tiles(c, best_tile_size(c)) < direct;
}

// The three stages -------------------------------------------------------------------------------

typedef struct {
  const Convolution *c;
  const Tensor *parts;
  int32_t part_count;
  Tiling tiling;
  const float *kernel;
  int64_t planes, block_count;
  FloatRows inputs, outputs; // The first block's. Those of other threads follow.
  _Atomic bool *is_finite;
} Winograd;

// Some tiles, as a matrix of (tile, channel) for each plane, and then one of (tile, filter).
typedef struct {
  const Winograd *w;
  FloatRows inputs, outputs;
  int64_t first_tile, tile_count;
} Block;

static void transform_inputs(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Block *block = context;
  const Winograd *w = block->w;
  FloatRows planes = {block->inputs.first + begin * w->c->channels, block->inputs.stride};
  for (const Tensor *part = w->parts; part < w->parts + w->part_count; part++) {
    transform_tiles(&w->tiling, part, block->first_tile + begin, end - begin, planes,
                    w->c->channels);
    planes.first += channels_of(part);
  }
}

static void multiply_planes(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Block *block = context;
  const Convolution *c = block->w->c;
  const int64_t plane_weights = winograd_plane_weights(c);
  for (int64_t plane = begin; plane < end; plane++) {
    gemm_serial(&(Gemm){.left = block->inputs.first + plane * block->inputs.stride,
                        .rows = block->tile_count,
                        .row_stride = c->channels,
                        .depth = c->channels,
                        .step = 1,
                        .panels = block->w->kernel + plane * plane_weights,
                        .columns = c->filters,
                        .result = block->outputs.first + plane * block->outputs.stride,
                        .result_stride = c->filters});
  }
}

static void transform_outputs(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Block *block = context;
  const Convolution *c = block->w->c;
  const Tiling *tiling = &block->w->tiling;
  const TiledAxis *down = &tiling->down, *across = &tiling->across;
  const Kernels *table = kernels();
  WinogradOutputs outputs = {.row_step = down->geometry.dilation * down->output_step * c->filters,
                             .column_step =
                                 across->geometry.dilation * across->output_step * c->filters,
                             .filters = c->filters,
                             .epilogue = c->epilogue};
  TileIndex at = tile_at(tiling, block->first_tile + begin);
  for (int64_t tile = begin; tile < end; tile++, next_tile(tiling, &at)) {
    const Extent *rows = &down->tiles[at.row], *columns = &across->tiles[at.column];
    const int64_t corner = c->filters * output_corner(tiling, at);
    outputs.planes = (FloatRows){block->outputs.first + tile * c->filters, block->outputs.stride};
    outputs.inside = (TileSize){rows->count, columns->count};
    outputs.result = c->output->f32 + corner;
    if (c->epilogue.residual != NULL) outputs.epilogue.residual = c->epilogue.residual + corner;
    if (!table->winograd_output(tiling->size, &outputs)) *block->w->is_finite = false;
  }
}

// Blocks -----------------------------------------------------------------------------------------

static Status allocate_planes(const Winograd *w, int64_t width, int32_t copies, FloatRows *planes) {
  const int64_t floats = parts_of(w->tiling.tile_count, w->block_count) * width;
  planes->stride = odd_cache_lines(floats);
  return scratch_floats(w->c->scratch, copies * w->planes * planes->stride, &planes->first);
}

static Block block_at(const Winograd *w, int64_t index, int32_t thread) {
  const int64_t size = w->tiling.tile_count / w->block_count;
  const int64_t longer = w->tiling.tile_count % w->block_count;
  Block block = {w, w->inputs, w->outputs, index * size + smaller(index, longer),
                 size + (index < longer)};
  block.inputs.first += thread * w->planes * block.inputs.stride;
  block.outputs.first += thread * w->planes * block.outputs.stride;
  return block;
}

static void run_own_blocks(const void *context, int64_t begin, int64_t end, int32_t thread) {
  const Winograd *w = context;
  for (int64_t index = begin; index < end && *w->is_finite; index++) {
    const Block block = block_at(w, index, thread);
    transform_inputs(&block, 0, block.tile_count, thread);
    multiply_planes(&block, 0, w->planes, thread);
    transform_outputs(&block, 0, block.tile_count, thread);
  }
}

static Status share_one_block(const Winograd *w) {
  const Convolution *c = w->c;
  const Block block = block_at(w, 0, 0);
  const int64_t plane_work = gemm_work(block.tile_count, c->channels, c->filters);
  TRY(parallel_for(block.tile_count, w->planes * c->channels, transform_inputs, &block));
  TRY(parallel_for(w->planes, plane_work, multiply_planes, &block));
  return parallel_for(block.tile_count, w->planes * c->filters, transform_outputs, &block);
}

// A block fits a thread's cache, unless the kernel is so large that rereading it for each block
// costs more. Where there are too few such blocks to go round, the threads split the planes.
static Status run_blocks(Winograd *w) {
  const Convolution *c = w->c;
  const int64_t tiles = w->tiling.tile_count, width = c->channels + c->filters;
  const int64_t worthwhile = larger(winograd_plane_weights(c) / width, LEAST_BLOCK_TILES);
  const int64_t most = larger(BLOCK_FLOATS / w->planes / width, worthwhile);
  const bool is_shared = tiles < worthwhile * threads_count() * 3 / 4;
  const int32_t owners = is_shared ? 1 : threads_count();
  w->block_count = is_shared ? 1 : parts_of(parts_of(tiles, most), owners) * owners;
  TRY(allocate_planes(w, c->channels, owners, &w->inputs));
  TRY(allocate_planes(w, c->filters, owners, &w->outputs));
  if (is_shared) return share_one_block(w);
  const int64_t work = w->planes * gemm_work(tiles / w->block_count, c->channels, c->filters);
  return parallel_for(w->block_count, work, run_own_blocks, w);
}

Status convolve_winograd(const Convolution *c, const Tensor *parts, int32_t part_count,
                         bool *is_finite) {
  const TileSize size = best_tile_size(c);
  _Atomic bool stays_finite = true;
  Winograd w = {.c = c,
                .parts = parts,
                .part_count = part_count,
                .tiling = tiling_of(&c->geometry, size),
                .planes = winograd_planes(size),
                .is_finite = &stays_finite};
  TRY(list_tiles(&w.tiling, c->scratch));
  TRY(pack_winograd_kernel(c, size, &w.kernel));
  TRY(run_blocks(&w));
  *is_finite = stays_finite;
  return OK;
}
