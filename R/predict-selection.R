# A selection says where one input's values lie in a user's data, so that C can take any of its rows
# from these data or from others of their layout (src/bridge/predicting/layout.h). It is a list of:
#
#   paths             for each part, the indices that lead through nested lists to its vector
#   offsets, lengths  the range that each part takes of that vector
#   dim               the sizes of the parts side by side; or NULL for one value, just as it is
#   is_batched        whether its first axis holds the rows of the call
#   takes_any_rows    whether only its first size changes with the number of rows, from 1 up
#   is_column         whether it comes from a table, so that its first axis cannot be missing
#   labels            the names of the columns that it takes, if it is made of columns
#   row_names         the path of the value that may have its row names, or NULL
#   convert           NULL, or a function to apply to the value first, because its layout alone
#                     does not determine how to read it

select_as_is <- function(path, convert = NULL) list(paths = list(path), convert = convert)

select_value <- function(x, path, is_column = FALSE) {
  list(
    paths = list(path), offsets = 0, lengths = as.double(length(x)), dim = dim(x) %||% length(x),
    is_column = is_column, row_names = if (!is.null(row_names(x))) path
  )
}

gather_rows <- function(selections, data, rows = NULL) {
  `names<-`(.Call(c_selections_gather, selections, data, rows), names(selections))
}

# Whether each row has an NA in one of the selections; or just FALSE if there are none.
missing_rows <- function(selections, data) {
  is_missing <- FALSE
  for (selection in selections) {
    is_missing <- is_missing | .Call(c_selection_missing_rows, selection, data)
  }
  is_missing
}

# Whether a selection may have an NA. The layout records that only for whole vectors.
may_be_incomplete <- function(selection, data) {
  has_missing <- function(path) .Call(c_has_missing, value_at(data, path))
  any(vapply(unique(selection$paths), has_missing, NA))
}

value_at <- function(data, path) {
  for (index in path) data <- .subset2(data, index)
  data
}

convert_at <- function(data, path, convert) {
  if (length(path) == 0) {
    return(convert(data))
  }
  items <- unclass(data)
  items[[path[[1]]]] <- convert_at(items[[path[[1]]]], path[-1], convert)
  `oldClass<-`(items, oldClass(data))
}

needs_conversion <- function(selection) !is.null(selection$convert)

# Each of `selections` needs a conversion.
convert_data <- function(data, selections) {
  for (selection in selections) data <- convert_at(data, selection$paths[[1]], selection$convert)
  data
}

row_names <- function(x) {
  names <- attr(x, "row.names", exact = TRUE)
  if (!is.null(names)) {
    if (is.character(names) || .row_names_info(x) > 0) as.character(names)
  } else if (is.null(dim(x))) {
    names(x)
  } else {
    dimnames(x)[[1]]
  }
}

# A table is anything with named columns: a data frame, a list, an array, or a vector that is one
# row. It has a selection's `paths`, `offsets`, `lengths` and `row_names`, with a part for each
# column; the columns' `names`, their `widths` and the vectors that hold them (`values`); and the
# sizes of the axes before the columns (`rows`), which a list does not state. A list has its own
# `path`.
as_table <- function(x, path) {
  if (is.list(x)) {
    values <- unname(as.list(unclass(x)))
    return(list(
      names = names(x), values = values, paths = lapply(seq_along(values), function(i) c(path, i)),
      offsets = double(length(values)), lengths = as.double(lengths(values)),
      widths = vapply(values, function(column) prod(dim(column)[-1]), 0),
      row_names = if (is.data.frame(x)) path, rows = if (is.data.frame(x)) nrow(x), path = path
    ))
  }
  names <- column_names(x)
  size <- length(x) / length(names)
  is_row <- length(dim(x)) < 2
  list(
    names = names, values = rep(list(x), length(names)), paths = rep(list(path), length(names)),
    offsets = (seq_along(names) - 1) * size, lengths = rep(size, length(names)),
    widths = rep(1, length(names)), row_names = if (!is_row && !is.null(row_names(x))) path,
    rows = if (is_row) 1L else dim(x)[seq_len(column_axis(dim(x)) - 1)]
  )
}

# Columns lie along the last axis, not counting those of size one at the end.
column_axis <- function(sizes) max(2, which(is.na(sizes) | sizes != 1))

column_names <- function(x) {
  if (length(dim(x)) < 2) names(x) else dimnames(x)[[column_axis(dim(x))]]
}

# The columns at `indices` as one matrix, of text if `is_text` and otherwise of numbers.
select_columns <- function(table, indices, is_text = FALSE) {
  labels <- table$names[indices]
  values <- table$values[indices]
  check_column_types(values, labels, is_text)
  rows <- table$rows %||% common_rows(values, labels)
  list(
    paths = table$paths[indices], offsets = table$offsets[indices],
    lengths = table$lengths[indices], dim = c(rows, sum(table$widths[indices])),
    is_column = TRUE, labels = labels, row_names = table$row_names
  )
}

common_rows <- function(columns, labels) {
  counts <- vapply(columns, NROW, 0)
  if (any(counts != counts[[1]])) {
    found <- paste0(counts, " (", printable(labels), ")") # nolint: object_usage_linter.
    problem <- "The columns of {.arg newdata} must have one number of rows."
    abort_thaw("shape", c(problem, x = "They have {found}."), arg = "newdata")
  }
  counts[[1]]
}

is_numeric_column <- function(x) (is.numeric(x) || is.logical(x)) && !inherits(x, "integer64")

is_text_column <- function(x) is.character(x) || is.factor(x)

check_column_types <- function(columns, labels, is_text) {
  fits <- vapply(columns, if (is_text) is_text_column else is_numeric_column, NA)
  # One column alone keeps its type, which may be that of 64-bit integers or of a bare NA.
  is_lone <- length(columns) == 1 && inherits(columns[[1]], c("integer64", "logical"))
  if (all(fits) || is_lone) {
    return()
  }
  if (!is_text) Map(check_not_date, columns[!fits], labels[!fits])
  unfit <- printable(labels[!fits])
  kind <- if (is_text) "text" else "numeric" # nolint: object_usage_linter.
  abort_thaw("argument", c(
    "The model takes one {kind} matrix, but {.code {unfit}} {?is/are} not {kind}.",
    i = "Leave {cli::qty(unfit)}{?it/them} out, or encode {?it/them} as the model was trained."
  ), arg = "newdata", columns = unfit)
}

# R stores dates as days or seconds since 1970, which is unlikely to be what the model was trained
# on.
check_not_date <- function(x, name) {
  if (inherits(x, c("Date", "POSIXt", "difftime"))) {
    abort_thaw("argument", c(
      "{.code {printable(name)}} holds dates or times, where the model takes numbers.",
      i = "Turn them into the numbers that the model was trained on."
    ), arg = "newdata", columns = printable(name))
  }
}

frame_matrix <- function(frame) {
  selection <- select_columns(as_table(frame, integer()), seq_along(frame))
  gather_rows(list(selection), frame)[[1]]
}

abort_input <- function(kind, input, problem, advice = NULL, frame = parent.frame()) {
  problem <- cli::format_inline(problem, .envir = frame)
  heading <- "Can't use input {.code {printable(input$name)}}."
  abort_thaw(kind, c(heading, x = "{problem}", i = advice), input = input$name)
}

is_sequence_list <- function(x) is.list(x) && !is.data.frame(x) && length(dim(x)) < 2
