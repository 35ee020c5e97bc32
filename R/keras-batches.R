# Keras's predict() takes 32 rows at a time, and thaw runs rows that may depend on each other all at
# once. The engine takes any padding to the longest row for such a dependence, so the importer notes
# whether a layer can see it.

#' @export
framework_batch_size.thaw_keras_model <- function(model, op) {
  # Nothing is known of a user's function, and random numbers differ anyway.
  is_telling <- !is.na(op) && .Call(c_op_is_known, op) && !grepl("Random|Multinomial|Normal$", op)
  if (is_telling && !isTRUE(model$private$hides_padding)) 32
}

# The layers that leave masked steps out of a result with no steps.
mask_consuming_classes <- c(
  "Bidirectional", "GlobalAveragePooling1D", "GRU", "LSTM", "RNN", "SimpleRNN"
)

# `inputs` and `outputs` are those of one call. A value that `is_padded` has as many steps as the
# longest text in its batch.
follow_padding <- function(layer, inputs, outputs) {
  padded <- Filter(function(x) isTRUE(x$is_padded), inputs)
  if (length(padded) == 0 || layer$class %in% keras_model_classes) {
    return()
  }
  is_consumed <- !is.null(padded[[1]]$mask) && layer$class %in% mask_consuming_classes
  for (y in outputs) {
    y$is_padded <- !is.null(y$mask)
    # Keras 3 spells out its masks as operations.
    if (!y$is_padded && !is_consumed && y$dtype != "bool") layer$import$shows_padding <- TRUE
  }
}
