// Photos from files, resized as tf.image.resize() does. Any thread may call these.
#ifndef THAW_OPS_IMAGE_PHOTOS_H
#define THAW_OPS_IMAGE_PHOTOS_H

#include "ops/image/taps.h"

typedef struct {
  int64_t height, width;
  int32_t channels; // 1, 3 or 4.
  ResizeMethod method;
} PhotoRequest;

// Both fill `samples`, by channel, then column, then row, as they lie in R's array.
MUST_USE Status photo_from_bytes(Span file, const PhotoRequest *request, Arena *scratch,
                                 float *samples);
// An error names the file.
MUST_USE Status photo_from_file(const char *path, const PhotoRequest *request, float *samples);

#endif
