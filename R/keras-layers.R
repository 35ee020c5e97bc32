# The table of Keras's built-in layers, and the building of one layer.
#
# A kind's `build` function is called as Python would call the layer, with the config's entries as
# further arguments. So its formals say what is honoured and give Keras's defaults, and anything
# else is refused. It may also ask for `layer`, for its first input's `mask`, and for `training`,
# which is NA where the run decides.

# A row of the table:
#
#   weights         function(config): the roles of its weights, in order. `build` gives each one's
#                   shape when it asks layer_weight() for it
#   masks           whether the output "drops" the input's mask, "keeps" it, or has its "own"
#   takes_integers  whether integer inputs stay so. Otherwise they are cast to the layer's dtype
#   ignores         the entries that do not change what it computes, or "*" for all
#   children        function(layer): its inner layers
#   implied         entries that a file may lack, with what Keras then takes them to be
#   rank            that of its input, if only one is possible
#   rounds          what a half-width policy rounds, besides the outputs: "inputs", "weights", and
#                   the "steps" of its arithmetic
#   casts_inputs    whether its inputs are cast at all
keras_kind <- function(build, weights = NULL, masks = "drops", takes_integers = FALSE,
                       ignores = character(), children = NULL, implied = list(), rank = NULL,
                       rounds = c("inputs", "weights", "steps"), casts_inputs = TRUE) {
  list(
    build = build, weights = weights, masks = masks, takes_integers = takes_integers,
    ignores = ignores, children = children, implied = implied, rank = rank, rounds = rounds,
    casts_inputs = casts_inputs
  )
}

# The arguments that a kind takes, with Keras's defaults. A cell has a `step` function too, and an
# augmentation has `draw`.
kind_defaults <- function(kind) {
  inner <- kind$step %||% kind$draw
  defaults <- c(formals(kind$build), if (!is.null(inner)) formals(inner))
  defaults[!duplicated(names(defaults))]
}

# The same kind under several class names.
kinds_named <- function(names, kind) under_names(names, kind)

# In a Keras 2 file, a class of such a name is the author's own.
new_in_keras3 <- function(kinds) lapply(kinds, c, is_new_in_keras3 = TRUE)

# A kind for each number of spatial `dimensions`, which `template` has a place for.
kinds_by_rank <- function(template, dimensions, kind, other_axes = 2) {
  kinds <- lapply(dimensions + other_axes, function(rank) replace(kind, "rank", rank))
  stats::setNames(kinds, sprintf(template, dimensions))
}

# Making a family's rows loads its code, which is slow and takes memory. So with a `class`, the
# table goes only as far as that one's family.
keras_kinds <- local({
  table <- list()
  families <- expression(
    model_kinds(), core_kinds(), activation_kinds(), noise_kinds(), convolution_kinds(),
    pooling_kinds(), reshaping_kinds(), normalization_kinds(), merging_kinds(), recurrent_kinds(),
    cell_kinds(), attention_kinds(), training_kinds(), locally_connected_kinds(), category_kinds(),
    feature_space_kinds(), image_kinds(), augmentation_kinds(), audio_kinds(), cell_wrapper_kinds()
  )
  function(class = NULL) {
    while (length(families) > 0 && !isTRUE(class %in% names(table))) {
      table <<- c(table, eval(families[[1]]))
      families <<- families[-1]
    }
    table
  }
})

# NULL for a class that is not Keras's own.
keras_kind_of <- function(class) keras_kinds(class)[[class]]

# Entries that say how a layer was made, and not what it computes.
is_plain_entry <- function(names) {
  plain <- c(
    "name", "trainable", "dtype", "seed", "autocast", "dynamic", "batch_input_shape", "input_shape",
    "input_dim", "input_length", "lora_rank", "lora_alpha"
  )
  names <- as.character(names)
  names %in% plain | endsWith(names, "_initializer") | endsWith(names, "_regularizer") |
    endsWith(names, "_constraint")
}

# Sets the layer's `ops`, `is_operation`, `callback`, `kind` and `settings`.
choose_keras_kind <- function(layer, entry) {
  operation <- operation_name(layer, entry)
  is_foreign <- grepl(">", entry[["class_name"]], fixed = TRUE) ||
    !grepl("^(tf_keras|keras|tensorflow)([.]|$)", entry[["module"]] %||% "keras")
  layer$is_operation <- !is.null(operation)
  layer$ops <- unique(c(operation, layer$class, entry[["class_name"]], entry[["registered_name"]]))
  layer$callback <- find_keras_callback(layer$import, layer$ops)
  is_plain <- is_plain_entry(names(layer$config))
  if (layer$is_operation) {
    layer$settings <- operation_settings(layer)
  } else {
    layer$settings <- lapply(layer$config[!is_plain], simplify_json)
  }
  is_graphless <- layer$class %in% keras_model_classes && !is_model_entry(entry)
  if (is.null(layer$callback) && !is_foreign && !is_graphless) {
    layer$kind <- if (layer$is_operation) operation_kind(layer) else class_kind(layer)
    if (layer$class == "Lambda") layer$kind <- lambda_kind(layer)
  }
  if (is.null(layer$callback)) layer$kind <- layer$kind %||% application_kind(layer, entry)
  add_implied_entries(layer)
  if (!is.null(layer$kind) && !layer$is_operation && !layer$class %in% keras_model_classes) {
    layer$half_dtype <- policy_half_dtype(layer$config[["dtype"]])
  }
}

