// Winograd's convolution, for kernels of 3 x 3 cells or of 3 in a line. A tile of the input and the
// kernel are both evaluated at a grid of points, where the convolution is one GEMM for each point.
// A tile of 4 x 4 outputs then takes 36 multiplications in place of 144, and a line of 4 takes 6 in
// place of 12. With dilation, a tile's pixels are as far apart as the kernel's taps.
#include <stdatomic.h>

#include "ops/nn/convolve.h"

#include "base/counts.h"
#include "ops/nn/packing.h"
#include "ops/nn/winograd_kernel.h"

enum {
  BLOCK_FLOATS = 48 << 10,            // Of the transformed tiles that a thread keeps in its cache.
  LEAST_BLOCK_TILES = 4 * STRIP_ROWS, // With fewer, a thread waits for the weights.
};

// The tiling -------------------------------------------------------------------------------------

// Where a tile lies on one axis.
typedef struct {
  int64_t first, count; // Of its outputs.
  uint32_t mask;        // Of its inputs that are not padding.
} Extent;

typedef struct {
  AxisGeometry geometry;
  int64_t input_step, output_step; // In pixels.
  int64_t tile_count;
  Extent *tiles;
} TiledAxis;

// A line of taps runs `across`, whichever of the image's axes that is.
typedef struct {
  TileSize size;
  TiledAxis down, across;
  int64_t tile_count;
} Tiling;

static TiledAxis tiled_axis(AxisGeometry axis, int64_t side, const AxisGeometry *inner) {
  const int64_t period = side * axis.dilation;
  return (TiledAxis){
      axis, inner->input, inner->output,
      axis.output / period * axis.dilation + smaller(axis.output % period, axis.dilation), NULL};
}

static Tiling tiling_of(const Geometry *geometry, TileSize size) {
  static const AxisGeometry POINT = {1, 1, 1, 1, 1, 0};
  const AxisGeometry *outer = geometry->rank == 2 ? &geometry->axes[0] : &POINT;
  const AxisGeometry *inner = &geometry->axes[geometry->rank - 1];
  Tiling tiling = {size, tiled_axis(*outer, size.rows, inner),
                   tiled_axis(*inner, size.columns, &POINT), 0};
  if (inner->size == 1) {
    tiling.down = tiled_axis(*inner, size.rows, &POINT);
    tiling.across = tiled_axis(*outer, size.columns, inner);
  }
  tiling.tile_count = geometry->batch * tiling.down.tile_count * tiling.across.tile_count;
  return tiling;
}

static Status list_tiles(TiledAxis *tiled, int64_t side, Arena *scratch) {
  const AxisGeometry *axis = &tiled->geometry;
  TRY_ALLOC(tiled->tiles = ARENA_NEW(scratch, Extent, tiled->tile_count));
  Extent *tile = tiled->tiles;
  for (int64_t start = 0; start < axis->output; start += side * axis->dilation) {
    const int64_t end = smaller(start + axis->dilation, axis->output);
    for (int64_t first = start; first < end; first++, tile++) {
      tile->first = first;
      for (int64_t i = 0, at = first; i < winograd_points(side); i++, at += axis->dilation) {
        tile->count += i < side && at < axis->output;
        tile->mask |= (uint32_t)(at >= axis->before && at - axis->before < axis->input) << i;
      }
    }
  }
  return OK;
}

typedef struct {
  int64_t example, row, column;
} TileIndex;

static TileIndex tile_at(const Tiling *tiling, int64_t tile) {
  const int64_t strip = tile / tiling->across.tile_count;
  return (TileIndex){strip / tiling->down.tile_count, strip % tiling->down.tile_count,
                     tile % tiling->across.tile_count};
}

static void next_tile(const Tiling *tiling, TileIndex *at) {
  if (++at->column < tiling->across.tile_count) return;
  at->column = 0;
  if (++at->row == tiling->down.tile_count) *at = (TileIndex){.example = at->example + 1};
}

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
  bool suits = c->writes == WRITES_OUTPUT && geometry->rank <= 2 && geometry->window_cells > 1 &&
               c->groups == 1 && c->filters > 1;
  for (int32_t i = 0; suits && i < geometry->rank; i++) {
    const AxisGeometry *axis = &geometry->axes[i];
    suits = (axis->size == WINOGRAD_TAPS || axis->size == 1) && axis->stride == 1;
  }
  if (!suits) return false;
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

static void transform_part(const Block *block, const Tensor *part, float *planes, int64_t begin,
                           int64_t end) {
  const Tiling *tiling = &block->w->tiling;
  const TiledAxis *down = &tiling->down, *across = &tiling->across;
  const int64_t channels = channels_of(part);
  const Kernels *table = kernels();
  WinogradInputs inputs = {.input = part->f32,
                           .row_step = down->geometry.dilation * down->input_step * channels,
                           .column_step = across->geometry.dilation * across->input_step * channels,
                           .channels = channels};
  TileIndex at = tile_at(tiling, block->first_tile + begin);
  for (int64_t tile = begin; tile < end; tile++, next_tile(tiling, &at)) {
    const Extent *rows = &down->tiles[at.row], *columns = &across->tiles[at.column];
    inputs.corner = channels * (at.example * down->geometry.input * across->geometry.input +
                                (rows->first - down->geometry.before) * down->input_step +
                                (columns->first - across->geometry.before) * across->input_step);
    inputs.row_mask = rows->mask;
    inputs.column_mask = columns->mask;
    inputs.planes = (FloatRows){planes + tile * block->w->c->channels, block->inputs.stride};
    table->winograd_input(tiling->size, &inputs);
  }
}

static void transform_inputs(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Block *block = context;
  float *planes = block->inputs.first;
  for (int32_t i = 0; i < block->w->part_count; i++) {
    transform_part(block, &block->w->parts[i], planes, begin, end);
    planes += channels_of(&block->w->parts[i]);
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
    const int64_t corner =
        c->filters * (at.example * down->geometry.output * across->geometry.output +
                      rows->first * down->output_step + columns->first * across->output_step);
    outputs.planes = (FloatRows){block->outputs.first + tile * c->filters, block->outputs.stride};
    outputs.inside = (TileSize){rows->count, columns->count};
    outputs.result = c->output->f32 + corner;
    if (c->epilogue.residual != NULL) outputs.epilogue.residual = c->epilogue.residual + corner;
    if (!table->winograd_output(tiling->size, &outputs)) *block->w->is_finite = false;
  }
}

// Blocks -----------------------------------------------------------------------------------------

// Planes are an odd number of cache lines apart, so that a tile's do not evict each other.
static Status allocate_planes(const Winograd *w, int64_t width, int32_t copies, FloatRows *planes) {
  const int64_t floats = parts_of(w->tiling.tile_count, w->block_count) * width;
  planes->stride = (parts_of(floats, PANEL_WIDTH) | 1) * PANEL_WIDTH;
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
  TRY(list_tiles(&w.tiling.down, size.rows, c->scratch));
  TRY(list_tiles(&w.tiling.across, size.columns, c->scratch));
  TRY(pack_winograd_kernel(c, size, &w.kernel));
  TRY(run_blocks(&w));
  *is_finite = stays_finite;
  return OK;
}
