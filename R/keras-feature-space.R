# FeatureSpace. A model that uses one holds just its inner layers. One that was saved alone becomes
# the Functional model of those layers.

feature_space_kinds <- function() {
  join <- function(x, axis = -1) {
    values <- as_values(x)
    concat_along(values, python_axes(axis, rank_of(values[[1]])))
  }
  list(TFDConcat = keras_kind(join), TFDIdentity = keras_kind(identity))
}

# The entry of that model. An inner layer's `group` is where the file has its weights and assets.
feature_space_model <- function(entry) {
  config <- entry[["config"]]
  features <- lapply(config[["features"]], `[[`, "config")
  crosses <- lapply(config[["crosses"]], `[[`, "config")
  names(crosses) <- vapply(crosses, function(x) paste(x[["feature_names"]], collapse = "_X_"), "")
  inputs <- Map(names(features), features, f = function(name, feature) {
    layer_entry("InputLayer", name, list(batch_shape = list(NULL, 1L), dtype = feature[["dtype"]]))
  })
  prepared <- lapply(features, `[[`, "preprocessor")
  groups <- numbered_groups(vapply(prepared, `[[`, "", "class_name"), "preprocessors")
  prepared <- Map(prepared, names(features), groups, f = function(layer, name, group) {
    c(called_on(layer, name), name = paste0(name, "_preprocessor"), group = group)
  })
  crossed <- Map(names(crosses), crosses, f = function(name, cross) {
    crossing <- layer_entry("HashedCrossing", name, list(num_bins = cross[["crossing_dim"]]))
    called_on(crossing, entry_names(prepared[unlist(cross[["feature_names"]])]))
  })
  by_name <- function(x) x[order(as.character(names(x)), method = "radix")]
  ends <- c(by_name(prepared), by_name(crossed))
  is_one_hot <- vapply(c(features, crosses)[names(ends)], `[[`, "", "output_mode") == "one_hot"
  encoded <- ends[is_one_hot] <- Map(one_hot_entry, ends[is_one_hot], names(ends)[is_one_hot])
  joined <- if (config[["output_mode"]] == "concat") {
    ends <- list(called_on(layer_entry("TFDConcat", "features", list()), entry_names(ends)))
  }
  references <- function(entries) lapply(entry_names(entries), list, 0, 0)
  list(class_name = "Functional", config = list(
    name = "feature_space", layers = unname(c(inputs, prepared, crossed, encoded, joined)),
    input_layers = references(inputs), output_layers = references(ends)
  ))
}

layer_entry <- function(class, name, config) {
  list(class_name = class, name = name, config = c(config, trainable = TRUE))
}

entry_names <- function(entries) vapply(entries, `[[`, "", "name")

# As Keras 2 records a call.
called_on <- function(entry, names) {
  c(entry, list(inbound_nodes = list(lapply(unname(names), list, 0, 0))))
}

one_hot_entry <- function(source, name) {
  config <- source[["config"]]
  count <- config[["vocabulary_size"]] %||% config[["num_tokens"]] %||% config[["num_bins"]]
  encoding <- layer_entry("CategoryEncoding", paste0(name, "_encoding"), list(num_tokens = count))
  called_on(encoding, source[["name"]])
}
