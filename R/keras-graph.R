# Walks a model's layers. A value that leaves a layer holds its Keras mask, if any, as `$mask`.

model_kinds <- function() {
  model_kind <- function(build) {
    keras_kind(
      build, masks = "own", casts_inputs = FALSE,
      children = function(layer) listed_layers(layer$config$layers, layer, "layers"),
      ignores = c("layers", "input_layers", "output_layers", "build_input_shape")
    )
  }
  c(
    kinds_named(c("Functional", "Model"), model_kind(keras_functional)),
    list(
      Sequential = model_kind(keras_sequential),
      InputLayer = keras_kind(identity, ignores = "*")
    )
  )
}

# Builds one call of a layer in a model, and lists its outputs.
call_layer <- function(layer, args, kwargs, training) {
  import <- layer$import
  call <- list(args = args, kwargs = kwargs)
  inputs <- flatten_nest(unname(c(args, kwargs)), is_value)
  is_behind_missing <- !is.null(missing_ops(inputs))
  build <- function(call) layer_outputs(layer, call$args, call$kwargs, training, inputs)
  outputs <- tryCatch(
    if (is_behind_missing) build_behind_missing(layer, call, inputs, build) else build(call),
    thaw_keras_missing = function(missing) {
      supplied <- if (!is.null(import$supply) && !is_behind_missing) import$supply(layer, inputs)
      supplied %||% missing_layer_outputs(layer, missing$ops, inputs)
    }
  )
  if (import$is_listing) list_layer_outputs(layer, outputs)
  outputs
}

# `inputs` are all the values among the arguments.
layer_outputs <- function(layer, args, kwargs, training, inputs) {
  first <- flatten_nest(unname(c(args, kwargs[c("inputs", "query")])), is_value)
  mask <- kwargs[["mask"]]
  if (is_value(mask) || length(flatten_nest(mask, is_value)) == 0) {
    mask <- if (is_value(mask)) mask_of(mask) else if (length(first) > 0) first[[1]]$mask
  }
  # Keras 3 does not hand a mask to a layer that is also given its initial state.
  has_state <- layer$import$is_keras3 && length(kwargs[["initial_state"]]) > 0
  if (has_state && is.null(kwargs[["mask"]])) mask <- NULL
  # To an operation, `mask` is an argument like any other.
  if (!layer$is_operation || is.null(layer$kind)) kwargs$mask <- mask
  kwargs$training <- call_training(layer, kwargs[["training"]], training)
  build <- if (any(vapply(inputs, is_ragged, NA))) build_on_ragged else build_layer
  outputs <- with_layer_errors(layer, with_name_scope(layer$path, build(layer, args, kwargs)))
  masks <- layer$kind$masks %||% "drops"
  outputs <- lapply(outputs, function(value) {
    with_mask(value, switch(masks, keeps = mask, own = value$mask), layer$path)
  })
  with_layer_errors(layer, note_layer_training(layer, outputs))
  outputs
}

# Keras 3 records `training` for every call, but overrides it both when it trains and predicts.
call_training <- function(layer, stored, inherited) {
  if (is.null(stored) || (is.logical(stored) && layer$import$is_keras3)) {
    return(inherited)
  }
  if (is_value(stored)) refuse_setting(layer, "training", "a tensor", "call argument")
  as.logical(stored)
}

# Calls a wrapper's inner layer, whose outputs the model does not list. If the inner layer is
# missing, so is the wrapper.
call_wrapped <- function(layer, x, kwargs, training) {
  import <- layer$import
  was_listing <- import$is_listing
  on.exit(import$is_listing <- was_listing)
  import$is_listing <- FALSE
  call <- map_values(list(args = list(x), kwargs = kwargs), without_missing_ops)
  outputs <- call_layer(layer, call$args, call$kwargs, training)
  ops <- missing_ops(outputs)
  if (!is.null(ops)) signal_missing(ops)
  outputs
}

# Names the outputs "lstm" and "lstm:1" for a first call, and "lstm@2" and "lstm@2:1" for a second.
list_layer_outputs <- function(layer, outputs) {
  count <- layer$call_count <- (layer$call_count %||% 0) + 1
  suffixes <- paste0(if (count > 1) paste0("@", count), c("", paste0(":", seq_along(outputs))))
  names(outputs) <- paste0(layer$path, suffixes[seq_along(outputs)])
  import <- layer$import
  import$listed[[length(import$listed) + 1]] <- outputs
}

# Models -------------------------------------------------------------------------------------------

is_input_layer <- function(layer) layer$class == "InputLayer"

