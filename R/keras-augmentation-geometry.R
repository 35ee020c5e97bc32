# Augmentations that move pixels. See keras-augmentation.R.

# Keras 3 flips an image along both axes or neither.
draw_flip <- function(x, layer, mode = "horizontal_and_vertical") {
  axes <- switch(mode,
    horizontal = 3, vertical = 2, horizontal_and_vertical = 2:3, refuse_setting(layer, "mode", mode)
  )
  groups <- if (layer$import$is_keras3) list(axes) else as.list(axes)
  flips <- lapply(groups, function(axes) draw_per_image(x) <= 0.5)
  function(x) {
    for (i in seq_along(groups)) {
      x <- choose_where(flips[[i]], graph_op("ReverseV2", x, axes_vector(groups[[i]])), x)
    }
    x
  }
}

# Outside training, Keras 2 crops to the proportions and resizes, and Keras 3 does nothing.
keras_random_crop <- function(x, layer, height, width, data_format = "channels_last",
                              training = NA) {
  sizes <- c(height, width)
  is_keras3 <- layer$import$is_keras3
  with_image_batch(x, layer, data_format, function(x) {
    anywhere <- function() {
      start <- function(all, kept) draw_indices(list(), all - kept + 1)
      crop_images(x, Map(start, sizes_of(x, 2:3), sizes), sizes)
    }
    fitted <- function() if (is_keras3) x else crop_and_resize_to(x, sizes, layer)
    too_small <- if (is_keras3) function() crop_what_fits(x, sizes, layer) else fitted
    cropped <- function() if_sizes(holds_crop(x, sizes + is_keras3), anywhere, too_small)
    when_training(layer, training, cropped, fitted)
  })
}

crop_what_fits <- function(x, target, layer) {
  starts <- centred_starts(x, inscribed_sizes(x, target))
  sizes <- Map(lesser, Map(`-`, sizes_of(x, 2:3), starts), target)
  resize_images(crop_images(x, starts, sizes), as.list(target), "bilinear", layer)
}

# RandomHeight and RandomWidth.
draw_stretch <- function(axis) {
  function(x, layer, factor, interpolation = "bilinear") {
    sizes <- sizes_of(x, 2:3)
    scale <- draw_uniform(list(), "float32", 1 + factor_range(factor))
    sizes[[axis - 1]] <- cast_value(scale * as_float(sizes[[axis - 1]]), "int32")
    function(x) resize_images(x, sizes, lower_ascii(interpolation), layer)
  }
}

# Warps --------------------------------------------------------------------------------------------

check_sampling <- function(layer, fill_mode, interpolation) {
  if (!fill_mode %in% c("constant", "nearest", "reflect", "wrap")) {
    refuse_setting(layer, "fill_mode", fill_mode)
  }
  if (!interpolation %in% c("nearest", "bilinear")) {
    refuse_setting(layer, "interpolation", interpolation)
  }
}

# `transforms` has a row for each image, with the first 8 entries of the matrix that takes a pixel's
# column and row to the place that it is read from.
projective_warp <- function(transforms, layer, fill_mode, interpolation, fill_value) {
  check_sampling(layer, fill_mode, interpolation)
  force(transforms)
  function(x) transform_projectively(x, transforms, interpolation, fill_mode, fill_value)
}

# From the first 6 entries, each a number or a value for each image.
affine_transforms <- function(...) {
  zeros <- graph_op("ZerosLike", Find(is_value, list(...)))
  concat_along(lapply(list(..., 0, 0), function(entry) zeros + entry), 4)
}

image_extent <- function(x, axis) cast_value(size_of(x, axis), x$dtype)

# The linear map with rows (a, b) and (c, d), which leaves the middle of the image in its place.
centred_transforms <- function(x, a, b, c, d) {
  across <- (image_extent(x, 3) - 1) / 2
  down <- (image_extent(x, 2) - 1) / 2
  affine_transforms(a, b, across - across * a - down * b, c, d, down - across * c - down * d)
}

