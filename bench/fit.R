# Times the installed thaw's fit() beside Keras 2's, from the same weights and on the same data.
# Each side runs one fit() of a network, and they take turns by epochs.
#
# Usage: Rscript bench/fit.R PYTHON THREADS [NAME ...]    (needs processx)
#
# PYTHON is the one that setup.sh installs. A step's time is from the median epoch after the first.
# The first includes Keras's tracing, and thaw's cloning, converting and planning.

here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[[1]]))
timing <- new.env()
source(file.path(here, "timing.R"), local = timing)

suppressPackageStartupMessages(library(thaw))
options(thaw.threads = timing$threads)
networks <- commandArgs(trailingOnly = TRUE)[-(1:2)]
if (length(networks) == 0) networks <- c("lstm", "mobilenet_v2", "transformer", "resnet50", "unet")
epochs <- 4
folder <- tempfile()

keras <- processx::process$new(
  commandArgs(trailingOnly = TRUE)[[1]],
  c("-B", file.path(here, "fit.py"), folder, timing$threads, epochs, networks),
  stdin = "|", stdout = "|", stderr = ""
)

keras_says <- function(...) {
  while (keras$is_incomplete_output()) {
    keras$poll_io(-1)
    line <- keras$read_output_lines(1)
    if (length(line) == 1) {
      return(stats::setNames(as.list(scan(text = line, quiet = TRUE)), c(...)))
    }
  }
  stop("fit.py has ended early.")
}

keras_epoch <- function() {
  keras$write_input("\n")
  data.frame(keras_says("seconds", "loss", "first_loss"))
}

now <- function() proc.time()[["elapsed"]]

first_rows <- function(x, count) array(x[slice.index(x, 1) <= count], c(count, dim(x)[-1]))

race <- function(name) {
  settings <- keras_says("batch_size", "rate")
  model <- read_model(file.path(folder, name, "model.keras"))
  x <- timing$read_npy(file.path(folder, name, "x.npy"))
  y <- timing$read_npy(file.path(folder, name, "y.npy"))
  losses_of_fit <- function(x, y, ...) {
    fit_history(fit(
      model, x, y, "sparse_categorical_crossentropy", "adam", ...,
      batch_size = settings$batch_size, shuffle = FALSE, from_logits = TRUE
    ))$loss
  }

  # fit() asks for the rate before each epoch, which is when Keras gets its turn.
  theirs <- keras_epoch()
  starts <- now()
  ends <- numeric()
  rate_after_turn <- function(epoch) {
    if (epoch > 1) {
      ends <<- c(ends, now())
      theirs <<- rbind(theirs, keras_epoch())
      starts <<- c(starts, now())
    }
    settings$rate
  }
  losses <- losses_of_fit(x, y, learning_rate = rate_after_turn, epochs = epochs)
  seconds <- c(ends, now()) - starts

  first_batch <- lapply(list(x, y), first_rows, settings$batch_size)
  first_loss <- do.call(losses_of_fit, first_batch)
  stopifnot(abs(first_loss / theirs$first_loss[[1]] - 1) < 1e-4)
  step_ms <- function(seconds) 1000 * stats::median(seconds[-1]) * settings$batch_size / nrow(x)
  data.frame(
    network = name, thaw_ms = step_ms(seconds), keras_ms = step_ms(theirs$seconds),
    ratio = step_ms(theirs$seconds) / step_ms(seconds),
    thaw_first_s = seconds[[1]], keras_first_s = theirs$seconds[[1]],
    thaw_last_loss = losses[[epochs]], keras_last_loss = theirs$loss[[epochs]]
  )
}

figures <- do.call(rbind, lapply(networks, race))
print(figures, digits = 3, row.names = FALSE, width = 120)
cat(sprintf("Geometric mean of the ratios: %.2f\n", exp(mean(log(figures$ratio)))))
