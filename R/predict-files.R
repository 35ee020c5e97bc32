# The bytes of files as inputs: a raw vector is one string, and a list of them has one for each row.

is_file_list <- function(x) is_sequence_list(x) && length(x) > 0 && all(vapply(x, is.raw, NA))

# Whether the names of such a list are those of its rows, as the files' own would be.
names_files <- function(model, x) {
  identical(model$inputs$dtype, "string") && is_file_list(x) &&
    !any(names(x) %in% model$inputs$name) && all(is.na(resolve_names(model, names(x))))
}

# A table's one column of files, for an input of strings; or else NULL.
select_file_column <- function(table, indices, port) {
  if (length(indices) == 1 && identical(port$dtype, "string")) {
    files <- table$values[[indices]]
    if (is_file_list(files)) {
      selection <- select_value(files, table$paths[[indices]], is_column = TRUE)
      `[[<-`(selection, "row_names", table$row_names)
    }
  }
}

# Whether the data are several files, for a graph that takes only one. Older ones often do, and
# may not say so.
takes_files_in_turn <- function(call, data) {
  selection <- if (length(call$selections) == 1) call$selections[[1]]
  files <- if (isTRUE(selection$is_batched)) value_at(data, selection$paths[[1]])
  if (!is_file_list(files) || !identical(call$ports$dtype, "string")) {
    return(FALSE)
  }
  shape <- call$ports$shape[[1]]
  if (!is.null(shape)) {
    return(length(shape) == 0)
  }
  ports <- ports_like(call$ports, list(array("", 2)))
  anyNA(.Call(c_model_rows, call$native, ports, list(NULL), call$fetches, TRUE, call$mode)$dtype)
}

with_file_loop <- function(call, settings) {
  count <- call$selections[[1]]$dim[[1]]
  call$batching <- list(count = count, size = 1, is_separable = TRUE, verbose = settings$verbose)
  call$encode <- only_file
  call$detour <- "run_batches"
  call
}

only_file <- function(values) list(values[[1]][[1]])
