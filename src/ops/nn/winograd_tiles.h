// How Winograd's method cuts an image into tiles.
#ifndef THAW_OPS_NN_WINOGRAD_TILES_H
#define THAW_OPS_NN_WINOGRAD_TILES_H

#include "ops/nn/winograd_kernel.h"

// Whether the method can do a convolution of these sizes.
bool has_winograd_window(const Convolution *c);

// Where a tile lies on one axis.
typedef struct {
  int64_t first, count; // Of its outputs.
  uint64_t mask;        // Of its inputs that are not padding, for all pieces of the kernel.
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

// It does not list the tiles.
Tiling tiling_of(const Geometry *geometry, TileSize size);
MUST_USE Status list_tiles(Tiling *tiling, Arena *scratch);

typedef struct {
  int64_t example, row, column;
} TileIndex;

static inline TileIndex tile_at(const Tiling *tiling, int64_t tile) {
  const int64_t strip = tile / tiling->across.tile_count;
  return (TileIndex){strip / tiling->down.tile_count, strip % tiling->down.tile_count,
                     tile % tiling->across.tile_count};
}

static inline void next_tile(const Tiling *tiling, TileIndex *at) {
  if (++at->column < tiling->across.tile_count) return;
  at->column = 0;
  if (++at->row == tiling->down.tile_count) *at = (TileIndex){.example = at->example + 1};
}

// The first pixel of a tile's outputs.
static inline int64_t output_corner(const Tiling *tiling, TileIndex at) {
  const TiledAxis *down = &tiling->down, *across = &tiling->across;
  return at.example * down->geometry.output * across->geometry.output +
         down->tiles[at.row].first * down->output_step +
         across->tiles[at.column].first * across->output_step;
}

// Evaluates `count` tiles of the input at the points, for the kernel's piece that starts at that
// row and column. In a plane they are `tile_stride` apart.
void transform_tiles(const Tiling *tiling, const Tensor *input, TileSize piece, int64_t first,
                     int64_t count, FloatRows planes, int64_t tile_stride);

#endif
