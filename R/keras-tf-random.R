# TensorFlow's random functions. As layers they act in prediction too. They follow set.seed(),
# whatever their `seed`.

tf_random_functions <- function() {
  draw <- function(op, shape, dtype, ...) {
    with_stated_sizes(graph_op(op, as_sizes(shape), ..., dtype = dtype), as_shape(shape))
  }
  normal <- function(op) {
    function(x, mean = 0, stddev = 1, dtype = "float32", seed = NULL) {
      draw(op, x, dtype) * as_tensor(stddev, dtype) + as_tensor(mean, dtype)
    }
  }
  dropout <- function(x, rate, noise_shape = NULL, seed = NULL) {
    sizes <- if (is.null(noise_shape)) sizes_of(x) else size_items(noise_shape)
    is_open <- vapply(sizes, is.null, NA)
    sizes[is_open] <- sizes_of(x, which(is_open))
    rate <- as_tensor(rate, x$dtype)
    choose_where(draw("RandomUniform", sizes, x$dtype) >= rate, x / (1 - rate), 0)
  }
  list(
    compat.v1.nn.dropout = function(x, keep_prob = NULL, noise_shape = NULL, seed = NULL,
                                    rate = 1 - keep_prob) {
      dropout(x, rate, noise_shape)
    },
    nn.dropout = dropout,
    random.categorical = function(x, num_samples, dtype = "int64", seed = NULL) {
      graph_op("Multinomial", x, num_samples, output_dtype = dtype)
    },
    random.normal = normal("RandomStandardNormal"),
    random.shuffle = function(x, seed = NULL) {
      graph_op("GatherV2", x, graph_op("RandomShuffle", count_up_to(size_of(x, 1))), 0)
    },
    random.truncated_normal = normal("TruncatedNormal"),
    random.uniform = function(x, minval = 0, maxval = 1, dtype = "float32", seed = NULL) {
      limits <- lapply(list(minval, maxval), as_tensor, dtype)
      if (is_float_dtype(dtype)) {
        draw("RandomUniform", x, dtype) * (limits[[2]] - limits[[1]]) + limits[[1]]
      } else {
        draw("RandomUniformInt", x, NULL, limits)
      }
    }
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
