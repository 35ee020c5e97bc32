# Shared by the R benchmarks. Each prints `case,peer,milliseconds` (medians).

arguments <- commandArgs(trailingOnly = TRUE)
root <- arguments[[1]]
threads <- as.integer(arguments[[2]])
chosen <- if (length(arguments) > 2) arguments[-(1:2)] else dir(root)

report <- function(case, peer, work, seconds = 1.5) {
  clock <- function(calls) {
    start <- Sys.time()
    for (i in seq_len(calls)) work()
    as.numeric(Sys.time() - start, units = "secs")
  }
  work()
  calls <- ceiling(1e-3 / clock(1)) # Reading the clock must not show in a short call.
  times <- numeric()
  while (length(times) < 5 || sum(times) < seconds) times <- c(times, clock(calls))
  cat(sprintf("%s,%s,%.4f\n", case, peer, 1000 * stats::median(times) / calls))
}

batches <- function(name) gsub("[^0-9]", "", dir(file.path(root, name), "^x[0-9]+[.]npy$"))
array_file <- function(name, side, batch) file.path(root, name, paste0(side, batch, ".npy"))

# Only what the Python benchmarks write: version 1, row-major, and float32 or int32.
read_npy <- function(path) {
  file <- file(path, "rb")
  on.exit(close(file))
  readBin(file, "raw", 8)
  header <- readChar(file, readBin(file, "integer", size = 2, endian = "little"))
  shape <- scan(text = sub(".*[(](.*[0-9]),?[)].*", "\\1", header), sep = ",", quiet = TRUE)
  type <- if (grepl("<i4", header, fixed = TRUE)) "integer" else "double"
  aperm(array(readBin(file, type, prod(shape), size = 4, endian = "little"), rev(shape)))
}

# A case's input, once thaw's model has given TensorFlow's answer for it.
checked_input <- function(model, name, batch) {
  x <- read_npy(array_file(name, "x", batch))
  wanted <- read_npy(array_file(name, "y", batch))
  stopifnot(abs(predict(model, x) - wanted) <= 1e-3 + 1e-2 * abs(wanted))
  x
}

time_all <- function(time_model, time_checkpoint) {
  for (name in chosen) {
    is_model <- file.exists(file.path(root, name, "saved_model.pb"))
    if (is_model) time_model(name) else time_checkpoint(name)
  }
}
