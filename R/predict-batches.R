# Runs the complete rows of the inputs in batches, and puts the results together.

# A batch is as large as keeps any one value below this.
batch_bytes <- 32 * 2^20

# A batch is an array, or a list with an element for each row. A scalar has no rows.
count_rows <- function(x) if (!is.null(dim(x))) dim(x)[[1]] else if (is.list(x)) length(x) else NA

take_rows <- function(x, rows) {
  if (is.null(dim(x))) {
    return(if (is.list(x)) replace(x[rows], is.na(rows), NA) else x[rows])
  }
  do.call(`[`, c(list(x, rows), lapply(dim(x)[-1], seq_len), drop = FALSE))
}

rows_with_na <- function(x) {
  if (is.list(x) && is.null(dim(x))) {
    vapply(x, anyNA, NA)
  } else {
    rowSums(matrix(is.na(x), count_rows(x))) > 0
  }
}

predict_rows <- function(model, inputs, outputs, batch_size, verbose) {
  run <- function(inputs) {
    run_request(model, prepare_request(model, inputs, outputs), is_prediction = TRUE)
  }
  counts <- vapply(inputs, count_rows, 0, USE.NAMES = FALSE)
  shapes <- feed_ports(model, as.character(names(inputs)))$shape
  batched <- !is.na(counts) & !vapply(shapes, is_fixed_vector, NA)
  count <- counts[batched][1]
  if (is.na(count) || any(counts[batched] != count)) {
    return(noting_row_counts(inputs[batched], run(inputs)))
  }
  incomplete <- Filter(function(x) anyNA(x, recursive = TRUE), inputs[batched])
  rows <- which(!Reduce(`|`, lapply(incomplete, rows_with_na), logical(count)))
  fixed_size <- fixed_batch_size(model, names(inputs)[batched])
  size <- fixed_size %||% batch_size %||% default_batch_size(model, inputs, outputs, count)
  is_one_batch <- if (is.null(fixed_size)) count <= size else count == size
  if (count > 0 && length(rows) == count && is_one_batch) {
    return(run(inputs))
  }
  if (length(rows) == 0) {
    return(lapply(empty_results(model, inputs, outputs), take_rows, rep(NA_integer_, count)))
  }

  run_rows <- function(rows) {
    inputs[batched] <- lapply(inputs[batched], take_rows, rows)
    results <- run(inputs)
    if (identical(unique(vapply(results, count_rows, 0)), as.double(length(rows)))) results
  }
  results <- if (!is.null(fixed_size)) {
    collect_batches(fixed_batches(rows, size), count, run_rows, verbose)
  } else if (may_follow_rows(model, inputs, outputs, min(size, length(rows)))) {
    collect_batches(free_batches(rows, size), count, run_rows, verbose)
  }
  # Outputs that sum over the rows, say, cannot be put together from batches.
  results %||% run(inputs)
}

# A graph may take inputs with different numbers of rows, but if it fails, that is the likely cause.
noting_row_counts <- function(inputs, code) {
  withCallingHandlers(code, thaw_shape_error = function(error) {
    counts <- paste0(vapply(inputs, count_rows, 0), " (", printable(names(inputs)), ")")
    if (length(inputs) > 1) {
      error$body <- c(error$body, i = paste0("The inputs' rows differ: ", toString(counts), "."))
      rlang::cnd_signal(error)
    }
  })
}

free_batches <- function(rows, size) {
  lapply(seq(1, length(rows), by = size), function(i) rows[i:min(i + size - 1, length(rows))])
}

# A graph that was built for one batch size may keep a state for each place in the batch. So every
# row keeps its place, and NA marks the places that no complete row takes.
fixed_batches <- function(rows, size) {
  groups <- split(rows, as.integer((rows - 1) %/% size))
  lapply(groups, function(rows) replace(rep(NA_integer_, size), (rows - 1) %% size + 1, rows))
}

