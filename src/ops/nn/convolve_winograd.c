// Winograd's convolution for 3 x 3 kernels. A tile of the input and the kernel are both evaluated
// at a grid of points, where the convolution is one GEMM for each point. A tile of 4 x 4
// outputs then takes 36 multiplications in place of 144.
#include <stdatomic.h>

#include "ops/nn/convolve.h"

#include "base/counts.h"
#include "ops/nn/packing.h"

enum {
  TAPS = 3,
  CELLS = TAPS * TAPS,
  MOST_PLANES = MOST_WINOGRAD_POINTS * MOST_WINOGRAD_POINTS,
  BLOCK_FLOATS = 96 << 10, // Of the transformed tiles that one thread keeps in its cache.
  PIECE_ROWS = 32,         // Of the kernel, transformed at once.
};

// The kernel -------------------------------------------------------------------------------------

// The weight of a tap in the kernel's value at a point, as Lagrange's interpolation scales it.
static double tap_weight(int64_t side, int64_t point, int64_t tap) {
  const double near = side == 2 ? 1 : WINOGRAD_NEAR;
  const double points[] = {0, near, -near, WINOGRAD_FAR, -WINOGRAD_FAR};
  if (point == side + 1) return tap == TAPS - 1;
  double weight = tap == 0 ? 1 : tap == 1 ? points[point] : points[point] * points[point];
  for (int64_t other = 0; other <= side; other++) {
    if (other != point) weight /= points[point] - points[other];
  }
  return weight;
}

typedef struct {
  Matrix first_tap;
  int64_t planes;
  float weights[MOST_PLANES][CELLS];
  float *packed;
} KernelTransform;

// An item is some rows of one panel. Their planes are the weights times their taps.
static void transform_kernel(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const KernelTransform *k = context;
  const Matrix *whole = &k->first_tap;
  const int64_t panels = parts_of(whole->columns, PANEL_WIDTH);
  for (int64_t item = begin; item < end; item++) {
    const int64_t row = item / panels * PIECE_ROWS, column = item % panels * PANEL_WIDTH;
    const int64_t rows = smaller(PIECE_ROWS, whole->rows - row);
    const size_t bytes = (size_t)smaller(PANEL_WIDTH, whole->columns - column) * sizeof(float);
    float taps[PIECE_ROWS][CELLS][PANEL_WIDTH] = {0};
    for (int64_t i = 0; i < rows * CELLS; i++) {
      const int64_t from = i % CELLS * whole->rows + row + i / CELLS;
      memcpy(taps[i / CELLS][i % CELLS], whole->elements + from * whole->columns + column, bytes);
    }
    gemm_serial(&(Gemm){.left = (const float *)k->weights,
                        .rows = k->planes,
                        .row_stride = CELLS,
                        .depth = CELLS,
                        .step = 1,
                        .panels = (const float *)taps,
                        .columns = rows * PANEL_WIDTH,
                        .result = k->packed + column * whole->rows + row * PANEL_WIDTH,
                        .result_stride = packed_count(whole)});
  }
}

// Planes go column by column, as the input's transform leaves them.
static Status write_kernel(const Packing *packing, float *packed) {
  const int64_t side = packing->sizes[0], channels = packing->sizes[1], filters = packing->sizes[2];
  const int64_t size = side + 2;
  KernelTransform k = {.first_tap = {packing->source, channels, filters, filters, 1},
                       .planes = size * size,
                       .packed = packed};
  for (int64_t plane = 0; plane < k.planes; plane++) {
    for (int64_t tap = 0; tap < CELLS; tap++) {
      k.weights[plane][tap] = (float)(tap_weight(side, plane % size, tap / TAPS) *
                                      tap_weight(side, plane / size, tap % TAPS));
    }
  }
  return parallel_for(parts_of(channels, PIECE_ROWS) * parts_of(filters, PANEL_WIDTH),
                      k.planes * PIECE_ROWS * PANEL_WIDTH, transform_kernel, &k);
}

