# Keras 3's operations on images.

image_ops <- function() {
  by_pixel <- function(f) function(x, data_format = NULL) on_images(x, data_format, f)
  list(
    AffineTransform = function(x, transform, interpolation = "bilinear", fill_mode = "constant",
                               fill_value = 0, data_format = NULL) {
      on_images(x, data_format, function(x) {
        transform_projectively(x, transform, interpolation, fill_mode, fill_value)
      })
    },
    CropImages = function(x, top_cropping = NULL, left_cropping = NULL, bottom_cropping = NULL,
                          right_cropping = NULL, target_height = NULL, target_width = NULL,
                          data_format = NULL) {
      on_images(x, data_format, function(x) {
        top <- top_cropping %||% (size_of(x, 2) - target_height - bottom_cropping)
        left <- left_cropping %||% (size_of(x, 3) - target_width - right_cropping)
        height <- target_height %||% (size_of(x, 2) - top - bottom_cropping)
        width <- target_width %||% (size_of(x, 3) - left - right_cropping)
        crop_images(x, list(top, left), list(height, width))
      })
    },
    ExtractPatches = extract_patches,
    GaussianBlur = function(x, kernel_size = c(3, 3), sigma = c(1, 1), data_format = NULL) {
      kernel <- blur_kernel(kernel_size, sigma, x$dtype)
      on_images(x, data_format, function(x) filter_channels(x, kernel))
    },
    HSVToRGB = by_pixel(function(x) graph_op("HSVToRGB", x)),
    MapCoordinates = map_coordinates,
    PadImages = function(x, top_padding = NULL, left_padding = NULL, bottom_padding = NULL,
                         right_padding = NULL, target_height = NULL, target_width = NULL,
                         data_format = NULL) {
      on_images(x, data_format, function(x) {
        top <- top_padding %||% (target_height - bottom_padding - size_of(x, 2))
        left <- left_padding %||% (target_width - right_padding - size_of(x, 3))
        height <- target_height %||% (top + size_of(x, 2) + bottom_padding)
        width <- target_width %||% (left + size_of(x, 3) + right_padding)
        pad_images(x, list(top, left), list(height, width))
      })
    },
    PerspectiveTransform = function(x, start_points, end_points, interpolation = "bilinear",
                                    fill_value = 0, data_format = NULL) {
      transform <- homography_between(end_points, start_points)
      on_images(x, data_format, function(x) {
        transform_projectively(x, transform, interpolation, "constant", fill_value)
      })
    },
    Resize = resize_keeping_dtype,
    RGBToGrayscale = by_pixel(function(x) {
      if (isTRUE(last_size(x) == 1)) x else cast_value(luminance(as_float(x)), x$dtype)
    }),
    RGBToHSV = by_pixel(function(x) graph_op("RGBToHSV", x)),
    ScaleAndTranslate = scale_and_translate,
    SobelEdges = function(x, data_format = NULL) {
      is_first <- has_channels_first(data_format)
      if (is_first) move_axis(sobel_edges(move_axis(x, 2, 4)), 4, 2) else sobel_edges(x)
    },
    SSIM = function(image1, image2, max_val = 1, filter_size = 11, filter_sigma = 1.5, k1 = 0.01,
                    k2 = 0.03, data_format = NULL) {
      images <- lapply(alike(image1, image2), function(x) {
        x <- as_float(x)
        if (has_channels_first(data_format)) move_axes_last(x, rank_of(x) - 2) else x
      })
      y <- structural_similarity(images, max_val, filter_size, filter_sigma, k1, k2)
      cast_value(y, operand_dtype(image1))
    }
  )
}

luminance <- function(x) reduction("Sum")(x * c(0.2989, 0.587, 0.114), -1, TRUE)

# The images come to lie at `starts` in larger ones of those `sizes`.
pad_images <- function(x, starts, sizes) {
  rest <- Map(function(size, start, own) size - start - own, sizes, starts, sizes_of(x, 2:3))
  borders <- lapply(list(starts, rest), function(sides) as_value(as_sizes(c(0, sides, 0))))
  y <- graph_op("Pad", x, graph_op("Pack", borders, axis = 1))
  with_known_sizes(y, c(-1, sizes, sizes_of(x, 4)))
}

resize_keeping_dtype <- function(x, layer, size, interpolation = "bilinear", antialias = FALSE,
                                 crop_to_aspect_ratio = FALSE, pad_to_aspect_ratio = FALSE,
                                 fill_mode = "constant", fill_value = 0, data_format = NULL) {
  y <- on_images(x, data_format, function(x) {
    keras_resizing(
      if (interpolation == "nearest") x else cast_value(x, "float32"), layer, size[[1]], size[[2]],
      interpolation, antialias, crop_to_aspect_ratio, pad_to_aspect_ratio, fill_mode, fill_value
    )
  })
  if (is_float_dtype(x$dtype)) cast_value(y, x$dtype) else cast_saturating(round(y), x$dtype)
}

