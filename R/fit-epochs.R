# Runs a fit's epochs. Its `hooks` may have any of:
#
#   set_rate(epoch)    called before each epoch
#   should_stop(loss)  after each, with the validation loss if there is one
#   watch(history)     after each. It gives whether to go on
#   finish()           after the last

epoch_hooks <- function(model, objectives, updates, patience, on_epoch) {
  stopping <- if (!is.null(patience)) new_early_stopping(patience, updates, model$optimizer)
  finish <- function() {
    finish_optimizer(model, updates$optimizer)
    if (!is.null(stopping)) stopping$restore_best()
  }
  c(stopping, if (!is.null(on_epoch)) new_watcher(on_epoch, model, objectives), finish = finish)
}

# Gives the history.
run_epochs <- function(trainer, validator, hooks, epochs, shuffle, verbose) {
  measures <- c("loss", names(trainer$metrics))
  columns <- c(measures, if (!is.null(validator)) paste0("val_", measures))
  results <- list()
  validated <- NULL
  total <- epochs * ceiling(trainer$count / trainer$batch_size)
  advance <- local_progress_bar("Fitting", total, verbose, length(measures) > 1)
  on_progress <- function(batches, so_far) advance(batches, epoch_status(epoch, so_far, validated))
  for (epoch in seq_len(epochs)) {
    if (!is.null(hooks$set_rate)) hooks$set_rate(epoch)
    trained <- run_trainer(trainer, shuffle, on_progress)
    if (!is.finite(trained[["loss"]])) abort_divergence(trained[["loss"]], epoch)
    validated <- if (!is.null(validator)) run_trainer(validator)
    results[[epoch]] <- c(trained, validated)
    stops <- !is.null(hooks$should_stop) && hooks$should_stop((validated %||% trained)[["loss"]])
    goes_on <- is.null(hooks$watch) || hooks$watch(new_history(results, columns))
    if (stops || !goes_on) break
  }
  if (epochs > 0) hooks$finish()
  new_history(results, columns)
}

# Each measure in this epoch so far, and beside it the latest validation's.
epoch_status <- function(epoch, so_far, validated) {
  beside <- if (!is.null(validated)) paste0(" (val ", signif(validated, 3), ")")
  measures <- paste0(printable(names(so_far)), " ", signif(so_far, 3), beside)
  toString(c(paste("epoch", epoch), measures))
}

abort_divergence <- function(loss, epoch) {
  abort_thaw("argument", c(
    "The loss became {loss} in epoch {epoch}, so training stopped.",
    i = "Try a lower {.arg learning_rate}, and check that the data are finite and scaled."
  ), epoch = epoch)
}

# Early stopping. It keeps the weights and the optimizer's state as they were after the best epoch.
new_early_stopping <- function(patience, updates, optimizer) {
  variables <- c(updates$variables, updates$moving, optimizer_variables(optimizer))
  best <- Inf
  waited <- 0
  restore <- function() NULL
  list(
    should_stop = function(loss) {
      waited <<- if (isTRUE(loss < best)) 0 else waited + 1
      if (waited == 0) {
        best <<- loss
        restore <<- snapshot_variables(variables)
      }
      waited >= patience
    },
    restore_best = function() restore()
  )
}

# A learning rate by epoch. The step reads it from a `variable`, so that it is compiled only once.
new_epoch_rates <- function(model, learning_rate) {
  variable <- new_variable("learning_rate", "float32", integer(), model$optimizer$rate)
  list(variable = variable, set_rate = function(epoch) {
    # choose_optimizer() has asked for the first.
    if (epoch > 1) model$optimizer$rate <- rate_of_epoch(learning_rate, epoch)
    assign_variable(variable, model$optimizer$rate)
  })
}

# A function with too few arguments would fail only after a whole epoch.
check_on_epoch <- function(on_epoch) {
  check_function(on_epoch, allow_null = TRUE)
  takes <- if (!is.null(on_epoch)) names(formals(args(on_epoch)))
  if (!is.null(on_epoch) && length(takes) < 2 && !"..." %in% takes) {
    problem <- "{.arg on_epoch} must take two arguments, the model and the history."
    abort_thaw("argument", problem, arg = "on_epoch")
  }
}

# The user's function gets a copy of the model, which it may keep or change.
new_watcher <- function(on_epoch, model, objectives) {
  list(watch = function(history) {
    copy <- as_fitted(clone_model(model), objectives, history)
    !isFALSE(on_epoch(copy, history))
  })
}
