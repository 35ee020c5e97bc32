#' Read and assign a variable
#'
#' A variable is a reference, like an environment: an assignment shows through every copy of it, in
#' every store and model that holds it. It survives [saveRDS()] with its value, and what shared it
#' when they were saved together still does.
#'
#' It has the fields `$name`, `$dtype`, `$shape`, `$trainable` and `$caching_device`. A partitioned
#' one also has `$parts`, a list of variables, and is read and assigned as a whole.
#'
#' Its `$role` says what changes it. A `"weight"` takes the optimizer's steps in [fit()], if it is
#' trainable. A `"statistic"` is a moving average of batch normalization, which follows the batches
#' while its layer is trained. A `"state"` changes only when the model itself writes it, as a
#' stateful recurrent layer does in every call.
#'
#' @param variable,x A variable, as from [get_variable()].
#' @param value An array of the variable's shape, or another variable of its shape and dtype. An
#'   array is converted to the dtype, and refused if that would lose more than float precision.
#' @inheritParams get_tensor
#' @param ... Not used.
#' @returns `assign_variable()` gives the variable, invisibly; `as.array()` its value, as do
#'   `as.matrix()` and `as.numeric()`. `dim()` gives its shape.
#' @examples
#' weight <- get_variable(variable_store(), "weight", shape = c(2, 3))
#' assign_variable(weight, matrix(1:6, 2, 3))
#' as.array(weight)
#' @export
assign_variable <- function(variable, value) {
  check_variable(variable)
  .Call(c_variable_assign, variable, value)
  invisible(variable)
}

#' @rdname assign_variable
#' @export
as.array.thaw_variable <- function(x, ..., int64 = "double") {
  check_int64(int64)
  .Call(c_variable_read, x, int64)
}

#' @export
as.matrix.thaw_variable <- function(x, ...) as.matrix(as.array(x, ...))

#' @export
as.double.thaw_variable <- function(x, ...) as.double(as.array(x))

#' @export
dim.thaw_variable <- function(x) x$shape

#' @export
`[.thaw_variable` <- function(x, ...) {
  abort_thaw("argument", c("Can't subset a variable.", i = "Get its value with {.fn as.array}."))
}

#' @export
print.thaw_variable <- function(x, ...) {
  facts <- c(
    paste(x$dtype, format_shape(x$shape)),
    if (!is.null(x$parts)) paste(length(x$parts), if (length(x$parts) == 1) "part" else "parts"),
    if (!x$trainable) "not trainable",
    if (!variable_has_value(x)) "no value"
  )
  cat("<thaw_variable> ", printable(x$name), ": ", toString(facts), "\n", sep = "")
  invisible(x)
}

#' @export
`[[<-.thaw_variable` <- function(x, i, value) {
  if (i %in% c("name", "dtype", "shape", "parts", "offsets", "state", "value", "role")) {
    advice <- "See {.fn assign_variable} and {.fn rename_variables}."
    abort_thaw("argument", c("A variable's {.field {i}} can't be set.", i = advice), arg = i)
  }
  if (i == "trainable") check_flag(value, arg = i)
  assign(i, value, envir = x)
  x
}

#' @export
`$<-.thaw_variable` <- function(x, name, value) `[[<-`(x, name, value = value) # nolint

# A variable of stored form 1 has no role until its model is migrated.
is_weight <- function(variable) (variable$role %||% "weight") == "weight"

check_variable <- function(x, arg = rlang::caller_arg(x)) {
  check_class(x, "thaw_variable", "a variable", arg = arg)
}

count_bytes <- function(variables) sum(.Call(c_variables_list, variables)$bytes, na.rm = TRUE)

variable_has_value <- function(variable) .Call(c_variable_has_value, variable)

# Gives a function that puts back the values that these variables have now.
snapshot_variables <- function(variables) {
  kept <- Filter(variable_has_value, variables)
  saved <- lapply(kept, clone_variable)
  function() Map(assign_variable, kept, saved)
}

# A variable that is in no store. Its shape may be partial or NULL, and it may have no value yet.
new_variable <- function(name, dtype, shape, value = NULL, trainable = TRUE, role = "weight") {
  variable <- .Call(c_variable_create, name, dtype, shape)
  if (!is.null(value)) .Call(c_variable_assign, variable, value)
  assign("trainable", trainable, envir = variable)
  if (role != "weight") set_role(variable, role)
  variable
}

# For importers. A statistic `follows` the weights of its layer: it is updated while any of them is
# trained.
set_role <- function(variable, role, follows = list()) {
  assign("role", role, envir = variable)
  if (role != "weight") assign("trainable", FALSE, envir = variable)
  if (role == "statistic") assign("follows", unname(follows), envir = variable)
  .Call(c_variable_take_role, variable)
  for (part in variable$parts) set_role(part, role, follows)
  invisible(variable)
}

# `offsets` has a vector for each part, which says where on each axis it starts, from 0.
new_partitioned_variable <- function(name, full_shape, parts, offsets) {
  variable <- .Call(c_variable_join, name, full_shape, unname(parts), unname(offsets))
  assign("trainable", parts[[1]]$trainable, envir = variable)
  variable
}

# A copy of the variable, whose value is copied on write. `clone_part` is applied to its parts and
# to the weights that it follows, so that a caller can supply existing clones.
clone_variable <- function(variable, clone_part = clone_variable) {
  clone <- if (is.null(variable$parts)) {
    .Call(c_variable_clone, variable)
  } else {
    parts <- lapply(variable$parts, clone_part)
    new_partitioned_variable(variable$name, variable$shape, parts, variable$offsets)
  }
  fields <- mget(setdiff(ls(variable), c("state", "parts")), envir = variable)
  if (!is.null(fields$follows)) fields$follows <- lapply(fields$follows, clone_part)
  list2env(fields, envir = clone)
}
