# predict() for lazy_rows(). A call is prepared on the first rows, but for the number of all, so
# that the rules for data in memory say whether they may be split. Each block is then a prediction
# of its own, and classes are found from the joined outputs.

# As in fit() and evaluate().
default_lazy_batch_size <- 32

predict_lazily <- function(model, newdata, settings) {
  check_model(model)
  check_count(settings$batch_size, allow_null = TRUE, arg = "batch_size")
  stream <- local_reader_stream()
  data <- open_data(list(newdata = newdata), stream)
  size <- lazy_block_size(data, settings$batch_size %||% default_lazy_batch_size)
  if (data$count > size) {
    call <- prepare_lazy_prediction(model, data, settings)
    if (!is.null(call$batching$fixed_size)) size <- lazy_block_size(data, call$batching$fixed_size)
  }
  if (data$count <= size) {
    return(run_block(model, data, seq_len(data$count), settings, prepare_prediction))
  }
  # The blocks before one that fails must leave no trace in the model's state.
  restore <- snapshot_variables(if (isTRUE(call$batching$writes_state)) model$slots)
  on.exit(restore(), add = TRUE)
  call$batching[c("count", "size", "fixed_size")] <- list(data$count, size, NULL)
  call[c("detour", "settings", "row_names")] <- list("run_blocks", settings, gathered_row_names)
  result <- .Call(c_call_run, .Call(c_call_create, call), model, as.environment(data))
  restore <- function() NULL
  result
}

prepare_lazy_prediction <- function(model, data, settings) {
  settings$lazy_count <- data$count
  first <- data$first$newdata
  repeat {
    call <- with_rows_hint(data$first_rows, prepare_prediction(model, first, settings))
    if (is.null(call$conversions)) break
    first <- convert_data(first, call$conversions)
  }
  counts <- selection_counts(call$selections)
  has_rows <- is_batched_selection(call$selections) & counts == length(data$first_rows)
  check_first_axis(any(has_rows) && all(has_rows | is.na(counts)))
  check_no_sequences(feed_ports(model, names(counts)), gather_rows(call$selections, first))
  # With a fixed batch size, the call has already refused what can't be run in turn.
  if (!call$batching$is_separable && is.null(call$batching$fixed_size)) {
    abort_thaw("unsupported", c(
      "Lazy rows can't be predicted a few at a time by this model.",
      x = "{call$batching$cause}",
      i = "To read them all at once, give {.code batch_size = {data$count}}.",
      i = "Or call {.fn predict} on each part, if that gives what you need."
    ), arg = "newdata")
  }
  call
}

# The detour of a lazy call, whose `data` are an environment. It leaves the `row_names` there.
run_blocks <- function(call, pointer, model, data) {
  # The mark keeps these calls apart from predict()'s own in the cache.
  settings <- replace(call$settings, c("verbose", "is_block"), list(FALSE, TRUE))
  names <- NULL
  run_rows <- function(rows) {
    outputs <- run_block(model, data, rows, settings, prepare_outputs)
    found <- Find(Negate(is.null), lapply(outputs[call$has_rows], row_names))
    if (!is.null(found)) {
      if (is.null(names)) names <<- as.character(seq_len(data$count))
      names[rows] <<- found
    }
    outputs
  }
  ends <- block_ends(data$count, call$batching$size)
  outputs <- collect_batches(call, seq_len(data$count), run_rows, ends)
  data$row_names <- names
  outputs
}

gathered_row_names <- function(data) data$row_names

# A prediction whose result is the named list of outputs.
prepare_outputs <- function(model, newdata, settings) {
  call <- prepare_prediction(model, newdata, settings)
  call$unwraps <- call$present <- NULL
  call
}

run_block <- function(model, data, rows, settings, prepare) {
  newdata <- without_row_numbers(data$read(rows)$newdata, rows)
  withCallingHandlers(
    .Call(c_call_run_cached, model, newdata, settings) %||%
      prepare_and_run(model, newdata, settings, prepare),
    thaw_error = function(error) {
      if (!is.null(error[["row"]])) abort_renumbered(error, rows[[error$row]])
      if (length(rows) < data$count) abort_in_rows(error, rows)
    }
  )
}

# Taking rows of a data frame turns their numbers into names, which the whole did not have.
without_row_numbers <- function(x, rows) {
  if (is.data.frame(x)) {
    if (identical(attr(x, "row.names"), rows)) row.names(x) <- NULL
  } else if (is_plain_list(x)) {
    x[] <- lapply(x, without_row_numbers, rows)
  }
  x
}

# Signals again an error that names a row of a block, with that row's number among all.
abort_renumbered <- function(error, row) {
  error$body <- sub(paste0("([Rr]ow) ", error$row, "\\b"), paste("\\1", row), error$body)
  error$row <- row
  rlang::cnd_signal(error)
}
