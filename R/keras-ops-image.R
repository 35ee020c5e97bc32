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
        crop_box(x, top, left, height, target_width %||% (size_of(x, 3) - left - right_cropping))
      })
    },
    ExtractPatches = extract_patches,
    GaussianBlur = blur_images,
    HSVToRGB = by_pixel(function(x) graph_op("HSVToRGB", x)),
    MapCoordinates = map_coordinates,
    PadImages = function(x, top_padding = NULL, left_padding = NULL, bottom_padding = NULL,
                         right_padding = NULL, target_height = NULL, target_width = NULL,
                         data_format = NULL) {
      on_images(x, data_format, function(x) {
        top <- top_padding %||% (target_height - bottom_padding - size_of(x, 2))
        left <- left_padding %||% (target_width - right_padding - size_of(x, 3))
        height <- target_height %||% (top + size_of(x, 2) + bottom_padding)
        pad_box(x, top, left, height, target_width %||% (left + size_of(x, 3) + right_padding))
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

# Applies `f`, which takes a batch with its channels last, to a batch or to one image.
on_images <- function(x, data_format, f, rank = 4) {
  x <- as_tensor(x)
  if (rank_of(x) >= rank) {
    return(in_layout(x, data_format, f))
  }
  squeeze_axes(in_layout(add_axis(x, 1), data_format, f), 1)
}

luminance <- function(x) reduction("Sum")(x * c(0.2989, 0.587, 0.114), -1, TRUE)

crop_box <- function(x, top, left, height, width) {
  y <- slice_block(x, list(0, top, left, 0), list(-1, height, width, -1))
  with_known_sizes(y, c(-1, -1, -1, sizes_of(x, 4)))
}

pad_box <- function(x, top, left, height, width) {
  before <- as_sizes(list(0, top, left, 0))
  after <- as_sizes(list(0, height - top - size_of(x, 2), width - left - size_of(x, 3), 0))
  y <- graph_op("Pad", x, graph_op("Pack", as_value(before), as_value(after), axis = 1))
  with_known_sizes(y, c(-1, list(height, width), sizes_of(x, 4)))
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

gaussian_taps <- function(size, sigma) {
  weights <- exp(-0.5 * ((seq_len(unrolled_count(size)) - (size + 1) / 2) / sigma)^2)
  weights / sum(weights)
}

# Applies each of `kernels`, an array of rows by columns by kernels, to each channel.
apply_filters <- function(x, kernels, padding) {
  sizes <- c(dim(kernels)[1:2], known_size(x, 4), length(kernels) / prod(dim(kernels)[1:2]))
  kernels <- broadcast_to(as_tensor(array(kernels, replace(sizes, 3, 1)), x$dtype), sizes)
  convolve_separably(x, list(kernels), 1, padding, 1)
}

# Keras lays its kernel, of `kernel_size[[2]]` rows, into one of `kernel_size[[1]]` rows.
blur_images <- function(x, kernel_size = c(3, 3), sigma = c(1, 1), data_format = NULL) {
  weights <- do.call(outer, Map(gaussian_taps, kernel_size, sigma))
  kernel <- matrix(weights, kernel_size[[1]], byrow = TRUE)
  on_images(x, data_format, function(x) apply_filters(x, kernel, "same"))
}

sobel_edges <- function(x) {
  down <- outer(c(-1, 0, 1), c(1, 2, 1))
  padded <- pad_with(x, matrix(c(0L, 1L, 1L, 0L), 4, 2), "reflect")
  edges <- apply_filters(padded, array(c(down, t(down)), c(3, 3, 2)), "valid")
  reshape_to(edges, c(sizes_of(x), 2))
}

structural_similarity <- function(images, max_val, filter_size, filter_sigma, k1, k2) {
  weights <- gaussian_taps(filter_size, filter_sigma)
  window <- outer(weights, weights)
  smooth <- function(x) on_images(x, NULL, function(x) apply_filters(x, window, "valid"))
  means <- lapply(images, smooth)
  product <- means[[1]] * means[[2]]
  squares <- means[[1]]^2 + means[[2]]^2
  floors <- (c(k1, k2) * max_val)^2
  brightness <- (2 * product + floors[[1]]) / (squares + floors[[1]])
  structure <- (2 * (smooth(images[[1]] * images[[2]]) - product) + floors[[2]]) /
    (smooth(images[[1]]^2 + images[[2]]^2) - squares + floors[[2]])
  reduction("Mean")(brightness * structure, -3:-1)
}

map_coordinates <- function(x, coordinates, order, fill_mode = "constant", fill_value = 0) {
  x <- as_tensor(x)
  coordinates <- unstack_along(as_float(as_tensor(coordinates)), rank_of(x))
  if (!order %in% 0:1) refuse_argument("order", order)
  clamp <- function(index, size) clip_to(index, 0L, size - 1L)
  fold <- function(gap) {
    function(index, size) {
      index <- abs(index) %% (2L * size)
      choose_where(index < size, index, 2L * size - index - gap)
    }
  }
  inside <- chosen(name = "fill_mode", value = fill_mode, list(
    constant = clamp, nearest = clamp, wrap = `%%`, mirror = fold(0L), reflect = fold(1L)
  ))
  # Interpolates along the axes that are left, at the `indices` of the others.
  sample_at <- function(indices) {
    axis <- length(indices) + 1
    if (axis > rank_of(x)) {
      places <- Map(inside, indices, sizes_of(x))
      y <- graph_op("GatherNd", x, graph_op("Pack", places, axis = -1))
      y <- cast_value(y, coordinates[[1]]$dtype)
      is_inside <- Reduce(`&`, Map(`==`, places, indices))
      return(if (fill_mode == "constant") choose_where(is_inside, y, fill_value) else y)
    }
    at <- function(place) sample_at(c(indices, list(cast_value(place, "int32"))))
    place <- coordinates[[axis]]
    lower <- floor(place)
    share <- place - lower
    if (order == 0) at(round(place)) else at(lower) * (1 - share) + at(lower + 1) * share
  }
  unrolled_count(2^rank_of(x), "inputs")
  y <- sample_at(list())
  cast_value(if (is_float_dtype(x$dtype)) y else round(y), x$dtype)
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
