#' @export
print.thaw_model <- function(x, ..., n = 8) {
  check_limit(n)
  signature <- if (!is.null(x$signature)) paste0(", signature \"", printable(x$signature), "\"")
  others <- printable(setdiff(x$signature_names, x$signature))
  unsupported <- printable(unsupported_ops(x))
  outputs_title <- if (isTRUE(x$has_guessed_outputs)) "Likely outputs" else "Outputs"
  cat(
    paste0("<thaw_model> ", x$format, signature),
    format_ports("Inputs", x, "inputs", n),
    format_ports(outputs_title, x, "outputs", n),
    format_features(x$features),
    format_names("Classes", printable(x$classes)),
    format_weights(x$store),
    format_state(x),
    format_names("Other signatures", others),
    format_names("Unsupported operators", unsupported),
    sep = "\n"
  )
  invisible(x)
}

format_ports <- function(title, model, side, n) {
  ports <- model[[side]]
  count <- length(ports$name)
  if (count == 0) {
    return(paste0(title, ": none"))
  }
  shown <- select_ports(ports, seq_len(min(count, max(n, 1))))
  dtypes <- ifelse(is.na(shown$dtype), "?", shown$dtype)
  shapes <- vapply(shown$shape, format_shape, "")
  keys <- port_keys(model, side, shown$name)
  labels <- ifelse(keys == shown$name, keys, paste0(shown$name, " (", keys, ")"))
  c(
    paste0(title, ":"),
    paste(" ", format(printable(labels)), format(dtypes), shapes),
    if (count > length(shapes)) paste("  ... and", count - length(shapes), "more")
  )
}

format_weights <- function(store) {
  listing <- list_tensors(store)
  count <- length(listing$name)
  if (count == 0) {
    return("Variables: none")
  }
  values <- sum(vapply(listing$shape, prod, 0), na.rm = TRUE)
  unrestored <- sum(!vapply(store_variables(store), variable_has_value, NA))
  paste0(
    "Variables: ", count, ", with ", format_count(values),
    " values (", format_bytes(sum(listing$bytes, na.rm = TRUE)), ")",
    if (unrestored > 0) paste0("; ", unrestored, " not restored")
  )
}

format_features <- function(features) {
  titles <- if (length(features) > 1) paste(" of", printable(names(features)))
  unlist(Map(format_names, paste0("Features", titles), lapply(features, printable)))
}

format_state <- function(model) {
  count <- length(distinct_objects(state_variables(model)))
  if (count > 0) {
    variables <- if (count == 1) "1 variable" else paste(count, "variables")
    paste0("State: ", variables, ", kept from call to call until reset_states()")
  }
}
