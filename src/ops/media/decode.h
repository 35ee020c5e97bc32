// Images and sound from the bytes of a file, which are a scalar string.
#ifndef THAW_OPS_MEDIA_DECODE_H
#define THAW_OPS_MEDIA_DECODE_H

#include "media/image.h"
#include "ops/core/builder.h"

// (height, width, channels), as uint8, as uint16, or as float32 from 0 to 1. The options'
// `keeps_16_bits` follows from the dtype.
Value op_decode_image(Builder *b, Value file, ImageOptions options, DType dtype);
// A part of a JPEG, as uint8. `crop` holds its top, left, height and width.
Value op_decode_jpeg_crop(Builder *b, Value file, Value crop, ImageOptions options);
// The int64 height, width and channels of a JPEG.
Value op_jpeg_shape(Builder *b, Value file);

// Each is UNKNOWN for as many as the file has.
typedef struct {
  int64_t frames;   // The sound is cut, or padded with silence.
  int64_t channels; // The first are kept, or the last is repeated.
} WavParams;

// Gives float32 (frames, channels), and the int32 sample rate.
void op_decode_wav(Builder *b, Value file, WavParams params, Value results[2]);

#endif
