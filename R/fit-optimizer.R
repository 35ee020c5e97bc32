#' Optimizers
#'
#' The optimizers of [fit()][fit.thaw_model()] are Keras's, with its names, settings and defaults.
#'
#' @section Which one is used:
#' With `optimizer = NULL`, `fit()` goes on with the last fit's optimizer, or else with the one in a
#' Keras file: with its settings, its learning rate or schedule, and its state. Without either it
#' uses `"adam"`. `learning_rate` and any settings in `...` replace that optimizer's own.
#'
#' An optimizer that is asked for by name has the defaults below. It starts afresh, unless the last
#' fit used the same one.
#'
#' `learning_rate` may be a `function(epoch)`, which is called before each epoch of that fit,
#' counting from 1. The result keeps the last rate that it gave.
#'
#' A file's optimizer or schedule that is its author's own code, or a `MultiOptimizer`, is an error
#' until you give `optimizer` or `learning_rate`. [write_model()] puts the optimizer and its state
#' in a Keras file, so that Keras goes on from there.
#'
#' @section Settings:
#' | `optimizer` | rate | settings for `...` |
#' | --- | --- | --- |
#' | `"sgd"` | 0.01 | `momentum = 0`, `nesterov = FALSE` |
#' | `"rmsprop"` | 0.001 | `rho = 0.9`, `momentum = 0`, `epsilon = 1e-7`, `centered = FALSE` |
#' | `"adam"`, `"adamw"` | 0.001 | `beta_1 = 0.9`, `beta_2 = 0.999`, `epsilon = 1e-7`, |
#' | | | `amsgrad = FALSE` |
#' | `"adamax"`, `"nadam"`, `"lamb"` | 0.001 | `beta_1 = 0.9`, `beta_2 = 0.999`, `epsilon = 1e-7` |
#' | `"adagrad"` | 0.001 | `initial_accumulator_value = 0.1`, `epsilon = 1e-7` |
#' | `"adadelta"` | 0.001 | `rho = 0.95`, `epsilon = 1e-7` |
#' | `"ftrl"` | 0.001 | `learning_rate_power = -0.5`, `initial_accumulator_value = 0.1`, |
#' | | | `l1_regularization_strength = 0`, `l2_regularization_strength = 0`, |
#' | | | `l2_shrinkage_regularization_strength = 0`, `beta = 0` |
#' | `"adafactor"` | 0.001 | `beta_2_decay = -0.8`, `epsilon_1 = 1e-30`, `epsilon_2 = 0.001`, |
#' | | | `clip_threshold = 1`, `relative_step = TRUE` |
#' | `"lion"` | 0.001, or for Keras 2, 0.0001 | `beta_1 = 0.9`, `beta_2 = 0.99` |
#' | `"muon"` | 0.001 | `momentum = 0.95`, `nesterov = TRUE`, `ns_steps = 5`, `rms_rate = 0.2`, |
#' | | | `muon_a = 3.4445`, `muon_b = -4.775`, `muon_c = 2.0315`, `exclude_layers = NULL`, |
#' | | | `exclude_embeddings = TRUE`, `adam_beta_1 = 0.9`, `adam_beta_2 = 0.999`, |
#' | | | `adam_weight_decay = 0.004`, `adam_lr_ratio = 1`, `epsilon = 1e-7` |
#' | `"schedulefreeadamw"` | 0.0025 | `beta_1 = 0.9`, `beta_2 = 0.999`, `epsilon = 1e-8`, |
#' | | | `warmup_steps = 0` |
#'
#' All of them also take:
#'
#' * `weight_decay`, which is 0.004 for `"adamw"` and `"muon"`, and otherwise `NULL`.
#' * One of `clipnorm`, a limit on the norm of each weight's gradient; `global_clipnorm`, on that of
#'   all together; and `clipvalue`, on each element.
#' * `use_ema = FALSE`. With `TRUE`, the weights end as their moving averages, which have
#'   `ema_momentum = 0.99`. They also take those values every `ema_overwrite_frequency` steps.
#' * `gradient_accumulation_steps`: the weights move once in so many batches, by the mean gradient.
#' * `lazy = FALSE`. Most optimizers also move the rows of an embedding that a batch does not look
#'   up. `TRUE` leaves those alone, which is much faster for a large table. Lamb, Adafactor and Muon
#'   work on whole weights, and can't be lazy.
#' @examples
#' model <- read_model(system.file("extdata", "mtcars", package = "thaw"))
#' tuned <- fit(model, mtcars, mtcars$mpg, optimizer = "sgd", momentum = 0.9, clipnorm = 1)
#'
#' # The same optimizer goes on, more slowly.
#' tuned <- fit(tuned, mtcars, mtcars$mpg, learning_rate = 0.001)
#' @name optimizers
NULL

