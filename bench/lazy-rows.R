# Trains for one shuffled epoch on some rows of a file, and on ten times as many, each in a process
# whose memory is capped below the file's size. It needs Linux, and 820 MB in the temporary folder.
#
# Usage: Rscript bench/lazy-rows.R

cap_bytes <- 500e6
count <- 2e5
width <- 1024

# Rows of float32, whose class is the sign of their first value.
write_rows <- function(path) {
  set.seed(1)
  file <- file(path, "wb")
  on.exit(close(file))
  noise <- matrix(stats::rnorm(width * 1000), width)[-1, ]
  unlist(lapply(seq_len(count / 1000), function(part) {
    signal <- stats::rnorm(1000)
    writeBin(as.vector(rbind(signal, noise)), file, size = 4)
    as.integer(signal > 0)
  }))
}

train <- function(path, classes, width, is_lazy, cap_bytes) {
  system2("prlimit", c("--pid", Sys.getpid(), sprintf("--as=%.0f", cap_bytes)))
  library(thaw)
  set.seed(1)
  file <- file(path, "rb")
  read <- function(rows) {
    t(vapply(rows, FUN.VALUE = double(width), function(row) {
      seek(file, (row - 1) * width * 4)
      readBin(file, "double", width, size = 4)
    }))
  }
  y <- graph_input("x", c(NA, width)) |>
    add_layer("Dense", units = 64, activation = "relu") |>
    add_layer("Dense", units = 1, activation = "sigmoid")
  model <- build_model(list(y = y))
  # The first fit loads packages, and is not timed.
  fit(model, read(1:2), classes[1:2], "binary_crossentropy")
  time <- system.time({
    x <- if (is_lazy) lazy_rows(length(classes), read) else read(seq_along(classes))
    tuned <- fit(model, x, classes, "binary_crossentropy")
  })
  peak <- grep("^VmHWM", readLines("/proc/self/status"), value = TRUE)
  megabytes <- as.double(gsub("[^0-9]", "", peak)) * 1024 / 1e6
  sprintf("%6.2f s %5.0f MB   loss %.7f", time[["elapsed"]], megabytes, fit_history(tuned)$loss)
}

path <- tempfile()
classes <- write_rows(path)
cat(sprintf("A file of %.0f MB, and a cap of %.0f MB\n", file.size(path) / 1e6, cap_bytes / 1e6))

report <- function(rows, is_lazy) {
  result <- tryCatch(
    callr::r(
      train, list(path, classes[seq_len(rows)], width, is_lazy, cap_bytes),
      env = c(callr::rcmd_safe_env(), OPENBLAS_NUM_THREADS = "1") # Each thread reserves memory.
    ),
    error = function(error) conditionMessage(error$parent)
  )
  cat(sprintf("%-9s %6.0f rows: %s\n", if (is_lazy) "lazy" else "in memory", rows, result))
}

report(count / 10, is_lazy = TRUE)
report(count, is_lazy = TRUE)
report(count, is_lazy = FALSE) # This shows that the cap holds.
