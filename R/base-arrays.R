# Shapes and dtypes, and how R's arrays map to tensors.

# The tensor shape of an R value. One number without `dim` is a scalar.
array_shape <- function(x) {
  if (is_variable(x) || !is.null(dim(x))) {
    dim(x)
  } else if (length(x) == 1) {
    integer()
  } else {
    length(x)
  }
}

# The default dtype of an R value.
array_dtype <- function(x) if (is_variable(x)) x$dtype else .Call(c_natural_dtype, x)

shapes_compatible <- function(a, b) {
  is.null(a) || is.null(b) || (length(a) == length(b) && all(a == b, na.rm = TRUE))
}

is_float_dtype <- function(dtype) grepl("float", dtype, fixed = TRUE)

element_bytes <- function(dtype) .Call(c_dtype_size, dtype)

check_int64 <- function(int64) {
  check_choice(int64, c("double", "character", "integer64"))
  if (int64 == "integer64") check_suggested("bit64", '`int64 = "integer64"`')
}

# Called from C. `form` is the R type that the integers were converted to.
warn_precision <- function(form) {
  problem <- switch(form,
    double = "Some 64-bit integers were rounded, as a double can't hold them.",
    integer64 = "Some 64-bit integers became `NA`, as an integer64 can't hold them."
  )
  advice <- 'To read a tensor exactly, use `get_tensor(int64 = "character")`.'
  warn_thaw("precision", c(problem, i = advice))
}

# The bytes of a scalar string tensor, or none for anything else.
string_bytes <- function(x) {
  if (is.character(x)) x <- lapply(x, charToRaw)
  if (is.list(x) && length(x) == 1) x[[1]] else raw()
}

is_variable <- function(x) inherits(x, "thaw_variable")

# Checks that `value` has the dtype and shape of `wanted`. `what` starts the message, and `...` are
# the fields of the error.
check_fits <- function(value, wanted, what, ...) {
  if (!is.na(wanted$dtype) && value$dtype != wanted$dtype) {
    abort_thaw("dtype", "{what} is {value$dtype}, where {wanted$dtype} is needed.", ...)
  }
  if (!shapes_compatible(value$shape, wanted$shape)) {
    problem <- "has shape {format_shape(value$shape)}, but needs {format_shape(wanted$shape)}."
    abort_thaw("shape", paste("{what}", problem), ...)
  }
}
