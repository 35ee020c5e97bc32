// What image_decode() and the decoder of each format know of each other.
#ifndef THAW_MEDIA_IMAGE_FORMATS_H
#define THAW_MEDIA_IMAGE_FORMATS_H

#include "media/image.h"

MUST_USE Status decode_jpeg(Span file, const ImageOptions *options, Arena *arena, Image *image);
MUST_USE Status decode_png(Span file, const ImageOptions *options, Arena *arena, Image *image);
MUST_USE Status decode_bmp(Span file, const ImageOptions *options, Arena *arena, Image *image);

// For sizes of at most 32 bits each, as every format has them.
MUST_USE Status image_check_size(int64_t height, int64_t width, int64_t channels);
// Gives an image of a checked size its uninitialized samples.
MUST_USE Status image_allocate(Arena *arena, Image *image);

// For a header that claims more pixels than the rest of the file can hold.
MUST_USE Status fail_image_too_short(const char *format, int64_t height, int64_t width);

#endif
