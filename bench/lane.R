# thaw's lane in race.py. It checks the model's answer, and then times predict() when it is asked:
# each line of input is a number of seconds, and each line of output a median in milliseconds.
#
# Usage: Rscript lane.R MODELS THREADS NAME BATCH

here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[[1]]))
timing <- new.env()
source(file.path(here, "timing.R"), local = timing)
options(thaw.threads = timing$threads)

name <- timing$chosen[[1]]
model <- thaw::read_model(file.path(timing$root, name))
x <- timing$checked_input(model, name, batch = timing$chosen[[2]])

clock <- function(calls) {
  start <- Sys.time()
  for (i in seq_len(calls)) predict(model, x)
  as.numeric(Sys.time() - start, units = "secs")
}
calls <- ceiling(1e-3 / min(replicate(3, clock(1)))) # Reading the clock must not show.

requests <- file("stdin", "r")
while (length(seconds <- as.numeric(readLines(requests, 1))) > 0) {
  times <- numeric()
  while (length(times) < 2 || sum(times) < seconds) times <- c(times, clock(calls))
  cat(1000 * stats::median(times) / calls, "\n")
  flush(stdout())
}
