// Images and sound from the bytes of their files. Each image op tells the format from the bytes.
#include "lowering/attributes.h"
#include "ops/core/basic.h"
#include "ops/media/decode.h"
#include "tensorflow/translators.h"

static ImageOptions image_options(Translation *t, uint32_t refused_formats) {
  const int64_t channels = attr_int(t, "channels", 0);
  if (channels < 0 || channels == 2 || channels > 4) {
    builder_fail(t->builder, ERROR_ARGUMENT, "`channels` must be 0, 1, 3 or 4.");
  }
  return (ImageOptions){.refused_formats = refused_formats, .channels = (int32_t)channels};
}

static ImageOptions jpeg_options(Translation *t) {
  ImageOptions options = image_options(t, 1U << IMAGE_BMP);
  const int64_t ratio = attr_int(t, "ratio", 1);
  while (options.jpeg.halvings < 3 && 1 << options.jpeg.halvings != ratio) options.jpeg.halvings++;
  if (1 << options.jpeg.halvings != ratio) {
    builder_fail(t->builder, ERROR_ARGUMENT, "`ratio` must be 1, 2, 4 or 8.");
  }
  options.jpeg.repeats_chroma = !attr_bool(t, "fancy_upscaling", true);
  options.jpeg.has_accurate_dct =
      attr_string(t, "dct_method", "").size > 0 &&
      attr_choice(t, "dct_method", "INTEGER_FAST INTEGER_ACCURATE", 0) == 1;
  options.jpeg.recovers_truncated = attr_bool(t, "try_recover_truncated", false);
  options.jpeg.least_fraction = (float)attr_float(t, "acceptable_fraction", 1);
  options.jpeg.may_lack_rows = options.jpeg.least_fraction < 1;
  return options;
}

static void add_image(Translation *t, uint32_t refused_formats) {
  const DType dtype = attr_dtype(t, "dtype", DTYPE_UINT8);
  add_output(t,
             op_decode_image(t->builder, t->inputs[0], image_options(t, refused_formats), dtype));
}

static void translate_image(Translation *t) {
  add_image(t, 0);
}

static void translate_png(Translation *t) {
  add_image(t, 1U << IMAGE_BMP);
}

static void translate_bmp(Translation *t) {
  add_image(t, 1U << IMAGE_JPEG | 1U << IMAGE_PNG);
}

static void translate_jpeg(Translation *t) {
  add_output(t, op_decode_image(t->builder, t->inputs[0], jpeg_options(t), DTYPE_UINT8));
}

static void translate_jpeg_crop(Translation *t) {
  add_output(t, op_decode_jpeg_crop(t->builder, t->inputs[0], t->inputs[1], jpeg_options(t)));
}

static void translate_jpeg_shape(Translation *t) {
  const Value shape = op_jpeg_shape(t->builder, t->inputs[0]);
  add_output(t, op_cast(t->builder, shape, attr_dtype(t, "output_type", DTYPE_INT32)));
}

static void translate_wav(Translation *t) {
  const WavParams params = {attr_int(t, "desired_samples", UNKNOWN),
                            attr_int(t, "desired_channels", UNKNOWN)};
  if (params.frames < UNKNOWN || params.channels < UNKNOWN) {
    builder_fail(t->builder, ERROR_ARGUMENT, "The desired sizes must be -1 or more.");
  }
  Value *results = add_outputs(t, 2);
  if (results != NULL) op_decode_wav(t->builder, t->inputs[0], params, results);
}

#define JPEG ANY_RANK, .outputs = "image:uint8"
// The hint bears only on a GIF, which is refused anyway.
#define IMAGE ANY_RANK, .outputs = "image:dtype=uint8", .hints = "expand_animations"

static const Translator TRANSLATORS[] = {
    {"DecodeImage", translate_image, 1, IMAGE},
    {"DecodePng", translate_png, 1, IMAGE},
    {"DecodeBmp", translate_bmp, 1, IMAGE},
    {"DecodeJpeg", translate_jpeg, 1, JPEG},
    {"DecodeAndCropJpeg", translate_jpeg_crop, 2, JPEG},
    {"ExtractJpegShape", translate_jpeg_shape, 1, ANY_RANK,
     .outputs = "image_shape:output_type=int32"},
    {"DecodeWav", translate_wav, 1, ANY_RANK, .outputs = "audio:float32 sample_rate:int32"},
};

DEFINE_FAMILY(media, TRANSLATORS);
