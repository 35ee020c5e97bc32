# Tells Keras what is frozen. thaw has a flag on each variable, and Keras's files on each layer.

# The flags of the weights that a layer's own flag decides on. `variables` are by their own names.
own_flags <- function(layer, variables) {
  own <- own_variables(layer, variables)
  roles <- name_leaf(as.character(names(own)))
  own <- own[!roles %in% c(keras_statistics, fixed_roles(layer, roles))]
  # A feature column has a flag of its own.
  columns <- Filter(is_layer_frozen, layer$config[["feature_columns"]])
  own <- own[!names(own) %in% vapply(columns, embedding_role, "")]
  vapply(Filter(function(x) is_float_dtype(x$dtype), own), `[[`, NA, "trainable")
}

# NULL for a layer with nothing to train, whose flag can stay.
trainable_flag <- function(layer, variables) {
  flags <- unlist(lapply(flatten_layers(layer), own_flags, variables))
  if (length(flags) > 0) any(flags)
}

freezing_problem <- function(layer, variables) {
  flags <- own_flags(layer, variables)
  if (any(flags) && !all(flags)) {
    problem <- "Keras freezes whole layers, but in `%s` the `%s` is frozen and the `%s` is not."
    sprintf(problem, layer$path, names(flags)[!flags][[1]], names(flags)[flags][[1]])
  }
}

# Whether loading the tree's file would freeze other weights than are frozen now.
has_other_flags <- function(tree, variables) {
  differs <- function(layer) any(own_flags(layer, variables) != is_layer_trained(layer))
  any(vapply(flatten_layers(tree), differs, NA))
}

# A tree's architecture in JSON, with the flags that its variables have now.
config_with_flags <- function(config, tree, variables) {
  format_json(with_trainable_flags(parse_json_as_is(config), tree, variables))
}

with_trainable_flags <- function(entry, layer, variables) {
  flag <- if (!layer$is_operation) trainable_flag(layer, variables)
  if (is.null(flag)) {
    return(entry)
  }
  if (layer$class %in% keras_model_classes && !is.null(layer$kind)) {
    layers <- Map(with_trainable_flags, inner_entries(entry), layer$children, list(variables))
    if (is.null(names(entry$config))) entry$config <- layers else entry$config$layers <- layers
    if (!is.null(entry$config[["trainable"]])) entry$config$trainable <- flag
    return(entry)
  }
  for (key in names(layer$children)) {
    child <- child_entry(entry, key)
    if (!is.null(child)) {
      child <- with_trainable_flags(child, layer$children[[key]], variables)
      entry <- with_child_entry(entry, key, child)
    }
  }
  if (takes_trainable(layer$class)) entry$config$trainable <- flag
  entry
}

# The `datasets` that Keras trains once it has loaded a tree whose weights are located, in order.
trained_datasets <- function(tree) {
  as.character(unlist(lapply(Filter(is_layer_trained, flatten_layers(tree)), function(layer) {
    roles <- name_leaf(as.character(names(layer$datasets)))
    layer$datasets[!roles %in% c(keras_statistics, fixed_roles(layer, roles))]
  })))
}
