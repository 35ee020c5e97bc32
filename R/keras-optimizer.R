# The optimizer in a Keras file's compile settings, to and from a model's (fit-optimizer.R). Its
# `file` has:
#
#   dialect     that of the optimizers which the file's Keras gives by name
#   is_old      whether that Keras came before the optimizers of version 2.11
#   weights     the names of the trainable weights, in Keras's order
#   wrapper     the entry of a LossScaleOptimizer around the optimizer, or NULL
#   is_wrapped  whether the state is such a wrapper's, which Keras 3 may add without an entry
#   as_read     what described_optimizer() gave for the file's own

# Reading never fails, as a model predicts without its optimizer.
keras_optimizer <- function(tree) {
  import <- tree$import
  config <- if (is.list(import$compile)) import$compile
  entry <- config[["optimizer"]] %||% config[["optimizer_config"]]
  file <- list(
    dialect = if (import$is_keras3) "keras3" else "keras2",
    is_old = grepl("^2[.]([0-9]|10)[.]", import$version),
    weights = vapply(keras_trainable_weights(tree), `[[`, "", "name", USE.NAMES = FALSE)
  )
  if (isTRUE(startsWith(keras_entry_class(entry), "LossScaleOptimizer")) && is.list(entry)) {
    file$wrapper <- entry
    entry <- if (is.list(entry[["config"]])) entry[["config"]][["inner_optimizer"]]
    entry <- entry %||% "LossScaleOptimizer"
  }
  scales_itself <- "mixed_float16" %in% unlist(tree$config[["dtype"]])
  file$is_wrapped <- import$is_keras3 && (scales_itself || !is.null(file[["wrapper"]]))
  optimizer <- if (!is.null(entry)) optimizer_from_entry(entry, file$dialect)
  file$as_read <- described_optimizer(optimizer)
  # Keras 2 traces its step again if that made variables. For a `.keras` file it does: those of the
  # metrics, among which are the losses of several outputs.
  has_metrics <- length(c(config[["metrics"]], config[["weighted_metrics"]])) > 0 ||
    length(model_ends(tree, "output_layers")) > 1
  makes_variables <- "optimizer" %in% names(config) && has_metrics
  c(optimizer, list(is_traced_once = !makes_variables, file = file))
}

described_optimizer <- function(optimizer) {
  optimizer$settings$lazy <- NULL
  optimizer[intersect(c("name", "dialect", "settings", "rate"), names(optimizer))]
}

keras_entry_class <- function(entry) {
  class <- if (is.list(entry)) entry[["class_name"]] else entry
  if (is_string(class)) class else "<unnamed>"
}

is_from_keras <- function(entry) {
  !is.list(entry) || isTRUE(grepl("^(tf_)?keras|^tensorflow", entry[["module"]] %||% "keras"))
}

optimizer_from_entry <- function(entry, dialect) {
  class <- keras_entry_class(entry)
  config <- if (is.list(entry) && is.list(entry[["config"]])) entry[["config"]]
  is_legacy <- length(config) > 0 && !"jit_compile" %in% names(config) &&
    !isFALSE(config[["is_legacy_optimizer"]])
  if (dialect == "keras2" && is_legacy) dialect <- "legacy"
  # Keras 2 registers its own new optimizers as it would a user's.
  name <- lower_ascii(if (dialect == "keras2") sub("^(Custom>|experimental)", "", class) else class)
  if (!dialect %in% optimizer_kinds[[name]]$dialects || !is_from_keras(entry)) {
    return(list(refused = paste0("`", class, "`")))
  }
  optimizer <- new_optimizer(name, dialect)
  rate <- config[["lr"]] %||% config[["learning_rate"]] %||% optimizer$rate
  optimizer$rate <- rate_from_entry(rate)
  given <- given_settings(config, optimizer)
  for (setting in names(given)) {
    if (!is_valid_setting(given[[setting]], setting, optimizer$settings)) {
      return(list(refused = paste0("`", class, "` with its `", setting, "`")))
    }
  }
  optimizer$settings[names(given)] <- given
  optimizer
}

# A schedule that is not Keras's keeps only its name, by which fit() refuses it.
rate_from_entry <- function(entry) {
  if (is_number(entry)) {
    return(as.double(entry))
  }
  if (is.list(entry) && is_from_keras(entry) && is.list(entry[["config"]])) {
    return(entry)
  }
  list(class_name = keras_entry_class(entry), config = list(code = "custom"))
}

