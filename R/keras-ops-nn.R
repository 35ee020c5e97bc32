# Keras 3's operations for networks: activations, windows, normalization and attention.

activation_ops <- function() {
  named <- c(
    "Celu", "Elu", "Glu", "HardShrink", "HardSigmoid", "HardSilu", "HardTanh", "LeakyRelu",
    "LogSigmoid", "Mish", "Relu", "Relu6", "Selu", "Sigmoid", "Silu", "SoftShrink", "Softplus",
    "Softsign", "SparsePlus", "SparseSigmoid", "Sparsemax", "Squareplus", "TanhShrink", "Threshold"
  )
  softmax <- function(op) function(x, axis = -1) softmax_along(x, reduced_axes(x, axis), op)
  c(
    stats::setNames(keras_activations(is_keras3 = TRUE)[snake_case(named)], named),
    list(
      Gelu = function(x, approximate = TRUE) keras_gelu(x, approximate),
      HardSwish = keras_activations(is_keras3 = TRUE)$hard_swish,
      LogSoftmax = softmax("LogSoftmax"),
      ReLU = keras_relu,
      Softmax = softmax("Softmax")
    )
  )
}

window_ops <- function() {
  # `convolve(x, kernels, ...)` gets its input with the channels last.
  convolution <- function(convolve) {
    function(x, ..., strides = 1, padding = "valid", data_format = NULL, dilation_rate = 1) {
      kernels <- lapply(list(...), as_tensor, x$dtype)
      in_layout(x, data_format, function(x) {
        convolve(x, kernels, strides, lower_ascii(padding), dilation_rate)
      })
    }
  }
  pooling <- function(op) {
    function(x, pool_size, strides = NULL, padding = "valid", data_format = NULL) {
      in_layout(x, data_format, function(x) {
        pool_windows(op, x, pool_size, strides %||% pool_size, lower_ascii(padding))
      })
    }
  }
  adaptive <- function(op) {
    function(x, output_size, data_format = NULL) {
      keras_adaptive_pooling(op)(x, output_size, data_format %||% "channels_last")
    }
  }
  list(
    AdaptiveAveragePool = adaptive("Mean"),
    AdaptiveMaxPool = adaptive("Max"),
    AveragePool = pooling("AvgPool"),
    Conv = convolution(function(x, kernels, ...) convolve_with(x, kernels[[1]], ...)),
    ConvTranspose = function(x, kernel, strides = 1, padding = "valid", output_padding = NULL,
                             data_format = NULL, dilation_rate = 1) {
      in_layout(x, data_format, function(x) {
        kernel <- as_tensor(kernel, x$dtype)
        convolve_transposed(x, kernel, strides, lower_ascii(padding), output_padding, dilation_rate)
      })
    },
    DepthToSpace = rearranging_blocks("DepthToSpace"),
    DepthwiseConv = convolution(convolve_separably),
    Fold = fold_patches,
    MaxPool = pooling("MaxPool"),
    SeparableConv = convolution(convolve_separably),
    SpaceToDepth = rearranging_blocks("SpaceToDepth"),
    Unfold = unfold_patches
  )
}

normalization_ops <- function() {
  list(
    BatchNorm = function(x, mean, variance, offset = NULL, scale = NULL, axis, epsilon = 1e-3) {
      shaped <- function(y) {
        if (is.null(y) || axis == -1) y else along_axes(as_tensor(y, x$dtype), x, axis_of(x, axis))
      }
      normalize_batch(x, shaped(mean), shaped(variance), shaped(offset), shaped(scale), epsilon)
    },
    DotProductAttention = dot_product_attention,
    LayerNorm = normalize_layer,
    Normalize = function(x, axis = -1, order = 2, epsilon = NULL) {
      epsilon <- epsilon %||% keras_epsilon
      if (order == 2) {
        x * lesser(graph_op("Rsqrt", reduction("Sum")(x^2, axis, TRUE)), 1 / epsilon)
      } else {
        x / greater(array_norm(x, order, axis, TRUE), epsilon)
      }
    },
    RMSNorm = function(x, scale = NULL, axis = -1, epsilon = NULL) {
      y <- x * graph_op("Rsqrt", reduction("Mean")(x^2, axis, TRUE) + (epsilon %||% keras_epsilon))
      if (is.null(scale)) y else y * as_tensor(scale, x$dtype)
    }
  )
}

rearranging_blocks <- function(op) {
  function(x, block_size, data_format = NULL) {
    in_layout(x, data_format, function(x) graph_op(op, x, block_size = block_size))
  }
}

