// Uncompressed BMP. For TensorFlow, the byte of an 8-bit pixel is its gray, whatever the palette.
#include <stdlib.h>

#include "media/image_formats.h"
#include "media/little_endian.h"

// The offsets of the header's fields.
enum { PIXELS_AT = 10, WIDTH_AT = 18, HEIGHT_AT = 22, BITS_AT = 28, COMPRESSION_AT = 30 };
enum { INFO_AT = 14, HEADER_BYTES = 34 };

// The second is what 32-bit files with an alpha channel declare.
enum { UNCOMPRESSED = 0, BIT_FIELDS = 3 };

// From gray, BGR or BGRA.
static void convert_row(const uint8_t *source, int64_t depth, const Image *image, uint8_t *target) {
  for (int64_t x = 0; x < image->width; x++, source += depth, target += image->channels) {
    for (int64_t channel = 0; channel < image->channels && channel < 3; channel++) {
      target[channel] = source[depth == 1 ? 0 : 2 - channel];
    }
    if (image->channels == 4) target[3] = depth == 4 ? source[3] : UINT8_MAX;
  }
}

// The palette lies between the header and the pixels, as BGR and a spare byte for each color.
static Status apply_palette(Span file, uint32_t pixels_at, const Image *image) {
  const uint64_t palette_at = INFO_AT + (uint64_t)read_uint32(file.data + INFO_AT);
  for (int64_t i = 0; i < image->height * image->width; i++) {
    uint8_t *pixel = image->u8 + i * image->channels;
    const uint64_t color_at = palette_at + 4 * (uint64_t)pixel[0];
    if (color_at + 4 > pixels_at)
      return fail(ERROR_FORMAT, "The BMP image's palette is too short.");
    for (uint32_t channel = 0; channel < 3; channel++)
      pixel[channel] = file.data[color_at + 2 - channel];
  }
  return OK;
}

Status decode_bmp(Span file, const ImageOptions *options, Arena *arena, Image *image) {
  if (options->channels == 1) return fail(ERROR_ARGUMENT, "A BMP image can't be decoded to gray.");
  if (file.size < HEADER_BYTES) return fail(ERROR_FORMAT, "The BMP image's header is cut short.");
  const uint32_t start = read_uint32(file.data + PIXELS_AT);
  const uint32_t compression = read_uint32(file.data + COMPRESSION_AT);
  const int64_t width = (int32_t)read_uint32(file.data + WIDTH_AT);
  const int64_t height = (int32_t)read_uint32(file.data + HEIGHT_AT); // Negative for top first.
  const int32_t bits = read_uint16(file.data + BITS_AT), depth = bits / 8;
  if ((bits != 8 && bits != 24 && bits != 32) ||
      (compression != UNCOMPRESSED && compression != BIT_FIELDS)) {
    return fail(ERROR_UNSUPPORTED, "A BMP image must be uncompressed, of 8, 24 or 32 bits.");
  }
  if (width <= 0 || height == 0) return fail(ERROR_FORMAT, "The BMP image has no pixels.");

  *image = (Image){llabs(height), width, .channels = options->channels};
  if (image->channels == 0) image->channels = depth;
  TRY(image_check_size(image->height, width, image->channels));
  const int64_t row_bytes = (width * depth + 3) / 4 * 4;
  if (start + image->height * row_bytes > (int64_t)file.size) {
    return fail_image_too_short("BMP", image->height, width);
  }
  TRY(image_allocate(arena, image));
  for (int64_t y = 0; y < image->height; y++) {
    const uint8_t *row = file.data + start + (height < 0 ? y : height - 1 - y) * row_bytes;
    convert_row(row, depth, image, image->u8 + y * width * image->channels);
  }
  const bool uses_palette = options->has_true_colors && depth == 1 && image->channels >= 3;
  return uses_palette ? apply_palette(file, start, image) : OK;
}
