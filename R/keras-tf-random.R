# TensorFlow's random functions. As layers they act in prediction too. They follow set.seed(),
# whatever their `seed`, but the stateless ones give TensorFlow's own numbers for theirs.

tf_random_functions <- function() {
  stateless <- random_draws(function(op, x, seed, ...) {
    graph_op(paste0("Stateless", sub("Standard", "", op)), x, as_ids(seed), ...)
  })
  stateful <- random_draws(function(op, x, seed, ...) graph_op(op, x, ...))
  categorical <- function(x, num_samples, dtype = output_dtype, seed = NULL,
                          output_dtype = "int64") {
    graph_op("Multinomial", x, num_samples, output_dtype = dtype)
  }
  poisson <- function(x, lam, dtype = "float32", seed = NULL) {
    graph_op("RandomPoissonV2", as_sizes(x), as_tensor(lam), dtype = dtype)
  }
  c(kinds_named(c("random.categorical", "random.multinomial"), categorical), list(
    compat.v1.nn.dropout = function(x, keep_prob = NULL, noise_shape = NULL, seed = NULL,
                                    rate = 1 - keep_prob) {
      stateful$dropout(x, rate, noise_shape)
    },
    compat.v1.random.poisson = function(x, shape, dtype = "float32", seed = NULL) {
      poisson(shape, x, dtype)
    },
    nn.dropout = stateful$dropout,
    nn.experimental.stateless_dropout = stateless$dropout,
    random.gamma = function(x, alpha, beta = 1, dtype = "float32", seed = NULL) {
      beta <- as_tensor(beta, dtype)
      graph_op("RandomGamma", as_sizes(x), as_tensor(alpha, dtype) + 0 * beta) / beta
    },
    random.normal = stateful$normal,
    random.poisson = poisson,
    random.shuffle = function(x, seed = NULL) {
      graph_op("GatherV2", x, graph_op("RandomShuffle", count_up_to(size_of(x, 1))), 0)
    },
    random.stateless_categorical = function(x, num_samples, seed, dtype = "int64") {
      graph_op("StatelessMultinomial", x, num_samples, as_ids(seed), output_dtype = dtype)
    },
    random.stateless_normal = stateless$normal,
    random.stateless_truncated_normal = stateless$truncated_normal,
    random.stateless_uniform = stateless$uniform,
    random.truncated_normal = stateful$truncated_normal,
    random.uniform = stateful$uniform
  ))
}

# `apply(op, sizes, seed, ...)` makes the node that draws.
random_draws <- function(apply) {
  draw <- function(op, shape, seed, ...) {
    with_stated_sizes(apply(op, as_sizes(shape), seed, ...), as_shape(shape))
  }
  normal <- function(op) {
    function(x, mean = 0, stddev = 1, dtype = "float32", seed = NULL) {
      draw(op, x, seed, dtype = dtype) * as_tensor(stddev, dtype) + as_tensor(mean, dtype)
    }
  }
  uniform <- function(x, minval = 0, maxval = 1, dtype = "float32", seed = NULL) {
    limits <- lapply(list(minval, maxval), as_tensor, dtype)
    if (is_float_dtype(dtype)) {
      draw("RandomUniform", x, seed, dtype = dtype) * (limits[[2]] - limits[[1]]) + limits[[1]]
    } else {
      draw("RandomUniformInt", x, seed, limits)
    }
  }
  dropout <- function(x, rate, noise_shape = NULL, seed = NULL) {
    sizes <- if (is.null(noise_shape)) sizes_of(x) else size_items(noise_shape)
    is_open <- vapply(sizes, is.null, NA)
    sizes[is_open] <- sizes_of(x, which(is_open))
    rate <- as_tensor(rate, x$dtype)
    choose_where(draw("RandomUniform", sizes, seed, dtype = x$dtype) >= rate, x / (1 - rate), 0)
  }
  list(
    dropout = dropout, normal = normal("RandomStandardNormal"),
    truncated_normal = normal("TruncatedNormal"), uniform = uniform
  )
}

tf_augmentation_functions <- function() {
  # One amount serves the whole batch.
  adjust <- function(name, x, low, high) {
    amount <- draw_uniform(list(), "float32", c(low, high))
    tensorflow_function(paste0("image.adjust_", name))(x, amount)
  }
  by_delta <- function(name) {
    function(x, max_delta, seed = NULL) adjust(name, x, -max_delta, max_delta)
  }
  by_factor <- function(name) function(x, lower, upper, seed = NULL) adjust(name, x, lower, upper)
  flip <- function(axis) {
    function(x, seed = NULL) {
      on_images(x, NULL, function(x) {
        is_flipped <- draw_uniform(image_scalars(x), "float32") < 0.5
        choose_where(is_flipped, graph_op("ReverseV2", x, axes_vector(axis)), x)
      })
    }
  }
  list(
    image.random_brightness = by_delta("brightness"),
    image.random_contrast = by_factor("contrast"),
    image.random_crop = function(x, size, seed = NULL) {
      choices <- graph_op("Shape", x) - as_value(as_sizes(size)) + 1L
      slice_block(x, draw_indices(list(rank_of(x)), choices), size)
    },
    image.random_flip_left_right = flip(3),
    image.random_flip_up_down = flip(2),
    image.random_hue = by_delta("hue"),
    image.random_saturation = by_factor("saturation")
  )
}