pool_windows <- function(op, x, sizes, strides, padding) {
  windowed_op(c(op, paste0(op, "3D")), x, list(ksize = sizes, strides = strides), padding)
}

# `kernels` are a depthwise one, and perhaps a pointwise one.
convolve_separably <- function(x, kernels, strides, padding, dilation) {
  y <- convolve_with(x, kernels[[1]], strides, padding, dilation, "DepthwiseConv2dNative")
  if (length(kernels) > 1) convolve_with(y, kernels[[2]]) else y
}

unfold_patches <- function(x, kernel_size, dilation = 1, padding = 0, stride = 1) {
  kernel_size <- rep_len(kernel_size, 2)
  images <- graph_op("Pad", move_axis(x, 2, 4), matrix(c(0, rep_len(padding, 2), 0), 4, 2))
  patches <- image_patches(images, kernel_size, stride, dilation, "valid")
  count <- product_of(sizes_of(patches, 2:3))
  patches <- reshape_to(patches, c(sizes_of(x, 1), list(count, prod(kernel_size)), sizes_of(x, 2)))
  sizes <- list(size_of(x, 1), size_of(x, 2) * prod(kernel_size), count)
  reshape_to(swap_axes(patches, c(2, 4)), sizes)
}

# Adds each element to the pixel that unfold_patches() takes it from.
fold_patches <- function(x, output_size, kernel_size, dilation = 1, padding = 0, stride = 1) {
  output_size <- rep_len(output_size, 2)
  area <- prod(output_size)
  # Padding takes the number -1, which belongs to no sum.
  pixels <- reshape_to(count_up_to(area) + 1L, as.list(c(1, 1, output_size)))
  ids <- ravel(unfold_patches(pixels, kernel_size, dilation, padding, stride)) - 1L
  channels <- known_size(x, 2) %/% prod(rep_len(kernel_size, 2))
  columns <- t(reshape_to(x, list(size_of(x, 1) * channels, size_of(ids, 1))))
  sums <- graph_op("UnsortedSegmentSum", columns, ids, area)
  reshape_to(t(sums), c(sizes_of(x, 1), channels, output_size))
}

normalize_batch <- function(x, mean, variance, offset = NULL, scale = NULL, variance_epsilon) {
  typed <- function(y) if (!is.null(y)) as_tensor(y, x$dtype)
  moments <- list(mean = typed(mean), variance = typed(variance))
  standardize(x, moments, variance_epsilon, typed(scale), typed(offset))
}

normalize_layer <- function(x, gamma = NULL, beta = NULL, axis = -1, epsilon = NULL,
                            rms_scaling = FALSE) {
  axes <- sort(axis_of(x, axis))
  shaped <- function(y) {
    y <- if (!is.null(y)) as_tensor(y, x$dtype)
    is_shaped <- is.null(y) || rank_of(y) == rank_of(x) || identical(axes, rank_of(x))
    if (is_shaped) y else along_axes(y, x, axes)
  }
  moments <- moments_along(x, axes)
  if (rms_scaling) moments$mean <- 0
  standardize(x, moments, epsilon %||% keras_epsilon, shaped(gamma), if (!rms_scaling) shaped(beta))
}

# On TensorFlow, Keras does not apply `attn_logits_soft_cap`. Its other backends do.
dot_product_attention <- function(query, key, value, bias = NULL, mask = NULL, scale = NULL,
                                  is_causal = FALSE, flash_attention = NULL,
                                  attn_logits_soft_cap = NULL) {
  operands <- promote(list(query, key, value))
  heads <- known_size(operands[[1]], 3)
  by_head <- lapply(operands, function(x) {
    swap_axes(repeat_along(x, 3, heads %/% known_size(x, 3)), 2:3)
  })
  scores <- matrix_product(by_head[[1]], by_head[[2]], adjoint_y = TRUE)
  dtype <- scores$dtype
  scores <- scores * as_tensor(scale %||% (1 / sqrt(known_size(operands[[2]], 4))), dtype)
  if (!is.null(bias)) scores <- scores + as_tensor(bias, dtype)
  allowed <- join_masks(list(
    if (!is.null(mask)) as_bool(mask), if (is_causal) diagonal_numbers(scores) <= 0
  ))
  if (!is.null(allowed)) scores <- choose_where(allowed, scores, -0.7 * 3.38953e38)
  swap_axes(matrix_product(graph_op("Softmax", scores), by_head[[3]]), 2:3)
}
