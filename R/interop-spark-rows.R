# Spark writes rows as JSON, and R reads a whole partition of them at once. sparklyr's own
# conversion takes milliseconds for each row, rounds 64-bit integers, and can't carry arrays.
#
# A layout has an entry for each column that R gets, under the name that it has in R:
#
#   name         its name in Spark
#   source       its name in a frame from numbered_frame()
#   is_ml_vector whether it holds the vectors of Spark's ML, which count as arrays
#   type, depth  Spark's type for its values, and the number of arrays around them
#   is_exact     whether a 64-bit integer must not be rounded
#   form         what its arrays become: one "array", a list of "sequences", or "either"
#   sizes        the sizes of an array, for a partition in which all are null
#   levels       NULL, or the labels that make it a factor

spark_number_types <- c("byte", "short", "integer", "long", "float", "double", "decimal")

spark_input_types <- c(spark_number_types, "boolean", "string", "binary")

# `schema` is a Spark data frame's, as JSON.
schema_layout <- function(schema) {
  fields <- jsonlite::parse_json(schema)$fields
  layout <- Map(fields, spark_sources(length(fields)), f = function(field, source) {
    column <- list(name = field$name, source = source, is_exact = FALSE, form = "either")
    c(column, unwrap_spark_type(field$type))
  })
  stats::setNames(layout, vapply(layout, `[[`, "", "name"))
}

spark_sources <- function(count) paste0("c", seq_len(count))

unwrap_spark_type <- function(type, depth = 0) {
  if (is.character(type)) {
    list(type = sub("[(].*", "", type), depth = depth, is_ml_vector = FALSE)
  } else if (type$type == "array") {
    unwrap_spark_type(type$elementType, depth + 1)
  } else if (depth == 0 && identical(type$class, "org.apache.spark.ml.linalg.VectorUDT")) {
    list(type = "double", depth = 1, is_ml_vector = TRUE)
  } else {
    unwrap_spark_type(type$type, depth)
  }
}

# The entries of `layout` for `columns`, which come from the argument `arg`.
select_layout <- function(layout, columns, arg = "data") {
  with_arg_renamed("newdata", arg, check_has_columns(layout, columns))
  layout[columns]
}

check_spark_types <- function(layout) {
  column <- Find(function(column) !column$type %in% spark_input_types, layout)
  if (!is.null(column)) {
    abort_thaw("dtype", c(
      "Column {.code {printable(column$name)}} holds values of Spark's type {column$type}.",
      i = "A model takes numbers, logicals, strings, bytes, and arrays of these."
    ), columns = column$name)
  }
}

# The columns that feed the model, each read as its input needs. `layout` has those on offer, and
# `rows` are a few of their rows.
input_layout <- function(model, layout, rows, outputs = NULL) {
  model <- predicting_part(model, rows, outputs)
  examples <- if (length(model$inputs$name) == 1) example_features(model, outputs)
  if (is.null(examples) && is_lone_array(layout, model)) {
    names(layout) <- names(rows) <- model$inputs$name
  }
  selections <- select_inputs(model, rows, outputs)
  columns <- lapply(selections, function(selection) unlist(selection$paths))
  for (input in names(columns)) {
    port <- port_at(feed_ports(model, input))
    is_alone <- length(columns[[input]]) == 1
    for (i in columns[[input]]) {
      sizes <- if (is_alone) port$shape[-1] else dim(rows[[i]])[-1]
      layout[[i]]$sizes <- replace(sizes, is.na(sizes), 1)
      layout[[i]]$form <- if (is_alone && is_sequence(port)) "sequences" else "array"
      layout[[i]]$is_exact <- port$dtype %in% c("int64", "uint64")
    }
  }
  encoded <- which(names(layout) %in% examples$name[examples$is_used])
  for (i in encoded) layout[[i]]$is_exact <- TRUE
  layout <- layout[sort(unique(c(unlist(columns), encoded)))]
  check_spark_types(layout)
  layout
}

# Such a column is the whole input, whatever its name.
is_lone_array <- function(layout, model) {
  length(layout) == 1 && layout[[1]]$depth > 0 && length(model$inputs$name) == 1 &&
    !names(layout) %in% unlist(model$features)
}

