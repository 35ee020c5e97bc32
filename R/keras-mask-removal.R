# Keras 3's MultiHeadAttention removes the masks from the tensors that it is given. So whether a
# call sees a tensor's mask depends on the order in which Keras runs the model's calls.

# Gives a function from a `value` and its `reference` to that value as a call sees it. The call is a
# key as in run_calls(), or NULL for the model's outputs.
mask_remover <- function(model, layers) {
  if (!model$import$is_keras3 || !any(vapply(flatten_layers(model), removes_masks, NA))) {
    return(function(value, reference, user) value)
  }
  locate <- call_locator(model, layers)
  locate_output <- call_locator(model, layers, is_output = TRUE)
  keys <- keys_in_run_order(model, locate, locate_output)
  ids <- vapply(keys, call_id, "")
  in_training <- removal_times(keys, locate, training = TRUE)
  in_prediction <- removal_times(keys, locate, training = FALSE)
  function(value, reference, user) {
    if (is.null(value$mask)) {
      return(value)
    }
    key <- if (is.null(user)) locate_output(reference) else locate(reference)
    now <- if (is.null(user)) Inf else match(call_id(user), ids)
    if (isTRUE(in_training(key, reference$output) < now)) {
      with_mask(value, NULL)
    } else if (isTRUE(in_prediction(key, reference$output) < now)) {
      # To Keras 3's layers, a mask that is all true is the same as none.
      with_mask(value, value$mask | !model$import$phase)
    } else {
      value
    }
  }
}

# Gives a function from an `output` of a call to the index in `keys` of the first call that removes
# that tensor's mask, or to NA.
removal_times <- function(keys, locate, training) {
  tensor_id <- function(key, output) {
    # The bound is for a file whose calls form a circle.
    for (i in seq_along(keys)) {
      if (!returns_its_input(key[[1]], training)) break
      source <- flatten_nest(call_of(key), is_keras_reference)[[output + 1]]
      key <- locate(source)
      output <- source$output
    }
    paste(call_id(key), output)
  }
  removed <- lapply(keys, function(key) {
    references <- unmasked_references(key[[1]], call_of(key))
    vapply(references, function(reference) tensor_id(locate(reference), reference$output), "")
  })
  times <- rep(seq_along(removed), lengths(removed))
  removed <- unlist(removed)
  function(key, output) times[match(tensor_id(key, output), removed)]
}

# Whether a layer's output is the very tensor that it got, so that the two share a mask.
returns_its_input <- function(layer, training) {
  is_noise <- layer$class %in% names(noise_kinds())
  amount <- layer$settings[["rate"]] %||% layer$settings[["stddev"]]
  !is.null(layer$kind) && (
    layer$class %in% c("Identity", "ActivityRegularization") ||
      layer$class == "Activation" && identical(layer$settings[["activation"]], "linear") ||
      is_noise && (!training || amount == 0)
  )
}

keys_in_run_order <- function(model, locate, locate_output) {
  calls_behind <- function(x, locate) {
    found <- lapply(flatten_nest(x, is_keras_reference), locate)
    Filter(function(key) length(key[[1]]$calls) > 0, found)
  }
  keras_order(
    last = calls_behind(unname(model_ends(model, "output_layers")), locate_output),
    earlier = function(key) calls_behind(call_of(key), locate),
    layer_of = function(key) key[[1]]
  )$run
}

call_id <- function(key) paste(addresses_of(key[1]), key[[2]])

removes_masks <- function(layer) layer$class == "MultiHeadAttention" && !is.null(layer$kind)

# The tensors whose masks a call removes. An inner model's layers get the very tensors of its call.
unmasked_references <- function(layer, call) {
  given <- unname(c(call$args, call$kwargs[c("query", "value", "key")]))
  references <- unname(flatten_nest(given, is_keras_reference))
  if (layer$class != "Functional") {
    return(if (removes_masks(layer)) references)
  }
  inside <- lapply(unname(layer$children), function(inner) {
    lapply(inner$calls, unmasked_references, layer = inner)
  })
  layer_names <- function(x) vapply(flatten_nest(x, is_keras_reference), `[[`, "", "layer")
  is_removed <- layer_names(model_ends(layer, "input_layers")) %in% layer_names(inside)
  references[intersect(which(is_removed), seq_along(references))]
}
