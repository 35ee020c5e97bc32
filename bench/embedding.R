# The time of one training step, for embeddings of several sizes and the same batches. Every row has
# been looked up before, so that all have moments for the optimizer to move.
#
# Usage: Rscript bench/embedding.R THREADS [OPTIMIZER ...]

arguments <- commandArgs(trailingOnly = TRUE)
optimizers <- if (length(arguments) > 1) arguments[-1] else c("adam", "rmsprop", "adagrad", "sgd")
library(thaw)
options(thaw.threads = as.integer(arguments[[1]]))
set.seed(1)

sizes <- c(1e4, 1e5, 1e6)
tokens <- 20
steps <- 32

step_milliseconds <- function(size, optimizer) {
  y <- graph_input("tokens", c(NA, tokens), "int32") |>
    add_layer("Embedding", input_dim = size, output_dim = 32) |>
    add_layer("GlobalAveragePooling1D") |>
    add_layer("Dense", units = 1)
  train <- function(model, x, ...) fit(model, x, stats::runif(nrow(x)), ..., verbose = FALSE)
  all_rows <- matrix(seq_len(size) - 1L, ncol = tokens)
  model <- train(build_model(list(y = y)), all_rows, optimizer = optimizer, batch_size = size / 100)

  # The rate is asked for as each epoch starts. The first also plans the step, so is left out.
  starts <- numeric()
  rate <- function(epoch) {
    starts[[epoch]] <<- as.numeric(Sys.time())
    0.001
  }
  x <- matrix(sample.int(size, 32 * steps * tokens, replace = TRUE) - 1L, ncol = tokens)
  train(model, x, learning_rate = rate, epochs = 5)
  1000 * stats::median(diff(starts)[-1]) / steps
}

cat(sprintf("%-10s", "rows"), sprintf("%9.0f", sizes), "\n")
for (optimizer in optimizers) {
  times <- vapply(sizes, step_milliseconds, 0, optimizer)
  cat(sprintf("%-10s", optimizer), sprintf("%9.3f", times), "ms\n")
}
