# A model's `features` are the names of the columns that its inputs take: a list, named by input, of
# character vectors. An input that is not in it takes columns in order.

# Normalizes read_model()'s `features`.
as_features <- function(features, model) {
  if (is.null(features)) {
    return(NULL)
  }
  inputs <- predicting_part(model)$inputs
  if (!is.list(features)) features <- list(features)
  if (is.null(names(features))) {
    order <- if (length(inputs$name) == 1) inputs$name else model$input_order
    if (length(features) != length(order)) abort_unmatched_features(inputs$name)
    names(features) <- order
  }
  if (!all(names(features) %in% inputs$name)) abort_unmatched_features(inputs$name)
  shapes <- inputs$shape[match(names(features), inputs$name)]
  Map(check_feature_count, features, names(features), shapes)
  lapply(features, unname)
}

check_features <- function(features) {
  if (!is.list(features)) {
    return(check_labels(features))
  }
  if (!is.null(names(features))) check_named_list(features)
  for (columns in features) check_labels(columns %||% character(), arg = "features")
}

abort_unmatched_features <- function(inputs) {
  abort_thaw("argument", c(
    "{.arg features} must be a list that is named by the model's inputs.",
    i = if (length(inputs) > 0) "They are {.code {printable(inputs)}}."
  ), arg = "features")
}

check_feature_count <- function(columns, input, shape) {
  count <- column_count(shape)
  if (isTRUE(count != length(columns))) {
    abort_thaw("shape", paste(
      "Input {.code {printable(input)}} has {count} column{?s},",
      "but {.arg features} names {length(columns)}."
    ), arg = "features")
  }
}

column_count <- function(shape) {
  if (is.null(shape)) NA else if (length(shape) < 2) 1 else shape[[column_axis(shape)]]
}

# Records the column names of `x` as the features of the inputs that have none yet.
learn_features <- function(model, x) {
  part <- predicting_part(model, x)
  labels <- lapply(select_inputs(part, x, model$outputs$name), `[[`, "labels")
  are_names <- function(names) {
    length(names) > 0 && !anyNA(names) && all(nzchar(names)) && !anyDuplicated(names)
  }
  learned <- Filter(are_names, labels[setdiff(names(labels), names(model$features))])
  if (length(learned) > 0) model$features <- c(model$features, learned)
  invisible()
}

# The indices of `features` among an array's named columns. NULL if no reordering is needed.
feature_indices <- function(x, features) {
  names <- if (is.atomic(x) && length(dim(x)) > 1) column_names(x)
  if (!is.null(features) && !is.null(names) && !identical(names, features)) {
    with_arg_renamed("newdata", "inputs", check_has_columns(stats::setNames(nm = names), features))
    match(features, names)
  }
}

# A function that puts the columns of arrays like `x` in the order of `features`, or NULL.
column_arranger <- function(x, features) {
  indices <- feature_indices(x, features)
  if (!is.null(indices)) column_taker(column_axis(dim(x)), indices)
}

column_taker <- function(axis, indices) {
  force(axis)
  force(indices)
  function(x) {
    subscripts <- replace(lapply(dim(x), seq_len), axis, list(indices))
    do.call(`[`, c(list(x), subscripts, drop = FALSE))
  }
}
