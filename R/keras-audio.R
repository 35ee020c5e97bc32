# Keras 3's spectrograms.

audio_kinds <- function() {
  kernels <- function(config) {
    parts <- setdiff(c("real", "imag"), c(imag = "real", real = "imag")[config[["mode"]]])
    paste0(parts, "_kernel")
  }
  # These made the kernels.
  initial <- c("fft_length", "window", "periodic", "scaling")
  new_in_keras3(list(
    MelSpectrogram = keras_kind(keras_mel_spectrogram, rounds = "inputs"),
    STFTSpectrogram = keras_kind(keras_stft_spectrogram, kernels, ignores = initial, rank = 3)
  ))
}

# As in Keras, `top_db` counts from the loudest value in the whole batch.
keras_mel_spectrogram <- function(x, layer, fft_length = 2048, sequence_stride = 512,
                                  sequence_length = fft_length, window = NULL,
                                  sampling_rate = 16000, num_mel_bins = 128, min_freq = 20,
                                  max_freq = sampling_rate %/% 2, power_to_db = TRUE, top_db = 80,
                                  mag_exp = 2, min_power = 1e-10, ref_power = 1) {
  if (is.character(window) && !window %in% c("hann", "hamming")) {
    refuse_setting(layer, "window", window)
  }
  spectrum <- signal_ops()$STFT(x, sequence_length, sequence_stride, fft_length, window)
  power <- spectrum[[1]]^2 + spectrum[[2]]^2
  if (mag_exp != 2) power <- power^(mag_exp / 2)
  bins <- fft_length %/% 2 + 1
  filters <- mel_filters(bins, num_mel_bins, sampling_rate, min_freq, max_freq)
  power <- with_known_sizes(power, c(rep(-1, rank_of(x)), bins))
  y <- times_matrix(power, cast_value(filters, x$dtype))
  if (power_to_db) {
    y <- 10 * log10(graph_op("Maximum", y, min_power)) - 10 * log10(max(abs(ref_power), min_power))
    y <- graph_op("Maximum", y, max(y) - top_db)
  }
  move_axis(y, rank_of(y), rank_of(y) - 1)
}

# A triangle in each column, evenly spaced on the mel scale. The lowest frequency is left out.
mel_filters <- function(bins, count, sampling_rate, lowest, highest) {
  mel <- function(hertz) 1127 * log1p(hertz / 700)
  count_up <- function(count) cast_value(count_up_to(count), "float64")
  heard <- add_last_axis(mel(count_up(bins) * (sampling_rate / 2 / (bins - 1))))
  spacing <- (mel(highest) - mel(lowest)) / (count + 1)
  distances <- abs((heard - mel(lowest)) / spacing - (count_up(count) + 1))
  choose_where(heard > 0, greater(1 - distances, 0), 0)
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
    strides <- c(1, 1, frame_step, 1)
    graph_op("Conv2D", lines, kernel, strides = strides, padding = upper_ascii(padding))
  }
  real <- if (mode != "imag") part("real_kernel")
  imaginary <- if (mode != "real") part("imag_kernel")
  power <- function() real^2 + imaginary^2
  magnitude <- function() sqrt(graph_op("Maximum", power(), keras_epsilon))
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
