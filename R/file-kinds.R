# Tells kinds of file apart by their magic numbers.

# A sentence on what a file is, if it is a common mistake for a model; or NULL. It needs only the
# first 64 bytes.
known_foreign_cause <- function(bytes) {
  has <- function(text, at = 1) identical(bytes[at - 1 + seq_along(text)], text)
  head <- utils::head(bytes, 64)
  if (length(bytes) == 0) {
    "It is empty."
  } else if (has(charToRaw("version https://git-lfs"))) {
    "It is a Git LFS pointer. Fetch the file itself with `git lfs pull`."
  } else if (has(charToRaw("TFL3"), at = 5)) {
    "It is a TensorFlow Lite file. Use the SavedModel or Keras file that it was converted from."
  } else if (has(as.raw(c(0x1f, 0x8b))) || has(charToRaw("PK"))) {
    "It is a compressed archive, or a PyTorch file. If it holds a model, unpack it first."
  } else if (has(as.raw(c(0xff, 0xfe))) || has(as.raw(c(0xfe, 0xff)))) {
    "It is UTF-16 text. Save it again as UTF-8."
  } else if (length(grepRaw("<!doctype html|<html", head, ignore.case = TRUE)) > 0) {
    "It is a web page, as a failed download leaves."
  } else if (is_onnx(head)) {
    "It is an ONNX file. Use the TensorFlow, Keras or CNTK model that it was converted from."
  }
}

# An ONNX model starts with its version, and then its producer's name or one of its later fields.
is_onnx <- function(head) {
  head <- as.integer(head[1:5])
  is_named <- head[[3]] == 0x12 && (head[[4]] == 0 || head[[5]] >= 0x20)
  is_later_field <- head[[3]] %in% c(0x22, 0x28, 0x32, 0x3a, 0x42)
  head[[1]] == 0x08 && head[[2]] >= 3 && (is_named || is_later_field)
}

# A V1 checkpoint and the index of a V2 one are SSTables, which end in this magic number.
has_sstable_footer <- function(path) {
  magic <- as.raw(c(0x57, 0xfb, 0x80, 0x8b, 0x24, 0x75, 0x47, 0xdb))
  if (!is_file(path) || file.size(path) < length(magic) || file.access(path, 4) != 0) {
    return(FALSE)
  }
  connection <- file(path, "rb", raw = TRUE)
  on.exit(close(connection))
  seek(connection, file.size(path) - length(magic))
  identical(readBin(connection, "raw", length(magic)), magic)
}
