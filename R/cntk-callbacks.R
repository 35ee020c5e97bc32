# Rebuilds a CNTK model's user functions, in the file's order as CNTK does.
#
# A function's input may come from a later function, as it always does in a recurrence. The file
# then states that input's shape. So shapes are inferred on a copy of the network that is cut at all
# such values.

run_cntk_callbacks <- function(model, editor, callbacks) {
  calls <- model$private$calls
  model$private$calls <- NULL
  supplied <- new_ports()
  acyclic <- NULL
  for (call in calls) {
    callback <- find_callback(callbacks, call$op, call$class)
    if (is.null(callback)) next
    acyclic <- acyclic %||% open_acyclic(model)
    parameters <- call_parameters(model, call, acyclic, supplied)
    udf <- c(call[c("op", "name", "state")], list(inputs = parameters[seq_along(call$operands)]))
    values <- call_callback(callback, udf)
    outputs <- output_ports(call, values)
    site <- list(graph = call$uid, name = call$uid)
    with_callback_errors(udf = udf, {
      check_output_count(call, values)
      replace_node(editor, site, values, parameters)
    })
    state <- values[[1]]$node$spec$user$state
    if (!is.null(state) && !identical(state, call$state)) model$private$states[[call$uid]] <- state
    save_edits(editor) # The native side may be rebuilt next.
    if (update_output_axes(model, outputs)) acyclic <- NULL
    supplied <- join_ports(supplied, outputs)
  }
}

open_acyclic <- function(model) {
  values <- model$private$values
  native <- open_cntk(model, cuts = values$uid[values$is_described])$native
  .Call(c_model_bind, native, model$slots)
  native
}

# A graph value for each operand, and then for the lengths of each that is a sequence.
call_parameters <- function(model, call, acyclic, supplied) {
  operands <- lapply(model$private$values, `[`, match(call$operands, model$private$values$uid))
  types <- .Call(c_model_infer_shapes, acyclic, supplied, node_tensor(operands$node))
  parameters <- list()
  add_parameter <- function(type, name) {
    value <- new_parameter(type, name)
    value$tensor <- node_tensor(call$uid, paste0("/input_", length(parameters)))
    parameters[[length(parameters) + 1]] <<- value
  }
  for (i in seq_along(operands$uid)) {
    # The dtype is unknown after a user function that has no callback.
    dtype <- if (is.na(types$dtype[[i]])) "float32" else types$dtype[[i]]
    name <- if (nzchar(operands$name[[i]])) operands$name[[i]] else operands$uid[[i]]
    add_parameter(list(dtype = dtype, shape = types$shape[[i]]), name)
  }
  for (sequence in parameters[operands$axes == 2]) {
    sequence$lengths <- add_parameter(list(dtype = "int32", shape = NA_integer_), "lengths")
  }
  parameters
}

check_output_count <- function(call, values) {
  if (length(values) < call$output_count || length(values) > 64) {
    problem <- "It must give from {call$output_count} to 64 outputs, not {length(values)}."
    abort_thaw("argument", problem)
  }
}

output_ports <- function(call, values) {
  uids <- paste0(call$uid, "_Output_", seq_along(values) - 1)
  new_ports(uids, node_tensor(uids), dtype = dtypes_of(values), shape = lapply(values, dim))
}

# The import assumed that each output has all the inputs' dynamic axes, and that there are no unused
# outputs. If the callback shows otherwise, this imports the file again and gives TRUE.
update_output_axes <- function(model, outputs) {
  leading_free <- function(shape) if (is.null(shape)) 2 else sum(cumprod(is.na(shape)))
  axes <- as.integer(pmin(vapply(outputs$shape, leading_free, 0), 2))
  known <- value_facts(model, outputs$tensor)$axes
  if (!anyNA(known) && all(axes >= known)) {
    return(FALSE)
  }
  model$private$user_axes[outputs$name] <- axes
  facts <- reopen_cntk(model)
  model$outputs <- cntk_ports(model, facts$outputs)
  mark_losses(model, facts$predictions)
  TRUE
}
