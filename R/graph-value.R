#' Graph values
#'
#' A graph value stands for a tensor that is not yet computed. Start from `graph_input()`, compute
#' with [graph_op()] and [R's arithmetic][graph-arithmetic], and end with [build_model()]. Callbacks
#' and converters also receive and return graph values. An array or a variable can be used wherever
#' one can.
#'
#' It has the fields `$name`, `$dtype` and `$shape`. They are worked out as each value is made, so a
#' mistake is reported by the line that makes it. `dim()` also gives the shape.
#'
#' @param name The input's name, a string.
#' @param shape A numeric vector with `NA` for a size that may vary, or `NULL` for any rank.
#' @param dtype A dtype's name, such as `"float32"` or `"int64"`.
#' @returns A graph value.
#' @examples
#' x <- graph_input("x", c(NA, 4))
#' graph_op("MatMul", x, diag(4)[, 1:2])
#' @export
graph_input <- function(name, shape, dtype = "float32") {
  check_name(name)
  type <- .Call(c_graph_type, list(dtype = dtype, shape = shape))
  add_node(placeholder_spec(type, name), types = list(type), role = "input")[[1]]
}

#' @export
print.thaw_value <- function(x, ...) {
  op <- printable(if (is.null(x$op)) x$node$spec$op else x$op)
  type <- paste(x$dtype, format_shape(x$shape))
  cat("<", class(x)[[1]], "> ", printable(x$name), " (", op, "): ", type, "\n", sep = "")
  invisible(x)
}

#' @export
dim.thaw_value <- function(x) x$shape

#' @export
`[.thaw_value` <- function(x, ...) {
  advice <- "Use {.fn graph_op} with {.val StridedSlice} or {.val GatherV2}."
  abort_thaw("unsupported", c("A graph value can't be subset with {.code [}.", i = advice))
}

# ifelse() and pmax() end up here too.
#' @export
as.logical.thaw_value <- function(x, ...) {
  abort_thaw("unsupported", c(
    "The graph value {.code {printable(x$name)}} holds no numbers until its model runs.",
    i = 'For alternatives to {.fn ifelse} and {.fn pmax}, see {.code help("graph-arithmetic")}.'
  ))
}

#' @export
as.double.thaw_value <- as.logical.thaw_value

#' @export
as.array.thaw_value <- as.logical.thaw_value

#' @export
is.na.thaw_value <- function(x) as.logical(x)

is_value <- function(x) inherits(x, "thaw_value")

# Nodes are numbered in order of creation, which shows the ones that were made inside a loop's body.
node_counter <- new.env(parent = emptyenv())
node_counter$last <- 0

# Evaluates `code`, and prefixes the generated names of its nodes with `scope`.
with_name_scope <- function(scope, code) {
  outer <- node_counter$prefix
  on.exit(node_counter$prefix <- outer)
  node_counter$prefix <- paste0(scope, "/")
  code
}

# Evaluates `code`, in which graph_op() calls `maker(spec, inputs)`, if given, for add_node().
with_node_maker <- function(maker, code) {
  outer <- node_counter$maker
  on.exit(node_counter$maker <- outer)
  node_counter$maker <- maker
  code
}

# Makes a node and gives a list of its values. `spec` is the node as a fragment stores it. `role` is
# "op"; "input" or "parameter" for a value from outside; or "variable" for a handle.
add_node <- function(spec, inputs = list(), types = NULL, role = "op") {
  force(inputs)
  serial <- node_counter$last <- node_counter$last + 1
  is_named <- !is.null(spec$name)
  if (!is_named) spec$name <- paste0(node_counter$prefix, sprintf("%s_%.0f", spec$op, serial))
  if (is.null(types)) types <- .Call(c_graph_infer, spec, lapply(inputs, .subset2, "type"))
  spec$types <- lapply(types, `[`, c("dtype", "shape"))
  node <- new_graph_node(inputs)
  node$spec <- spec
  node$serial <- serial
  node$role <- role
  node$is_named <- is_named
  values <- vector("list", length(types))
  for (index in seq_along(types)) values[[index]] <- new_value(node, index, types[[index]])
  values
}

