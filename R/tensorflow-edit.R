# What read_model() does to a TensorFlow graph: callbacks, then the cut, then converters.

#' @export
edit_graph.thaw_tensorflow_model <- function(model, editor, options) {
  run_callbacks(model, editor, options$callbacks, options$outputs)
  NextMethod()
  run_converters(editor)
}

# Calls the callback of each node that has one. `outputs` are the names that the user asked for.
run_callbacks <- function(model, editor, callbacks, outputs) {
  is_known <- .Call(c_model_op_names, model_native(model))
  ops <- intersect(names(is_known), names(Filter(Negate(is.null), callbacks)))
  classes <- names(is_known)[!is_known]
  if (length(ops) == 0 && all(lengths(lapply(classes, find_udf_method, callbacks)) == 0)) {
    return()
  }
  # Shapes inside a TensorFlow 1 loop can be inferred only by walking back from an output.
  named <- named_tensors(model, as.character(outputs), "outputs")
  fetches <- c(named[!is.na(named)], model$outputs$tensor)
  .Call(c_model_call_back, model_native(model), model$inputs, fetches, ops, function(site) {
    inputs <- lapply(site$inputs, site_input, editor, site)
    udf <- list(op = site$op, name = site$name, state = site_attrs(model, site), inputs = inputs)
    callback <- find_callback(callbacks, udf$op)
    if (!is.null(callback)) {
      values <- call_callback(callback, udf)
      with_callback_errors(replace_node(editor, site, values, inputs), udf)
    }
  })
}
