# Installs the library as R would, and the program thaw-hdf5 (docs/keras-files.md) in bin/.
install <- function(files, folder) {
  dir.create(folder, recursive = TRUE, showWarnings = FALSE)
  stopifnot(file.copy(files, folder, overwrite = TRUE))
}

library <- c(paste0("thaw", SHLIB_EXT), Filter(file.exists, "symbols.rds"))
install(library, paste0(R_PACKAGE_DIR, "/libs", R_ARCH))

# It is not built on a system without HDF5.
program <- paste0("hdf5/thaw-hdf5", if (WINDOWS) ".exe")
if (file.exists(program)) install(program, paste0(R_PACKAGE_DIR, "/bin", R_ARCH))
