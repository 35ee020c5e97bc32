#' @importFrom generics fit
#' @export
generics::fit

#' Train a model on your own data
#'
#' Gives a new model with trained weights. The first is left as it is, even after an interrupt.
#' Fitting the result with the same optimizer resumes that optimizer's state. Shuffling and dropout
#' follow [set.seed()].
#'
#' @section Losses:
#' The names and formulas are Keras's: `"mse"`, `"mae"`, `"huber"`, `"binary_crossentropy"`,
#' `"categorical_crossentropy"` and `"sparse_categorical_crossentropy"`. A loss may also be a
#' `function(y_true, y_pred)` of [graph values][graph_input], which gives a loss for each row or one
#' for the batch. The variables' [regularizers][regularize_l2] are added. A loss that is no longer
#' finite stops the training with an error.
#'
#' A cross-entropy is computed from the logits of a final softmax or sigmoid, so it stays exact.
#'
#' Numbers for classes count from 0. The labels of a factor are matched with the model's `classes`
#' if they are among them. Otherwise the levels stand for the units in order, and become the
#' result's classes. For an output with one unit, the second level is 1.
#'
#' @section A graph's own loss:
#' `loss` may name a node. Then `y` is a named list of further inputs, or the one input that the
#' node needs besides `x`. If [assign_grads()] lists gradient nodes for the model's context, those
#' are used, and only their variables are trained. So are embeddings, whose sparse updates it does
#' not list, and any others that `trainable` matches; thaw works out their gradients.
#'
#' @section Optimizers:
#' | `optimizer` | settings for `...`, with Keras's defaults |
#' | --- | --- |
#' | `"sgd"` | `momentum = 0`, `nesterov = FALSE` |
#' | `"adam"`, `"adamw"` | `beta_1 = 0.9`, `beta_2 = 0.999`, `epsilon = 1e-7` |
#' | `"rmsprop"` | `rho = 0.9`, `epsilon = 1e-7` |
#' | `"adagrad"` | `initial_accumulator_value = 0.1`, `epsilon = 1e-7` |
#'
#' All take `weight_decay`, which is 0.004 for `"adamw"` and otherwise 0.
#'
#' Plain SGD and Adagrad touch only the rows of an embedding that a batch looks up. The others also
#' move the remaining rows, as Keras's do; `lazy = TRUE` leaves those alone, which is much faster
#' for a large table.
#'
#' @section Dropout and batch normalization:
#' Dropout is on where the file holds its training form: in a CNTK or Keras file, in a SavedModel
#' from Keras 2, and in a TensorFlow 1 graph with a bool input named `keras_learning_phase`,
#' `is_training`, `training` or `phase_train`. A frozen graph or a Keras 3 export usually has none.
#'
#' Batch normalization uses its moving averages and leaves them unchanged, as is usual in
#' fine-tuning; its scale and offset are trained. So that bool input stays off in a graph that has
#' batch normalization. To choose for yourself, give it, or a `keep_prob`, as a single value in `x`.
#'
#' @param object A model, as from [read_model()] or [build_model()].
#' @param x The inputs, as [predict()][predict.thaw_model()] takes them, with no `NA`.
#' @param y The targets: an array, a vector, a factor, a data frame of numbers, or a list of
#'   sequences. For several outputs, or for an inner node, a list of these with their names.
#' @param loss A string or a function; or a list of them, named as `y` is.
#' @param optimizer A string.
#' @param learning_rate A number.
#' @param epochs The number of passes over the data.
#' @param batch_size The number of rows in each step. A graph that was built for one size keeps it.
#' @param shuffle Whether each epoch takes the rows in a new order.
#' @param trainable A regular expression for the names of the variables to train, or `NULL` for all.
#'   One whose `$trainable` is `FALSE` is never trained.
#' @param ... The optimizer's settings.
#' @param sample_weight A numeric vector that multiplies each row's loss, or `NULL`.
#' @param loss_weights A number that multiplies the loss, or a vector of them named as `y` is.
#' @param from_logits Whether a cross-entropy is given logits and not probabilities. `NULL` takes
#'   the output for logits if it comes straight from a dense or convolution layer, or a log-softmax.
#' @param delta The error at which Huber's loss turns from square to linear.
#' @param validation_data A list of `x`, `y` and perhaps weights, whose loss is found after each
#'   epoch. Or `NULL`.
#' @param validation_split The share of rows, from the end, to keep for validation instead.
#' @param patience A number of epochs, or `NULL`. Training stops once the validation loss (without
#'   one, the loss) has not improved for so many, and the result has the best epoch's weights.
#' @param verbose Whether to show a progress bar.
#' @returns A new model.
#' @seealso [fit_history()], [model_gradients()], [write_model()], `vignette("fine-tuning")`
#' @examples
#' model <- read_model(system.file("extdata", "mtcars", package = "thaw"))
#' set.seed(1)
#' tuned <- fit(model, mtcars, mtcars$mpg + 5, learning_rate = 0.01, epochs = 20)
#' tail(fit_history(tuned), 3)
#' mean(predict(tuned, mtcars) - predict(model, mtcars))
#' @method fit thaw_model
#' @export
fit.thaw_model <- function(object, x, y = NULL, loss = "mse", optimizer = "adam",
                           learning_rate = 0.001, epochs = 1, batch_size = 32, shuffle = TRUE,
                           trainable = NULL, ..., sample_weight = NULL, loss_weights = 1,
                           from_logits = NULL, delta = 1, validation_data = NULL,
                           validation_split = 0, patience = NULL, verbose = interactive()) {
  if (missing(x)) abort_thaw("argument", "{.arg x} is missing.", arg = "x")
  check_that(!inherits(x, "formula"), "an array, a list or a data frame", x, "x")
  optimizer <- new_optimizer(optimizer, learning_rate, ...)
  check_count(epochs, min = 0)
  check_count(batch_size)
  check_flag(shuffle)
  check_pattern(trainable)
  check_flag(from_logits, allow_null = TRUE)
  check_number(delta, min = 0)
  check_count(patience, allow_null = TRUE)
  check_flag(verbose)

  model <- clone_model(object)
  examples <- naming_data("x", new_examples(model, x, y, sample_weight, loss))
  task <- list(
    model = model,
    objectives = new_objectives(model, examples$y, loss, loss_weights),
    loss_settings = list(from_logits = from_logits, delta = delta),
    penalty = penalty_model(model$store),
    batch_size = batch_size
  )
  parts <- split_examples(model, examples, loss, validation_data, validation_split)
  updates <- plan_updates(model, optimizer, trainable, is_loss_node(loss))
  trainer <- local_trainer(task, parts$training, updates)
  validator <- if (!is.null(parts$validation)) local_trainer(task, parts$validation)

  stopper <- if (!is.null(patience)) new_stopper(patience, updates)
  history <- naming_inputs(model, run_epochs(trainer, validator, stopper, epochs, shuffle, verbose))
  model$history <- history
  if (length(task$objectives) == 1) model$classes <- task$objectives[[1]]$classes %||% model$classes
  model
}