# Writing -----------------------------------------------------------------------------------------

# The SQL expression that gives a row's JSON.
row_sql <- function(layout) {
  fields <- sprintf("'%d', %s", seq_along(layout), vapply(layout, column_sql, ""))
  sprintf("to_json(named_struct(%s), map('ignoreNullFields', 'false'))", toString(fields))
}

column_sql <- function(column) {
  type <- sent_type(column)
  if (!type %in% spark_input_types) {
    return("false")
  }
  type <- paste0(strrep("array<", column$depth), type, strrep(">", column$depth))
  sprintf("CAST(%s AS %s)", array_source(column), type)
}

# json_lines() adds a column that has ML's vectors as arrays.
array_source <- function(column) paste0(column$source, if (column$is_ml_vector) "_array")

sent_type <- function(column) {
  if (column$type == "long" && column$is_exact) {
    "string"
  } else if (column$type %in% spark_number_types) {
    "double"
  } else {
    column$type
  }
}

# Reading -----------------------------------------------------------------------------------------

# A data frame from a JSON array of rows, as a string or its bytes. A null becomes NA.
parse_rows <- function(json, layout) {
  text <- if (is.raw(json)) rawToChar(json) else json
  Encoding(text) <- "UTF-8"
  cells <- matrix(unnest(jsonlite::parse_json(text)), length(layout))
  columns <- Map(function(column, i) parse_column(cells[i, ], column), layout, seq_along(layout))
  structure(columns, class = "data.frame", row.names = .set_row_names(ncol(cells)))
}

unnest <- function(lists) as.list(unlist(lists, recursive = FALSE, use.names = FALSE))

parse_column <- function(cells, column) {
  if (column$depth == 0 || !column$type %in% spark_input_types) {
    return(parse_values(cells, column))
  }
  sizes <- c(column$sizes, rep(1, column$depth))[seq_len(column$depth)]
  stacked <- if (column$form != "sequences") stack_arrays(cells, column, sizes)
  if (!is.null(stacked)) {
    return(stacked)
  }
  sequences <- lapply(cells, function(cell) stack_arrays(cell %||% list(NULL), column, sizes[-1]))
  if (column$form == "array" || column$form == "sequences" && any(vapply(sequences, is.null, NA))) {
    abort_thaw("shape", c(
      "The arrays in column {.code {printable(column$name)}} have different sizes.",
      i = "Pad or cut them to one size."
    ), columns = column$name)
  }
  sequences
}

# One array with a row for each of `cells`, or NULL if their sizes differ. `usual` has a size for
# each level of a cell, which is used if no cell shows it.
stack_arrays <- function(cells, column, usual) {
  sizes <- length(cells)
  for (size in usual) {
    is_null <- vapply(cells, is.null, NA)
    if (!all(is_null)) size <- unique(lengths(cells[!is_null]))
    if (length(size) > 1) {
      return(NULL)
    }
    cells[is_null] <- list(vector("list", size))
    cells <- unnest(cells)
    sizes <- c(sizes, size)
  }
  values <- parse_values(cells, column)
  if (length(sizes) == 1) {
    return(values)
  }
  `dim<-`(values[c(aperm(array(seq_along(values), rev(sizes))))], sizes)
}

# A number that is not finite comes as a string, which as.double() reads.
parse_values <- function(cells, column) {
  cells[lengths(cells) == 0] <- NA
  switch(sent_type(column),
    double = as.double(cells),
    binary = lapply(cells, function(cell) if (is.na(cell)) NA else jsonlite::base64_dec(cell)),
    string = parse_strings(as.character(unlist(cells)), column),
    as.logical(cells)
  )
}

parse_strings <- function(strings, column) {
  if (!is.null(column$levels)) {
    return(factor(strings, union(column$levels, strings)))
  }
  if (column$type == "string") {
    return(strings)
  }
  numbers <- as.double(strings)
  if (all(abs(numbers) < 2^53, na.rm = TRUE)) {
    return(numbers)
  }
  check_suggested("bit64", "A column of 64-bit integers")
  bit64::as.integer64(strings)
}
