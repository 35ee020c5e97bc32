# SpectralNormalization. Each training step first divides the inner layer's kernel, in place, by an
# estimate of its largest singular value. Prediction uses the kernel as it is.

keras_spectral_normalization <- function(x, layer, power_iterations = 1, training = NA) {
  if (isTRUE(training)) refuse_setting(layer, "training", TRUE, "call argument")
  inner <- layer$children$layer
  if (is.null(inner$kind)) signal_missing(layer$ops[[1]])
  role <- intersect(names(inner$weights), c("kernel", "embeddings", "depthwise_kernel"))[[1]]
  if (is.na(training)) {
    if (power_iterations > max_power_iterations) {
      refuse_setting(layer, "power_iterations", power_iterations)
    }
    variable <- inner$weights[[role]]
    kernel <- read_variable(variable)
    change <- graph_if(
      graph_training(layer$weights$vector_u),
      function() normalize_spectrally(variable, layer, power_iterations) - kernel,
      function() as_value(0, kernel$dtype)
    )
    # As in Keras, the variable gets the gradient at the new kernel, and none through the change.
    changed <- with_known_sizes(kernel + graph_op("StopGradient", change), kernel$shape)
    inner$changed_weights <- stats::setNames(list(changed), role)
    on.exit(inner$changed_weights <- NULL)
  }
  y <- call_wrapped(inner, x, list(), training)[[1]]
  if (layer$import$is_keras3 && y$dtype != x$dtype) cast_value(y, x$dtype) else y
}

# Each iteration adds nodes to the graph.
max_power_iterations <- 100

# The normalized kernel. A run that needs it also stores it, and the new singular vector.
normalize_spectrally <- function(variable, layer, power_iterations) {
  kernel <- read_variable(variable)
  weights <- reshape_to(kernel, c(prod(kernel$shape) / last_size(kernel), last_size(kernel)))
  first <- u <- cast_value(read_variable(layer$weights$vector_u), kernel$dtype)
  unit <- function(x) l2_normalize(x, 1:2, least_squared_norm(layer))
  for (i in seq_len(power_iterations)) {
    image <- times_matrix(unit(graph_op("MatMul", u, weights, transpose_b = TRUE)), weights)
    u <- unit(image)
  }
  is_zero <- all(kernel == 0)
  normalized <- choose_where(is_zero, kernel, kernel / sum(image * u))
  u <- cast_value(choose_where(is_zero, first, u), layer$weights$vector_u$dtype)
  after_assigning(after_assigning(normalized, variable, normalized), layer$weights$vector_u, u)
}
