// Winograd's convolution. A tile of the input and a kernel of 3 x 3 cells are both evaluated at a
// grid of points, where the convolution is one GEMM for each point. A tile of 4 x 4 outputs then
// takes 36 multiplications in place of 144. For 3 cells in a line, 4 outputs take 6 in place of 12.
// With dilation, a tile's pixels are as far apart as the kernel's taps.
#include <stdatomic.h>

#include "ops/nn/convolve.h"

#include "base/counts.h"
#include "ops/nn/packing.h"
#include "ops/nn/winograd_tiles.h"

enum {
  BLOCK_FLOATS = 48 << 10,            // Of the transformed tiles that a thread keeps in its cache.
  LEAST_BLOCK_TILES = 4 * STRIP_ROWS, // With fewer, a thread waits for the weights.
  SMALL_PLANE_WEIGHTS = 2 << 10,      // Up to this, the planes need no blocking or prefetching.
};

// The choice -------------------------------------------------------------------------------------

// Both are in multiplications. Fetching a weight from memory costs as much as using it several
// times, and a transform costs as much for a few channels as for a whole vector.
enum { FETCH_COST = 8, TRANSFORM_COST = 16 };

static double direct_cost(const Convolution *c) {
  const int64_t pixels = c->geometry.lines * c->geometry.line_length;
  return (double)tensor_count(c->kernel) * (double)(pixels + FETCH_COST);
}

static double cost_with_tiles(const Convolution *c, TileSize size) {
  const double tiles = (double)tiling_of(&c->geometry, size).tile_count;
  const int64_t depth = winograd_depth(c);
  const int64_t moved = depth / c->channels * larger(c->channels, PANEL_WIDTH) + c->filters;
  return (double)winograd_planes(size) * ((double)(depth * c->filters) * (tiles + FETCH_COST) +
                                          TRANSFORM_COST * (double)moved * tiles);
}

static TileSize best_tile_size(const Convolution *c) {
  const TileSize line = {1, 4}, small = {2, 2}, large = {4, 4};
  const AxisGeometry *axes = c->geometry.axes;
  if (c->geometry.rank == 1 || axes[0].size == 1 || axes[1].size == 1) return line;
  return cost_with_tiles(c, small) < cost_with_tiles(c, large) ? small : large;
}

bool suits_winograd(const Convolution *c) {
  // A small gain in time is not worth the larger rounding error.
  enum { LEAST_MULTIPLY_ADDS = 1 << 23 };
  return c->writes == WRITES_OUTPUT && has_winograd_window(c) &&
         direct_cost(c) >= LEAST_MULTIPLY_ADDS &&
         cost_with_tiles(c, best_tile_size(c)) < 0.9 * direct_cost(c);
}

// The three stages -------------------------------------------------------------------------------

typedef struct {
  const Convolution *c;
  const Tensor *parts;
  int32_t part_count;
  Tiling tiling;
  const float *kernel;
  int64_t planes, depth, block_count;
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
  FloatRows planes = {block->inputs.first + begin * w->depth, block->inputs.stride};
  for (int64_t row = 0; row < w->tiling.down.geometry.size; row += WINOGRAD_TAPS) {
    for (int64_t column = 0; column < w->tiling.across.geometry.size; column += WINOGRAD_TAPS) {
      for (const Tensor *part = w->parts; part < w->parts + w->part_count; part++) {
        transform_tiles(&w->tiling, part, (TileSize){row, column}, block->first_tile + begin,
                        end - begin, planes, w->depth);
        planes.first += channels_of(part);
      }
    }
  }
}

static void multiply_planes(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Block *block = context;
  const Winograd *w = block->w;
  const int64_t plane_weights = winograd_plane_weights(w->c);
  WinogradProducts p = {
      .inputs = {block->inputs.first + begin * block->inputs.stride, block->inputs.stride},
      .outputs = {block->outputs.first + begin * block->outputs.stride, block->outputs.stride},
      .panels = w->kernel + begin * plane_weights,
      .plane_weights = plane_weights,
      .planes = end - begin,
      .strips = block->tile_count / STRIP_ROWS,
      .depth = w->depth,
      .columns = w->c->filters};
  if (plane_weights <= SMALL_PLANE_WEIGHTS && block->tile_count % STRIP_ROWS == 0) {
    kernels()->winograd_products(&p);
    return;
  }
  for (int64_t plane = 0; plane < p.planes; plane++) {
    gemm_serial(&(Gemm){.left = p.inputs.first + plane * p.inputs.stride,
                        .rows = block->tile_count,
                        .row_stride = p.depth,
                        .depth = p.depth,
                        .step = 1,
                        .panels = p.panels + plane * plane_weights,
                        .columns = p.columns,
                        .result = p.outputs.first + plane * p.outputs.stride,
                        .result_stride = p.columns});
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

static int64_t plane_stride(const Winograd *w, int64_t width) {
  const int64_t strips = parts_of(parts_of(w->tiling.tile_count, STRIP_ROWS), w->block_count);
  return odd_cache_lines(strips * STRIP_ROWS * width);
}

static Status allocate_planes(Winograd *w, int32_t threads) {
  w->inputs.stride = plane_stride(w, w->depth);
  w->outputs.stride = plane_stride(w, w->c->filters);
  const int64_t planes = threads * w->planes;
  TRY(scratch_floats(w->c->scratch, planes * (w->inputs.stride + w->outputs.stride),
                     &w->inputs.first));
  w->outputs.first = w->inputs.first + planes * w->inputs.stride;
  return OK;
}

// All but the last are whole strips.
static Block block_at(const Winograd *w, int64_t index, int32_t thread) {
  const int64_t strips = parts_of(w->tiling.tile_count, STRIP_ROWS);
  const int64_t first = part_start(strips, w->block_count, index) * STRIP_ROWS;
  const int64_t end = part_start(strips, w->block_count, index + 1) * STRIP_ROWS;
  Block block = {w, w->inputs, w->outputs, first, smaller(end, w->tiling.tile_count) - first};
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
  const int64_t plane_work = gemm_work(block.tile_count, w->depth, c->filters);
  TRY(parallel_for(block.tile_count, w->planes * w->depth, transform_inputs, &block));
  TRY(parallel_for(w->planes, plane_work, multiply_planes, &block));
  return parallel_for(block.tile_count, w->planes * c->filters, transform_outputs, &block);
}

// A block fits a thread's cache, unless the kernel is so large that rereading it for each block
// costs more. Where there are too few such blocks to go round, the threads split the planes.
static Status run_blocks(Winograd *w) {
  const Convolution *c = w->c;
  const int64_t tiles = w->tiling.tile_count, width = w->depth + c->filters;
  const int64_t worthwhile = larger(winograd_plane_weights(c) / width, LEAST_BLOCK_TILES);
  const int64_t most = larger(BLOCK_FLOATS / w->planes / width, worthwhile);
  const bool is_shared = tiles < worthwhile * threads_count() * 3 / 4;
  const int32_t owners = is_shared ? 1 : threads_count();
  w->block_count = is_shared ? 1 : parts_of(parts_of(tiles, most), owners) * owners;
  TRY(allocate_planes(w, owners));
  if (is_shared) return share_one_block(w);
  const int64_t work = w->planes * gemm_work(tiles / w->block_count, w->depth, c->filters);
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
                .depth = winograd_depth(c),
                .is_finite = &stays_finite};
  TRY(list_tiles(&w.tiling, c->scratch));
  TRY(pack_winograd_kernel(c, size, &w.kernel));
  TRY(run_blocks(&w));
  *is_finite = stays_finite;
  return OK;
}
