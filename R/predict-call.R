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
#   detour       NULL, or the name of a `function(call, pointer, model, data)` that replaces
#                the steps above: to run them in batches, or to convert the data and start again
#   row_names    a function of the data. Outputs take them where `has_rows`, if they have as many
#   unwraps      whether the one output is returned without a list
#   present      a function from that to the result
#   scalars      for each selection, NULL or the number that it must hold for the call to be reused
#   row_range    the range of row counts that it can be reused for, or NULL for only its own count
#
# A call is reused for all data of the same layout, so it may depend only on that layout. It must
# not keep the data alive either, which is why its functions come from factories that force their
# arguments.

# `prepare(model, data, settings)` checks the settings, and gives a call.
prepare_and_run <- function(model, data, settings, prepare) {
  check_model(model)
  model_native(model) # The cache of calls belongs to the native side.
  call <- prepare(overload_for(model, data), data, settings)
  if (!is.null(call$conversions)) call[c("settings", "prepare")] <- list(settings, prepare)
  pointer <- .Call(c_call_create, call)
  # A bad layout fails on its first run, so only that run pays for the handlers that improve errors.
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

# The engine reports a missing input by its node. This replaces that with the input's name.
with_input_names <- function(model, code) {
  withCallingHandlers(code, thaw_argument_error = function(error) {
    name <- model$inputs$name[model$inputs$tensor %in% paste0(error[["node"]], ":0")]
    if (length(name) > 0) abort_renamed(error, error$node, name[[1]])
  })
}

# Inputs may have different numbers of rows. But if the run then fails on shapes, that is the likely
# cause.
with_row_count_hint <- function(call, code) {
  withCallingHandlers(code, thaw_shape_error = function(error) {
    counts <- call$row_counts
    if (length(unique(counts)) > 1) {
      found <- paste0(counts, " (", printable(names(counts)), ")")
      abort_with_hint(error, paste0("The inputs' rows differ: ", toString(found), "."))
    }
  })
}
