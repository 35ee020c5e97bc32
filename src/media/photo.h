// An image as a viewer shows it: upright, and with the channels that are asked for, whatever the
// file holds. Any thread may decode into its own arena.
#ifndef THAW_MEDIA_PHOTO_H
#define THAW_MEDIA_PHOTO_H

#include "base/arena.h"

// The samples stay in the file's order, so a step may be negative. A pixel's channels are adjacent,
// and four bytes may be read at any pixel.
typedef struct {
  int64_t height, width, channels;
  const uint8_t *top_left;
  int64_t step_down, step_right;
} Photo;

// `channels` is 1, 3 or 4. It fails as image_decode() does.
MUST_USE Status photo_decode(Span file, int32_t channels, Arena *arena, Photo *photo);

#endif
