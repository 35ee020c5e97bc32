# How the variable store scales: the time for 20,000 and 200,000 variables, and the memory that
# copying a checkpoint takes. Each figure comes from a new R process. Memory is read from /proc, so
# that part needs Linux.
#
# Usage: Rscript bench/store.R [CHECKPOINT]    (by default it writes one of 1 GiB)

time_store <- function(count) {
  library(thaw)
  seconds <- function(work) system.time(work, gcFirst = FALSE)[["elapsed"]]
  names <- sprintf("layer_%d/kernel", seq_len(count))
  prefix <- file.path(tempdir(), "model.ckpt")
  store <- variable_store()
  times <- c(
    create = seconds(for (name in names) get_variable(store, name, shape = c(2, 2))),
    find = seconds(for (name in names) get_variable(store, name, reuse = "reuse_only")),
    write = seconds(write_checkpoint(store, prefix))
  )
  c(times, all = sum(times))
}

write_large <- function(prefix) {
  library(thaw)
  store <- variable_store(initializer = init_uniform())
  for (i in 1:64) get_variable(store, paste0("kernel_", i), shape = c(2048, 2048))
  write_checkpoint(store, prefix)
}

measure_copy <- function(prefix) {
  peak_megabytes <- function() {
    line <- grep("^VmHWM", readLines("/proc/self/status"), value = TRUE)
    as.double(gsub("[^0-9]", "", line)) / 1024
  }
  before <- peak_megabytes()
  copy <- file.path(tempdir(), "copy")
  seconds <- system.time(thaw::write_checkpoint(thaw::variable_store(prefix), copy))[["elapsed"]]
  c(seconds = seconds, megabytes_above_r = peak_megabytes() - before)
}

times <- sapply(c("20,000" = 2e4, "200,000" = 2e5), function(n) callr::r(time_store, list(n)))
print(round(cbind(times, ratio = times[, 2] / times[, 1]), 2))

source <- commandArgs(trailingOnly = TRUE)
if (length(source) == 0) source <- callr::r(write_large, list(file.path(tempdir(), "large")))
print(round(callr::r(measure_copy, list(source)), 1))