# An output may have as many rows as a batch of `size` by chance, and then has them for any batch.
may_follow_rows <- function(model, inputs, outputs, size) {
  has_size <- function(rows) {
    size %in% unlist(lapply(describe_batch(model, inputs, outputs, rows)$shape, `[`, 1))
  }
  !(has_size(NA) && has_size(size + 1))
}

# Such an input is one example, not a batch of them.
is_fixed_vector <- function(shape) length(shape) == 1 && isTRUE(shape > 1)

fixed_batch_size <- function(model, names) {
  sizes <- unlist(lapply(feed_ports(model, names)$shape, `[`, 1))
  sizes <- unique(sizes[!is.na(sizes) & sizes > 0])
  if (length(sizes) == 1) sizes
}

# What the graph says of the outputs for inputs like these, with another number of rows.
describe_batch <- function(model, inputs, outputs, rows = NA) {
  request <- prepare_request(model, inputs, outputs)
  ports <- request$ports
  ports$shape <- lapply(request$values, function(x) if (!is.null(dim(x))) c(rows, dim(x)[-1]))
  remembered(model, list("batch", ports, request$fetches), {
    .Call(c_model_describe, model_native(model), ports, request$fetches)
  })
}

default_batch_size <- function(model, inputs, outputs, count) {
  if (count <= 16) {
    return(16)
  }
  input_bytes <- 8 * max(lengths(inputs)) / count
  max(1, batch_bytes %/% max(describe_batch(model, inputs, outputs)$row_bytes, input_bytes, 1))
}

# The outputs with no rows. Nothing is run, since many graphs fail on an empty batch.
empty_results <- function(model, inputs, outputs) {
  request <- prepare_request(model, inputs, outputs)
  check_row_shapes(request$ports, request$values)
  found <- describe_batch(model, inputs, outputs)
  empty <- function(dtype, shape) {
    mode <- switch(dtype, string = "character", bool = "logical", int32 = "integer", "double")
    array(vector(mode), c(0, replace(shape, is.na(shape), 1)[-1]))
  }
  request$decode(unname(Map(empty, found$dtype, found$shape)))
}

check_row_shapes <- function(ports, values) {
  for (i in which(lengths(ports$shape) > 0)) {
    expected <- ports$shape[[i]]
    actual <- dim(values[[i]])
    if (length(actual) > 0 && !is_one_example(actual[-1], expected)) {
      abort_thaw("shape", c(
        "Can't use input {.code {printable(ports$name[[i]])}}.",
        x = "It must have shape {format_shape(expected)}, not {format_shape(actual)}."
      ), input = ports$name[[i]])
    }
  }
}

# Gives results with `count` rows, NA but for those in `batches`; or NULL if `run_rows` does.
collect_batches <- function(batches, count, run_rows, verbose) {
  advance <- local_progress_bar("Predicting", length(batches), verbose)
  results <- NULL
  for (batch in batches) {
    taken <- which(!is.na(batch))
    parts <- run_rows(replace(batch, is.na(batch), batch[[taken[[1]]]]))
    if (is.null(parts)) {
      return(NULL)
    }
    # While they are filled, results are matrices with a column for each value of a row.
    if (is.null(results)) {
      shapes <- lapply(parts, function(part) dim(part)[-1])
      results <- lapply(parts, function(part) flat_rows(take_rows(part, rep(NA_integer_, count))))
    }
    for (i in seq_along(parts)) {
      if (!identical(dim(parts[[i]])[-1], shapes[[i]])) {
        return(NULL)
      }
      results[[i]][batch[taken], ] <- flat_rows(parts[[i]])[taken, ]
    }
    advance()
  }
  Map(function(x, shape) `dim<-`(x, if (!is.null(shape)) c(count, shape)), results, shapes)
}

flat_rows <- function(x) `dim<-`(x, c(count_rows(x), prod(dim(x)[-1])))
