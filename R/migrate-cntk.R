# Migrates a CNTK model of stored form 1: the roles of its variables, and its ports.

#' @export
migrate_format.thaw_cntk_model <- function(model) {
  model$has_training_form <- TRUE
  facts <- reopen_cntk(model, with_contents = TRUE)
  add_parameters(model, facts$parameters)
  # It had no `predictions` if the user chose its outputs.
  model$outputs$is_loss[] <- FALSE
  if (!is.null(model$private$predictions)) mark_losses(model, model$private$predictions)
  model$private$predictions <- NULL
}
