# Times read_model() beside Keras's load_model(), each in a fresh process, and finds how far the
# process's memory grows. That is read from /proc, so this needs Linux.
#
# Usage: Rscript bench/keras-load.R PYTHON FOLDER [RUNS]
#
# PYTHON has Keras 3. The models are written into FOLDER if they are not there. Figures are medians.

arguments <- commandArgs(trailingOnly = TRUE)
python <- arguments[[1]]
folder <- arguments[[2]]
runs <- if (length(arguments) > 2) as.integer(arguments[[3]]) else 3
own_path <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
peer <- file.path(dirname(own_path), "keras_load.py")

# The processor's time includes that of the program that lists the HDF5 file.
load_in_thaw <- function(path) {
  bytes <- function(key) {
    1024 * as.double(gsub("\\D", "", grep(key, readLines("/proc/self/status"), value = TRUE)))
  }
  loadNamespace("thaw")
  before <- bytes("VmRSS")
  spent <- system.time(thaw::read_model(path), gcFirst = FALSE)
  cat(spent[["elapsed"]], sum(spent[-3]), (bytes("VmHWM") - before) / file.size(path))
}

medians_of <- function(command, ...) {
  run <- function(i) scan(text = system2(command, shQuote(c(...)), TRUE, FALSE), quiet = TRUE)
  apply(do.call(rbind, lapply(seq_len(runs), run)), 2, stats::median)
}

if (!dir.exists(folder)) stopifnot(system2(python, shQuote(c(peer, "make", folder))) == 0)
script <- tempfile(fileext = ".R")
writeLines(c("(", deparse(load_in_thaw), ")(commandArgs(TRUE))"), script)
rows <- lapply(dir(folder, full.names = TRUE), function(path) {
  thaw <- medians_of(file.path(R.home("bin"), "Rscript"), script, path)
  keras <- medians_of(python, peer, "time", path)
  data.frame(
    file = basename(path), MB = file.size(path) / 1e6, thaw_s = thaw[[1]], keras_s = keras[[1]],
    ratio = thaw[[1]] / keras[[1]], thaw_cpu_s = thaw[[2]], keras_cpu_s = keras[[2]],
    peak_over_file = thaw[[3]]
  )
})
print(do.call(rbind, rows), digits = 3, row.names = FALSE)
