# Lints the files that are named, and fails if any has a lint.
suppressPackageStartupMessages({
  library(testthat)
  library(thaw)
})
cores <- if (.Platform$OS.type == "unix") parallel::detectCores() else 1
lints <- parallel::mclapply(commandArgs(trailingOnly = TRUE), lintr::lint, mc.cores = cores)
for (found in Filter(length, lints)) print(found)
quit(status = as.integer(any(lengths(lints) > 0)))
