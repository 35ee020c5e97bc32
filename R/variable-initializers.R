#' First values for variables
#'
#' An initializer is a `function(dtype, shape, partition)` that gives an array of that shape. For a
#' partitioned variable it is called once for each part, with
#' `partition = list(full_shape, offset)`, where `offset` counts from 0 on each axis. Otherwise
#' `partition` is `NULL`. The random ones follow [set.seed()].
#'
#' `init_variance_scaling()` draws with mean 0 and variance `scale / n`, where `n` is the fan-in,
#' the fan-out or their mean. The last two axes of the full shape are the inputs and the outputs,
#' and any others the window of a convolution. `init_glorot()` has a scale of 1 over the mean, and
#' `init_he()` a scale of 2 over the fan-in.
#'
#' `init_truncated_normal()` keeps within two standard deviations of the mean. `init_orthogonal()`
#' gives orthonormal rows or columns, whichever are fewer, with the last axis as the columns.
#'
#' @param value One value for every element, or an array of the variable's full shape.
#' @param min,max Numbers. An integer dtype gets whole numbers from `min` to below `max`.
#' @param mean,sd,scale,gain Numbers.
#' @param mode `"fan_in"`, `"fan_out"` or `"fan_avg"`.
#' @param distribution `"uniform"`, `"normal"` or `"truncated_normal"`.
#' @returns An initializer, for [get_variable()].
#' @examples
#' store <- variable_store(initializer = init_he())
#' as.array(get_variable(store, "kernel", shape = c(3, 2)))
#' as.array(get_variable(store, "bias", shape = 2, initializer = init_constant(0.1)))
#'
#' identity_matrix <- function(dtype, shape, partition) diag(1, shape[[1]], shape[[2]])
#' as.array(get_variable(store, "eye", shape = c(2, 2), initializer = identity_matrix))
#' @export
init_zeros <- function() zeros_initializer

zeros_initializer <- function(dtype, shape, partition = NULL) {
  shaped(if (dtype == "string") "" else 0, shape)
}

#' @rdname init_zeros
#' @export
init_ones <- function() init_constant(1)

#' @rdname init_zeros
#' @export
init_constant <- function(value) {
  check_that(!is.null(value) && (is.atomic(value) || is.list(value)), "an array", value, "value")
  function(dtype, shape, partition = NULL) {
    if (length(value) == 1) {
      return(shaped(value, shape))
    }
    whole <- whole_shape(shape, partition)
    if (!shapes_compatible(array_shape(value), whole)) {
      problem <- "A constant of shape {format_shape(array_shape(value))} can't fill a variable"
      abort_thaw("shape", paste(problem, "of shape {format_shape(whole)}."))
    }
    part_of(value, shape, partition)
  }
}

#' @rdname init_zeros
#' @export
init_uniform <- function(min = -0.05, max = 0.05) {
  check_number(min)
  check_number(max, min = min)
  function(dtype, shape, partition = NULL) {
    if (!grepl("int", dtype, fixed = TRUE)) {
      return(random_floats(dtype, shape, stats::runif, min, max))
    }
    if (min != round(min) || max != round(max) || min == max) {
      abort_thaw("dtype", "For {dtype}, `min` and `max` must be different whole numbers.")
    }
    shaped(min - 1 + sample.int(max - min, prod(shape), replace = TRUE), shape)
  }
}

#' @rdname init_zeros
#' @export
init_normal <- function(mean = 0, sd = 0.05) normal_initializer(stats::rnorm, mean, sd)

#' @rdname init_zeros
#' @export
init_truncated_normal <- function(mean = 0, sd = 0.05) {
  normal_initializer(draw_truncated_normal, mean, sd)
}

normal_initializer <- function(draw, mean, sd) {
  force(draw)
  check_number(mean)
  check_number(sd, min = 0)
  function(dtype, shape, partition = NULL) random_floats(dtype, shape, draw, mean, sd)
}

draw_truncated_normal <- function(count, mean, sd) {
  stats::qnorm(stats::runif(count, stats::pnorm(-2), stats::pnorm(2)), mean, sd)
}

