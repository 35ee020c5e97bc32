#' @importFrom generics fit
#' @export
generics::fit

#' Train a model on your own data
#'
#' Gives a new model with trained weights. The first is left as it is, even after an interrupt.
#' `fit(read_model(file), x, y)` does what Keras's `load_model(file).fit(x, y)` does, and fitting
#' the result again goes on with the same loss and optimizer. Shuffling and dropout follow
#' [set.seed()].
#'
#' @section Losses:
#' An output's loss is the first of these: `loss`; the last fit's; the file's, with all its
#' settings; a cross-entropy if `y` is a factor; and `"mse"`. The names and formulas are Keras's,
#' and its short names and class names also work.
#'
#' | targets | `loss` |
#' | --- | --- |
#' | numbers | `"mse"`, `"mae"`, `"mape"`, `"msle"`, `"huber"`, `"log_cosh"` |
#' | counts; directions | `"poisson"`; `"cosine_similarity"` |
#' | 0 to 1, for each unit | `"binary_crossentropy"`, `"binary_focal_crossentropy"` |
#' | 0 to 1, as a whole | `"kl_divergence"`, `"dice"`, `"tversky"` |
#' | -1 and 1, or 0 and 1 | `"hinge"`, `"squared_hinge"` |
#' | one-hot rows | `"categorical_crossentropy"`, `"categorical_focal_crossentropy"` |
#' | | `"categorical_hinge"` |
#' | classes, from 0 | `"sparse_categorical_crossentropy"`, `"circle"`, `"ctc"` |
#' | | `"categorical_generalized_cross_entropy"` |
#'
#' `"crossentropy"` is whichever suits the output and `y`. A cross-entropy is computed from the
#' logits of a final softmax or sigmoid, so it stays exact. A loss may also be a `function(y_true,
#' y_pred)` of [graph values][graph_input], which gives a loss for each row or one for the batch.
#'
#' Steps that the model masks are left out. The variables' [regularizers][regularize_l2] are added,
#' and so are a file's activity penalties and `add_loss()` terms. After each step, a variable with a
#' `$constraint`, which may be a `function(value)`, is given what that makes of it.
#'
#' A SavedModel from Keras 2 brings all these too, and its compile settings. Its optimizer starts
#' afresh, as it does in Keras's `load_model()`.
#'
#' What cannot be honoured is an error before any weight moves. So are targets that are not valid
#' for the loss, such as 1 and 2 for a binary cross-entropy. A loss that is no longer finite stops
#' the training with an error.
#'
#' @section Classes:
#' The labels of a factor are matched with the model's `classes` if they are among them. If none is,
#' the levels stand for the units in order, and become the result's classes. Labels that match only
#' in part, or in another letter case, are refused. For an output with one unit, the second level
#' is 1. One-hot columns that have names also go by name.
#'
#' @section A graph's own loss:
#' `loss` may name a node. Then `y` is a named list of further inputs, or the one input that the
#' node needs besides `x`. If [assign_grads()] lists gradient nodes for the model's context, those
#' are used, and only their variables are trained. So are embeddings, whose sparse updates it does
#' not list, and any others that `trainable` matches; thaw works out their gradients.
#'
#' @section Dropout and batch normalization:
#' Dropout and noise are on, and batch normalization trains, wherever the file holds that form: in a
#' Keras or CNTK file, in a SavedModel that has traces for `training=True` (as Keras 2 writes), and
#' in a graph with a bool input that switches them. A Keras 3 export has none, and a frozen graph
#' has at most its dropout. To set such an input yourself, or a `keep_prob`, give it as a single
#' value in `x`.
#'
#' A layer that is being trained normalizes by the batch, and moves its averages by its framework's
#' formula. One that is frozen, or that `trainable` leaves out, uses its averages and keeps them.
#'
#' @param object A model, as from [read_model()] or [build_model()].
#' @param x The inputs, as [predict()][predict.thaw_model()] takes them, with no `NA`. For data that
#'   do not fit in memory, any of the inputs, targets and weights may be [lazy_rows()].
#' @param y The targets: an array, a vector, a factor, a data frame of numbers, or a list of
#'   sequences. For several outputs, or for an inner node, a list of these with their names. A model
#'   that was compiled with only its own loss terms needs none.
#' @param loss A string or a function; or a list of them, named as `y` is. `NULL` for the default.
#' @param optimizer The name of one of Keras's [optimizers]. `NULL` goes on with the last fit's, or
#'   else the file's, with its settings and its state; and without either is `"adam"`.
#' @param learning_rate A number; a `function(epoch)` that gives one, counting from 1; or `NULL` for
#'   that optimizer's own.
#' @param epochs The number of passes over the data.
#' @param batch_size The number of rows in each step. A graph that was built for one size keeps it.
#' @param shuffle Whether each epoch takes the rows in a new order.
#' @param trainable A regular expression for the names of the variables to train, or `NULL` for all.
#'   One that is [frozen][set_trainable] is never trained, and a message says if any match.
#' @param ... The [optimizer's settings][optimizers], such as `clipnorm`, `clipvalue` and
#'   `global_clipnorm`.
#' @param metrics The [metrics] for the progress bar and the history, such as `"accuracy"`. `NULL`
#'   for the last fit's, or else the file's.
#' @param batch_norm `"auto"`, or `"frozen"` to keep all moving averages as they are and normalize
#'   by them. Scales and offsets are trained either way.
#' @param sample_weight A numeric vector that multiplies each row's loss, or a matrix for each
#'   step's; or a list of these, named as `y` is. Or `NULL`.
#' @param class_weight A vector that multiplies the training loss of each class, named by labels or
#'   by class numbers from 0. A class that it leaves out has 1, and `sample_weight` applies as well.
#'   Validation is not weighted by it. Or `NULL`.
#' @param loss_weights A number that multiplies the loss, or a vector of them named as `y` is.
#'   `NULL` for the last fit's, or else the file's, or else 1.
#' @param from_logits Whether a cross-entropy is given logits and not probabilities. `NULL` goes by
#'   the last fit or the file, or else takes the output for logits if it comes straight from a dense
#'   or convolution layer, or a log-softmax.
#' @param delta The error at which Huber's loss turns from square to linear. `NULL` for the last
#'   fit's, or else the file's, or else 1.
#' @param validation_data A list of `x`, `y` and perhaps weights, whose loss and metrics are found
#'   after each epoch. Or `NULL`.
#' @param validation_split The share of rows, from the end, to keep for validation instead.
#' @param patience A number of epochs, or `NULL`. Training stops once the validation loss (without
#'   one, the loss) has not improved for so many, and the result has the best epoch's weights.
#' @param on_epoch A `function(model, history)` that is called after each epoch, to save or log, or
#'   `NULL`. It gets a copy of the model as it then is. If it gives `FALSE`, training stops.
#' @param verbose Whether to show a progress bar: a flag, or 0 or 1.
#' @returns A new model.
#' @seealso [fit_history()], [evaluate()][evaluate.thaw_model()], [set_trainable()],
#'   [model_gradients()], [write_model()], `vignette("fine-tuning")`
#' @examples
#' model <- read_model(system.file("extdata", "mtcars", package = "thaw"))
#' set.seed(1)
#' tuned <- fit(model, mtcars, mtcars$mpg + 5, learning_rate = 0.01, epochs = 20)
#' tail(fit_history(tuned), 3)
#' mean(predict(tuned, mtcars) - predict(model, mtcars))
#' @method fit thaw_model
#' @export
fit.thaw_model <- function(object, x, y = NULL, loss = NULL, optimizer = NULL,
                           learning_rate = NULL, epochs = 1, batch_size = 32, shuffle = TRUE,
                           trainable = NULL, ..., metrics = NULL, batch_norm = "auto",
                           sample_weight = NULL, class_weight = NULL, loss_weights = NULL,
                           from_logits = NULL, delta = NULL, validation_data = NULL,
                           validation_split = 0, patience = NULL, on_epoch = NULL,
                           verbose = interactive()) {
  if (missing(x)) abort_thaw("argument", "{.arg x} is missing.", arg = "x")
  check_that(!inherits(x, "formula"), "an array, a list or a data frame", x, "x")
  check_count(epochs, min = 0)
  check_count(batch_size)
  check_flag(shuffle)
  check_pattern(trainable)
  check_choice(batch_norm, c("auto", "frozen"))
  settings <- loss_settings(from_logits, delta)
  check_count(patience, allow_null = TRUE)
  check_on_epoch(on_epoch)
  check_verbose(verbose)
  validation <- validation_arguments(validation_data, validation_split)

  check_stored_form(object)
  stream <- local_reader_stream()
  data <- open_data(list(x = x, y = y, sample_weight = sample_weight), stream)
  x <- data$first$x
  model <- clone_model(overload_for(object, x))
  with_arg_renamed("newdata", "x", prepare_training(model, x, keeps_optimizer = is.null(optimizer)))
  model$optimizer <- choose_optimizer(model, optimizer, learning_rate, ...)
  with_arg_renamed("newdata", "x", learn_features(model, x))
  node <- find_loss_node(model, loss)
  examples <- with_arg_renamed("newdata", "x", open_examples(model, data, node, batch_size))
  objectives <- choose_objectives(model, examples, node, loss, loss_weights, settings, metrics)
  check_class_weight(class_weight, objectives)
  parts <- split_rows(examples$count, validation_split, class_weight)
  rates <- if (is.function(learning_rate)) new_epoch_rates(model, learning_rate)
  updates <- plan_updates(model, trainable, !is.null(node), batch_norm, rates$variable)
  check_statistics_can_update(updates$moving)
  task <- new_task(model, objectives, updates$variables, batch_size, !is.null(node))
  sources <- local_sources(task, examples, parts)
  trainer <- local_trainer(task, sources$training, updates)
  if (!is.null(validation)) {
    sources$validation <- local_validation_source(task, validation, node, stream)
  }
  validator <- if (!is.null(sources$validation)) local_trainer(task, sources$validation)
  note_left_out_metrics(trainer$left_out)

  hooks <- c(rates, epoch_hooks(model, objectives, updates, patience, on_epoch))
  history <- with_input_names(model, {
    run_epochs(trainer, validator, hooks, epochs, shuffle, verbose)
  })
  as_fitted(model, objectives, history)
}

as_fitted <- function(model, objectives, history) {
  model$history <- history
  remember_objectives(model, objectives)
  model
}

# The total loss, as local_trainer() takes it. `trained` are the weights being trained.
new_task <- function(model, objectives, trained, batch_size, is_own_loss) {
  model <- with_inner_training(model)
  fetches <- union(model$outputs$tensor, vapply(objectives, `[[`, "", "tensor"))
  terms <- applicable_items(model, "loss_terms", fetches)
  # A graph's own loss node already includes the terms in its collection.
  if (is_own_loss && isTRUE(model$has_collected_terms)) terms <- character()
  fetches <- c(fetches, terms)
  check_trainable(model, fetches)
  list(
    model = model, objectives = objectives, terms = terms,
    is_own_loss = is_own_loss, metrics = named_metrics(model, objectives),
    penalty = penalty_model(model, trained, fetches), batch_size = batch_size
  )
}
