# What a Keras file says of training, besides its compile settings: which weights are trained, their
# penalties and constraints, and the terms that layers add to the loss. See R/fit-penalties.R.

# Weights -----------------------------------------------------------------------------------------

# As Keras has it after loading. Freezing a model sets the flag of each layer in it, and only those
# flags come back, so a layer that was thawed afterwards is trained.
#
# In Keras 2 a frozen wrapper also holds all that is inside it. In Keras 3 a weight's own layer
# decides, unless the whole Functional model is frozen. Its attention makes its inner layers anew,
# and trainable.
is_layer_trained <- function(layer) {
  if (!layer$import$is_keras3) {
    wrappers <- Filter(function(x) !x$class %in% keras_model_classes, enclosing_layers(layer))
    return(!any(vapply(wrappers, is_layer_frozen, NA)))
  }
  model <- rev(enclosing_layers(layer))[[1]]
  has_inner_layers <- any(grepl("/", weight_roles(layer), fixed = TRUE))
  (model$class == "Sequential" || !is_layer_frozen(model)) &&
    (has_inner_layers || !is_layer_frozen(layer))
}

# The layer and those around it, from the inside out.
enclosing_layers <- function(layer) {
  if (is.environment(layer)) c(layer, enclosing_layers(layer$parent))
}

is_layer_frozen <- function(layer) isFALSE(layer$config[["trainable"]])

# Gives each of a layer's variables its role, and the rules that training applies to it.
describe_layer_weights <- function(layer) {
  roles <- name_leaf(as.character(names(layer$weights)))
  weights <- layer$weights[!roles %in% keras_statistics]
  is_trained <- is_layer_trained(layer)
  fixed <- fixed_roles(layer, roles)
  Map(weights, roles[!roles %in% keras_statistics], f = function(variable, role) {
    fields <- list(trainable = is_trained && is_float_dtype(variable$dtype) && !role %in% fixed)
    if (role %in% fixed) fields$is_fixed <- TRUE
    for (field in c("regularizer", "constraint")) {
      name <- paste0(rule_subject(role), "_", field)
      entry <- layer$config[[name]]
      fields[field] <- list(keras_weight_rule(entry, layer$import$is_keras3, layer$import))
    }
    if (layer$import$is_keras3) fields$is_penalized_frozen <- FALSE
    list2env(fields, variable)
  })
  # A layer that only a wrapper holds frozen still moves its averages.
  follows <- if (is_layer_frozen(layer) || is_trained) weights else list()
  lapply(layer$weights[roles %in% keras_statistics], set_role, "statistic", follows)
}

# What a config calls a weight in the names of its regularizer and its constraint.
rule_subject <- function(role) {
  if (is_lora_matrix(role)) {
    substring(role, 6, nchar(role) - 2)
  } else if (endsWith(role, "_kernel")) {
    substring(role, 1, nchar(role) - 7)
  } else {
    role
  }
}

# Keras's `trainable_variables`, in its order.
keras_trainable_weights <- function(tree) {
  weights <- unlist(lapply(flatten_layers(tree), `[[`, "weights"), use.names = FALSE)
  Filter(function(variable) variable$trainable, as.list(weights))
}

# A regularizer's or a constraint's entry as a rule (R/fit-weight-rules.R), or NULL.
keras_weight_rule <- function(entry, is_keras3, import = NULL) {
  if (length(entry) == 0) {
    return(NULL)
  }
  if (!is.list(entry)) entry <- list(class_name = entry)
  config <- entry[["config"]]
  is_function <- identical(entry[["class_name"]], "function")
  name <- toString(if (is_function) config else entry[["class_name"]])
  # A null `axis` means all axes, and any other null the default.
  is_set <- !vapply(config, is.null, NA) | names_of(config) == "axis"
  settings <- if (is.list(config)) lapply(config[is_set], simplify_json)
  callback <- find_keras_callback(import, unique(c(sub(".*>", "", name), name)))
  if (!is.null(callback)) {
    return(callback_rule(callback, as.list(settings)))
  }
  is_custom <- is_function || is_custom_entry(entry)
  if (name %in% c("L1", "L2", "L1L2") && !is_custom) {
    return(regularize_l1_l2(settings[["l1"]] %||% 0, settings[["l2"]] %||% 0))
  }
  list(class = name, settings = settings, follows_keras2 = !is_keras3, is_custom = is_custom)
}

