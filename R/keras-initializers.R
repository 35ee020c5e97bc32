# The first weights of a layer that add_layer() makes, as Keras 3 draws them.

# By class, a function of Keras's settings that gives one of thaw's initializers.
keras_initializers <- function() {
  scaling <- function(scale = 1, mode = "fan_in", distribution = "truncated_normal") {
    names <- c(normal = "truncated_normal", untruncated_normal = "normal")
    if (isTRUE(distribution %in% names(names))) distribution <- names[[distribution]]
    structure(init_variance_scaling(scale, mode, distribution), goes_by_fans = TRUE)
  }
  list(
    Constant = function(value = 0) init_constant(nested_array(value)),
    GlorotNormal = function() scaling(1, "fan_avg"),
    GlorotUniform = function() scaling(1, "fan_avg", "uniform"),
    HeNormal = function() scaling(2),
    HeUniform = function() scaling(2, "fan_in", "uniform"),
    Identity = function(gain = 1) function(dtype, shape, partition) diag(gain, shape[1], shape[2]),
    LecunNormal = function() scaling(1),
    LecunUniform = function() scaling(1, "fan_in", "uniform"),
    Ones = function() init_ones(),
    Orthogonal = function(gain = 1) init_orthogonal(gain),
    RandomNormal = function(mean = 0, stddev = 0.05) init_normal(mean, stddev),
    RandomUniform = function(minval = -0.05, maxval = 0.05) init_uniform(minval, maxval),
    TruncatedNormal = function(mean = 0, stddev = 0.05) init_truncated_normal(mean, stddev),
    VarianceScaling = scaling,
    Zeros = function() init_zeros()
  )
}

weight_initializer <- function(layer, role) {
  make <- keras_initializers()
  given <- layer$config[[paste0(rule_subject(name_leaf(role)), "_initializer")]]
  if (!is.null(given)) {
    return(if (is.function(given)) given else do.call(make[[given$class_name]], given$config))
  }
  switch(name_leaf(role),
    alpha = , beta = , bias = , count = , mean = , moving_mean = , renorm_mean = init_zeros(),
    concat_score_weight = , gamma = , moving_stddev = , moving_variance = , renorm_stddev = ,
    variance = init_ones(),
    scale = if (layer$class == "AdditiveAttention") make$GlorotUniform() else init_ones(),
    embeddings = , reverse_embeddings = make$RandomUniform(),
    recurrent_kernel = make$Orthogonal(),
    vector_u = make$TruncatedNormal(stddev = 0.02),
    real_kernel = fourier_kernel(layer$config, cos),
    imag_kernel = fourier_kernel(layer$config, sin),
    unscaled_kernel = make$RandomNormal(stddev = 1),
    phase = make$RandomUniform(0, 2 * pi),
    kernel_scale = init_constant(
      layer$config[["scale"]] %||% sqrt(layer$weights$unscaled_kernel$shape[[1]] / 2)
    ),
    make$GlorotUniform()
  )
}

# Gives the layer a new weight in that role, if its settings call for one.
start_weight <- function(layer, role, shape) {
  if (!role %in% weight_roles(layer) || !is.null(layer$weights[[role]])) {
    return()
  }
  if (is.null(shape) || anyNA(shape) || !is_whole(shape)) {
    abort_thaw("shape", "The size of its weight {.code {role}} does not follow from its input.")
  }
  shape <- as.integer(shape)
  dtype <- if (role == "count") "int64" else layer_dtype(layer)
  is_output <- output_axes(layer, role, shape)
  value <- drawn_weight(weight_initializer(layer, role), dtype, shape, is_output)
  is_gate_bias <- role == "bias" && grepl("LSTM", layer$class, fixed = TRUE)
  if (is_gate_bias && !isFALSE(layer$config[["unit_forget_bias"]])) {
    # The forget gate is the second of four. cuDNN has two sets of them.
    units <- layer$config[["units"]] %||% layer$config[["filters"]]
    value[shape - 3 * units + seq_len(units)] <- 1
  }
  layer$weights[[role]] <- new_variable(paste0(layer$path, "/", role), dtype, shape, value)
  describe_layer_weights(layer)
}

# Which axes of an Einsum's kernel are outputs, or NULL for any other weight.
output_axes <- function(layer, role, shape) {
  if (endsWith(role, "/kernel")) {
    seq_along(shape) > 1 + (role == "output/kernel")
  } else if (role == "kernel" && layer$class == "EinsumDense") {
    terms <- strsplit(strsplit(gsub("[. ]", "", layer$config$equation), ",|->")[[1]], "")
    terms[[2]] %in% terms[[3]]
  }
}

drawn_weight <- function(initializer, dtype, shape, is_output) {
  if (is.null(is_output) || !isTRUE(attr(initializer, "goes_by_fans"))) {
    return(initializer(dtype, shape, NULL))
  }
  shaped(initializer(dtype, c(prod(shape[!is_output]), prod(shape[is_output])), NULL), shape)
}

# Makes the weights that a layer's function takes without telling layer_weight() their shape.
start_unshaped_weights <- function(layer, x) {
  roles <- weight_roles(layer)
  start <- function(shape) lapply(roles, start_weight, layer = layer, shape = shape)
  config <- layer$config
  if (any(c("moving_mean", "count") %in% roles)) {
    axis <- if ("axis" %in% names(config)) unlist(config[["axis"]]) else -1
    shape <- c(integer(), x$shape[sort(python_axes(axis, rank_of(x)))])
    for (role in roles) start_weight(layer, role, if (role == "count") integer() else shape)
  } else if ("alpha" %in% roles) {
    start(replace(x$shape[-1], prelu_axes(x, config[["shared_axes"]]), 1))
  } else if ("vector_u" %in% roles) {
    inner <- layer$children$layer
    call_wrapped(inner, x, list(), FALSE)
    start(c(1, utils::tail(inner$weights[[weight_roles(inner)[[1]]]]$shape, 1)))
  } else if ("unscaled_kernel" %in% roles) {
    start_weight(layer, "unscaled_kernel", c(last_size(x), config[["output_dim"]]))
  } else if (layer$class == "STFTSpectrogram") {
    frame <- config[["frame_length"]] %||% 256
    start(c(frame, 1, (config[["fft_length"]] %||% 2^ceiling(log2(frame))) %/% 2 + 1))
  }
}

# The windowed waves that STFTSpectrogram convolves with.
fourier_kernel <- function(config, wave) {
  setting <- function(name, default) if (name %in% names(config)) config[[name]] else default
  window <- setting("window", "hann")
  scaling <- setting("scaling", "density")
  if (!is.null(window)) check_choice(window, c("hann", "hamming"))
  function(dtype, shape, partition) {
    times <- seq_len(shape[[1]]) - 1
    waves <- wave(-pi * outer(times, seq_len(shape[[3]]) - 1) / (shape[[3]] - 1))
    if (is.null(window)) {
      return(shaped(waves, shape))
    }
    level <- if (window == "hann") 0.5 else 0.54
    period <- shape[[1]] - !setting("periodic", FALSE)
    taper <- level - (1 - level) * cos(2 * pi * times / period)
    total <- switch(scaling %||% "none", density = sqrt(sum(taper^2)), spectrum = sum(taper), 1)
    shaped(waves * taper / total, shape)
  }
}
