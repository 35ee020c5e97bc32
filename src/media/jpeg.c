// JPEG through libjpeg-turbo, which TensorFlow also uses: other libjpegs give other pixels.
#include <setjmp.h>
#include <stdio.h> // jpeglib.h needs it.

#include <jpeglib.h>

#include <jerror.h>

#include "base/limits.h"
#include "base/memory.h"
#include "media/image_formats.h"

// libjpeg's error handler must not return. It jumps to guarded(), past frames that own nothing.
typedef struct {
  struct jpeg_decompress_struct info;
  struct jpeg_error_mgr errors;
  struct jpeg_progress_mgr progress;
  jmp_buf escape;
  Status failure;
  bool has_ended;      // libjpeg has asked for more bytes than the file has.
  bool has_end_marker; // One has been made up.
  const ImageOptions *options;
  Arena *arena;
  Image *image;
} Decoder;

static _Noreturn void escape(j_common_ptr info, Status failure) {
  Decoder *decoder = info->client_data;
  decoder->failure = failure;
  longjmp(decoder->escape, 1);
}

static Status fail_cut_short(void) {
  return fail(ERROR_FORMAT, "The JPEG image can't be decoded: it is cut short.");
}

static _Noreturn void on_error(j_common_ptr info) {
  const Decoder *decoder = info->client_data;
  if (info->err->msg_code == JERR_OUT_OF_MEMORY) escape(info, fail_memory());
  if (decoder->has_ended) escape(info, fail_cut_short());
  char reason[JMSG_LENGTH_MAX];
  info->err->format_message(info, reason);
  escape(info, fail(ERROR_FORMAT, "The JPEG image can't be decoded: %s.", reason));
}

static bool accepts_damage(const Decoder *decoder) {
  return decoder->options->jpeg.recovers_truncated || decoder->options->jpeg.may_lack_rows;
}

// After these warnings libjpeg would make pixels up. Others, as of stray bytes, do no harm.
static void on_message(j_common_ptr info, int level) {
  if (accepts_damage(info->client_data)) return;
  const int code = info->err->msg_code;
  if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
      code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL && code != JWRN_BOGUS_PROGRESSION) {
    on_error(info);
  }
}

static void limit_scans(j_common_ptr info) {
  const Decoder *decoder = info->client_data;
  if (decoder->info.input_scan_number <= MAX_JPEG_SCANS) return;
  escape(info, fail(ERROR_LIMIT, "The JPEG image is past the limit of %d scans.", MAX_JPEG_SCANS));
}

// libjpeg skips a run of these bytes without recording its place.
static bool has_only_padding(const struct jpeg_source_mgr *source) {
  for (size_t i = 0; i < source->bytes_in_buffer; i++) {
    if (source->next_input_byte[i] != 0xFF) return false;
  }
  return true;
}

// libjpeg calls this at the file's end. `src` then has the bytes since the last place that it
// recorded, such as the start of a block. To recover, TensorFlow has it read those again, or an end
// marker if there are none. Otherwise the decoding is suspended there.
static boolean on_end_of_file(j_decompress_ptr info) {
  static const JOCTET END_MARKER[] = {0xFF, JPEG_EOI};
  Decoder *decoder = info->client_data;
  struct jpeg_source_mgr *source = info->src;
  const bool recovers = decoder->options->jpeg.recovers_truncated;
  decoder->has_ended = true;
  if (source->bytes_in_buffer > 0 && !(recovers && has_only_padding(source))) return recovers;
  if (!recovers || decoder->has_end_marker) escape((j_common_ptr)info, fail_cut_short());
  decoder->has_end_marker = true;
  source->next_input_byte = END_MARKER;
  source->bytes_in_buffer = sizeof END_MARKER;
  return TRUE;
}

static void skip_bytes(j_decompress_ptr info, long count) {
  struct jpeg_source_mgr *source = info->src;
  if (count <= 0) return;
  if ((size_t)count > source->bytes_in_buffer) {
    source->bytes_in_buffer = 0;
    on_end_of_file(info);
    return;
  }
  source->next_input_byte += count;
  source->bytes_in_buffer -= (size_t)count;
}

// Reads the header, and hands over to `finish`.
static Status guarded(Decoder *decoder, Span file, Status (*finish)(Decoder *)) {
  decoder->info.err = jpeg_std_error(&decoder->errors);
  decoder->info.client_data = decoder;
  decoder->errors.error_exit = on_error;
  decoder->errors.emit_message = on_message;
  decoder->progress.progress_monitor = limit_scans;
  if (setjmp(decoder->escape) == 0) {
    jpeg_create_decompress(&decoder->info);
    decoder->info.progress = &decoder->progress;
    jpeg_mem_src(&decoder->info, file.data, file.size);
    decoder->info.src->fill_input_buffer = on_end_of_file;
    decoder->info.src->skip_input_data = skip_bytes;
    const bool has_header = jpeg_read_header(&decoder->info, TRUE) == JPEG_HEADER_OK;
    decoder->failure = has_header ? finish(decoder) : fail_cut_short();
  }
  jpeg_destroy_decompress(&decoder->info);
  return decoder->failure;
}

static Status measure(Decoder *decoder) {
  const struct jpeg_decompress_struct *info = &decoder->info;
  *decoder->image =
      (Image){info->image_height, info->image_width, .channels = info->num_components};
  return OK;
}

Status jpeg_measure(Span file, Image *image) {
  return guarded(&(Decoder){.options = &(ImageOptions){0}, .image = image}, file, measure);
}

