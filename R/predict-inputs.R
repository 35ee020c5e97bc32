# The rules by which `newdata` becomes a batch for each input. They look only at its layout, and
# give a selection (predict-selection.R) for each input.

# A named list of arrays.
as_model_inputs <- function(model, newdata, outputs = NULL) {
  selections <- select_inputs(model, newdata, outputs)
  unready <- Filter(needs_conversion, selections)
  if (length(unready) > 0) {
    return(as_model_inputs(model, convert_data(newdata, unready), outputs))
  }
  gather_rows(selections, newdata)
}

# With `outputs`, `newdata` may lack the features of a tf.Example that they do not depend on.
select_inputs <- function(model, newdata, outputs = NULL) {
  selections <- if (is_table_of_inputs(model, newdata)) {
    select_from_table(model, newdata, outputs)
  } else {
    select_from_values(model, newdata)
  }
  for (name in names(selections)[!vapply(selections, needs_conversion, NA)]) {
    selection <- selections[[name]]
    selections[[name]] <- shape_input(selection, newdata, port_at(feed_ports(model, name)))
  }
  selections
}

is_plain_list <- function(x) is.list(x) && is.null(dim(x)) && !inherits(x, "POSIXlt")

# Whether the names in `newdata` are column names, from which each input picks its own.
is_table_of_inputs <- function(model, newdata) {
  if (!is_plain_list(newdata)) {
    has_columns <- is.atomic(newdata) && !is.null(column_names(newdata))
    return(is.data.frame(newdata) || has_columns && length(model$inputs$name) > 1)
  }
  features <- unlist(model$features, use.names = FALSE)
  names <- names(newdata)
  any(features %in% names) && (all(features %in% names) || !all(names %in% model$inputs$name))
}

select_from_values <- function(model, newdata) {
  is_several <- is_plain_list(newdata) && !is_one_input(model, newdata)
  values <- name_inputs(model, if (is_several) newdata else list(newdata))
  paths <- if (is_several) as.list(seq_along(values)) else list(integer())
  Map(select_input, values, paths, names(values), MoreArgs = list(model = model))
}

# Whether a list is one input with an item for each row, rather than a list of inputs. Such items
# are sequences, or raw vectors that hold binary strings.
is_one_input <- function(model, x) {
  if (length(x) == 0 && identical(model$inputs$dtype, "string")) {
    TRUE
  } else if (!is.null(names(x))) {
    names_files(model, x)
  } else if (identical(is_sequence(model$inputs), TRUE)) {
    !(length(x) == 1 && is_sequence_list(x[[1]]))
  } else {
    length(model$inputs$name) == 1 && is_file_list(x)
  }
}

name_inputs <- function(model, inputs) {
  if (!is.null(names(inputs))) {
    check_named_list(inputs, arg = "newdata")
    return(under_port_names(inputs, model, "inputs"))
  }
  known <- model$inputs$name
  order <- if (length(known) <= 1) known else model$input_order
  if (length(known) == 0 && length(inputs) > 0) {
    abort_thaw("argument", c(
      "The model has no inputs of its own.",
      i = "Name the nodes to feed, in {.arg newdata} or in {.code read_model(inputs = )}.",
      i = "If it is a SavedModel, export it with a signature."
    ), arg = "newdata")
  }
  if (length(inputs) != length(order) || length(inputs) != length(known)) {
    abort_thaw("argument", c(
      "The model has {length(known)} input{?s}: {.code {printable(known)}}.",
      x = if (length(inputs) == length(known)) "The file does not record their order.",
      x = if (length(known) == 1) "{.arg newdata} is a list of {length(inputs)} values.",
      i = if (length(known) == 1) "Give one array or data frame, with a row for each example.",
      i = if (length(known) > 1) "Give {.arg newdata} as a list or a data frame with those names."
    ), arg = "newdata")
  }
  stats::setNames(inputs, as.character(order))
}

