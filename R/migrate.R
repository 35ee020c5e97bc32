# Brings a model of stored form 1 up to date. See docs/stored-form.md.

# The steps work on a copy, so that an error or an interrupt leaves the model as it was stored.
#' @export
migrate.thaw_model <- function(x) {
  model <- copy_model(x, list(stored_form = stored_form_version, native = NULL))
  # Stored form 1 kept a format's private fields at the top level.
  private <- setdiff(names(model), names(model_fields))
  model$private <- mget(private, envir = model)
  rm(list = private, envir = model)
  model$inputs <- do.call(new_ports, model$inputs)
  model$outputs <- do.call(new_ports, model$outputs)
  for (variable in c(model$slots, store_variables(model$store))) {
    if (is.null(variable$role)) set_role(variable, "weight")
  }
  # Before the format's step, which may adopt the file's optimizer.
  migrate_optimizer(model)
  migrate_format(model)
  migrate_prediction(model)
  validate_model(model)
  suspendInterrupts({
    rm(list = private, envir = x)
    list2env(as.list.environment(model), envir = x)
  })
}

# Each format that stored form 1 knew has a method.
migrate_format <- function(model) UseMethod("migrate_format")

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
