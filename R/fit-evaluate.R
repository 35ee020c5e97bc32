#' @importFrom generics evaluate
#' @export
generics::evaluate

#' Measure a model on data
#'
#' Gives what Keras's `evaluate()` does, and what [fit()][fit.thaw_model()] finds for validation
#' data: dropout is off, batch normalization uses its averages, and the loss includes all penalties.
#' The model is left as it is.
#'
#' @param x A model. The generic gives it this name, so pass the data by position or as `newdata`.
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
  model <- clone_model(x)
  prepare_training(model, newdata, keeps_optimizer = FALSE)
  node <- find_loss_node(model, loss)
  examples <- with_arg_renamed("x", "newdata", new_examples(model, newdata, y, sample_weight, node))
  objectives <- choose_objectives(model, examples, node, loss, loss_weights, settings, metrics)
  task <- new_task(model, objectives, trainable_variables(model), batch_size, !is.null(node))
  trainer <- local_trainer(task, examples)
  note_left_out_metrics(trainer$left_out)
  advance <- local_progress_bar("Evaluating", ceiling(trainer$count / trainer$batch_size), verbose)
  with_input_names(model, {
    run_trainer(trainer, on_progress = function(batches, so_far) advance(batches))
  })
}
