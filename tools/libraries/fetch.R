# Fetches the pinned source of every library, and prints variables with which make can build them.
# Usage: Rscript tools/libraries/fetch.R    (THAW_ARCHIVES may name a folder of the archives)
for (part in c("table.R", "pinned.R")) source(file.path("tools/libraries", part))

libraries <- Filter(function(library) has_field(library, "Version"), read_libraries())
for (library in libraries) fetch_pinned(library)

builds <- lapply(libraries, pinned_build)
writeLines(c(
  make_variable("PINNED_CFLAGS", sub("^-I", "-Isrc/", gather(builds, "cflags"))),
  make_variable("PINNED_SOURCES", file.path("src", gather(builds, "sources")))
))
