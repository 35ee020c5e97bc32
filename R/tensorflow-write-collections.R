# Writes a built model's training settings as the collections of tensorflow-collections.R.

# The model with the loss terms and masks of the models inside it, where those can be written.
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

# The tensors to write besides the outputs: the loss `terms`, and by output the `masks` and the
# `logits`, which are NA where a loss must not take any.
training_tensors <- function(model) {
  of_outputs <- function(tensors) tensors[names(tensors) %in% model$outputs$tensor]
  masks <- of_outputs(model$output_masks)
  list(
    terms = applicable_items(model, "loss_terms", model$outputs$tensor),
    masks = masks[!is.na(masks)],
    logits = of_outputs(model$output_logits)
  )
}

# Writes each weight's penalty. Gives their `terms`, and `problems` for those that are no graphs.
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
    compile_entries(model, written)
  )
  settings <- settings[lengths(settings) > 0]
  c(
    if (length(terms) > 0) {
      list(list(key = "regularization_losses", value = list(node_list = list(value = terms))))
    },
    if (length(settings) > 0) {
      check_suggested("jsonlite")
      json <- jsonlite::toJSON(settings, auto_unbox = TRUE, null = "null", na = "null", digits = NA)
      items <- list(bytes_list = list(value = list(charToRaw(json))))
      list(list(key = training_collection, value = items))
    }
  )
}

# A class that is not Keras's own keeps a name that says so.
constraint_entry <- function(rule) {
  is_unmarked <- isTRUE(rule$is_custom) && !grepl(">", rule$class, fixed = TRUE)
  list(
    class_name = paste0(if (is_unmarked) "Custom>", rule$class), config = rule$settings,
    is_keras3 = !rule$follows_keras2
  )
}

# Only a model that came from Keras has settings in Keras's words. The optimizer starts afresh.
compile_entries <- function(model, written) {
  compile <- model$compile
  tensors <- model$outputs$tensor
  if (is.null(compile$outputs) || !any(tensors %in% names(compile$losses))) {
    return(NULL)
  }
  losses <- Map(compile$losses[tensors], tensors, f = function(loss, tensor) {
    if (is.null(loss) || is_no_loss(loss)) {
      return(NULL)
    }
    if (!is.null(loss_name(loss)) && identical(loss, compile$from_file$losses[[tensor]])) {
      return(loss$entry)
    }
    # A name that Keras lacks has fit() ask for a loss.
    keras_loss_entry(loss, model, tensor) %||% "Custom>loss"
  })
  optimizer <- model$optimizer
  if (!is.null(optimizer[["name"]])) optimizer <- writable_optimizer(optimizer)
  list(
    outputs = as.list(stats::setNames(written[tensors], model$outputs$name)),
    is_keras3 = !compile$follows_keras2,
    loss = unname(losses),
    loss_weights = lapply(unname(as.list(compile$loss_weights)[tensors]), `%||%`, 1),
    optimizer = if (!is.null(optimizer[["name"]])) {
      optimizer_entry(optimizer, is_archive = FALSE)
    } else if (!is.null(optimizer[["refused"]])) {
      gsub("`", "", optimizer$refused, fixed = TRUE)
    }
  )
}
