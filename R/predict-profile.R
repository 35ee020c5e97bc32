#' Find where a prediction's time goes
#'
#' Calls [predict()][predict.thaw_model()] once to warm up, and then times each step of `runs` more
#' calls. A model that keeps state between calls is changed by all of them.
#'
#' The steps are those that really run. Work that depends only on the weights is done beforehand,
#' and a bias, a batch normalization or an activation is usually part of the matmul or convolution
#' before it, so those nodes have no row. The time of a loop leaves out that of the steps inside it.
#' Converting R's arrays is not a step.
#'
#' @inheritParams model_inputs
#' @param newdata An array, a list or a data frame, as for `predict()`.
#' @param ... Passed on to `predict()`.
#' @param runs The number of predictions to average over.
#' @returns A data frame with a row for each step, the slowest first: its `node` and `op` in the
#'   model, the `kernel` that thaw runs for it, the `shape` of its result, its `calls` and
#'   `milliseconds` in one prediction, and its `share` of the total.
#' @examples
#' model <- read_model(system.file("extdata", "mtcars", package = "thaw"))
#' profile_model(model, mtcars)
#' @export
profile_model <- function(model, newdata, ..., runs = 3) {
  check_model(model)
  check_count(runs)
  stats::predict(model, newdata, ...)
  on.exit(.Call(c_profile_switch, FALSE))
  .Call(c_profile_switch, TRUE)
  for (run in seq_len(runs)) stats::predict(model, newdata, ...)

  steps <- .Call(c_profile_read)
  steps <- lapply(steps, `[`, order(steps$seconds, decreasing = TRUE))
  frame <- data.frame(steps[c("node", "op", "kernel")])
  frame$shape <- steps$shape
  frame$calls <- steps$calls / runs
  frame$milliseconds <- 1000 * steps$seconds / runs
  frame$share <- steps$seconds / sum(steps$seconds)
  frame
}
