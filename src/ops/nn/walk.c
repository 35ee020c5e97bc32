#include "ops/nn/walk.h"

#include "base/counts.h"

enum { LEAST_BAND_PIXELS = 48 };

Geometry geometry_of(const Window *window, const Shape *input, const Shape *output) {
  Geometry geometry = {.rank = window->rank,
                       .batch = input->dims[0],
                       .lines = shape_span(output, 0, window->rank),
                       .line_length = output->dims[window->rank],
                       .window_cells = 1};
  for (int32_t i = 0; i < window->rank; i++) {
    const WindowAxis *axis = &window->axes[i];
    const int64_t size = input->dims[i + 1];
    geometry.axes[i] =
        (AxisGeometry){size,         output->dims[i + 1], axis->size,
                       axis->stride, axis->dilation,      window_padding_before(axis, size)};
    geometry.window_cells = size_multiply(geometry.window_cells, axis->size);
  }
  return geometry;
}

Window window_of(const Geometry *geometry) {
  Window window = window_of_rank(geometry->rank);
  for (int32_t i = 0; i < geometry->rank; i++) {
    const AxisGeometry *axis = &geometry->axes[i];
    const int64_t reach = (axis->output - 1) * axis->stride + (axis->size - 1) * axis->dilation + 1;
    window.axes[i] =
        (WindowAxis){axis->size,       axis->stride, axis->dilation,
                     PADDING_EXPLICIT, axis->before, reach - axis->before - axis->input};
  }
  return window;
}

// The taps of one output, on one axis, that fall inside the input.
typedef struct {
  int64_t first, count;
  int64_t origin; // Where tap 0 falls.
} Inside;

static Inside inside_of(const AxisGeometry *axis, int64_t output) {
  const int64_t origin = output * axis->stride - axis->before, room = axis->input - origin;
  const int64_t first = origin >= 0 ? 0 : (axis->dilation - 1 - origin) / axis->dilation;
  int64_t end = axis->size;
  if ((end - 1) * axis->dilation >= room) end = (room + axis->dilation - 1) / axis->dilation;
  return (Inside){first, end > first ? end - first : 0, origin};
}

// Replaces each tap by those that it has on one more axis.
static int64_t extend_taps(Tap *taps, int64_t count, const AxisGeometry *axis, Inside inside) {
  for (int64_t i = count - 1; i >= 0; i--) {
    const Tap outer = taps[i];
    for (int64_t j = 0; j < inside.count; j++) {
      const int64_t tap = inside.first + j;
      taps[i * inside.count + j] =
          (Tap){outer.pixel * axis->input + inside.origin + tap * axis->dilation,
                (int64_t)((uint64_t)outer.cell * (uint64_t)axis->size + (uint64_t)tap)};
    }
  }
  return count * inside.count;
}

// How many outputs from this one on have their whole window inside; at least this one.
static int64_t run_length(const AxisGeometry *axis, int64_t output, Inside inside) {
  if (inside.count < axis->size) return 1;
  const int64_t slack = axis->input - 1 - inside.origin - (axis->size - 1) * axis->dilation;
  return smaller(slack / axis->stride + 1, axis->output - output);
}

static void visit_line(const Walk *walk, int64_t line, Tap *taps, int32_t thread) {
  const Geometry *geometry = walk->geometry;
  const int32_t last = geometry->rank - 1;
  Inside inside[MAX_WINDOW_RANK];
  int64_t example = line;
  for (int32_t i = last - 1; i >= 0; i--) {
    inside[i] = inside_of(&geometry->axes[i], example % geometry->axes[i].output);
    example /= geometry->axes[i].output;
  }
  PixelRun run = {.step = geometry->axes[last].stride, .taps = taps};
  for (int64_t output = 0; output < geometry->line_length; output += run.count) {
    inside[last] = inside_of(&geometry->axes[last], output);
    taps[0] = (Tap){example, 0};
    run.tap_count = 1;
    for (int32_t i = 0; i <= last; i++) {
      run.tap_count = extend_taps(taps, run.tap_count, &geometry->axes[i], inside[i]);
    }
    run.first = line * geometry->line_length + output;
    run.count = run_length(&geometry->axes[last], output, inside[last]);
    walk->visit(walk->context, &run, thread);
  }
}

// Where visits write the input, a band is so tall that its neighbours share no input with each
// other. Then every other band can be visited at once.
int64_t walk_band_lines(const Geometry *geometry, Writes writes) {
  if (writes != WRITES_INPUT) return 1;
  const AxisGeometry *first = &geometry->axes[0];
  int64_t lines = smaller((first->size - 1) * first->dilation / first->stride + 1, first->output);
  if (geometry->rank == 1) lines = 1;
  for (int32_t i = 1; i < geometry->rank - 1; i++) lines *= geometry->axes[i].output;
  const int64_t least = LEAST_BAND_PIXELS / geometry->line_length;
  return lines > least ? lines : least;
}

typedef struct {
  const Walk *walk;
  int64_t band_lines, first_band, band_step;
  Tap *taps;
  int64_t taps_per_thread;
} Sweep;

static void visit_bands(const void *context, int64_t begin, int64_t end, int32_t thread) {
  const Sweep *sweep = context;
  const Walk *walk = sweep->walk;
  for (int64_t i = begin; i < end; i++) {
    const int64_t first = (sweep->first_band + i * sweep->band_step) * sweep->band_lines;
    const int64_t last = smaller(first + sweep->band_lines, walk->geometry->lines);
    if (walk->begin_band != NULL) walk->begin_band(walk->context, first, last, thread);
    for (int64_t line = first; line < last; line++) {
      visit_line(walk, line, sweep->taps + thread * sweep->taps_per_thread, thread);
    }
  }
}

static int64_t most_taps_inside(const Geometry *geometry) {
  int64_t taps = 1;
  for (int32_t i = 0; i < geometry->rank; i++) {
    const AxisGeometry *axis = &geometry->axes[i];
    if (axis->input > 0) taps = size_multiply(taps, smaller(axis->size, axis->input));
  }
  return taps;
}

Status walk_windows(const Walk *walk, Arena *scratch) {
  enum { TAPS_BETWEEN_THREADS = 128 / sizeof(Tap) }; // No cache line is shared.
  const Geometry *geometry = walk->geometry;
  if (geometry->lines == 0 || geometry->line_length == 0) return OK;
  const int32_t threads = walk->writes == WRITES_KERNEL ? 1 : threads_count();
  const int64_t taps = most_taps_inside(geometry);
  if (taps > MAX_WINDOW_EXTENT) return fail(ERROR_LIMIT, "The window has too many cells.");
  Sweep sweep = {.walk = walk,
                 .band_lines = walk->band_lines > 0 ? walk->band_lines
                                                    : walk_band_lines(geometry, walk->writes),
                 .band_step = walk->writes == WRITES_INPUT ? 2 : 1,
                 .taps_per_thread = taps + TAPS_BETWEEN_THREADS};
  TRY_ALLOC(sweep.taps = ARENA_NEW(scratch, Tap, threads * sweep.taps_per_thread));
  const int64_t bands = (geometry->lines + sweep.band_lines - 1) / sweep.band_lines;
  const int64_t work = size_multiply(sweep.band_lines * geometry->line_length,
                                     size_multiply(taps, walk->tap_work + 1));
  for (; sweep.first_band < sweep.band_step; sweep.first_band++) {
    const int64_t count = (bands - sweep.first_band + sweep.band_step - 1) / sweep.band_step;
    TRY(parallel_for_threads(threads, count, work, visit_bands, &sweep));
  }
  return OK;
}