given_settings <- function(config, optimizer) {
  is_set <- function(x) !is.null(x) && !(is_number(x) && x == 0)
  is_legacy <- optimizer$dialect == "legacy"
  unused <- c(
    "name", "lr", "learning_rate", "jit_compile", "is_legacy_optimizer",
    # Nadam records its `schedule_decay` under this name, and does not read it back.
    if (optimizer$name == "nadam" || optimizer$dialect == "keras3") "decay",
    if (is_legacy && !is_set(config[["epsilon"]])) "epsilon"
  )
  given <- lapply(config[!names(config) %in% unused], function(x) {
    if (is.numeric(x)) as.double(x) else unlist(x)
  })
  counts <- intersect(c("ema_overwrite_frequency", "gradient_accumulation_steps"), names(given))
  given[counts[!vapply(given[counts], is_set, NA)]] <- list(NULL)
  # Only the legacy optimizers apply several kinds of clipping.
  if (!is_legacy && length(c(given[["clipnorm"]], given[["global_clipnorm"]])) > 0) {
    given["clipvalue"] <- list(NULL)
  }
  given
}

is_valid_setting <- function(value, name, defaults) {
  name %in% setdiff(names(defaults), "lazy") && tryCatch(
    {
      check_setting(value, name, defaults[[name]])
      TRUE
    },
    thaw_error = function(error) FALSE
  )
}

# Writing -----------------------------------------------------------------------------------------

# The optimizer in a dialect that its file's Keras reads, or NULL if that has no such optimizer.
writable_optimizer <- function(optimizer) {
  changed <- changed_settings(optimizer)
  can_be <- function(dialect) {
    dialect %in% optimizer_kinds[[optimizer$name]]$dialects &&
      all(names(changed) %in% dialect_settings(optimizer$name, dialect))
  }
  # The two generations of Nadam mean different things by their state.
  prefers_legacy <- isTRUE(optimizer$file$is_old) && optimizer$name != "nadam"
  dialects <- switch(optimizer$dialect,
    keras3 = "keras3", legacy = c("legacy", "keras2"), c(if (prefers_legacy) "legacy", "keras2")
  )
  dialect <- Find(can_be, dialects)
  if (is.null(dialect)) {
    return(NULL)
  }
  optimizer$dialect <- dialect
  optimizer$settings <- replace(default_settings(optimizer$name, dialect), names(changed), changed)
  optimizer
}

changed_settings <- function(optimizer) {
  settings <- optimizer$settings
  defaults <- default_settings(optimizer$name, optimizer$dialect)[names(settings)]
  settings[!mapply(identical, settings, defaults) & names(settings) != "lazy"]
}

# The names of the settings that a dialect's config can hold.
dialect_settings <- function(name, dialect) {
  lacking <- c(
    if (dialect != "keras3") c("gradient_accumulation_steps", "loss_scale_factor"),
    if (dialect == "legacy") c("weight_decay", "use_ema", "ema_momentum", "ema_overwrite_frequency")
  )
  setdiff(names(default_settings(name, dialect)), lacking)
}

# As a list for JSON, for a `.keras` file or for an `.h5` one.
optimizer_entry <- function(optimizer, is_archive) {
  class <- optimizer_kinds[[optimizer$name]]$class
  entry <- list(class_name = class, config = optimizer_config(optimizer))
  if (is_archive) {
    module <- paste0("keras.optimizers", if (optimizer$dialect == "legacy") ".legacy")
    entry <- c(list(module = module), entry, list(registered_name = NULL))
  } else if (optimizer$dialect == "keras2") {
    entry$class_name <- paste0("Custom>", class)
  }
  wrapper <- optimizer$file[["wrapper"]]
  # Keras 2 has a wrapper for each of its dialects, and adds the one that it needs.
  if (is.null(wrapper) || optimizer$dialect != "keras3") {
    return(entry)
  }
  wrapper$config$inner_optimizer <- entry
  wrapper
}

# It leaves out what has its default, which an earlier version of Keras may not know.
optimizer_config <- function(optimizer) {
  config <- changed_settings(optimizer)
  config[] <- Map(config, names(config), f = function(value, name) {
    if (is.character(value)) {
      as.list(value)
    } else if (is.numeric(value)) {
      if (name %in% whole_settings) as.integer(value) else as.double(value)
    } else {
      value
    }
  })
  rate <- if (is.numeric(optimizer$rate)) as.double(optimizer$rate) else optimizer$rate
  c(config, switch(optimizer$dialect,
    legacy = list(lr = rate),
    keras2 = list(learning_rate = rate, is_legacy_optimizer = FALSE),
    list(learning_rate = rate)
  ))
}
