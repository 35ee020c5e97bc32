# Reads the training settings that a Keras 2 SavedModel keeps outside its graph: compile settings,
# constraints and masks. They are in the JSON of its layers, which is parsed only where a search
# finds one. The optimizer's state is not read, since Keras does not restore it either.

# `layers` are as c_tensorflow_open gives them. An error here is reported only by fit().
adopt_keras_metadata <- function(model, layers) {
  if (!identical(layers$id[1], 0L)) {
    return()
  }
  defer_errors_to_fit(model, "Its Keras metadata can't be read.", {
    read_keras_training(model, layers)
  })
}

read_keras_training <- function(model, layers) {
  bytes <- model$private$extra_files[["keras_metadata.pb"]]
  if (is.raw(bytes)) {
    apart <- .Call(c_keras_metadata, bytes)
    layers$metadata <- apart$metadata[match(layers$id, apart$id)]
  }
  holds <- function(pattern) grepl(pattern, layers$metadata, perl = TRUE, useBytes = TRUE)
  for (i in which(holds('_constraint": *[{"]') & lengths(layers$weights) > 0)) {
    constrain_weights(model, parse_keras_json(layers$metadata[[i]]), layers$weights[[i]])
  }
  has_masks <- holds('"mask_zero": *true|"class_name": *"Masking"')[[1]]
  if (!has_masks && !holds('"training_config": *[{]')[[1]]) {
    return()
  }
  text <- layers$metadata[[1]]
  # Skip the layers' configs, which are slow to parse and are needed only to tell outputs apart.
  if (!has_masks && length(model$outputs$name) == 1 && !holds('"output_layers": *[{]')[[1]]) {
    start <- regexpr('"training_config":', text, fixed = TRUE)
    text <- paste0("{", substring(text, start, nchar(text)))
  }
  root <- parse_keras_json(text)
  outputs <- keras_ordered_outputs(model, root)
  if (has_masks) find_output_masks(model, root, outputs)
  adopt_saved_compile(model, root, outputs)
}

# `slots` are named as the layer's attributes are.
constrain_weights <- function(model, entry, slots) {
  for (name in names(slots)) {
    rule <- entry[["config"]][[paste0(sub("(.)_kernel$", "\\1", name), "_constraint")]]
    variable <- model$slots[[slots[[name]]]]
    variable$constraint <- keras_weight_rule(rule, is_keras3 = FALSE)
  }
}

# The outputs' tensors, in Keras's order and with its names. NULL if the signature's outputs are not
# the Keras model's.
keras_ordered_outputs <- function(model, root) {
  ports <- model$outputs
  last_layers <- keras_output_layers(root)
  names <- if (length(last_layers) > 0) make.unique(last_layers, sep = "_") else ports$name
  if (setequal(names, ports$name)) {
    stats::setNames(ports$tensor[match(names, ports$name)], names)
  } else if (length(names) == 1 && length(ports$name) == 1) {
    stats::setNames(ports$tensor, names)
  }
}

# The names of the layers that give the outputs. Empty for a subclassed model.
keras_output_layers <- function(entry) {
  layers <- entry[["config"]][["layers"]]
  if (identical(entry[["class_name"]], "Sequential") && length(layers) > 0) {
    return(layers[[length(layers)]][["config"]][["name"]])
  }
  unname(vapply(model_ends(entry, "output_layers"), `[[`, "", "layer"))
}

adopt_saved_compile <- function(model, root, outputs) {
  config <- root[["training_config"]]
  if (!is.list(config)) {
    return()
  }
  if (!is.null(outputs)) {
    keys <- names(model_ends(root, "output_layers"))
    adopt_keras_compile(model, config, outputs, is_keras3 = FALSE, keys = keys)
  }
  adopt_optimizer_entry(model, config[["optimizer_config"]], "keras2")
}

# Sets the model's optimizer from a Keras entry, which may be NULL, with a fresh state.
adopt_optimizer_entry <- function(model, entry, dialect) {
  if (!is.null(entry)) {
    optimizer <- optimizer_from_entry(entry, dialect)
    if (!is.null(optimizer[["name"]])) optimizer$state <- new_optimizer_state(optimizer)
    model$optimizer <- optimizer
  }
}

