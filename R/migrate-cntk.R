# Migrates a CNTK model of stored form 1: the roles of its variables, and its ports.

#' @export
migrate_format.thaw_cntk_model <- function(model) {
  model$has_training_form <- TRUE
  facts <- reopen_cntk(model, with_contents = TRUE)
  add_parameters(model, facts$parameters)
  # Stored form 1 has no `predictions` if the user chose the outputs.
  model$outputs$is_loss[] <- FALSE
  if (!is.null(model$private$predictions)) mark_losses(model, model$private$predictions)
  model$private$predictions <- NULL
}
