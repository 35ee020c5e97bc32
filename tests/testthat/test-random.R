type_attr <- function(key, type) paste0("attr { key: '", key, "' value { type: ", type, " } }")

# Two nodes, `a` and `b`, that each draw `count` numbers.
drawing_model <- function(op, count) {
  sizes <- paste(
    type_attr("dtype", "DT_INT32"),
    "attr { key: 'value' value { tensor { dtype: DT_INT32 tensor_shape { dim { size: 1 } }",
    "int_val:", count, "} } }"
  )
  attrs <- paste(type_attr("dtype", "DT_FLOAT"), "attr { key: 'seed' value { i: 5 } }")
  text_model(
    text_node("sizes", "Const", attrs = sizes),
    text_node("a", op, "sizes", attrs),
    text_node("b", op, "sizes", attrs)
  )
}

test_that("random operators follow set.seed(), and differ by node and by run", {
  model <- drawing_model("RandomUniform", 5)
  first <- withr::with_seed(1, list(run_model(model), run_model(model)))
  expect_identical(withr::with_seed(1, list(run_model(model), run_model(model))), first)
  expect_length(unique(unlist(first)), 20)
})

test_that("draws have their distributions, on any number of threads", {
  tail <- stats::pnorm(-2)
  distributions <- list(
    RandomUniform = stats::punif,
    RandomStandardNormal = stats::pnorm,
    TruncatedNormal = function(x) (stats::pnorm(x) - tail) / (1 - 2 * tail)
  )
  for (op in names(distributions)) {
    model <- drawing_model(op, 50000)
    draw <- function(threads) {
      withr::with_options(list(thaw.threads = threads), withr::with_seed(1, run_model(model)$a))
    }
    x <- draw(1)
    expect_identical(draw(2), x)
    expect_lt(max(abs(distributions[[op]](sort(x)) - stats::ppoints(x))), 0.01)
  }
})

test_that("RandomShuffle permutes rows", {
  model <- text_model(text_input("x", c(NA, 2)), text_node("y", "RandomShuffle", "x"))
  x <- matrix(as.double(1:40), 20)
  y <- withr::with_seed(1, run_model(model, list(x = x))$y)
  expect_false(identical(y, x))
  expect_identical(y[order(y[, 1]), ], x)
})

test_that("Multinomial draws classes in proportion", {
  model <- text_model(
    text_input("logits", c(NA, 3)),
    text_input("count", integer(), "DT_INT32"),
    text_node("y", "Multinomial", c("logits", "count"))
  )
  chances <- rbind(c(0.2, 0, 0.8), c(0.5, 0.3, 0.2))
  y <- withr::with_seed(1, run_model(model, list(logits = log(chances), count = 10000L))$y)
  expect_lt(max(abs(t(apply(y + 1, 1, tabulate, 3)) / 10000 - chances)), 0.02)
  expect_false(any(y[1, ] == 1))
})

test_that("gamma and Poisson draws have the distributions of their parameters", {
  draw <- function(op, parameters) {
    model <- text_model(
      text_input("sizes", 1, "DT_INT32"), text_input("x", NA), text_node("y", op, c("sizes", "x"))
    )
    withr::with_seed(1, run_model(model, list(sizes = 10000L, x = parameters))$y)
  }
  parameters <- c(0.3, 1, 12, 5000)
  gammas <- draw("RandomGamma", parameters)
  counts <- draw("RandomPoissonV2", parameters)
  for (i in seq_along(parameters)) {
    x <- gammas[, i]
    expect_lt(max(abs(stats::ecdf(x)(x) - stats::pgamma(x, parameters[[i]]))), 0.02)
    x <- counts[, i]
    expect_lt(max(abs(stats::ecdf(x)(x) - stats::ppois(x, parameters[[i]]))), 0.02)
  }
  expect_true(all(draw("RandomPoisson", 0) == 0))
  expect_true(all(is.finite(draw("RandomGamma", 1e38))))
})
