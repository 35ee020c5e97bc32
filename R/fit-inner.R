# Passes the loss terms, masks and `untrainable` problems of a model that apply_model() put inside
# another up to the outer model. fit-penalties.R describes those fields.

# The model, or a shallow copy whose calls to inner models also return their loss terms and masks.
with_inner_training <- function(model) {
  nodes <- model$fragment$nodes
  calls <- which(vapply(nodes, function(node) has_training_outputs(node$inner$model), NA))
  in_bodies <- Filter(has_training_outputs, models_in_bodies(model$fragment))
  if (length(calls) + length(in_bodies) == 0) {
    return(model)
  }
  model <- copy_model(model, list(native = NULL, memo = new_memo()))
  for (index in calls) add_training_outputs(model, index)
  if (any(vapply(in_bodies, function(x) length(c(x$loss_terms, x$untrainable)) > 0, NA))) {
    problem <- "A model inside a loop or a branch has loss terms, or a part that can't be trained."
    model$untrainable <- c(model$untrainable, problem)
  }
  model
}

has_training_outputs <- function(model) {
  if (is.null(model)) {
    return(FALSE)
  }
  check_stored_form(model)
  length(c(model$loss_terms, model$untrainable, stats::na.omit(model$output_masks))) > 0 ||
    any(vapply(model$fragment$nodes, function(node) has_training_outputs(node$inner$model), NA))
}

models_in_bodies <- function(fragment) {
  bodies <- do.call(c, lapply(fragment$nodes, bodies_of))
  as.list(do.call(c, lapply(bodies, inner_models)))
}

# Adds the inner model's loss terms and masks to the outputs of the call at `index`, and records
# them in `model`.
add_training_outputs <- function(model, index) {
  node <- model$fragment$nodes[[index]]
  call <- node$inner
  inner <- with_inner_training(call$model)
  tensors <- function(fetches) sprintf("%s:%d", node$name, match(fetches, node$inner$fetches) - 1L)
  applicable <- function(field) applicable_items(inner, field, call$fetches, call$feeds)
  terms <- applicable("loss_terms")
  masks <- stats::na.omit(inner$output_masks[names(inner$output_masks) %in% call$fetches])
  added <- setdiff(c(terms, masks), call$fetches)
  node$inner$model <- inner
  node$inner$fetches <- c(call$fetches, added)
  model$fragment$nodes[[index]] <- node

  anchored <- function(items) rlang::set_names(items, rep(paste0(node$name, ":0"), length(items)))
  model$loss_terms <- c(model$loss_terms, anchored(tensors(terms)))
  model$untrainable <- c(model$untrainable, anchored(applicable("untrainable")))
  masks <- stats::setNames(tensors(masks), tensors(names(masks)))
  model$output_masks <- c(model$output_masks, masks)
}