run_epochs <- function(trainer, validator, stopper, epochs, shuffle, verbose) {
  losses <- validation_losses <- double()
  total <- epochs * ceiling(trainer$count / trainer$batch_size)
  advance <- local_progress_bar("Fitting", total, verbose)
  on_progress <- function(batches) advance(batches, epoch_status(epoch, losses))
  for (epoch in seq_len(epochs)) {
    rows <- if (shuffle) sample.int(trainer$count) else seq_len(trainer$count)
    loss <- losses[[epoch]] <- run_trainer(trainer, rows, on_progress)
    if (!is.finite(loss)) abort_divergence(loss, epoch)
    if (!is.null(validator)) loss <- validation_losses[[epoch]] <- run_trainer(validator)
    if (!is.null(stopper) && stopper$is_spent(loss)) break
  }
  if (!is.null(stopper)) stopper$restore_best()
  new_history(losses, if (!is.null(validator)) validation_losses)
}

epoch_status <- function(epoch, losses) {
  latest <- if (length(losses) > 0) paste(", loss", signif(losses[[length(losses)]], 4))
  paste0("epoch ", epoch, latest)
}

abort_divergence <- function(loss, epoch) {
  abort_thaw("argument", c(
    "The loss became {loss} in epoch {epoch}, so training stopped.",
    i = "Try a lower {.arg learning_rate}, and check that the data are finite and scaled."
  ), epoch = epoch)
}

# Early stopping. It keeps the weights and the optimizer's state as they were after the best epoch.
new_stopper <- function(patience, updates) {
  variables <- unlist(c(updates$variables, updates$optimizer["steps"]), use.names = FALSE)
  best <- Inf
  waited <- 0
  kept <- saved <- list()
  list(
    is_spent = function(loss) {
      waited <<- if (isTRUE(loss < best)) 0 else waited + 1
      if (waited == 0) {
        best <<- loss
        kept <<- Filter(variable_has_value, variables)
        saved <<- lapply(kept, clone_variable)
      }
      waited >= patience
    },
    restore_best = function() Map(assign_variable, kept, saved)
  )
}