// Refuses a size before libjpeg allocates for it.
static Status check_size(j_decompress_ptr info) {
  TRY(image_check_size(info->output_height, info->output_width, info->num_components));
  size_t blocks = 0;
  for (int i = 0; i < info->num_components; i++) {
    blocks += (size_t)info->comp_info[i].width_in_blocks * info->comp_info[i].height_in_blocks;
  }
  // Huffman coding spends at least a bit on each block.
  const bool is_too_short = !info->arith_code && blocks / 8 > info->src->bytes_in_buffer;
  if (is_too_short && !accepts_damage(info->client_data)) {
    return fail_image_too_short("JPEG", info->image_height, info->image_width);
  }
  if (jpeg_has_multiple_scans(info) && !memory_has_room(blocks, sizeof(JBLOCK))) {
    return fail_memory_for("the coefficients of a progressive JPEG image");
  }
  return OK;
}

static Status check_crop(const ImageCrop *crop, int64_t height, int64_t width) {
  if (crop->top >= 0 && crop->height > 0 && crop->height <= height - crop->top && crop->left >= 0 &&
      crop->width > 0 && crop->width <= width - crop->left) {
    return OK;
  }
  return fail(ERROR_ARGUMENT, "The crop is empty, or not inside the image of %lld by %lld pixels.",
              (long long)height, (long long)width);
}

// Adobe's programs store the inks inverted.
static void inks_to_rgb(const uint8_t *inks, bool is_inverted, int64_t count, uint8_t *rgb) {
  const uint8_t flip = is_inverted ? 0 : UINT8_MAX;
  for (int64_t x = 0; x < count; x++, inks += 4) {
    for (int32_t i = 0; i < 3; i++) {
      *rgb++ = (uint8_t)((inks[i] ^ flip) * (inks[3] ^ flip) / UINT8_MAX);
    }
  }
}

// For a file that ends after `count` rows.
static Status blacken_missing_rows(const Decoder *decoder, int64_t count) {
  const JpegOptions *options = &decoder->options->jpeg;
  const Image *image = decoder->image;
  if (!options->may_lack_rows || (float)count / (float)image->height < options->least_fraction) {
    return fail_cut_short();
  }
  const int64_t row_bytes = image->width * image->channels;
  memset(image->u8 + count * row_bytes, 0, (size_t)((image->height - count) * row_bytes));
  return OK;
}

// libjpeg widens a crop to the left, to the edge of a block, so the image is each row's end.
static Status read_rows(Decoder *decoder) {
  struct jpeg_decompress_struct *info = &decoder->info;
  const Image *image = decoder->image;
  const int64_t row_bytes = image->width * image->channels;
  JSAMPROW row;
  TRY_ALLOC(row = ARENA_NEW(decoder->arena, JSAMPLE, info->output_width * 4));
  const uint8_t *wanted = row + (info->output_width - image->width) * info->output_components;
  const bool has_inks = info->out_color_space == JCS_CMYK, is_direct = !has_inks && wanted == row;
  for (int64_t y = 0; y < image->height; y++) {
    JSAMPROW target = image->u8 + y * row_bytes;
    if (jpeg_read_scanlines(info, is_direct ? &target : &row, 1) == 0) {
      return blacken_missing_rows(decoder, y);
    }
    if (has_inks) {
      inks_to_rgb(wanted, info->saw_Adobe_marker, image->width, target);
    } else if (!is_direct) {
      memcpy(target, wanted, (size_t)row_bytes);
    }
  }
  return OK;
}

static Status decode(Decoder *decoder) {
  struct jpeg_decompress_struct *info = &decoder->info;
  const JpegOptions *options = &decoder->options->jpeg;
  const int32_t asked = decoder->options->channels;
  const int32_t channels = asked > 0 ? asked : info->num_components == 1 ? 1 : 3;
  const bool has_inks = info->jpeg_color_space == JCS_CMYK || info->jpeg_color_space == JCS_YCCK;
  info->out_color_space = channels == 1 ? JCS_GRAYSCALE : has_inks ? JCS_CMYK : JCS_RGB;
  info->scale_num = 1;
  info->scale_denom = 1U << options->halvings;
  info->dct_method = options->has_accurate_dct ? JDCT_ISLOW : JDCT_IFAST;
  info->do_fancy_upsampling = !options->repeats_chroma;
  jpeg_calc_output_dimensions(info);
  TRY(check_size(info));

  const ImageCrop whole = {0, 0, info->output_height, info->output_width};
  const ImageCrop *crop = options->crop != NULL ? options->crop : &whole;
  TRY(check_crop(crop, whole.height, whole.width));
  *decoder->image = (Image){crop->height, crop->width, .channels = channels};
  TRY(image_allocate(decoder->arena, decoder->image));
  if (!jpeg_start_decompress(info)) return fail_cut_short();
  JDIMENSION left = (JDIMENSION)crop->left, width = (JDIMENSION)crop->width;
  jpeg_crop_scanline(info, &left, &width);
  jpeg_skip_scanlines(info, (JDIMENSION)crop->top);
  // libjpeg can't go on from a skip that was suspended.
  if (decoder->has_ended && !options->recovers_truncated) return blacken_missing_rows(decoder, 0);
  TRY(read_rows(decoder));
  if (info->output_scanline == info->output_height) jpeg_finish_decompress(info);
  return OK;
}

Status decode_jpeg(Span file, const ImageOptions *options, Arena *arena, Image *image) {
  if (options->channels == 4) return fail(ERROR_ARGUMENT, "A JPEG image has no alpha channel.");
  return guarded(&(Decoder){.options = options, .arena = arena, .image = image}, file, decode);
}
