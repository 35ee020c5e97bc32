# Where a TensorFlow graph keeps its checkpoint.

saved_model_names <- c("saved_model.pb", "saved_model.pbtxt")

saved_model_prefix <- function(folder) join_path(folder, "variables/variables")

# Where the checkpoint of a graph file belongs.
graph_prefix <- function(path) {
  if (basename(path) %in% saved_model_names) {
    saved_model_prefix(dirname(path))
  } else {
    without_suffix(path, "(?i)[.]meta$")
  }
}

# The fingerprint hashes the weights, so it is removed when they change.
fingerprint_path <- function(folder) join_path(folder, "fingerprint.pb")

is_saved_model_file <- function(path) {
  is_file(path) && identical(identify_graph(read_bytes(path))$format, "SavedModel")
}

# NULL for bytes that are damaged, or not TensorFlow's.
identify_graph <- function(bytes) {
  tryCatch(.Call(c_tensorflow_identify, bytes), thaw_error = function(error) NULL)
}

is_saved_model_folder <- function(folder) any(is_file(join_path(folder, saved_model_names)))
