# Measures what a round of spark_fit() costs on two executors: in itself, for each weight, and for
# each value of the rows. Beside them, fit() on one thread.
#
# Usage: tools/test-spark bench/spark.R

suppressPackageStartupMessages(library(thaw))
options(thaw.threads = 1)
helpers <- new.env()
source("tools/spark-tests/helper-spark.R", local = helpers)
spark <- helpers$start_spark()

width <- 32
rows <- 60000

network <- function(...) {
  add_dense <- function(x, units) add_layer(x, "Dense", units = units, activation = "tanh")
  build_model(list(y = Reduce(add_dense, c(..., 1), graph_input("x", c(NA, width)))))
}

random_rows <- function(count) {
  values <- toString(sprintf("rand(%d)", seq_len(width)))
  sql <- sprintf("SELECT array(%s) AS x, rand(0) AS y FROM range(0, %d, 1, 2)", values, count)
  helpers$spark_query(spark, sql)
}

# The second round's time, since the first has Java warm up and has no optimizer's state to send.
round_seconds <- function(model, count) {
  ends <- NULL
  note_end <- function(...) ends <<- c(ends, proc.time()[["elapsed"]])
  spark_fit(model, random_rows(count), "y", epochs = 2, workers = 2, on_epoch = note_end)
  diff(ends)
}

report <- function(what, value, unit) cat(sprintf("%s: %.3g %s\n", what, value, unit))

small <- network(256, 128, 64)
x <- matrix(stats::runif(rows * width), rows)
row_seconds <- function(size) {
  system.time(fit(small, x, x[, 1], batch_size = size))[["elapsed"]] / rows
}
report("fit(), a row at batch 32", 1e6 * row_seconds(32), "us")
step <- row_seconds(16)

fixed <- round_seconds(small, 32)
report("A round", fixed, "s")
reading <- (round_seconds(small, rows) - fixed) / (rows / 2) - step
report("A value of a worker's rows", 1e6 * reading / (width + 1), "us")
weights <- (width + 1) * 2000 + 2001 * 2000 + 2001
moving <- round_seconds(network(2000, 2000), 32) - fixed
report("A weight under Adam, for each worker", 1e6 * moving / weights / 2, "us")
sparklyr::spark_disconnect(spark)
