# Changes an HDF5 file. Only for a copy of one that read_hdf5() has accepted.

# `arrays` are named by path.
overwrite_hdf5 <- function(path, arrays) {
  file <- local_hdf5_file(path)
  for (name in names(arrays)) fill_hdf5_dataset(file[[name]], arrays[[name]])
}

local_hdf5_file <- function(path, frame = parent.frame()) {
  check_suggested("hdf5r")
  file <- hdf5r::H5File$new(path, "r+")
  defer(file$close_all, frame)
  file
}

fill_hdf5_dataset <- function(dataset, values) {
  if (length(values) > 0) {
    dataset$write_low_level(as.double(if (is.array(values)) aperm(values) else values))
  }
  dataset$close()
}

# `datasets` have a `value` and a `dtype`, by their paths in the group. With none, the group goes.
# If it `is_listed`, its attribute `weight_names` gives their order.
replace_hdf5_group <- function(path, name, datasets, is_listed = FALSE) {
  file <- local_hdf5_file(path)
  if (name %in% names(file)) file$link_delete(name)
  if (length(datasets) == 0) {
    return()
  }
  paths <- paste0(name, "/", sub("^/", "", names(datasets)))
  groups <- lapply(strsplit(unique(dirname(paths)), "/"), Reduce, f = file.path, accumulate = TRUE)
  for (group in unique(unlist(groups))) file$create_group(group)$close()
  Map(add_hdf5_dataset, list(file), paths, datasets)
  if (is_listed) add_hdf5_listing(file[[name]], names(datasets))
}

add_hdf5_dataset <- function(file, path, dataset) {
  types <- hdf5r::h5types
  type <- switch(dataset$dtype,
    int64 = types$H5T_STD_I64LE,
    float64 = types$H5T_IEEE_F64LE,
    types$H5T_IEEE_F32LE
  )
  # hdf5r reverses the axes.
  space <- hdf5_space(rev(dim(dataset$value)))
  on.exit(space$close())
  made <- file$create_dataset(path, dtype = type, space = space, chunk_dims = NULL)
  fill_hdf5_dataset(made, dataset$value)
}

hdf5_space <- function(sizes = NULL) {
  if (is.null(sizes)) hdf5r::H5S$new("scalar") else hdf5r::H5S$new(dims = sizes, maxdims = sizes)
}

# An attribute holds at most 64 KiB, so Keras puts a long list in numbered parts.
add_hdf5_listing <- function(group, names, most = 1000) {
  parts <- split(names, (seq_along(names) - 1) %/% most)
  keys <- paste0("weight_names", if (length(parts) > 1) seq_along(parts) - 1)
  type <- hdf5r::H5T_STRING$new(size = max(nchar(names, "bytes")) + 1)
  Map(keys, parts, f = function(key, part) {
    group$create_attr(key, part, dtype = type, space = hdf5_space(length(part)))$close()
  })
}

# Replaces a text attribute of the root with what `edit` makes of it. NULL is none.
edit_hdf5_text <- function(path, name, edit) {
  file <- local_hdf5_file(path)
  set_hdf5_text(file, name, edit(read_hdf5_attributes(file)[[name]]))
}

set_hdf5_text <- function(file, name, text) {
  force(text)
  if (file$attr_exists(name)) file$attr_delete(name)
  if (!is.null(text)) {
    type <- hdf5r::H5T_STRING$new(size = Inf)$set_cset("UTF-8")
    file$create_attr(name, enc2utf8(text), dtype = type, space = hdf5_space())
  }
}

# Makes a file of weights a whole model, whose weights Keras looks for in a group.
add_hdf5_architecture <- function(path, config) {
  file <- local_hdf5_file(path)
  if (!file$exists("model_weights")) {
    layers <- names(file)
    group <- file$create_group("model_weights")
    for (name in layers) group$link_move_from(file, name, name)
    for (name in hdf5r::h5attr_names(file)) copy_hdf5_attribute(file, group, name)
  }
  set_hdf5_text(file, "model_config", config)
}

copy_hdf5_attribute <- function(from, to, name) {
  attribute <- from$attr_open(name)
  value <- if (attribute$get_info()$data_size > 0) attribute$read()
  to$create_attr(name, value, dtype = attribute$get_type(), space = attribute$get_space())
}
