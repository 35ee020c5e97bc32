# Keras 3's spectrograms.

audio_kinds <- function() {
  kernels <- function(config) {
    parts <- setdiff(c("real", "imag"), c(imag = "real", real = "imag")[config[["mode"]]])
    paste0(parts, "_kernel")
  }
  # These made the kernels.
  initial <- c("fft_length", "window", "periodic", "scaling")
  list(
    MelSpectrogram = keras_kind(keras_mel_spectrogram),
    STFTSpectrogram = keras_kind(keras_stft_spectrogram, kernels, ignores = initial, rank = 3)
  )
}

# As in Keras, `top_db` counts from the loudest value in the whole batch.
keras_mel_spectrogram <- function(x, layer, fft_length = 2048, sequence_stride = 512,
                                  sequence_length = fft_length, window = NULL,
                                  sampling_rate = 16000, num_mel_bins = 128, min_freq = 20,
                                  max_freq = sampling_rate %/% 2, power_to_db = TRUE, top_db = 80,
                                  mag_exp = 2, min_power = 1e-10, ref_power = 1) {
  frames <- centred_frames(x, fft_length, sequence_stride)
  if (!is.null(window)) {
    weights <- if (is.character(window)) cosine_window(window, sequence_length, layer) else window
    spare <- fft_length - length(weights)
    frames <- frames * array(c(double(spare %/% 2), weights, double(spare - spare %/% 2)))
  }
  complex <- if (x$dtype == "float64") "complex128" else "complex64"
  spectrum <- graph_op("RFFT", frames, array(as.integer(fft_length)), Tcomplex = complex)
  bins <- fft_length %/% 2 + 1
  power <- graph_op("ComplexAbs", spectrum, Tout = x$dtype)^as.double(mag_exp)
  filters <- mel_filters(bins, num_mel_bins, sampling_rate, min_freq, max_freq)
  y <- times_matrix(with_known_sizes(power, c(rep(-1, rank_of(x)), bins)), filters)
  if (power_to_db) {
    y <- 10 * log10(graph_op("Maximum", y, min_power)) - 10 * log10(max(abs(ref_power), min_power))
    y <- graph_op("Maximum", y, max(y) - top_db)
  }
  move_axis(y, rank_of(y), rank_of(y) - 1)
}

# Windows of the last axis, whose ends are reflected so that the first is centred on its start.
centred_frames <- function(x, size, stride) {
  margins <- replace(double(rank_of(x)), rank_of(x), size %/% 2)
  padded <- graph_op("MirrorPad", x, cbind(margins, margins, deparse.level = 0), mode = "REFLECT")
  starts <- graph_op("Range", 0, size_of(padded, rank_of(x)) - size + 1, stride)
  places <- add_last_axis(starts) + graph_op("Range", 0, size, 1)
  graph_op("GatherV2", padded, places, rank_of(x) - 1)
}

# TensorFlow's periodic window, which for an odd size is the symmetric one.
cosine_window <- function(name, size, layer) {
  level <- switch(name, hann = 0.5, hamming = 0.54, refuse_setting(layer, "window", name))
  if (size == 1) 1 else level - (1 - level) * cospi(2 * (seq_len(size) - 1) / (size - size %% 2))
}

# A triangle in each column, evenly spaced on the mel scale. The lowest frequency is left out.
mel_filters <- function(bins, count, sampling_rate, lowest, highest) {
  mel <- function(hertz) 1127 * log1p(hertz / 700)
  heard <- mel(seq(0, sampling_rate / 2, length.out = bins))
  edges <- seq(mel(lowest), mel(highest), length.out = count + 2)
  distances <- abs(outer(heard, edges[seq_len(count) + 1], `-`)) / (edges[[2]] - edges[[1]])
  pmax(1 - distances, 0) * (heard > 0)
}

keras_stft_spectrogram <- function(x, layer, mode = "log", frame_length = 256,
                                   frame_step = frame_length %/% 2, padding = "valid",
                                   expand_dims = FALSE, data_format = "channels_last") {
  if (!padding %in% c("valid", "same")) refuse_setting(layer, "padding", padding)
  is_first <- is_channels_first(data_format)
  # Each channel is a line of an image, so the result is (batch, channel, time, frequency).
  lines <- add_last_axis(if (is_first) x else move_axis(x, 3, 2))
  part <- function(role) {
    kernel <- add_axis(layer_weight(layer, role, c(frame_length, 1, NA)), 1)
    graph_op("Conv2D", lines, kernel, strides = c(1, 1, frame_step, 1), padding = toupper(padding))
  }
  real <- if (mode != "imag") part("real_kernel")
  imaginary <- if (mode != "real") part("imag_kernel")
  power <- function() real^2 + imaginary^2
  magnitude <- function() sqrt(graph_op("Maximum", power(), 1e-7))
  y <- switch(mode,
    real = real,
    imag = imaginary,
    angle = graph_op("Atan2", imaginary, real),
    stft = concat_along(list(real, imaginary), 4),
    psd = power() * array(c(1, rep(2, last_size(real) - 2), 1)),
    magnitude = magnitude(),
    log = log(magnitude()),
    refuse_setting(layer, "mode", mode)
  )
  if (expand_dims) {
    return(if (is_first) y else move_axis(y, 2, 4))
  }
  sizes <- sizes_of(y)
  y <- reshape_to(move_axis(y, 3, 2), list(sizes[[1]], sizes[[3]], sizes[[2]] * sizes[[4]]))
  if (is_first) move_axis(y, 2, 3) else y
}
