# Writes small CNTK files, for what no saved file covers. Shapes and axes are in stored order.

wire_varint <- function(x) {
  if (x < 0) {
    return(as.raw(c(128 + (x + 128), rep(255, 8), 1))) # From -128 on.
  }
  digits <- (x %/% 128^(0:max(floor(log(max(x, 1), 128)), 0))) %% 128
  as.raw(digits + c(rep(128, length(digits) - 1), 0))
}

wire_number <- function(field, x) c(wire_varint(8 * field), wire_varint(x))

wire_bytes <- function(field, ...) {
  bytes <- c(raw(), ...)
  c(wire_varint(8 * field + 2), wire_varint(length(bytes)), bytes)
}

cntk_item <- function(type, payload) structure(c(wire_number(2, type), payload), class = "item")
cntk_size <- function(x) cntk_item(3, wire_number(5, x))
cntk_sizes <- function(x) wire_bytes(1, unlist(lapply(x, wire_varint)))
cntk_shape <- function(...) cntk_item(7, wire_bytes(9, cntk_sizes(c(...))))

cntk_axis <- function(index, name = "", ordered = FALSE) {
  axis <- c(wire_number(1, index), wire_bytes(2, charToRaw(name)), wire_number(3, ordered))
  cntk_item(8, wire_bytes(10, axis))
}

# An R array has CNTK's stored order.
cntk_array <- function(x) {
  floats <- wire_bytes(1, writeBin(as.double(x), raw(), size = 4, endian = "little"))
  shape <- wire_bytes(3, cntk_sizes(dim(x)))
  cntk_item(11, wire_bytes(13, wire_number(1, 1), shape, wire_bytes(4, floats)))
}

cntk_entries <- function(x) {
  entry <- function(key, value) {
    wire_bytes(2, wire_bytes(1, charToRaw(key)), wire_bytes(2, as_cntk_item(value)))
  }
  c(wire_number(1, 2), unlist(Map(entry, names(x), x), use.names = FALSE))
}

as_cntk_item <- function(x) {
  item <- switch(class(x)[[1]],
    item = x,
    logical = cntk_item(1, wire_number(3, x)),
    integer = cntk_item(2, wire_number(4, x)),
    numeric = cntk_item(5, c(as.raw(7 * 8 + 1), writeBin(x, raw(), endian = "little"))),
    character = cntk_item(6, wire_bytes(8, charToRaw(x))),
    list = if (is.null(names(x))) {
      items <- lapply(x, function(item) wire_bytes(1, as_cntk_item(item)))
      cntk_item(9, wire_bytes(11, unlist(items)))
    } else {
      cntk_item(10, wire_bytes(12, cntk_entries(x)))
    }
  )
  unclass(item)
}

# `axes` is 0, 1 for a batch, or 2 for a batch of sequences.
cntk_variable <- function(uid, kind, shape, axes = 0, sparse = FALSE, time = "time", name = "") {
  dynamic <- list(cntk_axis(2^31 - 1, time, TRUE), cntk_axis(2^31 - 1, "defaultBatchAxis"))
  list(
    type = "Variable", uid = uid, name = name, kind = cntk_size(kind), data_type = cntk_size(1),
    shape = cntk_shape(shape), dynamic_axis = utils::tail(dynamic, axes), is_sparse = sparse,
    needs_gradient = kind == 2
  )
}

cntk_input <- function(uid, shape, axes = 1, ...) cntk_variable(uid, 0, shape, axes, ...)
cntk_ahead <- function(uid, shape) cntk_variable(paste0(uid, "_Output_0"), 4, shape, axes = 2)
cntk_constant <- function(uid, x) c(cntk_variable(uid, 3, dim(x)), list(value = cntk_array(x)))

cntk_parameter <- function(uid, x, ...) {
  c(cntk_variable(uid, 2, dim(x), ...), list(value = cntk_array(x)))
}

cntk_op_numbers <- c(
  Negate = 0, Tanh = 2, Slice = 14, Dropout = 15, Pooling = 17, Plus = 19, ElementTimes = 21,
  Times = 31, Convolution = 33, SquaredError = 34, PastValue = 37, FutureValue = 38,
  ReduceElements = 39, Splice = 43, Combine = 44, OptimizedRNNStack = 49, Crop = 84, EyeLikeOp = 92,
  UnpackSequence = 72, Unknown = 200
)

# An input that starts with "." is that function's first output.
cntk_function <- function(uid, op, inputs, ..., name = uid) {
  inputs <- as.list(sub("^[.](.*)", "\\1_Output_0", inputs))
  common <- list(uid = uid, name = name, inputs = inputs)
  state <- rlang::set_names(list(...), rlang::names2(list(...)))
  if (op %in% names(cntk_op_numbers)) {
    number <- cntk_size(cntk_op_numbers[[op]])
    c(common, list(type = "PrimitiveFunction", op = number, attributes = state))
  } else {
    envelope <- list(op_name = op, module = "os", class = paste0(op, "Class"), state = state)
    c(common, list(type = "UserDefinedFunction", user_defined_state = envelope))
  }
}

# The last function is the root.
cntk_bytes <- function(...) {
  parts <- list(...)
  is_variable <- vapply(parts, `[[`, "", "type") == "Variable"
  cntk_entries(list(
    type = "CompositeFunction", root = parts[[length(parts)]]$uid, inputs = parts[is_variable],
    primitive_functions = parts[!is_variable]
  ))
}

cntk_model <- function(..., options = list()) do.call(read_model, c(list(cntk_bytes(...)), options))

# y[t] = x[t] + decay * y[t - offset], or y[t + offset], which is `start` outside the sequence.
running_sum_parts <- function(delay = "PastValue", offset = 1, decay = 0.5, start = 0) {
  list(
    cntk_input("x", 2, axes = 2), cntk_ahead("y", 2),
    cntk_constant("start", start), cntk_parameter("decay", decay),
    cntk_function("before", delay, c(".y", "start"), offset = cntk_size(offset)),
    cntk_function("kept", "ElementTimes", c(".before", "decay")),
    cntk_function("y", "Plus", c("x", ".kept"))
  )
}

cntk_fixture <- function(name, file = "model.cntk") test_path("fixtures", "cntk", name, file)

# What CNTK gave: a list of runs, each with `inputs`, `outputs` and perhaps `gradients`.
cntk_runs <- function(name) readRDS(cntk_fixture(name, "runs.rds"))
