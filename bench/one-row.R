#!/usr/bin/env Rscript
# What one row costs through predict() and run_model(), in each form that it can be given. The
# models are tiny, so this is the cost of the call itself. Only the LSTM has much work of its own.
#
# Usage, from the project's root: Rscript bench/one-row.R
# Prints `form,microseconds,ratio`: medians, and their ratio to that of a bare matrix.

library(thaw)

example_model <- function(name, ...) read_model(system.file("extdata", name, package = "thaw"), ...)
flowers <- example_model("iris.pb")
named <- example_model("iris.pb", features = names(iris)[1:4], classes = levels(iris$Species))
cars <- example_model("mtcars")
lstm <- example_model("lstm.cntk")
dense <- read_model("tests/testthat/fixtures/cntk/checkpoint-adam/model.cntk")

row <- matrix(c(5.1, 3.5, 1.4, 0.2), 1)
labelled_row <- as.matrix(iris[1, 4:1])
frame <- iris[1, ]
record <- as.list(frame)
car <- mtcars[1, ]
car_list <- list(wt = 2.5, hp = 100)
feeds <- stats::setNames(list(row), model_inputs(flowers)$name)
sample <- matrix(0.5, 1, model_inputs(dense)$shape[[1]][[2]])
step <- matrix(0.5, 1, 3)
sequence <- list(step)

forms <- list(
  "bare matrix" = function() predict(flowers, row),
  "one more argument" = function() predict(flowers, row, verbose = FALSE),
  "type class" = function() predict(named, row, type = "class"),
  "type prob" = function() predict(named, row, type = "prob"),
  "named matrix" = function() predict(named, labelled_row),
  "data frame" = function() predict(named, frame),
  "data frame to class" = function() predict(named, frame, type = "class"),
  "record" = function() predict(named, record),
  "two inputs as a list" = function() predict(cars, car_list),
  "two inputs as a data frame" = function() predict(cars, car),
  "CNTK matrix" = function() predict(dense, sample),
  "CNTK LSTM on a matrix" = function() predict(lstm, step),
  "CNTK LSTM on a sequence" = function() predict(lstm, sequence),
  "run_model" = function() run_model(flowers, feeds)
)

clock <- function(work, calls = 2000) {
  work()
  start <- Sys.time()
  for (i in seq_len(calls)) work()
  1e6 * as.numeric(Sys.time() - start, units = "secs") / calls
}

# The forms take turns, so that a busy moment does not fall on one of them.
times <- apply(replicate(15, vapply(forms, clock, 0)), 1, stats::median)
cat(sprintf("%s,%.1f,%.2f\n", names(forms), times, times / times[[1]]), sep = "")
