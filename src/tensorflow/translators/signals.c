// Fourier transforms, and the features that speech models take of sound.
#include "lowering/attributes.h"
#include "ops/array/gather.h"
#include "ops/array/layout.h"
#include "ops/array/shapes.h"
#include "ops/core/basic.h"
#include "ops/core/identity.h"
#include "ops/math/elementwise.h"
#include "ops/math/fourier.h"
#include "ops/math/matmul.h"
#include "ops/math/numbers.h"
#include "ops/math/scan.h"
#include "tensorflow/translators.h"

// Transforms, whose variant is the number of last axes that they work on -------------------------

static Value transform_axis(Builder *b, Value x, int32_t axis, FourierKind kind, int64_t length) {
  return op_swap_axes(b, op_fourier(b, op_swap_axes(b, x, axis, -1), kind, length), axis, -1);
}

static void add_complex_transform(Translation *t, FourierKind kind) {
  Value x = t->inputs[0];
  for (int32_t axis = -t->variant; axis < 0; axis++) {
    x = transform_axis(t->builder, x, axis, kind, UNKNOWN);
  }
  add_output(t, x);
}

static void translate_fft(Translation *t) {
  add_complex_transform(t, FOURIER_FORWARD);
}

static void translate_ifft(Translation *t) {
  add_complex_transform(t, FOURIER_INVERSE);
}

// The length for an axis that counts from the end.
static int64_t fft_length(Translation *t, int32_t axis) {
  const Integers lengths = integers_input(t, 1);
  if (lengths.count == t->variant && lengths.items[lengths.count + axis] >= 0) {
    return lengths.items[lengths.count + axis];
  }
  builder_fail(t->builder, ERROR_ARGUMENT, "`fft_length` must hold %d sizes.", t->variant);
  return 0;
}

static void translate_rfft(Translation *t) {
  Builder *b = t->builder;
  Value x = op_fourier(b, t->inputs[0], FOURIER_FROM_REAL, fft_length(t, -1));
  for (int32_t axis = -t->variant; axis < -1; axis++) {
    x = transform_axis(b, x, axis, FOURIER_FORWARD, fft_length(t, axis));
  }
  add_output(t, op_cast(b, x, attr_dtype(t, "Tcomplex", value_dtype(x))));
}

static void translate_irfft(Translation *t) {
  Builder *b = t->builder;
  Value x = t->inputs[0];
  for (int32_t axis = -t->variant; axis < -1; axis++) {
    x = transform_axis(b, x, axis, FOURIER_INVERSE, fft_length(t, axis));
  }
  x = op_fourier(b, x, FOURIER_TO_REAL, fft_length(t, -1));
  add_output(t, op_cast(b, x, attr_dtype(t, "Treal", value_dtype(x))));
}

// Sound, in float64 ------------------------------------------------------------------------------

static Value count_up(Builder *b, Value count) {
  return op_cast(b, op_iota(b, count), DTYPE_FLOAT64);
}

static Value count_up_to(Builder *b, int64_t count) {
  return count_up(b, op_integer(b, DTYPE_INT64, count));
}

static void translate_spectrogram(Translation *t) {
  Builder *b = t->builder;
  const int64_t width = attr_int(t, "window_size", 0), stride = attr_int(t, "stride", 0);
  if (width < 2 || width > INT32_MAX || stride < 1) {
    builder_fail(b, ERROR_ARGUMENT, "`window_size` must be at least 2, and `stride` at least 1.");
  }
  if (!builder_check(b, require_rank(value_type(t->inputs[0]), 2, "The sound"))) return;
  int64_t length = 1;
  while (length < width) length *= 2;

  const Value room = op_plus(b, op_size_of(b, t->inputs[0], 0), (double)(1 - width));
  const Value starts = op_range(b, op_integer(b, DTYPE_INT64, 0), op_relu(b, room),
                                op_integer(b, DTYPE_INT64, stride));
  const Value offsets = op_iota(b, op_integer(b, DTYPE_INT64, width));
  const Value channels = op_cast(b, op_swap_axes(b, t->inputs[0], 0, 1), DTYPE_FLOAT64);
  const Value positions = op_add(b, op_expand(b, starts, 1), offsets);
  const Value frames = op_gather(b, channels, positions, (Indexing){.axis = 1});

  const Value angles = op_times(b, count_up_to(b, width), PI / (double)width);
  const Value hann = op_square(b, op_unary(b, UNARY_SIN, angles));
  Value spectra = op_abs(b, op_fourier(b, op_multiply(b, frames, hann), FOURIER_FROM_REAL, length));
  if (attr_bool(t, "magnitude_squared", false)) spectra = op_square(b, spectra);
  add_output(t, op_cast(b, spectra, DTYPE_FLOAT32));
}

// Only ratios of mels are used, so their unit is left out.
static const double MEL_BREAK_HERTZ = 700;

