# What predict() needs to know of a CNTK model.

# What it predicts: its outputs, but for the losses and metrics that training left among them.
prediction_ports <- function(model) {
  if (is.null(model$private$predictions)) {
    return(model$outputs)
  }
  ports <- cntk_ports(model, model$private$predictions)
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
  ends <- remembered(model, list("predicting", model$inputs, model$outputs, outputs), {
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
is_one_input.thaw_cntk_model <- function(model, x) {
  identical(value_facts(model, model$inputs$tensor)$axes, 2L) && is.null(names(x)) &&
    !(length(x) == 1 && is_sequence_list(x[[1]]))
}

#' @export
shape_input.thaw_cntk_model <- function(model, selection, data, port) {
  input <- input_facts(model, port)
  path <- selection$paths[[1]]
  x <- value_at(data, path)
  if (input$axes == 2 && is_sequence_list(x)) {
    return(selection)
  }
  if (input$takes_indices && length(selection$dim) == 1) {
    may_be_dense <- !selection$is_column && is.null(dim(x)) && length(x) == class_count(input)
    convert <- if (may_be_dense || is.factor(x)) sparse_vector_converter(input, may_be_dense)
    return(if (is.null(convert)) selection else select_as_is(path, convert))
  }
  has_time <- length(selection$dim) == length(input$shape)
  shape <- if (input$axes == 2 && !has_time) input$shape[-2] else input$shape
  with_batch_axis(selection, shape, data)
}

# A vector for a sparse input is one dense example if it holds zeros, which no index is.
sparse_vector_converter <- function(input, may_be_dense) {
  force(input)
  force(may_be_dense)
  function(x) {
    if (may_be_dense && is.numeric(x) && any(x < 1, na.rm = TRUE)) {
      return(matrix(x, 1))
    }
    `dimnames<-`(as_indices(x, input), if (!is.null(names(x))) list(names(x)))
  }
}
