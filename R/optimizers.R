# Keras's optimizers. Each is a function from its settings to the numbers in the formula of
# src/training/descent.h. It keeps a moment if it gives that moment's decay.

optimizers <- list(
  sgd = function(rate, momentum = 0, nesterov = FALSE) {
    check_fraction(momentum)
    check_flag(nesterov)
    if (momentum == 0) {
      return(list(rate = rate))
    }
    list(rate = 1, first_decay = momentum, first_gain = rate, looks_ahead = nesterov)
  },
  adam = function(rate, beta_1 = 0.9, beta_2 = 0.999, epsilon = 1e-7) {
    check_fraction(beta_1)
    check_fraction(beta_2)
    check_number(epsilon, min = 0)
    list(
      rate = rate, first_decay = beta_1, first_gain = 1 - beta_1, second_decay = beta_2,
      second_gain = 1 - beta_2, outer_epsilon = epsilon, corrects_bias = TRUE
    )
  },
  rmsprop = function(rate, rho = 0.9, epsilon = 1e-7) {
    check_fraction(rho)
    check_number(epsilon, min = 0)
    list(rate = rate, second_decay = rho, second_gain = 1 - rho, inner_epsilon = epsilon)
  },
  adagrad = function(rate, initial_accumulator_value = 0.1, epsilon = 1e-7) {
    check_number(initial_accumulator_value, min = 0)
    check_number(epsilon, min = 0)
    list(
      rate = rate, second_decay = 1, second_gain = 1, inner_epsilon = epsilon,
      initial_second = initial_accumulator_value
    )
  }
)
optimizers$adamw <- optimizers$adam

new_optimizer <- function(name, rate, ..., weight_decay = NULL, lazy = FALSE) {
  check_string(name, arg = "optimizer")
  name <- tolower(name)
  check_choice(name, names(optimizers), arg = "optimizer")
  check_number(rate, min = 0, arg = "learning_rate")
  check_number(weight_decay, min = 0, allow_null = TRUE)
  check_flag(lazy)
  settings <- c(names(formals(optimizers[[name]]))[-1], "weight_decay", "lazy")
  unknown <- setdiff(rlang::names2(list(...)), settings)
  if (length(unknown) > 0) {
    advice <- paste0("The settings of ", name, " are ", toString(paste0("`", settings, "`")), ".")
    abort_unknown_arguments(unknown, c(settings, names(formals(fit.thaw_model))), advice)
  }
  weight_decay <- weight_decay %||% if (name == "adamw") 0.004 else 0
  terms <- rlang::exec(optimizers[[name]], rate, ...)
  c(terms, list(name = name, shrinkage = weight_decay * rate, is_lazy = lazy))
}

# A model keeps its optimizer's state as `optimizer`: a list of that one's `name`, the count of
# `steps`, and the `first` and `second` moments, which are lists of variables named as the weights
# are. Another optimizer starts afresh.
resumed_state <- function(state, optimizer, weights) {
  if (!identical(state$name, optimizer$name)) {
    state <- list(name = optimizer$name, steps = new_variable("steps", "int64", integer(), 0))
  }
  for (moment in c("first", "second")) {
    if (is.null(optimizer[[paste0(moment, "_decay")]])) next
    fresh <- weights[setdiff(names(weights), names(state[[moment]]))]
    state[[moment]] <- c(state[[moment]], lapply(fresh, new_moment))
  }
  state
}

# The engine gives it a value, if its weight turns out to have a gradient.
new_moment <- function(weight) {
  new_variable(weight$name, if (weight$dtype == "float64") "float64" else "float32", weight$shape)
}
