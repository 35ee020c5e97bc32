#include "ops/nn/winograd_tiles.h"

#include "base/counts.h"

enum { LONGEST_KERNEL = 60 }; // A tile's inputs fit its mask.

bool has_winograd_window(const Convolution *c) {
  const Geometry *geometry = &c->geometry;
  bool fits = geometry->rank <= 2 && geometry->window_cells > 1 && c->groups == 1 && c->filters > 1;
  for (int32_t i = 0; fits && i < geometry->rank; i++) {
    const AxisGeometry *axis = &geometry->axes[i];
    fits = axis->size <= LONGEST_KERNEL && axis->stride == 1;
  }
  return fits;
}

static TiledAxis tiled_axis(AxisGeometry axis, int64_t side, const AxisGeometry *inner) {
  const int64_t period = side * axis.dilation;
  return (TiledAxis){
      axis, inner->input, inner->output,
      axis.output / period * axis.dilation + smaller(axis.output % period, axis.dilation), NULL};
}

Tiling tiling_of(const Geometry *geometry, TileSize size) {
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

static Status list_along(TiledAxis *tiled, int64_t side, Arena *scratch) {
  const AxisGeometry *axis = &tiled->geometry;
  TRY_ALLOC(tiled->tiles = ARENA_NEW(scratch, Extent, tiled->tile_count));
  const int64_t inputs = winograd_points(side) + (axis->size - 1) / WINOGRAD_TAPS * WINOGRAD_TAPS;
  Extent *tile = tiled->tiles;
  for (int64_t start = 0; start < axis->output; start += side * axis->dilation) {
    const int64_t end = smaller(start + axis->dilation, axis->output);
    for (int64_t first = start; first < end; first++, tile++) {
      tile->first = first;
      for (int64_t i = 0, at = first; i < inputs; i++, at += axis->dilation) {
        tile->count += i < side && at < axis->output;
        tile->mask |= (uint64_t)(at >= axis->before && at - axis->before < axis->input) << i;
      }
    }
  }
  return OK;
}

Status list_tiles(Tiling *tiling, Arena *scratch) {
  TRY(list_along(&tiling->down, tiling->size.rows, scratch));
  return list_along(&tiling->across, tiling->size.columns, scratch);
}

void transform_tiles(const Tiling *tiling, const Tensor *input, TileSize piece, int64_t first,
                     int64_t count, FloatRows planes, int64_t tile_stride) {
  const TiledAxis *down = &tiling->down, *across = &tiling->across;
  const int64_t channels = channels_of(input);
  const Kernels *table = kernels();
  WinogradInputs inputs = {.input = input->f32,
                           .row_step = down->geometry.dilation * down->input_step * channels,
                           .column_step = across->geometry.dilation * across->input_step * channels,
                           .channels = channels};
  const int64_t shift = piece.rows * inputs.row_step + piece.columns * inputs.column_step;
  const uint32_t all_rows = (1U << winograd_points(tiling->size.rows)) - 1;
  const uint32_t all_columns = (1U << winograd_points(tiling->size.columns)) - 1;
  TileIndex at = tile_at(tiling, first);
  for (int64_t tile = 0; tile < count; tile++, next_tile(tiling, &at)) {
    const Extent *rows = &down->tiles[at.row], *columns = &across->tiles[at.column];
    inputs.corner =
        shift + channels * (at.example * down->geometry.input * across->geometry.input +
                            (rows->first - down->geometry.before) * down->input_step +
                            (columns->first - across->geometry.before) * across->input_step);
    inputs.row_mask = (uint32_t)(rows->mask >> piece.rows) & all_rows;
    inputs.column_mask = (uint32_t)(columns->mask >> piece.columns) & all_columns;
    inputs.planes = (FloatRows){planes.first + tile * tile_stride, planes.stride};
    table->winograd_input(tiling->size, &inputs);
  }
}
