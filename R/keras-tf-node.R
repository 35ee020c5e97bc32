# Before TensorFlow 2.4, a function on Keras's tensors became a TensorFlowOpLayer for each of its
# operators. That holds the node, and its constant inputs by place.

keras_tensorflow_op <- function(x, layer, node_def, constants = list()) {
  op <- node_def[["op"]]
  if (!.Call(c_op_is_known, op)) signal_missing("TensorFlowOpLayer")
  inputs <- flatten_nest(x, is_value)
  for (place in sort(as.integer(names(constants)))) {
    inputs <- append(inputs, list(nested_array(constants[[as.character(place)]])), after = place)
  }
  stored <- node_def[["attr"]]
  stored <- stored[!startsWith(as.character(names(stored)), "_")]
  attrs <- Map(node_attribute, stored, names(stored))
  # The attributes that repeat the inputs' dtypes may say float16, where these are float32.
  is_dtype <- op_signature(op)$kinds[names(attrs)] %in% "type"
  half <- policy_half_dtype(attrs[[if (op == "Cast") "DstT" else "T"]])
  attrs[is_dtype] <- lapply(attrs[is_dtype], widened_dtype)
  outputs <- do.call(graph_op, c(list(op), unname(inputs), attrs))
  lapply(as_values(outputs), round_to_half, half, layer)
}

# From the JSON form of an AttrValue, in which 64-bit integers are strings.
node_attribute <- function(value, name) {
  if (identical(names(value), "list")) value <- value[["list"]]
  items <- unlist(value, use.names = FALSE)
  switch(c(names(value), "empty")[[1]],
    empty = NULL,
    b = items,
    f = ,
    i = as.double(items),
    s = vapply(items, function(text) rawToChar(jsonlite::base64_dec(text)), "", USE.NAMES = FALSE),
    shape = if (!isTRUE(value$shape[["unknownRank"]])) {
      vapply(value$shape[["dim"]], function(axis) as.double(axis[["size"]] %||% 0), 0)
    },
    type = standard_dtype(lower_ascii(sub("^DT_", "", items))),
    refuse_argument(name)
  )
}

# TensorFlow's other names for its floats.
standard_dtype <- function(names) {
  aliases <- c(half = "float16", float = "float32", double = "float64")
  unname(ifelse(names %in% names(aliases), aliases[names], names))
}
