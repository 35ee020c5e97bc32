# The mode of a run, as graphs that are built in R and their callers see it. src/lowering/mode.h
# defines the modes.

# A bool scalar that is true where layers take their training form. Given a `statistic`, it is true
# only in a run that moves that. The engine knows it before the run, so a branch on it is free.
graph_training <- function(statistic = NULL, .name = NULL) {
  inputs <- if (!is.null(statistic)) list(variable_handle(statistic)) else list()
  type <- list(dtype = "bool", shape = integer())
  add_node(list(op = "IsTraining", name = .name), inputs, list(type))[[1]]
}

# `value`, in a run that also gives `variable` its `new_value`.
after_assigning <- function(value, variable, new_value) {
  add_node(list(op = "AfterAssigning"), list(value, variable_handle(variable), new_value))[[1]]
}

# The `mean` and `variance` by which a batch normalization normalizes, shaped as the two variables
# that hold their moving averages. `batch()` gives the batch's own, and may add a `tracked_variance`
# for the average to follow instead.
#
# With `training = NA` the batch is used only in a run that moves the averages. With `TRUE` it is
# used in every run.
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
