# The bytes of files as inputs: a raw vector is one string, and a list of them has one for each row.

# NA stands for a missing file.
is_file_list <- function(x) is_sequence_list(x) && any(vapply(x, is.raw, NA))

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
  call$batching <- list(
    count = call$selections[[1]]$dim[[1]], size = 1, is_separable = TRUE, is_per_file = TRUE,
    incomplete = call$selections, verbose = settings$verbose
  )
  call$encode <- only_file
  call$detour <- "run_batches"
  call
}

only_file <- function(values) list(values[[1]][[1]])

# One file's result as one row: it gains a first axis, unless it has one of size 1.
as_file_row <- function(x) if (isTRUE(dim(x)[1] == 1)) x else array(x, c(1, dim(x)))

# The selections' lists of files. The tf.Example records that thaw encodes are an array instead.
selected_files <- function(selections, data) {
  values <- lapply(selections, function(selection) value_at(data, selection$paths[[1]]))
  Filter(function(x) is.null(dim(x)) && is_file_list(x), values)
}

check_files <- function(files) {
  is_file_or_missing <- function(x) is.raw(x) || rlang::is_string(x) || rlang::is_na(x)
  row <- Position(Negate(is_file_or_missing), files)
  if (!is.na(row)) {
    abort_thaw("dtype", c(
      "Each file must be a raw vector, or {.code NA} if it is missing.",
      x = "Row {row} is {.obj_type_friendly {files[[row]]}}."
    ), row = row)
  }
}

# Runs `rows`, and adds to a decoder's error the row that caused it. The engine can't tell that, as
# it decodes inside the graph's own loop, so the rows are run again one by one.
run_naming_bad_file <- function(run_rows, rows, call, data) {
  tryCatch(run_rows(rows), thaw_error = function(error) {
    ops <- .Call(c_tensorflow_operators)
    decoders <- c(ops$op[ops$family == "media"], "DecodeBase64")
    fails_alone <- function(row) {
      again <- tryCatch(run_rows(row), thaw_error = identity)
      inherits(again, "thaw_error") && identical(conditionMessage(again), conditionMessage(error))
    }
    if (isTRUE(error[["op"]] %in% decoders) && !isTRUE(call$batching$writes_state)) {
      rows <- rows %||% seq_len(call$batching$count)
      error$row <- if (length(rows) == 1) rows else Find(fails_alone, rows)
    }
    if (is.null(error[["row"]])) rlang::cnd_signal(error)
    name <- if (!is.null(call$row_names)) call$row_names(data)[[error$row]]
    label <- if (!is.null(name)) paste0(" (`", printable(name), "`)")
    abort_with_hint(error, paste0("The file is in row ", error$row, label, "."))
  })
}
