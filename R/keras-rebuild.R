# Rebuilds the graph of a Keras model of stored form 1.
#
# The graph of such a Keras model has no masks, terms or training form of batch normalization. It
# predicts as it is. Its first fit() builds it anew from the file's bytes.

# Gives `model`, a clone, the graph that its file gives today, on the variables that it has. `x` is
# data for it. A model whose architecture came apart as JSON did not keep that, and stays as it is.
rebuild_keras_model <- function(model, x) {
  archive <- kept_keras_archive(model$private$file)
  model$private$awaits_rebuilding <- NULL
  if (is.null(archive$config)) {
    return(model)
  }
  stored <- copy_model(model, list(untrainable = NULL))
  tree <- keras_layer_tree(archive)
  locate_keras_weights(tree, archive)
  for (layer in flatten_layers(tree)) adopt_stored_weights(layer, stored)
  # The stored graph was built so, whatever its file says.
  tree$import$half_pixel_centers <- TRUE
  for (layer in flatten_layers(tree)) layer$half_dtype <- NULL
  tree$import$supply <- function(layer, inputs) stored_layer(stored, layer, inputs)
  fresh <- new_model(class(model)[1:2], model$format)
  build_keras_graph(fresh, tree)
  changed <- function(side) {
    if (!identical(model[[side]]$name, fresh[[side]]$name)) model[[side]]$name
  }
  if (!is.null(c(changed("inputs"), changed("outputs")))) {
    cut_model(fresh, changed("inputs"), changed("outputs"))
    fresh$outputs <- infer_ports(fresh, fresh$outputs, fresh$inputs)
  }
  fields <- c(
    "fragment", "slots", "inputs", "outputs", "layers", "loss_terms", "untrainable",
    "output_masks", "output_logits", "compile", "native", "memo", "edits"
  )
  list2env(mget(fields, fresh, ifnotfound = list(NULL)), envir = model)
  model$private$missing <- fresh$private$missing
  last <- if (length(model[["optimizer"]]) > 0) model[["optimizer"]]
  model$optimizer <- with_keras_file(last, keras_optimizer(tree))
  check_same_answers(stored, model, x)
  model
}

# What the user changed in a variable stays.
adopt_stored_weights <- function(layer, stored) {
  variables <- c(store_variables(stored$store), stored$slots)
  found <- match(weight_names(layer), vapply(variables, `[[`, "", "name"))
  if (anyNA(found)) abort_not_rebuilt()
  layer$weights <- stats::setNames(variables[found], names(layer$datasets))
  before <- lapply(layer$weights, function(x) mget(ls(x, pattern = "trainable|regularizer"), x))
  describe_layer_weights(layer)
  was_trainable <- !any(vapply(enclosing_layers(layer), is_layer_frozen, NA))
  Map(layer$weights, before, f = function(variable, before) {
    variable$lacks_update <- NULL
    if (variable$role == "weight" && before$trainable != was_trainable) {
      variable$trainable <- before$trainable
    }
    if (!is.null(before$regularizer) || is.function(variable$regularizer)) {
      variable$regularizer <- before$regularizer
    }
  })
}

# The outputs of a layer that a callback built. The callback was not stored, but its nodes were, so
# that part of the stored graph is called. NULL if it has none.
stored_layer <- function(stored, layer, inputs) {
  import <- layer$import
  if (!import$is_listing || layer$path %in% names(stored$private$missing)) {
    return(NULL)
  }
  count <- (layer$call_count %||% 0) + 1
  call <- paste0(layer$path, if (count > 1) paste0("@", count))
  outputs <- names(stored$layers)[sub(":[0-9]+$", "", names(stored$layers)) == call]
  listed <- c(unlist(import$listed), import$inputs)
  # An inner model's input is a copy of a value that is listed.
  listed_name <- function(value) {
    index <- match(addresses_of(list(value)), addresses_of(listed))
    if (is.na(index)) listed_name(value$node$inputs[[1]]) else names(listed)[[index]]
  }
  # The model's own inputs are there for a mask.
  feeds <- c(stats::setNames(inputs, vapply(inputs, listed_name, "")), import$inputs)
  values <- apply_model(stored, feeds[!duplicated(names(feeds))], unique(outputs))
  mask <- if (identical(layer$kind$masks, "keeps")) inputs[[1]]$mask
  unname(lapply(values, with_mask, mask, layer$path))
}

# A callback or a converter may also have taken the place of one of Keras's own layers.
check_same_answers <- function(stored, model, x) {
  first_rows <- function(input) take_rows(input, seq_len(min(count_rows(input), 4)))
  inputs <- lapply(as_model_inputs(model, x), first_rows)
  answer <- function(model) unlist(stats::predict(model, inputs), use.names = FALSE)
  known <- answer(stored)
  is_same <- function(other) isTRUE(all.equal(known, other, tolerance = 1e-4))
  if (!is_same(answer(model)) && is_same(answer(stored))) abort_not_rebuilt()
}

abort_not_rebuilt <- function() {
  abort_thaw("unsupported", c(
    "Can't train this model, which an earlier thaw stored: it is not what its file describes.",
    i = "Write it with {.fn write_model}, and read that with the callbacks that it had."
  ))
}

# For a Keras model, once its file has been read again. `stored` is the last fit's, or NULL.
with_keras_file <- function(stored, from_file) {
  if (is.null(stored)) {
    return(from_file)
  }
  c(named_optimizer(stored$name, from_file["file"])[c("name", "dialect", "settings", "file")],
    stored[c("rate", "state")])
}
