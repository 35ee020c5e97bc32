# The float32 values are TensorFlow 2.19's on x86-64, with oneDNN and without.
test_that("MaxPool passes over NaN, and gives at least the lowest finite number", {
  windows <- rbind(c(NaN, 1, 2, 3), c(1, 2, 3, NaN), NaN, -Inf, c(1, Inf, NaN, 2))
  lowest <- c(float32 = -(2 - 2^-23) * 2^127, float64 = -.Machine$double.xmax)
  for (dtype in names(lowest)) {
    x <- graph_input("x", c(NA, 2, 2, 1), dtype)
    y <- graph_op("MaxPool", x, ksize = c(1, 2, 2, 1), strides = rep(1, 4), padding = "VALID")
    pooled <- run_model(build_model(list(y = y)), list(x = array(windows, c(5, 2, 2, 1))))$y
    expect_identical(c(pooled), c(3, 3, lowest[[dtype]], lowest[[dtype]], Inf))
  }
})
