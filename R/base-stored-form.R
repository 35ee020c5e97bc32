# What models, stores and contexts share, so that they survive serialize(). See docs/stored-form.md.

stored_form_version <- 2L

# Reading the reference to the namespace loads thaw, without which R would find no method.
new_reference <- function(fields, class) {
  stamp <- list(stored_form = stored_form_version, namespace = topenv())
  structure(list2env(c(stamp, fields), parent = emptyenv()), class = class)
}

# Refuses an object from a later release, and brings a model from an earlier one up to date.
check_stored_form <- function(x) {
  version <- if (is.environment(x)) .subset2(x, "stored_form")
  if (isTRUE(version > stored_form_version)) {
    problem <- "This {.cls {class(x)[[1]]}} was saved by a newer version of thaw."
    abort_thaw("unsupported", c(problem, i = "Update thaw to use it."), version = version)
  }
  if (isTRUE(version < stored_form_version) && inherits(x, "thaw_model")) migrate_model(x)
}

# The steps work on a copy, so that an error or an interrupt leaves the model as it was stored.
migrate_model <- function(model) {
  migrated <- copy_model(model, list(stored_form = stored_form_version, native = NULL))
  migrate_files(migrated)
  migrate_ports(migrated)
  migrate_training(migrated)
  migrate_prediction(migrated)
  # Last, since it adopts a SavedModel's own optimizer, which the others would take for an old one.
  migrate_variables(migrated)
  suspendInterrupts({
    rm(list = setdiff(names(model), names(migrated)), envir = model)
    list2env(as.list.environment(migrated), envir = model)
  })
}
