# What an output means is the column `meaning` of its port:
#
#   probabilities         of exclusive classes. With one unit, that of the second class
#   binary_probabilities  independent for each unit, as from a sigmoid
#   logits                a softmax makes them probabilities, or for one unit a sigmoid
#   binary_logits         a sigmoid makes each unit a probability
#   margins               the sign gives the class, as after a hinge loss
#   values                on the scale of the targets
#   linear                straight from a dense or convolution layer, with no known loss
#   unrecorded            linear, and fitted to a loss that stored form 1 did not keep
#   NA                    unknown
#
# note_loss() sets it from a loss. Otherwise, as for inner nodes, it is inferred from the graph.

logit_meanings <- c("logits", "binary_logits", "linear")

# Sets an output's meaning from the loss that trains it. `loss` is a Keras name.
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

# The meaning of each output. A final softmax or sigmoid overrides what the loss recorded.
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
