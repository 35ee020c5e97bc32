# Brings a model of stored form 1 up to date.

# A signature's outputs were sorted by name. Those that the user chose keep the user's order: only
# read_model(outputs = ) set `has_guessed_outputs` in a model with a signature.
migrate_ports <- function(model) {
  if (!is.null(model[["signature"]]) && is.null(model[["has_guessed_outputs"]])) {
    model$outputs <- in_recorded_order(model$outputs, model)
  }
}
