# Encodes a data frame for a model whose one input is serialized tf.Example records.

# The features that the model parses, as columns; or NULL if it parses none. `is_used` marks those
# that `outputs` need, or all if that is NULL.
example_features <- function(model, outputs = NULL) {
  inputs <- model$inputs
  if (!identical(inputs$dtype, "string")) {
    return(NULL)
  }
  inputs$shape <- list(inputs$shape[[1]] %||% NA_integer_)
  fetches <- find_tensors(model, outputs %||% model$outputs$name, "outputs")
  features <- memoized(model, list("examples", inputs, fetches), {
    .Call(c_example_features, model_native(model), inputs, fetches)
  })
  features$is_used <- is.null(outputs) | features$name %in% features$name[features$is_used]
  if (length(features$name) > 0) lapply(features, `[`, !duplicated(features$name))
}

# Gives a function from a data frame of this layout to a list of the model's `input`. That has a raw
# vector for each row, or NA for one that is not complete.
example_encoder <- function(frame, features, input) {
  is_given <- features$name %in% names(frame)
  check_has_columns(frame, features$name[features$is_used & (is_given | !features$has_default)])
  # With no column at all, every row would get the answer for the defaults.
  if (!any(is_given)) {
    abort_thaw("argument", "{.arg newdata} has none of the model's features.", arg = "newdata")
  }
  given <- select_ports(features, features$is_used & is_given)
  selections <- lapply(seq_along(given$name), function(i) {
    select_feature(frame, lapply(given, `[[`, i))
  })
  # The parser requires these features, although no output uses them.
  blank <- select_ports(features, !features$is_used & !features$has_default & !is.na(features$size))
  incomplete <- Filter(function(selection) may_be_incomplete(selection, frame), selections)
  new_example_encoder(given, blank, selections, incomplete, nrow(frame), input)
}

select_feature <- function(frame, feature) {
  index <- match(feature$name, names(frame))
  x <- frame[[index]]
  check_not_date(x, feature$name)
  selection <- if (is.data.frame(x)) {
    select_columns(as_table(x, index), seq_along(x))
  } else {
    select_value(x, index)
  }
  if (!is_plain_list(x) || is.data.frame(x)) check_feature_size(prod(selection$dim[-1]), feature)
  c(selection, is_batched = TRUE)
}

new_example_encoder <- function(given, blank, selections, incomplete, count, input) {
  features <- join_ports(given, blank)
  widths <- c(vapply(selections, function(selection) prod(selection$dim[-1]), 0), blank$size)
  fillers <- list(0, "")[(blank$dtype == "string") + 1]
  empty <- array(list(NA), count)
  force(incomplete)
  force(input)
  function(frame) {
    rows <- if (length(incomplete) > 0) which(!missing_rows(incomplete, frame)) else seq_len(count)
    values <- c(.Call(c_selections_gather, selections, frame, rows), fillers)
    counts <- vector("list", length(values))
    for (i in seq_along(values)) {
      x <- values[[i]]
      counts[[i]] <- rep.int(as.integer(widths[[i]]), length(rows))
      if (i > length(selections)) {
        values[[i]] <- rep.int(x, widths[[i]] * length(rows))
      } else if (is.list(x)) {
        cells <- list_cells(x, lapply(features, `[[`, i))
        counts[[i]] <- lengths(cells)
        values[[i]] <- unlist(cells, recursive = FALSE, use.names = FALSE) %||% logical()
      } else if (length(dim(x)) > 1) {
        values[[i]] <- row_major_values(x)
      }
    }
    records <- empty
    if (length(rows) > 0) {
      records[rows] <- .Call(
        c_examples_encode, features$name, features$dtype, values, counts, length(rows)
      )
    }
    dimnames(records) <- list(row_names(frame))
    `names<-`(list(records), input)
  }
}

# The values of each row of a list column.
list_cells <- function(x, feature) {
  cells <- lapply(x, function(cell) if (is.raw(cell)) list(cell) else row_major_values(cell))
  if (length(unique(vapply(cells[lengths(cells) > 0], mode, ""))) > 1) {
    problem <- "Column {.code {printable(feature$name)}} must hold values of one type."
    abort_thaw("dtype", problem, arg = "newdata", columns = feature$name)
  }
  check_feature_size(lengths(cells), feature)
  cells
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
