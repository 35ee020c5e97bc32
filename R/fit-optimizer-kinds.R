# Keras's optimizers. Each kind has:
#
#   class     its name in Keras
#   rule      its formula in src/training/update_rules.c
#   rate      the default learning rate
#   settings  the defaults of its own settings
#   slots     a function from the settings to what it keeps for each weight: a list of groups, in
#             the order that Keras makes them. A group's slots are made together, weight by weight
#   dialects  the dialects that have it
#
# A dialect is a generation of Keras's optimizers: "keras3"; "keras2", from version 2.11; and
# "legacy", before that. "plain" is for models that do not come from Keras. docs/training.md lists
# the differences.

optimizer_kind <- function(class, rule, slots, ..., rate = 0.001,
                           dialects = c("legacy", "keras2")) {
  list(
    class = class, rule = rule, rate = rate, settings = list(...),
    slots = if (is.function(slots)) slots else function(settings) list(slots),
    dialects = c(dialects, "keras3", "plain")
  )
}

optimizer_kinds <- local({
  moments <- c("momentum", "velocity")
  adam_slots <- function(settings) c(list(moments), if (settings$amsgrad) "velocity_hat")
  rmsprop_slots <- function(settings) {
    as.list(c(
      "velocity", if (settings$momentum > 0) "momentum", if (settings$centered) "average_gradient"
    ))
  }
  like_adam <- function(class, rule, slots = moments, ..., epsilon = 1e-7) {
    optimizer_kind(class, rule, slots, beta_1 = 0.9, beta_2 = 0.999, epsilon = epsilon, ...)
  }
  list(
    sgd = optimizer_kind(
      "SGD", "sgd", function(settings) as.list(if (settings$momentum > 0) "momentum"),
      momentum = 0, nesterov = FALSE, rate = 0.01
    ),
    rmsprop = optimizer_kind(
      "RMSprop", "rmsprop", rmsprop_slots,
      rho = 0.9, momentum = 0, epsilon = 1e-7, centered = FALSE
    ),
    adam = like_adam("Adam", "adam", adam_slots, amsgrad = FALSE),
    adamw = like_adam(
      "AdamW", "adam", adam_slots,
      amsgrad = FALSE, weight_decay = 0.004, dialects = "keras2"
    ),
    adagrad = optimizer_kind(
      "Adagrad", "adagrad", "velocity",
      initial_accumulator_value = 0.1, epsilon = 1e-7
    ),
    adadelta = optimizer_kind(
      "Adadelta", "adadelta", c("velocity", "squared_delta"),
      rho = 0.95, epsilon = 1e-7
    ),
    adamax = like_adam("Adamax", "adamax"),
    nadam = like_adam("Nadam", "nadam"),
    ftrl = optimizer_kind(
      "Ftrl", "ftrl", c("velocity", "linear"),
      learning_rate_power = -0.5, initial_accumulator_value = 0.1, l1_regularization_strength = 0,
      l2_regularization_strength = 0, l2_shrinkage_regularization_strength = 0, beta = 0
    ),
    adafactor = optimizer_kind(
      "Adafactor", "adafactor", c("row_velocity", "column_velocity", "velocity"),
      beta_2_decay = -0.8, epsilon_1 = 1e-30, epsilon_2 = 0.001, clip_threshold = 1,
      relative_step = TRUE, dialects = "keras2"
    ),
    lion = optimizer_kind(
      "Lion", "lion", "momentum",
      beta_1 = 0.9, beta_2 = 0.99, dialects = "keras2"
    ),
    lamb = like_adam("Lamb", "lamb", dialects = NULL),
    muon = optimizer_kind(
      "Muon", "muon", moments,
      momentum = 0.95, nesterov = TRUE, ns_steps = 5, muon_a = 3.4445, muon_b = -4.775,
      muon_c = 2.0315, rms_rate = 0.2, weight_decay = 0.004, adam_beta_1 = 0.9, adam_beta_2 = 0.999,
      adam_weight_decay = 0.004, adam_lr_ratio = 1, epsilon = 1e-7, exclude_layers = NULL,
      exclude_embeddings = TRUE, dialects = NULL
    ),
    schedulefreeadamw = like_adam(
      "ScheduleFreeAdamW", "schedule_free",
      epsilon = 1e-8, warmup_steps = 0, rate = 0.0025, dialects = NULL
    )
  )
})

