# Looks for a library among those that are installed.

# Gives the first flags with which the library works, or else the compiler's last complaint.
find_installed <- function(library) {
  ways <- c(in_named_place, by_pkg_config, by_static_pkg_config, by_name, in_homebrew, in_r_package)
  for (find_flags in ways) {
    build <- find_flags(library)
    if (is.null(build)) next
    complaint <- try_library(library, build)
    if (is.null(complaint)) {
      return(build)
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
  if (is.null(attr(output, "status"))) paste(output, collapse = " ")
}

by_name <- function(library, include = "", lib = "") {
  is_special <- .Platform$OS.type == "windows" && has_field(library, "Link-Windows")
  folder_flag <- function(flag, folder) if (nzchar(folder)) paste0(flag, shQuote(folder))
  list(
    origin = "the system's",
    cflags = folder_flag("-I", include),
    libs = c(folder_flag("-L", lib), library[[if (is_special) "Link-Windows" else "Link"]])
  )
}

in_named_place <- function(library) {
  folders <- Sys.getenv(c("INCLUDE_DIR", "LIB_DIR"))
  if (any(nzchar(folders))) by_name(library, folders[[1]], folders[[2]])
}

in_homebrew <- function(library) {
  prefix <- output_of("brew", "--prefix")
  if (!is.null(prefix)) by_name(library, file.path(prefix, "include"), file.path(prefix, "lib"))
}

# Flags other than folders would choose the language's standard, or silence warnings.
by_pkg_config <- function(library, ...) {
  cflags <- output_of("pkg-config", "--cflags-only-I", library[["Pkg-Config"]])
  libs <- output_of("pkg-config", "--libs", ..., library[["Pkg-Config"]])
  if (!is.null(libs)) list(origin = "the system's", cflags = cflags, libs = libs)
}

# Rtools and CRAN's builders for macOS have only static libraries, whose own needs must be named.
by_static_pkg_config <- function(library) by_pkg_config(library, "--static")

in_r_package <- function(library) {
  package <- library[["R-Package"]]
  if (!is.na(package) && requireNamespace(package, quietly = TRUE)) {
    flags <- function(name) getExportedValue(package, name)()
    list(origin = paste0(package, "'s"), cflags = flags("c_flags"), libs = flags("ld_flags"))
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
