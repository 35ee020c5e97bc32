# Batch normalization, which in training normalizes by the batch and moves its averages.

keras_batch_normalization <- function(x, layer, axis = -1, momentum = 0.99, epsilon = 1e-3,
                                      center = TRUE, scale = TRUE, fused = NULL,
                                      synchronized = FALSE, renorm = FALSE, renorm_clipping = NULL,
                                      renorm_momentum = 0.99, virtual_batch_size = NULL,
                                      mask = NULL, training = NA) {
  # A frozen layer ignores `training = TRUE`. It follows the batch only once its weights are thawed.
  if (is_layer_frozen(layer) && !isFALSE(training)) training <- if (center || scale) NA else FALSE
  passes <- layer$import$distribution$passes %||% 1
  momentum <- momentum^passes
  # With virtual batches, a built layer's axes count the one that it adds.
  if (!is.null(virtual_batch_size)) axis <- axis - (axis > 0)
  axes <- python_axes(axis, rank_of(x))
  if (renorm || !is.null(virtual_batch_size)) {
    settings <- list(
      momentum = momentum, epsilon = epsilon, group_size = virtual_batch_size,
      renorm = if (renorm) c(as.list(renorm_clipping), momentum = renorm_momentum^passes)
    )
    return(extended_batch_normalization(x, layer, axes, settings, mask, training))
  }
  weight <- batch_norm_weights(layer, x, axes)
  averages <- layer$weights[c("moving_mean", "moving_variance")]
  is_fused <- !isFALSE(fused) && !synchronized && can_fuse(layer, x, axes)
  of_batch <- function() {
    others <- seq_len(rank_of(x))[-axes]
    is_masked <- is_value(mask) && !is_fused
    moments <- if (is_masked) masked_moments(x, others, mask) else moments_along(x, others)
    moments <- lapply(moments, reshape_to, averages[[1]]$shape)
    if (is_fused) moments$tracked_variance <- moments$variance * bessel_factor(x, others)
    moments
  }
  moments <- tracked_moments(averages[[1]], averages[[2]], momentum, of_batch, training)
  standardize(x, lapply(moments, along_axes, x, axes), epsilon, weight("gamma"), weight("beta"))
}

# With several axes or virtual batches, Keras 2 pads the weights' shape with ones.
batch_norm_weights <- function(layer, x, axes) {
  is_plain <- length(axes) == 1 && is.null(layer$settings[["virtual_batch_size"]])
  weights_along(layer, x, axes, if (is_plain) x$shape[[axes]])
}

# Whether Keras 2 gives the work to TensorFlow's fused op, which ignores a mask.
can_fuse <- function(layer, x, axes) {
  rank <- rank_of(x)
  !layer$import$is_keras3 && layer$class != "SyncBatchNormalization" && x$dtype == "float32" &&
    rank %in% 4:5 && length(axes) == 1 && axes %in% c(2, rank)
}

# The fused op's average follows the unbiased variance.
bessel_factor <- function(x, axes) {
  count <- cast_value(as_value(Reduce(`*`, sizes_of(x, axes))), x$dtype)
  count / graph_op("Maximum", count - 1, 1)
}

masked_moments <- function(x, axes, mask) {
  while (rank_of(mask) < rank_of(x)) mask <- add_last_axis(mask)
  total <- function(x) reduce_axes("Sum", choose_where(mask, x, 0), axes, keep = TRUE)
  count <- total(graph_op("OnesLike", x))
  mean <- graph_op("DivNoNan", total(x), count)
  variance <- graph_op("DivNoNan", total(graph_op("SquaredDifference", x, mean)), count)
  list(mean = mean, variance = variance)
}

# Renormalization and virtual batches, whose training form does more than take other moments.
extended_batch_normalization <- function(x, layer, axes, settings, mask, training) {
  weight <- batch_norm_weights(layer, x, axes)
  by_averages <- function() {
    averages <- list(mean = weight("moving_mean"), variance = weight("moving_variance"))
    standardize(x, averages, settings$epsilon, weight("gamma"), weight("beta"))
  }
  by_batch <- function() {
    size <- settings$group_size
    if (is.null(size)) {
      return(normalize_groups(x, layer, axes, NULL, settings, mask))
    }
    # As in Keras, a virtual batch has rows that lie evenly apart.
    grouped <- reshape_to(x, c(size, -1, sizes_of(x)[-1]))
    reshape_to(normalize_groups(grouped, layer, axes + 1, 2, settings, NULL), sizes_of(x))
  }
  if (is.na(training)) {
    graph_if(graph_training(layer$weights$moving_mean), by_batch, by_averages)
  } else if (training) {
    by_batch()
  } else {
    by_averages()
  }
}

# Normalizes each slice of `group_axis`, which may be NULL, by its own moments. The averages follow
# the mean of those.
normalize_groups <- function(x, layer, axes, group_axis, settings, mask) {
  weight <- batch_norm_weights(layer, x, axes)
  others <- seq_len(rank_of(x))[-c(axes, group_axis)]
  moments <- if (is_value(mask)) masked_moments(x, others, mask) else moments_along(x, others)
  seen <- lapply(moments, function(moment) reduce_axes("Mean", moment, group_axis, keep = TRUE))
  follow <- function(role, value, momentum = settings$momentum) {
    weight(role) - (weight(role) - value) * (1 - momentum)
  }
  updates <- list(moving_mean = follow("moving_mean", seen$mean))
  y <- standardize(x, moments, settings$epsilon, NULL, NULL)
  if (is.null(settings$renorm)) {
    updates$moving_variance <- follow("moving_variance", seen$variance)
  } else {
    deviation <- sqrt(seen$variance + settings$epsilon)
    y <- renormalize(y, seen$mean, deviation, weight, settings)
    updates$moving_stddev <- follow("moving_stddev", deviation)
    updates$moving_variance <- graph_op("Relu", updates$moving_stddev^2 - settings$epsilon)
    updates$renorm_mean <- follow("renorm_mean", seen$mean, settings$renorm$momentum)
    updates$renorm_stddev <- follow("renorm_stddev", deviation, settings$renorm$momentum)
  }
  if (!is.null(layer$weights$gamma)) y <- y * weight("gamma")
  if (!is.null(layer$weights$beta)) y <- y + weight("beta")
  for (role in names(updates)) {
    variable <- layer$weights[[role]]
    y <- after_assigning(y, variable, reshape_to(updates[[role]], variable$shape))
  }
  y
}

# Moves `y`, which the batch's `mean` and `deviation` normalized, towards what the averages give.
renormalize <- function(y, mean, deviation, weight, settings) {
  limits <- settings$renorm
  usual <- graph_op("Maximum", weight("renorm_stddev"), sqrt(settings$epsilon))
  ratio <- clip_to(deviation / usual, limits[["rmin"]] %||% 0, limits[["rmax"]] %||% Inf)
  farthest <- limits[["dmax"]] %||% Inf
  shift <- clip_to((mean - weight("renorm_mean")) / usual, -farthest, farthest)
  y * graph_op("StopGradient", ratio) + graph_op("StopGradient", shift)
}

has_batch_normalization <- function(layer) {
  has_averages <- function(x) "moving_mean" %in% c(names(x$weights), weight_roles(x))
  any(vapply(flatten_layers(layer), has_averages, NA))
}
