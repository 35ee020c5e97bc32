# Keras 3's Fourier transforms. It holds complex numbers as pairs of real and imaginary parts.

signal_ops <- function() {
  from_parts <- function(x) do.call(complex_from, list_items(x))
  to_parts <- function(x) list(real_part(x), imaginary_part(x))
  transform <- function(op) function(x) to_parts(graph_op(op, from_parts(x)))
  list(
    ExtractSequences = function(x, sequence_length, sequence_stride) {
      signal_frames(x, sequence_length, sequence_stride)
    },
    FFT = transform("FFT"),
    FFT2 = transform("FFT2D"),
    IFFT2 = transform("IFFT2D"),
    IRFFT = function(x, fft_length = NULL) inverse_real_fft(from_parts(x), fft_length),
    ISTFT = function(x, sequence_length, sequence_stride, fft_length, length = NULL,
                     window = "hann", center = TRUE) {
      frames <- inverse_real_fft(from_parts(x), fft_length)
      if (!is.null(window)) {
        weights <- centered_window(window, sequence_length, fft_length, frames$dtype)
        frames <- frames * inverse_window(weights, sequence_stride)
      }
      y <- overlap_and_add(frames, sequence_stride)
      start <- if (center) fft_length %/% 2 else 0
      slice_axis(y, rank_of(y), start, if (!is.null(length)) start + length else if (center) -start)
    },
    RFFT = function(x, fft_length = NULL) to_parts(real_fft(x, fft_length)),
    STFT = function(x, sequence_length, sequence_stride, fft_length, window = "hann",
                    center = TRUE) {
      if (center) x <- pad_last_axis(x, fft_length %/% 2, fft_length %/% 2, "reflect")
      frames <- signal_frames(x, fft_length, sequence_stride)
      if (!is.null(window)) {
        frames <- frames * centered_window(window, sequence_length, fft_length, x$dtype)
      }
      to_parts(real_fft(frames, fft_length))
    }
  )
}

pad_last_axis <- function(x, before, after, ...) {
  pad_with(x, c(rep(list(list(0L, 0L)), rank_of(x) - 1), list(list(before, after))), ...)
}

# As `tf.signal.frame()`.
signal_frames <- function(x, frame_length, frame_step, pad_end = FALSE, pad_value = 0, axis = -1) {
  axis <- axis_of(x, axis)
  size <- size_of(x, axis)
  count <- greater((size - if (pad_end) 1L else frame_length) %/% frame_step + 1L, 0L)
  if (pad_end) {
    x <- pad_last_axis(move_axis(x, axis, rank_of(x)), 0L, frame_length, value = pad_value)
    x <- move_axis(x, rank_of(x), axis)
  }
  places <- add_last_axis(count_up_to(count) * frame_step) + count_up_to(frame_length)
  graph_op("GatherV2", x, places, axis - 1)
}

overlap_and_add <- function(frames, frame_step) {
  rank <- rank_of(frames)
  sizes <- sizes_of(frames, rank - 1:0)
  places <- add_last_axis(count_up_to(sizes[[1]]) * frame_step) + count_up_to(sizes[[2]])
  total <- (sizes[[1]] - 1L) * frame_step + sizes[[2]]
  frames <- permute_axes(frames, c(rank - 1:0, seq_len(rank - 2)))
  move_axes_last(graph_op("UnsortedSegmentSum", frames, places, total), 1)
}

# The transform of the last `rank` axes, which are padded or cut to `sizes`.
real_fft <- function(x, sizes = NULL, rank = 1) {
  axes <- rank_of(x) - rank + seq_len(rank)
  sizes <- if (is.null(sizes)) sizes_of(x, axes) else list_items(sizes)
  op <- c("RFFT", "RFFT2D", "RFFT3D")[[rank]]
  graph_op(op, pad_to_sizes(x, axes, sizes), as_sizes(sizes), Tcomplex = complex_dtype(x))
}

inverse_real_fft <- function(x, sizes = NULL, rank = 1) {
  axes <- rank_of(x) - rank + seq_len(rank)
  if (is.null(sizes)) {
    sizes <- sizes_of(x, axes)
    sizes[[rank]] <- 2L * (sizes[[rank]] - 1L)
  }
  sizes <- list_items(sizes)
  bins <- replace(sizes, rank, list(sizes[[rank]] %/% 2L + 1L))
  op <- c("IRFFT", "IRFFT2D", "IRFFT3D")[[rank]]
  graph_op(op, pad_to_sizes(x, axes, bins), as_sizes(sizes), Treal = part_dtype(x))
}

# Adds zeros at the ends of those `axes` that are shorter than `sizes`.
pad_to_sizes <- function(x, axes, sizes) {
  lacking <- Map(function(size, own) greater(size - own, 0L), sizes, sizes_of(x, axes))
  if (!holds_values(lacking) && all(unlist(lacking) == 0)) {
    return(x)
  }
  after <- as_sizes(replace(as.list(integer(rank_of(x))), axes, lacking))
  graph_op("Pad", x, graph_op("Pack", graph_op("ZerosLike", after), after, axis = 1))
}

# As `tf.signal.hann_window()` and `hamming_window()`, in which an odd length is never periodic.
raised_cosine <- function(name, size, dtype = "float32", periodic = TRUE) {
  level <- chosen(c(hann = 0.5, hamming = 0.54), name, "window")
  size <- as_tensor(size, "int32")
  period <- cast_value(size - 1L + if (periodic) 1L - size %% 2L else 0L, dtype)
  angles <- 2 * pi * cast_value(count_up_to(size), dtype) / period
  choose_where(size == 1L, 1, level - (1 - level) * cos(angles))
}

# `window` is a name, or the weights themselves.
centered_window <- function(window, size, fft_length, dtype) {
  if (is.character(window)) window <- raised_cosine(window, size, dtype)
  before <- (fft_length - size) %/% 2
  pad_last_axis(as_tensor(window, dtype), before, fft_length - size - before)
}

# The window with which overlapping frames add up to the signal again.
inverse_window <- function(weights, step) {
  phases <- count_up_to(size_of(weights, 1)) %% step
  weights / graph_op("GatherV2", graph_op("UnsortedSegmentSum", weights^2, phases, step), phases, 0)
}
