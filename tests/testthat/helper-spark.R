# What stands in for Spark in the tests. tools/test-spark runs a real one.

# The layout of columns with these types. Each "[" in front of one is an array around it.
spark_layout <- function(..., form = "either") {
  type <- function(text) {
    is_array <- startsWith(text, "[")
    if (is_array) list(type = "array", elementType = type(substring(text, 2))) else text
  }
  types <- c(...)
  fields <- unname(Map(list, name = names(types), type = lapply(types, type)))
  layout <- schema_layout(jsonlite::toJSON(list(fields = fields), auto_unbox = TRUE))
  lapply(layout, replace, "form", form)
}

layout_of_rows <- function(rows) {
  types <- vapply(rows, FUN.VALUE = "", function(x) {
    paste0(strrep("[", max(length(dim(x)) - 1, 0)), if (is_labels(x)) "string" else "double")
  })
  Map(spark_layout(types), rows, f = function(column, x) c(column, list(levels = levels(x))))
}

# The arguments of a task on `rows`.
spark_task <- function(job, rows) {
  file <- tempfile()
  saveRDS(job, file)
  json <- jsonlite::toJSON(rows, digits = I(17), na = "null", rownames = FALSE)
  list(
    partition = list(json = charToRaw(json)),
    context = list(file = file, layout = layout_of_rows(rows))
  )
}

# Shards whose tasks run in this session, one for each data frame in `parts`.
session_shards <- function(job, parts) {
  tasks <- lapply(parts, spark_task, job = job)
  list(counts = vapply(parts, nrow, 0), run = function(which, more) {
    Map(tasks[which], seq_along(which) - 1, f = function(task, index) {
      withr::with_preserve_seed(run_shard(task$partition, c(task$context, more), index)[[1]])
    })
  })
}

# spark_fit() on `rows`, whose inputs come first. `shards` and `held` list the rows of each shard.
fit_in_shards <- function(model, rows, target, shards, ..., held = NULL, in_session = NULL,
                          workers = length(shards), epochs = 1, job = list()) {
  others <- c(unlist(target), job$sample_weight)
  job <- utils::modifyList(list(
    target = target, batch_size = nrow(rows), batch_norm = "auto",
    input_count = ncol(rows) - length(others)
  ), job)
  job <- settle_job(job, model, utils::head(rows), ...)
  deal <- function(shards) session_shards(job, lapply(shards, function(i) rows[i, , drop = FALSE]))
  parts <- list(
    training = deal(shards), validation = if (!is.null(held)) deal(held), in_session = in_session,
    workers = workers
  )
  fit_shards(job, utils::head(rows), parts, epochs, list(..., verbose = FALSE))
}