keras_sequential <- function(x, layer, mask = NULL, training = NA) {
  values <- flatten_nest(x, is_value)
  if (length(values) == 1) values <- list(with_mask(values[[1]], mask))
  for (inner in Filter(Negate(is_input_layer), layer$children)) {
    values <- call_layer(inner, list(one_or_several(values)), list(), training)
  }
  values
}

keras_functional <- function(x, layer, mask = NULL, training = NA) {
  layers <- layers_by_name(layer)
  inputs <- model_ends(layer, "input_layers")
  input_names <- vapply(inputs, `[[`, "", "layer")
  if (is.null(names(inputs)) && setequal(names(x), input_names)) x <- unname(x[input_names])
  values <- flatten_nest(x, is_value)
  if (length(values) != length(inputs)) {
    abort_thaw("shape", "It takes {length(inputs)} input{?s}, not {length(values)}.")
  }
  values <- with_given_masks(values, mask)
  results <- utils::hashtab()
  for (i in seq_along(inputs)) {
    input <- layers[[input_names[[i]]]]
    utils::sethash(results, list(input, 1), list(conform_input(values[[i]], input)))
  }
  find <- reference_finder(layer, layers, results)
  run_calls(layer$children, find, results, function(key, call) {
    call_layer(key[[1]], call$args, call$kwargs, training)
  })
  outputs <- unname(lapply(model_ends(layer, "output_layers"), function(reference) {
    find(reference) %||% abort_unconnected(reference$layer)
  }))
  for (added in Filter(function(inner) inner$class == "AddLoss", layer$children)) {
    term <- utils::gethash(results, list(added, 1))[[1]]
    note_for_training(layer$import, "loss_terms", term, outputs)
  }
  outputs
}

# Keras 3 stores the masks of an inner model's inputs with its call, nested as the inputs are.
with_given_masks <- function(values, mask) {
  masks <- flatten_nest(mask, function(x) is.null(x) || is_value(x))
  if (length(masks) != length(values)) {
    return(values)
  }
  Map(function(x, mask) if (is.null(mask)) x else with_mask(x, mask_of(mask)), values, masks)
}

layers_by_name <- function(model) {
  layers <- model$children
  list2env(stats::setNames(layers, vapply(layers, `[[`, "", "name")), parent = emptyenv())
}

model_ends <- function(model, side) {
  flatten_nest(mark_references(model$config[[side]]), is_keras_reference)
}

# An inner model's input layer casts what it is given, and adds or drops a last axis of size 1.
conform_input <- function(value, input) {
  given <- value
  if (is_ragged(value)) {
    return(with_traits_of(with_mask(cast_value(value, input_layer_dtype(input)), NULL), given))
  }
  if (is.null(value$shape) && !is.null(input_layer_shape(input))) {
    value <- with_rank(value, length(input_layer_shape(input)), input)
  }
  extra <- length(value$shape) - length(input_layer_shape(input) %||% value$shape)
  if (extra == 1 && isTRUE(last_size(value) == 1)) value <- squeeze_axes(value, length(value$shape))
  if (extra == -1) value <- add_axis(value, length(value$shape) + 1)
  value <- round_for_layer(cast_value(value, input_layer_dtype(input)), input)
  value <- with_mask(value, given$mask)
  value$missing_ops <- given$missing_ops
  value
}

# Gives a function from a reference to the key of the call that it means.
call_locator <- function(model, layers, is_output = FALSE) {
  from_zero <- if (!model$import$is_keras3) layers_called_from_zero(model)
  function(reference) {
    layer <- layers[[reference$layer]] %||% abort_unconnected(reference$layer)
    # Keras may count an inner model's construction as its first call.
    skips_one <- if (model$import$is_keras3) {
      is_output && layer$class == "Functional" && reference$call > 0
    } else {
      layer$class %in% keras_model_classes && !layer$name %in% from_zero
    }
    list(layer, as.double(if (length(layer$calls) <= 1) 1 else reference$call + 1 - skips_one))
  }
}

# Gives a function from a reference to its value, or to NULL if that is not yet built. `user` is the
# key of the call that takes the value, or NULL if it is an output of the model.
reference_finder <- function(model, layers, results) {
  locate <- call_locator(model, layers)
  locate_output <- call_locator(model, layers, is_output = TRUE)
  as_seen <- mask_remover(model, layers)
  function(reference, user = NULL) {
    key <- if (is.null(user)) locate_output(reference) else locate(reference)
    outputs <- utils::gethash(results, key)
    if (is.null(outputs)) {
      return(NULL)
    }
    if (reference$output >= length(outputs)) abort_too_few_outputs(key[[1]], reference$output + 1)
    as_seen(outputs[[reference$output + 1]], reference, user)
  }
}

