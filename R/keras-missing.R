# Layers whose code thaw lacks. Each becomes a stand-in: a node of an unknown operator. The layers
# behind it are built all the same, so a run that feeds the stand-in's result does not need it.
#
# A value that depends on stand-ins has their `$missing_ops`. If its rank is unknown, it also has a
# `$likely_rank`.

# Gives up on the layer that is being built.
signal_missing <- function(ops) rlang::signal("", class = "thaw_keras_missing", ops = ops)

missing_ops <- function(values) unique(unlist(lapply(values, .subset2, "missing_ops")))

# The outputs of a layer that needs `ops`, which the model then lists as missing.
missing_layer_outputs <- function(layer, ops, inputs) {
  import <- layer$import
  names <- vapply(ops, custom_op_name, "")
  import$missing <- c(import$missing, stats::setNames(names, rep(layer$path, length(names))))
  stand_ins(layer, ops, inputs)
}

stand_ins <- function(layer, ops, inputs) {
  types <- recorded_output_types(layer)
  outputs <- unname(inputs)
  for (op in ops) outputs <- add_node(list(op = custom_op_name(op)), outputs, types)
  mark_missing(outputs, ops, inputs)
}

mark_missing <- function(outputs, ops, inputs) {
  ops <- union(missing_ops(inputs), ops)
  first <- if (length(inputs) > 0) inputs[[1]]
  for (value in outputs) {
    value$missing_ops <- union(ops, value$missing_ops)
    value$likely_rank <- if (is.null(first$shape)) first$likely_rank else length(first$shape)
  }
  outputs
}

# Builds a layer behind a stand-in. If the layer needs a rank that the file does not give, it
# assumes one, which the run checks. If it needs to know more, it becomes a stand-in too.
build_behind_missing <- function(layer, call, inputs, build) {
  attempt <- function(call) tryCatch(build(call), thaw_error = function(error) NULL)
  ranked <- function() {
    map_values(call, function(x) with_rank(x, implied_rank(layer, inputs), layer))
  }
  is_vague <- any(vapply(inputs, function(x) is.null(x$shape), NA))
  outputs <- if (!is_vague || is.null(layer$kind$rank)) attempt(call)
  if (is.null(outputs) && is_vague) outputs <- attempt(ranked())
  if (is.null(outputs)) {
    return(stand_ins(layer, missing_ops(inputs)[[1]], inputs))
  }
  mark_missing(outputs, NULL, inputs)
}

# What the layer's class, its other inputs or its `axis` say of an input's rank, or NULL.
implied_rank <- function(layer, inputs) {
  known <- lengths(Filter(Negate(is.null), lapply(inputs, function(x) x$shape)))
  # Keras 2 stores the axes of a built normalization as a list, counted from the front.
  axes <- layer$config[["axis"]]
  axes <- if (is.list(axes)) Filter(function(axis) is_number(axis) && axis > 0, axes)
  layer$kind$rank %||%
    (if (length(known) > 0) max(known)) %||%
    (if (length(axes) > 0) max(unlist(axes)) + 1)
}

with_rank <- function(x, rank, layer) {
  rank <- rank %||% x$likely_rank
  if (!is.null(x$shape) || is.null(rank)) {
    return(x)
  }
  name <- paste0(layer$path, "/assumed_rank")
  with_traits_of(graph_op("EnsureShape", x, shape = rep(NA_real_, rank), .name = name), x)
}

without_missing_ops <- function(x) {
  if (!is.null(x$missing_ops)) {
    x <- with_mask(x, x$mask)
    x$missing_ops <- NULL
  }
  x
}

# The types of a layer's outputs. The file records them only with the layers that use them.
recorded_output_types <- function(layer) {
  uses <- layer_uses(layer)
  indices <- vapply(uses, function(use) as.double(use$output), 0)
  if (any(indices > max_layer_outputs)) abort_too_few_outputs(layer, max(indices) + 1)
  lapply(seq(0, max(indices, 0)), function(index) {
    agreed <- function(field) {
      found <- unique(Filter(Negate(is.null), lapply(uses[indices == index], `[[`, field)))
      if (length(found) == 1) simplify_json(found[[1]])
    }
    shape <- agreed("shape")
    shape <- if (is.numeric(shape)) c(NA, shape[-1])
    .Call(c_graph_type, list(dtype = widened_dtype(agreed("dtype")), shape = shape))
  })
}

max_layer_outputs <- 10000

# The references to a layer's outputs. Keras 3 records a `shape` with each. A `.keras` file also
# records the shape that each layer was built for.
layer_uses <- function(layer) {
  model <- layer$parent
  if (identical(model$class, "Sequential")) {
    index <- Position(function(other) identical(other, layer), model$children)
    following <- if (index < length(model$children)) model$children[[index + 1]]
    return(list(list(output = 0, shape = following$input_shape)))
  }
  if (!model$class %in% keras_model_classes) {
    return(list())
  }
  model$uses <- model$uses %||% references_by_layer(model)
  model$uses[[layer$name]]
}

references_by_layer <- function(model) {
  taken <- lapply(unname(model$children), function(user) {
    references <- unname(flatten_nest(user$calls, is_keras_reference))
    if (length(references) == 1 && is.null(references[[1]]$shape)) {
      references[[1]]$shape <- user$input_shape
    }
    references
  })
  references <- c(unlist(taken, recursive = FALSE), unname(model_ends(model, "output_layers")))
  split(references, vapply(references, `[[`, "", "layer"))
}

# `missing` has the op of each stand-in, named by its layer's path.
abort_missing_layers <- function(ops, missing) {
  layers <- printable(unique(names(missing)[missing %in% ops]))
  example <- paste0(
    "register_udf_deserialize_callback(", encodeString(ops[[1]], quote = '"'),
    ", function(inputs, name, state) 2 * inputs[[1]])"
  )
  abort_thaw("unsupported", c(
    "This run needs code that thaw does not have: {toString(printable(ops))}.",
    x = "It is used by {cli::qty(layers)}layer{?s} {.code {layers}}.",
    i = if ("Lambda" %in% ops) "A Lambda's code is never run. {.arg name} tells them apart.",
    i = "Write what it computes in R, like this, and then read the model again:",
    " " = "{example}",
    i = "{.code state} has the layer's config, and {.code state$weights} its weights.",
    i = paste(
      "A SavedModel holds such code as a graph, and needs no callback.",
      "Write one in Python with {.code model.export()}."
    )
  ), ops = ops)
}
