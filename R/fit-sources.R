# A source gives a trainer its batches, from examples in memory or from lazy rows. It is a list of:
#
#   rows                     the numbers of its rows among the examples'
#   batch_size, block_size   the rows in one step, and in one call of the engine
#   fills_batches            whether the graph takes no other batch size
#   request, targets, weights
#                            what the columns are (fit-columns.R)
#   with_block(rows, use)    gives `use(block, indices)`, for a block that has the rows at `indices`

# From data in memory, a progress bar moves after this many batches.
batches_per_call <- 32

# A source for each of the `parts` (split_rows()) of the examples, which are from open_examples().
local_sources <- function(task, examples, parts, frame = parent.frame()) {
  columns <- with_rows_hint(examples$data$first_rows, example_columns(task, examples, parts))
  block <- if (is.null(examples$data)) local_block(columns, frame)
  columns$values <- NULL
  Map(parts, columns$weights, f = function(part, weights) {
    check_whole_batches(task$model, length(part$rows), columns$fixed_size)
    size <- columns$fixed_size %||% min(task$batch_size, length(part$rows))
    source <- list(
      rows = part$rows, batch_size = size, fills_batches = !is.null(columns$fixed_size),
      request = columns$request, targets = columns$targets, weights = weights
    )
    if (is.null(block)) {
      source$block_size <- lazy_block_size(examples$data, size)
      source$with_block <- block_reader(task, examples, parts)
    } else {
      source$block_size <- size * batches_per_call
      source$with_block <- function(rows, use) use(block, rows)
    }
    source
  })
}

# `arguments` are from validation_arguments().
local_validation_source <- function(task, arguments, node, stream, frame = parent.frame()) {
  renaming <- function(from, code) with_arg_renamed(from, "validation_data", code)
  data <- open_data(arguments, stream, paste0("validation_data[[", 1:3, "]]"))
  examples <- renaming("newdata", renaming("x", {
    open_examples(task$model, data, node, task$batch_size)
  }))
  source <- renaming("y", local_whole_source(task, examples, frame))
  with_block <- source$with_block
  source$with_block <- function(rows, use) renaming("x", renaming("y", with_block(rows, use)))
  source
}

local_whole_source <- function(task, examples, frame = parent.frame()) {
  local_sources(task, examples, list(list(rows = seq_len(examples$count))), frame)[[1]]
}

local_block <- function(columns, frame = parent.frame()) {
  block <- .Call(c_row_block_create, columns$ports, columns$values)
  defer(function() .Call(c_training_close, block), frame)
  block
}

# Rows that only fill a batch would move a model's state.
check_whole_batches <- function(model, count, fixed_size) {
  if (!is.null(fixed_size) && count %% fixed_size != 0 && length(state_variables(model)) > 0) {
    abort_thaw("shape", c(
      "The model takes a batch of {fixed_size} rows, but the data have {format_count(count)}.",
      x = "The model changes its state as it runs.",
      i = "Give a whole number of batches."
    ), arg = "x")
  }
}

# Lazy rows ---------------------------------------------------------------------------------------

# The examples of `data`, which are from open_data(). Of lazy data these are only the first few, but
# with the `count` of all. They then also have the `data`, and `convert()`, which gives the examples
# of any rows that were read from those.
open_examples <- function(model, data, node, batch_size) {
  if (is.null(data$read)) {
    return(new_examples(model, data$first$x, data$first$y, data$first$sample_weight, node))
  }
  labels <- all_labels(data, batch_size)
  convert <- function(values) {
    new_examples(model, values$x, as_factors(values$y, labels), values$sample_weight, node)
  }
  # Unless they have an NA, what is wrong with the first rows is wrong with all.
  has_missing <- anyNA(data$first, recursive = TRUE)
  examples <- with_rows_hint(if (has_missing) data$first_rows, convert(data$first))
  check_first_axis(examples$count == length(data$first_rows))
  check_no_sequences(feed_ports(model, names(examples$inputs)), examples$inputs, examples$y)
  replace(examples, c("count", "data", "convert"), list(data$count, data, convert))
}

# The labels in each text vector of `y`, in lists that are nested as it is. They decide the classes,
# so all of `y` is read for them. That also finds a factor whose levels change from block to block,
# before the first block's are taken for the classes.
all_labels <- function(data, batch_size) {
  add <- function(y, labels, count) {
    if (is.data.frame(y) || is_list_of_values(y, count)) {
      Map(add, y, labels %||% list(NULL), count)
    } else if (is.character(y)) {
      union(labels, y)
    }
  }
  if (!any(rapply(data$first["y"], is_labels))) {
    return(NULL)
  }
  labels <- NULL
  done <- 0
  for (end in block_ends(data$count, lazy_block_size(data, batch_size))) {
    labels <- add(data$read((done + 1):end, "y")$y, labels, end - done)
    done <- end
  }
  labels
}

as_factors <- function(y, labels) {
  if (is.null(unlist(labels))) {
    y
  } else if (is.list(y)) {
    replace(y, seq_along(y), Map(as_factors, y, labels))
  } else {
    structure(factor(y, sort(labels)), dim = dim(y))
  }
}

# Gives a lazy source's `with_block()`. A reader gets its rows in increasing order, as a file or a
# database gives them most readily, and they are shuffled within the block.
block_reader <- function(task, examples, parts) {
  function(rows, use) {
    # A lone row is apt to lose its first axis, so it is read with others.
    sorted <- sort(if (length(rows) == 1) union(rows, examples$data$first_rows) else rows)
    frame <- environment()
    block <- convert_rows(examples$data$read(sorted), sorted, function(values) {
      local_block(example_columns(task, examples$convert(values), parts), frame)
    })
    use(block, match(rows, sorted))
  }
}

# Gives `convert(values)`, for lazy data's `rows`. An error names the first row that fails alone.
convert_rows <- function(values, rows, convert) {
  force(values)
  tryCatch(convert(values), thaw_error = function(error) {
    # The row is taken twice, since a single one might pass for an example without a batch axis.
    fails <- function(i) {
      twice <- take_data_rows(values, c(i, i), length(rows))
      inherits(tryCatch(convert(twice), thaw_error = identity), "thaw_error")
    }
    # All fail if one stray value has changed the type of its column.
    some_pass <- !is.na(Position(Negate(fails), seq_along(rows)))
    first <- if (some_pass) Find(fails, seq_along(rows))
    abort_in_rows(error, rows[first %||% TRUE])
  })
}
