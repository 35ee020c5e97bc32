# Lints the files that are named, and fails if any has a lint.
suppressPackageStartupMessages({
  library(testthat)
  library(thaw)
})
invisible(source_test_helpers("tests/testthat", globalenv()))
for (part in c("table.R", "system.R", "pinned.R")) source(file.path("tools/libraries", part))

registered <- parseNamespaceFile(basename(getwd()), dirname(getwd()))$S3methods
methods <- paste(registered[, 1], registered[, 2], sep = ".")

# lintr knows neither the generics of other files nor the variables that cli's templates use.
is_mistaken <- function(lint, text) {
  name <- gsub("`", "", substr(lint$line, lint$ranges[[1]][1], lint$ranges[[1]][2]))
  switch(lint$linter,
    object_name_linter = name %in% methods,
    object_usage_linter = grepl("may not be used", lint$message, fixed = TRUE) &&
      any(grepl(paste0('"[^"]*[{][^}]*\\b\\Q', name, "\\E\\b"), text, perl = TRUE)),
    FALSE
  )
}

lint_file <- function(file) {
  lints <- lintr::lint(file)
  lints <- Filter(function(lint) !is_mistaken(lint, readLines(file)), lints)
  vapply(lints, function(lint) sprintf("%s:%d: %s", file, lint$line_number, lint$message), "")
}

cores <- if (.Platform$OS.type == "unix") parallel::detectCores() else 1
lints <- parallel::mclapply(commandArgs(trailingOnly = TRUE), lint_file, mc.cores = cores)
writeLines(as.character(unlist(lints)))

# R lets a later file replace an earlier one's function without a word.
code <- unlist(lapply(dir("R", full.names = TRUE), parse))
assignments <- Filter(function(x) rlang::is_call(x, "<-"), code)
defined <- vapply(assignments, function(x) deparse(x[[2]]), "")
repeated <- unique(defined[duplicated(defined)])
writeLines(sprintf("R/ defines `%s` twice.", repeated))

quit(status = as.integer(any(lengths(lints) > 0) || length(repeated) > 0))