layers_called_from_zero <- function(model) {
  calls <- lapply(unname(model$children), `[[`, "calls")
  references <- c(flatten_nest(calls, is_keras_reference), model_ends(model, "output_layers"))
  unlist(lapply(references, function(reference) if (reference$call == 0) reference$layer))
}

# A call's key is a list of its layer and its index among that layer's calls.
call_keys <- function(layers) {
  unlist(recursive = FALSE, lapply(unname(layers), function(layer) {
    lapply(seq_along(layer$calls), function(i) list(layer, as.double(i)))
  }))
}

call_of <- function(key) key[[1]]$calls[[key[[2]]]]

# Puts `run(key, call)` in `results` for each call of the `layers`, once `find(reference, key)` has
# all that it takes. The calls are listed by layer, so a shared layer's may wait for later ones.
run_calls <- function(layers, find, results, run, stored = call_of) {
  waiting <- call_keys(layers)
  attempt <- function(key) {
    is_ready <- TRUE
    call <- map_nest(stored(key), is_keras_reference, function(reference) {
      found <- find(reference, key)
      if (is.null(found)) is_ready <<- FALSE
      found
    })
    if (is_ready) utils::sethash(results, key, run(key, call))
    is_ready
  }
  while (length(waiting) > 0) {
    has_run <- vapply(waiting, attempt, NA)
    if (!any(has_run)) abort_unconnected(waiting[[1]][[1]]$name)
    waiting <- waiting[!has_run]
  }
}

abort_unconnected <- function(name) {
  problem <- "Layer {.code {printable(name)}} is missing, or is not connected to the inputs."
  abort_thaw("format", problem, layer = name)
}

abort_too_few_outputs <- function(layer, needed) {
  kind <- if (is.null(layer$callback)) "format" else "udf"
  problem <- "Layer {.code {printable(layer$path)}} must give at least {needed} outputs."
  abort_thaw(kind, problem, layer = layer$path)
}

# The model's own inputs ---------------------------------------------------------------------------

input_layer_shape <- function(layer) {
  simplify_json(layer$config[["batch_shape"]] %||% layer$config[["batch_input_shape"]])
}

input_layer_dtype <- function(layer) widened_dtype(layer$config[["dtype"]])

# The model whose config lists that `side`. A Sequential model lists neither, but may start or end
# with a model that does.
end_model <- function(model, side) {
  if (model$class != "Sequential" || length(model$children) == 0) {
    return(model)
  }
  end <- model$children[[if (side == "input_layers") 1 else length(model$children)]]
  if (end$class %in% keras_model_classes && !is.null(end$kind)) end_model(end, side) else model
}

# NULL unless that `side` is a dictionary.
end_keys <- function(model, side) names(model_ends(end_model(model, side), side))

# A named list of graph values, in Keras's order.
keras_inputs <- function(model) {
  first <- end_model(model, "input_layers")
  ends <- model_ends(first, "input_layers")
  layers <- if (model$class == "Sequential" && length(ends) < 2) {
    model$children[1]
  } else {
    mget(vapply(ends, `[[`, "", "layer"), layers_by_name(first))
  }
  if (model$class == "Sequential" && layers[[1]]$class == "DenseFeatures") {
    return(feature_column_inputs(layers[[1]], model$config[["build_input_shape"]]))
  }
  is_stateful <- any(vapply(flatten_layers(model), is_stateful_layer, NA))
  inputs <- lapply(unname(layers), function(layer) {
    shape <- first_input_shape(layer) %||%
      simplify_json(model$config[["build_input_shape"]] %||% model$input_shape) %||%
      if (model$class == "Sequential") implied_input_shape(model)
    if (is.null(shape) && model$class == "Sequential") {
      return(graph_input("input", NULL, input_layer_dtype(layer)))
    }
    if (!is.atomic(shape) || length(shape) == 0) {
      abort_thaw("format", c(
        "It does not record the shape of the model's input.",
        i = "In Python, build the model before you save it."
      ))
    }
    # Without state, Keras takes any number of rows, whatever size the model was built with.
    if (!is_stateful) shape[[1]] <- NA
    if (!is.na(shape[[1]])) model$import$batch_size <- shape[[1]]
    name <- if (is_input_layer(layer)) layer$name else "input"
    input <- graph_input(name, c(integer(), shape), input_layer_dtype(layer))
    if (is_ragged_input(layer)) with_steps_input(input, layer) else input
  })
  stats::setNames(inputs, vapply(inputs, .subset2, "", "name"))
}

# Without an input layer, the shape is on the first layer, or on the first layer inside that.
first_input_shape <- function(layer) {
  has_layers <- layer$class %in% keras_model_classes && length(layer$children) > 0
  input_layer_shape(layer) %||% if (has_layers) first_input_shape(layer$children[[1]])
}
