# What a model keeps of its Keras file, for write_model() and for the optimizer's state:
#
#   container         that of the file with its weights: "HDF5" or "zip"
#   extension         that file's own, unless it was a map of shards or a TensorFlow checkpoint
#   has_architecture  whether the architecture is in that file or in the `members`
#   shards            its HDF5 files, with gaps (file-extents.R) for the weights that are variables
#   datasets          by variable, the path of its weights in those
#   members           a `.keras` archive's other files, as carried files (file-carrying.R). An
#                     architecture that came apart is among them, as "config.json"

# `apart` are members that take the place of the archive's own.
kept_keras_file <- function(archive, datasets, apart = NULL) {
  members <- c(apart, archive$members[!names(archive$members) %in% names(apart)])
  list(
    container = archive$container, extension = archive$extension,
    has_architecture = !is.null(archive$config) || !is.null(apart),
    shards = lapply(archive$shards, without_weights, datasets), datasets = datasets,
    members = members
  )
}

without_weights <- function(shard, datasets) {
  arrays <- shard$arrays[names(shard$arrays) %in% datasets]
  arrays <- arrays[vapply(arrays, `[[`, NA, "is_in_file")]
  field <- function(name) vapply(arrays, `[[`, 0, name, USE.NAMES = FALSE)
  without_gaps(shard$file, field("start"), field("size"))
}

# The archive that it was, in which the model's own weights are zeros.
kept_keras_archive <- function(file) {
  with_keras_members(keras_hdf5_archive(lapply(file$shards, with_zeroed_gaps)), file$members)
}
