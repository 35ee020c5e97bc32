# A model is an environment of plain R data, from which its native side can always be rebuilt:
#
#   format           what users see: "TensorFlow SavedModel"
#   bytes            the file, as open_source() needs it
#   slots            the variables that its nodes are bound to, by slot
#   store            those of them that users see, by their own names
#   inputs, outputs  ports (see model-ports.R)
#   input_order      the input names that an unnamed list stands for, or NULL
#   features         the names of the columns that each input takes (predict-features.R), or NULL
#   classes          the labels of the classes, or NULL
#   context          its weights by key, which other models may share (variable-context.R)
#   edits, file_axes what callbacks and converters did to the graph (edit.R)
#
# Each format has a subclass, which may add fields. `native` and `memo` are only caches.

new_model <- function(subclass, format, ...) {
  fields <- list(
    format = format, slots = list(), store = variable_store(),
    inputs = new_ports(), outputs = new_ports(), memo = new.env(parent = emptyenv())
  )
  copy_model(new_reference(fields, c(subclass, "thaw_model")), list(...))
}

check_model <- function(x, arg = rlang::caller_arg(x)) {
  check_class(x, "thaw_model", "a model", arg = arg)
}

# Another model with the same fields, but for those in `changes`. It shares the first's variables.
copy_model <- function(model, changes = list()) {
  # Hashed, since every prediction looks up several of its many fields.
  copy <- list2env(as.list.environment(model), parent = emptyenv(), hash = TRUE)
  structure(list2env(changes, envir = copy), class = class(model))
}

# Gives a new native model with the source graph, and no slot bound.
open_source <- function(model) UseMethod("open_source")

model_native <- function(model) {
  native <- .subset2(model, "native")
  if (.Call(c_model_is_open, native)) {
    return(native)
  }
  check_stored_form(model)
  # What another session, and perhaps another version, remembered does not hold here.
  model$memo <- new.env(parent = emptyenv())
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

# Keeps an answer that is slow to find and depends only on the model's graph.
remembered <- function(model, key, answer) {
  model_native(model)
  memo <- model$memo
  if (is.null(memo$answers) || utils::numhash(memo$answers) >= 256) memo$answers <- utils::hashtab()
  utils::gethash(memo$answers, key) %||% utils::sethash(memo$answers, key, answer)
}

#' What a model takes, gives and holds
#'
#' `model_inputs()` and `model_outputs()` list a model's two ends. For a file that does not name
#' them, such as a frozen graph, the outputs are the nodes that nothing uses, bar those that train,
#' save or log, and the inputs are the placeholders that these need.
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
