# Layers that move, repeat, cut or resample their input.

reshaping_kinds <- function() {
  kind <- function(build) keras_kind(build, takes_integers = TRUE)
  c(
    kinds_by_rank("Cropping%dD", 1:3, kind(keras_cropping)),
    kinds_by_rank("ZeroPadding%dD", 1:3, kind(keras_zero_padding)),
    kinds_by_rank("UpSampling%dD", 1:3, kind(keras_up_sampling)),
    list(
      Flatten = kind(keras_flatten),
      Permute = kind(function(x, dims) graph_op("Transpose", x, c(0, dims))),
      RepeatVector = kind(function(x, n) graph_op("Tile", add_axis(x, 2), c(1, n, 1))),
      Reshape = kind(keras_reshape)
    )
  )
}

keras_flatten <- function(x, data_format = "channels_last") {
  if (is_channels_first(data_format) && rank_of(x) > 2) x <- move_axis(x, 2, rank_of(x))
  keras_reshape(x, -1)
}

keras_reshape <- function(x, target_shape) {
  sizes <- as.list(target_shape)
  if (is.null(x$shape)) {
    rows <- graph_op("GatherV2", graph_op("Shape", x), 0, 0)
    return(reshape_to(x, c(rows, replace(sizes, is.na(sizes), -1))))
  }
  free <- which(is.na(target_shape) | target_shape < 0)
  if (length(free) == 1) {
    count <- Reduce(`*`, sizes_of(x, seq_len(rank_of(x))[-1]), 1)
    sizes[[free]] <- count %/% prod(target_shape[-free])
  }
  reshape_to(x, c(sizes_of(x, 1), sizes))
}

# A matrix with a row for each axis of `x`: how much before, and how much after.
border_sizes <- function(x, sizes, data_format) {
  axes <- spatial_axes(x, data_format)
  sizes <- unlist(sizes)
  if (length(sizes) < 2 * length(axes)) sizes <- rep(rep_len(sizes, length(axes)), each = 2)
  borders <- matrix(0L, rank_of(x), 2)
  borders[axes, ] <- matrix(as.integer(sizes), ncol = 2, byrow = TRUE)
  borders
}

keras_zero_padding <- function(x, padding = 1, data_format = "channels_last") {
  graph_op("Pad", x, border_sizes(x, padding, data_format))
}

keras_cropping <- function(x, cropping = if (rank_of(x) == 4) 0 else 1,
                           data_format = "channels_last") {
  borders <- border_sizes(x, cropping, data_format)
  python_index(x, Map(borders[, 1], borders[, 2], f = function(before, after) {
    list(start = before, stop = if (after > 0) -after)
  }))
}

keras_up_sampling <- function(x, layer, size = 2, data_format = "channels_last",
                              interpolation = "nearest") {
  with_channels_last(x, data_format, function(x) {
    axes <- spatial_axes(x)
    size <- rep_len(size, length(axes))
    if (length(axes) != 2) {
      for (i in seq_along(axes)) x <- repeat_along(x, axes[[i]], size[[i]])
      return(x)
    }
    sizes <- Map(`*`, sizes_of(x, axes), size)
    if (interpolation != "bilinear" || has_half_pixel_centers(layer)) {
      return(resize_images(x, sizes, interpolation, layer))
    }
    y <- graph_op("ResizeBilinear", x, sizes_vector(sizes))
    with_known_sizes(cast_value(y, x$dtype), c(-1, sizes, sizes_of(x, 4)))
  })
}

# TensorFlow 1.15 gave bilinear upsampling half-pixel centres. Standalone Keras, which ended at
# version 2.3, never had them.
has_half_pixel_centers <- function(layer) {
  import <- layer$import
  if (identical(import$backend, "theano")) refuse_setting(layer, "backend", "theano")
  if (!is.null(import$half_pixel_centers)) {
    return(import$half_pixel_centers)
  }
  if (!import$version %in% c("2.2.4-tf", "2")) {
    return(!grepl("^2[.]([0-2][.]|3[.][0-9]+$)", import$version))
  }
  # TensorFlow 1.13 to 2.1 all write that version. No input layer had `ragged` before 1.15.
  layers <- flatten_layers(rev(enclosing_layers(layer))[[1]])
  if (any(vapply(layers, function(x) is_input_layer(x) && "ragged" %in% names(x$config), NA))) {
    return(TRUE)
  }
  abort_thaw("unsupported", c(
    "Can't tell how layer {.code {printable(layer$path)}} upsamples.",
    x = "TensorFlow 1.15 changed bilinear upsampling, and the file may be from before or after.",
    i = "Give {.code half_pixel_centers = TRUE} if it is from TensorFlow 1.15 or 2.",
    i = "Give {.code half_pixel_centers = FALSE} if it is from an earlier one."
  ), layer = layer$path, arg = "half_pixel_centers")
}

# As `tf.image.resize()`.
resize_images <- function(x, sizes, interpolation, layer, antialias = FALSE) {
  ops <- c(
    nearest = "ResizeNearestNeighbor", bilinear = "ResizeBilinear", bicubic = "ResizeBicubic"
  )
  kernels <- c(
    if (antialias) c(bilinear = "triangle", bicubic = "keyscubic"),
    stats::setNames(nm = c("lanczos3", "lanczos5", "gaussian", "mitchellcubic"))
  )
  size <- sizes_vector(sizes)
  y <- if (interpolation %in% names(kernels)) {
    scale <- as_float(as_value(size)) / as_float(as_value(sizes_vector(sizes_of(x, 2:3))))
    kernel <- kernels[[interpolation]]
    graph_op(
      "ScaleAndTranslate", x, size, scale, c(0, 0), kernel_type = kernel, antialias = antialias
    )
  } else if (interpolation %in% names(ops)) {
    graph_op(ops[[interpolation]], x, size, half_pixel_centers = TRUE)
  } else if (interpolation == "area") {
    graph_op("ResizeArea", x, size)
  } else {
    refuse_setting(layer, "interpolation", interpolation)
  }
  with_known_sizes(cast_value(y, x$dtype), c(-1, sizes, sizes_of(x, 4)))
}

# `x[key]`. An item of `key` is a size, a slice, "...", or NULL for a new axis.
python_index <- function(x, key) {
  if (!is.list(key) || !is.null(names(key))) key <- list(key)
  bits <- function(test) sum(2^(which(vapply(key, test, NA)) - 1))
  is_index <- function(item) is.numeric(item) || is_value(item)
  lacks <- function(field) function(item) is.list(item) && is.null(item[[field]])
  part <- function(field, of_index, default) {
    sizes_vector(lapply(key, function(item) {
      (if (is_index(item)) of_index(item) else if (is.list(item)) item[[field]]) %||% default
    }))
  }
  graph_op(
    "StridedSlice", x,
    part("start", identity, 0), part("stop", function(i) i + 1, 0), part("step", function(i) 1, 1),
    begin_mask = bits(lacks("start")), end_mask = bits(lacks("stop")),
    ellipsis_mask = bits(is.character), new_axis_mask = bits(is.null),
    shrink_axis_mask = bits(is_index)
  )
}
