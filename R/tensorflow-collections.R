# What a MetaGraph's collections say of training.
#
# `regularization_losses` is TensorFlow's own list of terms for the loss. Everything else
# is one JSON object in `thaw_training`, in Keras's words: `outputs`, `masks`, `logits`, `loss`,
# `loss_weights`, `metrics`, `weighted_metrics`, `optimizer`, `constraints` by a variable's key, and
# the `untrainable` sentences.
# Beyond Keras's, it may have a `loss_node`, and the optimizer's `dialect` and whether it `is_lazy`.
# `trainable` has flags by variable that overrule the file's own (tensorflow-write-settings.R).
# `features` and `classes` are the model's labels (io-labels.R).

training_collection <- "thaw_training"

# `collections` are as c_tensorflow_open gives them.
read_training_collections <- function(model, collections) {
  terms <- as_tensor_name(collections$terms)
  terms <- terms[.Call(c_model_has_values, model_native(model), terms)]
  if (length(terms) > 0) {
    anchors <- vapply(terms, nearest_variable, "", model, USE.NAMES = FALSE)
    model$loss_terms <- c(model$loss_terms, stats::setNames(terms, anchors))
    model$has_collected_terms <- TRUE
  }
  if (!is.null(collections$settings)) {
    defer_errors_to_fit(model, "Its training settings can't be read.", {
      settings <- parse_keras_json(collections$settings)
      adopt_trainable_flags(model, unlist(settings[["trainable"]]))
      model$file_labels <- as_file_labels(settings)
      # These alone can be added to any file, which has the rest in its own way.
      is_added <- names(settings) %in% c("trainable", "features", "classes")
      if (!all(is_added)) adopt_written_settings(model, settings)
    })
  }
}

# The anchor of a penalty (fit-penalties.R): the first variable that it reads, or "" if none.
nearest_variable <- function(tensor, model) {
  nodes <- .Call(c_model_reachable, model_native(model), model$inputs$tensor, tensor, NULL)
  found <- nodes$name[nodes$graph == "" & nodes$name %in% names(model$private$file_trainable)]
  if (length(found) > 0) paste0(found[[1]], ":0") else ""
}

adopt_trainable_flags <- function(model, flags) {
  model$private$noted_trainable <- flags
  weights <- adjustable_weights(model)
  for (name in intersect(names(flags), names(weights))) {
    set_trainable_flag(weights[[name]], flags[[name]])
  }
}

adopt_written_settings <- function(model, settings) {
  model$untrainable <- c(model$untrainable, json_strings(settings[["untrainable"]]))
  is_keras3 <- isTRUE(settings[["is_keras3"]])
  for (key in names(settings[["constraints"]])) {
    entry <- settings[["constraints"]][[key]]
    variable <- get_variable(model$store, key)
    variable$constraint <- keras_weight_rule(entry, isTRUE(entry[["is_keras3"]]))
  }
  model$output_masks <- json_strings(settings[["masks"]])
  model$output_logits <- json_strings(lapply(settings[["logits"]], `%||%`, NA_character_))
  if (!is.null(settings[["loss"]])) {
    adopt_keras_compile(model, settings, unlist(settings[["outputs"]]), is_keras3)
  }
  node <- settings[["loss_node"]]
  if (!is.null(node)) {
    stopifnot(is_string(node$tensor), is_number(node$weight))
    model$compile$node <- node$tensor
    model$compile$loss_weights[node$tensor] <- list(node$weight)
  }
  dialect <- if (is_keras3) "keras3" else "keras2"
  if (identical(settings[["dialect"]], "plain")) dialect <- "plain"
  adopt_optimizer_entry(model, settings[["optimizer"]], dialect)
  if (isTRUE(settings[["is_lazy"]])) model$optimizer$settings$lazy <- TRUE
}

json_strings <- function(x) unlist(lapply(x, as.character))
