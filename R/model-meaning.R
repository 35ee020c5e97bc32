# What an output means is the column `meaning` of its port:
#
#   probabilities         of classes, of which each row has one. With one unit, of the second class
#   binary_probabilities  each unit's own, as a sigmoid gives them
#   logits                a softmax makes them probabilities, or for one unit a sigmoid
#   binary_logits         a sigmoid makes each unit a probability
#   margins               the sign tells the class, as a hinge loss teaches
#   values                on the scale of the targets
#   linear                straight from a dense or convolution layer, and no loss has said more
#   unrecorded            linear, and fitted to a loss that stored form 1 did not keep
#   NA                    nothing tells
#
# A loss sets it, with note_loss(). The graph says the rest, also for inner nodes.

logit_meanings <- c("logits", "binary_logits", "linear")

# Records what training with `loss`, a Keras name, makes of one of the model's own outputs.
note_loss <- function(model, output, loss, from_logits = NULL) {
  index <- match(output, model$outputs$name)
  if (is.na(index) || !is_string(loss)) {
    return(invisible())
  }
  meaning <- if (endsWith(loss, "crossentropy")) {
    from_logits <- from_logits %||% any(
      c(output_meanings(model, output), graph_meanings(model, model$outputs$tensor[[index]])) %in%
        logit_meanings
    )
    scale <- if (from_logits) "logits" else "probabilities"
    if (startsWith(loss, "binary")) paste0("binary_", scale) else scale
  } else if (endsWith(loss, "hinge")) {
    "margins"
  } else {
    "values"
  }
  model$outputs$meaning[[index]] <- meaning
  invisible()
}

# A final softmax or sigmoid settles it, whatever the loss was told.
output_meanings <- function(model, outputs) {
  tensors <- find_tensors(model, outputs, "outputs")
  from_graph <- graph_meanings(model, tensors)
  recorded <- model$outputs$meaning[match(tensors, model$outputs$tensor)]
  recorded[recorded %in% "unrecorded" & !from_graph %in% "linear"] <- NA
  is_settled <- is.na(recorded) |
    from_graph %in% c("probabilities", "binary_probabilities", "logits")
  replace(recorded, is_settled, from_graph[is_settled])
}

graph_meanings <- function(model, tensors) {
  memoized(model, list("meanings", model$inputs, tensors), {
    .Call(c_model_meanings, model_native(model), model$inputs, tensors)
  })
}
