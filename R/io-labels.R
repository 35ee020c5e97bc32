# The files that thaw writes keep a model's `features` and `classes`, where the format has a place
# that its framework ignores. A file's *labels* are a list of those two, each a list of character
# vectors that is named by port. So labels for one cut of a graph never apply to another.

# From an object of parsed JSON, which may have other members. NULL if it has no labels.
as_file_labels <- function(object) {
  strings <- function(x) vapply(x, function(text) text %||% NA_character_, "", USE.NAMES = FALSE)
  fields <- intersect(c("features", "classes"), names(object))
  if (length(fields) > 0) lapply(object[fields], lapply, strings)
}

# The model's own, and its file's for other ports. NULL if there are none.
labels_to_write <- function(model) {
  own <- list(
    features = model$features,
    classes = if (!is.null(model$classes)) under_names(model$outputs$name, model$classes)
  )
  labels <- Map(own, names(own), f = function(own, field) {
    all <- as.list(model$file_labels[[field]])
    replace(all, names(own), lapply(own, enc2utf8))
  })
  if (any(lengths(labels) > 0)) labels[lengths(labels) > 0]
}

# For toJSON(auto_unbox = TRUE), so that a lone label is still an array.
boxed_labels <- function(labels) lapply(labels, lapply, as.list)

# Call this after the graph is cut. `features` and `classes` are read_model()'s, which come first.
adopt_labels <- function(model, features, classes) {
  of_ports <- function(field, ports) {
    labels <- model$file_labels[[field]]
    labels[names(labels) %in% ports$name]
  }
  features <- as_features(features, model) %||% of_ports("features", model$inputs)
  model$features <- if (length(features) > 0) features
  in_file <- unique(of_ports("classes", model$outputs))
  model$classes <- classes %||% if (length(in_file) == 1) in_file[[1]]
}
