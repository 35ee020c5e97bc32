#' Train a model on a Spark data frame
#'
#' Does what [fit()][fit.thaw_model()] does, on rows that stay on the cluster. Spark schedules the
#' work, and runs a task again if it fails.
#'
#' @section The method:
#' It is local SGD, also known as model averaging. The rows are dealt at random into shards. In a
#' round, each of the `workers` trains a copy of the model on one shard. The copies' weights, moving
#' statistics and optimizer states are then averaged, weighted by their rows. An epoch takes every
#' shard once.
#'
#' The workers share each batch, as they do in Keras, so an epoch has about as many steps as in
#' `fit()`. With one worker the method is `fit()`'s, on the rows in another order. With more it lags
#' at first, and then comes near `fit()`'s loss. Batch normalization sees only a worker's share, so
#' to use many workers, raise `batch_size`. Each worker takes whole batches, and so fewer steps, if
#' the graph has a fixed batch size or if the loss is a sum or a node.
#'
#' The result follows from the set of rows, the arguments and [set.seed()]. It does not depend on
#' how `data` is partitioned or sorted, or on which tasks failed. Give `workers` to get it again on
#' another cluster.
#'
#' A round costs seconds however little it does, so `fit()` is faster for a small model, with
#' [lazy_rows()] if the data do not fit in memory.
#'
#' @inheritSection spark_predict Columns
#' @inheritSection spark_predict The cluster
#' @section What it takes:
#' The executors also need the package dplyr. A loss or a metric that is a function runs there, so
#' it can't use your global variables. The driver holds the weights and the optimizer's state of
#' every worker, which must fit in `spark.driver.maxResultSize`.
#'
#' A stateful recurrent model is refused, since the rows have no order.
#'
#' @inheritParams spark_predict
#' @param target The name of the column that is `y`; or several names, for an output with several
#'   units. For several outputs, a list of these that is named by output. A column of strings is a
#'   factor of all its values. `NULL` if the model needs no targets.
#' @param columns A character vector of the columns that the model gets, or `NULL` for all but
#'   `target` and `sample_weight`.
#' @param ... Other arguments of [fit()][fit.thaw_model()], by name: `loss`, `optimizer` and its
#'   settings, `metrics`, `loss_weights`, `from_logits` and `delta`.
#' @param batch_size The number of rows in each step, over all the workers.
#' @param shuffle Must be `TRUE`, since a Spark data frame's rows have no fixed order.
#' @param sample_weight The name of a column of weights; or a list of these, named as `target` is.
#'   Or `NULL`.
#' @param validation_data A Spark data frame with the same columns; or data in this session, as
#'   `fit()` takes them. Or `NULL`.
#' @param validation_split About what share of the rows to keep for validation instead. A hash of
#'   their values picks them, so they are the same in every call on those columns.
#' @param workers The number of copies that train at once. `NULL` for the cluster's default
#'   parallelism, but no more than leaves each 16 rows of a batch.
#' @param rounds How often in an epoch the copies are averaged. `NULL` for the fewest that keep a
#'   shard, which a task holds in memory, to about 32 MB of text.
#' @param packages As for `sparklyr::spark_apply()`.
#' @inheritParams fit.thaw_model
#' @returns A new model, with its [history][fit_history].
#' @seealso [spark_predict()]
#' @examples
#' \dontrun{
#' spark <- sparklyr::spark_connect("local")
#' model <- read_model(system.file("extdata", "mtcars", package = "thaw"))
#' tuned <- spark_fit(model, sparklyr::copy_to(spark, mtcars), "mpg", epochs = 3)
#' fit_history(tuned)
#' }
#' @export
spark_fit <- function(model, data, target, columns = NULL, ..., learning_rate = NULL, epochs = 1,
                      batch_size = 32, shuffle = TRUE, trainable = NULL, batch_norm = "auto",
                      sample_weight = NULL, class_weight = NULL, validation_data = NULL,
                      validation_split = 0, patience = NULL, on_epoch = NULL,
                      verbose = interactive(), workers = NULL, rounds = NULL, packages = NULL) {
  check_model(model)
  if (missing(target)) abort_thaw("argument", "{.arg target} is missing.", arg = "target")
  check_column_names(target)
  check_labels(columns)
  check_column_names(sample_weight)
  check_count(epochs, min = 0)
  check_shuffled(shuffle)
  check_count(workers, allow_null = TRUE)
  check_count(rounds, allow_null = TRUE)
  check_passed_to_fit(...)
  check_not_stateful(model)
  check_spark_data(data)
  validation <- spark_validation(validation_data, validation_split)

  frame <- sparklyr::spark_dataframe(data)
  job <- list(
    target = target, sample_weight = sample_weight, trainable = trainable, batch_norm = batch_norm,
    batch_size = batch_size, class_weight = class_weight
  )
  layouts <- with_spark_arguments(example_layouts(model, frame, columns, job))
  layout <- c(layouts$inputs, layouts$others)
  job$input_count <- length(layouts$inputs)
  rows <- first_rows(frame, layout)
  check_some_rows(nrow(rows), "data")
  control <- list(
    learning_rate = learning_rate, patience = patience, on_epoch = on_epoch, verbose = verbose
  )
  job <- rlang::inject(settle_job(job, model, rows, ..., !!!control))
  parts <- local_dealt_rows(frame, layout, job, validation, workers, rounds, packages)
  fit_shards(job, rows, c(parts, validation["in_session"]), epochs, control)
}

