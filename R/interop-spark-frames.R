# What spark_predict() and spark_fit() ask of Spark. A `frame` is a reference to one of its data
# frames, as sparklyr::spark_dataframe() gives it.

check_spark_data <- function(data, arg = rlang::caller_arg(data)) {
  check_class(data, "tbl_spark", "a Spark data frame", arg = arg)
  check_suggested("sparklyr", "A Spark data frame")
  if (sparklyr::sdf_is_streaming(data)) {
    problem <- "{.arg {arg}} must be a Spark data frame, not a stream."
    abort_thaw("unsupported", c(problem, i = "Write the stream to a table first."), arg = arg)
  }
}

# Calls methods in turn, each on the last one's result. A method is a name, or a list of that and
# its arguments.
jvm <- function(object, ...) {
  for (method in list(...)) object <- do.call(sparklyr::invoke, c(list(object), method))
  object
}

# Calls a static method of one of Spark's classes, on the connection of `frame`.
spark_static <- function(frame, class, method, ...) {
  class <- paste0("org.apache.spark.", class)
  sparklyr::invoke_static(sparklyr::spark_connection(frame), class, method, ...)
}

select_sql <- function(frame, ...) jvm(frame, list("selectExpr", as.list(c(...))))

frame_layout <- function(frame) schema_layout(jvm(frame, "schema", "json"))

# Columns go by their numbers, so that a user's name is never part of any SQL.
numbered_frame <- function(frame) {
  jvm(frame, list("toDF", as.list(spark_sources(length(jvm(frame, "columns"))))))
}

# Each row's JSON, as the column `line`. `frame` is numbered.
json_lines <- function(frame, layout) {
  for (column in Filter(function(column) column$is_ml_vector, layout)) {
    vectors <- jvm(frame, list("col", column$source))
    arrays <- spark_static(frame, "ml.functions", "vector_to_array", vectors, "float64")
    frame <- jvm(frame, list("withColumn", array_source(column), arrays))
  }
  select_sql(frame, paste(row_sql(layout), "AS line"))
}

as_strings <- function(frame) jvm(frame, list("as", spark_static(frame, "sql.Encoders", "STRING")))

# Brings a small frame to this session.
collect_rows <- function(frame, layout = frame_layout(frame)) {
  lines <- jvm(as_strings(json_lines(numbered_frame(frame), layout)), "collect")
  parse_rows(paste0("[", paste(lines, collapse = ","), "]"), layout)
}

first_rows <- function(frame, layout) collect_rows(jvm(frame, list("limit", 6L)), layout)

# Makes one row of each partition of `lines` that has any: its `count` of lines, and their `json`
# of that `type`. sparklyr reads "binary" faster than "string", but needs dplyr on the executors.
pack_partitions <- function(lines, type) {
  session <- jvm(lines, "sparkSession")
  partitions <- jvm(as_strings(lines), "rdd", "glom")
  encoder <- jvm(session, "implicits", "newStringArrayEncoder")
  packed <- jvm(session, list("createDataset", partitions, encoder))
  select_sql(
    jvm(packed, list("where", "size(value) > 0")), "size(value) AS count",
    sprintf("CAST(concat('[', array_join(value, ','), ']') AS %s) AS json", type)
  )
}

# An RDD of the frame's rows, whose partitions the executors keep once they have computed them.
# Unlike a cached table, it is freed when nothing refers to it.
kept_rows <- function(frame) {
  level <- spark_static(frame, "storage.StorageLevel", "MEMORY_AND_DISK")
  jvm(frame, "toDF", "rdd", list("persist", level))
}

# A frame of `rows`, an RDD with the columns of `like`.
rows_frame <- function(rows, like) {
  jvm(like, "sparkSession", list("createDataFrame", rows, jvm(like, "schema")))
}

# Has sparklyr call `f(partition, context)` for each of the `packed` partitions. `options` are
# further arguments of spark_apply(). Only Arrow's conversion would split a partition.
apply_to_partitions <- function(packed, f, context, options) {
  names <- basename(tempfile(c("thaw_rows_", "thaw_results_")))
  catalog <- jvm(packed, "sparkSession", "catalog")
  on.exit(for (name in names) jvm(catalog, list("dropTempView", name)))
  table <- sparklyr::sdf_register(select_sql(packed, "json"), names[[1]])
  options[c("name", "memory", "arrow")] <- list(names[[2]], FALSE, FALSE)
  result <- rlang::inject(sparklyr::spark_apply(table, f, context = context, !!!options))
  if (inherits(result, "tbl_spark")) sparklyr::spark_dataframe(result) else result
}

# Saves a `job`, which is a list with the model, and gives the file's path. Spark sends it once to
# each executor. It may compute a partition again at any time, so the file stays until R exits.
send_job <- function(job, frame) {
  context <- jvm(frame, "sparkSession", "sparkContext")
  job$threads <- jvm(context, "getConf", list("getInt", "spark.task.cpus", 1L))
  file <- tempfile("thaw-model-", fileext = ".rds")
  saveRDS(job, file, compress = FALSE)
  jvm(context, list("addFile", file))
  file
}

with_spark_arguments <- function(code) {
  with_arg_renamed("newdata", "data", {
    with_arg_renamed("x", "data", with_arg_renamed("y", "target", code))
  })
}

# In a task ---------------------------------------------------------------------------------------

# Gives `f(job, rows)`. The `context` has the job's `file` and the partition's `layout`.
#
# A fault in the rows would come back however often Spark tried, and would be named only in an
# executor's log, so its error is returned. Any other error fails the task.
run_task <- function(partition, context, f) {
  # Spark puts the files that were sent in an executor's working folder. The driver has only the
  # original.
  sent <- basename(context$file)
  job <- readRDS(if (file.exists(sent)) sent else context$file)
  old <- options(thaw.threads = job$threads)
  on.exit(options(old))
  bare <- function(error) replace(error, c("call", "trace", "parent"), NULL)
  tryCatch(
    with_spark_arguments(f(job, parse_rows(partition$json, context$layout))),
    thaw_argument_error = bare, thaw_shape_error = bare, thaw_dtype_error = bare,
    thaw_unsupported_error = bare, thaw_unavailable_error = bare
  )
}
