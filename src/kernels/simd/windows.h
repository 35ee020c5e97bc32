// The loops that treat each channel of a window by itself.
#ifndef THAW_KERNELS_SIMD_WINDOWS_H
#define THAW_KERNELS_SIMD_WINDOWS_H

#include <math.h>

#include "kernels/simd/elementwise.h"
#include "kernels/simd/gemm.h"

typedef enum { WEIGHTED_SUM, PLAIN_SUM, LARGEST } Combination;

typedef struct {
  Combination combination;
  const PixelRun *run;
  int64_t channels;
  const float *input, *kernel;
  float factor;
  const Epilogue *epilogue;
  float *result;
} Sliding;

// A tile's rows are pixels.
INLINE void combine_taps(const Sliding *s, const float *input, int64_t channel, Tile sums,
                         int64_t rows, int64_t vectors, int64_t lanes) {
  const int64_t step = s->run->step * s->channels;
  for (const Tap *tap = s->run->taps; tap < s->run->taps + s->run->tap_count; tap++) {
    const float *x = input + tap->pixel * s->channels;
    if (s->combination == WEIGHTED_SUM) {
      const float *weights = s->kernel + tap->cell * s->channels + channel;
      EACH_SUM(sums[r][v] = multiply_add(load_up_to(x + r * step + v * LANES, lanes),
                                         load_up_to(weights + v * LANES, lanes), sums[r][v]))
    } else if (s->combination == PLAIN_SUM) {
      EACH_SUM(sums[r][v] += load_up_to(x + r * step + v * LANES, lanes))
    } else {
      EACH_SUM(sums[r][v] = maximum(sums[r][v], load_up_to(x + r * step + v * LANES, lanes)))
    }
  }
}

INLINE void window_tile(const Sliding *s, int64_t pixel, int64_t channel, int64_t rows,
                        int64_t vectors, int64_t lanes) {
  Tile sums;
  EACH_SUM(sums[r][v] = splat(s->combination == LARGEST ? -INFINITY : 0))
  combine_taps(s, s->input + pixel * s->run->step * s->channels + channel, channel, sums, rows,
               vectors, lanes);
  if (s->combination == PLAIN_SUM) EACH_SUM(sums[r][v] *= s->factor)
  Epilogue epilogue = *s->epilogue;
  if (epilogue.residual != NULL) epilogue.residual += pixel * s->channels;
  store_tile(&epilogue, channel, s->result + pixel * s->channels, s->channels, sums, rows, vectors,
             lanes);
}

INLINE void window_pixels(const Sliding *s, int64_t pixel, int64_t rows, int64_t vectors) {
  int64_t channel = 0;
  for (; channel + vectors * LANES <= s->channels; channel += vectors * LANES) {
    window_tile(s, pixel, channel, rows, vectors, LANES);
  }
  for (; channel < s->channels; channel += LANES) {
    window_tile(s, pixel, channel, rows, 1, s->channels - channel);
  }
}

INLINE void slide(const Sliding *s) {
  int64_t pixel = 0;
  for (; pixel + 4 <= s->run->count; pixel += 4) window_pixels(s, pixel, 4, 2);
  for (; pixel < s->run->count; pixel++) window_pixels(s, pixel, 1, 4);
}

KERNEL void depthwise_kernel(const PixelRun *run, int64_t channels, const float *input,
                             const float *kernel, const Epilogue *epilogue, float *result) {
  slide(&(Sliding){WEIGHTED_SUM, run, channels, input, kernel, 1, epilogue, result});
  if (epilogue->activation != NULL) epilogue->activation(result, result, run->count * channels);
}

KERNEL void pool_max_kernel(const PixelRun *run, int64_t channels, const float *input,
                            float *result) {
  slide(&(Sliding){LARGEST, run, channels, input, NULL, 1, &(Epilogue){0}, result});
}

KERNEL void pool_sum_kernel(const PixelRun *run, int64_t channels, const float *input, float factor,
                            float *result) {
  slide(&(Sliding){PLAIN_SUM, run, channels, input, NULL, factor, &(Epilogue){0}, result});
}

