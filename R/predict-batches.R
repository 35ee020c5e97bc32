# Runs the rows of the data as a call's `batching` says (predict-rows.R), and joins the results.

# A batch is an array, or a list with an element for each row. A scalar has no rows.
count_rows <- function(x) if (!is.null(dim(x))) dim(x)[[1]] else if (is.list(x)) length(x) else NA

take_rows <- function(x, rows) {
  if (is.data.frame(x)) {
    return(x[rows, , drop = FALSE])
  }
  if (is.null(dim(x))) {
    return(if (is.list(x)) replace(x[rows], is.na(rows), NA) else x[rows])
  }
  do.call(`[`, c(list(x, rows), lapply(dim(x)[-1], seq_len), drop = FALSE))
}

flat_rows <- function(x) `dim<-`(x, c(count_rows(x), prod(dim(x)[-1])))

run_batches <- function(call, pointer, model, data) {
  batching <- call$batching
  run_once <- function(rows) .Call(c_call_run_rows, pointer, model, data, rows)
  run_rows <- function(rows) run_naming_bad_file(run_once, rows, call, data)
  count <- batching$count
  is_missing <- missing_rows(batching$incomplete, data)
  if (count == 0 || batching$is_separable && all(is_missing)) {
    return(results_without_rows(overload_for(model, data), call, data))
  }
  if (batching$is_separable) {
    rows <- if (any(is_missing)) which(!is_missing) else seq_len(count)
    return(collect_batches(call, rows, run_rows))
  }
  results <- with_mixed_rows_hint(batching, is_missing, {
    if (!is.null(batching$fixed_size) && count > batching$size) {
      collect_batches(call, seq_len(count), run_rows)
    } else {
      run_rows(NULL)
    }
  })
  blanked <- batching$kinds == "independent" & any(is_missing)
  results[blanked] <- lapply(results[blanked], take_rows, replace(seq_len(count), is_missing, NA))
  results
}

# Adds to an error why the rows could not be split or dropped, which would have avoided it.
with_mixed_rows_hint <- function(batching, is_missing, code) {
  withCallingHandlers(
    code,
    thaw_limit_error = function(error) {
      abort_with_hint(error, paste("The rows can't be run in smaller batches.", batching$cause))
    },
    thaw_dtype_error = function(error) {
      if (any(is_missing) && !is.null(error[["input"]])) {
        abort_with_hint(error, paste("A row with NA can't be left out.", batching$cause))
      }
    }
  )
}

# Runs `rows` in batches, and joins the results. Other rows are NA. An output without rows is taken
# from the first batch. `ends` are the batches' last indices among the rows.
collect_batches <- function(call, rows, run_rows, ends = batch_ends(rows, call$batching$size)) {
  batching <- call$batching
  advance <- local_progress_bar("Predicting", length(ends), batching$verbose && length(ends) > 1)
  joined <- which(call$has_rows)
  done <- 0
  for (end in ends) {
    batch <- rows[(done + 1):end]
    padded <- rep_len(batch, batching$fixed_size %||% length(batch))
    parts <- run_rows(padded)
    if (isTRUE(batching$is_per_file)) parts <- lapply(parts, as_file_row)
    # While they are filled, results are matrices with a column for each value of a row.
    if (done == 0) {
      results <- parts
      shapes <- lapply(parts, function(part) dim(part)[-1])
      results[joined] <- lapply(parts[joined], missing_rows_like, batching$count)
    }
    for (i in joined) {
      check_part(parts[[i]], length(padded), shapes[i])
      results[[i]][batch, ] <- flat_rows(parts[[i]])[seq_along(batch), ]
    }
    done <- end
    advance()
  }
  for (i in joined) dim(results[[i]]) <- if (!is.null(shapes[[i]])) c(batching$count, shapes[[i]])
  results
}

batch_ends <- function(rows, size) c(size * seq_len((length(rows) - 1) %/% size), length(rows))

missing_rows_like <- function(part, count) {
  matrix(if (is.list(part)) list(NA) else part[NA_integer_], count, prod(dim(part)[-1]))
}

# Only a stateful model, or one that runs once for each file, can fail this check. For any other,
# the shapes were inferred beforehand.
check_part <- function(part, rows, named_shape) {
  if (!isTRUE(count_rows(part) == rows) || !identical(dim(part)[-1], named_shape[[1]])) {
    abort_thaw("shape", c(
      "The batches of output {.code {printable(names(named_shape))}} can't be joined by row.",
      x = if (!identical(dim(part)[-1], named_shape[[1]])) {
        "Its rows have shapes {format_shape(named_shape[[1]])} and {format_shape(dim(part)[-1])}."
      },
      i = "Give one batch at a time."
    ))
  }
}

# The results when there are no complete rows. Outputs with independent rows are made without a run,
# since many graphs fail on an empty batch.
results_without_rows <- function(model, call, data) {
  batching <- call$batching
  empty <- function(dtype, shape) {
    mode <- switch(dtype, string = "character", bool = "logical", int32 = "integer", "double")
    array(vector(mode), c(0, replace(shape, is.na(shape), 1)[-1]))
  }
  if (anyNA(batching$empty$dtype)) check_ops_known(model, call$ports$tensor, call$fetches)
  arrays <- unname(Map(empty, batching$empty$dtype, batching$empty$shape))
  results <- stats::setNames((call$decode %||% identity)(arrays), call$outputs)
  results <- lapply(results, take_rows, rep(NA_integer_, batching$count))
  is_whole <- batching$kinds == "mixed" & is.null(batching$fixed_size)
  others <- call$outputs[is_whole | !call$has_rows]
  if (length(others) > 0) {
    request <- plan_request(model, gather_rows(call$selections, data, integer()), others)
    request$ports$shape[] <- list(NULL)
    rowless <- new_call(model, call$selections, request, others, call$mode)
    results[others] <- .Call(c_call_run_rows, .Call(c_call_create, rowless), model, data, integer())
  }
  results
}
