# Times a whole call of the installed thaw's fit() for one epoch, on the files that fit.py leaves.
# The first epoch's loss is checked against Keras's before it is timed.
#
# Usage: Rscript fit.R FOLDER THREADS [NAME ...]

here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[[1]]))
timing <- new.env()
source(file.path(here, "timing.R"), local = timing)

suppressPackageStartupMessages(library(thaw))
options(thaw.threads = timing$threads)

for (name in timing$chosen) {
  model <- read_model(file.path(timing$root, name))
  x <- timing$read_npy(timing$array_file(name, "x", ""))
  y <- timing$read_npy(timing$array_file(name, "y", ""))
  path <- file.path(timing$root, name, "loss.txt")
  keras <- utils::read.table(path, col.names = c("name", "loss"))
  first <- fit_history(fit(model, x, y, keras$name, shuffle = FALSE))$loss
  stopifnot(abs(first - keras$loss) <= 1e-3 * keras$loss)
  timing$report(paste0(name, "@fit"), "thaw", function() fit(model, x, y, keras$name))
}
