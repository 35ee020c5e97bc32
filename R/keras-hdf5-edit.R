# Changes a copy of an HDF5 file that read_hdf5() has accepted. Each function below but the first
# gives a list of edits, which src/hdf5/edits.c makes in order.

# The extents of the edited file.
edit_hdf5 <- function(file, edits) {
  if (length(edits) == 0) {
    return(file)
  }
  data <- lapply(edits, `[[`, "bytes")
  sizes <- as.double(lengths(data))
  records <- Map(edits, cumsum(sizes) - sizes, sizes, f = function(edit, start, size) {
    join_with_nul(c(edit$fields, sprintf("%.0f", c(start, size))))
  })
  raw_extents(list(ask_hdf5(file, records, data)$data))
}

join_with_nul <- function(texts) writeBin(enc2utf8(as.character(texts)), raw(), useBytes = TRUE)

hdf5_edit <- function(kind, path, name = "", value = "", bytes = raw()) {
  list(list(fields = c(kind, path, name, value), bytes = bytes))
}

sizes_text <- function(sizes) paste(sprintf("%d ", as.integer(sizes)), collapse = "")

# Gives a dataset these row-major bytes. If it is not there, it is made, with its groups.
put_hdf5_bytes <- function(path, dtype, shape, bytes) {
  hdf5_edit("put", path, dtype, sizes_text(shape), bytes)
}

put_hdf5_variable <- function(path, variable, dtype = variable$dtype) {
  put_hdf5_bytes(path, dtype, variable$shape, .Call(c_variable_bytes, variable, dtype))
}

set_hdf5_text <- function(group, name, text) hdf5_edit("text", group, name, text)

# An attribute holds at most 64 KiB, so Keras puts a long list in numbered parts.
set_hdf5_names <- function(group, name, names, most = 4000) {
  parts <- split(names, (seq_along(names) - 1) %/% most)
  keys <- paste0(name, if (length(parts) > 1) seq_along(parts) - 1, recycle0 = length(parts) == 0)
  join_edits(Map(keys, parts, f = function(key, part) {
    hdf5_edit("names", group, key, sizes_text(length(part)), join_with_nul(part))
  }))
}

join_edits <- function(lists) unlist(unname(lists), recursive = FALSE)

# `datasets` have a `value` and a `dtype`, by their paths in the group. With none, the group goes.
# If it `is_listed`, its attribute `weight_names` gives their order.
replace_hdf5_group <- function(group, datasets, is_listed = FALSE) {
  puts <- Map(names(datasets), datasets, f = function(name, dataset) {
    variable <- new_variable(name, dataset$dtype, as.integer(dim(dataset$value)), dataset$value)
    put_hdf5_variable(paste0(group, "/", sub("^/", "", name)), variable)
  })
  listing <- if (is_listed) set_hdf5_names(group, "weight_names", as.character(names(datasets)))
  c(hdf5_edit("remove", group), join_edits(puts), listing)
}

# Makes a file of weights a whole model, whose weights Keras looks for in a group. `hdf5` is from
# read_hdf5().
add_hdf5_architecture <- function(hdf5, config) {
  group <- "/model_weights/"
  groups <- names(hdf5$attributes)
  root <- hdf5$attributes[["/"]]
  moves <- if (!group %in% groups) {
    layers <- sub("^/([^/]+)/$", "\\1", grep("^/[^/]+/$", groups, value = TRUE))
    versions <- intersect(c("backend", "keras_version"), names(root))
    c(
      hdf5_edit("group", group),
      join_edits(lapply(layers, function(name) hdf5_edit("move", name, "", paste0(group, name)))),
      join_edits(lapply(versions, function(name) set_hdf5_text(group, name, root[[name]]))),
      set_hdf5_names(group, "layer_names", split_attribute(root, "layer_names"))
    )
  }
  c(moves, set_hdf5_text("/", "model_config", config))
}
