// Image files as one R array. The file is its fastest axis, so a group of photos is staged and then
// transposed: written one by one, each sample would fall on a cache line of its own.
#include <stdatomic.h>

#include "base/clock.h"
#include "base/counts.h"
#include "base/pages.h"
#include "base/threads.h"
#include "bridge/arrays/arrays.h"
#include "bridge/entry_points.h"
#include "bridge/options.h"
#include "bridge/values.h"
#include "media/image.h"
#include "ops/image/photos.h"

enum {
  FILES_PER_SHARE = 16,        // A thread's part of a group.
  SAMPLES_PER_SHARE = 1 << 24, // Larger images make it fewer files.
  TURN_WORK = 1 << 26,         // Enough for every thread to be used, and for an interrupt check.
};

enum { LINE_FLOATS = 16, LINE_DOUBLES = 8, PREFETCHED_RUNS = 8 };

static const double TURN_SECONDS = 0.2;

typedef struct {
  PhotoRequest request;
  int64_t file_count, sample_count; // Of the array, and of one image.
  double *array;
  // The group:
  int64_t first, count;
  const char **paths;
  Status *failures;
  float *staged;
  int64_t staged_stride;
  _Atomic int64_t *next; // The first file that no thread has taken.
  double turn_end;
} Reading;

// A file's cost is not known beforehand, so threads take files one by one until the turn ends.
static void take_files(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)begin, (void)end, (void)thread;
  const Reading *reading = context;
  do {
    const int64_t i = (*reading->next)++;
    if (i >= reading->count) return;
    reading->failures[i] = photo_from_file(reading->paths[i], &reading->request,
                                           reading->staged + i * reading->staged_stride);
    if (reading->failures[i] != OK) *reading->next = reading->count;
  } while (clock_seconds() < reading->turn_end);
}

// Files are taken in order, so the failure that it gives is that of the first bad file.
static Status stage_group(Reading *reading) {
  Status status = OK;
  for (*reading->next = 0; *reading->next < reading->count && status == OK;) {
    reading->turn_end = clock_seconds() + TURN_SECONDS;
    status = parallel_for(threads_count(), TURN_WORK, take_files, reading);
  }
  for (int64_t i = 0; i < reading->count; i++) {
    if (status == OK) {
      status = reading->failures[i];
    } else {
      status_free(reading->failures[i]);
    }
  }
  return status;
}

// Each sample's files are one run of the array, too far from the next for the processor to foresee.
static void store_samples(const void *context, int64_t begin, int64_t end, int32_t thread) {
  (void)thread;
  const Reading *reading = context;
  const int64_t count = reading->count, stride = reading->staged_stride;
  double *group = reading->array + reading->first;
  for (int64_t sample = begin; sample < end; sample++) {
    const double *later = group + smaller(sample + PREFETCHED_RUNS, end - 1) * reading->file_count;
    for (int64_t i = 0; i < count; i += LINE_DOUBLES) __builtin_prefetch(later + i, 1);
    const float *source = reading->staged + sample;
    double *run = group + sample * reading->file_count;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) run[i] = source[i * stride];
  }
}

static Status read_groups(Arena *arena, SEXP paths, Reading *reading) {
  const int64_t share =
      smaller(FILES_PER_SHARE, parts_of(SAMPLES_PER_SHARE, reading->sample_count));
  const int64_t most = smaller(share * threads_count(), reading->file_count);
  TRY_ALLOC(reading->paths = ARENA_NEW(arena, const char *, most));
  TRY_ALLOC(reading->failures = ARENA_NEW(arena, Status, most));
  // An odd number of cache lines, so that the files' samples do not compete for one set of them.
  reading->staged_stride = (parts_of(reading->sample_count, LINE_FLOATS) | 1) * LINE_FLOATS;
  const size_t staged_count = (size_t)(most * reading->staged_stride);
  TRY_ALLOC(reading->staged = arena_uninitialized(arena, staged_count, sizeof(float)));
  pages_expect_filling(reading->staged, staged_count * sizeof(float));
  for (; reading->first < reading->file_count; reading->first += most) {
    reading->count = smaller(most, reading->file_count - reading->first);
    for (int64_t i = 0; i < reading->count; i++) {
      reading->paths[i] = path_at(paths, reading->first + i);
    }
    TRY(stage_group(reading));
    TRY(parallel_for(reading->sample_count, reading->count, store_samples, reading));
  }
  return OK;
}

// `shape` is one image's height, width and channels, as integers.
Status entry_images_read(Scope *scope, SEXP paths, SEXP shape, SEXP method) {
  const int *dims = INTEGER_RO(shape);
  const int32_t index = find_word("nearest bilinear bicubic area", bytes_of(text_at(method, 0)));
  TRY(apply_thread_option());
  TRY(image_check_size(dims[0], dims[1], dims[2]));
  SEXP array;
  TRY(array_allocate(scope, REALSXP, &SHAPE(XLENGTH(paths), dims[0], dims[1], dims[2]), &array));
  _Atomic int64_t next = 0;
  Reading reading = {.request = {dims[0], dims[1], dims[2], (ResizeMethod)index},
                     .file_count = XLENGTH(paths),
                     .sample_count = (int64_t)dims[0] * dims[1] * dims[2],
                     .array = REAL(array),
                     .next = &next};
  TRY(read_groups(scope_arena(scope), paths, &reading));
  return scope_return(scope, array);
}
