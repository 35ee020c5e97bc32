# Examples for fit() are a list of the model's `inputs`, a `y` and perhaps `weights` for each output
# that has a loss, and their `count`. `node` names the node that computes the loss, or is NULL.

new_examples <- function(model, x, y, weights, node) {
  if (!is.null(node)) {
    inputs <- loss_node_inputs(model, x, y, node)
    y <- list()
  } else {
    y <- name_targets(model, y)
    inputs <- as_model_inputs(predicting_part(model, x, names(y)), x)
  }
  check_complete(inputs, "x")
  counts <- c(stats::na.omit(vapply(inputs, count_rows, 0)), vapply(y, NROW, 0))
  if (length(unique(counts)) != 1 || counts[[1]] == 0) {
    found <- paste0(counts, " (", printable(names(counts)), ")") # nolint: object_usage_linter.
    abort_thaw("shape", c(
      "The inputs and targets must have one number of rows, which is at least 1.",
      x = if (length(counts) > 0) "They have {found}."
    ))
  }
  weights <- name_weights(weights, node %||% names(y), counts[[1]])
  list(inputs = inputs, y = y, weights = weights, count = counts[[1]])
}

name_weights <- function(weights, outputs, count) {
  is_column <- is.data.frame(weights) && ncol(weights) == 1 && !names(weights) %in% outputs
  if (is_column) weights <- weights[[1]]
  if (!is.list(weights)) weights <- list(weights)
  each <- for_each_output(weights, outputs, "sample_weight")
  lapply(rlang::set_names(each, outputs), function(weights) {
    holds <- is.numeric(weights) && NROW(weights) == count && all(is.finite(weights))
    wanted <- sprintf("a finite number for each of the %.0f rows, or for their steps", count)
    check_that(holds, wanted, weights, "sample_weight", allow_null = TRUE)
    if (length(weights) == count) as.vector(weights) else weights
  })
}

name_targets <- function(model, y) {
  outputs <- predicting_part(model)$outputs$name
  known <- c(outputs, port_keys(model, "outputs", outputs))
  is_named <- is.list(y) && rlang::is_named(y) && (!is.data.frame(y) || all(names(y) %in% known))
  if (is_named) {
    check_named_list(y)
    return(as.list(y))
  }
  if (is.null(y)) {
    if (!needs_targets(model)) {
      return(list())
    }
    abort_thaw("argument", "{.arg y} is missing.", arg = "y")
  }
  check_that(is.atomic(y) || is.list(y), "an array, a factor, a list or a data frame", y, "y")
  if (length(outputs) > 1 && rlang::is_bare_list(y, length(outputs))) {
    return(stats::setNames(y, outputs))
  }
  if (length(outputs) != 1) {
    abort_thaw("argument", c(
      "The model has {length(outputs)} output{?s}: {.code {printable(outputs)}}.",
      i = "Give {.arg y} as a list that is named by the outputs or nodes to train."
    ), arg = "y")
  }
  stats::setNames(list(if (is.data.frame(y) && ncol(y) == 1) y[[1]] else y), outputs)
}

# A model that was compiled with no loss needs no targets if it has loss terms of its own.
needs_targets <- function(model) {
  losses <- model$compile$losses[model$outputs$tensor]
  has_no_loss <- vapply(losses, is_no_loss, NA)
  length(model$loss_terms) == 0 || length(losses) == 0 || !all(has_no_loss)
}

# When a node computes the loss, `y` is fed as further inputs: by name, or to the one input that `x`
# does not cover.
loss_node_inputs <- function(model, x, y, loss) {
  check_loss_node(model, loss)
  inputs <- as_model_inputs(predicting_part(model, x), x)
  if (is.null(y)) {
    return(inputs)
  }
  if (!is.list(y) || !rlang::is_named(y) || is.data.frame(y)) {
    port <- label_port(model, loss, names(inputs))
    if (is_labels(y)) y <- encode_graph_labels(y, port, model)
    y <- stats::setNames(list(y), port$name)
  }
  ports <- feed_ports(model, names(y))
  c(inputs, Map(as_batch, y, ports$shape, is_column = TRUE))
}

label_port <- function(model, loss, fed) {
  part <- copy_model(model)
  cut_model(part, NULL, loss)
  left <- select_ports(part$inputs, !part$inputs$tensor %in% find_tensors(model, fed, "inputs"))
  if (length(left$name) != 1) {
    needed <- printable(left$name) # nolint: object_usage_linter.
    abort_thaw("argument", c(
      "Can't tell which input {.arg y} is for.",
      x = if (length(needed) == 0) "The loss needs no input besides {.arg x}.",
      i = if (length(needed) > 0) "Give {.arg y} as a list that names {.code {needed}}."
    ), arg = "y")
  }
  left
}

# Encodes labels for an input: as text, one-hot, or as class numbers from 0.
encode_graph_labels <- function(labels, port, model) {
  if (identical(port$dtype, "string")) {
    return(labels)
  }
  objective <- list(shape = port$shape[[1]])
  if (isTRUE(count_units(objective) > 1)) {
    objective$classes <- find_classes(labels, objective, model$classes)
    return(encode_labels(labels, objective))
  }
  classes <- model$classes %||% levels(as.factor(labels))
  encode_labels(labels, list(shape = NA, classes = classes))
}

# The arguments in `validation_data`, as `x`, `y` and `sample_weight`; or NULL.
validation_arguments <- function(validation_data, validation_split) {
  check_fraction(validation_split)
  holds <- is_plain_list(validation_data) && length(validation_data) %in% 1:3 &&
    validation_split == 0
  wanted <- "a list of `x`, `y` and perhaps weights, with no `validation_split`"
  if (is.null(validation_data)) {
    return(NULL)
  }
  check_that(holds, wanted, validation_data, "validation_data")
  parts <- validation_data[1:3]
  if (all(c("x", "y") %in% names(parts))) parts <- parts[order(match(names(parts), c("x", "y")))]
  stats::setNames(parts, c("x", "y", "sample_weight"))
}

# A part is a range of `rows`, and perhaps their `class_weight`. Gives that for `training`, and with
# a split that for `validation`.
split_rows <- function(count, validation_split, class_weight) {
  kept <- floor(count * (1 - validation_split))
  training <- list(rows = seq_len(kept), class_weight = class_weight)
  if (validation_split == 0) {
    return(list(training = training))
  }
  wanted <- "a share that leaves rows on both sides"
  check_that(kept > 0 && kept < count, wanted, validation_split, "validation_split")
  list(training = training, validation = list(rows = (kept + 1):count))
}
