# A model's native side, and the accessors that work on any model.

check_model <- function(x, arg = rlang::caller_arg(x)) {
  check_class(x, "thaw_model", "a model", arg = arg)
}

model_native <- function(model) {
  native <- .subset2(model, "native")
  if (.Call(c_model_is_open, native)) {
    return(native)
  }
  check_stored_form(model)
  # The model was unserialized, perhaps by another version of thaw, so its cache is stale.
  model$memo <- new_memo()
  adopt_native(model, open_source(model))
}

adopt_native <- function(model, native) {
  .Call(c_model_bind, native, model$slots)
  replay_edits(model, native)
  model$native <- native
  native
}

# `slots` is a list of variables, named by slot.
bind_slots <- function(model, slots) {
  model$slots[names(slots)] <- slots
  .Call(c_model_bind, model_native(model), slots)
}

# Caches `answer`, which is evaluated only on a miss and must depend only on the model's graph.
memoized <- function(model, key, answer) {
  model_native(model)
  memo <- model$memo
  if (is.null(memo$answers) || utils::numhash(memo$answers) >= 256) memo$answers <- utils::hashtab()
  utils::gethash(memo$answers, key) %||% utils::sethash(memo$answers, key, answer)
}

#' What a model takes, gives and holds
#'
#' `model_inputs()` and `model_outputs()` list inputs and outputs. For a file that does not name
#' them, such as a frozen graph, the outputs are the nodes that nothing uses, except those that
#' train, save or log, and the inputs are the placeholders that these need.
#'
#' `model_variables()` is the model's own store: assigning one of its variables changes the next
#' prediction. A variable's name is its checkpoint key, or else its node's name. One from a
#' SavedModel also answers to its Python name, where that is unique.
#'
#' `unsupported_ops()` lists the operators that the outputs need and thaw cannot run. Each can be
#' supplied with [register_udf_deserialize_callback()]. Others in the file, such as those of an
#' input pipeline, do no harm and are not listed.
#'
#' @param model A model, as from [read_model()].
#' @returns `model_inputs()` and `model_outputs()` give a data frame of `name`, `dtype` and `shape`.
#'   A shape is a vector with `NA` for an unknown size, or `NULL` for an unknown rank.
#'   `model_variables()` gives a [variable_store()], and `unsupported_ops()` a character vector.
#' @examples
#' model <- read_model(system.file("extdata", "mtcars", package = "thaw"))
#' model_inputs(model)
#' model_outputs(model)
#' model_variables(model)
#' unsupported_ops(model)
#' @export
model_inputs <- function(model) {
  check_model(model)
  ports_frame(model$inputs)
}

#' @rdname model_inputs
#' @export
model_outputs <- function(model) {
  check_model(model)
  ports_frame(model$outputs)
}

#' @rdname model_inputs
#' @export
model_variables <- function(model) {
  check_model(model)
  model$store
}

#' @rdname model_inputs
#' @export
unsupported_ops <- function(model) {
  check_model(model)
  unknown_ops(model, model$inputs$tensor, model$outputs$tensor, model$init_node)
}

unknown_ops <- function(model, feeds, fetches, targets) {
  nodes <- .Call(c_model_reachable, model_native(model), feeds, fetches, targets)
  sort(unique(nodes$op[!nodes$known]), method = "radix")
}

#' @rdname import_context
#' @export
model_context <- function(model) {
  check_model(model)
  model$context
}

replay_edits <- function(model, native) {
  .Call(c_model_swap_back, native, model$file_axes)
  for (edit in model$edits) .Call(c_model_edit, native, edit)
}

check_ops_known <- function(model, feeds, fetches) {
  unknown <- unknown_ops(model, feeds, fetches, NULL)
  if (length(unknown) > 0) abort_unknown_ops(unknown)
}

abort_unknown_ops <- function(ops) {
  names <- printable(ops)
  example <- paste0(
    "register_udf_deserialize_callback(", encodeString(names[1], quote = '"'),
    ", function(inputs, name, state) user_function(inputs, forward = ...))"
  )
  abort_thaw("unsupported", c(
    "This run needs {length(ops)} operator{?s} that thaw does not support: {toString(names)}.",
    i = "Supply one in R, and then read the model again:",
    " " = "{example}",
    i = "Or ask for outputs that do not need it, or feed its results as inputs."
  ), ops = ops)
}
