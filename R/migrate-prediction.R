# Brings a model of stored form 1 up to date.

migrate_prediction <- function(model) {
  # Features were those of a model's one input.
  if (is.character(model$features)) {
    model$features <- stats::setNames(list(model$features), predicting_part(model)$inputs$name)
  }
  # fit() did not record its loss, so a linear unit may have learned logits, or 0 and 1.
  if (!is.null(model$history) && length(model$classes) == 2 && length(model$outputs$name) == 1) {
    shape <- model$outputs$shape[[1]]
    if (!isTRUE(column_count(shape) > 1)) model$outputs$meaning <- "unrecorded"
  }
}
