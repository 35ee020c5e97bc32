# Runs the R code in the README.md, man/ and vignettes/ of this folder, and fails on any error or
# warning that the code does not expect. tools/test-upgrade calls it.
library(thaw)
options(warn = 2)
grDevices::pdf(NULL)

run_script <- function(path) source(path, local = new.env(parent = globalenv()), print.eval = TRUE)

run_readme <- function(path) {
  text <- paste(readLines(path), collapse = "\n")
  blocks <- regmatches(text, gregexpr("(?s)```r\n\\K.*?(?=```)", text, perl = TRUE))[[1]]
  stopifnot(length(blocks) > 0)
  script <- tempfile()
  writeLines(blocks, script)
  run_script(script)
}

run_examples <- function(path) {
  script <- tempfile()
  tools::Rd2ex(path, script)
  if (file.exists(script)) run_script(script)
}

run_vignette <- function(path) {
  # knitr would otherwise put errors and warnings in its output, and go on.
  knitr::opts_chunk$set(error = FALSE, warning = NA, dev = "pdf")
  knitr::knit(path, tempfile(), quiet = TRUE, envir = new.env(parent = globalenv()))
}

passes <- function(path, run) {
  outcome <- tryCatch(utils::capture.output(run(path)), error = identity)
  if (inherits(outcome, "error")) message(path, ": ", conditionMessage(outcome))
  !inherits(outcome, "error")
}

passed <- c(
  passes("README.md", run_readme),
  vapply(dir("man", "[.]Rd$", full.names = TRUE), passes, NA, run_examples),
  vapply(dir("vignettes", "[.]Rmd$", full.names = TRUE), passes, NA, run_vignette)
)
cat(sum(passed), "of", length(passed), "documents of the last release run.\n")
quit(status = as.integer(!all(passed)))
