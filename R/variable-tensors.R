#' Look at the tensors of a checkpoint or a store
#'
#' Listing reads no values, and `get_tensor()` reads only the one that it gives. A partitioned
#' variable is listed and read under its whole name.
#'
#' A tensor is a plain array, indexed as in Python but from 1. Rank 0 has no `dim`.
#'
#' | dtype | in R |
#' | --- | --- |
#' | floats | double |
#' | int8 to int32, uint8, uint16, quantized | integer, or double if it holds -2^31, R's `NA` |
#' | uint32, int64, uint64 | as `int64` says |
#' | bool, complex | logical, complex |
#' | string | character, or a list of raw vectors if an element holds NUL or is not UTF-8 |
#' | variant | a list of raw vectors |
#'
#' @param x A [checkpoint_reader()] or a [variable_store()].
#' @param name A string. `has_tensor()` takes any number of them.
#' @param int64 How to give wide integers: `"double"`, which warns if it has to round them,
#'   `"character"` for decimal text, or `"integer64"` for the class of the package bit64.
#' @returns
#' * `has_tensor()`: a logical vector.
#' * `get_tensor()`: an array, or `NULL` if there is none of that name.
#' * `variable_shapes()`: a named list of integer vectors.
#' * `variable_dtypes()`: a named character vector.
#'
#' `as.data.frame()` gives `name`, `dtype`, `shape` and `bytes` together. `names()` and `length()`
#' work too.
#' @examples
#' reader <- checkpoint_reader(system.file("extdata", "checkpoint", package = "thaw"))
#' variable_shapes(reader)
#' has_tensor(reader, "dense/bias")
#' get_tensor(reader, "dense/kernel")
#' get_tensor(reader, "global_step", int64 = "character")
#' as.data.frame(reader)
#' @export
get_tensor <- function(x, name, int64 = "double") {
  check_string(name)
  check_int64(int64)
  UseMethod("get_tensor")
}

#' @rdname get_tensor
#' @export
has_tensor <- function(x, name) {
  check_character(name)
  UseMethod("has_tensor")
}

#' @rdname get_tensor
#' @export
variable_shapes <- function(x) {
  listing <- list_tensors(x)
  stats::setNames(listing$shape, listing$name)
}

#' @rdname get_tensor
#' @export
variable_dtypes <- function(x) {
  listing <- list_tensors(x)
  stats::setNames(listing$dtype, listing$name)
}

#' @export
get_tensor.default <- function(x, name, int64 = "double") abort_no_tensors(x)

#' @export
has_tensor.default <- function(x, name) abort_no_tensors(x)

abort_no_tensors <- function(x) abort_argument("x", "a checkpoint reader or a variable store", x)

# A listing: the list of the columns `name`, `dtype`, `shape` and `bytes`.
list_tensors <- function(x) UseMethod("list_tensors")

#' @export
list_tensors.default <- function(x) abort_no_tensors(x)

#' @export
has_tensor.thaw_store <- function(x, name) {
  !vapply(.Call(c_store_find, x$pointer, name), is.null, NA)
}

#' @export
get_tensor.thaw_store <- function(x, name, int64 = "double") {
  variable <- store_get(x, name)
  if (!is.null(variable)) .Call(c_variable_read, variable, int64)
}

#' @export
list_tensors.thaw_store <- function(x) {
  variables <- store_variables(x)
  listing <- .Call(c_variables_list, variables)
  listing$name <- as.character(names(variables))
  listing
}

#' @export
names.thaw_reader <- function(x) list_tensors(x)$name

#' @export
names.thaw_store <- function(x) as.character(names(store_variables(x)))

# str() and IDEs call length() on a closed reader too, so it must not fail.
#' @export
length.thaw_reader <- function(x) length(tryCatch(names(x), thaw_error = function(error) NULL))

#' @export
length.thaw_store <- function(x) length(names(x))

#' @export
as.data.frame.thaw_reader <- function(x, ...) {
  listing <- list_tensors(x)
  structure(listing, class = "data.frame", row.names = seq_along(listing$name))
}

#' @export
as.data.frame.thaw_store <- as.data.frame.thaw_reader

# Without this method, `[[` on these environments would silently give NULL.
#' @export
`[[.thaw_reader` <- function(x, ...) {
  problem <- "Can't subset {describe_type(x)}."
  abort_thaw("argument", c(problem, i = "Read a tensor with {.fn get_tensor}."))
}

#' @export
`[[.thaw_store` <- `[[.thaw_reader`

# `x` is a reader or a store. `what` is "tensor" or "variable", for the message.
check_has_tensors <- function(x, names, what) {
  unknown <- names[!has_tensor(x, names)]
  if (length(unknown) > 0) {
    hint <- nearest_names_hint(unknown[[1]], list_tensors(x)$name)
    problem <- "There is no {what} named {.val {printable(unknown[[1]])}}."
    abort_thaw("argument", c(problem, hint), variable = unknown)
  }
}
