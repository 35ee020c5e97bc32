# Times the installed thaw, R arrays in and out. Each answer is checked before it is timed.
#
# Usage: Rscript thaw.R MODELS THREADS [NAME ...]

here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[[1]]))
timing <- new.env()
source(file.path(here, "timing.R"), local = timing)

suppressPackageStartupMessages(library(thaw))
options(thaw.threads = timing$threads)

time_model <- function(name) {
  model <- read_model(file.path(timing$root, name))
  for (batch in timing$batches(name)) {
    x <- timing$checked_input(model, name, batch)
    timing$report(paste0(name, "@", batch), "thaw", function() predict(model, x))
  }
}

time_checkpoint <- function(name) {
  path <- file.path(timing$root, name, "model.ckpt")
  timing$report(paste0(name, "@list"), "thaw", function() {
    reader <- checkpoint_reader(path)
    on.exit(close(reader))
    variable_shapes(reader)
  })
  timing$report(paste0(name, "@read"), "thaw", function() read_checkpoint(path))
}

timing$time_all(time_model, time_checkpoint)
