# Encodes a data frame for a model whose one input is serialized tf.Example records.

# The features that the model parses, as columns; or NULL if it parses none. All count as
# used unless `outputs` are given.
example_features <- function(model, outputs = NULL) {
  inputs <- model$inputs
  if (!identical(inputs$dtype, "string")) {
    return(NULL)
  }
  inputs$shape <- list(inputs$shape[[1]] %||% NA_integer_)
  fetches <- find_tensors(model, outputs %||% model$outputs$name, "outputs")
  features <- remembered(model, list("examples", inputs, fetches), {
    .Call(c_example_features, model_native(model), inputs, fetches)
  })
  features$is_used <- is.null(outputs) | features$name %in% features$name[features$is_used]
  if (length(features$name) > 0) lapply(features, `[`, !duplicated(features$name))
}

# A list with a raw vector for each row, or NA for one that is not complete.
encode_examples <- function(frame, features) {
  is_given <- features$name %in% names(frame)
  check_has_columns(frame, features$name[features$is_used & (is_given | !features$has_default)])
  # With no column at all, every row would get the answer for the defaults.
  if (!any(is_given)) {
    abort_thaw("argument", "{.arg newdata} has none of the model's features.", arg = "newdata")
  }
  # The parser insists on these, though nothing reads them.
  is_blank <- !features$is_used & !features$has_default & !is.na(features$size)
  for (i in which(is_blank)) {
    blank <- if (features$dtype[[i]] == "string") "" else 0
    frame[[features$name[[i]]]] <- matrix(blank, nrow(frame), features$size[[i]])
  }
  features <- lapply(features, `[`, is_blank | features$is_used & is_given)
  columns <- lapply(features$name, function(name) feature_column(frame[[name]], name))
  incomplete <- unlist(lapply(columns, function(column) column$rows[is.na(column$values)]))
  is_complete <- !seq_len(nrow(frame)) %in% incomplete
  values <- lapply(columns, function(column) column$values[is_complete[column$rows]])
  counts <- lapply(columns, function(column) tabulate(column$rows, nrow(frame))[is_complete])
  for (i in seq_along(counts)) check_feature_size(counts[[i]], lapply(features, `[[`, i))

  records <- as.list(rep(NA, nrow(frame)))
  if (any(is_complete)) {
    records[is_complete] <- .Call(
      c_examples_encode, features$name, features$dtype, values, counts, sum(is_complete)
    )
  }
  records
}

# The `values` of a vector, an array or a list column, row by row, and the row of each (`rows`).
feature_column <- function(x, name) {
  if (is.data.frame(x)) x <- frame_matrix(x)
  if (!is.list(x)) {
    rows <- rep(seq_len(NROW(x)), each = prod(dim(x)[-1]))
    return(list(values = row_major_values(x), rows = rows))
  }
  cells <- lapply(x, function(cell) if (is.raw(cell)) list(cell) else row_major_values(cell))
  if (length(unique(vapply(cells[lengths(cells) > 0 & !is.na(x)], mode, ""))) > 1) {
    problem <- "Column {.code {printable(name)}} must hold values of one type."
    abort_thaw("dtype", problem, arg = "newdata", columns = name)
  }
  values <- unlist(cells, recursive = FALSE, use.names = FALSE) %||% logical()
  list(values = values, rows = rep(seq_along(cells), lengths(cells)))
}

row_major_values <- function(x) {
  if (is.factor(x)) x <- structure(as.character(x), dim = dim(x))
  if (is.null(dim(x))) x else as.vector(aperm(x))
}

check_feature_size <- function(counts, feature) {
  wrong <- counts[which(counts != feature$size & (counts > 0 | !feature$has_default))]
  if (length(wrong) > 0) {
    abort_thaw("shape", c(
      "Column {.code {printable(feature$name)}} must have {feature$size} value{?s} in each row.",
      x = "A row has {wrong[[1]]}.",
      i = "Give several values for each row as a matrix column or a list column."
    ), arg = "newdata", columns = feature$name)
  }
}
