# Reads and writes each kind of file under the folder `typed`, which the system knows as `real`.
expect_usable_folder <- function(typed, real = typed) {
  at <- function(name) paste0(typed, "/", name)
  dir.create(real)
  write_model(mtcars_model(), at("cars/"))
  write_model(iris_model(), at("iris.pbtxt"))
  write_checkpoint(list(step = 1), at("run/model"))
  write_checkpoint(list(step = 2), at("run/model"))
  expect_setequal(list.files(real), c("cars", "iris.pbtxt", "run"))
  expect_identical(predict(read_model(at("cars/")), mtcars), predict(mtcars_model(), mtcars))
  expect_s3_class(read_model(at("iris.pbtxt/")), "thaw_model")
  expect_identical(read_checkpoint(at("run/")), list(step = 2))
}

bytes_text <- function(...) rawToChar(as.raw(c(...)))

test_that("a path may have spaces, braces, a percent sign and brackets", {
  expect_usable_folder(file.path(withr::local_tempdir(), "a {stop(1)} }{ %s [1]"))
})

test_that("a backslash separates folders on Windows, and nowhere else", {
  folder <- withr::local_tempdir()
  typed <- paste0(folder, "/models\\cars", if (is_windows()) "\\")
  write_model(mtcars_model(), typed)
  real <- file.path(folder, if (is_windows()) "models/cars" else "models\\cars")
  expect_true(file.exists(file.path(real, "saved_model.pb")))
  expect_identical(predict(read_model(typed), mtcars), predict(mtcars_model(), mtcars))
})

test_that("a path may start with a tilde", {
  skip_on_os("windows")
  home <- withr::local_tempdir()
  withr::local_envvar(HOME = home)
  skip_if_not(path.expand("~") == home)
  expect_usable_folder("~/models", file.path(home, "models"))
})

test_that("a path may have accents, in the C locale too, and need not be valid text", {
  skip_on_os(c("windows", "mac"))
  for (locale in c(if (l10n_info()$`UTF-8`) Sys.getlocale("LC_CTYPE"), "C")) {
    withr::with_locale(c(LC_CTYPE = locale), {
      root <- paste0(withr::local_tempdir(), "/")
      expect_usable_folder(paste0(root, "\u00e8"), paste0(root, bytes_text(0xc3, 0xa8)))
      expect_usable_folder(paste0(root, bytes_text(0xc3, 0xa9)))
      expect_usable_folder(paste0(root, bytes_text(0xe8)))
    })
  }
})

test_that("a read-only folder is read, and a write there is refused", {
  skip_on_os("windows")
  folder <- withr::local_tempdir()
  file.copy(example_path(c("mtcars", "checkpoint")), folder, recursive = TRUE)
  folders <- list.dirs(folder)
  Sys.chmod(folders, "555")
  withr::defer(Sys.chmod(folders, "755"))
  skip_if(file.access(folder, 2) == 0, "This user may write anywhere.")
  model <- read_model(file.path(folder, "mtcars"))
  store <- variable_store(file.path(folder, "checkpoint"))
  for (name in c("mtcars", "new/model")) {
    path <- file.path(folder, name)
    expect_error(write_model(model, path), "Can't write", class = "thaw_file_error")
    expect_error(write_checkpoint(store, path), "Can't write", class = "thaw_file_error")
  }
  expect_identical(list.dirs(folder), folders)
})

test_that("a text graph from a Windows editor is read, or the cause is named", {
  path <- withr::local_tempfile(fileext = ".pbtxt")
  write_model(iris_model(), path)
  text <- charToRaw(paste0(readLines(path), "\r\n", collapse = ""))
  writeBin(c(as.raw(c(0xef, 0xbb, 0xbf)), text), path)
  expect_identical(predict(read_model(path), iris[1:4]), predict(iris_model(), iris[1:4]))
  writeBin(c(as.raw(c(0xff, 0xfe)), rbind(text, as.raw(0))), path)
  expect_error(read_model(path), "UTF-16", class = "thaw_format_error")
})

test_that("a name that is not UTF-8 is refused, as TensorFlow's parser refuses it", {
  for (node in c(text_node("caf\\351", "NoOp"), text_node("x", "N\\351Op"))) {
    expect_error(text_model(node), "UTF-8", class = "thaw_format_error")
  }
  path <- withr::local_tempfile(fileext = ".pb")
  write_model(iris_model(), path)
  bytes <- readBin(path, "raw", file.size(path))
  bytes[grepRaw("MatMul", bytes, all = TRUE)] <- as.raw(0xe9)
  expect_error(read_model(bytes), "UTF-8", class = "thaw_format_error")
})

test_that("names from a file or a folder stay text", {
  name <- "a{stop(1)}}%s\033[2J\a"
  quoted <- "a{stop(1)}}%s\\033[2J\\007"
  expect_plain <- function(text) {
    text <- paste(text, collapse = " ")
    expect_match(text, "a{stop(1)}}%s", fixed = TRUE)
    expect_false(grepl("[\033\a]", text))
  }
  shown <- function(x) utils::capture.output(print(x))
  failure <- function(code) conditionMessage(expect_error(code, class = "thaw_error"))
  model <- text_model(
    text_input(quoted, c(NA, 3)), text_const(paste0(quoted, "w"), dense_kernel),
    text_node(paste0(quoted, "y"), "MatMul", paste0(quoted, c("", "w"))),
    text_node("z", quoted, paste0(quoted, "y"))
  )
  warning <- expect_warning(layers <- summary(model), class = "thaw_warning")
  expect_plain(conditionMessage(warning))
  for (x in list(model, model_variables(model), model_context(model), layers)) {
    expect_plain(shown(x))
  }
  expect_plain(failure(predict(model, diag(3))))
  expect_plain(failure(predict(model, diag(2), outputs = paste0(name, "y"))))
  expect_plain(failure(predict(model, diag(3), outputs = "a{stop")))
  expect_plain(failure(run_model(model, list(), paste0(name, "y"))))
  expect_plain(failure(get_variable(model_variables(model), paste0(name, "w"), shape = 7)))
  expect_plain(failure(model_context(model)[["a{stop"]]))

  skip_on_os("windows")
  folder <- withr::local_tempdir()
  writeLines("not a model", file.path(folder, paste0(name, ".pb")))
  expect_plain(failure(read_model(folder)))
})
