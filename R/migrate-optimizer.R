# Brings the optimizer of a model of stored form 1 up to date.
#
# That form kept the last fit's `name`, its count of `steps`, and its `first` and `second` moments.
# It kept no settings, so they get the defaults that fit() had then.
migrate_optimizer <- function(model) {
  old <- model[["optimizer"]]
  if (is.null(old[["name"]])) {
    model$optimizer <- NULL
    return(invisible())
  }
  optimizer <- new_optimizer(old$name, "plain")
  optimizer$rate <- 0.001
  slots <- list(momentum = old[["first"]], velocity = old[["second"]])
  # Stored form 1 kept SGD's momentum with the opposite sign to Keras's.
  if (old$name == "sgd") slots$momentum <- lapply(slots$momentum, negated_variable)
  optimizer$state <- list(iterations = old$steps, slots = slots[lengths(slots) > 0])
  model$optimizer <- optimizer
}

negated_variable <- function(variable) {
  value <- if (variable_has_value(variable)) -as.array(variable)
  new_variable(variable$name, variable$dtype, variable$shape, value)
}
