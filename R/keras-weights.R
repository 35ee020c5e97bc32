# Finds which of an archive's arrays belong to each layer, and makes them its variables.

# Weights that no gradient changes.
keras_statistics <- c(
  "moving_mean", "moving_variance", "mean", "variance", "count", "moving_stddev", "renorm_mean",
  "renorm_stddev", "vector_u", "unscaled_kernel", "phase", "idf_weights", "summary"
)

# The names of a built-in layer's own weights, in order. "query/kernel" is that of an inner layer.
weight_roles <- function(layer) {
  roles <- as.character(if (!is.null(layer$kind$weights)) layer$kind$weights(layer$config))
  roles[!roles %in% unsaved_roles(layer)]
}

# Those of a layer's `roles` that Keras freezes, whatever the layer's own flag says.
fixed_roles <- function(layer, roles) {
  if (isTRUE(layer$kind$is_quantized)) {
    roles[roles != "bias"]
  } else if (!is.null(layer$kind)) {
    lora_base(roles)
  }
}

# Gives each layer of the tree its `datasets`, the paths of its arrays by role. The result has them
# all, by the name of the variable.
locate_keras_weights <- function(tree, archive) {
  tree$import$assets <- tree$import$assets %||% archive$members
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
    check_no_quantized_attention(layer, found - needed)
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
  plain <- gsub("/wrapped_cell(?=/)", "/cell", plain, perl = TRUE)
  plain <- sub("/vars/idf_weights$", "/vars/0", plain)
  kept <- which(grepl("/vars/[0-9]+$", plain) & !grepl("seed_generator/", plain, fixed = TRUE))
  kept <- kept[order(as.double(name_leaf(plain[kept])))]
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
    layer$datasets <- stats::setNames(paths, paste0(inner, name_leaf(paths)))
    return()
  }
  # It holds two copies of its state, of which Keras loads the inner layer's last.
  layer$group <- if (layer$class == "TextVectorization") paste0(own, "_lookup_layer/") else own
  roles <- weight_roles(layer)
  inner <- ifelse(name_scope(roles) == "", "", paste0(name_scope(roles), "_dense/"))
  paths <- as.character(unlist(numbered[paste0(layer$group, unique(inner), recycle0 = TRUE)]))
  # It also lists the inner layer's kernel, of which Keras loads the inner layer's own copy last.
  if (layer$class == "SpectralNormalization") paths <- utils::tail(paths, 1)
  check_weight_count(layer, length(roles), length(paths))
  layer$datasets <- stats::setNames(paths, roles)
  groups <- paste0(own, names(layer$children), recycle0 = TRUE)
  Map(locate_in_groups, layer$children, groups, list(numbered))
}

# Variables ----------------------------------------------------------------------------------------

# Gives each of the located `layers` its `weights`, by role.
load_keras_weights <- function(layers, archive) {
  datasets <- lapply(layers, `[[`, "datasets")
  owners <- factor(rep(seq_along(layers), lengths(datasets)), seq_along(layers))
  Map(layers, split(archive$arrays[unlist(datasets)], owners), f = function(layer, arrays) {
    with_layer_errors(layer, load_layer_weights(layer, arrays))
  })
}

load_layer_weights <- function(layer, arrays) {
  dtype <- if (length(arrays) > 0) layer_dtype(layer)
  layer$weights <- Map(arrays, weight_names(layer), f = function(array, name) {
    array_variable(array, name, if (is_float_dtype(array$dtype)) dtype else array$dtype)
  })
  names(layer$weights) <- names(layer$datasets)
  if (!is.null(layer$config[["lora_rank"]])) start_lora(layer)
  describe_layer_weights(layer)
}

# A layer's weight, or NULL if its settings leave it out. NA in `shape` fits any size.
layer_weight <- function(layer, role, shape = NULL) {
  if (isTRUE(layer$import$starts_weights)) start_weight(layer, role, shape)
  variable <- layer$weights[[role]]
  if (!is.null(variable)) {
    check_fits(variable, list(dtype = NA, shape = shape), paste0("Its weight `", role, "`"))
    value <- layer$changed_weights[[role]] %||% with_lora(read_variable(variable), layer, role)
    round_operands(value, layer, "weights")
  }
}
