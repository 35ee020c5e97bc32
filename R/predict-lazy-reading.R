# Reads the data of one call, of which some are lazy_rows(), a block of rows at a time.

# A block has this many batches, unless they would pass `batch_bytes`.
batches_per_block <- 4

# `arguments` is a named list, and `labels` are what the user calls them. Gives a list of:
#
#   first               the arguments: as they are if all are in memory, and then nothing else
#   first_rows          otherwise the rows that `first` has
#   count, row_bytes    the number of rows, and the size of one in R
#   read(rows, which)   the arguments with those names, by default all, at these rows
open_data <- function(arguments, stream, labels = names(arguments)) {
  count <- lazy_counts(arguments)[1]
  if (is.null(count)) {
    return(list(first = arguments))
  }
  readers <- Map(new_reader, arguments, labels, count, list(stream), names(arguments) == "y")
  read <- function(rows, which = TRUE) lapply(readers[which], function(read) read(rows))
  first_rows <- seq_len(min(count, 2))
  first <- read(first_rows)
  row_bytes <- sum(rapply(first, function(x) length(x) * if (is.raw(x)) 1 else 8)) / 2
  list(first = first, first_rows = first_rows, count = count, row_bytes = row_bytes, read = read)
}

# A whole number of batches, and more than one row.
lazy_block_size <- function(data, batch_size) {
  batches <- min(batch_bytes %/% (batch_size * data$row_bytes), batches_per_block)
  max(max(batches, 1) * batch_size, 2)
}

# The last index of each block. A lone last row joins the block before it, since one row of an array
# is apt to lose its first axis, and one value to pass for a scalar.
block_ends <- function(count, size) c(size * seq_len(max(count - 2, 0) %/% size), count)

# Gives a `function(rows)` for a value of `count` rows, which may be lazy or a list of such values.
new_reader <- function(x, label, count, stream, is_target) {
  if (is_list_of_values(x, count)) {
    keys <- ifelse(nzchar(names_of(x)), paste0("$", names(x)), paste0("[[", seq_along(x), "]]"))
    readers <- Map(new_reader, x, paste0(label, keys), count, list(stream), is_target)
    return(function(rows) lapply(readers, function(read) read(rows)))
  }
  if (NROW(x) != count && !is_single_value(x)) {
    abort_thaw("shape", c(
      "Lazy rows and the data beside them must have one number of rows.",
      x = "{.code {printable(label)}} has {format_count(NROW(x))}, not {format_count(count)}."
    ), arg = label)
  }
  if (is_lazy_rows(x)) {
    checked_reader(x$read, label, stream, is_target)
  } else {
    function(rows) take_data_rows(x, rows, count)
  }
}

# As opposed to a list with an item for each row, such as a file's bytes.
is_list_of_values <- function(x, count) {
  is_plain_list(x) && (length(x) != count || has_lazy_rows(x) || all_have_rows(x, count))
}

all_have_rows <- function(items, count) {
  all(vapply(items, function(item) NROW(item) == count && !is.raw(item), NA))
}

is_single_value <- function(x) is.null(dim(x)) && (length(x) <= 1 || is.raw(x))

take_data_rows <- function(x, rows, count) {
  if (is_list_of_values(x, count)) {
    lapply(x, take_data_rows, rows, count)
  } else if (is_single_value(x)) {
    x
  } else {
    take_rows(x, rows)
  }
}

# Checks of a reader ------------------------------------------------------------------------------

checked_reader <- function(read, label, stream, is_target) {
  first <- NULL
  function(rows) {
    x <- replacing_errors(stream(read(rows)), function(error) {
      abort_reader("udf", label, rows, "failed", parent = error)
    })
    check_row_count(x, rows, label)
    traits <- row_traits(x, is_target)
    first <<- first %||% traits
    if (!identical(traits, first)) abort_other_traits(traits, first, rows, label)
    x
  }
}

check_row_count <- function(x, rows, label) {
  if (is.null(x) || !is.atomic(x) && !is.list(x) && !inherits(x, "Matrix")) {
    found <- "It gave {describe_type(x)}, not an array, a vector, a factor or a data frame."
    abort_reader("dtype", label, rows, "gave no data", c(x = found))
  }
  if (is_plain_list(x) && length(x) > 1 && all_have_rows(x, length(rows))) {
    abort_reader("dtype", label, rows, "gave a list of values", c(
      i = "Make {.fn lazy_rows} for each input and each target, or give columns as a data frame."
    ))
  }
  if (NROW(x) != length(rows)) {
    abort_reader("shape", label, rows, "gave the wrong size", c(
      x = "It gave {describe_type(x)} with {NROW(x)} row{?s}, not {length(rows)}.",
      i = if (length(rows) == 1) "Keep the first axis with {.code drop = FALSE}."
    ))
  }
}

# What must be the same for any rows.
row_traits <- function(x, is_target) {
  is_frame <- is.data.frame(x)
  list(
    type = row_type(x, is_target),
    columns = if (is_frame) names(x) else unlist(dimnames(x)[-1], use.names = FALSE),
    shape = if (length(dim(x)) > 1) dim(x)[-1],
    levels = levels(x),
    parts = if (is_frame) lapply(x, row_traits, is_target)
  )
}

