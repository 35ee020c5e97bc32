members <- list(a.txt = charToRaw("abc"), empty = raw(), b = as.raw(0:255))
names(members)[[2]] <- "caf\u00e9/empty"

zipped <- function(...) read_extents(zip_extents(lapply(lapply(members, list), raw_extents), ...))

unzipped <- function(bytes) {
  archive <- raw_extents(list(bytes))
  lapply(list_zip(archive), function(entry) read_extents(zip_member(archive, entry)))
}

test_that("an archive is read back, also by another reader, with and without Zip64", {
  for (bytes in list(zipped(), zipped(zip64_from = 0))) {
    expect_identical(unzipped(bytes), members)
    path <- withr::local_tempfile()
    writeBin(bytes, path)
    connection <- unz(path, "b", "rb")
    expect_identical(readBin(connection, "raw", 300), members$b)
    close(connection)
  }
})

test_that("a changed byte gives a format error, or the same content", {
  bytes <- zipped(zip64_from = 0)
  is_sound <- vapply(seq(1, length(bytes), 11), FUN.VALUE = NA, function(at) {
    content <- tryCatch(unzipped(replace(bytes, at, !bytes[[at]])), thaw_format_error = toString)
    is.character(content) || identical(unname(content), unname(members))
  })
  expect_true(all(is_sound))
})

test_that("gaps are left out and come back as zeros, however they overlap", {
  kept <- without_gaps(raw_extents(list(as.raw(1:4), as.raw(5:9))), c(7, 1, 2, 2), c(2, 3, 3, 1))
  expect_identical(kept$bytes, as.raw(c(1, 6, 7)))
  expect_identical(read_extents(with_zeroed_gaps(kept)), as.raw(c(1, 0, 0, 0, 0, 6, 7, 0, 0)))
})
