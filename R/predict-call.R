# predict(), augment() and run_model() work out what to do once for each layout of their data
# (src/bridge/predicting/layout.h), as a prepared call. C keeps the latest ones, and applies them.
# So each of those functions first tries `c_call_run_cached`, and on NULL goes to prepare_and_run().
#
# A call is a list of these, in the order that they are applied. Each function may be NULL.
#
#   selections   where each input lies in the data (predict-selection.R)
#   encode       the format's function from a list of inputs to a value for each port
#   native, ports, fetches, targets, int64, mode
#                what the engine is asked for
#   decode       the format's function from the fetched arrays to a list of outputs
#   outputs      their names
#   detour       NULL, or the name of a `function(call, pointer, model, data)` that takes the place
#                of the steps above: to run them in batches, or to convert the data and start again
#   row_names    a function of the data. Outputs take them where `has_rows`, if they have as many
#   unwraps      whether the one output stands for the list
#   present      a function from that to the result
#   scalars      for each selection, NULL or the number that it must hold for the call to serve
#   row_range    the least and most rows that it serves, or NULL for only as many as it was made for
#
# A call serves all data of its layout, so it must depend on nothing else of them. Nor may it hold
# them, which is why its functions are made by factories that force their arguments.

# `prepare(model, data, settings)` checks the settings, and gives a call.
prepare_and_run <- function(model, data, settings, prepare) {
  check_model(model)
  model_native(model) # The cache hangs on it.
  call <- prepare(model, data, settings)
  if (!is.null(call$conversions)) call[c("settings", "prepare")] <- list(settings, prepare)
  pointer <- .Call(c_call_create, call)
  # What is wrong with a layout shows in its first run, so only that pays for better messages.
  result <- with_input_names(model, {
    with_row_count_hint(call, .Call(c_call_run, pointer, model, data))
  })
  .Call(c_call_keep, model, data, settings, pointer, call$row_range)
  result
}

# A call that runs the data once, as they are. `request` is from plan_request().
new_call <- function(model, selections, request, outputs, mode, targets = NULL, int64 = "double") {
  list(
    selections = selections, encode = request$encode, native = model_native(model),
    ports = request$ports, fetches = request$fetches, targets = targets, int64 = int64, mode = mode,
    decode = request$decode, outputs = outputs
  )
}

converting_call <- function(selections) {
  list(detour = "run_converted", conversions = Filter(needs_conversion, selections))
}

run_converted <- function(call, pointer, model, data) {
  data <- convert_data(data, call$conversions)
  .Call(c_call_run_cached, model, data, call$settings) %||%
    prepare_and_run(model, data, call$settings, call$prepare)
}

# C calls this.
abort_unknown_call_ops <- function(model, call) {
  abort_unknown_ops(unknown_ops(model, call$ports$tensor, call$fetches, call$targets))
}

# The engine knows an input that is missing by its node, and a user by the signature's name for it.
with_input_names <- function(model, code) {
  withCallingHandlers(code, thaw_argument_error = function(error) {
    name <- model$inputs$name[model$inputs$tensor %in% paste0(error[["node"]], ":0")]
    if (length(name) > 0) abort_renamed(error, error$node, name[[1]])
  })
}

# A graph may take inputs with different numbers of rows, but if it fails, that is the likely cause.
with_row_count_hint <- function(call, code) {
  withCallingHandlers(code, thaw_shape_error = function(error) {
    counts <- call$row_counts
    if (length(unique(counts)) > 1) {
      found <- paste0(counts, " (", printable(names(counts)), ")")
      abort_with_hint(error, paste0("The inputs' rows differ: ", toString(found), "."))
    }
  })
}
