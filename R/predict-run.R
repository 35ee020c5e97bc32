#' Run a model on named inputs
#'
#' The exact form of [predict()][predict.thaw_model()]: arrays go in as they are, and any node can
#' be fed or fetched. Only what the outputs need is run, or must be fed.
#'
#' @section Values:
#' A tensor is an array with its batch axis first: `x[i, j, k]` here is `x[i-1, j-1, k-1]` in
#' Python. Inputs are converted to the dtype that the model wants, and refused if that would lose
#' more than float precision. A 64-bit integer may also be given as decimal text or as `integer64`.
#' A raw vector is one string, such as an image's file, and a list of them is a vector of strings.
#' If the model knows an input's `features` and the array names its columns, they go by name.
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
  settings <- list(outputs = outputs, targets = targets, int64 = int64)
  result <- .Call(c_call_run_cached, model, inputs, settings)
  if (is.null(result)) prepare_and_run(model, inputs, settings, prepare_run) else result
}

prepare_run <- function(model, inputs, settings) {
  outputs <- settings$outputs
  targets <- settings$targets
  check_not_lazy(inputs)
  check_named_list(inputs)
  check_character(outputs, allow_null = TRUE)
  check_character(targets, allow_null = TRUE)
  check_int64(settings$int64)
  if (is.null(outputs)) outputs <- if (is.null(targets)) model$outputs$name else character()
  if (!is.null(targets)) targets <- find_nodes(model, targets, "targets")
  selections <- select_exact_inputs(model, inputs)
  if (any(vapply(selections, needs_conversion, NA))) {
    return(converting_call(selections))
  }
  request <- plan_request(model, inputs, outputs)
  call <- new_call(model, selections, request, outputs, "exact", targets, settings$int64)
  if (is.null(request$encode)) call$row_range <- c(0, Inf)
  call
}

select_exact_inputs <- function(model, inputs) {
  ports <- feed_ports(model, as.character(names(inputs)))
  lapply(seq_along(inputs), function(i) {
    port <- select_ports(ports, i)
    by_name <- column_arranger(inputs[[i]], model$features[[port$name]])
    select_as_is(i, by_name %||% input_converter(model, inputs[[i]], port))
  })
}

# A request with its encoded `values`, and for each output the mask that comes from an input.
prepare_request <- function(model, inputs, outputs) {
  inputs <- convert_data(inputs, Filter(needs_conversion, select_exact_inputs(model, inputs)))
  request <- plan_request(model, inputs, outputs)
  request$values <- if (is.null(request$encode)) inputs else request$encode(inputs)
  if (!is.null(request$mask_ports)) request$masks <- unname(request$values[request$mask_ports])
  request
}
