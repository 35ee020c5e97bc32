# Sizes and tables, as they are printed.

format_shape <- function(shape) {
  if (is.null(shape)) "(...)" else paste0("(", toString(sprintf("%.0f", as.double(shape))), ")")
}

format_bytes <- function(bytes) {
  format(structure(bytes, class = "object_size"), units = "auto", standard = "SI")
}

format_count <- function(x) format(x, big.mark = ",", scientific = FALSE)
