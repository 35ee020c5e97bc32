# Installs the library as R would, and the program thaw-hdf5 (docs/keras-files.md) in bin/.
install <- function(files, folder) {
  folder <- file.path(R_PACKAGE_DIR, paste0(folder, R_ARCH))
  dir.create(folder, recursive = TRUE, showWarnings = FALSE)
  stopifnot(file.copy(files, folder, overwrite = TRUE))
}

install(c(paste0("thaw", SHLIB_EXT), Filter(file.exists, "symbols.rds")), "libs")

# It is not built on a system without HDF5.
program <- paste0("hdf5/thaw-hdf5", if (WINDOWS) ".exe")
if (file.exists(program)) install(program, "bin")
