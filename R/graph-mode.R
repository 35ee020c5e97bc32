# The mode of a run, as graphs that are built in R and their callers see it. src/lowering/mode.h
# defines the modes.

# A bool scalar that is true when layers use their training form. With a `statistic`, it is true
# only in a run that updates that variable. It is constant-folded, so a branch on it costs nothing.
graph_training <- function(statistic = NULL, .name = NULL) {
  inputs <- if (!is.null(statistic)) list(variable_handle(statistic)) else list()
  type <- list(dtype = "bool", shape = integer())
  add_node(list(op = "IsTraining", name = .name), inputs, list(type))[[1]]
}

# Gives `value`. Computing it also assigns `new_value` to `variable`.
after_assigning <- function(value, variable, new_value) {
  add_node(list(op = "AfterAssigning"), list(value, variable_handle(variable), new_value))[[1]]
}

# The `mean` and `variance` that a batch normalization uses. The arguments of those names are the
# variables with the moving averages. `batch()` gives the batch's moments, and may add a
# `tracked_variance` with which to update the average instead.
#
# With `training = NA`, the batch's moments are used only in a run that updates the averages. With
# `TRUE` they are always used, and with `FALSE` never.
tracked_moments <- function(mean, variance, momentum, batch, training = NA, moves = TRUE) {
  averages <- function() list(mean = read_variable(mean), variance = read_variable(variance))
  if (isFALSE(training)) {
    return(averages())
  }
  track <- function(value, variable, latest = value) {
    if (!moves) {
      return(value)
    }
    old <- read_variable(variable)
    after_assigning(value, variable, old - (old - cast_value(latest, old$dtype)) * (1 - momentum))
  }
  of_batch <- function() {
    seen <- batch()
    list(
      mean = track(seen$mean, mean),
      variance = track(seen$variance, variance, seen$tracked_variance %||% seen$variance)
    )
  }
  if (isTRUE(training)) of_batch() else graph_if(graph_training(mean), of_batch, averages)
}
