// What image_decode() and the decoder of each format know of each other.
#ifndef THAW_MEDIA_IMAGE_FORMATS_H
#define THAW_MEDIA_IMAGE_FORMATS_H

#include "media/image.h"

MUST_USE Status decode_jpeg(Span file, const ImageOptions *options, Arena *arena, Image *image);
MUST_USE Status decode_png(Span file, const ImageOptions *options, Arena *arena, Image *image);
MUST_USE Status decode_bmp(Span file, const ImageOptions *options, Arena *arena, Image *image);

// Gives an image of a checked size its uninitialized samples, and four spare bytes after them.
MUST_USE Status image_allocate(Arena *arena, Image *image);

// For a header that claims more pixels than the rest of the file can hold.
MUST_USE Status fail_image_too_short(const char *format, int64_t height, int64_t width);

#endif
