# Fails if a file in src/ includes a header against the table of layers in docs/architecture.md.

table <- grep("^[|] `[a-z]+/`", readLines("docs/architecture.md"), value = TRUE)
cells <- vapply(strsplit(table, "|", fixed = TRUE), `[`, "", 2)
folders <- regmatches(cells, gregexpr("[a-z]+", cells))
depth <- stats::setNames(rep(seq_along(folders), lengths(folders)), unlist(folders))

breaches <- function(file) {
  own <- sub("/.*", "", file)
  lines <- grep("^#include", readLines(file.path("src", file)), value = TRUE)
  folder <- sub('^#include "([a-z]+)/.*', "\\1", lines)
  goes_up <- folder != lines & folder != own & !(depth[folder] > depth[own]) %in% TRUE
  sees_r <- own != "bridge" & grepl("<(R[a-z]*[.]h|R_ext/)", lines)
  sprintf("src/%s: %s", file, lines[goes_up | sees_r])
}

files <- grep("/", dir("src", "[.][ch]$", recursive = TRUE), value = TRUE)
files <- files[!startsWith(files, "vendor/")]
found <- unlist(lapply(files, breaches))
writeLines(found)
quit(status = as.integer(length(found) > 0))
