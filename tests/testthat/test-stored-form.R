cases_without_files <- function() travelling_cases(withr::local_tempdir())

local_child_libraries <- function(..., frame = parent.frame()) {
  libraries <- paste(c(..., .libPaths()), collapse = .Platform$path.sep)
  withr::local_envvar(R_LIBS = libraries, R_TESTS = "", .local_envir = frame)
}

# The table in one of the models counts its runs, so the original runs only after its copy is made.
test_that("models survive every version of serialize(), more than once", {
  cases <- cases_without_files()
  lapply(cases, predict_case)
  copies <- list(
    unserialize(serialize(cases, NULL, version = 2)),
    unserialize(serialize(cases, NULL, ascii = TRUE)),
    round_trip(round_trip(cases))
  )
  expected <- lapply(cases, predict_case)
  for (copy in copies) expect_identical(lapply(copy, predict_case), expected)
  expect_close(expected$converted, 2 * dense_input %*% dense_kernel)
})

test_that("what was saved together stays shared, and apart from the original", {
  cases <- cases_without_files()
  store <- model_variables(cases$frozen$model)
  before <- predict_case(cases$built)
  copy <- round_trip(list(
    cases = cases, store = store, bias = get_variable(store, "logits/bias"),
    context = model_context(cases$frozen$model)
  ))
  assign_variable(copy$bias, c(100, 0, 0))
  expect_equal(c(get_tensor(copy$store, "logits/bias")), c(100, 0, 0))
  expect_identical(copy$context[["logits/bias"]]$weight, copy$bias)
  expect_close(predict_case(copy$cases$frozen)[, 1], c(1, 1, 1))
  expect_close(predict_case(copy$cases$built)[, 1], c(1, 1, 1))
  expect_identical(predict_case(cases$built), before)
})

test_that("socket workers run models with nothing loaded or registered", {
  skip_on_cran()
  local_child_libraries()
  cases <- cases_without_files()
  cluster <- parallel::makePSOCKcluster(1, master = "127.0.0.1")
  withr::defer(parallel::stopCluster(cluster))
  weightless <- parallel::clusterCall(cluster, predict_case, cases$weightless)[[1]]
  expect_identical(weightless, predict_case(cases$weightless))
  results <- parallel::parLapply(cluster, cases, predict_case)
  expect_identical(results, lapply(cases, predict_case))
})

test_that("models come back from knitr's cache", {
  skip_if_not_installed("knitr")
  folder <- withr::local_tempdir()
  document <- c(
    sprintf("```{r, cache = TRUE, cache.path = '%s/'}", normalizePath(folder, "/")),
    "cases <- make()", "store <- thaw::model_variables(cases$frozen$model)", "```"
  )
  knit <- function(make) {
    results <- list2env(list(make = make), parent = globalenv())
    knitr::knit(text = document, envir = results, quiet = TRUE)
    results
  }
  first <- knit(cases_without_files)
  second <- knit(function() stop("The cache was not used."))
  expect_identical(lapply(second$cases, predict_case), lapply(first$cases, predict_case))
  expect_identical(second$store, model_variables(second$cases$frozen$model))
})

test_that("a package holds models at top level, in sysdata.rda and from .onLoad()", {
  skip_on_cran()
  skip_if_not_installed("callr")
  library <- withr::local_tempdir()
  source <- withr::local_tempdir()
  local_child_libraries(library)
  file.copy(test_path("fixtures", "thawholder"), source, recursive = TRUE, copy.mode = FALSE)
  sysdata <- cases_without_files()
  save(sysdata, file = file.path(source, "thawholder", "R", "sysdata.rda"), version = 2)
  utils::install.packages(
    file.path(source, "thawholder"), library,
    repos = NULL, type = "source", quiet = TRUE, INSTALL_opts = c("--no-test-load", "--no-docs")
  )
  use_package <- function(x, predict_case) {
    held <- getExportedValue("thawholder", "held")()
    before <- lapply(held[c("first", "second", "on_load")], predict, x)
    thaw::assign_variable(held$bias, c(0, 0, 100))
    after <- predict(held$second, x)
    list(before = before, after = after, sysdata = lapply(held$sysdata, predict_case))
  }
  x <- iris_matrix()[1:2, ]
  found <- callr::r(use_package, list(x, predict_case), libpath = c(library, .libPaths()))
  for (before in found$before) expect_identical(before, predict(iris_model(), x))
  expect_close(found$after[, 3], c(1, 1))
  expect_identical(found$sysdata, lapply(sysdata, predict_case))
})

test_that("a newer stored form is refused", {
  newer <- function(x) {
    assign("stored_form", stored_form_version + 1L, envir = x)
    round_trip(x)
  }
  expect_refusal <- function(code) expect_error(code, "newer", class = "thaw_unsupported_error")
  model <- newer(iris_model())
  expect_refusal(predict(model, iris_matrix()))
  expect_refusal(print(model))
  expect_refusal(model_inputs(model))
  expect_refusal(get_variable(newer(variable_store()), "weight", shape = 1))
  expect_refusal(put_tensor(newer(import_context()), "weight", 1))
})

test_that("what a saved model had remembered is not trusted", {
  model <- iris_model()
  expected <- predict(model, iris_matrix())
  expect_gt(length(model$memo), 0)
  for (key in names(model$memo)) assign(key, "from another version", envir = model$memo)
  expect_identical(predict(round_trip(model), iris_matrix()), expected)
})

test_that("models that were saved in each version's form give the answers that they gave then", {
  released <- list.files(test_path("fixtures", "stored-form"), "^version-", full.names = TRUE)
  expect_gte(length(released), stored_form_version - 1)
  for (file in released) {
    saved <- readRDS(file)
    expect_close(lapply(saved$cases, predict_case), saved$answers)
    for (case in saved$cases) expect_output(print(case$model), "thaw_model")
    context <- model_context(saved$cases$converted$model)
    expect_identical(context[["kernel"]]$transpose, list(c(1, 2)))
  }
})