# Masks -------------------------------------------------------------------------------------------

# The graph has a node for each mask even if nothing reads it, so a mask can be found by name.
find_output_masks <- function(model, root, outputs) {
  scope <- root[["config"]][["name"]]
  for (i in seq_along(keras_output_layers(root))) {
    node <- mask_after(root, keras_output_layers(root)[[i]], scope, NULL)
    if (is.null(node)) next
    tensor <- paste0(node_of(outputs[i]), "|StatefulPartitionedCall|", node, ":0")
    if (!is.na(node) && !is.null(outputs) && can_fetch(model, tensor)) {
      model$output_masks[outputs[[i]]] <- tensor
      model$private$has_traced_training <- TRUE
    } else {
      anchor <- (outputs[i] %||% model$outputs$tensor)[[1]]
      problem <- "An output may have a mask that the SavedModel does not give. Read its Keras file."
      model$untrainable <- c(model$untrainable, stats::setNames(problem, anchor))
    }
  }
}

can_fetch <- function(model, tensor) {
  nodes <- function() .Call(c_model_reachable, model_native(model), NULL, tensor, NULL)
  !is.null(tryCatch(nodes(), thaw_format_error = function(error) NULL))
}

# The name of the node that is the mask of a layer's output: NULL if it has none, and NA if that
# can't be told. `given` is the mask of the input of `owner`, the model that the layer is in.
mask_after <- function(owner, name, scope, given) {
  layers <- owner[["config"]][["layers"]]
  names <- vapply(layers, function(layer) layer[["config"]][["name"]], "")
  masks <- list()
  # A model lists its layers in topological order.
  for (i in seq_len(match(name, names))) {
    layer <- layers[[i]]
    sources <- if (owner[["class_name"]] == "Sequential") {
      names[i - 1]
    } else {
      references <- flatten_nest(mark_references(layer[["inbound_nodes"]]), is_keras_reference)
      vapply(references, `[[`, "", "layer")
    }
    arriving <- if (length(sources) == 0) list(given) else masks[sources]
    masks[names[[i]]] <- list(layer_mask(layer, paste0(scope, "/", names[[i]]), arriving))
  }
  masks[[name]]
}

# `arriving` has the mask of each input.
layer_mask <- function(layer, scope, arriving) {
  class <- layer[["class_name"]]
  config <- layer[["config"]]
  distinct <- unique(unlist(arriving, use.names = FALSE))
  if (class == "Embedding") {
    return(if (isTRUE(config[["mask_zero"]])) paste0(scope, "/NotEqual"))
  }
  if (class == "Masking") {
    return(paste0(scope, "/Squeeze"))
  }
  if (!is.null(config[["layers"]])) {
    last_layers <- keras_output_layers(layer)
    given <- if (length(arriving) == 1) arriving[[1]] else if (length(distinct) > 0) NA
    masks <- lapply(last_layers, mask_after, owner = layer, scope = scope, given = given)
    return(if (length(masks) == 1) masks[[1]] else if (length(unlist(masks)) > 0) NA)
  }
  if (length(distinct) > 0) passed_mask(class, config, arriving[[1]], distinct)
}

passed_mask <- function(class, config, first, distinct) {
  recurrent <- if (class == "Bidirectional") config[["layer"]][["config"]] else config
  if (!is.null(recurrent[["return_sequences"]])) {
    return(if (recurrent[["return_sequences"]]) first)
  }
  if (class %in% c("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate")) {
    joins_steps <- class == "Concatenate" && identical(as.double(config[["axis"]]), 1)
    return(if (length(distinct) == 1 && !joins_steps) distinct else NA)
  }
  if (class %in% c("InputLayer", "TimeDistributed", "MultiHeadAttention", "Attention")) {
    return(first)
  }
  # Keras loads a custom layer as its traced functions, which pass on no mask.
  switch(keras_kind_of(class)$masks %||% "drops", keeps = first, own = NA)
}
