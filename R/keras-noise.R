# Layers that act only in training.

noise_kinds <- function() {
  kind <- function(build, ...) keras_kind(build, masks = "keeps", rounds = "inputs", ...)
  c(
    kinds_named(
      paste0("SpatialDropout", 1:3, "D"), kind(keras_spatial_dropout, ignores = "noise_shape")
    ),
    list(
      AlphaDropout = kind(keras_alpha_dropout),
      Dropout = kind(keras_dropout, takes_integers = TRUE),
      GaussianDropout = kind(keras_gaussian_dropout),
      GaussianNoise = kind(keras_gaussian_noise)
    )
  )
}

# The engine makes a program for each value of the switch, so the branch not taken costs nothing.
when_training <- function(layer, training, then, otherwise) {
  if (is.na(training)) {
    graph_if(layer$import$phase, then, otherwise)
  } else if (training) {
    then()
  } else {
    otherwise()
  }
}

# `noisy(x)` in training, if there is any `amount` of noise.
with_noise <- function(x, layer, training, amount, noisy) {
  if (amount == 0) x else when_training(layer, training, function() noisy(x), function() x)
}

# NA in `noise_shape` stands for the size of `x`.
random_like <- function(x, op, noise_shape = NULL) {
  if (is.null(x$shape) && is.null(noise_shape)) {
    return(graph_op(op, graph_op("Shape", x), dtype = x$dtype))
  }
  noise_shape <- noise_shape %||% rep(NA, rank_of(x))
  axes <- seq_along(noise_shape) + rank_of(x) - length(noise_shape)
  sizes <- Map(function(size, axis) if (is.na(size)) size_of(x, axis) else size, noise_shape, axes)
  with_known_sizes(graph_op(op, sizes_vector(sizes), dtype = x$dtype), sizes)
}

# What dropout multiplies `x` by.
dropout_factors <- function(x, rate, noise_shape = NULL) {
  kept <- random_like(x, "RandomUniform", noise_shape) >= rate
  cast_value(kept, x$dtype) * if (rate < 1) 1 / (1 - rate) else 0
}

keras_dropout <- function(x, layer, rate, noise_shape = NULL, training = NA) {
  amount <- if (is_float_dtype(x$dtype)) rate else 0
  with_noise(x, layer, training, amount, function(x) x * dropout_factors(x, rate, noise_shape))
}

keras_spatial_dropout <- function(x, layer, rate, data_format = "channels_last", training = NA) {
  noise_shape <- replace(rep(NA, rank_of(x)), spatial_axes(x, data_format), 1)
  keras_dropout(x, layer, rate, noise_shape, training)
}

keras_alpha_dropout <- function(x, layer, rate, noise_shape = NULL, training = NA) {
  with_noise(x, layer, training, rate, function(x) {
    # The limit of SELU, and the line that restores a mean of 0 and a variance of 1.
    lowest <- -1.6732632423543772 * 1.0507009873554805
    slope <- ((1 - rate) * (1 + rate * lowest^2))^-0.5
    kept <- random_like(x, "RandomUniform", noise_shape) >= rate
    slope * choose_where(kept, x, lowest) - slope * lowest * rate
  })
}

keras_gaussian_dropout <- function(x, layer, rate, training = NA) {
  with_noise(x, layer, training, rate, function(x) {
    x * (1 + sqrt(rate / (1 - rate)) * random_like(x, "RandomStandardNormal"))
  })
}

keras_gaussian_noise <- function(x, layer, stddev, training = NA) {
  with_noise(x, layer, training, stddev, function(x) {
    x + stddev * random_like(x, "RandomStandardNormal")
  })
}
