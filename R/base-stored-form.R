# What models, stores and contexts share, so that they survive serialize(). See docs/stored-form.md.

stored_form_version <- 2L

# The `namespace` field makes unserialize() load thaw, which registers the object's methods.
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
  if (isTRUE(version < stored_form_version)) migrate(x)
}

# Changes `x` in place. Only a model has anything to change (migrate.R).
migrate <- function(x) UseMethod("migrate")

#' @export
migrate.default <- function(x) NULL
