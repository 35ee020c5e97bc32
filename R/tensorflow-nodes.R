# Builds placeholders and signatures, for a written graph or for a SavedModel's methods.

written_outputs <- function(nodes, name, op, dtypes) {
  labels <- if (nodes$in_function) output_labels(op, length(dtypes)) else seq_along(dtypes) - 1
  written_values(paste0(name, ":", labels, recycle0 = TRUE), dtypes)
}

written_values <- function(inputs, dtypes) unname(Map(list, input = inputs, dtype = dtypes))

add_placeholder <- function(nodes, name, dtype, shape) {
  node <- new_node(name, "Placeholder", dtype = dtype, attrs = list(shape = shape), kinds = "shape")
  written_outputs(nodes, append_node(nodes, node), "Placeholder", dtype)[[1]]
}

serving_signature <- function(inputs, arguments, outputs, results) {
  list(
    inputs = signature_entries(inputs, arguments),
    outputs = signature_entries(outputs, results),
    method_name = "tensorflow/serving/predict"
  )
}

signature_entries <- function(ports, values) {
  unname(Map(ports$name, ports$shape, values, f = function(name, shape, value) {
    sizes <- lapply(replace(as.integer(shape), is.na(shape), -1L), function(size) list(size = size))
    shape <- list(dim = sizes, unknown_rank = is.null(shape))
    info <- list(name = as_tensor_name(value$input), dtype = value$dtype, tensor_shape = shape)
    list(key = name, value = info)
  }))
}
