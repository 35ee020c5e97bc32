#' Add a Keras layer
#'
#' Applies one of Keras's built-in layers, with Keras 3's defaults and new weights. Put layers on a
#' model of any format to give it a new head, or on a [graph_input()] to build a network from
#' nothing.
#'
#' The new model has its own copy of the variables that it needs, and keeps the `features`. It drops
#' the classes, loss, metrics and optimizer, which belonged to the old output. A model that is made
#' only of Keras files and such layers can be [written][write_model] as `.keras`.
#'
#' @section Settings:
#' They are named and counted as in Keras, so axes count from 0 and the batch is axis 0. A tuple is
#' a vector, and `None` is `NULL`, or `NA` in a vector. Every layer also takes `name`, `trainable`
#' and `dtype`. Without a `name`, a Dense layer is `"dense"`, or `"dense_1"` and so on.
#'
#' An object is a list of its class and its settings, or only the class if it needs none:
#'
#' ```r
#' add_layer(x, "Bidirectional", layer = list("LSTM", units = 8))
#' add_layer(x, "Dense", units = 3, kernel_initializer = "he_normal",
#'           kernel_regularizer = list("L2", l2 = 1e-4))
#' ```
#'
#' Keras's own form, `list(class_name = , config = )`, works too. An initializer may also be one of
#' [thaw's][init_zeros]. First weights follow [set.seed()], as dropout does, and not a `seed`.
#'
#' These arguments of a layer's call go among the settings: `initial_state`, `mask`,
#' `attention_mask`, `use_causal_mask`, `return_attention_scores`, `count_weights` and `reverse`.
#' Multi-head attention takes a list of the query, the value and perhaps the key, or one value for
#' all three. A cell takes a list of its input and its states.
#'
#' @param x A model with one output; or a graph value, or a list of them for a layer such as `Add`.
#' @param class The name of the layer's class, such as `"Dense"`.
#' @param ... The layer's settings, by name.
#' @returns For a model, a new model. Otherwise a graph value for [build_model()], or a list of them
#'   if the layer has several outputs.
#' @seealso [keras-models], [fit()][fit.thaw_model()]
#' @examples
#' path <- system.file("extdata", "iris.keras", package = "thaw")
#' model <- read_model(path, outputs = "hidden") |>
#'   add_layer("Dropout", rate = 0.1) |>
#'   add_layer("Dense", units = 1, activation = "sigmoid") |>
#'   fit(iris[1:4], factor(iris$Species == "setosa"), epochs = 5)
#' write_model(model, tempfile(fileext = ".keras"))
#'
#' words <- graph_input("words", c(NA, 20), "int32")
#' score <- words |>
#'   add_layer("Embedding", input_dim = 100, output_dim = 8, mask_zero = TRUE) |>
#'   add_layer("Bidirectional", layer = list("GRU", units = 4)) |>
#'   add_layer("Dense", units = 1)
#' build_model(list(score = score))
#' @export
add_layer <- function(x, class, ...) {
  is_model <- inherits(x, "thaw_model")
  are_values <- is_value(x) || (is.list(x) && length(x) > 0 && all(vapply(x, is_value, NA)))
  check_that(is_model || are_values, "a model, a graph value or a list of graph values", x, "x")
  if (missing(class)) abort_thaw("argument", "{.arg class} is missing.", arg = "class")
  check_name(class)
  given <- list(...)
  is_call <- names_of(given) %in% keras_call_arguments(class)
  entry <- new_layer_entry(class, given[!is_call])
  if (is_model) {
    return(add_to_model(x, entry, given[is_call]))
  }
  entry$config$name <- entry$config[["name"]] %||% session_layer_name(class)
  one_or_several(apply_new_layer(entry, x, given[is_call]))
}

add_to_model <- function(model, entry, kwargs) {
  base <- clone_model(predicting_part(model))
  if (length(base$outputs$name) != 1) {
    abort_thaw("argument", c(
      "{.arg x} must have one output, but has {.code {printable(base$outputs$name)}}.",
      i = "Choose one with {.code read_model(outputs = )}, or join them after {.fn apply_model}."
    ), arg = "x")
  }
  check_ops_known(base, c(base$inputs$tensor, masks_of(base$inputs)), base$outputs$tensor)
  values <- model_values(base)
  if (inherits(base, "thaw_keras_model")) {
    data <- keras_file_recipe(base, base$inputs$tensor, base$outputs$tensor)
    recipe <- list(inputs = values$inputs, variables = by_own_names(base$store), data = data)
    note_value(values$output, "recipes", recipe)
  }
  taken <- c(
    base$inputs$name, as.character(noted_items(gather_notes(list(values$output))$layers)),
    if (!inherits(base, "thaw_keras_model")) sub("/.*", "", names(base$store))
  )
  name <- entry$config[["name"]] %||% free_name(snake_case(entry$class_name), taken)
  entry$config$name <- name
  outputs <- apply_new_layer(entry, values$output, kwargs)
  names(outputs) <- make.unique(rep(name, length(outputs)), sep = "_")
  continued_model(base, values, outputs)
}

