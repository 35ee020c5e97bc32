#' Loops and branches in a graph
#'
#' `graph_scan()` loops over an axis, carrying a state from each step to the next. `graph_if()` runs
#' one of two branches. Your functions are called once, with [graph values][graph_input], to build
#' the graph; it then runs in C. They may use any graph value or variable from around them. A
#' SavedModel holds the result as a `While` or an `If`.
#'
#' @param x A graph value, or a list of them that have the same size on `axis`.
#' @param initial The first state: a graph value or an array, a list of these, or `NULL` for none.
#' @param step A `function(state, x)`, which gets the state and one slice of `x`, without `axis`. It
#'   returns `list(state, output)`, with names. The `state` is like `initial`. The `output` is a
#'   graph value or a list of them, and may be left out.
#' @param axis The axis to loop over, counted from 1.
#' @param reverse Whether to go from the last slice to the first. Outputs keep the order of `x`.
#' @param condition A scalar graph value of dtype `"bool"`.
#' @param then,otherwise Functions of no arguments that give a graph value or a list of them, with
#'   the same dtypes as each other.
#' @returns `graph_scan()` gives a list of the last `state`, and the `output`s stacked along `axis`.
#'   `graph_if()` gives what the branch that is taken does.
#' @examples
#' x <- graph_input("x", c(2, NA))
#' smooth <- graph_scan(x, initial = c(0, 0), axis = 2, step = function(state, x) {
#'   state <- 0.5 * state + x
#'   list(state = state, output = state)
#' })
#' y <- graph_if(sum(x) > 0, function() smooth$output, function() -x)
#' predict(build_model(list(y = y)), matrix(1, 2, 3))
#' @export
graph_scan <- function(x, initial, step, axis = 1, reverse = FALSE) {
  check_function(step)
  check_count(axis)
  check_flag(reverse)
  sequences <- as_values(x)
  count <- step_count(sequences, axis)
  sources <- lapply(sequences, unstack_to_list, axis)
  states <- if (is.null(initial)) list() else as_values(initial)
  start <- graph_constant(0L)

  since <- node_counter$last
  counter <- loop_variable(start)
  carried <- lapply(states, loop_variable)
  position <- if (reverse) count - 1L - counter else counter
  slices <- Map(list_item, sources, list(position), sequences, axis)
  result <- step(shaped_like(carried, initial), shaped_like(slices, x))
  check_step_result(result)
  updated <- next_states(result$state, states)
  outputs <- if (is.null(result$output)) list() else as_values(result$output)

  empty <- lapply(outputs, reserve_list, count)
  sinks <- lapply(empty, loop_variable)
  filled <- Map(function(sink, item) {
    graph_op("TensorListSetItem", sink, position, item, element_dtype = item$dtype)
  }, sinks, outputs)
  last <- while_below(
    count,
    initial = c(start, states, empty),
    carried = c(counter, carried, sinks),
    updated = c(counter + 1L, updated, filled),
    since = since
  )[-1]
  size <- sequences[[1]]$shape[[axis]]
  stacked <- Map(stack_list, last[length(states) + seq_along(outputs)], outputs, axis, size)
  list(
    state = shaped_like(last[seq_along(states)], initial),
    output = shaped_like(stacked, result$output)
  )
}

#' @rdname graph_scan
#' @export
graph_if <- function(condition, then, otherwise) {
  check_function(then)
  check_function(otherwise)
  condition <- as_value(condition)
  check_fits(condition, list(dtype = "bool", shape = integer()), "The condition")

  since <- node_counter$last
  form <- then()
  results <- list(as_values(form), as_values(otherwise()))
  dtypes <- lapply(results, dtypes_of)
  if (!identical(dtypes[[1]], dtypes[[2]])) {
    problem <- "One branch gives {.val {dtypes[[1]]}}, and the other {.val {dtypes[[2]]}}."
    abort_thaw("dtype", problem)
  }
  walks <- lapply(results, walk_body, since)
  captured <- values_without(c(walks[[1]]$leaves, walks[[2]]$leaves))
  attrs <- list(
    then_branch = new_fragment(walks[[1]], results[[1]], captured),
    else_branch = new_fragment(walks[[2]], results[[2]], captured),
    Tin = dtypes_of(captured),
    Tout = dtypes[[1]]
  )
  spec <- list(op = "If", attrs = attrs, kinds = c("func", "func", "list(type)", "list(type)"))
  shaped_like(add_node(spec, c(condition, captured)), form)
}

dtypes_of <- function(values) unname(vapply(values, .subset2, "", "dtype"))