// The tiles --------------------------------------------------------------------------------------

// Some tiles, as a matrix of (tile, channel) for each plane, and then one of (tile, filter).
typedef struct {
  const Convolution *c;
  int64_t side, planes, tiles_down, tiles_across;
  const float *kernel, *zeros;
  int64_t plane_weights;
  FloatRows inputs, outputs;
  int64_t first_tile, tile_count;
  _Atomic bool *is_finite;
} Block;

typedef struct {
  int64_t example, row, column;
} Corner;

static Corner corner_of(const Block *block, int64_t tile) {
  const int64_t strip = tile / block->tiles_across;
  return (Corner){strip / block->tiles_down, strip % block->tiles_down * block->side,
                  tile % block->tiles_across * block->side};
}

static void transform_inputs(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Block *block = context;
  const Convolution *c = block->c;
  const AxisGeometry *down = &c->geometry.axes[0], *across = &c->geometry.axes[1];
  for (int64_t tile = begin; tile < end; tile++) {
    const Corner corner = corner_of(block, block->first_tile + tile);
    const int64_t top = corner.row - down->before, left = corner.column - across->before;
    const float *pixels[MOST_PLANES], **next = pixels;
    for (int64_t y = top; y < top + block->side + 2; y++) {
      for (int64_t x = left; x < left + block->side + 2; x++) {
        const bool is_inside = y >= 0 && y < down->input && x >= 0 && x < across->input;
        const int64_t pixel = (corner.example * down->input + y) * across->input + x;
        *next++ = is_inside ? c->input->f32 + pixel * c->channels : block->zeros;
      }
    }
    kernels()->winograd_input(
        block->side, pixels, c->channels,
        (FloatRows){block->inputs.first + tile * c->channels, block->inputs.stride});
  }
}

static void multiply_planes(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Block *block = context;
  for (int64_t plane = begin; plane < end; plane++) {
    gemm_serial(&(Gemm){.left = block->inputs.first + plane * block->inputs.stride,
                        .rows = block->tile_count,
                        .row_stride = block->c->channels,
                        .depth = block->c->channels,
                        .step = 1,
                        .panels = block->kernel + plane * block->plane_weights,
                        .columns = block->c->filters,
                        .result = block->outputs.first + plane * block->outputs.stride,
                        .result_stride = block->c->filters});
  }
}

static void transform_outputs(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Block *block = context;
  const Convolution *c = block->c;
  const int64_t height = c->geometry.axes[0].output, width = c->geometry.axes[1].output;
  for (int64_t tile = begin; tile < end; tile++) {
    const Corner corner = corner_of(block, block->first_tile + tile);
    const int64_t at =
        ((corner.example * height + corner.row) * width + corner.column) * c->filters;
    const WinogradTile outputs = {
        .planes = {block->outputs.first + tile * c->filters, block->outputs.stride},
        .rows = smaller(block->side, height - corner.row),
        .columns = smaller(block->side, width - corner.column),
        .filters = c->filters,
        .result = {c->output->f32 + at, width * c->filters},
        .epilogue = epilogue_at(&c->epilogue, 0, at)};
    if (!kernels()->winograd_output(block->side, &outputs)) *block->is_finite = false;
  }
}

static int64_t tile_count(const Convolution *c, int64_t side) {
  const AxisGeometry *axes = c->geometry.axes;
  return c->geometry.batch * parts_of(axes[0].output, side) * parts_of(axes[1].output, side);
}

// Planes are an odd number of cache lines apart, so that a tile's do not evict each other.
static Status allocate_planes(const Block *block, int64_t floats, FloatRows *planes) {
  planes->stride = (parts_of(floats, PANEL_WIDTH) | 1) * PANEL_WIDTH;
  return scratch_floats(block->c->scratch, block->planes * planes->stride, &planes->first);
}

