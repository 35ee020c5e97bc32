#include "ops/nn/winograd_kernel.h"

#include "base/counts.h"
#include "ops/nn/packing.h"

enum {
  MOST_CELLS = WINOGRAD_TAPS * WINOGRAD_TAPS,
  MOST_PLANES = MOST_WINOGRAD_POINTS * MOST_WINOGRAD_POINTS,
  PIECE_ROWS = 32, // Transformed at once.
};

// The weight of a tap in the kernel's value at a point, as Lagrange's interpolation scales it.
static double tap_weight(int64_t side, int64_t point, int64_t tap) {
  const double near = side == 2 ? 1 : WINOGRAD_NEAR;
  const double points[] = {0, near, -near, WINOGRAD_FAR, -WINOGRAD_FAR};
  if (side == 1) return 1;
  if (point == side + 1) return tap == WINOGRAD_TAPS - 1;
  double weight = tap == 0 ? 1 : tap == 1 ? points[point] : points[point] * points[point];
  for (int64_t other = 0; other <= side; other++) {
    if (other != point) weight /= points[point] - points[other];
  }
  return weight;
}

typedef struct {
  Matrix first_tap;
  int64_t cells, planes;
  float weights[MOST_PLANES][MOST_CELLS];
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
    float taps[PIECE_ROWS * MOST_CELLS][PANEL_WIDTH] = {0};
    for (int64_t cell = 0; cell < k->cells; cell++) {
      const float *first = whole->elements + (cell * whole->rows + row) * whole->columns + column;
      for (int64_t i = 0; i < rows; i++) {
        memcpy(taps[i * k->cells + cell], first + i * whole->columns, bytes);
      }
    }
    gemm_serial(&(Gemm){.left = (const float *)k->weights,
                        .rows = k->planes,
                        .row_stride = MOST_CELLS,
                        .depth = k->cells,
                        .step = 1,
                        .panels = (const float *)taps,
                        .columns = rows * PANEL_WIDTH,
                        .result = k->packed + column * whole->rows + row * PANEL_WIDTH,
                        .result_stride = packed_count(whole)});
  }
}

static Status write_kernel(const Packing *packing, float *packed) {
  const TileSize size = {packing->sizes[0], packing->sizes[1]};
  const int64_t channels = packing->sizes[2], filters = packing->sizes[3];
  const int64_t height = winograd_points(size.rows);
  KernelTransform k = {.first_tap = {packing->source, channels, filters, filters, 1},
                       .cells = size.rows == 1 ? WINOGRAD_TAPS : MOST_CELLS,
                       .planes = winograd_planes(size),
                       .packed = packed};
  for (int64_t plane = 0; plane < k.planes; plane++) {
    for (int64_t cell = 0; cell < k.cells; cell++) {
      k.weights[plane][cell] =
          (float)(tap_weight(size.rows, plane % height, cell / WINOGRAD_TAPS) *
                  tap_weight(size.columns, plane / height, cell % WINOGRAD_TAPS));
    }
  }
  return parallel_for(parts_of(channels, PIECE_ROWS) * parts_of(filters, PANEL_WIDTH),
                      k.planes * PIECE_ROWS * PANEL_WIDTH, transform_kernel, &k);
}

int64_t winograd_plane_weights(const Convolution *c) {
  return packed_count(&(Matrix){.rows = c->channels, .columns = c->filters});
}

Status pack_winograd_kernel(const Convolution *c, TileSize size, const float **planes) {
  const Packing packing = {write_kernel,
                           c->kernel->f32,
                           winograd_planes(size) * winograd_plane_weights(c),
                           {size.rows, size.columns, c->channels, c->filters}};
  return pack_weights(c->kernel, &packing, c->scratch, planes);
}
