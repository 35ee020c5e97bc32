# Keras's learning rate schedules. Each takes the step count as a graph value, and the entries of
# its config.

rate_schedules <- list(
  ExponentialDecay = function(step, initial_learning_rate, decay_steps, decay_rate,
                              staircase = FALSE) {
    initial_learning_rate * decay_rate^decay_periods(step, decay_steps, staircase)
  },
  InverseTimeDecay = function(step, initial_learning_rate, decay_steps, decay_rate,
                              staircase = FALSE) {
    initial_learning_rate / (1 + decay_rate * decay_periods(step, decay_steps, staircase))
  },
  PiecewiseConstantDecay = function(step, boundaries, values) {
    stopifnot(length(values) == length(boundaries) + 1)
    passed <- sum(graph_op("Cast", step > as.array(boundaries), DstT = "int32"))
    graph_op("Gather", as.array(as.double(values)), passed)
  },
  PolynomialDecay = function(step, initial_learning_rate, decay_steps, end_learning_rate = 1e-4,
                             power = 1, cycle = FALSE) {
    cycles <- if (cycle) graph_op("Maximum", ceiling(step / decay_steps), 1) else 1
    progress <- graph_op("Minimum", step / (decay_steps * cycles), 1)
    (initial_learning_rate - end_learning_rate) * (1 - progress)^power + end_learning_rate
  },
  CosineDecay = function(step, initial_learning_rate, decay_steps, alpha = 0, warmup_target = NULL,
                         warmup_steps = 0) {
    peak <- warmup_target %||% initial_learning_rate
    if (is.null(warmup_target)) warmup_steps <- 0
    progress <- graph_op("Minimum", (step - warmup_steps) / decay_steps, 1)
    warming <- initial_learning_rate + (peak - initial_learning_rate) * step / warmup_steps
    decaying <- peak * ((1 - alpha) * half_cosine(progress) + alpha)
    graph_op("SelectV2", step < warmup_steps, warming, decaying)
  },
  CosineDecayRestarts = function(step, initial_learning_rate, first_decay_steps, t_mul = 2,
                                 m_mul = 1, alpha = 0) {
    time <- step / first_decay_steps
    restarts <- floor(if (t_mul == 1) time else log(1 - time * (1 - t_mul)) / log(t_mul))
    start <- if (t_mul == 1) restarts else (1 - t_mul^restarts) / (1 - t_mul)
    decayed <- m_mul^restarts * half_cosine((time - start) / t_mul^restarts)
    initial_learning_rate * ((1 - alpha) * decayed + alpha)
  }
)

decay_periods <- function(step, decay_steps, staircase) {
  if (staircase) floor(step / decay_steps) else step / decay_steps
}

half_cosine <- function(progress) (1 + cos(pi * progress)) / 2

# `schedule` is Keras's entry, with a `class_name` and a `config`.
scheduled_rate <- function(schedule, step) {
  config <- lapply(schedule[["config"]], unlist)
  config <- Filter(Negate(is.null), config[names(config) != "name"])
  stopifnot(vapply(config, function(x) is.numeric(x) || is.logical(x), NA))
  config <- lapply(config, function(x) if (is.numeric(x)) as.double(x) else x)
  do.call(rate_schedules[[schedule[["class_name"]]]], c(list(step), config))
}

# A model that computes the learning rate from the step count, or NULL if the rate is constant.
# A `variable` takes the place of the optimizer's number.
schedule_model <- function(optimizer, variable = NULL) {
  rate <- optimizer$rate
  decay <- optimizer$settings[["decay"]] %||% 0
  if (is.numeric(rate) && decay == 0 && is.null(variable)) {
    return(NULL)
  }
  step <- graph_input("step", integer())
  if (!is.numeric(rate)) {
    rate <- replacing_errors(scheduled_rate(rate, step), function(error) {
      abort_schedule(toString(rate[["class_name"]] %||% "<unnamed>"))
    })
  }
  if (!is.null(variable)) rate <- as_value(variable)
  build_model(list(rate = rate / (1 + decay * step)))
}

rate_of_epoch <- function(learning_rate, epoch) {
  rate <- with_udf_errors(learning_rate(epoch), "The function `learning_rate`")
  check_number(rate, min = 0, arg = sprintf("learning_rate(%d)", epoch))
  as.double(rate)
}

abort_schedule <- function(class) {
  abort_thaw("unsupported", c(
    "The model's file has a learning rate schedule that thaw lacks: {.code {printable(class)}}.",
    i = "Give a {.arg learning_rate} instead."
  ), arg = "learning_rate")
}