# Files and databases give a column the type that suits the rows at hand, such as logical if all are
# NA. The model checks an input's type in each block. But a target's type says what it means.
row_type <- function(x, is_target) {
  if (is.atomic(x) && !is_target) {
    "atomic"
  } else if (is.object(x)) {
    class(x)[[1]]
  } else if (is.numeric(x) || is.logical(x)) {
    "numeric"
  } else {
    typeof(x)
  }
}

abort_other_traits <- function(traits, first, rows, label, column = NULL) {
  trait <- names(traits)[!mapply(identical, traits, first)][[1]]
  if (trait == "parts") {
    i <- match(FALSE, mapply(identical, traits$parts, first$parts))
    abort_other_traits(traits$parts[[i]], first$parts[[i]], rows, label, traits$columns[[i]])
  }
  problem <- paste(if (trait %in% c("type", "shape")) "gave another" else "gave other", trait)
  kind <- if (trait %in% c("type", "levels")) "dtype" else "shape"
  where <- if (is.null(column)) "It" else "In column {.code {printable(column)}}, it"
  abort_reader(kind, label, rows, problem, c(
    x = paste(where, as_template(describe_change(trait, traits[[trait]], first[[trait]]))),
    i = if (trait == "levels") "Give {.fn factor} all the {.arg levels}, or give labels as text."
  ))
}

describe_change <- function(trait, now, first) {
  quoted <- function(names) toString(paste0("`", printable(names), "`"), 60)
  if (trait %in% c("type", "shape")) {
    show <- if (trait == "type") printable else function(sizes) format_shape(c(NA, sizes))
    paste0("gave ", show(now), ", where it first gave ", show(first), ".")
  } else if (!all(now %in% first)) {
    paste0("gave ", quoted(setdiff(now, first)), ", which the first rows did not have.")
  } else if (!all(first %in% now)) {
    paste0("left out ", quoted(setdiff(first, now)), ", which the first rows had.")
  } else {
    "gave them in another order than for the first rows."
  }
}

# `details` are cli templates, for the caller's frame.
abort_reader <- function(kind, label, rows, problem, details = NULL, ..., frame = parent.frame()) {
  heading <- sprintf("The reader of `%s` %s for %s.", printable(label), problem, format_rows(rows))
  abort_thaw(kind, c(as_template(heading), details), arg = label, rows = rows, ..., .envir = frame)
}

# `rows` increase.
format_rows <- function(rows) {
  count <- length(rows)
  if (count < 2) {
    if (count == 0) "no rows" else paste("row", rows)
  } else if (rows[[count]] - rows[[1]] == count - 1) {
    paste("rows", rows[[1]], "to", rows[[count]])
  } else {
    shown <- if (count > 5) c(rows[1:3], "...", rows[[count]]) else rows
    paste0("the ", count, " rows ", toString(shown))
  }
}

# Errors in the rows that were read ---------------------------------------------------------------

abort_in_rows <- function(error, rows) {
  error$rows <- rows
  abort_with_hint(error, paste0("This was found in ", format_rows(rows), "."))
}

# Adds the `rows`, which are NULL for data in memory, to an error about the values in them.
with_rows_hint <- function(rows, code) {
  withCallingHandlers(code, thaw_error = function(error) {
    is_about_values <- !is.null(error[["input"]]) || isTRUE(error[["arg"]] %in% c("x", "y"))
    if (!is.null(rows) && is_about_values) abort_in_rows(error, rows)
  })
}

check_first_axis <- function(is_batch_axis) {
  if (!is_batch_axis) {
    abort_thaw("shape", c(
      "The first axis of lazy rows must be the batch axis of the model's inputs.",
      i = "Have the reader give an example in each row, of the shape in {.fn model_inputs}."
    ))
  }
}

check_no_sequences <- function(ports, inputs, y = NULL) {
  if (any(vapply(c(inputs[is_sequence(ports)], y), is_sequence_list, NA))) {
    abort_thaw("unsupported", c(
      "Lazy rows can't be used with lists of sequences, which are padded to the longest of all.",
      i = "Give all the data in memory, or sequences of one length as an array (row, step, ...)."
    ))
  }
}

# Random numbers ----------------------------------------------------------------------------------

random_state <- function() globalenv()[[".Random.seed"]]

set_random_state <- function(state) assign(".Random.seed", state, envir = globalenv())

# Gives a function that evaluates a reader's code with random numbers of the readers' own, so that
# the caller draws what it would with data in memory. Their seed comes from the session's state.
local_reader_stream <- function(frame = parent.frame()) {
  origin <- start <- own <- NULL
  # If only the readers have drawn, the next call would give them the same numbers again.
  defer(frame = frame, function() {
    if (!identical(own, start) && identical(random_state(), origin)) stats::runif(1)
  })
  function(code) {
    if (is.null(random_state())) set.seed(NULL)
    session <- random_state()
    on.exit({
      own <<- random_state()
      set_random_state(session)
    })
    if (is.null(own)) {
      origin <<- session
      set.seed(sample.int(.Machine$integer.max, 1))
      start <<- random_state()
    } else {
      set_random_state(own)
    }
    code
  }
}
