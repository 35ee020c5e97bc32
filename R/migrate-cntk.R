# Migrates a CNTK model of stored form 1, whose variables had no roles.

#' @export
migrate_format.thaw_cntk_model <- function(model) {
  model$has_training_form <- TRUE
  facts <- open_cntk(model, with_contents = TRUE)
  adopt_native(model, facts$native)
  add_parameters(model, facts$parameters)
}