# The selection for the input `name`, whose whole value is `x`, found at `path` in the data.
select_input <- function(x, path, name, model, is_column = FALSE) {
  port <- feed_ports(model, name)
  features <- model$features[[name]]
  is_by_name <- names_features(x, features)
  if (is_by_name || is.data.frame(x)) {
    selection <- select_features(as_table(x, path), features, port)
    selection$is_column <- is_column || length(dim(x)) < 2
    return(selection)
  }
  convert <- if (is.raw(x) && is.null(dim(x))) list else input_converter(model, x, port)
  if (!is.null(convert)) {
    return(select_as_is(path, convert))
  }
  if (!is.atomic(x) && !is.list(x) || is.null(x)) {
    abort_argument("newdata", "an array, a list or a data frame", x)
  }
  check_not_date(x, name)
  c(select_value(x, path, is_column), list(labels = if (length(dim(x)) > 1) column_names(x)))
}

# Whether the names of `x` are feature names. For a list, or a vector for a one-column input, they
# are taken as row names unless they include a feature.
names_features <- function(x, features) {
  if (is.null(features) || !(is.atomic(x) || is_plain_list(x))) {
    return(FALSE)
  }
  names <- column_names(x)
  has_rows <- length(dim(x)) < 2 && (is.list(x) || length(features) == 1)
  if (has_rows) any(features %in% names) else !is.null(names)
}

# With no `features`, all the columns in order.
select_features <- function(table, features, port) {
  check_has_columns(stats::setNames(nm = table$names), features)
  indices <- if (is.null(features)) seq_along(table$names) else match(features, table$names)
  wide <- indices[vapply(table$values[indices], inherits, NA, "integer64")]
  is_for_floats <- length(indices) > 1 && is_float_dtype(port$dtype)
  if (is_for_floats && length(wide) > 0 && !is.null(table[["path"]])) {
    selection <- select_as_is(table$path, integer64_converter(wide))
    return(c(selection, list(labels = table$names[indices])))
  }
  is_text <- identical(port$dtype, "string")
  selection <- select_file_column(table, indices, port) %||% select_columns(table, indices, is_text)
  rank <- length(port$shape[[1]])
  is_lone <- length(selection$dim) == 2 && selection$dim[[2]] == 1
  if (is_lone && (rank == 1 || rank == 0 && is_text)) selection$dim <- selection$dim[[1]]
  selection
}

# Converts integer64 columns, which database drivers often return, to doubles.
integer64_converter <- function(indices) {
  force(indices)
  function(table) {
    check_suggested("bit64", "A column of 64-bit integers")
    for (i in indices) table[[i]] <- bit64::as.double.integer64(table[[i]])
    table
  }
}

select_from_table <- function(model, x, outputs) {
  inputs <- model$inputs
  table <- as_table(x, integer())
  columns <- port_keys(model, "inputs")
  is_by_name <- !columns %in% table$names & inputs$name %in% table$names
  columns[is_by_name] <- inputs$name[is_by_name]
  if (length(columns) == 1 && is.null(model$features) && !is_input_column(columns, table, inputs)) {
    examples <- example_features(model, outputs)
    selection <- if (is.null(examples)) {
      select_features(table, NULL, inputs)
    } else {
      select_as_is(integer(), example_encoder(x, examples, inputs$name))
    }
    return(stats::setNames(list(selection), inputs$name))
  }
  # A column with an input's name may hold all its features, as a matrix column does.
  features <- Map(inputs$name, columns, f = function(name, column) {
    features <- model$features[[name]]
    if (!column %in% table$names || any(features %in% table$names)) features
  })
  check_has_columns(stats::setNames(nm = table$names), unlist(Map(`%||%`, features, columns)))
  Map(inputs$name, columns, features, f = function(name, column, features) {
    if (!is.null(features) || !is.list(x)) {
      return(select_features(table, features %||% column, feed_ports(model, name)))
    }
    index <- match(column, table$names)
    selection <- select_input(table$values[[index]], index, name, model, is.data.frame(x))
    if (is.data.frame(x)) selection$row_names <- integer()
    selection
  })
}

# Whether one column holds the whole input. A column may have the input's name by chance, as with an
# input `x` and the columns `x`, `y` and `z`.
is_input_column <- function(column, table, port) {
  widths <- port$shape[[1]][-1]
  is_matrix <- length(table$names) > 1 && isTRUE(sum(table$widths) == prod(widths))
  column %in% table$names && !is_matrix
}

