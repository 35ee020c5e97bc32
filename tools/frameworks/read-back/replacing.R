library(thaw)
setwd(commandArgs(trailingOnly = TRUE)[[1]])

# Copies the folder before each step of the write, and after the last: all that a kill could leave.
replace <- function(old, new, file = "") {
  model <- read_model(new)
  factor <- variable_collection(model_variables(model), "trainable")[[1]]
  assign_variable(factor, 2 * as.array(factor))
  dir.create(work <- tempfile())
  file.copy(old, work, recursive = TRUE)
  count <- 0
  keep <- function() {
    count <<- count + 1
    dir.create(state <- file.path("states", paste(old, new), 100 + count), recursive = TRUE)
    file.copy(dir(file.path(work, old), full.names = TRUE), state, recursive = TRUE)
  }
  suppressMessages(trace("take_step", as.call(list(keep)), where = write_model, print = FALSE))
  write_model(model, file.path(work, old, file))
  suppressMessages(untrace("take_step", where = write_model))
  invisible(keep())
}

replace("module", "module")
replace("other-module", "other-module")
replace("module", "other-module")
replace("two-tags", "module")
replace("module", "two-tags")
replace("meta", "meta", "m.meta")
replace("meta", "other-meta", "m.meta")
replace("v1", "other-meta", "m.meta")
replace("v1-shards", "other-meta", "m.meta")
replace("v1", "v1", "m.meta")
replace("v1-shards", "v1-shards", "m.meta")