image_patches <- function(x, sizes, strides, rates, padding) {
  attrs <- list(ksizes = sizes, strides = strides, rates = rates)
  windowed_op("ExtractImagePatches", x, attrs, padding)
}

extract_patches <- function(x, size, strides = NULL, dilation_rate = 1, padding = "valid",
                            data_format = NULL) {
  strides <- strides %||% size
  on_images(x, data_format, rank = max(length(size), 2) + 2, function(x) {
    if (length(size) < 3) {
      return(image_patches(x, size, strides, dilation_rate, lower_ascii(padding)))
    }
    count <- prod(size) * known_size(x, 5)
    picks <- one_hot(count_up_to(count), count, dtype = x$dtype)
    picks <- reshape_to(picks, c(size, last_size(x), count))
    convolve_with(x, picks, strides, lower_ascii(padding), dilation_rate)
  })
}

# `transforms` map each pixel of the result to its source, by eight numbers for each image or all.
transform_projectively <- function(x, transforms, interpolation, fill_mode, fill_value) {
  y <- graph_op(
    "ImageProjectiveTransformV3", x, reshape_to(as_tensor(transforms, "float32"), list(-1, 8)),
    as_sizes(sizes_of(x, 2:3)), fill_value,
    interpolation = upper_ascii(interpolation), fill_mode = upper_ascii(fill_mode)
  )
  with_known_sizes(y, sizes_of(x))
}

# The projective transforms that take four points to four others.
homography_between <- function(from, to) {
  coordinates <- function(points) {
    unstack_along(reshape_to(as_tensor(points, "float32"), list(-1, 4, 2)), axis = 2)
  }
  from <- coordinates(from)
  to <- coordinates(to)
  affine <- c(from, list(full_like(from[[1]], 1)))
  zeros <- rep(list(full_like(from[[1]], 0)), 3)
  equations <- function(terms, target) {
    graph_op("Pack", terms, lapply(from, function(x) -target * x), axis = 2)
  }
  system <- list(equations(c(affine, zeros), to[[1]]), equations(c(zeros, affine), to[[2]]))
  graph_op("MatrixSolve", concat_along(system, 2), add_last_axis(concat_along(to, 2)))
}

gaussian_weights <- function(size, sigma, dtype) {
  offsets <- cast_value(count_up_to(size), dtype) - (as_tensor(size, dtype) - 1) / 2
  weights <- exp(-0.5 * (offsets / sigma)^2)
  weights / sum(weights)
}

# Applies a matrix to each channel, or each of an array of rows by columns by matrices.
filter_channels <- function(x, kernels, padding = "same") {
  kernels <- as_value(kernels, x$dtype)
  kernels <- add_axes(kernels, if (rank_of(kernels) == 2) 3:4 else 3)
  kernels <- broadcast_to(kernels, replace(sizes_of(kernels), 3, sizes_of(x, 4)))
  y <- convolve_separably(x, list(kernels), 1, padding, 1)
  if (padding == "same") with_known_sizes(y, replace(known_or_free(x), 4, -1)) else y
}

# Keras lays its kernel, of `kernel_size[[2]]` rows, into one of `kernel_size[[1]]` rows.
blur_kernel <- function(kernel_size, sigma, dtype) {
  weights <- Map(gaussian_weights, kernel_size, sigma, dtype)
  reshape_to(add_last_axis(weights[[2]]) * weights[[1]], kernel_size)
}

sobel_edges <- function(x) {
  down <- outer(c(-1, 0, 1), c(1, 2, 1))
  padded <- pad_with(x, matrix(c(0L, 1L, 1L, 0L), 4, 2), "reflect")
  edges <- filter_channels(padded, array(c(down, t(down)), c(3, 3, 2)), "valid")
  reshape_to(edges, c(sizes_of(x), 2))
}

structural_similarity <- function(...) {
  maps <- similarity_maps(...)
  reduction("Mean")(maps$brightness * maps$structure, -3:-1)
}