clipping_settings <- c("clipnorm", "clipvalue", "global_clipnorm")

# All the settings of an optimizer, with their defaults.
default_settings <- function(name, dialect) {
  settings <- list(
    weight_decay = NULL, clipnorm = NULL, clipvalue = NULL, global_clipnorm = NULL, use_ema = FALSE,
    ema_momentum = 0.99, ema_overwrite_frequency = NULL, gradient_accumulation_steps = NULL,
    loss_scale_factor = NULL
  )
  own <- c(optimizer_kinds[[name]]$settings, switch(paste(dialect, name),
    "keras2 adam" = list(adaptive_epsilon = FALSE),
    "keras2 rmsprop" = list(ema_overwrite_frequency = 100),
    "legacy nadam" = list(schedule_decay = 0.004),
    if (dialect == "legacy") list(decay = 0)
  ))
  c(own, settings[!names(settings) %in% names(own)], list(lazy = FALSE))
}

default_rate <- function(name, dialect) {
  if (name == "lion" && dialect == "keras2") 1e-4 else optimizer_kinds[[name]]$rate
}

# Python wants these as integers.
whole_settings <- c(
  "ns_steps", "warmup_steps", "ema_overwrite_frequency", "gradient_accumulation_steps"
)

check_setting <- function(value, name, default) {
  is_optional <- is.null(default) || name %in% c("weight_decay", "adam_weight_decay", "rms_rate")
  if (is.logical(default)) {
    return(check_flag(value, arg = name))
  }
  switch(name,
    momentum = , rho = , beta_1 = , beta_2 = , adam_beta_1 = ,
    adam_beta_2 = check_fraction(value, arg = name),
    ema_momentum = check_that(is_number(value) && value >= 0 && value <= 1, "0 to 1", value, name),
    learning_rate_power = ,
    beta_2_decay = check_that(is_number(value) && value <= 0, "a number up to 0", value, name),
    muon_a = , muon_b = , muon_c = check_number(value, arg = name),
    exclude_layers = {
      check_character(value, allow_null = TRUE, arg = name)
      lapply(value, check_pattern, arg = name)
    },
    ns_steps = check_that(is_number(value) && value %in% 0:100, "0 to 100 steps", value, name),
    warmup_steps = check_count(value, min = 0, arg = name),
    ema_overwrite_frequency = check_count(value, allow_null = TRUE, arg = name),
    gradient_accumulation_steps = check_count(value, min = 2, allow_null = TRUE, arg = name),
    check_number(value, min = 0, allow_null = is_optional, arg = name)
  )
}

# The settings as src/bridge/training/optimizer.c takes them. Those that only decide which slots
# exist are left out.
engine_settings <- function(optimizer) {
  settings <- Filter(Negate(is.null), optimizer$settings)
  names(settings) <- sub("^adam_beta", "beta", names(settings))
  dialect <- optimizer$dialect
  name <- optimizer$name
  is_legacy <- dialect == "legacy"
  has_momentum <- isTRUE(settings[["momentum"]] > 0)
  is_lazy_in_legacy <- has_momentum || name %in% c("adadelta", "adamax", "ftrl")
  if (name == "nadam") settings$schedule_decay <- settings[["schedule_decay"]] %||% 1
  # `relative_step` has no effect, since Keras's formula always applies that bound. Loss scaling
  # guards against underflow in float16, in which thaw does not compute.
  unused <- c(
    "amsgrad", "centered", "exclude_layers", "exclude_embeddings", "decay", "lazy", "relative_step",
    "loss_scale_factor"
  )
  c(settings[!names(settings) %in% unused], list(
    learning_rate = if (is.numeric(optimizer$rate)) optimizer$rate else 0,
    has_epsilon_outside_root = is_legacy && !has_momentum,
    leaves_other_rows = settings[["lazy"]] || (is_legacy && is_lazy_in_legacy),
    leaves_other_weights = is_legacy && name == "nadam",
    squares_each_lookup = dialect == "keras3",
    ema_starts_at_first_step = dialect != "keras2",
    multiplies_product_for_each_weight = dialect == "keras2" && name == "nadam",
    was_traced_twice = !isTRUE(optimizer[["is_traced_once"]])
  ))
}
