# Reads the datasets of an HDF5 file, without letting it lead to any other file.

hdf5_magic <- as.raw(c(0x89, 0x48, 0x44, 0x46, 0x0d, 0x0a, 0x1a, 0x0a))

# The library is taken to hang once it has spent this many seconds on one entry, and as long as the
# whole file would take at this many bytes a second.
hdf5_patience <- 6
hdf5_slowest_rate <- 2e6

# What Keras keeps beside a model's weights.
hdf5_optimizer_groups <- c("optimizer", "optimizer_weights")
hdf5_training_groups <- c(hdf5_optimizer_groups, "metrics", "_compile_metrics")

hdf5_text_attributes <-
  "^((model|training)_config|keras_version|backend|(layer|weight)_names[0-9]*)$"

# Gives the `arrays` and their `dtypes` by path, and the text `attributes` of each group by path.
# The root's path is "/". It reads the root's `groups`, and by default those of the weights.
read_hdf5 <- function(path, groups = NULL) {
  check_suggested("hdf5r")
  damaged <- "It is an HDF5 file that is truncated or damaged. Copy or download it again."
  read <- function(note_progress) {
    with_format_errors(damaged, walk_hdf5(path, groups, note_progress))
  }
  patience <- hdf5_patience + file.size(path) / hdf5_slowest_rate
  isolate(read, patience) %||% abort_thaw("format", "{damaged}")
}

walk_hdf5 <- function(path, groups, note_progress) {
  found <- new.env(parent = emptyenv())
  found$note_progress <- note_progress
  found$groups <- groups
  found$arrays <- found$dtypes <- found$attributes <- list()
  found$seen <- utils::hashtab()
  found$bytes_left <- limit_on("keras_growth") * file.size(path)
  read_hdf5_group(hdf5r::H5File$new(path, "r"), "/", found, 0)
  mget(c("arrays", "dtypes", "attributes"), envir = found)
}

read_hdf5_group <- function(group, path, found, depth) {
  force(group)
  on.exit(group$close())
  if (depth > limit_on("hdf5_depth")) abort_thaw("limit", "Its groups are nested too deeply.")
  found$attributes[[path]] <- read_hdf5_attributes(group)
  names <- names(group)
  if (depth == 0) names <- intersect(names, found$groups %||% setdiff(names, hdf5_training_groups))
  for (name in names) {
    found$note_progress()
    check_hdf5_link(group$link_info(name), name, found)
    member <- group[[name]]
    if (inherits(member, "H5Group")) {
      read_hdf5_group(member, paste0(path, name, "/"), found, depth + 1)
    } else {
      read_hdf5_dataset(member, paste0(path, name), found)
    }
  }
}

check_hdf5_link <- function(link, name, found) {
  if (as.character(link$type) != "H5L_TYPE_HARD") abort_hdf5_link(name)
  address <- as.character(link$u$address)
  if (utils::gethash(found$seen, address, FALSE)) abort_hdf5_link(name)
  utils::sethash(found$seen, address, TRUE)
}

abort_hdf5_link <- function(name) {
  abort_thaw("format", c(
    "Its entry {.val {printable(name)}} is a link to another file or place, which is not followed.",
    i = "Keras writes no links. Save the model again, as one file."
  ))
}

read_hdf5_attributes <- function(group) {
  not_ascii <- function(error) {
    if (grepl("encoding mask", conditionMessage(error), fixed = TRUE)) {
      abort_thaw("format", c(
        "It has a layer whose name is not ASCII, which {.pkg hdf5r} can't read.",
        i = "Save the model as a {.file .keras} file, or rename the layer."
      ))
    }
  }
  names <- grep(hdf5_text_attributes, hdf5r::h5attr_names(group), value = TRUE)
  lapply(rlang::set_names(names), function(name) {
    attribute <- group$attr_open(name)
    on.exit(attribute$close())
    is_empty <- attribute$get_info()$data_size == 0
    text <- if (is_empty) character() else withCallingHandlers(attribute$read(), error = not_ascii)
    text <- as.character(text)
    Encoding(text) <- "UTF-8"
    text
  })
}

read_hdf5_dataset <- function(dataset, path, found) {
  on.exit(dataset$close())
  check_hdf5_storage(dataset, path)
  dtype <- hdf5_dtype(dataset)
  if (is.na(dtype)) {
    return()
  }
  sizes <- dataset$dims
  found$bytes_left <- found$bytes_left - prod(sizes)
  if (found$bytes_left < 0) abort_thaw("limit", "It claims far more weights than it can hold.")
  values <- if (prod(sizes) > 0) as.double(dataset$read_low_level()) else double()
  # hdf5r reverses the axes.
  found$arrays[[path]] <- if (length(sizes) > 0) aperm(array(values, sizes)) else values
  found$dtypes[[path]] <- dtype
}

check_hdf5_storage <- function(dataset, path) {
  storage <- dataset$get_create_plist()
  on.exit(storage$close())
  if (storage$get_external_count() > 0 || as.character(storage$get_layout()) == "H5D_VIRTUAL") {
    abort_hdf5_link(path)
  }
}

# NA for a dataset that does not hold numbers.
hdf5_dtype <- function(dataset) {
  type <- dataset$get_type(native = FALSE)
  on.exit(type$close())
  kind <- switch(as.character(type$get_class()),
    H5T_FLOAT = "float",
    H5T_INTEGER = if (as.character(type$get_sign()) == "H5T_SGN_NONE") "uint" else "int"
  )
  if (is.null(kind)) NA_character_ else paste0(kind, 8 * type$get_size())
}
