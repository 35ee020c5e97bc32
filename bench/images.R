# Times read_images() beside TensorFlow's decoding and resizing in a tf.data pipeline, on as many
# threads. Each reads a set of files into one array of 224 by 224 pixels.
#
# Usage: Rscript bench/images.R PYTHON [THREADS]
#
# PYTHON has TensorFlow and Pillow. Figures are medians, in milliseconds for each file.

arguments <- commandArgs(trailingOnly = TRUE)
threads <- if (length(arguments) > 1) as.integer(arguments[[2]]) else 2
own_path <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
peer <- file.path(dirname(own_path), "images.py")
folder <- tempfile()
runs <- 5
options(thaw.threads = threads)

time_thaw <- function(case) {
  files <- list.files(file.path(folder, case), full.names = TRUE)
  run <- function() {
    spent <- system.time(thaw::read_images(files, c(224, 224)))
    c(thaw_ms = spent[["elapsed"]], thaw_cpu_ms = sum(spent[1:2]))
  }
  run()
  1000 * apply(replicate(runs, run()), 1, stats::median) / length(files)
}

lines <- system2(arguments[[1]], shQuote(c(peer, folder, threads, runs)), stdout = TRUE)
figures <- utils::read.csv(text = lines)
figures <- cbind(figures, t(vapply(figures$case, time_thaw, numeric(2))))
figures$speedup <- figures$tensorflow_ms / figures$thaw_ms
print(figures, digits = 3, row.names = FALSE)
