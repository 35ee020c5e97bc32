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

# The statistics that move while `weights` are trained: those of the layers that are being trained.
# A layer without weights counts as one if `pattern`, which may be NULL, matches its statistics.
moving_statistics <- function(model, weights, pattern = NULL) {
  trained <- addresses_of(weights)
  is_statistic <- function(variable) identical(variable$role, "statistic")
  statistics <- Filter(is_statistic, c(store_variables(model$store), model$slots))
  statistics <- statistics[!duplicated(addresses_of(statistics))]
  names <- Map(c, names(model$store), store_aliases(model$store))
  is_matched <- vapply(names, function(x) any(grepl(pattern %||% "", x)), NA)
  matched <- addresses_of(store_variables(model$store)[is_matched])
  unname(Filter(statistics, f = function(statistic) {
    if (length(statistic$follows) > 0) {
      any(addresses_of(statistic$follows) %in% trained)
    } else {
      is.null(pattern) || rlang::obj_address(statistic) %in% matched
    }
  }))
}

# Whether a layer that the file trains is not among those with `moving` statistics.
freezes_layers <- function(model, moving) {
  isTRUE(model$has_training_form) &&
    length(moving) < length(moving_statistics(model, trainable_variables(model)))
}

# Refuses to sample a model whose file cannot say what it does in training.
check_can_sample <- function(model) {
  if (!isTRUE(model$has_training_form)) {
    abort_thaw("unsupported", c(
      "{.code training = TRUE} can't turn on this model's dropout.",
      i = "Its file holds only the form for predicting."
    ), arg = "training")
  }
}