check_has_columns <- function(frame, wanted) {
  absent <- setdiff(wanted, names(frame))
  if (length(absent) > 0) {
    absent <- printable(absent)
    problem <- "{.arg newdata} has no {cli::qty(absent)}column{?s} {.code {absent}}."
    hint <- nearest_names_hint(absent[[1]], setdiff(names(frame), wanted))
    abort_thaw("argument", c(problem, hint), arg = "newdata", columns = absent)
  }
  repeated <- printable(intersect(wanted, names(frame)[duplicated(names(frame))]))
  if (length(repeated) > 0) {
    problem <- "{.arg newdata} has two columns named {.code {repeated[[1]]}}."
    abort_thaw("argument", problem, arg = "newdata", columns = repeated)
  }
}

# Gives a selection of `data` the axes that it lacks for `input`, which is one port.
shape_input <- function(selection, data, input) {
  path <- selection$paths[[1]]
  x <- value_at(data, path)
  if (is_sequence(input) && is_sequence_list(x)) {
    return(selection)
  }
  if (takes_indices(input) && length(selection$dim) == 1) {
    may_be_dense <- !selection$is_column && is.null(dim(x)) && length(x) == class_count(input)
    convert <- if (may_be_dense || is.factor(x)) sparse_vector_converter(input, may_be_dense)
    return(if (is.null(convert)) selection else select_as_is(path, convert))
  }
  has_time <- length(selection$dim) == length(input$shape)
  shape <- if (is_sequence(input) && !has_time) input$shape[-2] else input$shape
  with_batch_axis(selection, shape, data)
}

with_batch_axis <- function(selection, shape, data) {
  sizes <- selection$dim
  takes_scalar <- length(shape) == 0 && (!is.null(shape) || !selection$is_column)
  if (takes_scalar && identical(as.double(sizes), 1)) {
    path <- selection$paths[[1]]
    x <- value_at(data, path)
    if (length(array_shape(x)) == 0) {
      return(c(select_as_is(path), if (is_file_list(x)) selection["row_names"]))
    }
  }
  lacks <- missing_axes(sizes, shape, selection$is_column)
  selection$dim <- c(rep(1, lacks[["before"]]), sizes, rep(1, lacks[["after"]]))
  if (lacks[["before"]] > 0) selection$row_names <- NULL
  selection$takes_any_rows <- length(selection$paths) > 0 &&
    has_batch_axis(sizes, shape, selection$is_column) &&
    NROW(value_at(data, selection$paths[[1]])) == sizes[[1]]
  selection
}

# Whether the first of `sizes` is the batch axis, however many rows there are, and the input takes
# any number of rows.
has_batch_axis <- function(sizes, shape, is_column) {
  if (is.null(shape)) {
    return(length(sizes) > 1)
  }
  length(shape) > 0 && is.na(shape[[1]]) &&
    (is_column || length(sizes) == length(shape) || has_one_per_row(sizes, shape))
}

has_one_per_row <- function(sizes, shape) length(sizes) == 1 && isTRUE(all(shape[-1] == 1))

# How many axes of size 1 to add `before` and `after` `sizes` to match `shape`. A single example
# needs a batch axis before, and the input may have further axes of size 1 at its end.
missing_axes <- function(sizes, shape, is_column) {
  spare <- length(shape) - length(sizes)
  if (spare <= 0) {
    return(c(before = 0, after = 0))
  }
  fits <- function(before) {
    after <- spare - before
    whole <- c(rep(1, before), sizes, rep(1, after))
    all(whole[-1] == shape[-1], na.rm = TRUE) && all(rev(shape)[seq_len(after)] %in% 1)
  }
  is_one_per_row <- is_column && length(sizes) == 1 || has_one_per_row(sizes, shape)
  before <- if (is_one_per_row || is_column) 0 else Find(fits, if (spare == 1) 1:0 else 0:1)
  is_filled <- !is.null(before) && (is_one_per_row || fits(before))
  c(before = before %||% 0, after = if (is_filled) spare - before else 0)
}

# Gives the value `x` the axes that it lacks for an input of that shape.
as_batch <- function(x, shape, is_column) {
  if (is.data.frame(x)) x <- frame_matrix(x)
  selection <- with_batch_axis(select_value(x, integer(), is_column), shape, x)
  gather_rows(list(selection), x)[[1]]
}
