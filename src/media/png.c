// PNG through libpng, with the conversions that TensorFlow asks of it.
#include <png.h>

#include "base/limits.h"
#include "media/image_formats.h"

// libpng's error handler must not return. It jumps to guarded(), past frames that own nothing.
typedef struct {
  png_structp png;
  png_infop info;
  Span rest;
  Status failure;
} Decoder;

static void on_error(png_structp png, png_const_charp reason) {
  Decoder *decoder = png_get_error_ptr(png);
  decoder->failure = fail(ERROR_FORMAT, "The PNG image can't be decoded: %s.", reason);
  png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp reason) {
  (void)png, (void)reason;
}

static void read_bytes(png_structp png, png_bytep bytes, size_t count) {
  Span *rest = &((Decoder *)png_get_io_ptr(png))->rest;
  if (count > rest->size) png_error(png, "it is cut short");
  if (count > 0) memcpy(bytes, rest->data, count);
  *rest = (Span){rest->data + count, rest->size - count};
}

static bool has_transparent_color(const Decoder *decoder) {
  return png_get_valid(decoder->png, decoder->info, PNG_INFO_tRNS) != 0;
}

static int32_t own_channels(const Decoder *decoder) {
  if (png_get_color_type(decoder->png, decoder->info) != PNG_COLOR_TYPE_PALETTE) {
    return png_get_channels(decoder->png, decoder->info);
  }
  return has_transparent_color(decoder) ? 4 : 3;
}

static void convert_alpha(const Decoder *decoder, bool wants_alpha, bool has_true_colors) {
  png_structp png = decoder->png;
  const bool has_alpha = (png_get_color_type(png, decoder->info) & PNG_COLOR_MASK_ALPHA) != 0;
  if (!wants_alpha) {
    if (has_alpha || has_transparent_color(decoder)) png_set_strip_alpha(png);
  } else if (has_transparent_color(decoder)) {
    png_set_tRNS_to_alpha(png);
  } else if (!has_alpha) {
    // TensorFlow fills with the file's largest sample, which below 8 bits is not opaque.
    const uint32_t bits = has_true_colors ? 16 : png_get_bit_depth(png, decoder->info);
    png_set_add_alpha(png, (1U << bits) - 1, PNG_FILLER_AFTER);
  }
}

static void convert_colors(const Decoder *decoder, bool wants_color) {
  png_structp png = decoder->png;
  const int type = png_get_color_type(png, decoder->info);
  if (type == PNG_COLOR_TYPE_PALETTE) png_set_palette_to_rgb(png);
  if ((type & PNG_COLOR_MASK_COLOR) != 0) {
    if (!wants_color) png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
  } else {
    if (png_get_bit_depth(png, decoder->info) < 8) png_set_expand_gray_1_2_4_to_8(png);
    if (wants_color) png_set_gray_to_rgb(png);
  }
}

// Reads up to the pixels, and refuses a size before anything is allocated for it.
static Status read_header(Decoder *decoder, const ImageOptions *options, Image *image) {
  // They do not bear on the pixels, and each could inflate to megabytes.
  static const png_byte TEXT_CHUNKS[] = "zTXt\0iTXt";
  png_structp png = decoder->png;
  png_set_read_fn(png, decoder, read_bytes);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, TEXT_CHUNKS, 2);
  png_read_info(png, decoder->info);
  *image =
      (Image){png_get_image_height(png, decoder->info), png_get_image_width(png, decoder->info),
              options->channels > 0 ? options->channels : own_channels(decoder),
              .has_16_bits = options->keeps_16_bits && png_get_bit_depth(png, decoder->info) > 8};
  TRY(image_check_size(image->height, image->width, image->channels));
  const uint64_t inflated = (uint64_t)image->height * png_get_rowbytes(png, decoder->info);
  if (inflated / MAX_PNG_GROWTH <= decoder->rest.size) return OK;
  return fail_image_too_short("PNG", image->height, image->width);
}

static Status decode(Decoder *decoder, const ImageOptions *options, Arena *arena, Image *image) {
  png_structp png = decoder->png;
  TRY(read_header(decoder, options, image));
  convert_alpha(decoder, image->channels % 2 == 0, options->has_true_colors);
  convert_colors(decoder, image->channels >= 3);
  png_set_packing(png);
  if (image->has_16_bits) {
    png_set_swap(png);
  } else {
    png_set_strip_16(png);
  }
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, decoder->info);

  const int64_t row_bytes = image->width * image->channels * (image->has_16_bits ? 2 : 1);
  if (png_get_rowbytes(png, decoder->info) != (size_t)row_bytes) {
    return fail(ERROR_UNSUPPORTED, "The PNG image can't be given %d channels.",
                (int)image->channels);
  }
  TRY(image_allocate(arena, image));
  for (int pass = 0; pass < passes; pass++) {
    for (int64_t y = 0; y < image->height; y++) png_read_row(png, image->u8 + y * row_bytes, NULL);
  }
  png_read_end(png, decoder->info);
  return OK;
}

static Status guarded(Decoder *decoder, const ImageOptions *options, Arena *arena, Image *image) {
  if (setjmp(png_jmpbuf(decoder->png)) != 0) return decoder->failure;
  return decode(decoder, options, arena, image);
}

Status decode_png(Span file, const ImageOptions *options, Arena *arena, Image *image) {
  Decoder decoder = {.rest = file};
  decoder.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &decoder, on_error, on_warning);
  decoder.info = png_create_info_struct(decoder.png);
  Status status = decoder.info != NULL ? guarded(&decoder, options, arena, image) : fail_memory();
  png_destroy_read_struct(&decoder.png, &decoder.info, NULL);
  return status;
}