# Gives `values` the structure of `form`: one value, a list with the same names, or NULL.
shaped_like <- function(values, form) {
  if (is_several(form)) stats::setNames(values, names(form)) else if (!is.null(form)) values[[1]]
}

# A body consists of the nodes made after `since`. Earlier values are captured, except small
# constants, which are copied in.
walk_body <- function(results, since) {
  walk_values(results, function(node) {
    is_small <- node$spec$op == "Const" && length(node$spec$attrs$value) <= 64
    is_leaf_node(node) || (node$serial <= since && !is_small)
  })
}

# The parameter by which a loop's body receives a value that changes between iterations.
loop_variable <- function(value) {
  new_parameter(value$type[intersect(names(value$type), c("dtype", "shape", "item_dtype"))])
}

# Loops until the first value reaches `count`, and gives the last values.
while_below <- function(count, initial, carried, updated, since) {
  walk <- walk_body(updated, since)
  captured <- c(count, values_without(walk$leaves, c(carried, count)))
  inputs <- unname(c(initial, captured))
  tested <- lapply(inputs, loop_variable)
  keeps_looping <- list(tested[[1]] < tested[[length(initial) + 1]])
  attrs <- list(
    cond = new_fragment(walk_values(keeps_looping, is_leaf_node), keeps_looping, tested),
    body = new_fragment(walk, c(updated, captured), c(carried, captured)),
    T = dtypes_of(inputs)
  )
  spec <- list(op = "While", attrs = attrs, kinds = c("func", "func", "list(type)"))
  add_node(spec, inputs)[seq_along(initial)]
}

step_count <- function(sequences, axis) {
  check_that(length(sequences) > 0, "at least one graph value", sequences, "x")
  sizes <- vapply(sequences, FUN.VALUE = 0, function(x) {
    if (length(x$shape) < axis) {
      abort_thaw("shape", "Can't loop over axis {axis} of shape {format_shape(x$shape)}.")
    }
    x$shape[[axis]]
  })
  if (length(unique(sizes[!is.na(sizes)])) > 1) {
    abort_thaw("shape", "The values in {.arg x} must have one size on axis {axis}, not {sizes}.")
  }
  # Always an op, since a small constant would be copied into the body instead of captured.
  graph_op("GatherV2", graph_op("Shape", sequences[[1]]), axis - 1, 0)
}

check_step_result <- function(result) {
  holds <- is_several(result) && has_all_names(result) &&
    all(names(result) %in% c("state", "output"))
  if (!holds) {
    problem <- "{.arg step} must return `list(state = , output = )`, not {describe_type(result)}."
    abort_thaw("argument", problem, arg = "step")
  }
}

next_states <- function(given, states) {
  if (!is_several(given) && !is.null(given)) given <- list(given)
  if (length(given) != length(states)) {
    problem <- "{.arg step} must return {length(states)} state{?s}, not {length(given)}."
    abort_thaw("argument", problem, arg = "step")
  }
  if (has_all_names(given) && setequal(names(given), names(states))) given <- given[names(states)]
  Map(given, states, f = function(value, state) {
    value <- as_value(value, state$dtype)
    check_fits(value, state, "The next state")
    value
  })
}

# A shape as the list ops take it.
element_shape <- function(shape) {
  if (is.null(shape)) -1L else array(replace(as.integer(shape), is.na(shape), -1L), length(shape))
}

move_axis <- function(x, from, to) {
  if (from == to) {
    return(x)
  }
  graph_op("Transpose", x, append(seq_along(x$shape)[-from], from, after = to - 1) - 1)
}

unstack_to_list <- function(x, axis) {
  shape <- element_shape(x$shape[-axis])
  graph_op("TensorListFromTensor", move_axis(x, axis, 1), shape, element_dtype = x$dtype)
}

list_item <- function(source, position, x, axis) {
  shape <- element_shape(x$shape[-axis])
  graph_op("TensorListGetItem", source, position, shape, element_dtype = x$dtype)
}

reserve_list <- function(item, count) {
  graph_op("TensorListReserve", element_shape(item$shape), count, element_dtype = item$dtype)
}

stack_list <- function(items, item, axis, size) {
  if (axis > 1 && length(item$shape) < axis - 1) {
    problem <- "Can't stack outputs of shape {format_shape(item$shape)} along axis {axis}."
    abort_thaw("shape", problem)
  }
  stacked <- graph_op(
    "TensorListStack", items, element_shape(item$shape),
    element_dtype = item$dtype, num_elements = if (is.na(size)) -1 else size
  )
  move_axis(stacked, 1, axis)
}
