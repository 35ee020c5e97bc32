# The normalization layers. They use the same ops as TensorFlow, since the planner fuses those.

normalization_kinds <- function() {
  affine <- function(config) {
    is_rms <- isTRUE(config[["rms_scaling"]])
    c(
      if (is_rms || !isFALSE(config[["scale"]])) "gamma",
      if (!is_rms && !isFALSE(config[["center"]])) "beta"
    )
  }
  averages <- function(config) {
    renorm <- c("moving_stddev", "renorm_mean", "renorm_stddev")
    c(affine(config), "moving_mean", "moving_variance", if (isTRUE(config[["renorm"]])) renorm)
  }
  batch <- keras_kind(keras_batch_normalization, averages, "keeps", rounds = "inputs")
  by_example <- function(build) keras_kind(build, affine, "keeps", rounds = NULL)
  adapted <- function(config) if (is.null(config[["mean"]])) c("mean", "variance", "count")
  c(
    kinds_named(c("BatchNormalization", "BatchNormalizationV1", "SyncBatchNormalization"), batch),
    list(
      GroupNormalization = by_example(keras_group_normalization),
      LayerNormalization = by_example(keras_layer_normalization),
      Normalization = keras_kind(keras_normalization, adapted, "own"),
      RMSNormalization = keras_kind(
        keras_rms_normalization, function(config) "scale", rounds = c("inputs", "weights")
      ),
      SpectralNormalization = keras_kind(
        keras_spectral_normalization, function(config) "vector_u", "own", TRUE,
        children = function(layer) inner_layer(layer, "layer"), rounds = "inputs"
      ),
      UnitNormalization = keras_kind(keras_unit_normalization, masks = "keeps")
    )
  )
}

moments_along <- function(x, axes) {
  mean <- reduce_axes("Mean", x, axes, keep = TRUE)
  list(
    mean = mean,
    variance = reduce_axes("Mean", graph_op("SquaredDifference", x, mean), axes, keep = TRUE)
  )
}

# `gamma` and `beta` may be NULL.
standardize <- function(x, moments, epsilon, gamma, beta) {
  factor <- graph_op("Rsqrt", moments$variance + epsilon)
  if (!is.null(gamma)) factor <- factor * gamma
  x * factor + if (is.null(beta)) -moments$mean * factor else beta - moments$mean * factor
}

# Gives a function from a role to that weight, which is stored with `shape`, reshaped to broadcast
# along `axes` of `x`.
weights_along <- function(layer, x, axes, shape) {
  function(role) along_axes(layer_weight(layer, role, shape), x, axes)
}

# The shape of a weight that has a size for each of `axis`. If those are out of order, some versions
# of Keras sort them and others do not, so any sizes fit.
shape_on_axes <- function(x, axis) {
  axes <- python_axes(axis, rank_of(x))
  if (is.unsorted(axes) || is.unsorted(axis)) rep(NA, length(axes)) else x$shape[axes]
}

keras_layer_normalization <- function(x, layer, axis = -1, epsilon = 1e-3, center = TRUE,
                                      scale = TRUE, rms_scaling = FALSE) {
  if (!layer$import$is_keras3) x <- round_for_layer(x, layer)
  axes <- sort(python_axes(axis, rank_of(x)))
  weight <- weights_along(layer, x, axes, shape_on_axes(x, axis))
  moments <- moments_along(x, axes)
  if (rms_scaling) {
    return(x * graph_op("Rsqrt", moments$variance + epsilon) * weight("gamma"))
  }
  # Keras 2's fused form applies the weights afterwards, in the half dtype.
  are_last <- all(axes > rank_of(x) - length(axes))
  is_fused <- !layer$import$is_keras3 && epsilon >= 1.001e-5 && are_last
  if (is.null(layer$half_dtype) || !is_fused) {
    return(standardize(x, moments, epsilon, weight("gamma"), weight("beta")))
  }
  round <- function(x) round_for_layer(x, layer)
  y <- round(standardize(x, moments, epsilon, NULL, NULL))
  if (scale) y <- round(y * round(weight("gamma")))
  if (center) y + round(weight("beta")) else y
}

keras_rms_normalization <- function(x, layer, axis = -1, epsilon = 1e-6) {
  mean_square <- reduce_axes("Mean", x^2, python_axes(axis, rank_of(x)), keep = TRUE)
  scale <- layer_weight(layer, "scale", shape_on_axes(x, axis))
  x * graph_op("Rsqrt", mean_square + epsilon) * scale
}

keras_unit_normalization <- function(x, layer, axis = -1) {
  l2_normalize(x, python_axes(axis, rank_of(x)), if (layer$import$is_keras3) 1e-24 else 1e-12)
}

keras_group_normalization <- function(x, layer, groups = 32, axis = -1, epsilon = 1e-3,
                                      center = TRUE, scale = TRUE, mask = NULL) {
  if (!layer$import$is_keras3) x <- round_for_layer(x, layer)
  axis <- python_axes(axis, rank_of(x))
  sizes <- sizes_of(x)
  if (groups == -1) groups <- sizes[[axis]]
  split_sizes <- append(sizes[-axis], c(groups, sizes[[axis]] / groups), after = axis - 1)
  grouped <- reshape_to(x, split_sizes)
  weight <- weights_along(layer, grouped, axis + 0:1, x$shape[[axis]])
  within <- seq_len(rank_of(grouped))[-c(1, axis)]
  moments <- if (is.null(mask) || layer$import$is_keras3) {
    moments_along(grouped, within)
  } else {
    mask <- graph_op("BroadcastTo", mask, sizes_vector(sizes))
    masked_moments(grouped, within, reshape_to(mask, split_sizes))
  }
  reshape_to(standardize(grouped, moments, epsilon, weight("gamma"), weight("beta")), sizes)
}

keras_normalization <- function(x, layer, axis = NULL, mean = NULL, variance = NULL, invert = FALSE,
                                mask = NULL) {
  axes <- sort(python_axes(axis, rank_of(x)))
  statistic <- function(role) {
    value <- layer_weight(layer, role) %||% as_value(nested_array(layer$config[[role]]), x$dtype)
    if (prod(value$shape) == 1) {
      return(reshape_to(value, list()))
    }
    # One that was given may have to be repeated along some of the axes.
    if (isTRUE(prod(value$shape) < prod(x$shape[axes]))) value <- broadcast_to(value, x$shape[axes])
    along_axes(value, x, axes)
  }
  deviation <- graph_op("Maximum", sqrt(statistic("variance")), keras_epsilon)
  y <- if (invert) statistic("mean") + x * deviation else (x - statistic("mean")) / deviation
  with_mask(y, if (layer$import$is_keras3) mask)
}