# How alike two images are around each pixel, in `brightness` and in `structure`.
similarity_maps <- function(images, max_val, filter_size, filter_sigma, k1, k2) {
  weights <- gaussian_weights(filter_size, filter_sigma, images[[1]]$dtype)
  window <- add_last_axis(weights) * weights
  smooth <- function(x) on_images(x, NULL, function(x) filter_channels(x, window, "valid"))
  means <- lapply(images, smooth)
  product <- means[[1]] * means[[2]]
  squares <- means[[1]]^2 + means[[2]]^2
  floors <- (c(k1, k2) * max_val)^2
  brightness <- (2 * product + floors[[1]]) / (squares + floors[[1]])
  structure <- (2 * (smooth(images[[1]] * images[[2]]) - product) + floors[[2]]) /
    (smooth(images[[1]]^2 + images[[2]]^2) - squares + floors[[2]])
  list(brightness = brightness, structure = structure)
}

map_coordinates <- function(x, coordinates, order, fill_mode = "constant", fill_value = 0) {
  x <- as_tensor(x)
  places <- as_values(unstack_along(as_float(as_tensor(coordinates)), rank_of(x)))
  if (!order %in% 0:1) refuse_argument("order", order)
  unrolled_count(2^rank_of(x), "inputs")
  y <- sample_at(cast_value(x, places[[1]]$dtype), places, order == 1, fill_mode, fill_value)
  cast_value(if (is_float_dtype(x$dtype)) y else round(y), x$dtype)
}

# Reads `x` between its elements. `places` has the positions on each axis after the `batch_dims`.
sample_at <- function(x, places, is_linear, fill_mode, fill_value, batch_dims = 0) {
  clamp <- function(index, size) clip_to(index, 0L, size - 1L)
  fold <- function(gap) {
    function(index, size) {
      index <- abs(index) %% (2L * size)
      choose_where(index < size, index, 2L * size - index - gap)
    }
  }
  move_inside <- chosen(name = "fill_mode", value = fill_mode, list(
    constant = clamp, nearest = clamp, wrap = `%%`, mirror = fold(0L), reflect = fold(1L)
  ))
  read <- function(indices) {
    inside <- Map(move_inside, indices, sizes_of(x, batch_dims + seq_along(places)))
    y <- gather_points(x, graph_op("Pack", inside, axis = -1), batch_dims)
    if (fill_mode != "constant") {
      return(y)
    }
    is_inside <- Reduce(`&`, Map(`==`, inside, indices))
    while (rank_of(is_inside) < rank_of(y)) is_inside <- add_last_axis(is_inside)
    choose_where(is_inside, y, fill_value)
  }
  if (is_linear) {
    blend_corners(lapply(places, grid_neighbours), read)
  } else {
    read(lapply(places, function(place) cast_value(round(place), "int32")))
  }
}

# The weight of a sample at each distance.
resampling_kernel <- function(method) {
  lanczos <- function(radius) {
    function(x) {
      is_central <- x <= 1e-3
      y <- radius * sinpi(x) * sinpi(x / radius) / (pi * choose_where(is_central, 1, x))^2
      choose_where(x > radius, 0, choose_where(is_central, 1, y))
    }
  }
  cubic <- function(x) {
    far <- choose_where(x < 2, ((-0.5 * x + 2.5) * x - 4) * x + 2, 0)
    choose_where(x < 1, (1.5 * x - 2.5) * x^2 + 1, far)
  }
  kernels <- list(
    linear = function(x) greater(1 - x, 0), cubic = cubic,
    lanczos3 = lanczos(3), lanczos5 = lanczos(5)
  )
  chosen(kernels, sub("^(bi|tri)", "", method), "method")
}

scale_and_translate <- function(x, output_shape, scale, translation, spatial_dims, method,
                                antialias = TRUE) {
  kernel <- resampling_kernel(method)
  y <- as_float(x)
  axes <- axis_of(x, spatial_dims)
  for (i in seq_along(axes)) {
    item <- function(vector) get_item(as_tensor(vector, y$dtype), i - 1)
    places <- function(size) cast_value(count_up_to(size), y$dtype)
    size <- size_of(x, axes[[i]])
    step <- 1 / item(scale)
    sources <- (places(output_shape[[axes[[i]]]]) + 0.5) * step - item(translation) * step - 0.5
    distances <- abs(sources - add_last_axis(places(size)))
    weights <- kernel(if (antialias) distances / greater(step, 1) else distances)
    totals <- reduce_axes("Sum", weights, 1)
    is_inside <- sources >= -0.5 & sources <= as_tensor(size, y$dtype) - 0.5
    is_used <- is_inside & abs(totals) > 1000 * 2^-23
    weights <- choose_where(is_used, graph_op("DivNoNan", weights, totals), 0)
    y <- move_axis(tensor_dot(y, weights, list(axes[[i]] - 1, 0)), rank_of(x), axes[[i]])
  }
  if (!is_float_dtype(x$dtype)) y <- clip_to(round(y), as_float(min(x)), as_float(max(x)))
  cast_value(y, x$dtype)
}
