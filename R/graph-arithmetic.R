#' Arithmetic on graph values
#'
#' R's operators and mathematical functions work on [graph values][graph_input] and on variables,
#' and give graph values.
#'
#' * Operators: `+ - * / ^ %% %/%`, the comparisons, and `& | !`. Operands are broadcast as in
#'   TensorFlow, which lines up their *last* axes; they are not recycled.
#' * `t()`, and from R 4.3 on `%*%`. In any version, `graph_op("MatMul", a, b)` is that product.
#' * The [Math][base::S3groupGeneric] group, but for `signif()`, `gamma()`, `cummax()` and
#'   `cummin()`.
#' * `sum()`, `prod()`, `max()`, `min()`, `range()`, `all()`, `any()` and `mean()`, over all axes.
#'   For one axis, use [graph_op()].
#'
#' As in R, a bool counts as 0 or 1, and integers become floats in `/` and in functions such as
#' `sqrt()`. An array takes the dtype of the other operand. Two dtypes are otherwise never mixed.
#'
#' A graph value holds no numbers yet, so R's other functions do not work on it. Operators do:
#'
#' | R | graph |
#' | --- | --- |
#' | `ifelse(test, yes, no)` | `graph_op("SelectV2", test, yes, no)` |
#' | `pmax(a, b)`, `pmin(a, b)` | `graph_op("Maximum", a, b)`, `graph_op("Minimum", a, b)` |
#' | `rowSums(x)`, `colMeans(x)` | `graph_op("Sum", x, 1)`, `graph_op("Mean", x, 0)` |
#' | `cbind(a, b)` | `graph_op("ConcatV2", list(a, b), 1)` |
#' | `x[, 2]` | `graph_op("GatherV2", x, 1, 1)` |
#' | `if`, `for` | [graph_if()], [graph_scan()] |
#'
#' @param e1,e2,x Graph values, variables or arrays.
#' @param ... More of these for a summary; `base` for `log()`; `digits` for `round()`.
#' @param na.rm Only `FALSE` is supported.
#' @returns A graph value.
#' @examples
#' x <- graph_input("x", c(NA, 2))
#' model <- build_model(list(y = 2 * tanh(x) + c(0, 10), total = sum(x^2)))
#' run_model(model, list(x = diag(2)))
#' @name graph-arithmetic
NULL

binary_ops <- c(
  "+" = "AddV2", "-" = "Sub", "*" = "Mul", "/" = "RealDiv", "^" = "Pow", "%%" = "FloorMod",
  "%/%" = "FloorDiv", "==" = "Equal", "!=" = "NotEqual", "<" = "Less", "<=" = "LessEqual",
  ">" = "Greater", ">=" = "GreaterEqual", "&" = "LogicalAnd", "|" = "LogicalOr"
)

math_ops <- c(
  sqrt = "Sqrt", floor = "Floor", ceiling = "Ceil", exp = "Exp", expm1 = "Expm1", log1p = "Log1p",
  cos = "Cos", sin = "Sin", tan = "Tan", acos = "Acos", asin = "Asin", atan = "Atan", cosh = "Cosh",
  sinh = "Sinh", tanh = "Tanh", acosh = "Acosh", asinh = "Asinh", atanh = "Atanh",
  lgamma = "Lgamma", digamma = "Digamma"
)

summary_ops <- c(sum = "Sum", prod = "Prod", max = "Max", min = "Min", all = "All", any = "Any")

cast_value <- function(x, dtype) {
  if (!has_dtype(x) || x$dtype == dtype) x else graph_op("Cast", x, DstT = dtype)
}

as_number <- function(x, other = NULL) {
  if (!has_dtype(x) || x$dtype != "bool") {
    return(x)
  }
  is_typed <- has_dtype(other) && other$dtype != "bool"
  cast_value(x, if (is_typed) other$dtype else if (is.double(other)) "float32" else "int32")
}

as_float <- function(x) {
  if (has_dtype(x) && grepl("int|bool", x$dtype)) cast_value(x, "float32") else x
}

apply_operator <- function(operator, a, b) {
  if (operator %in% c("&", "|", "==", "!=")) {
    return(graph_op(binary_ops[[operator]], a, b))
  }
  x <- as_number(a, b)
  y <- as_number(b, a)
  if (operator == "/") {
    graph_op("RealDiv", as_float(x), as_float(y))
  } else if (operator == "^" && identical(y, 2)) {
    graph_op("Square", x)
  } else {
    graph_op(binary_ops[[operator]], x, y)
  }
}

#' @rdname graph-arithmetic
#' @export
Ops.thaw_value <- function(e1, e2) {
  if (!missing(e2)) {
    return(apply_operator(.Generic, e1, e2))
  }
  switch(.Generic,
    "+" = as_value(as_number(e1)),
    "-" = graph_op("Neg", as_number(e1)),
    "!" = graph_op("LogicalNot", e1)
  )
}

