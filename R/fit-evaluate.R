#' @importFrom generics evaluate
#' @export
generics::evaluate

#' Measure a model on data
#'
#' Gives what Keras's `evaluate()` does, and what [fit()][fit.thaw_model()] finds for validation
#' data: dropout is off, batch normalization uses its averages, and the loss includes all penalties.
#' The model is left as it is.
#'
#' @param x A model. `evaluate(model, x = data, y = targets)` works too, as it does for `fit()`.
#' @param newdata The inputs, as [predict()][predict.thaw_model()] takes them, with no `NA`.
#' @param metrics The [metrics] to measure. `NULL` for the last fit's, or else the file's.
#' @param ... Not used.
#' @param batch_size The number of rows to run at once.
#' @inheritParams fit.thaw_model
#' @returns A named numeric vector: `loss`, and then the metrics.
#' @examples
#' model <- read_model(system.file("extdata", "iris.pb", package = "thaw"))
#' evaluate(model, iris[1:4], iris$Species, metrics = "accuracy")
#' @method evaluate thaw_model
#' @export
evaluate.thaw_model <- function(x, newdata, y = NULL, loss = NULL, metrics = NULL, ...,
                                batch_size = 32, sample_weight = NULL, loss_weights = NULL,
                                from_logits = NULL, delta = NULL, verbose = interactive()) {
  check_dots_unused(...)
  if (missing(newdata)) abort_thaw("argument", "{.arg newdata} is missing.", arg = "newdata")
  check_count(batch_size)
  settings <- loss_settings(from_logits, delta)
  check_verbose(verbose)

  check_stored_form(x)
  stream <- local_reader_stream()
  arguments <- list(x = newdata, y = y, sample_weight = sample_weight)
  data <- open_data(arguments, stream, c("newdata", "y", "sample_weight"))
  model <- clone_model(overload_for(x, data$first$x))
  prepare_training(model, data$first$x, keeps_optimizer = FALSE)
  node <- find_loss_node(model, loss)
  examples <- with_arg_renamed("x", "newdata", open_examples(model, data, node, batch_size))
  objectives <- choose_objectives(model, examples, node, loss, loss_weights, settings, metrics)
  task <- new_task(model, objectives, trainable_variables(model), batch_size, !is.null(node))
  source <- local_whole_source(task, examples)
  trainer <- local_trainer(task, source)
  note_left_out_metrics(trainer$left_out)
  advance <- local_progress_bar("Evaluating", ceiling(trainer$count / trainer$batch_size), verbose)
  with_arg_renamed("x", "newdata", with_input_names(model, {
    run_trainer(trainer, on_progress = function(batches, so_far) advance(batches))
  }))
}

# The generic calls its first argument `x`, so `evaluate(model, x = data)` dispatches on the data.
# A default method mends that, unless another package has given the generic one.
register_evaluate_default <- function() {
  generics <- asNamespace("generics")
  if (is.null(utils::getS3method("evaluate", "default", optional = TRUE, envir = generics))) {
    registerS3method("evaluate", "default", evaluate_named_data, envir = generics)
  }
}

evaluate_named_data <- function(x, object, ...) {
  if (missing(object) || !inherits(object, "thaw_model")) {
    abort_thaw("argument", "{.fn evaluate} has no method for {describe_type(x)}.", arg = "x")
  }
  evaluate.thaw_model(object, x, ...)
}
