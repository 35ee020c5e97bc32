# TensorFlow's functions of `tf.image`. Each takes a batch or one image.

tf_image_functions <- function() {
  flip <- function(axis) function(x) graph_op("ReverseV2", x, array(axis))
  list(
    compat.v1.image.resize_area = one_operator("ResizeArea"),
    compat.v1.image.resize_bicubic = one_operator("ResizeBicubic"),
    compat.v1.image.resize_bilinear = one_operator("ResizeBilinear"),
    compat.v1.image.resize_image_with_pad = function(x, target_height, target_width, method = 0,
                                                     align_corners = FALSE) {
      resize_with_pad(x, list(target_height, target_width), function(x, size) {
        resize_without_half_pixels(x, size, method, align_corners)
      })
    },
    compat.v1.image.resize_images = resize_without_half_pixels,
    compat.v1.image.resize_nearest_neighbor = one_operator("ResizeNearestNeighbor"),
    image.central_crop = function(x, central_fraction) {
      on_images(x, NULL, function(x) {
        sizes <- sizes_of(x, 2:3)
        starts <- lapply(sizes, function(size) {
          size <- as_tensor(size, "float64")
          cast_value((size - size * central_fraction) / 2, "int32")
        })
        kept <- Map(function(size, start) size - 2L * start, sizes, starts)
        crop_images(x, starts, kept)
      })
    },
    image.combined_non_max_suppression = one_operator(
      "CombinedNonMaxSuppression", iou_threshold = 0.5, score_threshold = -Inf
    ),
    image.crop_and_resize = one_operator("CropAndResize", renamed = c(box_indices = "box_ind")),
    image.crop_to_bounding_box = on_box(crop_images),
    image.extract_image_patches = tf_image_patches,
    image.extract_patches = tf_image_patches,
    image.flip_left_right = flip(-2),
    image.flip_up_down = flip(-3),
    image.image_gradients = function(x) {
      lapply(1:2, function(i) pad_to_sizes(differences(x, axis = i), i + 1, sizes_of(x, i + 1)))
    },
    image.non_max_suppression = one_operator(
      "NonMaxSuppressionV3", iou_threshold = 0.5, score_threshold = -Inf
    ),
    image.non_max_suppression_with_scores = function(...) {
      one_operator(
        "NonMaxSuppressionV5", iou_threshold = 0.5, score_threshold = -Inf, soft_nms_sigma = 0
      )(...)[1:2]
    },
    image.pad_to_bounding_box = on_box(pad_images),
    image.per_image_standardization = function(x) {
      x <- cast_value(x, "float32")
      least <- graph_op("Rsqrt", as_tensor(product_of(sizes_of(x, rank_of(x) - 0:2)), "float32"))
      (x - reduction("Mean")(x, -3:-1, TRUE)) / greater(sqrt(variance_along(x, -3:-1, TRUE)), least)
    },
    image.psnr = function(x, b, max_val) {
      images <- lapply(alike(x, b), convert_image, "float32")
      top <- convert_image(as_tensor(max_val, operand_dtype(x)), "float32")
      20 * log10(top) - 10 * log10(reduction("Mean")(graph_op("SquaredDifference", images), -3:-1))
    },
    image.resize = tf_resize,
    image.resize_with_crop_or_pad = function(x, target_height, target_width) {
      on_images(x, NULL, function(x) center_in(x, list(target_height, target_width)))
    },
    image.resize_with_pad = function(x, target_height, target_width, layer, method = "bilinear",
                                     antialias = FALSE) {
      resize_with_pad(x, list(target_height, target_width), function(x, size) {
        tf_resize(x, size, layer, method, antialias = antialias)
      })
    },
    image.rot90 = function(x, k = 1) {
      turn <- function(x, i) swap_axes(flip(-2)(x), rank_of(x) - 2:1)
      Reduce(turn, seq_len(unrolled_count(k %% 4, "k")), x)
    },
    image.sobel_edges = sobel_edges,
    image.ssim = function(x, img2, max_val, filter_size = 11, filter_sigma = 1.5, k1 = 0.01,
                          k2 = 0.03) {
      pair <- as_float_images(x, img2, max_val)
      structural_similarity(pair$images, pair$max_val, filter_size, filter_sigma, k1, k2)
    },
    image.ssim_multiscale = multiscale_similarity,
    image.total_variation = function(x) {
      along <- function(axis) reduction("Sum")(abs(differences(x, axis = axis)), -3:-1)
      along(-3) + along(-2)
    },
    image.transpose = function(x) swap_axes(x, rank_of(x) - 2:1)
  )
}

