#include "media/image.h"

#include "base/limits.h"
#include "base/pages.h"
#include "media/image_formats.h"

static bool starts_with(Span file, const char *magic) {
  return file.size >= strlen(magic) && memcmp(file.data, magic, strlen(magic)) == 0;
}

ImageFormat image_format(Span file) {
  if (starts_with(file, "\xFF\xD8\xFF")) return IMAGE_JPEG;
  if (starts_with(file, "\x89PNG\r\n\x1A\n")) return IMAGE_PNG;
  if (starts_with(file, "BM")) return IMAGE_BMP;
  if (starts_with(file, "GIF8")) return IMAGE_GIF;
  return IMAGE_UNKNOWN;
}

Status image_check_size(int64_t height, int64_t width, int64_t channels) {
  if (height <= MAX_IMAGE_SAMPLES / channels / width) return OK;
  return fail(ERROR_LIMIT, "An image of shape (%lld, %lld, %lld) is past the limit of %d samples.",
              (long long)height, (long long)width, (long long)channels, MAX_IMAGE_SAMPLES);
}

Status image_allocate(Arena *arena, Image *image) {
  const size_t size =
      (size_t)(image->height * image->width * image->channels) * (image->has_16_bits ? 2 : 1);
  image->u8 = arena_uninitialized(arena, size + sizeof(uint32_t), 1);
  if (image->u8 == NULL) {
    return fail_memory_for("an image of %lld by %lld pixels", (long long)image->height,
                           (long long)image->width);
  }
  pages_expect_filling(image->u8, size);
  return OK;
}

Status fail_image_too_short(const char *format, int64_t height, int64_t width) {
  return fail(ERROR_FORMAT, "The %s image is damaged: it is too short for %lld by %lld pixels.",
              format, (long long)height, (long long)width);
}

Status image_decode(Span file, const ImageOptions *options, Arena *arena, Image *image) {
  static const char *const NAMES[] = {
      [IMAGE_JPEG] = "JPEG", [IMAGE_PNG] = "PNG", [IMAGE_BMP] = "BMP"};
  const ImageFormat format = image_format(file);
  if (options->refused_formats >> format & 1) {
    return fail(ERROR_FORMAT, "The image is a %s, which this operator does not decode.",
                NAMES[format]);
  }
  switch (format) {
  case IMAGE_JPEG: return decode_jpeg(file, options, arena, image);
  case IMAGE_PNG: return decode_png(file, options, arena, image);
  case IMAGE_BMP: return decode_bmp(file, options, arena, image);
  case IMAGE_GIF: return fail(ERROR_UNSUPPORTED, "The image is a GIF, which thaw does not decode.");
  default: return fail(ERROR_FORMAT, "The bytes are not those of a JPEG, PNG or BMP image.");
  }
}
