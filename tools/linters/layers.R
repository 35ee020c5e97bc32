# Fails if src/ or R/ goes against its table of layers in docs/architecture.md, or against the rules
# for R/ that stand above that table.

# The row of each layer in the table whose first cells look like `name` + `ending`.
layer_rows <- function(ending) {
  pattern <- paste0("(?<=`)[a-z0-9-]+(?=\\Q", ending, "\\E`)")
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
  folder <- sub('^#include "([a-z0-9]+)/.*', "\\1", lines)
  sees_r <- own != "bridge" & grepl("<(R[a-z]*[.]h|R_ext/)", lines)
  sprintf("src/%s: %s", file, lines[(folder != lines & goes_up(own, folder, rows)) | sees_r])
}

# A translator in the bridge would be out of the reach of engine-tests/.
translator_breaches <- function(file) {
  lines <- grep("\\bTranslation\\b", readLines(file.path("src", file)))
  sprintf("src/%s:%d: a translator belongs below the bridge", file, lines)
}

# The units that reach themselves through their includes. A unit is a source file with its header.
include_circles <- function(files) {
  unit_of <- function(paths) sub("[.][a-z]+$", "", paths)
  units <- unique(unit_of(files))
  reaches <- matrix(FALSE, length(units), length(units), dimnames = list(units, units))
  for (file in files) {
    included <- sub('^#include "(.*)".*', "\\1", readLines(file.path("src", file)))
    reaches[unit_of(file), units %in% unit_of(included)] <- TRUE
  }
  diag(reaches) <- FALSE
  for (via in units) reaches <- reaches | outer(reaches[, via], reaches[via, ], `&`)
  sprintf("src/%s: is in a circle of includes", units[diag(reaches)])
}

# R ------------------------------------------------------------------------------------------------

# The longest prefix in the table that the file has, or NA.
layer_of <- function(file, rows) {
  prefixes <- names(rows)[startsWith(sub("[.]R$", "-", file), paste0(names(rows), "-"))]
  prefixes[which.max(nchar(prefixes))][1]
}

# The top-level expressions of R/, as columns: the `code`, its `file`, the `name` that it defines or
# NA, and the `symbols` in the rest of it.
read_definitions <- function(files) {
  parsed <- lapply(file.path("R", files), parse, keep.source = FALSE)
  code <- do.call(c, lapply(parsed, as.list))
  is_definition <- function(x) is.call(x) && identical(x[[1]], quote(`<-`)) && is.name(x[[2]])
  is_named <- vapply(code, is_definition, NA)
  name <- rep(NA_character_, length(code))
  name[is_named] <- vapply(code[is_named], function(x) as.character(x[[2]]), "")
  code[is_named] <- lapply(code[is_named], `[[`, 3)
  # Unlike all.names(), this also sees default arguments and the names in cli's templates.
  symbols <- lapply(code, function(x) {
    unique(c(all.names(x), unlist(strsplit(deparse(x), "[^[:alnum:]_.]+", perl = TRUE))))
  })
  list(code = code, file = rep(files, lengths(parsed)), name = name, symbols = symbols)
}

# Reports each use of a function or constant for which `is_forbidden(user's file, its own file)`.
# Calling a generic uses the generic's file, and not its methods' files.
use_breaches <- function(definitions, is_forbidden, reason) {
  user <- rep(seq_along(definitions$code), lengths(definitions$symbols))
  name <- unlist(definitions$symbols)
  from <- definitions$file[user]
  to <- definitions$file[match(name, definitions$name)]
  # A symbol may be a local variable. That is slow to find out, so only the suspects are examined.
  is_global <- function(i) {
    name[[i]] %in% codetools::findGlobals(as.function(definitions$code[user[[i]]]))
  }
  wrong <- Filter(is_global, which(!is.na(to) & is_forbidden(from, to)))
  unique(sprintf("R/%s: uses `%s` from R/%s, %s", from[wrong], name[wrong], to[wrong], reason))
}

