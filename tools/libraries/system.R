# Looks for a library among those that are installed.

# Gives the first build that works, or else the compiler's last complaint.
find_installed <- function(library) {
  for (list_builds in c(in_named_place, by_pkg_config, by_name, in_homebrew, in_r_package)) {
    for (build in unique(list_builds(library))) {
      complaint <- try_library(library, build)
      if (is.null(complaint)) {
        return(build)
      }
    }
  }
  list(complaint = complaint)
}

# NULL if the command is missing or fails.
output_of <- function(command, ...) {
  if (!nzchar(Sys.which(command))) {
    return(NULL)
  }
  output <- suppressWarnings(system2(command, c(...), stdout = TRUE, stderr = FALSE))
  if (is.null(attr(output, "status"))) trimws(paste(output, collapse = " "))
}

system_builds <- function(cflags, choices_of_libs) {
  lapply(choices_of_libs, function(libs) list(origin = "installed", cflags = cflags, libs = libs))
}

by_name <- function(library, include = "", lib = "") {
  folder_flag <- function(flag, folder) if (nzchar(folder)) paste0(flag, shQuote(folder), " ")
  choices <- strsplit(library[["Link"]], ", ", fixed = TRUE)[[1]]
  system_builds(folder_flag("-I", include), paste0(folder_flag("-L", lib), choices))
}

in_named_place <- function(library) {
  folders <- Sys.getenv(c("INCLUDE_DIR", "LIB_DIR"))
  if (any(nzchar(folders))) by_name(library, folders[[1]], folders[[2]])
}

in_homebrew <- function(library) {
  prefix <- output_of("brew", "--prefix")
  if (!is.null(prefix)) by_name(library, file.path(prefix, "include"), file.path(prefix, "lib"))
}

# Compiler flags other than folders would choose the language's standard, or silence warnings.
# Rtools and CRAN's builders for macOS have only static libraries, whose own needs must be named.
by_pkg_config <- function(library) {
  ask <- function(...) output_of("pkg-config", ..., library[["Pkg-Config"]])
  if (has_field(library, "Pkg-Config")) {
    system_builds(ask("--cflags-only-I"), c(ask("--libs"), ask("--libs", "--static")))
  }
}

in_r_package <- function(library) {
  name <- library[["R-Package"]]
  if (!is.na(name) && requireNamespace(name, quietly = TRUE)) {
    flags <- function(kind) getExportedValue(name, kind)()
    list(list(origin = paste("from", name), cflags = flags("c_flags"), libs = flags("ld_flags")))
  }
}

probe_source <- function(library) {
  condition <- if (has_field(library, "Requires")) library[["Requires"]] else "1"
  c(
    "#include <stdio.h>",
    sprintf("#include <%s>", library[["Header"]]),
    sprintf('#if !(%s)\n#error "thaw needs %s"\n#endif', condition, condition),
    "int probe(void);",
    sprintf("int probe(void) { return %s != 0; }", library[["Call"]])
  )
}

# Builds a call of the library as R builds a package, and loads it, since linkers other than
# Windows's let a missing symbol pass. Gives NULL, or what went wrong.
try_library <- function(library, build) {
  folder <- tempfile()
  dir.create(folder)
  old <- setwd(folder)
  on.exit(setwd(old))
  source <- if (library[["Language"]] %in% "C++") "probe.cc" else "probe.c"
  writeLines(probe_source(library), source)
  writeLines(c(
    "CXX_STD = CXX17",
    make_variable("PKG_CPPFLAGS", build$cflags),
    make_variable("PKG_LIBS", c(build$libs, "-pthread"))
  ), "Makevars")
  if (tools::Rcmd(c("SHLIB", source), stdout = "log", stderr = "log") != 0) {
    return(readLines("log"))
  }
  probe <- file.path(folder, paste0("probe", .Platform$dynlib.ext))
  tryCatch(dyn.unload(dyn.load(probe)[["path"]]), error = conditionMessage)
}