# A function of its own, so that the rule keeps nothing else of the load alive.
callback_rule <- function(callback, state) {
  force(callback)
  force(state)
  function(value) call_keras_callback(callback, list(as_value(value)), callback$op, state)[[1]]
}

# Terms of the loss -------------------------------------------------------------------------------

training_kinds <- function() {
  unchanged <- function(...) keras_kind(identity, masks = "keeps", takes_integers = TRUE, ...)
  list(
    ActivityRegularization = unchanged(ignores = c("l1", "l2")),
    AddLoss = unchanged(ignores = "unconditional"),
    AddMetric = unchanged(ignores = c("aggregation", "metric_name"))
  )
}

# `item` is a term or a sentence for the model's `field`. It holds while any of `anchors` is needed.
note_for_training <- function(import, field, item, anchors) {
  for (anchor in anchors) {
    import$notes[[length(import$notes) + 1]] <- list(field = field, item = item, anchor = anchor)
  }
}

note_untrainable <- function(layer, anchors, problem) {
  sentence <- paste0("Layer `", layer$path, "` ", problem)
  note_for_training(layer$import, "untrainable", sentence, anchors)
}

# What one call of a layer, which gave `outputs`, means for training.
note_layer_training <- function(layer, outputs) {
  if (!isTRUE(layer$skips_activity)) penalize_activity(layer, outputs)
  is_merged <- isTRUE(layer$config[["lora_rank"]] > 0) && is.null(lora_base(names(layer$weights)))
  if (is_merged && is_layer_trained(layer)) {
    note_untrainable(layer, outputs, "is quantized, and trained through LoRA.")
  }
}

activity_rule <- function(layer) {
  entry <- layer$config[["activity_regularizer"]]
  if (layer$class == "ActivityRegularization") {
    settings <- layer$config[intersect(c("l1", "l2"), names(layer$config))]
    entry <- list(class_name = "L1L2", config = settings)
  }
  keras_weight_rule(entry, layer$import$is_keras3, layer$import)
}

# Adds the layer's penalty on each of `values`, as a mean over the rows.
penalize_activity <- function(layer, values, anchors = values) {
  rule <- activity_rule(layer)
  if (is.null(rule)) {
    return()
  }
  if (!is.function(rule)) {
    problem <- "has an `activity_regularizer` that thaw lacks. Supply \"%s\" in `callbacks`."
    return(note_untrainable(layer, anchors, sprintf(problem, rule$class)))
  }
  distribution <- layer$import$distribution
  for (value in values) {
    value <- as_float(value)
    rows <- cast_value(distribution$rows %||% size_of(value, 1), value$dtype)
    penalty <- sum(as_value(rule(value))) / (rows / (distribution$passes %||% 1))
    note_for_training(layer$import, "loss_terms", penalty, anchors)
  }
}

# The graph values that the model must have tensors for.
training_values <- function(import, outputs) {
  held <- c(import$notes, lapply(outputs, function(value) list(value$mask, value$logits)))
  values_without(Filter(is_value, unlist(unname(held), recursive = FALSE, use.names = FALSE)))
}

# `tensor_of()` gives the tensor of an output, or of one of training_values().
set_training_fields <- function(model, import, outputs, tensor_of) {
  for (note in import$notes) {
    item <- if (is_value(note$item)) tensor_of(note$item) else note$item
    model[[note$field]] <- c(model[[note$field]], stats::setNames(item, tensor_of(note$anchor)))
  }
  by_output <- function(field) {
    tensors <- vapply(outputs, FUN.VALUE = "", function(value) {
      if (is.null(value[[field]])) NA_character_ else tensor_of(value[[field]])
    })
    stats::setNames(tensors, vapply(outputs, tensor_of, ""))
  }
  model$output_masks <- by_output("mask")
  model$output_logits <- by_output("logits")
}
