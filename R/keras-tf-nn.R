# TensorFlow's functions of `tf.nn` that are more than one operator.

tf_nn_functions <- function() {
  softmax <- function(op) function(x, axis = -1) softmax_along(x, axis_of(x, axis), op)
  silu <- function(x, beta = NULL) x * graph_op("Sigmoid", if (is.null(beta)) x else beta * x)
  xw_plus_b <- function(x, weights, biases) {
    graph_op("BiasAdd", graph_op("MatMul", x, weights), biases)
  }
  c(
    kinds_named(c("nn.silu", "nn.swish"), silu),
    kinds_named(
      paste0("nn.softmax_cross_entropy_with_logits", c("", "_v2")),
      function(x, logits, axis = -1) softmax_cross_entropy(x, as_tensor(logits), axis)
    ),
    list(
      compat.v1.nn.fused_batch_norm = function(x, scale, offset, mean = double(),
                                               variance = double(), epsilon = 1e-3,
                                               data_format = "NHWC", is_training = TRUE) {
        vectors <- lapply(list(scale, offset, mean, variance), as_tensor, "float32")
        graph_op(
          "FusedBatchNormV3", x, lapply(vectors, ravel),
          epsilon = max(epsilon, 1.001e-5), data_format = data_format, is_training = is_training
        )[1:3]
      },
      nn.batch_normalization = normalize_batch,
      nn.bias_add = function(x, bias, data_format = NULL) {
        bias <- as_tensor(bias, x$dtype)
        plus_bias(x, if (isTRUE(grepl("^NC", data_format))) along_axes(bias, x, 2) else bias)
      },
      nn.crelu = function(x, axis = -1) graph_op("Relu", graph_op("ConcatV2", x, -x, axis)),
      nn.ctc_loss = function(x, logits, label_length, logit_length, logits_time_major = TRUE,
                             blank_index = 0) {
        if (logits_time_major) logits <- swap_axes(logits, 1:2)
        ctc_loss(x, logits, label_length, logit_length, blank_index)
      },
      nn.depth_to_space = rearranging_blocks("DepthToSpace"),
      nn.gelu = keras_gelu,
      nn.isotonic_regression = function(x, decreasing = TRUE, axis = -1) {
        axis <- axis_of(x, axis)
        sign <- if (decreasing) 1 else -1
        x <- sign * as_wide_float(move_axis(x, axis, rank_of(x)))
        fitted <- graph_op("IsotonicRegression", x, output_dtype = x$dtype)
        lapply(list(sign * fitted[[1]], fitted[[2]]), move_axis, rank_of(x), axis)
      },
      nn.log_poisson_loss = function(x, log_input, compute_full_loss = FALSE) {
        x <- as_tensor(x, log_input$dtype)
        loss <- exp(log_input) - log_input * x
        stirling <- function(x) x * log(x) - x + 0.5 * log(2 * pi * x)
        if (compute_full_loss) loss + choose_where(x >= 0 & x <= 1, 0, stirling(x)) else loss
      },
      nn.log_softmax = softmax("LogSoftmax"),
      nn.moments = function(x, axes, shift = NULL, keepdims = FALSE) {
        mean_and_variance(x, axes, keepdims)
      },
      nn.normalize_moments = function(x, mean_ss, variance_ss, shift = 0) {
        sums <- alike(mean_ss, variance_ss, x, shift)
        mean <- sums[[1]] / sums[[3]]
        list(mean + sums[[4]], sums[[2]] / sums[[3]] - mean^2)
      },
      nn.relu_layer = function(x, weights, biases) graph_op("Relu", xw_plus_b(x, weights, biases)),
      nn.sigmoid_cross_entropy_with_logits = function(x, logits) sigmoid_cross_entropy(x, logits),
      nn.softmax = softmax("Softmax"),
      nn.space_to_depth = rearranging_blocks("SpaceToDepth"),
      nn.sparse_softmax_cross_entropy_with_logits = sparse_cross_entropy,
      nn.weighted_cross_entropy_with_logits = function(x, logits, pos_weight) {
        x <- as_tensor(x, logits$dtype)
        (1 - x) * logits + (1 + (pos_weight - 1) * x) * graph_op("Softplus", -logits)
      },
      nn.weighted_moments = function(x, axes, frequency_weights, keepdims = FALSE) {
        weights <- broadcast_to(as_tensor(frequency_weights, x$dtype), sizes_of(x))
        average <- function(y, keep) {
          total <- function(y) reduction("Sum")(y, axes, keep)
          graph_op("DivNoNan", total(weights * y), total(weights))
        }
        list(average(x, keepdims), average((x - average(x, TRUE))^2, keepdims))
      },
      nn.xw_plus_b = xw_plus_b
    )
  )
}

