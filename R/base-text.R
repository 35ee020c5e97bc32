# Sizes and tables, as they are printed.

format_shape <- function(shape) {
  if (is.null(shape)) "(...)" else paste0("(", toString(sprintf("%.0f", as.double(shape))), ")")
}

format_bytes <- function(bytes) {
  format(structure(bytes, class = "object_size"), units = "auto", standard = "SI")
}

format_count <- function(x) format(x, big.mark = ",", decimal.mark = ".", scientific = FALSE)

shorten <- function(text, width) {
  ifelse(nchar(text, "width") > width, paste0(strtrim(text, width - 3), "..."), text)
}

# The lines of a table, from a named list of text columns. Those in `right` are right-aligned.
format_table <- function(columns, right = character()) {
  padded <- Map(names(columns), columns, f = function(header, cells) {
    format(c(header, cells), justify = if (header %in% right) "right" else "left")
  })
  trimws(do.call(paste, c("", unname(padded), sep = "  ")), "right")
}

format_names <- function(title, names) {
  if (length(names) > 0) shorten(paste0(title, ": ", toString(names)), getOption("width"))
}
