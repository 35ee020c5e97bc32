// Decodes JPEG, PNG and BMP files to the pixels that TensorFlow gets from them. Nothing here is
// shared between calls or asks anything of the host, so any thread may decode into its own arena.
#ifndef THAW_MEDIA_IMAGE_H
#define THAW_MEDIA_IMAGE_H

#include "base/arena.h"

typedef enum { IMAGE_UNKNOWN, IMAGE_JPEG, IMAGE_PNG, IMAGE_BMP, IMAGE_GIF } ImageFormat;

// By the first bytes alone.
ImageFormat image_format(Span file);

typedef struct {
  int64_t top, left, height, width;
} ImageCrop;

typedef struct {
  int32_t halvings; // From 0 to 3: how often the height and the width are halved.
  bool has_accurate_dct;
  bool repeats_chroma;   // Subsampled colors are enlarged without interpolation.
  const ImageCrop *crop; // Of the halved image, or NULL for all of it.
  // With either of these, corrupt data give the pixels that libjpeg makes up.
  bool recovers_truncated; // A file that is cut short is decoded to its full height.
  bool may_lack_rows;      // The rows that it lacks are black, if it has `least_fraction` of them.
  float least_fraction;
} JpegOptions;

// Zeroed options are TensorFlow's defaults.
typedef struct {
  int32_t channels;   // 1 for gray, 3 for RGB, 4 for RGBA, or 0 for the file's own.
  bool keeps_16_bits; // Otherwise a PNG's 16-bit samples are cut to their high byte.
  // Unlike TensorFlow, applies a BMP's palette, and adds an alpha that is opaque at every depth.
  bool has_true_colors;
  uint32_t refused_formats; // The bit `1 << format` of JPEG, PNG or BMP.
  JpegOptions jpeg;
} ImageOptions;

typedef struct {
  int64_t height, width, channels;
  bool has_16_bits;
  union { // By row from the top, then column, then channel.
    uint8_t *u8;
    uint16_t *u16;
  };
} Image;

// A damaged file is an ERROR_FORMAT, and one past MAX_IMAGE_SAMPLES an ERROR_LIMIT. The samples
// are in `arena`. Exif's orientation is not applied.
MUST_USE Status image_decode(Span file, const ImageOptions *options, Arena *arena, Image *image);

// For sizes of at most 32 bits each, as every format has them.
MUST_USE Status image_check_size(int64_t height, int64_t width, int64_t channels);

// Reads only a JPEG's header, and gives an image without samples.
MUST_USE Status jpeg_measure(Span file, Image *image);

#endif
