# The value of a graph value, given arrays for its inputs by name.
evaluate <- function(value, ...) run_model(build_model(list(result = value)), list(...))$result

expect_close <- function(object, expected) expect_equal(object, expected, tolerance = 1e-5)

# A Const node of a text graph. With `endian`, its elements are raw bytes in that order.
text_const <- function(name, value, dtype = "DT_FLOAT", endian = NULL) {
  dims <- paste0("dim { size: ", array_shape(value), " }", collapse = " ", recycle0 = TRUE)
  elements <- if (is.null(dim(value))) value else as.vector(aperm(value))
  field <- if (dtype == "DT_FLOAT") "float_val:" else "int_val:"
  content <- paste(field, elements, collapse = " ")
  if (!is.null(endian)) {
    bytes <- writeBin(as.double(elements), raw(), size = 4, endian = endian)
    content <- paste0("tensor_content: '", paste0("\\x", bytes, collapse = ""), "'")
  }
  tensor <- paste("dtype:", dtype, "tensor_shape {", dims, "}", content)
  text_node(name, "Const", attrs = paste("attr { key: 'value' value { tensor {", tensor, "} } }"))
}

text_attrs <- function(...) {
  values <- c(...)
  paste0("attr { key: '", names(values), "' value { ", values, " } }", collapse = " ")
}

text_variable <- function(name, op = "VariableV2") {
  text_node(name, op, attrs = text_attrs(dtype = "type: DT_FLOAT", shape = "shape {}"))
}

dense_kernel <- matrix(c(1, -2, 3, 0.5, 2, -1), 3, 2)
dense_bias <- c(10, 20)
dense_input <- matrix(c(1, 2, 3, 4, 5, 6), 2, 3)
dense_answer <- sweep(dense_input %*% dense_kernel, 2, dense_bias, "+")

# x -> product -> y, frozen as TensorFlow 1 does it. `...` are more nodes.
dense_model <- function(..., options = list(), endian = NULL) {
  text_model(
    text_input("x", c(NA, 3)),
    text_const("kernel", dense_kernel, endian = endian),
    text_node("kernel/read", "Identity", "kernel"),
    text_const("bias", dense_bias),
    text_node("product", "MatMul", c("x", "kernel/read")),
    text_node("y", "BiasAdd", c("product", "bias")),
    ...,
    options = options
  )
}

local_converter <- function(name, topology, layer, frame = parent.frame()) {
  register_converter(name, topology, layer)
  withr::defer(register_converter(name, NULL), envir = frame)
}

local_callback <- function(op, callback, frame = parent.frame()) {
  replaced <- register_udf_deserialize_callback(op, callback)
  withr::defer(register_udf_deserialize_callback(op, replaced), envir = frame)
}

# x -> y, through an op that thaw does not know.
custom_model <- function(callback = NULL, op = "Custom", attrs = "") {
  callbacks <- if (!is.null(callback)) stats::setNames(list(callback), op)
  nodes <- c(text_input("x", c(NA, 2)), text_node("y", op, "x", attrs))
  text_model(nodes, options = list(callbacks = callbacks))
}

round_trip <- function(x) unserialize(serialize(x, NULL))

# Runs `code` once first, as some memory is kept on first use.
expect_no_leak <- function(code) {
  code <- rlang::as_function(rlang::enquo(code))
  live_blocks <- function() {
    for (i in 1:2) gc()
    .Call(c_live_blocks)
  }
  code()
  before <- live_blocks()
  code()
  expect_equal(live_blocks(), before)
}

# What a Ctrl-C does to R code.
interrupt_r <- function(...) rlang::interrupt()

# y = x, put through `step` twice by a loop of TensorFlow 1. `step` makes "stepped" from "value".
frame_model <- function(step, ...) {
  enter <- function(name, input, is_constant = "false") {
    attrs <- text_attrs(frame_name = "s: 'loop'", is_constant = paste("b:", is_constant))
    text_node(name, "Enter", input, attrs)
  }
  carry <- function(name, first, following) {
    part <- function(suffix) paste0(name, "/", suffix)
    c(
      enter(part("enter"), first), text_node(part("merge"), "Merge", part(c("enter", "next"))),
      text_node(part("switch"), "Switch", c(part("merge"), "more")),
      text_node(name, "Identity", part("switch:1")),
      text_node(part("next"), "NextIteration", following)
    )
  }
  text_model(
    text_input("x", c(NA, 2)), text_const("zero", 0), text_const("one", 1), text_const("two", 2),
    text_const("kernel", matrix(c(1, 2, 3, 4), 2)), enter("weight", "kernel", "true"),
    enter("increment", "one", "true"), enter("limit", "two", "true"),
    carry("count", "zero", "counted"), carry("value", "x", "stepped"),
    text_node("less", "Less", c("count/merge", "limit")), text_node("more", "LoopCond", "less"),
    text_node("counted", "AddV2", c("count", "increment")), step,
    text_node("y", "Exit", "value/switch"),
    options = list(outputs = "y", ...)
  )
}
