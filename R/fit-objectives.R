# What fit() minimizes for each output, from its arguments and from how the model was compiled.
#
# A model's `compile` holds its last fit's settings, or else its file's:
#
#   losses, loss_weights  by the tensor of an output. R/fit-losses.R describes a loss
#   metrics               likewise, a list of them. R/fit-metrics.R describes one
#   node                  the name of the node that was itself the loss, or NULL
#   follows_keras2        whether a loss that is asked for by name has Keras 2's formula
#
# An objective is a list of its `output`; the `tensor`, `shape` and `dtype` of that; its `factor`;
# its `loss`, unless the output is itself the loss; the `columns` or `classes` of its targets; and
# its `metrics`, and whether it `has_asked_metrics` or the model's.

# The arguments that are settings of the losses that take them.
loss_settings <- function(from_logits, delta) {
  check_flag(from_logits, allow_null = TRUE)
  check_number(delta, min = 0, allow_null = TRUE)
  list(from_logits = from_logits, delta = delta)
}

choose_objectives <- function(model, examples, node, loss, loss_weights, settings, metrics) {
  objectives <- if (is.null(node)) {
    new_objectives(model, examples$y, loss, loss_weights, settings)
  } else {
    list(node_objective(model, node, loss_weights))
  }
  with_metrics(objectives, model, metrics)
}

# The name of the node that is the loss, or NULL.
find_loss_node <- function(model, loss) {
  if (is.null(loss)) model$compile[["node"]] else if (is_loss_node(model, loss)) loss
}

node_objective <- function(model, node, loss_weights) {
  check_number(loss_weights, allow_null = TRUE)
  tensor <- find_tensors(model, node, "outputs")
  factor <- loss_weights %||% model$compile$loss_weights[[tensor]] %||% 1
  list(output = node, tensor = tensor, factor = factor)
}

# `y` is named by output. `settings` are from loss_settings().
new_objectives <- function(model, y, loss, loss_weights, settings) {
  outputs <- as.character(names(y))
  ports <- infer_ports(model, find_ports(model, outputs, "outputs"), model$inputs)
  losses <- for_each_output(loss, outputs)
  factors <- for_each_output(loss_weights, outputs)
  compiled <- lapply(ports$tensor, function(tensor) model$compile$losses[[tensor]])
  has_no_loss <- vapply(compiled, is_no_loss, NA)
  # Outputs that were compiled with no loss are skipped. But if that leaves nothing to train on, the
  # targets must be meant for them, so they get the default loss.
  if (all(has_no_loss) && length(model$loss_terms) == 0) {
    compiled[] <- list(NULL)
    has_no_loss[] <- FALSE
  }
  lapply(which(!has_no_loss | lengths(losses) > 0), function(i) {
    check_number(factors[[i]], allow_null = TRUE, arg = "loss_weights")
    objective <- list(
      output = outputs[[i]], tensor = ports$tensor[[i]], shape = ports$shape[[i]],
      dtype = ports$dtype[[i]],
      factor = factors[[i]] %||% model$compile$loss_weights[[ports$tensor[[i]]]] %||% 1
    )
    target <- joined_labels(y[[i]])
    loss <- choose_loss(model, losses[[i]], compiled[[i]], objective, target)
    objective$loss <- with_loss_settings(loss, settings)
    with_target_names(objective, target, model$classes)
  })
}

# A list with an element of `x`, or NULL, for each output. `x` is one value for all, or is matched
# by name or by position.
for_each_output <- function(x, outputs, arg = rlang::caller_arg(x)) {
  if (is.null(x) || is.function(x) || (length(x) == 1 && is.null(names(x)))) {
    return(rep(if (is.list(x)) x else list(x), length(outputs)))
  }
  if (is.null(names(x)) && length(x) == length(outputs)) names(x) <- outputs
  holds <- rlang::is_named(x) && all(names(x) %in% outputs) && !anyDuplicated(names(x))
  wanted <- paste("one value, or values named for", toString(printable(outputs)))
  check_that(holds, wanted, x, arg)
  unname(as.list(x)[outputs])
}

choose_loss <- function(model, asked, compiled, objective, y) {
  if (is.function(asked) || (is.null(asked) && is.function(compiled))) {
    return(asked %||% compiled)
  }
  name <- if (is.null(asked)) {
    loss_name(compiled) %||% if (is_labels(y)) "crossentropy" else "mean_squared_error"
  } else {
    if (is.na(full_loss_name(asked))) check_choice(asked, names(loss_kinds), arg = "loss")
    full_loss_name(asked)
  }
  if (name == "unknown") abort_unknown_loss(compiled$found, objective$output)
  if (name == "unwritten") abort_unwritten_loss(objective$output)
  if (name == "crossentropy") {
    name <- suitable_crossentropy(objective, y)
  } else if (is.null(asked) && !is.null(compiled)) {
    return(compiled)
  }
  loss <- new_loss(name, follows_keras2 = model$compile$follows_keras2, checks_probabilities = TRUE)
  # An output that held logits for the compiled loss still does for the new one.
  was_logits <- is.list(compiled) && isTRUE(compiled$from_logits)
  with_loss_settings(loss, list(from_logits = if (was_logits) TRUE))
}

suitable_crossentropy <- function(objective, y) {
  units <- count_units(objective)
  sizes <- dim(y) %||% length(y)
  is_sparse <- is_labels(y) || length(sizes) < length(objective$shape) || rev(sizes)[[1]] == 1
  if (isTRUE(units == 1)) {
    "binary_crossentropy"
  } else {
    paste0(if (is_sparse) "sparse_", "categorical_crossentropy")
  }
}

abort_unknown_loss <- function(found, output) {
  abort_thaw("unsupported", c(
    "The file trains {.code {printable(output)}} with a loss that thaw lacks: {printable(found)}.",
    i = "Give {.arg loss}: the name of one of Keras's, or a {.code function(y_true, y_pred)}."
  ), arg = "loss", loss = found)
}

abort_unwritten_loss <- function(output) {
  abort_thaw("unsupported", c(
    "The model's file could not hold the loss that trained {.code {printable(output)}}.",
    i = "Give {.arg loss} again. It may have been an R function."
  ), arg = "loss")
}

# Makes the objectives the defaults of the next fit, and tells the model what its outputs mean.
remember_objectives <- function(model, objectives) {
  compile <- as.list(model$compile)
  compile$node <- NULL
  for (objective in objectives) {
    compile$loss_weights[objective$tensor] <- list(objective$factor)
    if (is.null(objective$loss)) {
      compile$node <- objective$output
    } else {
      compile$losses[objective$tensor] <- list(objective$loss)
      if (objective$has_asked_metrics) compile$metrics[objective$tensor] <- list(objective$metrics)
      note_compiled_loss(model, objective$tensor, objective$loss)
    }
  }
  model$compile <- compile
  if (length(objectives) == 1) model$classes <- objectives[[1]]$classes %||% model$classes
}

note_compiled_loss <- function(model, tensor, loss) {
  if (isTRUE(loss_name(loss) %in% names(loss_kinds))) {
    for (output in model$outputs$name[model$outputs$tensor == tensor]) {
      note_loss(model, output, loss$name, loss$from_logits)
    }
  }
}