draw_translation <- function(x, layer, height_factor, width_factor, fill_mode = "reflect",
                             interpolation = "bilinear", fill_value = 0) {
  down <- draw_per_image(x, factor_range(height_factor)) * image_extent(x, 2)
  across <- draw_per_image(x, factor_range(width_factor)) * image_extent(x, 3)
  transforms <- affine_transforms(1, 0, -across, 0, 1, -down)
  projective_warp(transforms, layer, fill_mode, interpolation, fill_value)
}

draw_rotation <- function(x, layer, factor, fill_mode = "reflect", interpolation = "bilinear",
                          fill_value = 0) {
  angle <- draw_per_image(x, factor_range(factor) * 2 * pi)
  transforms <- centred_transforms(x, cos(angle), -sin(angle), sin(angle), cos(angle))
  projective_warp(transforms, layer, fill_mode, interpolation, fill_value)
}

draw_zoom <- function(x, layer, height_factor, width_factor = NULL, fill_mode = "reflect",
                      interpolation = "bilinear", fill_value = 0) {
  down <- draw_per_image(x, 1 + factor_range(height_factor))
  across <- if (is.null(width_factor)) down else draw_per_image(x, 1 + factor_range(width_factor))
  transforms <- centred_transforms(x, across, 0, 0, down)
  projective_warp(transforms, layer, fill_mode, interpolation, fill_value)
}

draw_shear <- function(x, layer, x_factor = 0, y_factor = 0, fill_mode = "reflect",
                       interpolation = "bilinear", fill_value = 0) {
  signs <- draw_signs(x)
  slope <- function(factor) signs * draw_per_image(x, factor_range(factor))
  transforms <- affine_transforms(1, slope(x_factor), 0, slope(y_factor), 1, 0)
  projective_warp(transforms, layer, fill_mode, interpolation, fill_value)
}

# Each corner moves by a share of its own coordinates. The transform takes them back.
draw_perspective <- function(x, layer, factor = 1, scale = 1, interpolation = "bilinear",
                             fill_value = 0) {
  extents <- as_float(as_value(sizes_vector(sizes_of(x, 3:2)))) - 1
  corners <- extents * cbind(c(0, 1, 0, 1), c(0, 0, 1, 1))
  shifts <- draw_uniform(list(size_of(x, 1), 4, 2), "float32", c(-0.5, 0.5) * scale)
  moved <- corners + corners * shifts
  transforms <- homography_between(moved, graph_op("ZerosLike", moved) + corners)
  warp <- projective_warp(transforms, layer, "constant", interpolation, fill_value)
  chosen <- draw_chosen(x, factor)
  function(x) choose_where(chosen, warp(x), x)
}

# Keras draws one field of smooth noise for each image, and moves pixels by it along both axes.
draw_elastic <- function(x, layer, factor = 1, scale = 1, interpolation = "bilinear",
                         fill_mode = "reflect", fill_value = 0, value_range = byte_range) {
  check_sampling(layer, fill_mode, interpolation)
  if (max(scale) == 0 || max(factor) == 0) {
    return(identity)
  }
  strength <- draw_uniform(list(), x$dtype, factor_range(scale, 0))
  sigma <- lesser(image_extent(x, 2), image_extent(x, 3)) * (0.05 * strength)
  reach <- greater(image_extent(x, 2), image_extent(x, 3)) * (0.1 * strength)
  noise <- random_values("RandomStandardNormal", c(sizes_of(x, 1:3), 1), x$dtype) * sigma
  weights <- gaussian_weights(6 * cast_value(sigma, "int32") + 1, sigma + 2^-126, x$dtype)
  noise <- filter_channels(noise, reshape_to(weights, c(-1, 1)))
  shifts <- reach * filter_channels(noise, reshape_to(weights, c(1, -1)))
  chosen <- draw_chosen(x, factor)
  function(x) {
    places <- lapply(2:3, function(axis) squeeze_axes(pixel_positions(x, axis) + shifts, 4))
    moved <- sample_at(x, places, interpolation == "bilinear", fill_mode, fill_value, 1)
    clip_to_range(choose_where(chosen, moved, x), value_range)
  }
}
