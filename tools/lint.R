# Lints the files that are named, and fails if any has a lint.
suppressPackageStartupMessages({
  library(testthat)
  library(thaw)
})
cores <- if (.Platform$OS.type == "unix") parallel::detectCores() else 1
lints <- parallel::mclapply(commandArgs(trailingOnly = TRUE), lintr::lint, mc.cores = cores)
for (found in Filter(length, lints)) print(found)

# R lets a later file replace an earlier one's function without a word.
code <- unlist(lapply(dir("R", full.names = TRUE), parse))
assignments <- Filter(function(x) rlang::is_call(x, "<-"), code)
defined <- vapply(assignments, function(x) deparse(x[[2]]), "")
repeated <- unique(defined[duplicated(defined)])
writeLines(sprintf("R/ defines `%s` twice.", repeated))

quit(status = as.integer(any(lengths(lints) > 0) || length(repeated) > 0))
