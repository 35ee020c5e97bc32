# Augmentations that change the levels and colours of pixels. See keras-augmentation.R.

draw_brightness <- function(x, factor, value_range = byte_range) {
  value_range <- sort(value_range)
  change <- draw_per_image(x, factor_range(factor)) * diff(value_range)
  function(x) clip_to_range(x + change, value_range)
}

# The two factors say how far below and above 1 the gain may be. Keras 2 draws one for the batch.
draw_contrast <- function(x, layer, factor, value_range = byte_range) {
  gain <- if (layer$import$is_keras3) {
    draw_per_image(x, 1 + c(-1, 1) * factor_range(factor, 0))
  } else {
    draw_uniform(list(), x$dtype, 1 + c(-1, 1) * factor)
  }
  function(x) {
    mean <- reduce_axes("Mean", x, 2:3, keep = TRUE)
    clip_to_range((x - mean) * gain + mean, value_range)
  }
}

# Changes one of the hue, the saturation and the value.
with_hsv_channel <- function(x, channel, f) {
  hsv <- split_evenly(graph_op("RGBToHSV", x), 3)
  hsv[[channel]] <- f(hsv[[channel]])
  graph_op("HSVToRGB", concat_along(hsv, 4))
}

draw_hue <- function(x, factor, value_range = byte_range) {
  turn <- draw_signs(x) * draw_per_image(x, factor_range(factor, 0)) * 0.5
  function(x) {
    y <- with_hsv_channel(change_range(x, value_range, 0:1), 1, function(hue) (hue + turn) %% 1)
    change_range(clip_to(y, 0, 1), 0:1, value_range)
  }
}

# Keras clips the saturation itself to `value_range`.
draw_saturation <- function(x, factor, value_range = byte_range) {
  drawn <- draw_per_image(x, factor_range(factor))
  gain <- drawn / (1 - drawn + keras_epsilon)
  function(x) with_hsv_channel(x, 2, function(old) clip_to_range(old * gain, sort(value_range)))
}

draw_color_jitter <- function(x, layer, value_range = byte_range, brightness_factor = NULL,
                              contrast_factor = NULL, saturation_factor = NULL, hue_factor = NULL) {
  changes <- c(
    if (!is.null(brightness_factor)) draw_brightness(x, brightness_factor, value_range),
    if (!is.null(contrast_factor)) draw_contrast(x, layer, contrast_factor, value_range),
    if (!is.null(saturation_factor)) draw_saturation(x, saturation_factor, value_range),
    if (!is.null(hue_factor)) draw_hue(x, hue_factor, value_range)
  )
  function(x) Reduce(function(x, change) change(x), changes, x)
}

gray_levels <- function(x) if (isTRUE(last_size(x) == 1)) x else luminance(x)

draw_grayscale <- function(x, factor = 0.5) {
  chosen <- draw_per_image(x) < factor
  function(x) choose_where(chosen, gray_levels(x), x)
}

draw_degeneration <- function(x, factor, value_range = byte_range) {
  share <- draw_per_image(x, factor_range(factor))
  function(x) clip_to_range(x + share * (gray_levels(x) - x), sort(value_range))
}

draw_inversion <- function(x, factor = 1, value_range = byte_range) {
  chosen <- draw_chosen(x, factor)
  function(x) choose_where(chosen, value_range[[2]] - x, x)
}

# Applies `f` to the images as levels from 0 to 255.
with_byte_levels <- function(x, value_range, f) {
  value_range <- sort(value_range)
  change_range(f(change_range(x, value_range, byte_range)), byte_range, value_range)
}

# `factor` is the number of bits to keep. The top of its range is not drawn.
draw_posterization <- function(x, factor, value_range = byte_range) {
  bits <- floor(draw_per_image(x, factor_range(factor, 1)))
  shift <- cast_value(8 - bits, "uint8")
  function(x) {
    with_byte_levels(x, value_range, function(levels) {
      kept <- graph_op("RightShift", cast_value(levels, "uint8"), shift)
      cast_value(graph_op("LeftShift", kept, shift), x$dtype)
    })
  }
}

# Keras scales only the top of each range to 255.
draw_solarization <- function(x, addition_factor = 0, threshold_factor = 0,
                              value_range = byte_range) {
  addition <- draw_per_image(x, factor_range(addition_factor, 0) * c(1, 255))
  threshold <- draw_per_image(x, factor_range(threshold_factor, 0) * c(1, 255))
  function(x) {
    with_byte_levels(x, value_range, function(levels) {
      levels <- clip_to_range(levels + addition, byte_range)
      choose_where(levels < threshold, levels, 255 - levels)
    })
  }
}

# Nothing is drawn, but Keras equalizes only in training, and by the whole batch's histograms.
draw_equalization <- function(x, value_range = byte_range, bins = 256) {
  # Rounded as in Keras, since whole levels lie on the edges of bins.
  scale <- 255 / abs(diff(value_range))
  offset <- -min(value_range) * scale
  function(x) (equalize_channels(x * scale + offset, bins) - offset) / scale
}

equalize_channels <- function(x, bins) {
  channels <- move_axis(reshape_to(x, list(-1, size_of(x, 4))), 2, 1)
  bin_of <- function(place) cast_value(clip_to(place, 0, bins - 1), "int32")
  counts <- count_indices(bin_of(channels * (bins - 1) / 255), bins, "float64")
  totals <- graph_op("Cumsum", counts, 1)
  all <- reduce_axes("Max", totals, 2, keep = TRUE)
  lowest <- reduce_axes("Min", choose_where(totals > 0, totals, all), 2, keep = TRUE)
  tables <- round((totals - lowest) * 255 / graph_op("Maximum", all - lowest, 1))
  tables <- cast_value(clip_to_range(tables, byte_range), x$dtype)
  equalized <- graph_op("GatherV2", tables, bin_of(channels / 255 * (bins - 1)), 1, batch_dims = 1)
  reshape_to(move_axis(choose_where(lowest == all, channels, equalized), 1, 2), sizes_of(x))
}

# Filters ------------------------------------------------------------------------------------------

draw_sharpness <- function(x, factor, value_range = byte_range) {
  share <- 1 - 2 * draw_per_image(x, factor_range(factor, 0))
  smoothing <- matrix(c(1, 1, 1, 1, 5, 1, 1, 1, 1) / 13, 3)
  function(x) clip_to_range(x + share * (filter_channels(x, smoothing) - x), sort(value_range))
}

draw_blur <- function(x, factor = 1, kernel_size = 3, sigma = 1, value_range = byte_range) {
  sigmas <- split_evenly(draw_uniform(2, x$dtype, factor_range(sigma, 0)) + 1e-6, 2)
  kernel <- blur_kernel(rep_len(kernel_size, 2), sigmas, x$dtype)
  chosen <- draw_chosen(x, factor)
  function(x) clip_to_range(choose_where(chosen, filter_channels(x, kernel), x), value_range)
}
