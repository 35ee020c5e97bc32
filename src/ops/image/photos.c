// The resize op takes floats. Here the taps read the decoder's bytes where they lie, so a large
// photo is neither converted nor turned, and only the pixels that count are touched.
#include "ops/image/photos.h"

#include "base/file.h"
#include "media/image.h"
#include "media/photo.h"

typedef struct {
  Photo photo;
  Sampling rows, columns;
} Resizing;

static void interpolate_photo(const Resizing *work, float *restrict next) {
  const Photo photo = work->photo;
  const PixelTap *const rows_end = work->rows.taps + work->rows.count;
  const PixelTap *const columns_end = work->columns.taps + work->columns.count;
  for (const PixelTap *down = work->rows.taps; down < rows_end; down += 2) {
    const uint8_t *above = photo.top_left + down[0].source * photo.step_down;
    const uint8_t *below = photo.top_left + down[1].source * photo.step_down;
    for (const PixelTap *across = work->columns.taps; across < columns_end; across += 2) {
      const int64_t left = across[0].source * photo.step_right;
      const int64_t right = across[1].source * photo.step_right;
      const float x = across[1].weight, y = down[1].weight;
      for (int64_t i = 0; i < photo.channels; i++) {
        *next++ = blend(blend(above[left + i], above[right + i], x),
                        blend(below[left + i], below[right + i], x), y);
      }
    }
  }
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

static void resample_photo(const Resizing *work, float *next) {
  for (TapRun rows = run_from(&work->rows, work->rows.taps); rows.begin < rows.end;
       rows = run_from(&work->rows, rows.end)) {
    for (TapRun columns = run_from(&work->columns, work->columns.taps); columns.begin < columns.end;
         columns = run_from(&work->columns, columns.end)) {
      for (int64_t i = 0; i < work->photo.channels; i++) {
        *next++ = weighted_sum(&work->photo, rows, columns, i);
      }
    }
  }
}

Status photo_from_bytes(Span file, const PhotoRequest *request, Arena *scratch, float *samples) {
  const ResizeParams params = {request->method, .half_pixel_centers = true};
  Resizing work;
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
