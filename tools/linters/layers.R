# Fails if src/ or R/ goes against its table of layers in docs/architecture.md.
# With --cycles, it also lists the files of R/ that call each other in a circle.

# The row of each layer in the table whose first cells look like `name` + `ending`.
layer_rows <- function(ending) {
  pattern <- paste0("(?<=`)[a-z-]+(?=\\Q", ending, "\\E`)")
  rows <- grep("^[|] `", readLines("docs/architecture.md"), value = TRUE)
  cells <- vapply(strsplit(rows, "|", fixed = TRUE), `[`, "", 2)
  layers <- Filter(length, regmatches(cells, gregexpr(pattern, cells, perl = TRUE)))
  stats::setNames(rep(seq_along(layers), lengths(layers)), unlist(layers))
}

goes_up <- function(from, to, rows) from != to & !(rows[to] > rows[from]) %in% TRUE

# C ------------------------------------------------------------------------------------------------

include_breaches <- function(file, rows) {
  own <- sub("/.*", "", file)
  lines <- grep("^#include", readLines(file.path("src", file)), value = TRUE)
  folder <- sub('^#include "([a-z]+)/.*', "\\1", lines)
  sees_r <- own != "bridge" & grepl("<(R[a-z]*[.]h|R_ext/)", lines)
  sprintf("src/%s: %s", file, lines[(folder != lines & goes_up(own, folder, rows)) | sees_r])
}

# R ------------------------------------------------------------------------------------------------

# The longest prefix in the table that the file has, or NA.
layer_of <- function(file, rows) {
  prefixes <- names(rows)[startsWith(sub("[.]R$", "-", file), paste0(names(rows), "-"))]
  prefixes[which.max(nchar(prefixes))][1]
}

# A row for each `name` that the code in one file uses and another defines. Calling a generic is a
# use of the generic's file, and not of its methods' files.
call_graph <- function(files) {
  code <- lapply(file.path("R", files), parse, keep.source = FALSE)
  defined <- lapply(code, function(expressions) {
    is_definition <- function(x) is.call(x) && identical(x[[1]], quote(`<-`)) && is.name(x[[2]])
    vapply(Filter(is_definition, expressions), function(x) as.character(x[[2]]), "")
  })
  home <- stats::setNames(rep(files, lengths(defined)), unlist(defined))
  do.call(rbind, Map(files, code, f = function(file, expressions) {
    globals <- lapply(expressions, function(x) codetools::findGlobals(as.function(list(x))))
    used <- intersect(unlist(globals), names(home)[home != file])
    data.frame(from = rep(file, length(used)), name = used, to = unname(home[used]))
  }))
}

call_breaches <- function(calls, layers, rows) {
  wrong <- calls[goes_up(layers[calls$from], layers[calls$to], rows) %in% TRUE, ]
  sprintf("R/%s: uses `%s` from R/%s, which is not below it", wrong$from, wrong$name, wrong$to)
}

# A format's class and a model's private fields are for that format's files and its migration.
format_breaches <- function(file, formats = c("tensorflow", "cntk", "keras")) {
  own <- sub("^(migrate-)?([a-z]+).*", "\\2", file)
  foreign <- c(
    paste0("thaw_", setdiff(formats, own), "_model"),
    if (!own %in% c(formats, "migrate")) "[$]private\\b"
  )
  lines <- grep(paste(foreign, collapse = "|"), readLines(file.path("R", file)))
  sprintf("R/%s:%d: depends on which format a model has", file, lines)
}

# The sets of files of which each reaches all the others, the largest first.
file_cycles <- function(calls, files) {
  reaches <- table(factor(calls$from, files), factor(calls$to, files)) > 0
  for (via in files) reaches <- reaches | outer(reaches[, via], reaches[via, ], `&`)
  cycles <- unique(lapply(files[diag(reaches)], function(x) files[reaches[x, ] & reaches[, x]]))
  vapply(cycles[order(-lengths(cycles))], function(x) paste0(length(x), ": ", toString(x)), "")
}

c_files <- grep("/", dir("src", "[.][ch]$", recursive = TRUE), value = TRUE)
r_files <- dir("R", "[.]R$")
r_rows <- layer_rows("-*")
layers <- vapply(r_files, layer_of, "", r_rows)
calls <- call_graph(r_files)

found <- c(
  unlist(lapply(c_files, include_breaches, layer_rows("/"))),
  sprintf("R/%s: its name starts with no layer's prefix", r_files[is.na(layers)]),
  call_breaches(calls, layers, r_rows),
  unlist(lapply(r_files, format_breaches))
)
writeLines(found)
if ("--cycles" %in% commandArgs(trailingOnly = TRUE)) writeLines(file_cycles(calls, r_files))
quit(status = as.integer(length(found) > 0))
