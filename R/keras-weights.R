# Finds which of an archive's arrays belong to each layer, and makes them its variables.

# Weights that no gradient changes.
keras_statistics <- c(
  "moving_mean", "moving_variance", "mean", "variance", "count", "moving_stddev", "renorm_mean",
  "renorm_stddev", "vector_u", "unscaled_kernel", "phase"
)

# The names of a built-in layer's own weights, in order. "query/kernel" is that of an inner layer.
weight_roles <- function(layer) {
  as.character(if (!is.null(layer$kind$weights)) layer$kind$weights(layer$config))
}

# Gives each layer of the tree its `datasets`, the paths of its arrays by role. The result has them
# all, by the name of the variable.
locate_keras_weights <- function(tree, archive) {
  if (is.null(archive$listing)) {
    locate_in_groups(tree, "", numbered_datasets(names(archive$arrays)))
  } else {
    layers <- unname(tree$children)
    Map(locate_in_list, layers, match_listing(layers, archive$listing))
  }
  paths <- unlist(lapply(flatten_layers(tree), function(layer) {
    stats::setNames(as.character(layer$datasets), weight_names(layer))
  }))
  absent <- names(paths)[!paths %in% names(archive$arrays)]
  if (length(absent) > 0) {
    problem <- "The weight {.code {printable(absent[[1]])}} is missing, or is not numbers."
    abort_thaw("format", problem, variable = absent[[1]])
  }
  twice <- names(paths)[duplicated(names(paths))]
  if (length(twice) > 0) {
    abort_thaw("format", "Two weights are named {.code {printable(twice[[1]])}}.")
  }
  paths
}

weight_names <- function(layer) paste0(layer$path, "/", names(layer$datasets), recycle0 = TRUE)

check_weight_count <- function(layer, needed, found) {
  if (needed != found) {
    abort_thaw("format", c(
      "Layer {.code {printable(layer$path)}} has {needed} weight{?s}, but the file holds {found}.",
      i = "The weights may be another model's, or those of a layer that two inner models share."
    ), layer = layer$path)
  }
}

# The layout of `.keras` and `.weights.h5` ---------------------------------------------------------

# The paths in each group's `vars`, in order, by the name that Keras 3 gives the group.
numbered_datasets <- function(paths) {
  plain <- gsub("\\", "/", as.character(paths), fixed = TRUE)
  plain <- gsub("/_layer_checkpoint_dependencies/", "/layers/", plain, fixed = TRUE)
  plain <- gsub("/_(query|key|gate|value|output)_dense/", "/\\1_dense/", plain)
  kept <- which(grepl("/vars/[0-9]+$", plain) & !grepl("seed_generator/", plain, fixed = TRUE))
  kept <- kept[order(as.double(basename(plain[kept])))]
  groups <- sub("vars/[0-9]+$", "", plain[kept])
  split(as.character(paths)[kept], factor(groups, sort(unique(groups), method = "radix")))
}

locate_in_groups <- function(layer, group, numbered) {
  own <- paste0(group, "/")
  if (is.null(layer$kind)) {
    inside <- numbered[startsWith(as.character(names(numbered)), own)]
    inside <- inside[order(names(inside) != own)]
    paths <- as.character(unlist(inside))
    inner <- rep(substring(names(inside), nchar(own) + 1), lengths(inside))
    layer$datasets <- stats::setNames(paths, paste0(inner, basename(paths)))
    return()
  }
  roles <- weight_roles(layer)
  inner <- ifelse(dirname(roles) == ".", "", paste0(dirname(roles), "_dense/"))
  paths <- as.character(unlist(numbered[paste0(own, unique(inner), recycle0 = TRUE)]))
  # It also lists the inner layer's kernel, of which Keras loads the inner layer's own copy last.
  if (layer$class == "SpectralNormalization") paths <- utils::tail(paths, 1)
  check_weight_count(layer, length(roles), length(paths))
  layer$datasets <- stats::setNames(paths, roles)
  groups <- paste0(own, names(layer$children), recycle0 = TRUE)
  Map(locate_in_groups, layer$children, groups, list(numbered))
}

# The layout of `.h5` ------------------------------------------------------------------------------

# The paths for each top-level layer. Weights that were saved apart may have other names for their
# layers, and then go by order, as in Keras.
match_listing <- function(layers, listing) {
  listing <- listing[lengths(listing) > 0]
  names <- vapply(layers, function(layer) if (layer$is_operation) "" else layer$name, "")
  if (all(names(listing) %in% names)) {
    return(listing[match(names, names(listing))])
  }
  inside <- lapply(layers, flatten_layers)
  has <- function(test) vapply(inside, function(all) any(vapply(all, test, NA)), NA)
  weighted <- has(function(layer) length(weight_roles(layer)) > 0)
  if (sum(weighted) < length(listing)) {
    weighted <- weighted | has(function(layer) is.null(layer$kind))
  }
  if (sum(weighted) != length(listing)) {
    problem <- "It has weights for {length(listing)} layer{?s}; the model has {sum(weighted)}."
    abort_thaw("format", c(problem, i = "The weights may be another model's."))
  }
  replace(vector("list", length(layers)), weighted, listing)
}

# `paths` has the trainable weights of everything in the layer, and then the others.
locate_in_list <- function(top, paths) {
  paths <- as.character(paths)
  layers <- flatten_layers(top)
  is_custom <- vapply(layers, function(layer) is.null(layer$kind), NA)
  roles <- lapply(layers, weight_roles)
  for (layer in layers[is_custom]) {
    # Only names tell a custom layer's weights from those of its neighbours.
    is_own <- length(unlist(roles)) == 0 && sum(is_custom) == 1 |
      grepl(paste0("/", layer$name, "/"), paths, fixed = TRUE)
    layer$datasets <- stats::setNames(paths[is_own], short_weight_names(paths[is_own], layer$name))
    paths <- paths[!is_own]
  }
  check_weight_count(top, length(unlist(roles)), length(paths))
  owners <- rep(seq_along(layers), lengths(roles))
  is_frozen <- vapply(layers, FUN.VALUE = NA, function(layer) {
    deciding <- if (layer$import$is_keras3) enclosing_layers(layer) else list(layer)
    any(vapply(deciding, is_layer_frozen, NA))
  })
  paths[order(is_frozen[owners] | unlist(roles) %in% keras_statistics)] <- paths
  for (i in unique(owners)) layers[[i]]$datasets <- stats::setNames(paths[owners == i], roles[[i]])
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

# Variables ----------------------------------------------------------------------------------------

# Gives a located layer its `weights`, by role.
load_layer_weights <- function(layer, archive) {
  layer$weights <- Map(layer$datasets, weight_names(layer), f = function(path, name) {
    value <- archive$arrays[[path]]
    dtype <- archive$dtypes[[path]]
    if (startsWith(dtype, "float")) dtype <- layer_dtype(layer)
    new_variable(name, dtype, as.integer(dim(value)), value)
  })
  describe_layer_weights(layer)
}

# A layer's weight, or NULL if its settings leave it out. NA in `shape` fits any size.
layer_weight <- function(layer, role, shape = NULL) {
  variable <- layer$weights[[role]]
  if (!is.null(variable)) {
    check_fits(variable, list(dtype = NA, shape = shape), paste0("Its weight `", role, "`"))
    round_operands(layer$changed_weights[[role]] %||% read_variable(variable), layer, "weights")
  }
}
