#include "ops/media/decode.h"

#include "base/counts.h"
#include "base/host.h"
#include "media/wav.h"
#include "ops/array/movement.h"
#include "ops/core/basic.h"
#include "ops/text/spans.h"

// In the units of host_check_interrupt().
enum { WORK_PER_SAMPLE = 10 };

static Status require_file(const Tensor *file) {
  TRY(require_strings(file));
  return require_rank(file, 0, "A file's bytes");
}

// No image or sound is a short text, but the name of its file is.
static Status refuse_name(Span file) {
  enum { LONGEST_NAME = 1024 };
  bool is_text = file.size > 0 && file.size <= LONGEST_NAME;
  for (size_t i = 0; is_text && i < file.size; i++) is_text = file.data[i] >= ' ';
  if (!is_text || !bytes_are_utf8(file)) return OK;
  return fail(ERROR_ARGUMENT,
              "It takes the bytes of a file, not the text `%.*s`.\nRead the file with `readBin()`.",
              BYTES_SHOWN(file));
}

typedef struct {
  ImageOptions options;
  DType dtype;
} ImageParams;

static Status infer_image(const Call *call) {
  const ImageParams *params = call->params;
  const int32_t channels = params->options.channels;
  const DType dtype = params->dtype;
  if (dtype != DTYPE_UINT8 && dtype != DTYPE_UINT16 && dtype != DTYPE_FLOAT32) {
    return fail_dtype(dtype);
  }
  if (call->input_count > 1) TRY(require_integer_vector(&call->inputs[1], 4, "The crop"));
  call->outputs[0] =
      tensor_description(dtype, &SHAPE(UNKNOWN, UNKNOWN, channels > 0 ? channels : UNKNOWN));
  return require_file(&call->inputs[0]);
}

// TensorFlow widens a PNG's byte by repeating it, and another format's by adding a zero byte.
static void store_samples(const Image *image, ImageFormat format, const Tensor *result) {
  const int64_t count = tensor_count(result);
  if (result->dtype == DTYPE_UINT8) {
    memcpy(result->u8, image->u8, (size_t)count);
    return;
  }
  const int32_t widening = format == IMAGE_PNG ? 0x101 : 0x100;
  const float unit = (float)(1.0 / (format == IMAGE_PNG ? UINT16_MAX : UINT8_MAX * widening));
  for (int64_t i = 0; i < count; i++) {
    const uint16_t sample =
        image->has_16_bits ? image->u16[i] : (uint16_t)(image->u8[i] * widening);
    if (result->dtype == DTYPE_UINT16) {
      result->u16[i] = sample;
    } else {
      result->f32[i] = (float)sample * unit;
    }
  }
}

static Status run_image(const Call *call) {
  const Span file = call->inputs[0].strings[0];
  Tensor *result = &call->outputs[0];
  ImageOptions options = ((const ImageParams *)call->params)->options;
  options.keeps_16_bits = result->dtype != DTYPE_UINT8;
  ImageCrop crop;
  TRY(refuse_name(file));
  if (call->input_count > 1) {
    const int64_t *window = call->inputs[1].i64;
    crop = (ImageCrop){window[0], window[1], window[2], window[3]};
    options.jpeg.crop = &crop;
  }
  Image image;
  TRY(image_decode(file, &options, call->scratch, &image));
  result->shape = SHAPE(image.height, image.width, image.channels);
  TRY(tensor_allocate(result));
  store_samples(&image, image_format(file), result);
  return host_check_interrupt(tensor_count(result) * WORK_PER_SAMPLE);
}

static const Op OP_DECODE_IMAGE = {.name = "decode_image",
                                   .infer = infer_image,
                                   .run = run_image,
                                   .allocates = true,
                                   .any_rank = true};

Value op_decode_image(Builder *b, Value file, ImageOptions options, DType dtype) {
  const ImageParams params = {options, dtype};
  return emit(b, &(NodeSpec){.op = &OP_DECODE_IMAGE, PARAMS(params), INPUTS(file)});
}

Value op_decode_jpeg_crop(Builder *b, Value file, Value crop, ImageOptions options) {
  options.refused_formats = 1U << IMAGE_PNG | 1U << IMAGE_BMP;
  const ImageParams params = {options, DTYPE_UINT8};
  crop = op_cast(b, crop, DTYPE_INT64);
  return emit(b, &(NodeSpec){.op = &OP_DECODE_IMAGE, PARAMS(params), INPUTS(file, crop)});
}

static Status infer_jpeg_shape(const Call *call) {
  call->outputs[0] = tensor_description(DTYPE_INT64, &SHAPE(3));
  return require_file(&call->inputs[0]);
}

static Status run_jpeg_shape(const Call *call) {
  Image image;
  TRY(refuse_name(call->inputs[0].strings[0]));
  TRY(jpeg_measure(call->inputs[0].strings[0], &image));
  const int64_t sizes[] = {image.height, image.width, image.channels};
  memcpy(call->outputs[0].i64, sizes, sizeof sizes);
  return OK;
}

static const Op OP_JPEG_SHAPE = {
    .name = "jpeg_shape", .infer = infer_jpeg_shape, .run = run_jpeg_shape, .any_rank = true};

Value op_jpeg_shape(Builder *b, Value file) {
  return emit(b, &(NodeSpec){.op = &OP_JPEG_SHAPE, INPUTS(file)});
}

static Status infer_wav(const Call *call) {
  const WavParams *params = call->params;
  call->outputs[0] = tensor_description(DTYPE_FLOAT32, &SHAPE(params->frames, params->channels));
  call->outputs[1] = tensor_description(DTYPE_INT32, &SCALAR_SHAPE);
  return require_file(&call->inputs[0]);
}

static Status run_wav(const Call *call) {
  const WavParams *params = call->params;
  Sound sound;
  TRY(refuse_name(call->inputs[0].strings[0]));
  TRY(wav_open(call->inputs[0].strings[0], &sound));
  const int64_t frames = params->frames == UNKNOWN ? sound.frames : params->frames;
  const int64_t channels = params->channels == UNKNOWN ? sound.channels : params->channels;
  TRY(tensor_zeros(DTYPE_FLOAT32, &SHAPE(frames, channels), &call->outputs[0]));
  float *next = call->outputs[0].f32;
  for (int64_t frame = 0; frame < smaller(frames, sound.frames); frame++) {
    for (int64_t channel = 0; channel < channels; channel++) {
      *next++ = sound_sample(&sound, frame, smaller(channel, sound.channels - 1));
    }
  }
  return tensor_from(DTYPE_INT32, &SCALAR_SHAPE, &sound.rate, &call->outputs[1]);
}

static const Op OP_DECODE_WAV = {
    .name = "decode_wav", .infer = infer_wav, .run = run_wav, .allocates = true, .any_rank = true};

void op_decode_wav(Builder *b, Value file, WavParams params, Value results[2]) {
  emit_many(b, &(NodeSpec){.op = &OP_DECODE_WAV, PARAMS(params), INPUTS(file)}, results, 2);
}
