# What predict() needs to know of a CNTK model.

# What it predicts: its outputs, but for the losses and metrics that training left among them.
prediction_ports <- function(model) {
  if (is.null(model$predictions)) {
    return(model$outputs)
  }
  ports <- cntk_ports(model, model$predictions)
  own <- match(ports$tensor, model$outputs$tensor)
  if (!anyNA(own) && setequal(model$outputs$tensor, ports$tensor)) {
    return(model$outputs)
  }
  ports$name[!is.na(own)] <- model$outputs$name[own[!is.na(own)]]
  ports
}

# A list that names every input, labels included, gets every output.
#' @export
predicting_part.thaw_cntk_model <- function(model, newdata = NULL, outputs = NULL) {
  ends <- remembered(model, list("predicting", outputs), {
    ports <- prediction_ports(model)
    fetched <- if (is.null(outputs)) ports$tensor else find_tensors(model, outputs, "outputs")
    list(
      inputs = needed_cntk_inputs(model, model$inputs, fetched),
      outputs = if (is.null(outputs)) describe_ports(model, ports, model$inputs) else model$outputs
    )
  })
  names_all <- !is.data.frame(newdata) && all(model$inputs$name %in% names(newdata))
  is_whole <- identical(ends$inputs$name, model$inputs$name) &&
    identical(ends$outputs$name, model$outputs$name)
  if (names_all || is_whole) {
    return(model)
  }
  ends$native <- model_native(model)
  copy_model(model, ends)
}

#' @export
as_model_inputs.thaw_cntk_model <- function(model, newdata, outputs = NULL) {
  axes <- value_facts(model, model$inputs$tensor)$axes
  is_sequences <- identical(axes, 2L) && is_sequence_list(newdata) && is.null(names(newdata)) &&
    !(length(newdata) == 1 && is_sequence_list(newdata[[1]]))
  inputs <- split_newdata(model, if (is_sequences) list(newdata) else newdata)
  ports <- feed_ports(model, as.character(names(inputs)))
  facts <- c(ports, value_facts(model, ports$tensor))
  for (i in seq_along(inputs)) {
    inputs[[i]] <- as_cntk_batch(inputs[[i]], lapply(facts, `[[`, i), is.data.frame(newdata))
  }
  inputs
}

as_cntk_batch <- function(x, input, is_column) {
  if (input$axes == 2 && is_sequence_list(x)) {
    return(lapply(x, as_plain_array, input))
  }
  x <- as_plain_array(x, input)
  if (input$takes_indices && length(dim(x)) <= 1 && (is_column || !is_dense_example(x, input))) {
    return(with_sizes(as_indices(x, input), length(x), row_names = names(x)))
  }
  has_time <- length(dim(x)) == length(input$shape)
  as_batch(x, if (input$axes == 2 && !has_time) input$shape[-2] else input$shape, is_column)
}

# It holds zeros, which no index is.
is_dense_example <- function(x, input) {
  is.numeric(x) && identical(length(x), class_count(input)) && any(x < 1, na.rm = TRUE)
}