tf_window_functions <- function() {
  pooling <- function(op) {
    function(x, ksize, strides = 1, padding, data_format = NULL) {
      on_windows(x, padding, data_format, fill = -Inf, function(x, padding, part) {
        pool_windows(op, x, part(ksize), part(strides), padding)
      })
    }
  }
  convolution <- function(x, filters, strides = 1, padding = "VALID", data_format = NULL,
                          dilations = 1, use_cudnn_on_gpu = TRUE) {
    operands <- alike(x, filters)
    with_one_batch_axis(operands[[1]], rank_of(operands[[2]]), function(x) {
      on_windows(x, padding, data_format, function(x, padding, part) {
        convolve_with(x, operands[[2]], part(strides), padding, part(dilations))
      })
    })
  }
  separable <- function(x, depthwise_filter, pointwise_filter = NULL, strides, padding,
                        data_format = NULL, dilations = 1) {
    kernels <- Filter(Negate(is.null), list(depthwise_filter, pointwise_filter))
    kernels <- lapply(kernels, as_tensor, x$dtype)
    on_windows(x, padding, data_format, function(x, padding, part) {
      convolve_separably(x, kernels, part(strides), padding, part(dilations))
    })
  }
  depthwise <- function(x, filters, strides, padding, data_format = NULL, dilations = 1) {
    separable(x, filters, NULL, strides, padding, data_format, dilations)
  }
  morphology <- function(is_erosion) {
    function(x, filters, strides, padding, data_format = NULL, dilations = rates, rates = 1,
             kernel = NULL) {
      filters <- as_tensor(kernel %||% filters, x$dtype)
      dilate <- function(x, filters) {
        graph_op(
          "Dilation2D", x, filters, strides = c(strides), rates = c(dilations), padding = padding
        )
      }
      if (is_erosion) -dilate(-x, graph_op("ReverseV2", filters, 0:1)) else dilate(x, filters)
    }
  }
  ranks <- c("", "1d", "2d", "3d")
  c(
    kinds_named(paste0("nn.avg_pool", ranks), pooling("AvgPool")),
    kinds_named(paste0("nn.max_pool", ranks), pooling("MaxPool")),
    kinds_named(c("nn.atrous_conv2d", "nn.convolution", paste0("nn.conv", ranks[-1])), convolution),
    kinds_named(
      paste0("nn.", c("atrous_conv2d", paste0("conv", ranks)), "_transpose"), tf_conv_transpose
    ),
    kinds_named(paste0("nn.depthwise_conv2d", c("", "_native")), depthwise),
    list(
      nn.dilation2d = morphology(FALSE),
      nn.erosion2d = morphology(TRUE),
      nn.pool = function(x, window_shape, pooling_type, strides = 1, padding = "VALID",
                         data_format = NULL, dilations = 1) {
        op <- chosen(c(AVG = "AvgPool", MAX = "MaxPool"), pooling_type)
        if (all(dilations == 1)) {
          return(pooling(op)(x, window_shape, strides, padding, data_format))
        }
        # TensorFlow takes no other padding with dilations.
        if (padding != "VALID") refuse_argument("padding", padding)
        in_layout(x, data_format, function(x) pool_dilated(op, x, window_shape, dilations))
      },
      nn.separable_conv2d = separable
    )
  )
}

# Along one axis after another.
pool_dilated <- function(op, x, sizes, dilations) {
  for (i in seq_along(sizes)) {
    offsets <- count_up_to(sizes[[i]]) * dilations[[i]]
    starts <- count_up_to(size_of(x, i + 1) - (sizes[[i]] - 1) * dilations[[i]])
    windows <- graph_op("GatherV2", x, add_last_axis(starts) + offsets, i)
    x <- reduce_axes(if (op == "MaxPool") "Max" else "Mean", windows, i + 2)
  }
  x
}

# TensorFlow takes one size for all spatial axes, one for each, or one for every axis of `x`.
spatial_part <- function(sizes, x, data_format) {
  if (length(sizes) < rank_of(x)) {
    return(c(sizes))
  }
  others <- c(1, if (has_channels_first(data_format)) 2 else rank_of(x))
  if (any(sizes[others] != 1)) refuse_argument("window", "one that spans the batch or the channels")
  c(sizes[-others])
}

# `f(x, padding, part)` gets the channels last, "valid" or "same", and spatial_part() for this `x`.
on_windows <- function(x, padding, data_format, f, fill = 0) {
  part <- function(sizes) spatial_part(sizes, x, data_format)
  if (!is.character(padding)) {
    x <- pad_with(x, padding, value = fill)
    padding <- "valid"
  }
  in_layout(x, data_format, function(x) f(x, lower_ascii(padding), part))
}

tf_conv_transpose <- function(x, filters, output_shape, strides = 1, padding = "SAME",
                              data_format = NULL, dilations = 1) {
  if (!is.character(padding)) refuse_argument("padding", padding)
  sizes <- size_items(output_shape)
  if (has_channels_first(data_format)) sizes <- c(sizes[-2], sizes[2])
  on_windows(x, padding, data_format, function(x, padding, part) {
    sizes[[1]] <- size_of(x, 1)
    spread_windows(x, as_tensor(filters, x$dtype), sizes, part(strides), padding, part(dilations))
  })
}
