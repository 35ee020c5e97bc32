#' Score a Spark data frame
#'
#' Adds a model's predictions to a Spark data frame, without bringing its rows to this session. The
#' model is sent once to each executor, and each partition goes through
#' [predict()][predict.thaw_model()] in batches.
#'
#' A model whose rows depend on each other, or that has state, sees each partition on its own.
#'
#' The first rows are scored here before anything is sent, so a column that is missing or does not
#' fit is an ordinary error.
#'
#' The executors need R, and the system libraries that thaw was built with. sparklyr sends them your
#' R packages, unless you say `packages = FALSE` because they have thaw already. The driver must be
#' on this machine, as it is in client mode.
#'
#' sparklyr holds a whole partition in R, so repartition a frame whose partitions are large. Every
#' column makes that trip, on which a 64-bit integer becomes a double: cast one that is past 2^53 to
#' a string first. Unless the arrow package is attached, sparklyr converts one row at a time, which
#' takes far longer than a small model does.
#'
#' @param model A model, as from [read_model()].
#' @param data A Spark data frame from sparklyr, of class `tbl_spark`.
#' @param columns A character vector of the columns that the model gets, or `NULL` for all.
#' @inheritParams augment.thaw_model
#' @param ... Passed to `sparklyr::spark_apply()`.
#' @returns A Spark data frame with the columns of `data`, and then those that
#'   [augment()][augment.thaw_model()] adds, under names that SQL takes: `pred`, or `pred_1`,
#'   `pred_2`...; for a classifier `pred_class`, which is a string, and `pred_<class>`.
#' @examples
#' \dontrun{
#' spark <- sparklyr::spark_connect("local")
#' model <- read_model(system.file("extdata", "mtcars", package = "thaw"))
#' spark_predict(model, sparklyr::copy_to(spark, mtcars))
#' }
#' @export
spark_predict <- function(model, data, columns = NULL, type = "response", outputs = NULL,
                          batch_size = NULL, ...) {
  check_model(model)
  check_class(data, "tbl_spark", "a Spark data frame")
  check_labels(columns)
  rlang::check_installed("sparklyr")
  settings <- list(columns = columns, type = type, outputs = outputs, batch_size = batch_size)
  # Save the model first, since the trial run would change the state of a stateful one.
  file <- tempfile("thaw-model-", fileext = ".rds")
  saveRDS(model, file, compress = FALSE)
  trial <- score_partition(sparklyr::collect(utils::head(data)), c(settings, file = file))

  # Spark may compute a partition again at any time, so the file stays until R exits.
  context <- sparklyr::spark_context(sparklyr::spark_connection(data))
  sparklyr::invoke(context, "addFile", file)
  types <- lapply(trial, function(column) class(column)[[1]])
  sparklyr::spark_apply(data, score_partition, types, context = c(settings, file = file), ...)
}

# Spark puts the files that were sent in an executor's working folder. The driver has only the
# original.
score_partition <- function(rows, task) {
  sent <- basename(task$file)
  model <- readRDS(if (file.exists(sent)) sent else task$file)
  check_has_columns(rows, task$columns)
  given <- rows[task$columns %||% names(rows)]
  scored <- augment(
    model, given,
    type = task$type, outputs = task$outputs, batch_size = task$batch_size, verbose = FALSE
  )
  added <- spark_columns(as.list(scored)[-seq_along(given)])
  taken <- intersect(tolower(names(added)), tolower(names(rows)))
  if (length(taken) > 0) {
    problem <- "{.arg data} already has a column {.code {taken[[1]]}}. Rename it first."
    abort_thaw("argument", problem, arg = "data")
  }
  list2DF(c(as.list(rows), added))
}

# Spark's SQL reads a dot or a slash in a name as syntax.
spark_columns <- function(columns) {
  if (any(vapply(columns, is.list, NA))) {
    problem <- "Each output must have a value or a vector for each row."
    abort_thaw("shape", c(problem, i = "Choose such outputs with {.arg outputs}."))
  }
  names <- gsub("[^A-Za-z0-9]+", "_", sub("^[.]", "", names(columns)), useBytes = TRUE)
  columns <- lapply(columns, as.vector)
  stats::setNames(columns, make.unique(names, sep = "_"))
}
