# Migrates a Keras model of stored form 1. Its first fit() rebuilds its graph (keras-rebuild.R).

#' @export
migrate_format.thaw_keras_model <- function(model) {
  lost <- c(model$private$unapplied, if (has_stored_mask(model)) "mask")
  model$untrainable <- sprintf("An earlier version of thaw stored it without its `%s`.", lost)
  model$private$unapplied <- NULL
  model$private$awaits_rebuilding <- TRUE
  model$private$file <- migrate_keras_file(model$private$file)
  NextMethod()
}

# It was kept whole, as `bytes`.
migrate_keras_file <- function(file) {
  bytes <- file$bytes
  if (file$container == "zip") {
    content <- unzip_keras(raw_extents(list(bytes)))
    file$members <- content$members
    bytes <- read_extents(content$weights)
  }
  file$has_architecture <- file$container == "zip" ||
    length(grepRaw("model_config", utils::head(bytes, 2^31 - 1), fixed = TRUE)) > 0
  file$shards <- list(list(bytes = bytes, runs = length(bytes)))
  file$bytes <- NULL
  file
}

holds_keras_layers <- function(model) {
  inner <- lapply(model$fragment$nodes, function(node) node$inner$model)
  any(vapply(c(model, inner), inherits, NA, "thaw_keras_model"))
}

# Moving averages can be recognized only by name here. The stored graph has no nodes that update
# them, so they are marked until it is rebuilt.
mark_stored_averages <- function(model) {
  variables <- unname(model$slots)
  names <- vapply(variables, `[[`, "", "name")
  for (i in grep("/moving_(mean|variance)$", names)) {
    own <- names %in% paste0(name_scope(names[[i]]), c("/gamma", "/beta"))
    set_role(variables[[i]], "statistic", variables[own])
    assign("lacks_update", TRUE, envir = variables[[i]])
  }
}

has_stored_mask <- function(model) {
  ops <- vapply(model$fragment$nodes, `[[`, "", "op")
  "NotEqual" %in% ops && any(lengths(model$outputs$shape) > 2)
}
