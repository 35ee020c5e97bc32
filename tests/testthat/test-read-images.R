# The files and TensorFlow's answers come from tools/fixtures/photos.py.
photo <- function(name) archived_fixture("photos", name)

photo_bytes <- function(name) readBin(photo(name), "raw", 1e4)

local_photo <- function(bytes, frame = parent.frame()) {
  path <- withr::local_tempfile(fileext = ".jpg", .local_envir = frame)
  writeBin(bytes, path)
  path
}

test_that("every kind of photo is upright, and resized as tf.image.resize() does", {
  cases <- utils::read.csv(photo("answers.csv"))
  answers <- withr::local_connection(file(photo("answers.f32"), "rb"))
  for (case in split(cases, seq_len(nrow(cases)))) {
    shape <- c(1L, case$height, case$width, case$channels)
    want <- array(readBin(answers, "double", prod(shape), size = 4, endian = "little"), shape)
    got <- read_images(photo(case$file), shape[2:3], case$channels, case$method)
    # In float32 the bounds of an area are good to about 1e-6 of a pixel, and a sample is up to 255.
    tolerance <- if (case$method == "area") 1e-3 else 2e-4
    expect_lt(max(abs(got - want)), tolerance, label = toString(case))
  }
})

test_that("each file gets its own row, on any number of threads", {
  files <- photo(unique(utils::read.csv(photo("answers.csv"))$file))
  alone <- vapply(files, read_images, numeric(20 * 30 * 3), c(20, 30), USE.NAMES = FALSE)
  for (threads in 1:2) {
    withr::local_options(thaw.threads = threads)
    for (count in c(0, 2, 17, 75)) {
      rows <- rep_len(seq_along(files), count)
      want <- array(t(alone[, rows]), c(count, 20, 30, 3))
      expect_identical(read_images(files[rows], c(20, 30)), want)
    }
  }
  expect_identical(dim(read_images(files[[1]], 5)), c(1L, 5L, 5L, 3L))
})

test_that("the orientation is found behind other segments, and damaged Exif data are ignored", {
  bytes <- photo_bytes("turned6.jpg")
  read <- function(bytes) read_images(local_photo(bytes), 4)
  xmp <- c(as.raw(c(0xff, 0xff, 0xe1, 0, 6)), charToRaw("http"))
  expect_identical(read(append(bytes, xmp, 2)), read(bytes))
  directory_offset <- grepRaw("Exif", bytes) + 10:13
  unturned <- read(photo_bytes("turned1.jpg"))
  expect_identical(read(replace(bytes, directory_offset, as.raw(0xff))), unturned)
})

test_that("a path may have accents and braces, and a large file is read whole", {
  skip_if_not(l10n_info()$`UTF-8`)
  path <- file.path(withr::local_tempdir(), "\u00e9t\u00e9 {1} %s.JPEG")
  bytes <- photo_bytes("turned6.jpg")
  comment <- c(as.raw(c(0xff, 0xfe, 0xff, 0xff)), raw(65533))
  writeBin(append(bytes, rep(comment, 260), 2), path)
  want <- read_images(photo("turned6.jpg"), 4)
  expect_identical(read_images(path, 4), want)
  expect_identical(read_images(iconv(path, "UTF-8", "latin1"), 4), want)
})

test_that("the first bad file is named, with the cause", {
  good <- rep(photo("alpha.png"), 40)
  expect_named_file <- function(path, class, cause) {
    error <- expect_error(read_images(c(good, path, "absent.png", good), 4), cause, class = class)
    expect_match(conditionMessage(error), basename(path), fixed = TRUE)
    expect_identical(basename(error$path), basename(path))
  }
  expect_named_file(local_photo(charToRaw("<html>")), "thaw_format_error", "not a JPEG")
  expect_named_file(local_photo(raw()), "thaw_format_error", "empty")
  cut <- utils::head(photo_bytes("gray.jpeg"), -30)
  expect_named_file(local_photo(cut), "thaw_format_error", "cut short")
  expect_named_file(local_photo(charToRaw("RIFF....WEBP")), "thaw_unsupported_error", "WebP")
  expect_named_file(local_photo(charToRaw("....ftypheic")), "thaw_unsupported_error", "HEIC")
  expect_named_file("missing.jpg", "thaw_file_error", "open")
  expect_error(read_images(tempdir(), 4), "list.files", class = "thaw_file_error")
})

test_that("arguments are checked, and a result that is too large is refused", {
  path <- photo("alpha.png")
  expect_error(read_images(c(path, NA), 4), "`files`", class = "thaw_argument_error")
  for (size in list(0, 2.5, c(4, NA), c(4, 4, 3), "4")) {
    expect_error(read_images(path, size), "`size`", class = "thaw_argument_error")
  }
  expect_error(read_images(path, 4, 2), "`channels`", class = "thaw_argument_error")
  expect_error(read_images(path, 4, method = "cubic"), "`method`", class = "thaw_argument_error")
  expect_error(read_images(path, 2e9), class = "thaw_limit_error")
  withr::local_options(thaw.max_memory = 1e6)
  expect_error(read_images(rep(path, 10), 100), class = "thaw_limit_error")
})

test_that("reading can be interrupted", {
  files <- rep(photo("progressive.JPG"), 3e5)
  on.exit(setTimeLimit())
  expect_error(
    {
      setTimeLimit(elapsed = 0.5, transient = TRUE)
      read_images(files, 2, method = "area")
    },
    gettext("reached elapsed time limit", domain = "R"),
    fixed = TRUE
  )
})

test_that("a missing size is named", {
  expect_error(read_images("a.png"), "`size` is missing", class = "thaw_argument_error")
})
