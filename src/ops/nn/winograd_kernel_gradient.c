// A kernel's gradient by Winograd's method. Tiles of the input and of the output's gradient are
// both evaluated at the points, where the sum over the tiles is one GEMM for each point. The
// kernel's cells are then interpolated from those sums. Threads share the tiles if there are many,
// and otherwise the patches of the kernel.
#include <math.h>

#include "base/counts.h"
#include "ops/nn/packing.h"
#include "ops/nn/partial_sums.h"
#include "ops/nn/winograd_tiles.h"

enum {
  MOST_TILES = 128,    // A strip of a GEMM keeps a line of each in the first-level cache.
  PATCH_CHANNELS = 48, // They make whole strips, and whole cache lines.
  PATCH_FILTERS = 4 * PANEL_WIDTH,
};

// Some tiles, as matrices of (tile, channel) and of (tile, filter) for each plane.
typedef struct {
  const Convolution *c;
  Tiling tiling;
  int64_t planes;
  FloatRows inputs, gradients;
  FloatRows sums;      // The planes of a patch of (channel, filter), for each thread.
  int64_t tile_stride; // In `inputs`.
  int64_t first_tile, tile_count;
  float *kernel; // What the tiles add to.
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
  transform_tiles(&block->tiling, block->c->input, (TileSize){0, 0}, block->first_tile + begin,
                  end - begin, planes, block->tile_stride);
  transform_gradients(block, begin, end);
}

static int64_t patch_count(const Convolution *c) {
  return parts_of(c->channels, PATCH_CHANNELS) * parts_of(c->filters, PATCH_FILTERS);
}

static void add_patch(const Block *block, int64_t channel, int64_t filter, FloatRows sums) {
  const Convolution *c = block->c;
  Gemm gemm = {.rows = smaller(PATCH_CHANNELS, c->channels - channel),
               .row_stride = 1,
               .depth = block->tile_count,
               .step = block->tile_stride,
               .columns = smaller(PATCH_FILTERS, c->filters - filter),
               .result_stride = smaller(PATCH_FILTERS, c->filters)};
  for (int64_t plane = 0; plane < block->planes; plane++) {
    gemm.left = block->inputs.first + plane * block->inputs.stride + channel;
    gemm.panels = block->gradients.first + plane * block->gradients.stride + filter * gemm.depth;
    gemm.result = sums.first + plane * sums.stride;
    gemm_serial(&gemm);
  }
  FloatRows cells = {block->kernel + channel * c->filters + filter, c->channels * c->filters};
  for (int64_t row = 0; row < gemm.rows; row++) {
    kernels()->winograd_add_taps(block->tiling.size, sums, cells, gemm.columns);
    sums.first += gemm.result_stride;
    cells.first += c->filters;
  }
}

static FloatRows own_planes(const Block *block, FloatRows planes, int32_t thread) {
  return (FloatRows){planes.first + thread * block->planes * planes.stride, planes.stride};
}

static void add_patches(const void *context, int64_t begin, int64_t end, int32_t thread) {
  const Block *block = context;
  const int64_t across = parts_of(block->c->filters, PATCH_FILTERS);
  for (int64_t i = begin; i < end; i++) {
    add_patch(block, i / across * PATCH_CHANNELS, i % across * PATCH_FILTERS,
              own_planes(block, block->sums, thread));
  }
}

// The blocks are as even as can be, and each part has as many.
typedef struct {
  Block first;
  int64_t block_count, part_blocks;
  FloatRows kernels; // For each part.
} Blocks;

static Block block_at(const Blocks *all, int64_t index) {
  Block block = all->first;
  const int64_t tiles = block.tiling.tile_count;
  block.first_tile = index * (tiles / all->block_count) + smaller(index, tiles % all->block_count);
  block.tile_count = tiles / all->block_count + (index < tiles % all->block_count);
  return block;
}

static void add_parts(const void *context, int64_t begin, int64_t end, int32_t thread) {
  const Blocks *all = context;
  for (int64_t i = begin * all->part_blocks; i < end * all->part_blocks; i++) {
    Block block = block_at(all, i);
    block.inputs = own_planes(&block, block.inputs, thread);
    block.gradients = own_planes(&block, block.gradients, thread);
    block.kernel = all->kernels.first + i / all->part_blocks * all->kernels.stride;
    transform_both(&block, 0, block.tile_count, thread);
    add_patches(&block, 0, patch_count(block.c), thread);
  }
}

