# Nodes that choose among a function's traces as TensorFlow does: the first whose shapes fit the
# arguments runs. The shapes are known when a run is planned, so the choice costs nothing.

trace_shapes <- function(trace) trace_inputs(trace)$shape

# The least general shape that both fit. NULL has any rank.
covering_shape <- function(a, b) {
  if (!is.null(a) && !is.null(b) && length(a) == length(b)) replace(a, is.na(b) | a != b, NA)
}

# Leaves out those whose shapes an earlier trace takes too.
reachable_traces <- function(traces) {
  kept <- list()
  for (trace in traces) {
    shapes <- trace_shapes(trace)
    covers <- function(earlier) identical(Map(covering_shape, earlier, shapes), earlier)
    if (!any(vapply(lapply(kept, trace_shapes), covers, NA))) kept <- c(kept, list(trace))
  }
  kept
}

# `arguments` and the results are as from written_values().
call_fitting_trace <- function(nodes, traces, arguments) {
  if (length(traces) == 1) {
    return(call_trace(nodes, traces[[1]], arguments))
  }
  results <- vector("list", length(traces))
  for (i in seq_along(traces)) {
    fits <- add_shape_test(nodes, arguments, trace_shapes(traces[[i]]))
    if (i < length(traces)) {
      paths <- lapply(arguments, part_paths, nodes, fits)
      results[[i]] <- call_trace(nodes, traces[[i]], lapply(paths, `[[`, 2))
      arguments <- lapply(paths, `[[`, 1)
    } else {
      check <- if (!is.null(fits)) add_last_check(nodes, fits, traces)
      results[[i]] <- call_trace(nodes, traces[[i]], arguments, check)
    }
  }
  lapply(seq_along(results[[1]]), function(i) join_paths(nodes, lapply(results, `[[`, i)))
}

# `control` is NULL, or a control input.
call_trace <- function(nodes, trace, arguments, control = NULL) {
  inputs <- c(field_of(arguments, "input"), trace$captures, control)
  call <- append_node(nodes, new_node(
    "method_call", "StatefulPartitionedCall", inputs,
    attrs = list(f = trace$name, Tin = trace$inputs$dtype, Tout = trace$outputs$dtype),
    kinds = c("func", "list(type)", "list(type)")
  ))
  written_outputs(nodes, call, "StatefulPartitionedCall", trace$outputs$dtype)
}

# Gives the node's name.
add_choice_node <- function(nodes, op, inputs, ...) {
  append_node(nodes, new_node(paste0("trace_choice/", op), op, inputs, ...))
}

# The value where `test` is false, and where it is true.
part_paths <- function(value, nodes, test) {
  name <- add_choice_node(nodes, "Switch", c(value$input, test), T = value$dtype)
  written_outputs(nodes, name, "Switch", rep(value$dtype, 2))
}

join_paths <- function(nodes, values) {
  dtype <- values[[1]]$dtype
  name <- add_choice_node(
    nodes, "Merge", field_of(values, "input"),
    T = dtype, attrs = list(N = length(values)), kinds = "int"
  )
  written_outputs(nodes, name, "Merge", dtype)[[1]]
}

# A control input that fails unless `test` holds. TensorFlow's optimizer would take an EnsureShape
# for the truth about every path.
add_last_check <- function(nodes, test, traces) {
  shapes <- vapply(traces, FUN.VALUE = "", function(trace) {
    paste(vapply(trace_shapes(trace), format_shape, ""), collapse = " and ")
  })
  text <- paste0("The model was saved only for inputs of shape ", paste(shapes, collapse = ", or "))
  message <- append_node(nodes, constant_node("trace_choice/Const", text, "string"))
  paste0("^", add_choice_node(
    nodes, "Assert", c(test, message),
    attrs = list(T = "string"), kinds = "list(type)"
  ))
}

# The name of a bool: whether each value fits its shape. NULL if any would.
add_shape_test <- function(nodes, values, shapes) {
  has_rank <- !vapply(shapes, is.null, NA)
  tests <- unlist(Map(add_size_tests, list(nodes), values[has_rank], shapes[has_rank]))
  Reduce(function(a, b) add_choice_node(nodes, "LogicalAnd", c(a, b)), tests)
}

# The names of bools: for the value's rank, and for each size that the shape states.
add_size_tests <- function(nodes, value, shape) {
  add <- function(op, inputs, ...) add_choice_node(nodes, op, inputs, ...)
  integers <- function(x) append_node(nodes, constant_node("trace_choice/Const", x, "int32"))
  equals <- function(name, number) add("Equal", c(name, integers(number)), T = "int32")
  first_axis <- integers(0L)
  # The zeros stand for the axes that a value of a lower rank lacks.
  parts <- c(add("Shape", value$input, T = value$dtype), integers(array(0L, length(shape))))
  sizes <- add("ConcatV2", c(parts, first_axis), T = "int32", attrs = list(N = 2L), kinds = "int")
  has_size <- function(axis) {
    inputs <- c(sizes, integers(axis - 1L), first_axis)
    size <- add("GatherV2", inputs, Tparams = "int32", Tindices = "int32", Taxis = "int32")
    equals(size, shape[[axis]])
  }
  rank <- add("Rank", value$input, T = value$dtype)
  c(equals(rank, length(shape)), vapply(which(!is.na(shape)), has_size, ""))
}
