# Writes a built model's training settings as the collections of tensorflow-collections.R.

# The model with its inner models' loss terms and masks. If those cannot be written, it is marked
# untrainable instead.
with_writable_training <- function(model) {
  if (!has_traced_training(model)) {
    return(with_inner_training(model))
  }
  problem <- "It was written without the loss terms or masks of a SavedModel that was inside it."
  copy_model(model, list(untrainable = c(model$untrainable, problem)))
}

has_traced_training <- function(model) {
  inherits(model, "thaw_tensorflow_model") && isTRUE(model$private$has_traced_training) ||
    any(vapply(inner_models(model$fragment), has_traced_training, NA))
}

# The tensors to write besides the outputs: the loss `terms`; by output, the `masks` and the
# `logits`, which are NA where a loss must not use any; and the `loss` itself, if that is a node.
training_tensors <- function(model) {
  of_outputs <- function(tensors) tensors[names(tensors) %in% model$outputs$tensor]
  masks <- of_outputs(model$output_masks)
  list(
    terms = applicable_items(model, "loss_terms", model$outputs$tensor),
    masks = masks[!is.na(masks)],
    logits = of_outputs(model$output_logits),
    loss = loss_node_tensor(model)
  )
}

# Writes each weight's penalty. Gives their `terms`, and `problems` for the regularizers that cannot
# be built as graphs.
write_penalties <- function(writer, nodes, model) {
  is_unused <- cut_off_detector(model, model$outputs$tensor)
  penalized <- Filter(store_variables(model$store), f = function(variable) {
    !is.null(variable$regularizer) && !is_unused(variable) &&
      (variable$trainable || !isFALSE(variable$is_penalized_frozen))
  })
  outer_slots <- writer$slots
  on.exit(writer$slots <- outer_slots)
  terms <- problems <- character()
  for (variable in penalized) {
    penalty <- tryCatch(penalty_graph(variable), thaw_error = function(error) NA)
    if (identical(penalty, NA)) {
      problem <- sprintf("It was written without the regularizer of `%s`.", variable$name)
      problems <- c(problems, problem)
    } else if (!is.null(penalty)) {
      writer$slots <- penalty$slots
      written <- write_fragment(writer, nodes, penalty$fragment, list(), "regularizer/")
      terms <- c(terms, written[[1]]$input)
    }
  }
  list(terms = terms, problems = problems)
}

penalty_graph <- function(variable) {
  penalty <- apply_weight_rule(variable, "regularizer", as_value(variable))
  if (!is.null(penalty)) build_model(list(penalty = sum(as_value(penalty))))
}

# The entries of a MetaGraph's `collection_def`. `written` has the name in the file of each output
# and each of training_tensors(). `saved` are the variables, by key.
training_collections <- function(model, written, penalties, saved) {
  tensors <- training_tensors(model)
  terms <- unname(c(written[tensors$terms], penalties$terms))
  rules <- Filter(Negate(is.null), lapply(saved, `[[`, "constraint"))
  by_output <- function(x) as.list(stats::setNames(written[x], written[names(x)]))
  is_code <- vapply(rules, is.function, NA)
  settings <- c(
    list(
      masks = by_output(tensors$masks),
      logits = by_output(tensors$logits),
      constraints = lapply(rules[!is_code], constraint_entry),
      untrainable = c(
        applicable_items(model, "untrainable", model$outputs$tensor), penalties$problems,
        sprintf("It was written without the constraint of `%s`.", names(rules)[is_code])
      )
    ),
    loss_entries(model, written),
    optimizer_entries(model$optimizer),
    boxed_labels(labels_to_write(model))
  )
  settings <- settings[lengths(settings) > 0]
  c(
    if (length(terms) > 0) {
      list(list(key = "regularization_losses", value = list(node_list = list(value = terms))))
    },
    if (length(settings) > 0) {
      json <- jsonlite::toJSON(settings, auto_unbox = TRUE, null = "null", na = "null", digits = NA)
      items <- list(bytes_list = list(value = list(charToRaw(json))))
      list(list(key = training_collection, value = items))
    }
  )
}

# A custom class gets Keras's "Custom>" prefix, so that it is not read back as a built-in one.
constraint_entry <- function(rule) {
  is_unmarked <- isTRUE(rule$is_custom) && !grepl(">", rule$class, fixed = TRUE)
  list(
    class_name = paste0(if (is_unmarked) "Custom>", rule$class), config = rule$settings,
    is_keras3 = !rule$follows_keras2
  )
}

# The losses of the model's file or its last fit. An output that neither gave a loss is left out.
loss_entries <- function(model, written) {
  compile <- model$compile
  ports <- select_ports(model$outputs, model$outputs$tensor %in% names(compile$losses))
  # A model that is not Keras's has Keras 3's losses.
  model <- copy_model(model)
  model$compile$follows_keras2 <- isTRUE(compile$follows_keras2)
  losses <- Map(compile$losses[ports$tensor], ports$tensor, f = function(loss, tensor) {
    if (is.null(loss) || is_no_loss(loss)) {
      return(NULL)
    }
    if (!is.null(loss_name(loss)) && identical(loss, compile$from_file$losses[[tensor]])) {
      return(loss$entry)
    }
    # An R function can't be written. This name makes fit() on the copy ask for a loss.
    keras_loss_entry(loss, model, tensor) %||% "Custom>loss"
  })
  weight_of <- function(tensor) compile$loss_weights[[tensor]] %||% 1
  node <- loss_node_tensor(model)
  entries <- list(
    outputs = as.list(stats::setNames(written[ports$tensor], ports$name)),
    is_keras3 = if (length(losses) > 0 || !is.null(model$optimizer[["name"]])) {
      !isTRUE(compile$follows_keras2)
    },
    loss = unname(losses),
    loss_weights = lapply(ports$tensor, weight_of),
    loss_node = if (!is.null(node)) list(tensor = written[[node]], weight = weight_of(node))
  )
  c(entries, keras_metric_entries(list(metrics = compile$metrics), ports$tensor, keys = NULL))
}

# The tensor that the last fit took as the loss itself, or NULL.
loss_node_tensor <- function(model) {
  node <- model$compile[["node"]]
  if (!is.null(node)) find_tensors(model, node, "outputs")
}

# The optimizer's settings, but not its state.
optimizer_entries <- function(optimizer) {
  if (!is.null(optimizer[["refused"]])) {
    return(list(optimizer = gsub("`", "", optimizer$refused, fixed = TRUE)))
  }
  is_plain <- identical(optimizer[["dialect"]], "plain")
  if (!is.null(optimizer[["name"]]) && !is_plain) optimizer <- writable_optimizer(optimizer)
  if (!is.null(optimizer[["name"]])) {
    list(
      optimizer = optimizer_entry(optimizer, is_archive = FALSE),
      dialect = if (is_plain) "plain",
      is_lazy = if (is_plain && optimizer$settings$lazy) TRUE
    )
  }
}