// The number of the tap that has the first maximum, in each lane.
INLINE Mask winning_taps(const PixelRun *run, int64_t channels, const float *input, int64_t lanes) {
  Floats best = splat(-INFINITY);
  Mask winner = {0};
  for (int32_t tap = 0; tap < run->tap_count; tap++) {
    const Floats next = load_up_to(input + run->taps[tap].pixel * channels, lanes);
    const Mask wins = ~(next <= best) & ~is_nan(best);
    best = choose(wins, next, best);
    winner = (wins & tap) | (~wins & winner);
  }
  return winner;
}

KERNEL void add_at_maxima_kernel(const PixelRun *run, int64_t channels, const float *input,
                                 const float *pooled, float *target) {
  const PixelRun own = *run; // The compiler can tell that no store changes a copy.
  for (int64_t pixel = 0; pixel < own.count; pixel++) {
    for (int64_t channel = 0; channel < channels; channel += LANES) {
      const int64_t at = pixel * own.step * channels + channel, lanes = channels - channel;
      const Mask winner = winning_taps(&own, channels, input + at, lanes);
      const Floats share = load_up_to(pooled + pixel * channels + channel, lanes);
      for (int32_t tap = 0; tap < own.tap_count; tap++) {
        float *sum = target + at + own.taps[tap].pixel * channels;
        store_up_to(sum, load_up_to(sum, lanes) + choose(winner == tap, share, splat(0)), lanes);
      }
    }
  }
}

KERNEL void first_maximum_kernel(const PixelRun *run, int64_t channels, const float *input,
                                 int32_t *winners, int64_t count) {
  for (int64_t i = 0; i < count; i += LANES) {
    const Mask winner = winning_taps(run, channels, input + i, count - i);
    if (count - i >= LANES) {
      memcpy(winners + i, &winner, sizeof winner);
    } else {
      memcpy(winners + i, &winner, (size_t)(count - i) * sizeof *winners);
    }
  }
}

INLINE void rescale_tile(FloatRows x, const float *shift, const Epilogue *epilogue,
                         FloatRows result, int64_t column, int64_t rows, int64_t lanes) {
  const int64_t vectors = 1;
  Tile sums;
  EACH_SUM(sums[r][v] = load_up_to(x.first + r * x.stride + column, lanes))
  if (shift != NULL) EACH_SUM(sums[r][v] += load_up_to(shift + column, lanes))
  store_tile(epilogue, column, result.first, result.stride, sums, rows, vectors, lanes);
}

INLINE void rescale_rows(FloatRows *x, const float *shift, const Epilogue *epilogue,
                         FloatRows *result, int64_t rows, int64_t columns) {
  int64_t column = 0;
  for (; column + LANES <= columns; column += LANES) {
    rescale_tile(*x, shift, epilogue, *result, column, rows, LANES);
  }
  if (column < columns) rescale_tile(*x, shift, epilogue, *result, column, rows, columns - column);
  x->first += rows * x->stride;
  result->first += rows * result->stride;
}

KERNEL void rescale_kernel(FloatRows x, const float *shift, const Epilogue *epilogue,
                           FloatRows result, int64_t rows, int64_t columns) {
  const Epilogue own = *epilogue; // The compiler can tell that no store changes a copy.
  for (; rows >= 4; rows -= 4) rescale_rows(&x, shift, &own, &result, 4, columns);
  for (; rows > 0; rows--) rescale_rows(&x, shift, &own, &result, 1, columns);
}

KERNEL void add_scaled_kernel(FloatRows target, FloatRows x, float factor, int64_t rows,
                              int64_t count) {
  for (int64_t row = 0; row < rows; row++) {
    float *result = target.first + row * target.stride;
    FILL_RESULT(multiply_add(AT(x.first + row * x.stride), splat(factor), AT(result)));
  }
}

KERNEL void add_products_kernel(FloatRows target, FloatRows a, FloatRows b, int64_t rows,
                                int64_t count) {
  for (int64_t row = 0; row < rows; row++) {
    float *result = target.first + row * target.stride;
    FILL_RESULT(
        multiply_add(AT(a.first + row * a.stride), AT(b.first + row * b.stride), AT(result)));
  }
}

#endif
