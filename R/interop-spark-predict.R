#' Score a Spark data frame
#'
#' Adds a model's predictions to a Spark data frame, without bringing its rows to this session. The
#' model is sent once to each executor, and each partition goes through
#' [predict()][predict.thaw_model()] in batches. Only the columns that the model takes go through R.
#' All columns come back as they were, in the same partitions and order.
#'
#' A model whose rows depend on each other, or that has state, sees each partition on its own. A
#' task holds a whole partition in memory, so repartition a frame whose partitions are large. The
#' executors keep the rows of `data`, in memory or on disk, for as long as the result is in use.
#'
#' @section Columns:
#' The model finds its inputs among `columns` as it does in a data frame. They may hold numbers,
#' logicals, strings, bytes, arrays of these, or the vectors of Spark's ML. A null is `NA`.
#'
#' An array column is like a matrix column, and nested arrays add axes. If it is the only one of
#' `columns`, it needs no particular name; the model does not learn that name, so give it in each
#' call. Its arrays must have one size, unless the input takes sequences or is a feature of a
#' `tf.Example`.
#'
#' The first rows are tried here before anything is sent, so a column that is missing or does not
#' fit is an ordinary error.
#'
#' @section The cluster:
#' The executors need R, and the system libraries that thaw was built with. sparklyr sends them your
#' R packages, unless you say `packages = FALSE` because they have these already. The driver must be
#' on this machine, as it is in client mode. A task uses `spark.task.cpus` threads.
#'
#' @param model A model, as from [read_model()].
#' @param data A Spark data frame from sparklyr, of class `tbl_spark`. It can't be a stream.
#' @param columns A character vector of the columns that the model gets, or `NULL` for all.
#' @inheritParams augment.thaw_model
#' @param ... Passed to `sparklyr::spark_apply()`, such as `packages`.
#' @param memory Whether to compute the result now, and cache it.
#' @param name A name for the result's table, or `NULL`.
#' @returns A Spark data frame with the columns of `data`, and then those that
#'   [augment()][augment.thaw_model()] adds, under names that SQL takes: `pred`, or `pred_1`,
#'   `pred_2`...; for a classifier `pred_class`, which is a string, and `pred_<class>` for
#'   each class in order. All but ASCII letters and digits become `_`, and names that would then be
#'   equal, even in another case, are numbered.
#' @seealso [spark_fit()]
#' @examples
#' \dontrun{
#' spark <- sparklyr::spark_connect("local")
#' model <- read_model(system.file("extdata", "mtcars", package = "thaw"))
#' spark_predict(model, sparklyr::copy_to(spark, mtcars))
#' }
#' @export
spark_predict <- function(model, data, columns = NULL, type = "response", outputs = NULL,
                          batch_size = NULL, ..., memory = TRUE, name = NULL) {
  check_model(model)
  check_labels(columns)
  check_labels(outputs)
  check_flag(memory)
  check_string(name, allow_null = TRUE)
  options <- list(...)
  check_apply_options(options)
  check_spark_data(data)
  frame <- sparklyr::spark_dataframe(data)
  all <- frame_layout(frame)
  offered <- select_layout(all, columns %||% names(all))
  settings <- list(type = type, outputs = outputs, batch_size = batch_size)
  with_spark_arguments({
    layout <- input_layout(model, offered, first_rows(frame, offered), outputs)
    # The trial would change the state of a stateful model.
    trial <- score_rows(clone_model(model), first_rows(frame, layout), settings)
  })
  check_names_free(names(trial), names(all))

  file <- send_job(list(model = model, settings = settings, names = names(trial)), frame)
  types <- vapply(trial, function(column) score_types[[typeof(column)]], "")
  scored <- with_scores(frame, layout, file, types, options)
  name <- name %||% basename(tempfile("thaw_scored_"))
  result <- sparklyr::sdf_register(scored, name)
  if (memory) sparklyr::tbl_cache(sparklyr::spark_connection(data), name, force = FALSE)
  result
}

check_apply_options <- function(options) {
  refused <- intersect(names(options), c("group_by", "context", "fetch_result_as_sdf"))
  if (length(refused) > 0) {
    abort_thaw("argument", "{.fn spark_predict} can't take {.arg {refused}}.", arg = refused)
  }
}

check_names_free <- function(added, present) {
  taken <- intersect(tolower(added), tolower(present))
  if (length(taken) > 0) {
    problem <- "{.arg data} already has a column {.code {taken[[1]]}}. Rename it first."
    abort_thaw("argument", problem, arg = "data")
  }
}

score_types <- c(double = "double", integer = "int", logical = "boolean", character = "string")

