#include "ops/nn/winograd_kernel.h"

#include "base/counts.h"
#include "ops/nn/packing.h"

enum {
  MOST_CELLS = WINOGRAD_TAPS * WINOGRAD_TAPS,
  MOST_PLANES = MOST_WINOGRAD_POINTS * MOST_WINOGRAD_POINTS,
  ITEM_ROWS = 16,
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
  const float *kernel;
  int64_t height, width, channels;
  Matrix plane; // Only its sizes.
  int64_t cells, planes;
  float weights[MOST_PLANES][MOST_CELLS];
  float *packed;
} KernelTransform;

// The filters of one of a plane's rows, at one cell of its piece. NULL if that is past the kernel.
static const float *filters_at(const KernelTransform *k, int64_t row, int64_t cell) {
  const int64_t piece = row / k->channels, across = parts_of(k->width, WINOGRAD_TAPS);
  const int64_t y = piece / across * WINOGRAD_TAPS + cell / WINOGRAD_TAPS;
  const int64_t x = piece % across * WINOGRAD_TAPS + cell % WINOGRAD_TAPS;
  if (y >= k->height || x >= k->width) return NULL;
  return k->kernel + ((y * k->width + x) * k->channels + row % k->channels) * k->plane.columns;
}

// An item is some rows. Their planes are the weights times their taps, a panel at a time.
static void transform_kernel(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const KernelTransform *k = context;
  const Matrix *whole = &k->plane;
  for (int64_t row = begin * ITEM_ROWS; row < end * ITEM_ROWS; row += ITEM_ROWS) {
    const int64_t rows = smaller(ITEM_ROWS, whole->rows - row);
    const float *sources[ITEM_ROWS * MOST_CELLS];
    float taps[ITEM_ROWS * MOST_CELLS][PANEL_WIDTH] = {0};
    for (int64_t i = 0; i < rows * k->cells; i++) {
      sources[i] = filters_at(k, row + i / k->cells, i % k->cells);
    }
    for (int64_t column = 0; column < whole->columns; column += PANEL_WIDTH) {
      const size_t bytes = (size_t)smaller(PANEL_WIDTH, whole->columns - column) * sizeof(float);
      for (int64_t i = 0; i < rows * k->cells; i++) {
        if (sources[i] != NULL) memcpy(taps[i], sources[i] + column, bytes);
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
}

static Status write_kernel(const Packing *packing, float *packed) {
  const TileSize size = {packing->sizes[0], packing->sizes[1]};
  const int64_t height = winograd_points(size.rows);
  KernelTransform k = {.kernel = packing->source,
                       .height = packing->sizes[2],
                       .width = packing->sizes[3],
                       .channels = packing->sizes[4],
                       .cells = size.rows == 1 ? WINOGRAD_TAPS : MOST_CELLS,
                       .planes = winograd_planes(size),
                       .packed = packed};
  const int64_t pieces = parts_of(k.height, WINOGRAD_TAPS) * parts_of(k.width, WINOGRAD_TAPS);
  k.plane = (Matrix){.rows = pieces * k.channels, .columns = packing->sizes[5]};
  for (int64_t plane = 0; plane < k.planes; plane++) {
    for (int64_t cell = 0; cell < k.cells; cell++) {
      k.weights[plane][cell] =
          (float)(tap_weight(size.rows, plane % height, cell / WINOGRAD_TAPS) *
                  tap_weight(size.columns, plane / height, cell % WINOGRAD_TAPS));
    }
  }
  return parallel_for(parts_of(k.plane.rows, ITEM_ROWS), k.planes * ITEM_ROWS * k.plane.columns,
                      transform_kernel, &k);
}

int64_t winograd_depth(const Convolution *c) {
  int64_t depth = c->channels;
  for (int32_t i = 0; i < c->geometry.rank; i++) {
    depth *= parts_of(c->geometry.axes[i].size, WINOGRAD_TAPS);
  }
  return depth;
}

int64_t winograd_plane_weights(const Convolution *c) {
  return packed_count(&(Matrix){.rows = winograd_depth(c), .columns = c->filters});
}

// A line of taps is laid out as one row, whichever axis it runs along.
Status pack_winograd_kernel(const Convolution *c, TileSize size, const float **planes) {
  const int64_t height = size.rows == 1 ? 1 : c->geometry.axes[0].size;
  const Packing packing = {write_kernel,
                           c->kernel->f32,
                           winograd_planes(size) * winograd_plane_weights(c),
                           {size.rows, size.columns, height, c->geometry.window_cells / height,
                            c->channels, c->filters}};
  return pack_weights(c->kernel, &packing, c->scratch, planes);
}