# The elements in R's order, as a vector.
as_vector_value <- function(x) {
  if (length(x$shape) > 1) x <- graph_op("Transpose", x, rev(seq_along(x$shape)) - 1)
  graph_op("Reshape", x, -1)
}

log_value <- function(x, base = NULL) {
  natural <- graph_op("Log", as_float(x))
  if (is.null(base)) natural else natural / log(base)
}

round_value <- function(x, digits = 0) {
  check_count(digits, min = -Inf)
  if (digits == 0) graph_op("Round", x) else graph_op("Round", as_float(x) * 10^digits) / 10^digits
}

#' @rdname graph-arithmetic
#' @export
Math.thaw_value <- function(x, ...) {
  x <- as_value(as_number(x))
  if (.Generic %in% names(math_ops)) {
    return(graph_op(math_ops[[.Generic]], as_float(x)))
  }
  switch(.Generic,
    abs = graph_op("Abs", x),
    sign = graph_op("Sign", x),
    trunc = sign(as_float(x)) * floor(abs(x)),
    round = round_value(x, ...),
    log = log_value(x, ...),
    log2 = log_value(x, 2),
    log10 = log_value(x, 10),
    cospi = cos(pi * as_float(x)),
    sinpi = sin(pi * as_float(x)),
    tanpi = tan(pi * as_float(x)),
    trigamma = graph_op("Polygamma", 1, as_float(x)),
    cumsum = graph_op("Cumsum", as_vector_value(x), 0),
    cumprod = graph_op("Cumprod", as_vector_value(x), 0),
    abort_thaw("unsupported", "{.fn {(.Generic)}} does not work on graph values.")
  )
}

reduce_all <- function(op, x) {
  if (is.null(x$shape)) x <- graph_op("Reshape", x, -1)
  graph_op(op, x, array(seq_along(x$shape) - 1L, length(x$shape)))
}

summarise_values <- function(generic, operands) {
  op <- summary_ops[[generic]]
  if (!generic %in% c("all", "any")) operands <- lapply(operands, as_number)
  parts <- lapply(operands, function(x) if (has_dtype(x)) reduce_all(op, x) else get(generic)(x))
  if (length(parts) == 1) parts[[1]] else reduce_all(op, graph_op("Pack", parts))
}

#' @rdname graph-arithmetic
#' @export
Summary.thaw_value <- function(..., na.rm = FALSE) { # nolint: object_name_linter.
  check_that(isFALSE(na.rm), "FALSE for graph values", na.rm, "na.rm")
  if (.Generic == "range") {
    graph_op("Pack", lapply(c("min", "max"), summarise_values, list(...)))
  } else {
    summarise_values(.Generic, unname(list(...)))
  }
}

#' @rdname graph-arithmetic
#' @export
mean.thaw_value <- function(x, ...) {
  check_dots_unused(...)
  reduce_all("Mean", as_float(x))
}

# As R does, this takes a vector for a column. `as_row` is for the left side of a product.
as_matrix_value <- function(x, as_row = FALSE) {
  rank <- length(array_shape(x))
  if (rank > 2) {
    problem <- "This needs a matrix or a vector, not shape {format_shape(array_shape(x))}."
    advice <- "Use {.fn graph_op} with {.val Transpose} or {.val BatchMatMulV2}."
    abort_thaw("shape", c(problem, i = advice))
  }
  if (rank == 2 || is.null(array_shape(x))) {
    x
  } else if (has_dtype(x)) {
    graph_op("Reshape", x, if (as_row) c(1, -1) else c(-1, 1))
  } else {
    if (as_row) rbind(x) else cbind(x)
  }
}

#' @rdname graph-arithmetic
#' @export
t.thaw_value <- function(x) graph_op("Transpose", as_matrix_value(x), c(1, 0))

#' @rawNamespace if (getRversion() >= "4.3.0") S3method("%*%", thaw_value, multiply_matrices)
#' @rawNamespace if (getRversion() >= "4.3.0") S3method("%*%", thaw_variable, multiply_matrices)
multiply_matrices <- function(x, y) {
  graph_op("MatMul", as_matrix_value(x, as_row = TRUE), as_matrix_value(y))
}

# R applies an operator to objects of two classes only if their methods are one function.

#' @export
Ops.thaw_variable <- Ops.thaw_value

#' @export
Math.thaw_variable <- Math.thaw_value

#' @export
Summary.thaw_variable <- Summary.thaw_value

#' @export
mean.thaw_variable <- mean.thaw_value

#' @export
t.thaw_variable <- t.thaw_value

utils::globalVariables(".Generic")

clip_to <- function(x, low, high) graph_op("Maximum", graph_op("Minimum", x, high), low)

l2_normalize <- function(x, axes, epsilon = 1e-12) {
  x * graph_op("Rsqrt", graph_op("Maximum", reduce_axes("Sum", x^2, axes, keep = TRUE), epsilon))
}