tf_color_functions <- function() {
  # `f` gets floats from 0 to 1.
  in_floats <- function(x, f) convert_image(f(convert_image(x, "float32")), x$dtype, TRUE)
  adjust <- function(op, x, amount) {
    in_floats(x, function(x) graph_op(op, x, as_tensor(amount, "float32")))
  }
  mixing <- function(...) {
    weights <- matrix(c(...), 3, byrow = TRUE)
    function(x) tensor_dot(x, as_tensor(weights, x$dtype), 1)
  }
  list(
    image.adjust_brightness = function(x, delta) adjust("AddV2", x, delta),
    image.adjust_contrast = function(x, contrast_factor) {
      adjust("AdjustContrastv2", x, contrast_factor)
    },
    image.adjust_gamma = function(x, gamma = 1, gain = 1) in_floats(x, function(x) gain * x^gamma),
    image.adjust_hue = function(x, delta) adjust("AdjustHue", x, delta),
    image.adjust_saturation = function(x, saturation_factor) {
      adjust("AdjustSaturation", x, saturation_factor)
    },
    image.convert_image_dtype = convert_image,
    image.grayscale_to_rgb = function(x) concat_along(list(x, x, x), rank_of(x)),
    image.rgb_to_grayscale = function(x) in_floats(x, luminance),
    image.rgb_to_yiq = mixing(
      0.299, 0.59590059, 0.2115, 0.587, -0.27455667, -0.52273617, 0.114, -0.32134392, 0.31119955
    ),
    image.rgb_to_yuv = mixing(
      0.299, -0.14714119, 0.61497538, 0.587, -0.28886916, -0.51496512, 0.114, 0.43601035,
      -0.10001026
    ),
    image.yiq_to_rgb = mixing(
      1, 1, 1, 0.95598634, -0.27201283, -1.10674021, 0.6208248, -0.64720424, 1.70423049
    ),
    image.yuv_to_rgb = mixing(1, 1, 1, 0, -0.394642334, 2.03206185, 1.13988303, -0.58062185, 0)
  )
}

# An image of integers spans their dtype's range above 0, and one of floats spans 0 to 1.
convert_image <- function(x, dtype, saturate = FALSE) {
  convert <- if (saturate) cast_saturating else cast_value
  from_float <- is_float_dtype(x$dtype)
  if (x$dtype == dtype || from_float && is_float_dtype(dtype)) {
    return(cast_value(x, dtype))
  }
  tops <- c(dtype_range(x$dtype)[[2]], dtype_range(dtype)[[2]])
  if (from_float) {
    convert(x * (tops[[2]] + 0.5), dtype)
  } else if (is_float_dtype(dtype)) {
    cast_value(x, dtype) * (1 / tops[[1]])
  } else if (tops[[1]] > tops[[2]]) {
    convert(x %/% round((tops[[1]] + 1) / (tops[[2]] + 1)), dtype)
  } else {
    convert(x, dtype) * round((tops[[2]] + 1) / (tops[[1]] + 1))
  }
}

as_float_images <- function(x, y, max_val) {
  images <- alike(x, y)
  dtype <- images[[1]]$dtype
  if (!is_float_dtype(dtype)) max_val <- max_val / dtype_range(dtype)[[2]]
  list(images = lapply(images, convert_image, "float32"), max_val = max_val)
}

