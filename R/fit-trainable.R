#' Freeze or thaw a model's weights
#'
#' [fit()][fit.thaw_model()] never changes a frozen weight, and a frozen batch normalization keeps
#' its moving averages too. Those averages, a layer's state, and weights that Keras itself never
#' trains, such as quantized ones, are not thawed.
#'
#' [write_model()] keeps what is frozen. A Keras file has one flag for each layer, so a layer that
#' is frozen only in part can't be written to one. In a TensorFlow 2 SavedModel only thaw sees the
#' change, and a bare TensorFlow graph or a CNTK file does not hold it.
#'
#' @param model A model, as from [read_model()] or [build_model()].
#' @param trainable `FALSE` to freeze, or `TRUE` to thaw.
#' @param pattern A regular expression for the names in [model_variables()], or `NULL` for all. One
#'   that matches no weight is an error.
#' @returns A new model. The first is left as it is.
#' @examples
#' model <- read_model(system.file("extdata", "iris.pb", package = "thaw"))
#' head_only <- set_trainable(set_trainable(model, FALSE), TRUE, "^logits/")
#' tuned <- fit(head_only, iris[1:4], iris$Species)
#' @export
set_trainable <- function(model, trainable, pattern = NULL) {
  check_model(model)
  check_flag(trainable)
  check_pattern(pattern)
  check_stored_form(model)
  model <- clone_model(model)
  weights <- adjustable_weights(model, pattern)
  if (length(weights) == 0 && !is.null(pattern)) {
    abort_no_match(model, adjustable_weights(model), "pattern", "weight")
  }
  for (weight in weights) set_trainable_flag(weight, trainable)
  model
}

set_trainable_flag <- function(weight, trainable) {
  for (variable in c(list(weight), weight$parts)) variable$trainable <- trainable
}

# The variables that are trained unless they are frozen. An importer marks one that its framework
# never trains with `is_fixed`.
adjustable_weights <- function(model, pattern = NULL) {
  variables <- store_variables(model$store)[matches_name(model$store, pattern %||% "")]
  Filter(variables, f = function(variable) {
    is_weight(variable) && is_float_dtype(variable$dtype) && !isTRUE(variable$is_fixed)
  })
}

# `candidates` are the variables that the pattern in `arg` could have matched.
abort_no_match <- function(model, candidates, arg, what) {
  indices <- utils::head(match(names(candidates), names(model$store)), 3)
  aliases <- first_aliases(model$store)[indices]
  known <- printable(ifelse(is.na(aliases), names(model$store)[indices], aliases))
  abort_thaw("argument", c(
    "{.arg {arg}} matches no {what}.",
    i = if (length(known) > 0) "It is a regular expression for names such as {.code {known}}."
  ), arg = arg)
}

# Stops if fit() has nothing to train, and says so if its `trainable` matches frozen weights.
check_something_to_train <- function(model, pattern) {
  frozen <- names(Filter(function(x) !x$trainable, adjustable_weights(model, pattern)))
  hint <- c(i = "Thaw {cli::qty(length(frozen))}{?it/them} with {.fn set_trainable}.")
  matched <- "{.arg trainable} matches {length(frozen)} frozen weight{?s}"
  named <- c(x = "{.code {printable(utils::head(frozen, 3))}}{if (length(frozen) > 3) ', ...'}")
  if (length(trainable_variables(model, pattern)) > 0) {
    if (!is.null(pattern) && length(frozen) > 0) {
      inform_thaw("frozen", c(paste0(matched, ", which will not be trained."), named, hint))
    }
  } else if (!is.null(pattern) && length(frozen) > 0) {
    problem <- paste0(matched, " and no trainable variable.")
    abort_thaw("argument", c(problem, named, hint), arg = "trainable")
  } else if (length(trainable_variables(model)) == 0) {
    abort_thaw("argument", c("The model has no trainable variables.", if (length(frozen) > 0) hint))
  } else {
    abort_no_match(model, trainable_variables(model), "trainable", "trainable variable")
  }
}
