# Methods for vetiver's generics, which are registered when it is loaded.

# nolint start: object_name_linter, object_length_linter.

#' @exportS3Method vetiver::vetiver_create_description
vetiver_create_description.thaw_model <- function(model) {
  paste0("A neural network (", model$format, ")")
}

#' @exportS3Method vetiver::vetiver_create_meta
vetiver_create_meta.thaw_model <- function(model, metadata) {
  vetiver::vetiver_meta(metadata, required_pkgs = "thaw")
}

#' @exportS3Method vetiver::vetiver_ptype
vetiver_ptype.thaw_model <- function(model, ..., prototype_data = NULL) {
  check_class(prototype_data, "data.frame", "a data frame like those that the model will be given")
  prototype_data[0, , drop = FALSE]
}

#' @exportS3Method vetiver::handler_predict
handler_predict.thaw_model <- function(vetiver_model, ...) {
  function(req) {
    newdata <- req$body
    prototype <- vetiver_model$prototype
    if (!is.null(prototype)) newdata <- vetiver::vetiver_type_convert(newdata, prototype)
    augment(vetiver_model$model, newdata, ...)[-seq_along(newdata)]
  }
}

# nolint end
