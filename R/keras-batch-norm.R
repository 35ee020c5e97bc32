# Batch normalization, which in training normalizes by the batch and moves its averages.

keras_batch_normalization <- function(x, layer, axis = -1, momentum = 0.99, epsilon = 1e-3,
                                      center = TRUE, scale = TRUE, fused = NULL,
                                      synchronized = FALSE, mask = NULL, training = NA) {
  axes <- python_axes(axis, rank_of(x))
  weight <- weights_along(layer, x, axes)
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
  # A frozen layer ignores `training = TRUE`. It follows the batch only once its weights are thawed.
  if (is_layer_frozen(layer) && !isFALSE(training)) training <- if (center || scale) NA else FALSE
  momentum <- momentum^(layer$import$distribution$passes %||% 1)
  moments <- tracked_moments(averages[[1]], averages[[2]], momentum, of_batch, training)
  standardize(x, lapply(moments, along_axes, x, axes), epsilon, weight("gamma"), weight("beta"))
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

has_batch_normalization <- function(layer) {
  any(vapply(flatten_layers(layer), function(x) !is.null(x$weights[["moving_mean"]]), NA))
}
