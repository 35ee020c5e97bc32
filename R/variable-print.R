# Prints the tensors of a reader, a store or a context.

# What ends the key of each variable in an object-based checkpoint.
variable_suffix <- "/.ATTRIBUTES/VARIABLE_VALUE"

short_key <- function(key) sub(variable_suffix, "/*", valid_text(key), fixed = TRUE)

# `other_names` has an alias or NA for each tensor. An object-based checkpoint shows its Python
# names instead.
print_tensors <- function(x, title, n, other_names = NA) {
  listing <- list_tensors(x)
  objects <- tryCatch(checkpoint_objects(x), thaw_error = function(error) NULL)
  notes <- if (is.null(objects)) {
    list(`other name` = other_names)
  } else {
    list(`Python name` = objects$python_name[match(listing$name, objects$key)])
  }
  print_listing(title, listing, n, notes)
}

# The columns `node` (from 0), `key` and `python_name` of an object-based checkpoint, or NULL.
checkpoint_objects <- function(x) {
  graph <- object_graph_bytes(x)
  if (length(graph) > 0) .Call(c_checkpoint_objects, graph)
}

# Prints the first `n` rows. `notes` is a named list of one more column, which may be all blank.
print_listing <- function(title, listing, n, notes) {
  check_limit(n)
  count <- length(listing$name)
  size <- format_bytes(sum(listing$bytes, na.rm = TRUE))
  cat(title, ": ", count, if (count == 1) " tensor, " else " tensors, ", size, "\n", sep = "")
  is_variable <- endsWith(valid_text(listing$name), variable_suffix)
  shown <- order(!is_variable)[seq_len(min(n, count))]
  note <- replace(notes[[1]], is.na(notes[[1]]), "")
  columns <- list(
    name = printable(short_key(listing$name[shown])),
    dtype = listing$dtype[shown],
    shape = vapply(listing$shape[shown], format_shape, "")
  )
  if (any(nzchar(note))) columns[[names(notes)]] <- printable(note[shown])
  writeLines(c(
    character(),
    if (length(shown) > 0) format_table(columns),
    if (count > length(shown)) {
      paste("  ... and", count - length(shown), "more. See as.data.frame(), or print(n = Inf).")
    },
    if (any(is_variable[shown])) paste("  /* stands for", variable_suffix)
  ))
}

object_graph_key <- "_CHECKPOINTABLE_OBJECT_GRAPH"

object_graph_bytes <- function(reader) {
  string_bytes(if (!is.null(reader)) get_tensor(reader, object_graph_key))
}
