example_path <- function(...) system.file("extdata", ..., package = "thaw", mustWork = TRUE)

iris_model <- function(...) read_model(example_path("iris.pb"), ...)
mtcars_model <- function(...) read_model(example_path("mtcars"), ...)
iris_matrix <- function() unname(as.matrix(iris[1:4]))

# What TensorFlow gave for each row of the data set.
tensorflow_answer <- function(name) {
  jsonlite::read_json(test_path("fixtures", "example-answers.json"), simplifyVector = TRUE)[[name]]
}

# A model from the lines of a text graph.
text_model <- function(..., options = list()) {
  bytes <- charToRaw(paste(c(..., "versions { producer: 100 }"), collapse = "\n"))
  do.call(read_model, c(list(bytes), options))
}

text_node <- function(name, op, inputs = character(), attrs = "") {
  inputs <- paste0("input: '", inputs, "'", collapse = " ", recycle0 = TRUE)
  paste0("node { name: '", name, "' op: '", op, "' ", inputs, " ", attrs, " }")
}

text_input <- function(name, shape, dtype = "DT_FLOAT") {
  dims <- paste0("dim { size: ", ifelse(is.na(shape), -1, shape), " }", recycle0 = TRUE)
  if (is.null(shape)) dims <- "unknown_rank: true"
  text_node(name, "Placeholder", attrs = paste(
    "attr { key: 'dtype' value { type:", dtype, "} }",
    "attr { key: 'shape' value { shape {", paste(dims, collapse = " "), "} } }"
  ))
}

integers_node <- function(name, values, dims = length(values)) {
  text_node(name, "Const", attrs = paste(
    "attr { key: 'dtype' value { type: DT_INT32 } }",
    "attr { key: 'value' value { tensor { dtype: DT_INT32 tensor_shape {",
    paste0("dim { size: ", dims, " }", collapse = " ", recycle0 = TRUE), "}",
    paste("int_val:", values, collapse = " "), "} } }"
  ))
}

text_constant <- function(name, value, inputs = character(), dtype = "DT_FLOAT") {
  field <- switch(dtype, DT_FLOAT = "float_val", DT_INT32 = "int_val")
  tensor <- paste0("dtype: ", dtype, " tensor_shape {} ", field, ": ", value)
  text_node(name, "Const", inputs, paste("attr { key: 'value' value { tensor {", tensor, "} } }"))
}

text_enter <- function(name, input) {
  text_node(name, "Enter", input, "attr { key: 'frame_name' value { s: 'loop' } }")
}

text_loop_variable <- function(name, initial, following) {
  part <- function(role) paste0(name, "/", role)
  c(
    text_enter(part("enter"), initial),
    text_node(part("merge"), "Merge", part(c("enter", "next"))),
    text_node(part("switch"), "Switch", c(part("merge"), "goes_on")),
    text_node(name, "Identity", part("switch:1")),
    text_node(part("next"), "NextIteration", following),
    text_node(part("exit"), "Exit", part("switch"))
  )
}
