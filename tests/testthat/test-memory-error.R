test_that("the memory error says what was asked for, and what helps", {
  model <- build_model(list(y = graph_op("Tile", graph_input("x", c(NA, 1)), c(1L, 1048576L))))
  withr::local_options(thaw.max_memory = 2^24)
  error <- expect_error(run_model(model, list(x = matrix(1, 100))), class = "thaw_limit_error")
  text <- gsub("\\s+", " ", conditionMessage(error))
  expect_match(text, "400.0 MiB for a float32 tensor of shape (100, 1048576)", fixed = TRUE)
  expect_match(text, "may use 16.0 MiB.*batch_size.*thaw.max_memory")
})