static Status share_tiles(Blocks *all, int64_t parts) {
  const Convolution *c = all->first.c;
  const int64_t tiles = all->first.tiling.tile_count / parts;
  TRY(partial_sums_create(c->scratch, parts, tensor_count(c->kernel), &all->kernels));
  TRY(parallel_for(parts, all->first.planes * gemm_work(c->channels, tiles, c->filters), add_parts,
                   all));
  TRY(partial_sums_join(all->kernels, parts));
  memcpy(c->kernel->f32, all->kernels.first, tensor_byte_size(c->kernel));
  return OK;
}

static Status share_patches(const Blocks *all) {
  const Convolution *c = all->first.c;
  for (int64_t i = 0; i < all->block_count; i++) {
    const Block block = block_at(all, i);
    const int64_t patch_work = gemm_work(PATCH_CHANNELS, block.tile_count, PATCH_FILTERS);
    TRY(parallel_for(block.tile_count, block.planes * (c->channels + c->filters), transform_both,
                     &block));
    TRY(parallel_for(patch_count(c), block.planes * patch_work, add_patches, &block));
  }
  return OK;
}

static Status allocate_planes(const Block *block, int32_t copies, int64_t floats,
                              FloatRows *planes) {
  planes->stride = odd_cache_lines(floats);
  return scratch_floats(block->c->scratch, copies * block->planes * planes->stride, &planes->first);
}

static Block first_block(const Convolution *c) {
  const TileSize size = {c->geometry.window_cells == WINOGRAD_TAPS ? 1 : 4, 4};
  return (Block){.c = c,
                 .tiling = tiling_of(&c->geometry, size),
                 .planes = winograd_planes(size),
                 .tile_stride = odd_cache_lines(c->channels),
                 .kernel = c->kernel->f32};
}

Status winograd_kernel_gradient(const Convolution *c, bool *is_finite) {
  Blocks all = {.first = first_block(c)};
  Block *block = &all.first;
  const int64_t tiles = block->tiling.tile_count;
  const int64_t parts = partial_sum_count(parts_of(tiles, MOST_TILES), tensor_count(c->kernel));
  all.part_blocks = parts_of(tiles, parts * MOST_TILES);
  all.block_count = parts * all.part_blocks;
  const int64_t most = parts_of(tiles, all.block_count);
  const int64_t panels = packed_count(&(Matrix){.rows = most, .columns = c->filters});
  const int32_t owners = parts > 1 ? threads_count() : 1;
  TRY(list_tiles(&block->tiling, c->scratch));
  TRY(allocate_planes(block, owners, most * block->tile_stride, &block->inputs));
  TRY(allocate_planes(block, owners, panels, &block->gradients));
  TRY(allocate_planes(block, threads_count(), (int64_t)PATCH_CHANNELS * PATCH_FILTERS,
                      &block->sums));
  TRY(parts > 1 ? share_tiles(&all, parts) : share_patches(&all));
  *is_finite = isfinite(kernels()->sum(c->kernel->f32, tensor_count(c->kernel)));
  return OK;
}

// Costs are in multiplications.
bool suits_winograd_kernel_gradient(const Convolution *c) {
  enum { LEAST_COST = 1 << 23, TRANSFORM_COST = 16, INTERPOLATION_COST = 12 };
  if (c->writes != WRITES_KERNEL || !has_winograd_window(c)) return false;
  for (int32_t i = 0; i < c->geometry.rank; i++) {
    if (c->geometry.axes[i].size != 1 && c->geometry.axes[i].size != WINOGRAD_TAPS) return false;
  }
  const Block block = first_block(c);
  const double tiles = (double)block.tiling.tile_count;
  const double plane = (double)(c->channels * c->filters) * (tiles + INTERPOLATION_COST) +
                       (double)(c->channels + c->filters) * tiles * TRANSFORM_COST;
  const double direct =
      (double)tensor_count(c->kernel) * (double)(c->geometry.lines * c->geometry.line_length);
  return direct >= LEAST_COST && (double)block.planes * plane < direct;
}
