# Chooses a build of each library, and writes src/Makevars. docs/platforms.md lists the settings.
for (part in c("table.R", "system.R", "pinned.R")) source(file.path("tools/libraries", part))

is_missing <- function(build) is.null(build$origin)

choose_build <- function(library) {
  is_pinned <- has_field(library, "Version")
  prefers_pinned <- is_pinned && isTRUE(as.logical(Sys.getenv("THAW_USE_PINNED")))
  build <- if (!prefers_pinned) find_installed(library)
  if (is_missing(build) && is_pinned) {
    failed <- function(condition) list(complaint = conditionMessage(condition))
    build <- tryCatch(warning = failed, error = failed, {
      fetch_pinned(library)
      pinned_build(library)
    })
  }
  message(library[["Name"]], ": ", if (is_missing(build)) "missing" else build$origin)
  build
}

explain_missing <- function(libraries, builds, problem) {
  field <- function(name) words(vapply(libraries, `[[`, "", name))
  advice <- function(...) paste(c(...), collapse = " ")
  complaint <- function(name) c("", paste0(name, ":"), builds[[name]]$complaint)
  writeLines(con = stderr(), c(
    unlist(lapply(names(libraries), complaint)),
    "",
    paste0(problem, " ", toString(names(libraries)), ", with headers. To install:"),
    advice("  Debian, Ubuntu  apt-get install", field("Debian")),
    advice("  Fedora          dnf install", field("Fedora")),
    advice("  Homebrew        brew install", field("Homebrew")),
    sprintf('  Any system      install.packages("%s")', field("R-Package")),
    if (length(field("URL")) > 0) {
      c("Or download the sources, and set THAW_ARCHIVES to their folder:", paste(" ", field("URL")))
    },
    "For libraries in an unusual place, set INCLUDE_DIR and LIB_DIR."
  ))
}

own_sources <- function() {
  sources <- list.files("src", "[.]cc?$", recursive = TRUE)
  sort(grep("^(hdf5|vendor)/", sources, invert = TRUE, value = TRUE), method = "radix")
}

# Pinned headers come first, since a folder of the system's may hold other versions of them.
flag_variables <- function(prefix, builds) {
  builds <- builds[order(vapply(builds, function(build) is.null(build$sources), NA))]
  c(
    make_variable(paste0(prefix, "_CFLAGS"), unique(gather(builds, "cflags"))),
    make_variable(paste0(prefix, "_LIBS"), gather(builds, "libs"))
  )
}

# A checkout is built again and again, so there the compiler records each object's headers. The
# empty rule keeps R's own from writing those records first.
header_tracking <- c(
  "PKG_CFLAGS += -MMD -MP", "PKG_CXXFLAGS += -MMD -MP", "%.d: ;", "-include $(OBJECTS:.o=.d)"
)

write_makevars <- function(libraries, builds) {
  groups <- split(builds, vapply(libraries, variable_prefix, ""))
  lines <- c(
    unlist(Map(flag_variables, names(groups), groups)),
    make_variable("OBJECTS", sub("[.]cc?$", ".o", c(own_sources(), gather(builds, "sources")))),
    make_variable("HDF5_SOURCES", file.path("hdf5", list.files("src/hdf5", "[.]c$"))),
    paste0("HDF5_PROGRAM = hdf5/thaw-hdf5", if (.Platform$OS.type == "windows") ".exe"),
    make_variable("PROGRAMS", if (!is_missing(builds$hdf5)) "$(HDF5_PROGRAM)"),
    readLines("src/Makevars.in"),
    if (file.exists(".git")) header_tracking
  )
  # As bytes, so that lines end in the same way on Windows.
  writeBin(charToRaw(paste0(lines, "\n", collapse = "")), "src/Makevars")
}

variable_prefix <- function(library) {
  if (has_field(library, "Variables")) library[["Variables"]] else "LIBRARY"
}

libraries <- read_libraries()
builds <- lapply(libraries, choose_build)
missing <- libraries[vapply(builds, is_missing, NA)]
required <- Filter(function(library) !has_field(library, "Only-For"), missing)
if (length(required) > 0) {
  explain_missing(required, builds, "thaw needs")
  quit(status = 1)
}
for (name in names(missing)) {
  problem <- paste("thaw will work, but not with", missing[[name]][["Only-For"]])
  explain_missing(missing[name], builds, paste0(problem, ". Those need"))
}
write_makevars(libraries, builds)