multiscale_similarity <- function(x, img2, max_val,
                                  power_factors = c(0.0448, 0.2856, 0.3001, 0.2363, 0.1333),
                                  filter_size = 11, filter_sigma = 1.5, k1 = 0.01, k2 = 0.03) {
  pair <- as_float_images(x, img2, max_val)
  halve <- function(x) on_images(x, NULL, function(x) pool_windows("AvgPool", x, 2, 2, "same"))
  count <- unrolled_count(length(power_factors), "power_factors")
  y <- 1
  for (i in seq_len(count)) {
    if (i > 1) pair$images <- lapply(pair$images, halve)
    maps <- similarity_maps(pair$images, pair$max_val, filter_size, filter_sigma, k1, k2)
    map <- if (i < count) maps$structure else maps$brightness * maps$structure
    y <- y * graph_op("Relu", reduction("Mean")(map, -3:-2))^power_factors[[i]]
  }
  reduction("Mean")(y, -1)
}

on_box <- function(f) {
  function(x, offset_height, offset_width, target_height, target_width) {
    starts <- list(offset_height, offset_width)
    on_images(x, NULL, function(x) f(x, starts, list(target_height, target_width)))
  }
}

tf_image_patches <- function(x, sizes, strides, rates, padding) {
  on_windows(x, padding, NULL, function(x, padding, part) {
    image_patches(x, part(sizes), part(strides), part(rates), padding)
  })
}

# Crops or pads each side equally, to `sizes`.
center_in <- function(x, sizes) {
  margins <- function(sign) {
    Map(function(size, own) greater((sign * (size - own)) %/% 2L, 0L), sizes, sizes_of(x, 2:3))
  }
  cropped <- crop_images(x, margins(-1L), Map(lesser, sizes, sizes_of(x, 2:3)))
  pad_images(cropped, margins(1L), sizes)
}

# The height and width to resize to.
fitted_sizes <- function(x, size, preserve_aspect_ratio) {
  sizes <- size_items(size)
  if (!preserve_aspect_ratio) {
    return(sizes)
  }
  own <- lapply(sizes_of(x, 2:3), as_tensor, "float32")
  scale <- do.call(lesser, Map(function(size, own) as_tensor(size, "float32") / own, sizes, own))
  lapply(own, function(own) cast_value(round(scale * own), "int32"))
}

tf_resize <- function(x, size, layer, method = "bilinear", preserve_aspect_ratio = FALSE,
                      antialias = FALSE) {
  on_images(x, NULL, function(x) {
    if (method != "nearest") x <- cast_value(x, "float32")
    resize_images(x, fitted_sizes(x, size, preserve_aspect_ratio), method, layer, antialias)
  })
}

resize_without_half_pixels <- function(x, size, method = 0, align_corners = FALSE,
                                       preserve_aspect_ratio = FALSE) {
  ops <- c(
    bilinear = "ResizeBilinear", nearest = "ResizeNearestNeighbor", bicubic = "ResizeBicubic",
    area = "ResizeArea"
  )
  op <- chosen(c(ops, stats::setNames(ops, 0:3)), as.character(method), "method")
  on_images(x, NULL, function(x) {
    sizes <- fitted_sizes(x, size, preserve_aspect_ratio)
    if (!holds_values(sizes) && isTRUE(all(x$shape[2:3] == unlist(sizes)))) {
      return(x)
    }
    y <- graph_op(op, x, as_sizes(sizes), align_corners = align_corners)
    with_known_sizes(y, c(-1, sizes, sizes_of(x, 4)))
  })
}

# `resize(x, size)` scales the images to fit in the `targets`.
resize_with_pad <- function(x, targets, resize) {
  on_images(x, NULL, function(x) {
    own <- lapply(sizes_of(x, 2:3), as_tensor, "float32")
    wanted <- lapply(targets, as_tensor, "float32")
    exact <- lapply(own, `/`, do.call(greater, Map(`/`, own, wanted)))
    whole <- function(x) greater(cast_value(floor(x), "int32"), 0L)
    y <- resize(x, lapply(exact, whole))
    margins <- Map(function(wanted, exact) whole((wanted - exact) / 2), wanted, exact)
    pad_images(y, margins, targets)
  })
}
