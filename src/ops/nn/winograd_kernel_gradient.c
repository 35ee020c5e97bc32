// A kernel's gradient by Winograd's method. Tiles of the input and of the output's gradient are
// both evaluated at the points, where the sum over the tiles is one GEMM for each point. The
// kernel's cells are then interpolated from those sums.
#include <math.h>

#include "base/counts.h"
#include "ops/nn/packing.h"
#include "ops/nn/winograd_tiles.h"

enum {
  MOST_TILES = 128,      // A strip of a GEMM keeps a line of each in the first-level cache.
  SLAB_FLOATS = 8 << 10, // Of one plane's sums.
  SLAB_UNIT = 48,        // Channels that make whole strips, and whole cache lines.
  INTERPOLATED_AT_ONCE = 256,
};

// Some tiles, as matrices of (tile, channel) and of (tile, filter) for each plane; and their sums
// for a slab of the channels, as (channel, filter).
typedef struct {
  const Convolution *c;
  Tiling tiling;
  int64_t planes;
  FloatRows inputs, gradients, sums;
  int64_t tile_stride; // In `inputs`.
  int64_t first_tile, tile_count;
  int64_t first_channel, channel_count;
} Block;

static void transform_gradients(const Block *block, int64_t begin, int64_t end) {
  const Tiling *tiling = &block->tiling;
  const TiledAxis *down = &tiling->down, *across = &tiling->across;
  const int64_t filters = block->c->filters;
  WinogradInputs inputs = {.input = block->c->output->f32,
                           .row_step = down->geometry.dilation * down->output_step * filters,
                           .column_step = across->geometry.dilation * across->output_step * filters,
                           .channels = filters,
                           .planes.stride = block->gradients.stride};
  TileIndex at = tile_at(tiling, block->first_tile + begin);
  for (int64_t tile = begin; tile < end; tile++, next_tile(tiling, &at)) {
    inputs.corner = filters * output_corner(tiling, at);
    inputs.row_mask = (1U << down->tiles[at.row].count) - 1;
    inputs.column_mask = (1U << across->tiles[at.column].count) - 1;
    inputs.planes.first = block->gradients.first + tile * PANEL_WIDTH;
    kernels()->winograd_gradient(tiling->size, &inputs, block->tile_count * PANEL_WIDTH);
  }
}

static void transform_both(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Block *block = context;
  const FloatRows planes = {block->inputs.first + begin * block->tile_stride, block->inputs.stride};
  transform_tiles(&block->tiling, block->c->input, block->first_tile + begin, end - begin, planes,
                  block->tile_stride);
  transform_gradients(block, begin, end);
}

static void multiply_planes(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Block *block = context;
  for (int64_t plane = begin; plane < end; plane++) {
    gemm_serial(
        &(Gemm){.left = block->inputs.first + plane * block->inputs.stride + block->first_channel,
                .rows = block->channel_count,
                .row_stride = 1,
                .depth = block->tile_count,
                .step = block->tile_stride,
                .panels = block->gradients.first + plane * block->gradients.stride,
                .columns = block->c->filters,
                .result = block->sums.first + plane * block->sums.stride,
                .result_stride = block->c->filters});
  }
}

static void interpolate(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Block *block = context;
  const Convolution *c = block->c;
  const int64_t first = begin * INTERPOLATED_AT_ONCE;
  const int64_t last = smaller(end * INTERPOLATED_AT_ONCE, block->channel_count * c->filters);
  const FloatRows sums = {block->sums.first + first, block->sums.stride};
  const FloatRows cells = {c->kernel->f32 + block->first_channel * c->filters + first,
                           c->channels * c->filters};
  kernels()->winograd_add_taps(block->tiling.size, sums, cells, last - first);
}

static Status add_block(Block *block, int64_t slab) {
  const Convolution *c = block->c;
  TRY(parallel_for(block->tile_count, block->planes * (c->channels + c->filters), transform_both,
                   block));
  for (block->first_channel = 0; block->first_channel < c->channels; block->first_channel += slab) {
    block->channel_count = smaller(slab, c->channels - block->first_channel);
    const int64_t plane_work = gemm_work(block->channel_count, block->tile_count, c->filters);
    TRY(parallel_for(block->planes, plane_work, multiply_planes, block));
    TRY(parallel_for(parts_of(block->channel_count * c->filters, INTERPOLATED_AT_ONCE),
                     block->planes * INTERPOLATED_AT_ONCE, interpolate, block));
  }
  return OK;
}

static Status allocate_planes(const Block *block, int64_t floats, FloatRows *planes) {
  planes->stride = odd_cache_lines(floats);
  return scratch_floats(block->c->scratch, block->planes * planes->stride, &planes->first);
}

static Block first_block(const Convolution *c) {
  const TileSize size = {c->geometry.window_cells == WINOGRAD_TAPS ? 1 : 4, 4};
  return (Block){.c = c,
                 .tiling = tiling_of(&c->geometry, size),
                 .planes = winograd_planes(size),
                 .tile_stride = odd_cache_lines(c->channels)};
}

Status winograd_kernel_gradient(const Convolution *c, bool *is_finite) {
  Block block = first_block(c);
  const int64_t tiles = block.tiling.tile_count;
  const int64_t most = parts_of(tiles, parts_of(tiles, MOST_TILES));
  const int64_t slab = parts_of(parts_of(SLAB_FLOATS, c->filters), SLAB_UNIT) * SLAB_UNIT;
  TRY(list_tiles(&block.tiling, c->scratch));
  TRY(allocate_planes(&block, most * block.tile_stride, &block.inputs));
  TRY(allocate_planes(&block, packed_count(&(Matrix){.rows = most, .columns = c->filters}),
                      &block.gradients));
  TRY(allocate_planes(&block, smaller(slab, c->channels) * c->filters, &block.sums));
  for (; block.first_tile < tiles; block.first_tile += most) {
    block.tile_count = smaller(most, tiles - block.first_tile);
    TRY(add_block(&block, slab));
  }
  *is_finite = isfinite(kernels()->sum(c->kernel->f32, tensor_count(c->kernel)));
  return OK;
}

// Costs are in multiplications.
bool suits_winograd_kernel_gradient(const Convolution *c) {
  enum { LEAST_COST = 1 << 23, TRANSFORM_COST = 16, INTERPOLATION_COST = 12 };
  if (c->writes != WRITES_KERNEL || !has_winograd_window(c)) return false;
  const Block block = first_block(c);
  const double tiles = (double)block.tiling.tile_count;
  const double plane = (double)(c->channels * c->filters) * (tiles + INTERPOLATION_COST) +
                       (double)(c->channels + c->filters) * tiles * TRANSFORM_COST;
  const double direct =
      (double)tensor_count(c->kernel) * (double)(c->geometry.lines * c->geometry.line_length);
  return direct >= LEAST_COST && (double)block.planes * plane < direct;
}
