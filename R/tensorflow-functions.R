# A TensorFlow 2 SavedModel may have no signature, and only methods such as `__call__`, as those
# from TensorFlow Hub often do. Each method is given a signature that does what calling it would.
#
# A method is saved as traces, each made for some shapes and some values of its Python arguments. A
# trace is as c_tensorflow_open gives it: its `options` are the arguments that lack their defaults.

# Gives the facts of the model as it is with those signatures, if it needs and can have them. They
# go into its message, since a patched graph or an outer model is written with their nodes.
offer_methods <- function(model, facts) {
  needs_them <- model$private$container == "SavedModel" && length(own_signatures(facts)) == 0
  variants <- if (needs_them) method_variants(facts)
  if (length(variants) == 0) {
    return(facts)
  }
  if (is.null(model$private$wanted_signature)) check_has_default_call(names(variants))
  model$private$meta_place <- facts$meta_place
  model$private$bytes <- with_method_signatures(model, variants)
  open_tensorflow(model)
}

# A flag that was turned on, as in `training=True`, is for fit() to find.
is_offered_trace <- function(trace) {
  is_public <- trace$method == "__call__" || !startsWith(trace$method, "_")
  has_dtypes <- !anyNA(c(trace$inputs$dtype, trace$outputs$dtype))
  is_public && has_dtypes && !"True" %in% trace$options$value
}

# The tensors that a caller gives.
trace_inputs <- function(trace) {
  lapply(trace$inputs, utils::head, length(trace$inputs$name) - length(trace$captures))
}

# As a call in Python: `__call__(pooling='max')`, or with `dtypes`, `__call__(string)`.
trace_label <- function(trace, dtypes = NULL) {
  options <- paste0(trace$options$name, "=", trace$options$value, recycle0 = TRUE)
  paste0(trace$method, "(", toString(c(dtypes, sort(options, method = "radix"))), ")")
}

# The traces that differ only in their shapes, for each signature. A method's name goes to those
# that a call with only tensors would run.
method_variants <- function(facts) {
  traces <- Filter(is_offered_trace, facts$functions)
  kinds <- vapply(traces, FUN.VALUE = "", function(trace) {
    types <- list(trace_inputs(trace)$dtype, trace$outputs$dtype, sort(trace$result_keys))
    paste(trace_label(trace), toString(types))
  })
  variants <- unname(split(traces, factor(kinds, unique(kinds))))
  firsts <- lapply(variants, `[[`, 1)
  methods <- field_of(firsts, "method")
  names <- vapply(firsts, trace_label, "")
  is_shared <- names %in% names[duplicated(names)]
  names[is_shared] <- vapply(firsts[is_shared], FUN.VALUE = "", function(trace) {
    trace_label(trace, trace_inputs(trace)$dtype)
  })
  for (indices in split(seq_along(firsts), methods)) {
    usual <- indices[usual_trace(firsts[indices])]
    names[usual] <- methods[usual]
  }
  stats::setNames(variants, make.unique(names, sep = "_"))
}

# The index of the trace that asks least of a caller, if one does. An argument that has no default
# may have any value, as long as the file offers no other. Keras takes None for False.
usual_trace <- function(traces) {
  is_usual <- vapply(traces, FUN.VALUE = NA, function(trace) {
    options <- trace$options
    all(options$default == "" | options$default == "None" & options$value == "False")
  })
  counts <- vapply(traces, function(trace) length(trace$options$name), 0)
  best <- which(is_usual & counts == min(counts[is_usual], Inf))
  if (length(unique(vapply(traces[best], trace_label, ""))) == 1) {
    best[[which.min(vapply(traces[best], function(trace) length(trace_inputs(trace)$name), 0))]]
  }
}

# The signatures that are the same call as a method's own, but were traced for other dtypes.
overloads_of <- function(method, facts) {
  if (!method %in% field_of(facts$functions, "method")) {
    return(character())
  }
  calls <- lapply(method_variants(facts), function(traces) {
    list(trace_label(traces[[1]]), trace_inputs(traces[[1]])$name)
  })
  setdiff(names(Filter(function(call) identical(call, calls[[method]]), calls)), method)
}

check_has_default_call <- function(names) {
  calls <- printable(names[startsWith(names, "__call__(")])
  if (length(calls) > 0 && !"__call__" %in% names) {
    abort_thaw("argument", c(
      "The model's {.code __call__} was not saved for its default arguments.",
      i = "Give {.or {.val {calls}}} as {.arg signature}."
    ), arg = "signature")
  }
}

# Gives the file's new bytes.
with_method_signatures <- function(model, variants) {
  container <- open_container(model)
  graph <- open_message(container$meta$graph_def, "GraphDef")
  nodes <- new_node_list(field_of(open_messages(graph$node, "NodeDef"), "name"))
  signatures <- Map(list, key = names(variants), value = lapply(variants, call_method, nodes))
  graph$node <- c(graph$node, nodes$all)
  meta <- container$meta
  meta$graph_def <- graph
  meta$signature_def <- c(meta$signature_def, unname(signatures))
  container$file$meta_graphs[[model$private$meta_place]] <- meta
  close_message(container$file, "SavedModel")
}

# Adds placeholders and a call of the traces, and gives their SignatureDef.
call_method <- function(traces, nodes) {
  traces <- reachable_traces(traces)
  inputs <- trace_inputs(traces[[1]])
  inputs$shape <- Reduce(function(a, b) Map(covering_shape, a, b), lapply(traces, trace_shapes))
  arguments <- Map(add_placeholder, list(nodes), inputs$name, inputs$dtype, inputs$shape)
  results <- call_fitting_trace(nodes, traces, arguments)
  outputs <- traces[[1]]$outputs
  keys <- traces[[1]]$result_keys
  outputs$name <- paste0("output_", seq_along(results) - 1)
  # A dictionary's values are returned in the order of its keys.
  if (length(keys) == length(results)) outputs$name <- sort(keys, method = "radix")
  serving_signature(inputs, arguments, outputs, results)
}
