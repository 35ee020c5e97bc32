# Prints the tensors of a reader, a store or a context.

# An object-based checkpoint's keys are shown as paths, beside the names that Python gave.
print_tensors <- function(x, title, n) {
  listing <- list_tensors(x)
  objects <- tryCatch(checkpoint_objects(x), thaw_error = function(error) NULL)
  if (is.null(objects)) {
    return(print_listing(title, listing, n))
  }
  suffix <- "/.ATTRIBUTES/VARIABLE_VALUE"
  keys <- valid_text(listing$name)
  listing <- lapply(listing, `[`, order(!endsWith(keys, suffix)))
  python_names <- objects$python_name[match(listing$name, objects$key)]
  python_names[is.na(python_names)] <- ""
  listing$name <- sub(paste0(suffix, "$"), "/*", valid_text(listing$name))
  print_listing(title, listing, n, list(`Python name` = python_names))
  cat("  /* stands for ", suffix, "\n", sep = "")
}

# The columns `node` (from 0), `key` and `python_name` of an object-based checkpoint, or NULL.
checkpoint_objects <- function(x) {
  graph <- object_graph_bytes(x)
  if (length(graph) > 0) .Call(c_checkpoint_objects, graph)
}

# Prints the first `n` rows. `notes` is NULL or a named list of one more column.
print_listing <- function(title, listing, n, notes = NULL) {
  check_number(min(n, .Machine$integer.max), min = 0, arg = "n")
  count <- length(listing$name)
  size <- format_bytes(sum(listing$bytes, na.rm = TRUE))
  cat(title, ": ", count, if (count == 1) " tensor, " else " tensors, ", size, "\n", sep = "")
  shown <- seq_len(min(n, count))
  if (length(shown) > 0) {
    columns <- lapply(c(listing[c("name", "dtype")], notes), function(text) printable(text[shown]))
    shapes <- list(shape = vapply(listing$shape[shown], format_shape, ""))
    columns <- append(columns, shapes, after = 2)
    padded <- Map(function(header, cells) format(c(header, cells)), names(columns), columns)
    writeLines(trimws(do.call(paste, c("", unname(padded), sep = "  ")), "right"))
  }
  if (count > length(shown)) {
    cat("  ... and", count - length(shown), "more. See as.data.frame(), or print(n = Inf).\n")
  }
}