# A model's `optimizer` is NULL, or a list of:
#
#   name, dialect  see fit-optimizer-kinds.R. A Keras model that was never compiled has neither
#   settings       all of them
#   rate           a number, or Keras's entry for a schedule
#   state          see fit-optimizer-state.R. NULL before a fit, which reads any that the file has
#   refused        instead of the fields above, a description of an optimizer that thaw lacks
#   is_traced_once whether Keras 2 would trace its step only once, which changes its Nadam
#   file           for a Keras model, what reading and writing the state need (keras-optimizer.R)

new_optimizer <- function(name, dialect) {
  list(
    name = name, dialect = dialect, settings = default_settings(name, dialect),
    rate = default_rate(name, dialect)
  )
}

# The optimizer for a fit: the one that is named, or else the model's, with these settings.
choose_optimizer <- function(model, optimizer, learning_rate, ...) {
  check_string(optimizer, allow_null = TRUE)
  if (is.function(learning_rate)) learning_rate <- rate_of_epoch(learning_rate, 1)
  check_number(learning_rate, min = 0, allow_null = TRUE)
  present <- model[["optimizer"]]
  chosen <- if (is.null(optimizer) && any(c("name", "refused") %in% names(present))) {
    check_not_refused(present)
    present
  } else {
    usual <- if (length(model$recipes) > 0) "keras3" else "plain"
    named_optimizer(lower_ascii(optimizer %||% "adam"), present, usual)
  }
  chosen$rate <- learning_rate %||% chosen$rate
  with_settings(chosen, list(...))
}

check_not_refused <- function(optimizer) {
  if (!is.null(optimizer[["refused"]])) {
    abort_thaw("unsupported", c(
      "The model's file has an optimizer that thaw lacks: {printable(optimizer$refused)}.",
      i = "Give an {.arg optimizer} instead, such as {.val adam}."
    ), arg = "optimizer")
  }
}

# `usual` is the dialect for a model that has no file to say so. Added layers are Keras 3's.
named_optimizer <- function(name, present, usual = "plain") {
  check_choice(name, names(optimizer_kinds), arg = "optimizer")
  resumes <- identical(present[["name"]], name) && !is.null(present[["state"]])
  dialect <- if (resumes) present$dialect else present[["file"]][["dialect"]] %||% usual
  kept <- intersect(c("file", if (resumes) "state"), names(present))
  c(new_optimizer(name, dialect), present[kept])
}

with_settings <- function(optimizer, given) {
  defaults <- default_settings(optimizer$name, optimizer$dialect)
  known <- names(defaults)
  unknown <- setdiff(rlang::names2(given), known)
  if (length(unknown) > 0) {
    own <- toString(paste0("`", names(optimizer_kinds[[optimizer$name]]$settings), "`"))
    advice <- paste0("The settings of ", optimizer$name, " are ", own, ". See ?optimizers.")
    abort_unknown_arguments(unknown, c(known, names(formals(fit.thaw_model))), advice)
  }
  Map(check_setting, given, names(given), defaults[names(given)])
  clips <- intersect(names(Filter(Negate(is.null), given)), clipping_settings)
  if (length(clips) > 1) abort_thaw("argument", "Give only one of {.arg {clips}}.", arg = clips)
  if (length(clips) > 0) optimizer$settings[clipping_settings] <- list(NULL)
  optimizer$settings[names(given)] <- given
  # AdamW always has weight decay.
  if (optimizer$name == "adamw" && is.null(optimizer$settings[["weight_decay"]])) {
    optimizer$settings["weight_decay"] <- defaults["weight_decay"]
  }
  if (optimizer$settings$lazy && optimizer$name %in% c("lamb", "adafactor", "muon")) {
    abort_thaw("argument", "{.val {optimizer$name}} can't be {.arg lazy}.", arg = "lazy")
  }
  optimizer
}

# The list that src/bridge/training/optimizer.c reads, for a named list of weights. It also adds the
# missing slots to the model's optimizer state. `rate` is NULL, or a variable for a learning rate
# that changes between epochs.
plan_optimizer <- function(model, weights, rate = NULL) {
  optimizer <- model$optimizer
  schedule <- schedule_model(optimizer, rate)
  state <- model$optimizer$state <- complete_state(optimizer, weights)
  slots <- lapply(state$slots, function(slot) slot[match(names(weights), names(slot))])
  list(
    rule = optimizer_kinds[[optimizer$name]]$rule, settings = engine_settings(optimizer),
    schedule = if (!is.null(schedule)) subgraph(schedule),
    iterations = state$iterations, momentum_product = state[["momentum_product"]],
    weights = weights,
    states = lapply(seq_along(weights), function(i) Filter(Negate(is.null), lapply(slots, `[[`, i)))
  )
}

# With `use_ema`, the weights are set to their moving averages after the last epoch.
finish_optimizer <- function(model, plan) {
  if (model$optimizer$settings[["use_ema"]]) {
    Map(plan$weights, plan$states, f = function(weight, slots) {
      assign_variable(weight, as.array(slots[["average"]]))
    })
  }
}