by_own_names <- function(store) {
  variables <- store_variables(store)
  stats::setNames(variables, vapply(variables, `[[`, "", "name"))
}

free_name <- function(name, taken) utils::tail(make.unique(c(unique(taken), name), sep = "_"), 1)

# Branches of a graph don't know of each other, so they are numbered through the session, as in
# Keras.
session_layer_name <- local({
  counts <- list()
  function(class) {
    count <- counts[[class]] <<- (counts[[class]] %||% -1) + 1
    paste0(snake_case(class), if (count > 0) sprintf("_%.0f", count))
  }
})

# Gives a list of the layer's outputs, with the notes that build_model() reads (model-values.R).
apply_new_layer <- function(entry, x, kwargs) {
  import <- new_layer_import()
  import$listed <- import$notes <- list()
  import$missing <- character()
  import$is_listing <- TRUE
  import$phase <- graph_training()
  call <- list(args = positional_inputs(entry$class_name, x), kwargs = kwargs)
  outputs <- with_new_layer_errors({
    layer <- new_keras_layer(decode_python(entry), list(import = import))
    lapply(flatten_layers(layer), check_keras_settings)
    check_new_input(layer, call$args[[1]])
    call_layer(layer, call$args, call$kwargs, NA)
  })
  if (!is.null(missing_ops(outputs))) abort_unknown_ops(missing_ops(outputs))
  listed <- unlist(import$listed)
  Map(note_value, listed, "layers", names(listed))
  for (note in import$notes) note_value(note$anchor, note$field, note$item)
  note_layer_recipe(layer, entry, call, outputs)
  outputs
}

new_layer_import <- function() {
  fields <- list(version = written_keras_version, is_keras3 = TRUE, starts_weights = TRUE)
  list2env(fields, parent = emptyenv())
}

positional_inputs <- function(class, x) {
  formals <- names(formals(keras_kind_of(class)$build))
  values <- unname(if (is_value(x)) list(x) else x)
  takes_list <- class %in% c(names(merging_kinds()), "HashedCrossing") || "score_mode" %in% formals
  if ("query" %in% formals) {
    if (length(values) == 1) rep(values, 2) else values
  } else if ("states" %in% formals) {
    list(values[[1]], values[-1])
  } else if (takes_list) {
    check_that(length(values) > 1, paste("a list of two or more graph values for", class), x, "x")
    list(values)
  } else {
    check_that(length(values) == 1, paste("one graph value for", class), x, "x")
    values
  }
}

check_new_input <- function(layer, x) {
  rank <- if (layer$class != "Bidirectional") layer$kind$rank else layer$children[[1]]$kind$rank
  if (!is.null(rank) && !is.null(x$shape) && length(x$shape) != rank) {
    abort_thaw("shape", c(
      "{layer$class} takes an input with {rank} axes, of which the first is the batch.",
      x = "This one has the shape {format_shape(x$shape)}."
    ), layer = layer$path)
  }
}

# The importer blames the file, or suggests a callback. Here the cause is in the arguments.
with_new_layer_errors <- function(code) {
  replacing_errors(code, function(error) {
    is_setting <- !is.null(error[["setting"]])
    if (inherits(error, "thaw_format_error")) {
      class(error)[[1]] <- if (is_setting) "thaw_argument_error" else "thaw_shape_error"
      rlang::cnd_signal(error)
    } else if (is_setting) {
      error$body <- NULL
      rlang::cnd_signal(error)
    }
  })
}

# In the recipe's `call`, each graph value is its number among the recipe's inputs.
note_layer_recipe <- function(layer, entry, call, outputs) {
  inputs <- list()
  number <- function(value) {
    inputs[[length(inputs) + 1]] <<- value
    structure(length(inputs), class = "keras_input_number")
  }
  call <- rapply(call, number, "thaw_value", how = "replace")
  variables <- unlist(lapply(flatten_layers(layer), function(inner) {
    inner$weights[intersect(weight_roles(inner), names(inner$weights))]
  }))
  variables <- stats::setNames(as.list(variables), vapply(variables, `[[`, "", "name"))
  for (i in seq_along(outputs)) {
    data <- list(entry = without_functions(entry), call = call, output = i)
    note_value(outputs[[i]], "recipes", list(inputs = inputs, variables = variables, data = data))
  }
}

# An initializer in R has done its work, and no file can hold it.
without_functions <- function(x) {
  if (is.list(x)) lapply(x[!vapply(x, is.function, NA)], without_functions) else x
}