// A column for each channel, which weighs the frequencies by a triangle on the mel scale.
static Value mel_filters(Translation *t, int64_t channels) {
  Builder *b = t->builder;
  const double lowest = attr_float(t, "lower_frequency_limit", 20);
  const double highest = attr_float(t, "upper_frequency_limit", 4000);
  if (!(lowest >= 0 && highest > lowest)) {
    return builder_fail(b, ERROR_ARGUMENT, "The frequency limits must ascend from 0 or more.");
  }
  const Value count = op_size_of(b, t->inputs[0], -1);
  const Value last_bin = op_plus(b, op_cast(b, count, DTYPE_FLOAT64), -1);
  const Value rate = op_cast(b, t->inputs[1], DTYPE_FLOAT64);
  const Value is_valid = op_and(b, op_binary_number(b, BINARY_GREATER, rate, 0),
                                op_binary_number(b, BINARY_GREATER, last_bin, 0));
  const Value bin_hertz =
      op_require(b, op_divide(b, op_times(b, rate, 0.5), last_bin), is_valid,
                 "It needs a positive sample rate, and two or more frequencies.");
  const Value bins = op_expand(b, count_up(b, count), 1);
  const Value first = op_divide(b, op_scalar(b, DTYPE_FLOAT64, lowest), bin_hertz);
  const Value is_used = op_greater(b, bins, op_plus(b, first, 0.5));

  const double lowest_mel = log1p(lowest / MEL_BREAK_HERTZ);
  const double spacing = (log1p(highest / MEL_BREAK_HERTZ) - lowest_mel) / ((double)channels + 1);
  const Value hertz = op_multiply(b, bins, bin_hertz);
  const Value mels = op_unary(b, UNARY_LOG1P, op_times(b, hertz, 1 / MEL_BREAK_HERTZ));
  const Value positions = op_plus(b, op_times(b, op_plus(b, mels, -lowest_mel), 1 / spacing), -1);
  const Value distances = op_abs(b, op_subtract(b, positions, count_up_to(b, channels)));
  return op_zero_where_zero(b, is_used, op_relu(b, op_plus(b, op_negate(b, distances), 1)));
}

static Value cosine_basis(Builder *b, int64_t channels, int64_t count) {
  const Value middles = op_expand(b, op_plus(b, count_up_to(b, channels), 0.5), 1);
  const Value angles =
      op_multiply(b, middles, op_times(b, count_up_to(b, count), PI / (double)channels));
  return op_times(b, op_unary(b, UNARY_COS, angles), sqrt(2 / (double)channels));
}

static void translate_mfcc(Translation *t) {
  Builder *b = t->builder;
  const int64_t channels = attr_int(t, "filterbank_channel_count", 40);
  const int64_t count = attr_int(t, "dct_coefficient_count", 13);
  if (count < 1 || count > channels) {
    builder_fail(b, ERROR_ARGUMENT,
                 "The number of coefficients must be from 1 to the number of channels.");
  }
  builder_check(b, require_rank(value_type(t->inputs[0]), 3, "The spectrogram"));
  if (!builder_check(b, require_rank(value_type(t->inputs[1]), 0, "The sample rate"))) return;
  const Value magnitudes = op_sqrt(b, op_cast(b, t->inputs[0], DTYPE_FLOAT64));
  const Value energies = op_matmul(b, magnitudes, mel_filters(t, channels), false, false);
  const Value levels = op_log(b, op_binary_number(b, BINARY_MAXIMUM, energies, 1e-12));
  const Value cepstra = op_matmul(b, levels, cosine_basis(b, channels, count), false, false);
  add_output(t, op_cast(b, cepstra, DTYPE_FLOAT32));
}

#define RFFT(rank) translate_rfft, 2, rank, .outputs = "output:Tcomplex=complex64"
#define IRFFT(rank) translate_irfft, 2, rank, .outputs = "output:Treal=float32"

static const Translator TRANSLATORS[] = {
    {"FFT", translate_fft, 1, .variant = 1},
    {"FFT2D", translate_fft, 1, .variant = 2},
    {"FFT3D", translate_fft, 1, .variant = 3},
    {"IFFT", translate_ifft, 1, .variant = 1},
    {"IFFT2D", translate_ifft, 1, .variant = 2},
    {"IFFT3D", translate_ifft, 1, .variant = 3},
    {"RFFT", RFFT(1)},
    {"RFFT2D", RFFT(2)},
    {"RFFT3D", RFFT(3)},
    {"IRFFT", IRFFT(1)},
    {"IRFFT2D", IRFFT(2)},
    {"IRFFT3D", IRFFT(3)},
    {"AudioSpectrogram", translate_spectrogram, .least_inputs = 1},
    {"Mfcc", translate_mfcc, .least_inputs = 2},
};

DEFINE_FAMILY(signals, TRANSLATORS);
