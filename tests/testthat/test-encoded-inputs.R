# tools/fixtures/media.py and example_pictures.py have TensorFlow's answers.

example_file <- function(name) system.file("extdata", name, package = "thaw")

picture <- function(name) readBin(example_file(name), "raw", file.size(example_file(name)))

pictures <- function() list(picture("sunset.jpg"), picture("meadow.png"))

picture_answers <- function() {
  jsonlite::read_json(test_path("fixtures", "picture-answers.json"), simplifyVector = TRUE)
}

decoder <- function(op, shape = integer()) {
  result <- graph_op(op, graph_input("file", shape, "string"))
  build_model(list(y = if (op == "DecodeWav") result[[1]] else result))
}

test_that("JPEG, PNG, BMP and WAV files are decoded as in TensorFlow", {
  expect_op_cases("media")
})

test_that("a raw vector is one file, and a list or a column of them is a batch", {
  model <- read_model(example_file("colors.pb"))
  files <- pictures()
  expected <- picture_answers()
  expect_near <- function(got, rows) {
    expect_equal(unname(got), expected[rows, , drop = FALSE], tolerance = 1e-5)
  }
  expect_near(predict(model, files[[1]]), 1)
  expect_near(predict(model, files), 1:2)
  expect_near(predict(model, list(files = files[[2]])), 2)
  expect_near(predict(model, rep(files, 4), batch_size = 3), rep(1:2, 4))
  expect_near(predict(model, data.frame(id = 1:2, files = I(files))), 1:2)
  expect_near(predict(model, data.frame(photo = I(files))), 1:2)
  expect_near(run_model(model, list(files = files[[2]]))$color, 2)
  expect_near(run_model(model, list(files = files))$color, 1:2)
  names(files) <- c("sunset.jpg", "meadow.png")
  expect_identical(rownames(predict(model, files)), names(files))
})

test_that("a graph that takes one file runs once for each", {
  files <- pictures()
  for (shape in list(integer(), NULL)) {
    image <- graph_op("DecodeImage", graph_input("file", shape, "string"))
    model <- build_model(list(y = graph_op("ExpandDims", graph_op("Shape", image), 0L)))
    expect_identical(predict(model, files[[1]]), rbind(c(64L, 96L, 3L)))
    expect_identical(predict(model, files), rbind(c(64L, 96L, 3L), c(48L, 72L, 3L)))
    expect_identical(predict(model, list(a = files[[2]])), rbind(a = c(48L, 72L, 3L)))
  }
})

test_that("results that have no batch axis gain one, with a row for each file", {
  files <- pictures()
  image <- graph_op("DecodeImage", graph_input("file", integer(), "string"))
  model <- build_model(list(shape = graph_op("Shape", image), size = graph_op("Size", image)))
  result <- predict(model, list(a = files[[1]], b = NA, c = files[[2]]))
  expect_identical(result$shape, rbind(a = c(64L, 96L, 3L), b = NA, c = c(48L, 72L, 3L)))
  expect_equal(c(result$size), c(a = 64 * 96 * 3, b = NA, c = 48 * 72 * 3))
  model <- decoder("DecodeImage")
  expect_identical(predict(model, files[c(2, 2)])[2, , , ], predict(model, files[[2]]))
  expect_error(predict(model, files), "(48, 72, 3)", fixed = TRUE, class = "thaw_shape_error")
})

test_that("a list of files may be empty, and an item that is no file is refused", {
  model <- read_model(example_file("colors.pb"))
  expect_identical(dim(predict(model, list())), c(0L, 3L))
  expect_error(predict(model, c(pictures(), list(NULL))), "Row 3", class = "thaw_dtype_error")
})

test_that("an error names the row of the file that can't be decoded", {
  files <- stats::setNames(pictures()[c(1, 1, 1)], c("a.jpg", "b.jpg", "c.jpg"))
  damaged <- replace(files, 2, list(files[[2]][1:700]))
  for (model in list(read_model(example_file("colors.pb")), decoder("DecodeImage"))) {
    predict(model, unname(files))
    error <- expect_error(predict(model, unname(damaged)), "row 2", class = "thaw_format_error")
    expect_identical(error$row, 2L)
    expect_error(predict(model, damaged), "b.jpg", class = "thaw_format_error")
  }
})

test_that("text that is not web-safe base64 is explained", {
  model <- decoder("DecodeBase64")
  expect_error(predict(model, "ab/d"), "`_` for `/`", class = "thaw_argument_error")
  expect_error(predict(model, "abcd\nabcd"), "line breaks", class = "thaw_argument_error")
  expect_error(predict(model, "abcda"), "cut short", class = "thaw_argument_error")
})

test_that("a file's name in place of its bytes is explained", {
  for (op in c("DecodeImage", "ExtractJpegShape", "DecodeWav")) {
    expect_error(predict(decoder(op), "photos/cat.jpg"), "readBin", class = "thaw_argument_error")
  }
})

test_that("a damaged image is an error", {
  model <- decoder("DecodeImage")
  for (file in pictures()) {
    for (size in c(0, 3, 30, length(file) %/% 2, length(file) - 15)) {
      expect_error(run_model(model, list(file = file[seq_len(size)])), class = "thaw_format_error")
    }
  }
  gif <- c(charToRaw("GIF89a"), raw(20))
  for (op in c("DecodeImage", "DecodeJpeg", "DecodePng")) {
    expect_error(predict(decoder(op), gif), "is a GIF", class = "thaw_unsupported_error")
  }
})

test_that("a JPEG that is cut short at a marker's first byte is recovered too", {
  x <- graph_input("x", integer(), "string")
  model <- build_model(list(y = graph_op("DecodeJpeg", x, try_recover_truncated = TRUE)))
  file <- picture("sunset.jpg")
  expect_identical(predict(model, utils::head(file, -1)), predict(decoder("DecodeJpeg"), file))
})

test_that("a size that a file only claims is refused before it is allocated", {
  withr::local_options(thaw.max_memory = 2^24)
  integers <- function(..., size = 4, endian = "little") {
    writeBin(as.integer(c(...)), raw(), size, endian)
  }
  jpeg <- function(side) {
    file <- picture("sunset.jpg")
    frame <- grepRaw(as.raw(c(0xff, 0xc0)), file, fixed = TRUE)
    replace(file, frame + 5:8, integers(side, side, size = 2, endian = "big"))
  }
  bmp <- function(side) {
    c(charToRaw("BM"), integers(0, 0, 54, 40, side, side), integers(1, 24, size = 2), raw(99))
  }
  png <- function(side, checksum) {
    header <- c(integers(side, side, endian = "big"), as.raw(c(8, 2, 0, 0, 0, checksum)))
    replace(picture("meadow.png"), 17:33, header)
  }
  model <- decoder("DecodeImage")
  for (file in list(jpeg(1e4), bmp(1e4), png(1e4, c(0x35, 0x2c, 0xf5, 0x70)))) {
    expect_error(predict(model, file), "too short for 10000 by 10000", class = "thaw_format_error")
  }
  for (file in list(jpeg(3e4), bmp(3e4), png(3e4, c(0xe9, 0x45, 0x6f, 0xed)))) {
    expect_error(predict(model, file), "past the limit of", class = "thaw_limit_error")
  }
})
