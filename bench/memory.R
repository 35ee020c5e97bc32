# The most memory that a process takes when it loads a 100 MB model 100 times, and when it predicts
# for more rows than could be run at once. It is read from /proc, so this needs Linux.
#
# Usage: Rscript bench/memory.R

side <- 5120 # A square of float32 with this side is 100 MiB.

write_models <- function(folder, side) {
  library(thaw)
  kernel <- get_variable(variable_store(), "kernel", shape = c(side, side))
  product <- graph_op("MatMul", graph_input("x", c(NA, side)), kernel)
  write_model(build_model(list(y = product)), file.path(folder, "saved_model"))

  text <- sprintf(side, strrep("A", 4 * side^2), fmt = "
    node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }
    node { name: 'kernel' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_FLOAT
      tensor_shape { dim { size: %1$d } dim { size: %1$d } } tensor_content: '%2$s' } } } }
    node { name: 'y' op: 'MatMul' input: 'x' input: 'kernel' }")
  write_model(read_model(charToRaw(text)), file.path(folder, "frozen.pb"))
}

load_often <- function(path, side) {
  for (i in 1:100) {
    model <- thaw::read_model(path)
    predict(model, matrix(1, 1, side))
  }
}

# At once, the hidden layer would take 4 GB.
predict_many <- function() {
  library(thaw)
  store <- variable_store()
  dense <- function(x, name, shape) graph_op("MatMul", x, get_variable(store, name, shape = shape))
  hidden <- tanh(dense(graph_input("x", c(NA, 4)), "hidden", c(4, 1000)))
  rows <- as.data.frame(matrix(stats::runif(4e6), ncol = 4))
  rows[1, 1] <- NA
  predict(build_model(list(y = dense(hidden, "last", c(1000, 1)))), rows)
}

report_peak <- function(title, work, ...) {
  kibibytes <- callr::r(args = list(work, ...), function(work, ...) {
    work(...)
    as.double(gsub("[^0-9]", "", grep("^VmHWM", readLines("/proc/self/status"), value = TRUE)))
  })
  cat(sprintf("%-28s %5.0f MB\n", title, kibibytes * 1024 / 1e6))
}

invisible(callr::r(write_models, list(tempdir(), side)))
report_peak("a SavedModel, 100 times", load_often, file.path(tempdir(), "saved_model"), side)
report_peak("a frozen graph, 100 times", load_often, file.path(tempdir(), "frozen.pb"), side)
report_peak("predict(), a million rows", predict_many)