# The frame, followed by the scores, which have the names and `types` given.
#
# One task computes a partition, keeps it, has R score its inputs, and pairs the two by position.
# So nothing depends on a source giving its rows in the same order twice. Should Spark lose the
# partition between those steps, a hash of each row's inputs fails the task, which starts again.
with_scores <- function(frame, layout, file, types, options) {
  local_exact_times(frame)
  numbered <- numbered_frame(frame)
  rows <- kept_rows(numbered)
  hash <- sprintf("CAST(xxhash64(%s) AS string)", toString(vapply(layout, `[[`, "", "source")))
  layout <- c(list(hash = c(source = hash, unwrap_spark_type("string"))), layout)
  packed <- pack_partitions(json_lines(rows_frame(rows, numbered), layout), "string")
  options$columns <- list(scores = "character", error = "character")
  scores <- select_sql(
    apply_to_partitions(packed, score_partition, list(file = file, layout = layout), options),
    "explode(IF(error IS NULL, from_json(scores, 'array<array<string>>'), raise_error(error))) AS v"
  )
  guard <- sprintf("IF(v[0] = %s, true, raise_error('The rows changed while being scored.'))", hash)
  scored <- select_sql(
    jvm(zip_frames(rows, numbered, scores), list("where", guard)),
    unlist(jvm(numbered, "columns")), sprintf("CAST(v[%d] AS %s)", seq_along(types), types)
  )
  # Pairing loses the columns' metadata, and the units of intervals.
  like <- select_sql(frame, "*", sprintf("CAST(NULL AS %s) AS %s", types, names(types)))
  rows_frame(jvm(scored, "rdd"), like)
}

# The columns of `rows`, an RDD that is `like` a frame, and beside them those of `other`.
zip_frames <- function(rows, like, other) {
  pairs <- jvm(rows, "toJavaRDD", list("zip", jvm(other, "javaRDD")), "rdd")
  encoder <- spark_static(
    like, "sql.Encoders", "tuple", jvm(like, "encoder"), jvm(other, "encoder")
  )
  select_sql(jvm(like, "sparkSession", list("createDataset", pairs, encoder)), "_1.*", "_2.*")
}

# Rows that Spark keeps hold Java's objects. Its older classes for dates and times lack the days
# that the Gregorian calendar skipped.
local_exact_times <- function(frame, caller = parent.frame()) {
  settings <- jvm(frame, "sparkSession", "conf")
  key <- "spark.sql.datetime.java8API.enabled"
  old <- jvm(settings, list("get", key))
  defer(function() jvm(settings, list("set", key, old)), caller)
  jvm(settings, list("set", key, "true"))
}

# The new columns, as a list.
score_rows <- function(model, rows, settings) {
  scored <- augment(
    model, rows,
    type = settings$type, outputs = settings$outputs, batch_size = settings$batch_size,
    verbose = FALSE
  )
  spark_columns(as.list(scored)[-seq_along(rows)])
}

# Spark's SQL reads a dot or a slash in a name as syntax, and ignores the case of letters.
spark_columns <- function(columns) {
  if (any(vapply(columns, function(x) is.list(x) || is.complex(x), NA))) {
    problem <- "Each output must have a value or a vector for each row."
    abort_thaw("shape", c(problem, i = "Choose such outputs with {.arg outputs}."))
  }
  names <- gsub("[^A-Za-z0-9]+", "_", sub("^[.]", "", names(columns)), useBytes = TRUE)
  suffixes <- substring(make.unique(tolower(names), sep = "_"), nchar(names) + 1)
  stats::setNames(lapply(columns, as.vector), paste0(names, suffixes))
}

# In a task ---------------------------------------------------------------------------------------

# The `scores` are JSON: for each row, its hash and its new values, all as strings.
score_partition <- function(partition, context) {
  scores <- run_task(partition, context, function(job, rows) {
    added <- score_rows(job$model, rows[-1], job$settings)
    if (!identical(names(added), job$names)) {
      abort_thaw("shape", "The model's outputs must have one size for all rows.")
    }
    cells <- matrix(unlist(lapply(c(rows[1], added), exact_text), use.names = FALSE), nrow(rows))
    as.character(jsonlite::toJSON(cells, na = "null"))
  })
  if (inherits(scores, "error")) {
    data.frame(scores = NA, error = conditionMessage(scores))
  } else {
    data.frame(scores = scores, error = NA)
  }
}

exact_text <- function(x) {
  if (is.double(x)) replace(sprintf("%.17g", x), is.na(x) & !is.nan(x), NA) else as.character(x)
}
