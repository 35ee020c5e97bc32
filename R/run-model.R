#' Run a model on named inputs
#'
#' The exact form of [predict()][predict.thaw_model()]: arrays go in as they are, and any node can
#' be fed or fetched. Only what the outputs need is run, or must be fed.
#'
#' @section Values:
#' A tensor is an array with its batch axis first: `x[i, j, k]` here is `x[i-1, j-1, k-1]` in
#' Python. Inputs are converted to the dtype that the model wants, and refused if that would lose
#' more than float precision. A 64-bit integer may also be given as decimal text or as `integer64`.
#'
#' @section Threads:
#' `options(thaw.threads = n)` sets the number of threads. The default is two.
#'
#' @section Memory:
#' One call may take 8 GiB, or half of the machine's memory if that is less. Past that it fails with
#' a `thaw_limit_error`. `options(thaw.max_memory = bytes)` sets another limit, and `Inf` none.
#'
#' @param model A model, as from [read_model()].
#' @param inputs A named list of arrays. A name is one of [model_inputs()], or a node's, as `"x"` or
#'   `"x:0"`.
#' @param outputs A character vector of such names, or `NULL` for the model's own outputs (none, if
#'   there are `targets`).
#' @param targets A character vector of nodes to run for their effect, as a train op is, or `NULL`.
#' @inheritParams get_tensor
#' @returns A list of arrays, under the names that were asked for.
#' @examples
#' model <- read_model(system.file("extdata", "mtcars", package = "thaw"))
#' run_model(model, list(wt = matrix(c(2.5, 3.5)), hp = matrix(c(100, 180))))
#' @export
run_model <- function(model, inputs = list(), outputs = NULL, targets = NULL, int64 = "double") {
  check_model(model)
  check_named_list(inputs)
  check_character(outputs, allow_null = TRUE)
  check_character(targets, allow_null = TRUE)
  check_int64(int64)
  if (is.null(outputs)) outputs <- if (is.null(targets)) model$outputs$name else character()
  if (!is.null(targets)) targets <- find_nodes(model, targets, "targets")
  run_request(model, prepare_request(model, inputs, outputs), targets, int64)
}

# Turns the names and values that a user gives into the graph's. The result has `ports`, a `value`
# for each, the tensors to fetch (`fetches`), and a function that makes the user's named list from
# their arrays (`decode`). A format with sequences adds, for each output, its tensor before the gaps
# are zeroed (`unpadded`), and the matrix of its `steps` if the inputs tell it.
prepare_request <- function(model, inputs, outputs) UseMethod("prepare_request")

#' @export
prepare_request.thaw_model <- function(model, inputs, outputs) {
  list(
    ports = feed_ports(model, as.character(names(inputs))),
    values = inputs,
    fetches = find_tensors(model, outputs, "outputs"),
    decode = function(arrays) `names<-`(arrays, outputs)
  )
}

run_request <- function(model, request, targets = NULL, int64 = "double", is_prediction = FALSE) {
  ports <- request$ports
  native <- model_native(model)
  arrays <- naming_inputs(model, .Call(
    c_model_run, native, ports, request$values, request$fetches, targets, int64, is_prediction
  ))
  if (is.null(arrays)) abort_unknown_ops(unknown_ops(model, ports$tensor, request$fetches, targets))
  request$decode(arrays)
}

# The engine knows an input that is missing by its node, and a user by the signature's name for it.
naming_inputs <- function(model, code) {
  withCallingHandlers(code, thaw_argument_error = function(error) {
    name <- model$inputs$name[model$inputs$tensor %in% paste0(error[["node"]], ":0")]
    if (length(name) > 0) abort_renamed(error, error$node, name[[1]])
  })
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
