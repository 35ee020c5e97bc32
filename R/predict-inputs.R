# From `newdata` to a named list with a batch for each input.

# The model without the losses that its file may hold, and the labels that only they need.
predicting_part <- function(model, newdata = NULL, outputs = NULL) UseMethod("predicting_part")

#' @export
predicting_part.thaw_model <- function(model, newdata = NULL, outputs = NULL) model

# With `outputs`, `newdata` may lack the features of a tf.Example that they do not depend on.
as_model_inputs <- function(model, newdata, outputs = NULL) UseMethod("as_model_inputs")

#' @export
as_model_inputs.thaw_model <- function(model, newdata, outputs = NULL) {
  inputs <- split_newdata(model, newdata, outputs)
  shapes <- feed_ports(model, as.character(names(inputs)))$shape
  Map(as_batch, inputs, shapes, MoreArgs = list(is_column = is.data.frame(newdata)))
}

# A named list of what `newdata` holds for each input.
split_newdata <- function(model, newdata, outputs = NULL) {
  inputs <- if (is.data.frame(newdata)) {
    frame_inputs(model, newdata, outputs)
  } else if (is.list(newdata) && is.null(dim(newdata)) && !is_raw_list(newdata)) {
    name_inputs(model, newdata)
  } else {
    name_inputs(model, list(newdata))
  }
  if (!is.null(model$features) && !is.data.frame(newdata) && length(inputs) == 1) {
    inputs[[1]] <- order_features(inputs[[1]], model$features)
  }
  inputs
}

# Strings that are not text.
is_raw_list <- function(x) length(x) > 0 && is.null(names(x)) && all(vapply(x, is.raw, NA))

name_inputs <- function(model, inputs) {
  if (!is.null(names(inputs))) {
    check_named_list(inputs, arg = "newdata")
    return(inputs)
  }
  known <- model$inputs$name
  order <- if (length(known) <= 1) known else model$input_order
  if (length(known) == 0 && length(inputs) > 0) {
    abort_thaw("argument", c(
      "The model has no inputs of its own.",
      i = "Name nodes in {.arg newdata}. If it is a SavedModel, export it with a signature."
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
  stats::setNames(inputs, order)
}

frame_inputs <- function(model, frame, outputs) {
  inputs <- model$inputs
  if (!is.null(model$features)) {
    check_has_columns(frame, model$features)
    return(stats::setNames(list(frame_matrix(frame[model$features])), inputs$name))
  }
  if (length(inputs$name) != 1 || has_input_column(frame, inputs$name, inputs$shape[[1]])) {
    check_has_columns(frame, inputs$name)
    return(as.list(frame[inputs$name]))
  }
  features <- example_features(model, outputs)
  if (!is.null(features)) {
    return(stats::setNames(list(encode_examples(frame, features)), inputs$name))
  }
  if (identical(inputs$dtype, "string")) {
    frame[] <- lapply(frame, function(x) if (is.factor(x)) as.character(x) else x)
    values <- if (ncol(frame) == 1) frame[[1]] else frame_matrix(frame, is.character, "text")
  } else {
    values <- frame_matrix(frame)
    if (ncol(values) == 1 && length(inputs$shape[[1]]) == 1) dim(values) <- NULL
  }
  stats::setNames(list(values), inputs$name)
}

# One of a matrix's columns may have the input's name by chance, as `x` has beside `y` and `z`.
has_input_column <- function(frame, name, shape) {
  is_matrix <- length(shape) == 2 && ncol(frame) > 1 &&
    isTRUE(sum(vapply(frame, NCOL, 0L)) == shape[[2]])
  name %in% names(frame) && !is_matrix
}

check_has_columns <- function(frame, wanted) {
  absent <- printable(setdiff(wanted, names(frame)))
  if (length(absent) > 0) {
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

is_numeric_column <- function(x) (is.numeric(x) || is.logical(x)) && !inherits(x, "integer64")

frame_matrix <- function(frame, fits = is_numeric_column, kind = "numeric") {
  unfit <- printable(names(frame)[!vapply(frame, fits, NA)])
  if (length(unfit) > 0) {
    abort_thaw("argument", c(
      "The model takes one {kind} matrix, but {.code {unfit}} {?is/are} not {kind}.",
      i = "Leave {cli::qty(unfit)}{?it/them} out, or encode {?it/them} as the model was trained."
    ), arg = "newdata", columns = unfit)
  }
  columns <- sum(vapply(frame, NCOL, 0L))
  array(unlist(frame, use.names = FALSE) %||% logical(), c(nrow(frame), columns))
}

check_features <- function(features, inputs) {
  if (is.null(features)) {
    return(NULL)
  }
  shape <- if (length(inputs$name) == 1) inputs$shape[[1]] %||% c(NA, NA)
  if (length(shape) != 2) {
    abort_thaw("argument", "{.arg features} needs a model with one matrix input.", arg = "features")
  }
  if (isTRUE(shape[[2]] != length(features))) {
    problem <- "The model has {shape[[2]]} column{?s}, but {.arg features} has {length(features)}."
    abort_thaw("shape", problem, arg = "features")
  }
  features
}

# A matrix or one example whose columns have names is matched by them, as a data frame is.
order_features <- function(x, features) {
  labels <- if (is.matrix(x)) colnames(x) else if (is.null(dim(x))) names(x)
  if (is.null(labels)) {
    return(x)
  }
  check_has_columns(stats::setNames(nm = labels), features)
  if (is.matrix(x)) x[, features, drop = FALSE] else x[features]
}

# Gives `x` the batch axis, or the one unit, that it lacks for an input of that shape.
as_batch <- function(x, shape, is_column) {
  if (is.data.frame(x)) x <- frame_matrix(x)
  if (is.factor(x)) x <- structure(as.character(x), dim = dim(x), names = names(x))
  if (is.raw(x)) x <- list(x)
  if (!is.atomic(x) && !is.list(x) || is.null(x)) {
    abort_argument("newdata", "an array, a list or a data frame", x)
  }
  with_batch_axis(x, shape, is_column)
}

with_batch_axis <- function(x, shape, is_column) {
  sizes <- dim(x) %||% length(x)
  is_one_per_row <- length(sizes) == 1 && length(shape) >= 1 && isTRUE(all(shape[-1] == 1))
  if (is_column && identical(sizes, 1L) && identical(shape, integer())) {
    x
  } else if (is_one_per_row || (is_column && length(sizes) == 1)) {
    with_sizes(x, c(sizes, rep(1, max(length(shape) - 1, 0))), row_names = names(x))
  } else if (!is_column && is_one_example(sizes, shape)) {
    with_sizes(x, c(1, sizes))
  } else {
    x
  }
}

is_one_example <- function(sizes, shape) {
  length(sizes) == length(shape) - 1 && all(sizes == shape[-1], na.rm = TRUE)
}

with_sizes <- function(x, sizes, row_names = NULL) {
  force(row_names)
  dim(x) <- sizes
  if (!is.null(row_names)) rownames(x) <- row_names
  x
}
