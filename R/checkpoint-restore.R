#' Copy a checkpoint's values into a store or a model
#'
#' Each variable whose key the checkpoint has, with the same dtype and shape, takes that value,
#' however either of them is partitioned. The others are left alone. If the checkpoint proves to be
#' damaged, no variable changes.
#'
#' A Keras file's weights go into a Keras model, or one from [add_layer()], as `load_weights()` puts
#' them: by the order of the layers, whatever their names. Weights that do not fit are then an
#' error, and nothing changes. So is an `.h5` file whose inner models were frozen otherwise, which
#' changes their order. To go by names instead, give `rename` or [model_variables()]. The
#' optimizer's state is not restored.
#'
#' @param store A [variable_store()] or a model, which is changed in place.
#' @param path A [checkpoint_reader()], or a path for one.
#' @param rename A function from a variable's name to its key in the checkpoint. `NA` or `NULL`
#'   leaves the variable out.
#' @returns A data frame of `name` and `status`. Each variable is `"restored"`, `"missing"` from the
#'   checkpoint, or a `"mismatch"` of dtype or shape. Then come the keys that were `"unused"`.
#' @examples
#' store <- variable_store()
#' get_variable(store, "encoder/dense/kernel", shape = c(4, 3))
#' get_variable(store, "encoder/dense/bias", shape = 5)
#' get_variable(store, "head/kernel", shape = c(3, 1))
#' restore_variables(store, system.file("extdata", "checkpoint", package = "thaw"),
#'                   rename = function(name) sub("^encoder/", "", name))
#' @export
restore_variables <- function(store, path, rename = identity) {
  check_class(store, c("thaw_store", "thaw_model"), "a variable store or a model")
  check_function(rename)
  reader <- local_reader(path)
  if (inherits(store, "thaw_model")) {
    report <- if (missing(rename)) restore_layers(reader, store)
    return(report %||% restore_variables(model_variables(store), reader, rename))
  }
  variables <- store_variables(store)
  names <- as.character(names(variables))
  keys <- vapply(names, checkpoint_key, "", rename = rename, USE.NAMES = FALSE)

  listing <- list_tensors(reader)
  rows <- match(keys, listing$name)
  status_of <- function(variable, row) {
    if (is.na(row)) {
      return("missing")
    }
    fits <- identical(variable$dtype, listing$dtype[[row]]) &&
      shapes_compatible(variable$shape, listing$shape[[row]])
    if (fits) "restored" else "mismatch"
  }
  status <- as.character(Map(status_of, variables, rows))
  restored <- status == "restored"
  restore_tensors(reader, variables[restored], keys[restored])
  restoration_report(names, status, setdiff(listing$name, keys))
}

# For a file that matches its weights with a model's layers, and not by name. Gives the report, or
# NULL if it has no such rule for this model.
restore_layers <- function(reader, model) UseMethod("restore_layers")

#' @export
restore_layers.thaw_reader <- function(reader, model) NULL

restoration_report <- function(names, status, unused) {
  data.frame(name = c(names, unused), status = c(status, rep("unused", length(unused))))
}

checkpoint_key <- function(name, rename) {
  key <- call_for_variable("renaming", name, rename(name))
  if (is.null(key) || (rlang::is_scalar_atomic(key) && is.na(key))) {
    return(NA_character_)
  }
  check_string(key, arg = "rename(name)")
  key
}

# Reads the tensor `key` now.
restore_variable <- function(variable, reader, key) {
  .Call(c_variables_restore, list(variable), reader$pointer, key, NULL)
  invisible(variable)
}

# Gives each variable the slice of `key` that has its shape, at its offset. With NULL, all of it.
restore_slices <- function(variables, reader, key, offsets) {
  .Call(c_variables_restore, variables, reader$pointer, rep(key, length(variables)), offsets)
}
