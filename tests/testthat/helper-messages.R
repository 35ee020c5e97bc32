# Snapshots the class and the message of the condition that each expression signals. They are
# written out here, since testthat's own form changes with its version, and with rlang's.
expect_messages <- function(...) {
  testthat::skip_on_cran()
  frame <- parent.frame()
  testthat::local_reproducible_output()
  withr::local_options(cli.condition_width = Inf, `rlang:::disable_trace_capture` = TRUE)
  messages <- unlist(lapply(rlang::exprs(...), function(code) {
    condition <- tryCatch(eval(code, frame), thaw_error = identity, thaw_warning = identity)
    call <- shorten(gsub(" +", " ", deparse1(code)), 96)
    if (!inherits(condition, "condition")) stop("No condition from ", call)
    c(paste(">", call), describe_condition(condition), "")
  }))
  testthat::expect_snapshot(writeLines(messages))
}

describe_condition <- function(condition) {
  text <- without_local_details(rlang::cnd_message(condition, inherit = FALSE))
  parent <- if (!is.null(condition$parent)) describe_condition(condition$parent)
  c(paste0("<", class(condition)[[1]], "> ", text), parent)
}

# Leaves out paths, the system's own words, and the numbers that nodes get as they are made.
without_local_details <- function(text) {
  folders <- c(extdata = example_path(), fixtures = test_path("fixtures"), temp = tempdir())
  for (name in names(folders)) {
    for (path in c(normalizePath(folders[[name]], "/"), folders[[name]])) {
      text <- gsub(path, paste0("<", name, ">"), text, fixed = TRUE)
    }
  }
  text <- gsub("<temp>[/\\\\][a-z]+[0-9a-f]+", "<temp>", text)
  text <- gsub("cannot (create|open) .*", "<reason>", text)
  gsub("([A-Z][A-Za-z0-9]*)_[0-9]+`", "\\1_N`", text)
}

# A new folder with these files, which are text or raw vectors.
local_folder <- function(..., frame = parent.frame()) {
  folder <- withr::local_tempdir(.local_envir = frame)
  files <- list(...)
  for (name in names(files)) {
    bytes <- if (is.raw(files[[name]])) files[[name]] else charToRaw(files[[name]])
    write_bytes(bytes, file.path(folder, name))
  }
  folder
}
