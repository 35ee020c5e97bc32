// The one thing that thaw reads of a photo's Exif data: how the camera was held.
#ifndef THAW_MEDIA_EXIF_H
#define THAW_MEDIA_EXIF_H

#include "base/bytes.h"

// What makes the stored pixels upright: first the reversals, and then the transposition.
typedef struct {
  bool reverses_rows, reverses_columns, transposes;
} Orientation;

// Of a JPEG or PNG file. As in a viewer, Exif data that are missing or damaged change nothing.
Orientation exif_orientation(Span file);

#endif