#' @rdname init_zeros
#' @export
init_variance_scaling <- function(scale = 1, mode = "fan_in", distribution = "truncated_normal") {
  check_number(scale, min = 0)
  check_choice(mode, c("fan_in", "fan_out", "fan_avg"))
  check_choice(distribution, c("uniform", "normal", "truncated_normal"))
  truncated_sd <- sqrt(1 - 4 * stats::dnorm(2) / (2 * stats::pnorm(2) - 1))
  function(dtype, shape, partition = NULL) {
    sd <- sqrt(scale / max(1, fans(whole_shape(shape, partition))[[mode]]))
    switch(distribution,
      uniform = random_floats(dtype, shape, stats::runif, -sqrt(3) * sd, sqrt(3) * sd),
      normal = random_floats(dtype, shape, stats::rnorm, 0, sd),
      truncated_normal = random_floats(dtype, shape, draw_truncated_normal, 0, sd / truncated_sd)
    )
  }
}

fans <- function(shape) {
  rank <- length(shape)
  fan_in <- prod(if (rank < 2) shape else shape[-rank])
  fan_out <- prod(if (rank < 2) shape else shape[1 - rank])
  c(fan_in = fan_in, fan_out = fan_out, fan_avg = (fan_in + fan_out) / 2)
}

#' @rdname init_zeros
#' @export
init_glorot <- function(distribution = "uniform") init_variance_scaling(1, "fan_avg", distribution)

#' @rdname init_zeros
#' @export
init_he <- function(distribution = "truncated_normal") {
  init_variance_scaling(2, "fan_in", distribution)
}

#' @rdname init_zeros
#' @export
init_orthogonal <- function(gain = 1) {
  check_number(gain)
  whole <- NULL # Drawn for a variable's first part, and kept until its last.
  function(dtype, shape, partition = NULL) {
    full <- whole_shape(shape, partition)
    if (all(partition$offset == 0) || !identical(dim(whole), as.integer(full))) {
      whole <<- gain * random_orthogonal(dtype, full)
    }
    if (all(partition$offset + shape == full)) on.exit(whole <<- NULL)
    part_of(whole, shape, partition)
  }
}

random_orthogonal <- function(dtype, shape) {
  rank <- length(shape)
  if (rank < 2) {
    abort_thaw("shape", "Orthogonal values need two axes or more, not {format_shape(shape)}.")
  }
  sides <- c(prod(shape[-rank]), shape[[rank]])
  draws <- random_floats(dtype, sort(sides, decreasing = TRUE), stats::rnorm, 0, 1)
  if (length(draws) == 0) {
    return(shaped(draws, shape))
  }
  # With the signs of R's diagonal, every orthogonal matrix is as likely as any other.
  factors <- qr(draws)
  columns <- sweep(qr.Q(factors), 2, ifelse(diag(factors$qr) < 0, -1, 1), `*`)
  shaped(if (sides[[1]] < sides[[2]]) t(columns) else columns, shape)
}

glorot_initializer <- init_glorot()

default_initializer <- function(dtype) {
  if (is_float_dtype(dtype)) glorot_initializer else zeros_initializer
}

random_floats <- function(dtype, shape, draw, ...) {
  if (!is_float_dtype(dtype)) {
    abort_thaw("dtype", "This initializer draws floats, and can't fill a variable of {dtype}.")
  }
  shaped(draw(prod(shape), ...), shape)
}

shaped <- function(values, shape) {
  if (length(values) != prod(shape)) values <- rep(values, length.out = prod(shape))
  dim(values) <- if (length(shape) > 0) shape
  values
}

whole_shape <- function(shape, partition) if (is.null(partition)) shape else partition$full_shape

part_of <- function(whole, shape, partition) {
  if (is.null(partition)) {
    return(whole)
  }
  ranges <- Map(function(start, size) start + seq_len(size), partition$offset, shape)
  do.call(`[`, c(list(whole), ranges, drop = FALSE))
}
