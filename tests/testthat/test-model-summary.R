test_that("a summary has each layer's shape and parameters", {
  layers <- summary(mtcars_model())
  expect_s3_class(layers, "data.frame")
  expect_identical(layers$parameters[layers$layer %in% c("hidden", "mpg")], c(2 * 8 + 8, 8 + 1))
  expect_snapshot(summary(iris_model()))
})

test_that("a shared weight counts once, and one in a loop counts too", {
  weight <- get_variable(variable_store(), "weight", shape = c(2, 2))
  x <- graph_input("x", c(NA, 3, 2))
  last <- graph_scan(x, NULL, axis = 2, function(state, row) {
    list(output = graph_op("MatMul", graph_op("MatMul", row, weight), weight))
  })
  expect_identical(sum(summary(build_model(list(y = last$output)))$parameters), 4)

  cntk <- read_model(example_path("lstm.cntk"))
  sizes <- vapply(variable_shapes(model_variables(cntk)), prod, 0)
  expect_identical(sum(summary(cntk)$parameters), sum(sizes))
})

test_that("a Keras model is summarized by its layers", {
  model <- read_model(example_path("iris.keras"))
  layers <- summary(model)
  expect_identical(layers$layer, c(model_inputs(model)$name, "hidden", "species"))
  expect_identical(layers$shape[[3]], "(NA, 3)")
})

test_that("a loop has the shape of its result, and not of its counter", {
  total <- graph_scan(graph_input("x", c(NA, 3)), c(0, 0, 0), function(state, x) {
    list(state = state + x)
  })
  expect_identical(utils::tail(summary(build_model(list(y = total$state)))$shape, 1), "(3)")
})

test_that("a summary stops at an unknown operator, and says so", {
  model <- read_model(example_path("scaled-tanh"))
  expect_warning(layers <- summary(model), "ScaledTanh", class = "thaw_unsupported_warning")
  expect_identical(layers$layer, c("x", "matmul"))
})

test_that("the summary of a trainer's checkpoint leaves out its labels and losses", {
  model <- cntk_model(
    cntk_input("x", 2), cntk_input("label", 2), cntk_parameter("w", 2),
    cntk_function("y", "ElementTimes", c("x", "w")),
    cntk_function("loss", "SquaredError", c(".y", "label"))
  )
  expect_identical(summary(model)$layer, c("x", "y"))
})

test_that("a wide summary keeps each layer to one line", {
  withr::local_options(width = 50)
  lines <- utils::capture.output(summary(mtcars_model()))
  expect_length(lines, 8)
  expect_lte(max(nchar(lines)), 50)
})

test_that("names stay text in a knitted table", {
  skip_if_not_installed("knitr")
  model <- build_model(list(y = -graph_input("<b>|*x*\033", NA)))
  expect_snapshot(cat(knitr::knit_print(summary(model)[1, ])))
})

test_that("a long model is collapsed to few boxes, in order", {
  x <- graph_input("x", NA)
  for (block in 1:30) {
    for (part in 1:3) x <- graph_op("Tanh", x, .name = sprintf("block_%d_part%d/Tanh", block, part))
  }
  layers <- model_layers(build_model(list(y = x)))
  blocks <- collapse_layers(layers, 36)
  expect_identical(blocks$layer, c("x", paste0("block_", 1:30)))
  expect_identical(unlist(blocks$inputs), 1:30)
  expect_lte(length(collapse_layers(layers, 5)$layer), 5)
})

test_that("activations join the layer before them, if there is no other way", {
  x <- graph_input("x", c(NA, 2))
  for (i in 1:3) {
    x <- graph_op("MatMul", x, diag(2) + i, .name = sprintf("dense_%d/MatMul", i))
    x <- graph_op("Tanh", x, .name = sprintf("activation_%d/Tanh", i))
  }
  boxes <- collapse_layers(model_layers(build_model(list(y = x))), 4)
  expect_identical(boxes$layer, c("x", sprintf("dense_%d +1", 1:3)))
})

test_that("models and variables of any rank are drawn", {
  withr::local_pdf(NULL)
  expect_invisible(plot(mtcars_model()))
  store <- variable_store()
  for (shape in list(integer(), 3, c(1, 3), c(3, 3, 2, 4))) {
    expect_invisible(plot(get_variable(store, paste0("rank", length(shape)), shape = shape)))
  }
  words <- get_variable(store, "words", "string", initializer = letters)
  expect_error(plot(words), class = "thaw_dtype_error")
})