add_implied_entries <- function(layer) {
  for (name in names(layer$kind$implied)) {
    if (is.null(layer$config[[name]])) {
      layer$config[[name]] <- layer$kind$implied[[name]]
      if (!is_plain_entry(name)) layer$settings[[name]] <- layer$config[[name]]
    }
  }
}

class_kind <- function(layer) {
  kind <- keras_kind_of(layer$class)
  if (layer$import$is_keras3 || !isTRUE(kind[["is_new_in_keras3"]])) kind
}

check_keras_settings <- function(layer) {
  if (!is.null(layer$kind)) {
    check_honoured(layer, layer$settings, layer$kind$ignores, "setting")
    if (!layer$is_operation) check_entry_values(layer)
    layer_dtype(layer)
  }
}

# An unknown entry is let through if it is null or false, which is how a newer Keras writes a
# feature that is not in use.
check_honoured <- function(layer, given, ignored, what) {
  is_used <- vapply(given, function(value) length(value) > 0 && !isFALSE(value), NA)
  unknown <- setdiff(names(given)[is_used], c(names(kind_defaults(layer$kind)), ignored))
  if (length(unknown) > 0 && !identical(ignored, "*")) {
    refuse_setting(layer, unknown[[1]], what = what)
  }
}

refuse_setting <- function(layer, name, value = NULL, what = "setting") {
  shown <- paste(c(name, if (!is.null(value)) toString(value)), collapse = " = ")
  abort_thaw("unsupported", c(
    "Layer {.code {printable(layer$path)}} has an unsupported {what}: {.code {printable(shown)}}.",
    i = "Supply {.val {printable(layer$ops[[1]])}} with {.fn register_udf_deserialize_callback}.",
    i = "Or, in Python, write a SavedModel with {.code model.export()}, and read that."
  ), layer = layer$path, setting = name)
}

keras_plain_policies <- c(
  "float16", "bfloat16", "float32", "float64", "mixed_float16", "mixed_bfloat16", "int32", "int64",
  "uint32", "uint64"
)

# What the layer computes in. For a half-width policy, see keras-precision.R.
layer_dtype <- function(layer) {
  policy <- layer$config[["dtype"]]
  if (is.list(policy)) {
    policy <- policy[["config"]][["name"]] %||% policy[["class_name"]]
    if (!policy %in% keras_plain_policies) refuse_setting(layer, "dtype", policy)
  }
  if (identical(policy, "float64")) "float64" else "float32"
}

# Gives a list of the layer's outputs.
build_layer <- function(layer, args, kwargs = list(), build = layer$kind$build) {
  if (is.null(layer$kind)) {
    return(in_float32(build_custom_layer(layer, args, kwargs)))
  }
  kind <- layer$kind
  if (layer$is_operation) {
    return(in_float32(build_operation(layer, args, kwargs)))
  }
  check_honoured(layer, kwargs, c("training", "mask", "name"), "call argument")
  if (kind$casts_inputs) {
    conform <- function(x, ...) {
      round_operands(cast_inputs(x, layer_dtype(layer), ...), layer, "inputs")
    }
    args <- conform(args, kind$takes_integers)
    operands <- names(kwargs) %in% c("query", "value", "key", "initial_state")
    if (any(operands)) kwargs[operands] <- conform(kwargs[operands])
  }
  if (isTRUE(layer$import$starts_weights)) start_unshaped_weights(layer, args[[1]])
  given <- Filter(Negate(is.null), c(list(layer = layer), kwargs, layer$settings))
  given <- given[names(given) %in% names(formals(build)) & !duplicated(names(given))]
  outputs <- with_rounded_steps(layer, do.call(build, c(args, given), quote = TRUE))
  lapply(as_values(outputs), round_for_layer, layer)
}

cast_inputs <- function(x, dtype, takes_integers = FALSE) {
  if (!is_value(x)) {
    return(if (is.list(x)) lapply(x, cast_inputs, dtype, takes_integers) else x)
  }
  if (x$dtype == dtype || (takes_integers && !is_float_dtype(x$dtype))) {
    return(x)
  }
  with_mask(cast_value(x, dtype), x$mask)
}

# Names the layer that could not be built. Its settings and weights came from the file, so this is a
# format error.
with_layer_errors <- function(layer, code) {
  replacing_errors(code, function(error) {
    if (inherits(error, paste0("thaw_", c("format", "limit", "unsupported", "udf"), "_error"))) {
      return()
    }
    # A new layer's settings are the user's arguments.
    if (isTRUE(layer$import$starts_weights) && !is.null(error[["arg"]])) {
      return()
    }
    abort_thaw("format", c(
      "Layer {.code {printable(layer$path)}} does not fit its inputs or weights.",
      x = "{printable(gsub('\n', ' ', conditionMessage(error)))}"
    ), layer = layer$path)
  })
}