// A block fits the cache, unless the kernel is so large that rereading it for each block costs
// more.
static int64_t tiles_per_block(const Block *block, int64_t tiles) {
  const int64_t floats_per_plane = block->c->channels + block->c->filters;
  const int64_t fitting = threads_count() * (BLOCK_FLOATS / block->planes) / floats_per_plane;
  const int64_t worthwhile = block->plane_weights / floats_per_plane;
  const int64_t most = (fitting > worthwhile ? fitting : worthwhile) + STRIP_ROWS;
  return parts_of(parts_of(tiles, parts_of(tiles, most)), STRIP_ROWS) * STRIP_ROWS;
}

static Status prepare(Block *block, int64_t tiles) {
  const Convolution *c = block->c;
  const Packing packing = {write_kernel,
                           c->kernel->f32,
                           block->planes * block->plane_weights,
                           {block->side, c->channels, c->filters}};
  TRY(pack_weights(c->kernel, &packing, c->scratch, &block->kernel));
  TRY_ALLOC(block->zeros = ARENA_NEW(c->scratch, float, c->channels));
  TRY(allocate_planes(block, tiles * c->channels, &block->inputs));
  return allocate_planes(block, tiles * c->filters, &block->outputs);
}

Status convolve_winograd(const Convolution *c, int64_t side) {
  _Atomic bool is_finite = true;
  Block block = {.c = c,
                 .side = side,
                 .planes = (side + 2) * (side + 2),
                 .tiles_down = parts_of(c->geometry.axes[0].output, side),
                 .tiles_across = parts_of(c->geometry.axes[1].output, side),
                 .plane_weights =
                     packed_count(&(Matrix){.rows = c->channels, .columns = c->filters}),
                 .is_finite = &is_finite};
  const int64_t tiles = tile_count(c, side), most = tiles_per_block(&block, tiles);
  TRY(prepare(&block, most));
  for (; block.first_tile < tiles && is_finite; block.first_tile += most) {
    block.tile_count = smaller(most, tiles - block.first_tile);
    const int64_t plane_work = gemm_work(block.tile_count, c->channels, c->filters);
    TRY(parallel_for(block.tile_count, block.planes * c->channels, transform_inputs, &block));
    TRY(parallel_for(block.planes, plane_work, multiply_planes, &block));
    TRY(parallel_for(block.tile_count, block.planes * c->filters, transform_outputs, &block));
  }
  // A transform spreads NaN over its tile, and turns an infinity into NaN.
  return is_finite ? OK : convolve_by_gemm(c);
}

// The choice -------------------------------------------------------------------------------------

// In multiplications. Fetching a weight from memory costs as much as using it several times.
static double estimated_cost(const Convolution *c, int64_t planes, int64_t rows, bool transforms) {
  enum { FETCH_COST = 8, TRANSFORM_COST = 24 };
  const double multiply_adds = (double)(c->channels * c->filters) * (double)(rows + FETCH_COST);
  const double moved = transforms ? (double)(c->channels + c->filters) * (double)rows : 0;
  return (double)planes * (multiply_adds + TRANSFORM_COST * moved);
}

int64_t winograd_side(const Convolution *c) {
  // A small convolution gains too little time to be worth the larger rounding error.
  enum { LEAST_MULTIPLY_ADDS = 1 << 23 };
  bool suits =
      c->writes == WRITES_OUTPUT && c->geometry.rank == 2 && c->groups == 1 && c->filters > 1;
  for (int32_t i = 0; suits && i < 2; i++) {
    const AxisGeometry *axis = &c->geometry.axes[i];
    suits = axis->size == TAPS && axis->stride == 1 && axis->dilation == 1;
  }
  if (!suits) return 0;
  const double direct = estimated_cost(c, c->geometry.window_cells, tile_count(c, 1), false);
  const double small = estimated_cost(c, 16, tile_count(c, 2), true);
  const double large = estimated_cost(c, 36, tile_count(c, 4), true);
  if (direct < LEAST_MULTIPLY_ADDS || (direct <= small && direct <= large)) return 0;
  return small < large ? 2 : 4;
}
