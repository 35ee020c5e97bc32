#include "media/photo.h"

#include "media/exif.h"
#include "media/image_formats.h"

// Phones and browsers save these, often under a name that ends in ".jpg".
static Status fail_other_format(Span file) {
  static const struct {
    size_t at;
    const char *magic, *name;
  } FORMATS[] = {{0, "GIF8", "GIF"},      {8, "WEBP", "WebP"},     {4, "ftyphei", "HEIC"},
                 {4, "ftypmif1", "HEIF"}, {4, "ftypavif", "AVIF"}, {0, "II*", "TIFF"}};
  if (file.size == 0) return fail(ERROR_FORMAT, "The file is empty.");
  for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
    const size_t at = FORMATS[i].at, size = strlen(FORMATS[i].magic);
    if (at + size <= file.size && memcmp(file.data + at, FORMATS[i].magic, size) == 0) {
      return fail(ERROR_UNSUPPORTED, "Its format is %s. Convert it to JPEG or PNG.",
                  FORMATS[i].name);
    }
  }
  return fail(ERROR_FORMAT, "It is not a JPEG, PNG or BMP image.");
}

// JPEG's own weights of 0.299, 0.587 and 0.114, in 16 bits.
static uint8_t luma(const uint8_t *rgb) {
  return (uint8_t)((19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + (1 << 15)) >> 16);
}

// To gray, or to opaque RGBA.
static Status convert_rgb(int32_t channels, Arena *arena, Image *image) {
  const uint8_t *rgb = image->u8;
  image->channels = channels;
  TRY(image_check_size(image->height, image->width, channels));
  TRY(image_allocate(arena, image));
  for (int64_t i = 0; i < image->height * image->width; i++, rgb += 3) {
    if (channels == 1) {
      image->u8[i] = luma(rgb);
    } else {
      memcpy(image->u8 + 4 * i, (uint8_t[]){rgb[0], rgb[1], rgb[2], UINT8_MAX}, 4);
    }
  }
  return OK;
}

static Status decode_channels(Span file, int32_t channels, Arena *arena, Image *image) {
  const ImageFormat format = image_format(file);
  if (format == IMAGE_UNKNOWN || format == IMAGE_GIF) return fail_other_format(file);
  // The decoders give a JPEG no alpha, and make no gray of a BMP or of a JPEG's four inks.
  bool needs_rgb = format == IMAGE_JPEG ? channels == 4 : format == IMAGE_BMP && channels == 1;
  if (format == IMAGE_JPEG && channels == 1) {
    TRY(jpeg_measure(file, image));
    needs_rgb = image->channels == 4;
  }
  const ImageOptions options = {needs_rgb ? 3 : channels, .has_true_colors = true};
  TRY(image_decode(file, &options, arena, image));
  return needs_rgb ? convert_rgb(channels, arena, image) : OK;
}

Status photo_decode(Span file, int32_t channels, Arena *arena, Photo *photo) {
  Image image = {0};
  TRY(decode_channels(file, channels, arena, &image));
  const Orientation orientation = exif_orientation(file);
  const uint8_t *corner = image.u8;
  int64_t row_step = image.width * channels, column_step = channels;
  if (orientation.reverses_rows) {
    corner += (image.height - 1) * row_step;
    row_step = -row_step;
  }
  if (orientation.reverses_columns) {
    corner += (image.width - 1) * column_step;
    column_step = -column_step;
  }
  *photo = orientation.transposes
               ? (Photo){image.width, image.height, channels, corner, column_step, row_step}
               : (Photo){image.height, image.width, channels, corner, row_step, column_step};
  return OK;
}
