# Refuses to write to a path whose extension belongs to another format.

# Extensions that imply a format. `.model` and `.ckpt` do not, as people use them for any.
format_extensions <- c(
  "pb", "pbtxt", "meta", "index", "h5", "hdf5", "keras", "cntk", "dnn", "cmf", "ckp", "json",
  "onnx", "tflite", "pt", "pth", "safetensors", "npz", "rds", "rda", "rdata",
  "zip", "gz", "tgz", "tar"
)

# `forms` says what the model can be written as.
check_extension <- function(path, allowed, forms) {
  extension <- file_extension(path)
  if (isTRUE(extension %in% setdiff(format_extensions, allowed))) {
    abort_thaw("argument", c(
      "Can't write this as a {.file {paste0('.', extension)}} file.",
      i = "It can be written as {forms}.",
      i = if (extension %in% c("rds", "rda", "rdata")) "Or keep it with {.fn saveRDS}."
    ), arg = "path", path = path)
  }
}