# The `share` of rows to hold out; and a `frame` in Spark, or fit()'s arguments `in_session`.
spark_validation <- function(validation_data, validation_split) {
  if (!inherits(validation_data, "tbl_spark")) {
    in_session <- validation_arguments(validation_data, validation_split)
    return(list(share = validation_split, in_session = in_session))
  }
  check_spark_data(validation_data)
  holds <- is_number(validation_split) && validation_split == 0
  check_that(holds, "0 if there are `validation_data`", validation_split, "validation_split")
  list(share = 0, frame = sparklyr::spark_dataframe(validation_data), in_session = NULL)
}

# Has fit() check its arguments on a few `rows`, and choose the losses, classes, features and
# optimizer. Gives the job with its own `model`, and its `objectives`.
settle_job <- function(job, model, rows, ...) {
  given <- job_arguments(job, rows)
  job$model <- with_spark_arguments(fit(
    model, given$x, given$y, ...,
    epochs = 0, batch_size = job$batch_size, shuffle = TRUE, trainable = job$trainable,
    batch_norm = job$batch_norm, sample_weight = given$sample_weight,
    class_weight = job$class_weight, validation_data = NULL, validation_split = 0
  ))
  examples <- job_examples(job, rows)
  job$objectives <- choose_objectives(
    job$model, examples, job_loss_node(job),
    loss = NULL, loss_weights = NULL, settings = list(), metrics = NULL
  )
  job
}

# The shards for `training`, perhaps those for `validation`, and the number of `workers`.
local_dealt_rows <- function(frame, layout, job, validation, workers, rounds, packages,
                             caller = parent.frame()) {
  held_layout <- if (!is.null(validation$frame)) in_validation_frame(layout, validation$frame)
  keyed <- local_keyed_rows(frame, layout, caller)
  slots <- jvm(frame, "sparkSession", "sparkContext", "defaultParallelism")
  workers <- workers %||% count_workers(slots, job$batch_size, keyed$count)
  file <- send_job(job, frame)
  deal <- function(part, layout, arg, rounds = NULL) {
    count <- workers * (rounds %||% count_rounds(part$bytes, workers))
    context <- list(file = file, layout = layout)
    shards <- local_shards(part, count, context, list(packages = packages), caller)
    check_some_rows(sum(shards$counts), arg)
    shards
  }
  parts <- split_keyed_rows(keyed, validation$share)
  list(
    workers = workers, training = deal(parts$training, layout, "validation_split", rounds),
    validation = if (!is.null(held_layout)) {
      deal(local_keyed_rows(validation$frame, held_layout, caller), held_layout, "validation_data")
    } else if (validation$share > 0) {
      deal(parts$validation, layout, "validation_split")
    }
  )
}

# Columns -----------------------------------------------------------------------------------------

# The layouts of the model's `inputs`, and of the `others`: the targets and the weights.
example_layouts <- function(model, frame, columns, job) {
  all <- frame_layout(frame)
  targets <- unlist(job$target, use.names = FALSE)
  others <- select_layout(all, unique(c(targets, unlist(job$sample_weight), character())))
  check_spark_types(others)
  has_steps <- any(is_sequence(predicting_part(model)$outputs))
  others <- lapply(others, function(column) {
    is_target <- column$name %in% targets
    column$form <- if (is_target && has_steps) "sequences" else "array"
    if (is_target && column$type == "string") column$levels <- distinct_labels(frame, column)
    column
  })
  offered <- select_layout(all, columns %||% setdiff(names(all), names(others)))
  if (length(offered) == 0) {
    abort_thaw("argument", "{.arg data} has no column left for the model's input.", arg = "data")
  }
  list(inputs = input_layout(model, offered, first_rows(frame, offered)), others = others)
}

# The layout of the same columns in a frame that may have them in other places, or of other types.
in_validation_frame <- function(layout, frame) {
  found <- select_layout(frame_layout(frame), vapply(layout, `[[`, "", "name"), "validation_data")
  check_spark_types(found)
  own <- c("source", "type", "depth", "is_ml_vector")
  Map(function(column, found) replace(column, own, found[own]), layout, found)
}

# Checks ------------------------------------------------------------------------------------------

check_column_names <- function(x, arg = rlang::caller_arg(x)) {
  are_names <- function(names) is.character(names) && length(names) > 0 && !anyNA(names)
  holds <- if (is.list(x)) has_all_names(x) && all(vapply(x, are_names, NA)) else are_names(x)
  wanted <- "names of columns, or a list of these that is named by outputs"
  check_that(holds, wanted, x, arg, allow_null = TRUE)
}

check_passed_to_fit <- function(...) {
  refused <- intersect(names_of(list(...)), c("", "object", "x", "y"))
  advice <- "The rows come from {.arg data}, and the targets from its column {.arg target}."
  if (length(refused) > 0) abort_unknown_arguments(refused, NULL, advice)
}

check_shuffled <- function(shuffle) {
  check_flag(shuffle)
  if (!shuffle) {
    problem <- "{.arg shuffle} can't be {.code FALSE}, since rows in Spark have no fixed order."
    abort_thaw("argument", problem, arg = "shuffle")
  }
}

# Such a model carries each row of a batch on to the same row of the next.
check_not_stateful <- function(model) {
  inputs <- predicting_part(model)$inputs$name
  if (length(state_variables(model)) > 0 && !is.null(fixed_batch_size(model, inputs))) {
    abort_thaw("unsupported", c(
      "{.arg model} is stateful, but rows in Spark have no fixed order.",
      i = "Use {.fn fit} with {.fn lazy_rows}."
    ), arg = "model")
  }
}

check_some_rows <- function(count, arg) {
  if (count == 0) {
    problem <- if (arg == "validation_split") "must leave rows on both sides." else "has no rows."
    abort_thaw("argument", paste("{.arg {arg}}", problem), arg = arg)
  }
}
