# Convolution, in one to three dimensions.

convolution_kinds <- function() {
  # Keras 2 gives these the entries of a plain convolution, which they do not use.
  unused <- "groups"
  depthwise <- and_bias("depthwise_kernel")
  separable <- and_bias("depthwise_kernel", "pointwise_kernel")
  kind <- function(build, weights) keras_kind(build, weights, ignores = unused)
  c(
    kinds_by_rank("Conv%dD", 1:3, keras_kind(keras_conv, and_bias("kernel"))),
    kinds_by_rank("Conv%dDTranspose", 1:3, kind(keras_conv_transpose, and_bias("kernel"))),
    kinds_by_rank("DepthwiseConv%dD", 1:2, kind(keras_separable_conv, depthwise)),
    kinds_by_rank("SeparableConv%dD", 1:2, kind(keras_separable_conv, separable))
  )
}

# Applies a windowed operator to `x`, whose channels are last. `ops` are its forms for two and three
# dimensions; one is two with a height of 1. `sizes` are the attributes with a size for each axis.
windowed_op <- function(ops, x, sizes, padding, kernel = NULL, output_sizes = NULL) {
  check_choice(padding, c("valid", "same"))
  rank <- rank_of(x) - 2
  is_line <- rank == 1
  operands <- list(if (is_line) add_axis(x, 2) else x)
  if (!is.null(kernel)) operands[[2]] <- if (is_line) add_axis(kernel, 1) else kernel
  if (!is.null(output_sizes)) {
    output_sizes <- sizes_vector(append(output_sizes, rep(1, is_line), after = 1))
    operands <- c(list(output_sizes), rev(operands))
  }
  attrs <- lapply(sizes, function(size) c(1, if (is_line) 1, rep_len(size, rank), 1))
  attrs$padding <- upper_ascii(padding)
  y <- do.call(graph_op, c(ops[[max(rank - 1, 1)]], operands, attrs))
  if (is_line) squeeze_axes(y, 2) else y
}

convolve_with <- function(x, kernel, strides = 1, padding = "valid", dilation = 1,
                          ops = c("Conv2D", "Conv3D")) {
  if (identical(padding, "causal")) {
    x <- graph_op("Pad", x, rbind(0, c(dilation * (kernel$shape[[1]] - 1), 0), 0))
    padding <- "valid"
  }
  windowed_op(ops, x, list(strides = strides, dilations = dilation), padding, kernel)
}

convolution_kernel <- function(layer, role, shape) {
  # Theano flips its kernels.
  if (identical(layer$import$backend, "theano")) refuse_setting(layer, "backend", "theano")
  layer_weight(layer, role, shape)
}

# `y` has its channels last. With channels first, Keras 3 adds the bias as keras_add() describes:
# along the width, if that equals the number of filters.
plus_convolution_bias <- function(y, layer, filters, data_format) {
  bias <- layer_weight(layer, "bias", filters)
  width <- y$shape[[rank_of(y) - 1]]
  may_go_by_width <- layer$import$is_keras3 && identical(data_format, "channels_first") &&
    width %in% c(filters, NA)
  if (is.null(bias) || !may_go_by_width) {
    return(plus_bias(y, bias))
  }
  rows <- if (is.na(width)) choose_where(size_of(y, rank_of(y) - 1) == filters, filters, 1L)
  y + reshape_to(bias, list(rows %||% filters, -1))
}

keras_conv <- function(x, layer, filters, kernel_size, strides = 1, padding = "valid",
                       data_format = "channels_last", dilation_rate = 1, groups = 1,
                       activation = "linear", use_bias = TRUE) {
  convolve <- function(x) {
    kernel <- convolution_kernel(layer, "kernel", c(kernel_size, last_size(x) / groups, filters))
    y <- convolve_with(x, kernel, strides, padding, dilation_rate)
    plus_convolution_bias(y, layer, filters, data_format)
  }
  y <- with_one_batch_axis(x, layer$kind$rank, function(x) {
    with_channels_last(x, data_format, convolve)
  })
  activate(y, activation, layer)
}

# Applies `f`, which takes that `rank`. Keras 2's convolutions take any further axes for the batch.
with_one_batch_axis <- function(x, rank, f) {
  if (rank_of(x) <= rank) {
    return(f(x))
  }
  axes <- seq_len(rank_of(x) - rank + 1)
  sizes <- sizes_of(x)
  y <- f(reshape_to(x, c(Reduce(`*`, sizes[axes]), sizes[-axes])))
  reshape_to(y, c(sizes[axes], sizes_of(y)[-1]))
}

# A depthwise convolution is one without `filters`.
keras_separable_conv <- function(x, layer, kernel_size, filters = NULL, strides = 1,
                                 padding = "valid", data_format = "channels_last",
                                 dilation_rate = 1, depth_multiplier = 1, activation = "linear",
                                 use_bias = TRUE) {
  y <- with_channels_last(x, data_format, function(x) {
    shape <- c(kernel_size, last_size(x), depth_multiplier)
    kernel <- convolution_kernel(layer, "depthwise_kernel", shape)
    y <- convolve_with(x, kernel, strides, padding, dilation_rate, "DepthwiseConv2dNative")
    pointwise <- layer_weight(layer, "pointwise_kernel", c(kernel_size^0, last_size(y), filters))
    if (!is.null(pointwise)) y <- convolve_with(y, pointwise)
    plus_convolution_bias(y, layer, last_size(y), data_format)
  })
  activate(y, activation, layer)
}

keras_conv_transpose <- function(x, layer, filters, kernel_size, strides = 1, padding = "valid",
                                 output_padding = NULL, data_format = "channels_last",
                                 dilation_rate = 1, activation = "linear", use_bias = TRUE) {
  y <- with_channels_last(x, data_format, function(x) {
    kernel <- convolution_kernel(layer, "kernel", c(kernel_size, filters, last_size(x)))
    y <- convolve_transposed(x, kernel, strides, padding, output_padding, dilation_rate)
    plus_convolution_bias(y, layer, filters, data_format)
  })
  activate(y, activation, layer)
}

convolve_transposed <- function(x, kernel, strides, padding, output_padding, dilation) {
  axes <- spatial_axes(x)
  span <- (kernel$shape[axes - 1] - 1) * dilation + 1
  # What the last input adds to the length.
  last <- if (padding == "valid") {
    if (is.null(output_padding)) pmax(span, strides) else span + output_padding
  } else {
    if (is.null(output_padding)) strides else span %% 2 + output_padding
  }
  grow <- function(size, stride, last) (size - 1) * stride + last
  filters <- sizes_of(kernel, max(axes))
  sizes <- c(sizes_of(x, 1), Map(grow, sizes_of(x, axes), strides, last), filters)
  spread_windows(x, kernel, sizes, strides, padding, dilation)
}

# The transposed convolution whose result has those `sizes`.
spread_windows <- function(x, kernel, sizes, strides, padding, dilation) {
  ops <- c("Conv2DBackpropInput", "Conv3DBackpropInputV2")
  steps <- list(strides = strides, dilations = dilation)
  with_known_sizes(windowed_op(ops, x, steps, padding, kernel, sizes), sizes)
}
