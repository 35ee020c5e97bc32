# Lists an HDF5 file, by asking the program thaw-hdf5 (src/hdf5/). docs/keras-files.md says why.

hdf5_magic <- as.raw(c(0x89, 0x48, 0x44, 0x46, 0x0d, 0x0a, 0x1a, 0x0a))

hdf5_record_fields <- c("kind", "path", "name", "value", "start", "size")

# `file` is extents. Gives:
#
#   file        the same
#   attributes  the text attributes of each group, by its path. That ends in "/", as the root's does
#   arrays      the datasets by path. Each has a `dtype`, a `shape`, and the `start` and `size` of
#               its row-major values `within` some extents: the file's if it `is_in_file`, or else
#               what the library decoded
read_hdf5 <- function(file) {
  reply <- ask_hdf5(file)
  records <- matrix(split_at_nul(reply$records), length(hdf5_record_fields))
  rownames(records) <- hdf5_record_fields
  of_kind <- function(...) records[, records["kind", ] %in% c(...), drop = FALSE]
  list(
    file = file, attributes = hdf5_attributes(of_kind("attribute"), of_kind("group")["path", ]),
    arrays = hdf5_arrays(of_kind("stored", "decoded"), file, raw_extents(list(reply$data)))
  )
}

split_at_nul <- function(bytes) {
  count <- length(grepRaw(as.raw(0), bytes, fixed = TRUE, all = TRUE))
  valid_text(readBin(bytes, "character", count))
}

# An attribute has a record for each of its strings.
hdf5_attributes <- function(records, groups) {
  values <- records["value", ]
  names <- records["name", ]
  by_group <- split(seq_along(values), factor(records["path", ], unique(groups)))
  lapply(by_group, function(rows) {
    keys <- unique(names[rows])
    stats::setNames(lapply(keys, function(key) unname(values[rows[names[rows] == key]])), keys)
  })
}

hdf5_arrays <- function(records, file, decoded) {
  is_in_file <- records["kind", ] == "stored"
  arrays <- .mapply(list, MoreArgs = NULL, list(
    dtype = records["name", ], shape = lapply(strsplit(records["value", ], " "), as.integer),
    start = as.double(records["start", ]), size = as.double(records["size", ]),
    within = list(decoded, file)[is_in_file + 1], is_in_file = is_in_file
  ))
  stats::setNames(arrays, records["path", ])
}

array_extents <- function(array) slice_extents(array$within, array$start, array$size)

# A new variable with the values of one of read_hdf5()'s arrays.
array_variable <- function(array, name, dtype = array$dtype) {
  if (array$dtype == "string") {
    return(new_variable(name, "string", array$shape, array_value(array)))
  }
  extents <- array_extents(array)
  variable <- .Call(c_extents_to_variable, name, dtype, array$dtype, array$shape, extents)
  assign("trainable", TRUE, envir = variable)
  variable
}

# The same as an R array.
array_value <- function(array) {
  if (array$dtype != "string") {
    return(as.array(array_variable(array, "array")))
  }
  text <- split_at_nul(read_extents(array_extents(array)))
  if (length(array$shape) > 0) aperm(array(text, rev(array$shape))) else text
}

# The request and the reply are those of src/hdf5/protocol.h.
ask_hdf5 <- function(file, records = list(), data = list()) {
  reply <- .Call(c_hdf5_request, hdf5_program(), file, raw_extents(records), raw_extents(data))
  if (reply$outcome == "done") reply else abort_hdf5(reply$outcome, reply$data)
}

hdf5_program <- function() {
  name <- paste0("thaw-hdf5", if (is_windows()) ".exe")
  folders <- c(getNamespaceInfo("thaw", "path"), "bin", .Platform$r_arch)
  path <- paste(c(folders[nzchar(folders)], name), collapse = "/")
  if (!file.exists(path)) {
    abort_thaw("unavailable", c(
      "Keras files need the HDF5 library, which was missing when thaw was installed.",
      i = 'Run {.code install.packages("hdf5lib")}, and then install thaw again.'
    ))
  }
  path
}

abort_hdf5 <- function(outcome, path) {
  entry <- printable(rawToChar(as.raw(path[path != 0]))) # nolint: object_usage_linter.
  switch(outcome,
    damaged = abort_thaw(
      "format", "It is an HDF5 file that is truncated or damaged. Copy or download it again."
    ),
    link = abort_thaw("format", c(
      "Its entry {.val {entry}} is a link to another file or place, which is not followed.",
      i = "Keras writes no links. Save the model again, as one file."
    )),
    filter = abort_thaw("format", c(
      "Its entry {.val {entry}} is compressed in a way that the HDF5 library lacks.",
      i = "Keras does not compress weights. Save the model again."
    )),
    `no memory` = abort_thaw("limit", "There is not enough memory for its HDF5 file."),
    `too deep` = abort_thaw("limit", "Its groups are nested too deeply."),
    `too large` = abort_thaw("limit", "It claims far more weights than it can hold.")
  )
}
