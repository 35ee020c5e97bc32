# TensorFlow's functions of `tf.signal` that are more than one operator.

tf_signal_functions <- function() {
  by_rank <- function(name, transform) {
    functions <- lapply(1:3, function(rank) {
      function(x, fft_length = NULL) transform(x, fft_length, rank)
    })
    stats::setNames(functions, paste0("signal.", name, c("", "2d", "3d")))
  }
  window <- function(name) {
    function(x, periodic = TRUE, dtype = "float32") raised_cosine(name, x, dtype, periodic)
  }
  shift <- function(direction) {
    function(x, axes = NULL) {
      axes <- reduced_axes(x, axes)
      halves <- lapply(sizes_of(x, axes), function(size) direction * (size %/% 2L))
      graph_op("Roll", x, as_sizes(halves), axes_vector(axes))
    }
  }
  backwards <- function(x) graph_op("ReverseV2", x, axes_vector(rank_of(x)))
  lapped <- function(frames, window_fn, layer) {
    windowed_frames(frames, window_fn, layer, "vorbis_window", unwindowed = sqrt(0.5))
  }
  enclosing_power <- function(size) 2^ceiling(log2(size))
  c(by_rank("rfft", real_fft), by_rank("irfft", inverse_real_fft), list(
    signal.dct = cosine_transform,
    signal.fftshift = shift(1L),
    signal.frame = signal_frames,
    signal.hamming_window = window("hamming"),
    signal.hann_window = window("hann"),
    signal.idct = function(x, type = 2, n = NULL, axis = -1, norm = NULL) {
      cosine_transform(x, c(1, 3, 2, 4)[[type]], n, axis, norm)
    },
    signal.ifftshift = shift(-1L),
    signal.inverse_stft = function(x, frame_length, frame_step,
                                   fft_length = enclosing_power(frame_length), layer,
                                   window_fn = NULL) {
      frames <- inverse_real_fft(x, fft_length)
      frames <- fit_last_axis(frames, frame_length)
      overlap_and_add(windowed_frames(frames, window_fn, layer), frame_step)
    },
    signal.inverse_mdct = function(x, layer, window_fn = NULL, norm = NULL) {
      size <- known_size(x, rank_of(x))
      y <- cosine_transform(x, 4, norm = norm)
      halves <- split_evenly(if (is.null(norm)) y * (0.5 / size) else y, 2)
      quarters <- list(halves[[2]], -backwards(halves[[2]]), -backwards(halves[[1]]), -halves[[1]])
      overlap_and_add(lapped(concat_along(quarters, rank_of(x)), window_fn, layer), size)
    },
    signal.kaiser_bessel_derived_window = function(x, beta = 12, dtype = "float32") {
      totals <- cumsum(kaiser_window(x %/% 2L + 1L, beta, dtype))
      half <- sqrt(slice_axis(totals, 1, stop = -1) / max(totals))
      concat_along(list(half, backwards(half)), 1)
    },
    signal.kaiser_window = kaiser_window,
    signal.mdct = function(x, frame_length, layer, window_fn = NULL, pad_end = FALSE, norm = NULL) {
      frames <- signal_frames(x, frame_length, frame_length %/% 2, pad_end)
      parts <- split_evenly(lapped(frames, window_fn, layer), 4)
      folded <- list(-backwards(parts[[3]]) - parts[[4]], parts[[1]] - backwards(parts[[2]]))
      cosine_transform(concat_along(folded, rank_of(frames)), 4, norm = norm)
    },
    signal.mfccs_from_log_mel_spectrograms = function(x) {
      cosine_transform(x) / sqrt(2 * known_size(x, rank_of(x)))
    },
    signal.overlap_and_add = overlap_and_add,
    signal.stft = function(x, frame_length, frame_step, fft_length = enclosing_power(frame_length),
                           layer, window_fn = NULL, pad_end = FALSE) {
      frames <- signal_frames(x, frame_length, frame_step, pad_end)
      real_fft(windowed_frames(frames, window_fn, layer), fft_length)
    },
    signal.vorbis_window = vorbis_window
  ))
}

# A file names a function at most. Here None is not the default, but no window.
windowed_frames <- function(frames, window_fn, layer, default = "hann_window", unwindowed = 1) {
  if (is.null(window_fn) && "window_fn" %in% names(layer$calls[[1]]$kwargs)) {
    return(frames * unwindowed)
  }
  name <- if (is.list(window_fn)) window_fn[["config"]] else window_fn %||% default
  window <- if (is_string(name) && endsWith(name, "_window")) {
    tensorflow_function(paste0("signal.", name))
  }
  if (is.null(window)) refuse_argument("window_fn", name)
  frames * window(size_of(frames, rank_of(frames)), dtype = frames$dtype)
}

kaiser_window <- function(x, beta = 12, dtype = "float32") {
  middle <- (as_tensor(x, dtype) - 1) / 2
  offsets <- graph_op("DivNoNan", cast_value(count_up_to(x), dtype) - middle, middle)
  heights <- beta * sqrt(graph_op("Relu", 1 - offsets^2))
  scaled <- function(x) graph_op("BesselI0e", as_tensor(x, dtype))
  exp(heights - beta) * scaled(heights) / scaled(beta)
}

vorbis_window <- function(x, dtype = "float32") {
  sinpi(sinpi((cast_value(count_up_to(x), dtype) + 0.5) / as_tensor(x, dtype))^2 / 2)
}

# Pads it with zeros, or cuts it.
fit_last_axis <- function(x, size) {
  slice_axis(pad_to_sizes(x, rank_of(x), size), rank_of(x), 0, size)
}

# The discrete cosine transform of the last axis: the sums of 2 x[i] cos(pi (i + a) (k + b) / span),
# where the `type` says whether a and b are 0 or a half. They are read from a Fourier transform.
cosine_transform <- function(x, type = 2, n = NULL, axis = -1, norm = NULL) {
  if (axis != -1) refuse_argument("axis", axis)
  if (!is.null(n)) x <- fit_last_axis(x, n)
  size <- n %||% known_size(x, rank_of(x))
  span <- size - (type == 1)
  places <- cast_value(count_up_to(size), x$dtype)
  a <- if (type %in% c(2, 4)) 0.5 else 0
  b <- if (type %in% 3:4) 0.5 else 0
  at <- function(places, place, value) choose_where(places == place, as_tensor(value, x$dtype), 1)
  x <- x * at(places + a, 0, if (is.null(norm)) 0.5 else sqrt(0.5))
  if (type == 1) x <- x * at(places, span, 0.5)
  spectrum <- slice_axis(real_fft(x, (2 + 4 * b) * span), rank_of(x), 2 * b, step = 1 + 2 * b)
  spectrum <- slice_axis(spectrum, rank_of(x), stop = size)
  turns <- a * (places + b) / span
  y <- 2 * (real_part(spectrum) * cospi(turns) + imaginary_part(spectrum) * sinpi(turns))
  if (!is.null(norm)) y <- y * at(places + b, 0, sqrt(0.5)) / sqrt(2 * size)
  with_known_sizes(y, replace(known_or_free(x), rank_of(x), size))
}
