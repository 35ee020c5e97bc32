# Keras's regularizers and constraints. Such a rule is a `function(value)`, or plain data: a list of
# Keras's `class` for it, its `settings`, and whether it `follows_keras2`. The formulas take those
# settings, with Keras's defaults, and their axes count from 0.

# What Keras adds to a norm before dividing by it.
norm_epsilon <- 1e-7

weight_formulas <- function(follows_keras2) {
  to_norms <- function(x, axis, wanted) {
    axes <- if (is.null(axis)) seq_len(rank_of(x)) else python_axes(axis, rank_of(x))
    norms <- sqrt(reduce_axes("Sum", x^2, axes, keep = TRUE))
    x * (wanted(norms) / (norm_epsilon + norms))
  }
  list(
    OrthogonalRegularizer = function(x, factor = 0.01, mode = "rows") {
      orthogonal_penalty(x, factor, mode, if (follows_keras2) 1e-12 else norm_epsilon^2)
    },
    MaxNorm = function(x, max_value = 2, axis = 0) {
      to_norms(x, axis, function(norms) clip_to(norms, 0, max_value))
    },
    MinMaxNorm = function(x, min_value = 0, max_value = 1, rate = 1, axis = 0) {
      to_norms(x, axis, function(norms) {
        rate * clip_to(norms, min_value, max_value) + (1 - rate) * norms
      })
    },
    NonNeg = function(x) graph_op("Relu", x),
    RadialConstraint = radial_kernel,
    UnitNorm = function(x, axis = 0) to_norms(x, axis, function(norms) 1)
  )
}

# The mean absolute cosine similarity between different rows, or columns.
orthogonal_penalty <- function(x, factor, mode, epsilon) {
  check_choice(mode, c("rows", "columns"))
  if (mode == "columns") x <- move_axis(x, 1, 2)
  x <- l2_normalize(x, 2, epsilon)
  count <- x$shape[[1]]
  cosines <- graph_op("MatMul", x, x, transpose_b = TRUE)
  others <- cosines - graph_op("MatrixBandPart", cosines, 0L, 0L)
  factor * sum(abs(others)) / (count * (count - 1))
}

# Each ring of a square kernel takes the value that it has on the diagonal. As in Keras, the
# innermost takes the one before the centre.
radial_kernel <- function(x) {
  size <- x$shape[[1]]
  if (rank_of(x) != 4 || x$shape[[2]] != size) {
    abort_thaw("unsupported", "A {.cls RadialConstraint} needs a square kernel.")
  }
  distances <- floor(abs(seq_len(size) - (size + 1) / 2))
  rings <- outer(distances, distances, pmax)
  diagonal <- pmax(size %/% 2 + ifelse(rings == 0, -1, rings - size %% 2), 0)
  flat <- reshape_to(x, c(size^2, x$shape[3:4]))
  graph_op("GatherV2", flat, array(as.integer(diagonal * (size + 1)), dim(rings)), 0)
}

# Whether there is a formula for the rule, with all of its settings.
is_known_rule <- function(rule) {
  if (is.function(rule)) {
    return(TRUE)
  }
  formula <- weight_formulas(TRUE)[[rule$class]]
  !isTRUE(rule$is_custom) && !is.null(formula) &&
    all(names(rule$settings) %in% names(formals(formula))[-1])
}

# `x` is a graph value, or for a function also an array.
apply_rule <- function(rule, x) {
  if (is.function(rule)) {
    return(rule(x))
  }
  do.call(weight_formulas(rule$follows_keras2)[[rule$class]], c(list(x), rule$settings))
}

# `field` is "regularizer" or "constraint".
apply_weight_rule <- function(variable, field, x) {
  rule <- variable[[field]]
  if (!is_known_rule(rule)) {
    class <- printable(rule$class)
    abort_thaw("unsupported", c(
      "Variable {.code {printable(variable$name)}} has a {field} that thaw lacks: {.cls {class}}.",
      i = "Supply {.val {class}} in the {.arg callbacks} of {.fn read_model}.",
      i = "Or set the variable's {.field {field}} to a {.code function(value)}, or to {.code NULL}."
    ), variable = variable$name, arg = "callbacks")
  }
  call_for_variable(field, variable$name, apply_rule(rule, x))
}
