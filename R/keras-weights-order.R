# The layout of `.h5`: each top-level layer has one flat list of all the weights inside it. Their
# order depends on what was frozen when the file was saved, which the config may not tell.

# The paths for each top-level layer. Weights that were saved apart may have other names for their
# layers, and then go by order, as in Keras.
match_listing <- function(layers, listing) {
  listing <- listing[lengths(listing) > 0]
  names <- vapply(layers, function(layer) if (layer$is_operation) "" else layer$name, "")
  if (all(names(listing) %in% names)) {
    return(listing[match(names, names(listing))])
  }
  replace(vector("list", length(layers)), has_weights(layers, length(listing)), listing)
}

# Which of a model's `layers` are the `count` that have weights. A custom one may have none.
has_weights <- function(layers, count) {
  inside <- lapply(layers, flatten_layers)
  has <- function(test) vapply(inside, function(all) any(vapply(all, test, NA)), NA)
  weighted <- has(function(layer) length(weight_roles(layer)) > 0)
  if (sum(weighted) < count) weighted <- weighted | has(function(layer) is.null(layer$kind))
  if (sum(weighted) != count) {
    problem <- "It has weights for {count} layer{?s}; the model has {sum(weighted)}."
    abort_thaw("format", c(problem, i = "The weights may be another model's."))
  }
  weighted
}

# Gives `top` and the layers inside it their `datasets`.
locate_in_list <- function(top, paths) {
  paths <- as.character(paths)
  layers <- flatten_layers(top)
  is_custom <- vapply(layers, function(layer) is.null(layer$kind), NA)
  has_lora <- any(grepl("lora_", paths, fixed = TRUE))
  roles <- lapply(layers, function(layer) c(weight_roles(layer), if (has_lora) lora_roles(layer)))
  for (layer in layers[is_custom]) {
    # Only names tell a custom layer's weights from those of its neighbours.
    is_own <- length(unlist(roles)) == 0 && sum(is_custom) == 1 |
      grepl(paste0("/", layer$name, "/"), paths, fixed = TRUE)
    layer$datasets <- stats::setNames(paths[is_own], short_weight_names(paths[is_own], layer$name))
    paths <- paths[!is_own]
  }
  check_weight_count(top, length(unlist(roles)), length(paths))
  if (length(paths) == 0) {
    return()
  }
  owners <- rep(seq_along(layers), lengths(roles))
  stored <- stored_weight_order(layers, roles)
  if (length(layers) > 1 && !isTRUE(top$import$ignores_weight_names)) {
    stored <- follow_weight_names(stored, layers[owners], paths)
  }
  paths[stored] <- paths
  by_owner <- split(paths, factor(owners, seq_along(layers)))
  for (i in unique(owners)) layers[[i]]$datasets <- stats::setNames(by_owner[[i]], roles[[i]])
}

# Weights are numbered as their `roles` come in the flattened `layers`. This gives those numbers in
# the order of Keras's `trainable_weights + non_trainable_weights`.
stored_weight_order <- function(layers, roles) {
  top <- layers[[1]]
  visited <- numbered <- 0
  own_weights <- function(layer) {
    own <- roles[[visited <<- visited + 1]]
    numbers <- numbered + seq_along(own)
    numbered <<- numbered + length(own)
    is_fixed <- own %in% c(keras_statistics, fixed_roles(layer, own))
    # Those that were never trainable come last. LoRA freezes a weight after it has been made.
    is_last <- is_fixed & !own %in% lora_base(own)
    order <- c(which(!is_last), which(is_last))
    is_trainable <- (!is_fixed & !is_layer_frozen(layer))[order]
    numbers <- numbers[order]
    list(all = numbers, trainable = numbers[is_trainable], fixed = numbers[!is_trainable])
  }
  gather <- function(layer) {
    own <- own_weights(layer)
    parts <- c(list(own), lapply(unname(layer$children), gather))
    weights <- lapply(stats::setNames(nm = names(own)), function(x) unlist(lapply(parts, `[[`, x)))
    if (top$import$is_keras3) weights else keras2_weight_lists(layer, weights)
  }
  weights <- gather(top)
  # In Keras 3 each weight has its own flag, and only the top layer's overrides those.
  is_overridden <- top$import$is_keras3 && is_layer_frozen(top)
  if (is_overridden) weights$all else c(weights$trainable, weights$fixed)
}

# In Keras 2 a frozen wrapper freezes all that is inside it. Loading drops a model's own flag.
keras2_weight_lists <- function(layer, weights) {
  if (layer$class %in% keras_model_classes) {
    weights
  } else if (is_layer_frozen(layer)) {
    list(all = weights$all, trainable = integer(), fixed = weights$all)
  } else {
    replace(weights, "all", list(c(weights$trainable, weights$fixed)))
  }
}

# If the `paths` name a layer of a model for every weight, and give each layer as many as it has,
# they overrule the order of the layers in `stored`. `owners` has the layer of each weight.
follow_weight_names <- function(stored, owners, paths) {
  is_member <- function(layer) isTRUE(layer$parent$class %in% keras_model_classes)
  members <- lapply(owners[stored], function(layer) Find(is_member, enclosing_layers(layer)))
  expected <- vapply(members, `[[`, "", "name")
  names <- unique(expected)
  folders <- strsplit(sub("/[^/]*$", "", paths), "/", fixed = TRUE)
  named <- vapply(folders, function(parts) rev(parts[parts %in% names])[1], "")
  is_telling <- length(names) == length(unique(addresses_of(members))) &&
    identical(sort(match(named, names)), sort(match(expected, names)))
  if (is_telling) stored[order(match(named, names))] <- stored[order(match(expected, names))]
  stored
}

# As little of each path as tells a layer's weights apart.
short_weight_names <- function(paths, layer) {
  parts <- strsplit(sub(":[0-9]+$", "", paths), "/", fixed = TRUE)
  last <- vapply(parts, utils::tail, "", 1)
  if (!anyDuplicated(last)) {
    return(last)
  }
  after_layer <- function(parts) parts[-seq_len(max(1, which(utils::head(parts, -1) == layer)))]
  make.unique(vapply(parts, function(parts) paste(after_layer(parts), collapse = "/"), ""), "_")
}
