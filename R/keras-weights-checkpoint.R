# Weights that Keras 2 saved as a TensorFlow checkpoint. A key is a path of Python attributes, such
# as "layer_with_weights-1/cell/kernel". They are put into an `.h5` file in memory, so the model is
# read and written as if they had come from one.

# The archive of that file.
checkpoint_as_keras_archive <- function(path, tree) {
  reader <- local_reader(path)
  store <- variable_store(reader)
  objects <- checkpoint_objects(reader)$key
  keys <- short_object_keys(objects)
  locate_in_checkpoint(tree, model_key(keys), keys)
  layers <- Filter(function(layer) length(held_keys(layer)) > 0, unname(tree$children))
  groups <- lapply(layers, function(layer) {
    held <- held_keys(layer)
    folder <- paste0("/", layer$name, "/")
    variables <- lapply(objects[match(held, keys)], store_get, store = store)
    puts <- Map(put_hdf5_variable, paste0(folder, names(held)), variables)
    c(join_edits(puts), set_hdf5_names(folder, "weight_names", names(held)))
  })
  edits <- c(
    join_edits(groups), set_hdf5_names("/", "layer_names", vapply(layers, `[[`, "", "name")),
    set_hdf5_text("/", "keras_version", tree$import$version),
    set_hdf5_text("/", "backend", "tensorflow")
  )
  c(keras_hdf5_archive(list(edit_hdf5(raw_extents(list()), edits))), container = "HDF5")
}

# NA for what is not a model's variable.
short_object_keys <- function(keys) {
  keys <- valid_text(as.character(keys))
  is_weight <- endsWith(keys, variable_suffix) & !grepl("/.OPTIMIZER_SLOT/", keys, fixed = TRUE)
  ifelse(is_weight, substring(keys, 1, nchar(keys) - nchar(variable_suffix)), NA)
}

# What the keys of the model start with: "", or its name in a `tf.train.Checkpoint` and a slash.
model_key <- function(keys) {
  of_layers <- grep("layer_with_weights-", keys, value = TRUE)
  starts <- unique(sub("layer_with_weights-.*", "", of_layers))
  if (length(starts) != 1) {
    abort_thaw("format", c(
      "It is a TensorFlow checkpoint, but not one of a single Keras model.",
      i = "In Python, save the model's weights with {.code model.save_weights()}."
    ))
  }
  starts
}

# Gives each layer its `keys`, by role. Those of `layer` have that `start`.
locate_in_checkpoint <- function(layer, start, keys) {
  inside <- keys[which(startsWith(keys, start))]
  rest <- substring(inside, nchar(start) + 1)
  if (is.null(layer$kind)) {
    layer$keys <- stats::setNames(inside, rest)
    return()
  }
  roles <- weight_roles(layer)
  attributes <- sub("^(.*)/", "_\\1_dense/", roles)
  if (layer$class == "DenseFeatures") {
    escaped <- gsub(".", "..", roles, fixed = TRUE)
    attributes <- paste0(escaped, ".Sembedding_weights", recycle0 = TRUE)
  }
  check_weight_count(layer, length(roles), sum(attributes %in% rest))
  layer$keys <- stats::setNames(paste0(start, attributes, recycle0 = TRUE), roles)
  children <- layer$children
  if (layer$class %in% keras_model_classes) {
    found <- unique(sub("/.*", "", grep("^layer_with_weights-", rest, value = TRUE)))
    children <- children[has_weights(children, length(found))]
    names(children) <- sprintf("layer_with_weights-%d", seq_along(children) - 1L)
  } else if (layer$class == "StackedRNNCells") {
    names(children) <- sprintf("cells/%d", seq_along(children) - 1L)
  }
  starts <- paste0(start, names(children), "/", recycle0 = TRUE)
  Map(locate_in_checkpoint, children, starts, list(inside))
}

# The keys of all that a top-level layer holds, ordered and named as in an `.h5` file.
held_keys <- function(top) {
  layers <- flatten_layers(top)
  roles <- lapply(layers, function(layer) as.character(names(layer$keys)))
  names <- Map(layers, roles, f = function(layer, roles) {
    paste0(layer$path, "/", roles, ":0", recycle0 = TRUE)
  })
  keys <- as.character(unlist(lapply(layers, `[[`, "keys")))
  stats::setNames(keys, unlist(names))[stored_weight_order(layers, roles)]
}