is_writer <- function(files) grepl("-write[-.]", files)

# A format's class and a model's private fields are for that format's files and its migration.
format_breaches <- function(file, formats) {
  own <- sub("^(migrate-)?([a-z]+).*", "\\2", file)
  foreign <- c(
    paste0("thaw_", setdiff(formats, own), "_(model|reader)"),
    "model[$]format *(==|!=|%in%)|(identical|grepl|startsWith|switch)[(].*model[$]format",
    if (!own %in% c(formats, "migrate")) "[$]private\\b"
  )
  lines <- grep(paste(foreign, collapse = "|"), readLines(file.path("R", file)))
  sprintf("R/%s:%d: depends on which format a model has", file, lines)
}

# What is not exported, not a method, and called from neither R nor C.
unused_definitions <- function(definitions) {
  c_paths <- dir("src/bridge", "[.]c$", full.names = TRUE, recursive = TRUE)
  bridge <- unlist(lapply(c_paths, readLines))
  used <- c(
    unlist(Map(setdiff, definitions$symbols, definitions$name)),
    unlist(strsplit(readLines("NAMESPACE"), '[(), "]')),
    unlist(strsplit(bridge, '"', fixed = TRUE))
  )
  is_unused <- !definitions$name %in% c(used, NA) & !grepl(".", definitions$name, fixed = TRUE)
  sprintf("R/%s: nothing uses `%s`", definitions$file[is_unused], definitions$name[is_unused])
}

# The toy format shows that the documented interface is enough, so it may use nothing else.
undocumented_uses <- function(definitions, file = "tests/testthat/test-toy-format.R") {
  guide <- paste(readLines("CONTRIBUTING.md"), collapse = "\n")
  section <- sub("(?s).*## Adding a format(.*?)(\n## .*|$)", "\\1", guide, perl = TRUE)
  documented <- regmatches(section, gregexpr("(?<=`)\\w+(?=[(][)]`)", section, perl = TRUE))[[1]]
  exported <- parseNamespaceFile(basename(getwd()), dirname(getwd()))$exports
  used <- codetools::findGlobals(as.function(list(as.call(c(quote(`{`), parse(file))))))
  names <- setdiff(intersect(used, definitions$name), c(documented, exported))
  sprintf("%s: uses `%s`, which CONTRIBUTING.md does not offer to a format", file, names)
}

c_files <- grep("/", dir("src", "[.](c|cc|h)$", recursive = TRUE), value = TRUE)
c_files <- c_files[!startsWith(c_files, "vendor/")]
c_rows <- layer_rows("/")[-1] # The first is the heading.
c_folders <- unique(sub("/.*", "", c_files))
bridge_files <- c_files[startsWith(c_files, "bridge/")]
r_files <- dir("R", "[.]R$")
r_rows <- layer_rows("-*")
layers <- vapply(r_files, layer_of, "", r_rows)
definitions <- read_definitions(r_files)
registrations <- grep("^register_.+_format$", definitions$name, value = TRUE)
formats <- gsub("^register_|_format$", "", registrations)

found <- c(
  sprintf("src/%s/: is not in the table of layers", setdiff(c_folders, names(c_rows))),
  sprintf("src/%s/: is in the table of layers, but not there", setdiff(names(c_rows), c_folders)),
  unlist(lapply(c_files, include_breaches, c_rows)),
  unlist(lapply(bridge_files, translator_breaches)),
  include_circles(bridge_files),
  sprintf("R/%s: its name starts with no layer's prefix", r_files[is.na(layers)]),
  use_breaches(
    definitions, function(from, to) goes_up(layers[from], layers[to], r_rows),
    "which is not in a lower layer"
  ),
  use_breaches(
    definitions, function(from, to) !is_writer(from) & is_writer(to),
    "which only a file with `-write` in its name may use"
  ),
  unlist(lapply(r_files, format_breaches, formats)),
  unused_definitions(definitions),
  undocumented_uses(definitions)
)
writeLines(found)
quit(status = as.integer(length(found) > 0))
