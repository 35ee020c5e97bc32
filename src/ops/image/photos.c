// The resize op takes floats. Here the taps read the decoder's bytes where they lie, so a large
// photo is neither converted nor turned, and only the pixels that count are touched.
#include "ops/image/photos.h"

#include "base/counts.h"
#include "base/file.h"
#include "media/image.h"
#include "media/little_endian.h"
#include "media/photo.h"

typedef struct {
  const PhotoRequest *request;
  Photo photo;
  Sampling rows, columns;
} Resizing;

// Bilinear resizing makes four rows of a column at once, in vectors that every processor has.
enum { LANES = 4 };
typedef float Levels __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t Pixels __attribute__((vector_size(LANES * sizeof(int32_t)))); // A byte a channel.

// The rows between which each lane lies, as offsets.
typedef struct {
  int64_t above[LANES], below[LANES];
  Levels fractions;
} Band;

// Lanes past the last row repeat it.
static Band band_at(const Resizing *work, int64_t top) {
  Band band = {0};
  for (int32_t i = 0; i < LANES; i++) {
    const PixelTap *down = work->rows.taps + 2 * smaller(top + i, work->request->height - 1);
    band.above[i] = down[0].source * work->photo.step_down;
    band.below[i] = down[1].source * work->photo.step_down;
    band.fractions[i] = down[1].weight;
  }
  return band;
}

static inline Pixels pixels_at(const uint8_t *column, const int64_t rows[LANES]) {
  return (Pixels){(int32_t)read_uint32(column + rows[0]), (int32_t)read_uint32(column + rows[1]),
                  (int32_t)read_uint32(column + rows[2]), (int32_t)read_uint32(column + rows[3])};
}

static inline Levels blend_channel(Pixels left, Pixels right, int32_t channel, float fraction) {
  const Levels from = __builtin_convertvector(left >> 8 * channel & UINT8_MAX, Levels);
  const Levels to = __builtin_convertvector(right >> 8 * channel & UINT8_MAX, Levels);
  return from + (to - from) * fraction;
}

static void interpolate_band(const Resizing *work, int64_t top, float *samples) {
  const Photo photo = work->photo;
  const Band band = band_at(work, top);
  const int64_t height = work->request->height, width = work->request->width;
  for (int64_t x = 0; x < width; x++) {
    const PixelTap *across = work->columns.taps + 2 * x;
    const uint8_t *left = photo.top_left + across[0].source * photo.step_right;
    const uint8_t *right = photo.top_left + across[1].source * photo.step_right;
    const Pixels corners[] = {pixels_at(left, band.above), pixels_at(right, band.above),
                              pixels_at(left, band.below), pixels_at(right, band.below)};
    for (int32_t i = 0; i < photo.channels; i++) {
      const Levels above = blend_channel(corners[0], corners[1], i, across[1].weight);
      const Levels below = blend_channel(corners[2], corners[3], i, across[1].weight);
      const Levels levels = above + (below - above) * band.fractions;
      float *target = samples + (i * width + x) * height + top;
      if (top + LANES <= height) {
        memcpy(target, &levels, sizeof levels);
      } else {
        for (int64_t y = 0; y < height - top; y++) target[y] = levels[y];
      }
    }
  }
}

static void interpolate_photo(const Resizing *work, float *samples) {
  for (int64_t top = 0; top < work->request->height; top += LANES)
    interpolate_band(work, top, samples);
}

// The taps that make one target.
typedef struct {
  const PixelTap *begin, *end;
} TapRun;

static TapRun run_from(const Sampling *sampling, const PixelTap *begin) {
  const PixelTap *end = begin;
  while (end < sampling->taps + sampling->count && end->target == begin->target) end++;
  return (TapRun){begin, end};
}

static float weighted_sum(const Photo *photo, TapRun rows, TapRun columns, int64_t channel) {
  float total = 0;
  for (const PixelTap *down = rows.begin; down < rows.end; down++) {
    const uint8_t *row = photo->top_left + down->source * photo->step_down + channel;
    float sum = 0;
    for (const PixelTap *across = columns.begin; across < columns.end; across++) {
      sum += across->weight * (float)row[across->source * photo->step_right];
    }
    total += down->weight * sum;
  }
  return total;
}

static void resample_photo(const Resizing *work, float *samples) {
  const int64_t height = work->request->height, width = work->request->width;
  for (TapRun rows = run_from(&work->rows, work->rows.taps); rows.begin < rows.end;
       rows = run_from(&work->rows, rows.end)) {
    for (TapRun columns = run_from(&work->columns, work->columns.taps); columns.begin < columns.end;
         columns = run_from(&work->columns, columns.end)) {
      for (int64_t i = 0; i < work->photo.channels; i++) {
        samples[(i * width + columns.begin->target) * height + rows.begin->target] =
            weighted_sum(&work->photo, rows, columns, i);
      }
    }
  }
}

Status photo_from_bytes(Span file, const PhotoRequest *request, Arena *scratch, float *samples) {
  const ResizeParams params = {request->method, .half_pixel_centers = true};
  Resizing work = {.request = request};
  TRY(photo_decode(file, request->channels, scratch, &work.photo));
  TRY(sample_axis(&params, work.photo.height, request->height, scratch, &work.rows));
  TRY(sample_axis(&params, work.photo.width, request->width, scratch, &work.columns));
  (request->method == RESIZE_BILINEAR ? interpolate_photo : resample_photo)(&work, samples);
  return OK;
}

// A video among the photos is refused by its start, and is never read whole.
static Status read_if_image(const char *path, Arena *arena, Span *file) {
  enum { FIRST_BYTES = 1 << 24 };
  TRY(file_read_start(path, FIRST_BYTES, arena, file));
  if (file->size < FIRST_BYTES || image_format(*file) == IMAGE_UNKNOWN) return OK;
  return file_read_start(path, INT64_MAX, arena, file);
}

Status photo_from_file(const char *path, const PhotoRequest *request, float *samples) {
  Arena scratch = {0};
  Span file;
  Status status = read_if_image(path, &scratch, &file);
  if (status == OK) {
    status = status_context(photo_from_bytes(file, request, &scratch, samples),
                            "Can't read the image '%s'.", path);
  }
  arena_free(&scratch);
  return status_fact(status, "path", path);
}
