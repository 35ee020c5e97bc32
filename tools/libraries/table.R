# Reads libraries.dcf. Like the other files here, it is run from the package's folder.

# Each library is a named character vector, in which a field that it lacks is NA.
read_libraries <- function() {
  lines <- readLines("tools/libraries/libraries.dcf")
  connection <- textConnection(lines[!startsWith(lines, "#")])
  on.exit(close(connection))
  table <- read.dcf(connection)
  stats::setNames(apply(table, 1, identity, simplify = FALSE), table[, "Name"])
}

has_field <- function(library, field) !is.na(library[field])

words <- function(text) unlist(strsplit(trimws(text[!is.na(text)]), "[[:space:]]+"))

make_variable <- function(name, values) paste(name, "=", paste(values, collapse = " "))

# A build says how to use a library: its `origin`, `cflags`, `libs`, and `sources` to compile.
gather <- function(builds, part) unlist(lapply(builds, `[[`, part), use.names = FALSE)