# A closure can capture a whole graph, and serialize() would overflow the stack on a long chain of
# inputs. But it writes an environment's parent first, and each environment only once. So each
# node's parent is an earlier node on its longest path, chosen as in a Fenwick tree. A chain of n
# nodes then needs only about log(n)^2 levels of recursion.
new_graph_node <- function(inputs) {
  earlier <- emptyenv()
  depth <- 0L
  for (input in inputs) {
    source <- .subset2(input, "node")
    if (!is.null(source$depth) && source$depth > depth) {
      earlier <- source
      depth <- source$depth
    }
  }
  wanted_depth <- bitwAnd(depth + 1L, depth)
  while (!is.null(earlier$depth) && earlier$depth > wanted_depth) earlier <- parent.env(earlier)
  node <- new.env(hash = FALSE, parent = earlier)
  node$inputs <- inputs
  node$depth <- depth + 1L
  node
}

new_value <- function(node, index, type) {
  value <- new.env(hash = FALSE, parent = emptyenv())
  value$name <- if (index == 1) node$spec$name else paste0(node$spec$name, ":", index - 1)
  value$dtype <- type$dtype
  value$shape <- if (is.null(type$item_dtype)) type$shape else integer()
  value$type <- type
  value$node <- node
  value$index <- index
  class(value) <- "thaw_value"
  value
}

placeholder_spec <- function(type, name = NULL) {
  attrs <- list(dtype = type$dtype, shape = if (is.null(type$item_dtype)) type$shape else integer())
  list(op = "Placeholder", name = name, attrs = attrs, kinds = c("type", "shape"))
}

# Stands for an argument of a loop's step, a callback or a converter.
new_parameter <- function(type, name = NULL) {
  add_node(placeholder_spec(type, name), types = list(type), role = "parameter")[[1]]
}

# With `as_vector`, one number without `dim` has rank 1.
graph_constant <- function(x, dtype = NULL, as_vector = FALSE, name = NULL) {
  holds <- (is.atomic(x) && !is.null(x)) || (is.list(x) && all(vapply(x, is.raw, NA)))
  if (!holds) {
    problem <- "Can't use {describe_type(x)} in a graph."
    abort_thaw("argument", c(problem, i = "Give a graph value, a variable or an array."))
  }
  if (as_vector && is.null(dim(x))) dim(x) <- length(x)
  attrs <- list(value = x, dtype = if (is.null(dtype)) array_dtype(x) else dtype)
  add_node(list(op = "Const", name = name, attrs = attrs, kinds = c("tensor", "type")))[[1]]
}

variable_handle <- function(variable) {
  type <- list(dtype = "resource", shape = integer(), variable = variable)
  add_node(list(op = "VarHandleOp", name = variable$name), list(), list(type), "variable")[[1]]
}

read_variable <- function(variable) {
  spec <- list(op = "ReadVariableOp", attrs = list(dtype = variable$dtype), kinds = "type")
  type <- list(dtype = variable$dtype, shape = variable$shape)
  add_node(spec, list(variable_handle(variable)), list(type))[[1]]
}

# `dtype` is for an array, which has none of its own.
as_value <- function(x, dtype = NULL) {
  if (is_value(x)) x else if (is_variable(x)) read_variable(x) else graph_constant(x, dtype)
}

# Whether `x` is a list of tensors. A list of raw vectors is one string tensor.
is_several <- function(x) is.list(x) && !is.object(x) && !(length(x) > 0 && is.raw(x[[1]]))

as_values <- function(x) lapply(if (is_several(x)) x else list(x), as_value)

one_or_several <- function(values) if (length(values) == 1) values[[1]] else values
