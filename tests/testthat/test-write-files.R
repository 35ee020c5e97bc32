# What a write does to the files around a model, and what a copy holds.

# An index may mark the ends of its blocks by other keys than TensorFlow's does.
expect_copy_of <- function(model, contents) {
  copy <- folder_contents(write_model(model, withr::local_tempfile()))
  expect_named(copy, names(contents))
  is_index <- endsWith(names(copy), ".index")
  expect_identical(copy[!is_index], contents[!is_index])
}

test_that("a write in place leaves the folder, and all that is not the model's", {
  skip_on_os("windows")
  path <- local_written("two-tags")
  for (name in c("assets/mine.txt", "variables/codebook.csv", "assets.extra/warmup")) {
    write_bytes(charToRaw("first"), file.path(path, name))
  }
  file.symlink(withr::local_tempdir(), file.path(path, "data"))
  Sys.chmod(path, "700")
  withr::local_dir(path)
  model <- doubled(read_model("."))
  write_bytes(charToRaw("edited since"), "assets.extra/warmup")
  before <- folder_contents(".")
  write_model(model, ".")

  expect_identical(answer_at("."), 10 * 13)
  is_weights <- startsWith(names(before), "variables/variables")
  expect_identical(folder_contents(".")[!is_weights], before[!is_weights])
  expect_true(is_symlink("data"))
  expect_identical(format(file.mode(getwd())), "700")
})

test_that("replaced files keep their permissions, and new ones get those of their like", {
  skip_on_os("windows")
  for (name in c("module", "meta", "v1")) {
    path <- local_written(name)
    Sys.chmod(file.path(path, all_files(path)), "600")
    other <- read_model(local_written(if (name == "module") "other-module" else "other-meta"))
    write_model(other, if (name == "module") path else file.path(path, "m.meta"))
    expect_setequal(format(file.mode(file.path(path, all_files(path)))), "600")
  }
  file <- write_model(iris_model(), withr::local_tempfile(fileext = ".pb"))
  Sys.chmod(file, "440")
  write_model(doubled(iris_model()), file)
  expect_identical(format(file.mode(file)), "440")
})

test_that("another model takes away the first one's files, but never a user's", {
  path <- local_written("two-tags")
  write_bytes(charToRaw("{}"), file.path(path, "keras_metadata.pb"))
  write_bytes(charToRaw("mine"), mine <- file.path(path, "assets", "words.txt"))
  before <- folder_contents(path)
  module <- read_model(local_written("module"))
  expect_error(write_model(module, path), "words.txt", class = "thaw_file_error")
  expect_identical(folder_contents(path), before)

  unlink(mine)
  write_model(module, path)
  expect_identical(all_files(path), all_files(write_model(module, withr::local_tempfile())))
})

test_that("a copy has every MetaGraph's assets, the extras, and no fingerprint", {
  path <- local_written("two-tags")
  for (name in c("assets.extra/deep/warmup", "keras_metadata.pb", "fingerprint.pb")) {
    write_bytes(raw(), file.path(path, name))
  }
  original <- folder_contents(path)
  model <- unserialize(serialize(read_model(path), NULL))
  write_model(model, path)
  expect_false(file.exists(file.path(path, "fingerprint.pb")))
  unlink(path, recursive = TRUE)
  expect_copy_of(model, original[names(original) != "fingerprint.pb"])
})

test_that("a checkpoint keeps the tensors that its graph has no variable for", {
  path <- file.path(local_written("meta"), "m")
  write_checkpoint(list(factor = 2, `factor/Adam` = 7), path)
  write_model(doubled(read_model(path)), path)
  expect_identical(read_checkpoint(path), list(factor = 4, `factor/Adam` = 7))
})

test_that("what cannot be carried over is an error before anything is written", {
  path <- local_written("two-tags")
  out <- withr::local_tempfile()
  stored <- read_model(path)
  # Stored form 1 had a format's fields at the top level, and kept no other MetaGraph's assets.
  list2env(c(stored$private, stored_form = 1L), stored)
  stored$extra_files <- list()
  rm("private", envir = stored)
  expect_error(write_model(stored, out), "train.txt", class = "thaw_file_error")
  expect_false(file.exists(out))
  write_model(doubled(stored), path)
  expect_identical(answer_at(path), 10 * 13)

  scale <- get_variable(variable_store(), "scale", initializer = 2)
  callback <- function(inputs, name, state) user_function(list(inputs[[1]], scale), `*`)
  custom <- read_model(example_path("scaled-tanh"), callbacks = list(ScaledTanh = callback))
  expect_error(write_model(custom, out), "scale", class = "thaw_unsupported_error")
  expect_false(file.exists(out))
})

test_that("a download cache is read, copied and written to, and its store never changes", {
  path <- local_written("two-tags")
  write_bytes(charToRaw("{}"), file.path(path, "keras_metadata.pb"))
  original <- folder_contents(path)
  store <- local_download_cache(path)
  blobs <- folder_contents(store)
  expect_copy_of(read_model(path), original)
  for (factor in c(10, 20)) {
    write_model(doubled(read_model(path)), path)
    expect_identical(answer_at(path), factor * 13)
  }
  expect_identical(folder_contents(store), blobs)

  file <- write_model(iris_model(), file.path(withr::local_tempdir(), "iris.pb"))
  store <- local_download_cache(dirname(file))
  blobs <- folder_contents(store)
  write_model(doubled(read_model(file)), file)
  expect_identical(predict(read_model(file), 1:4), predict(doubled(iris_model()), 1:4))
  expect_identical(folder_contents(store), blobs)
})

test_that("any other link that leads out of a model is refused by name", {
  skip_on_os("windows")
  elsewhere <- withr::local_tempdir()
  with_link <- function(name, frame = parent.frame()) {
    path <- local_written("two-tags", frame)
    link <- file.path(path, name)
    if (!file.exists(link)) write_bytes(raw(1), link)
    target <- tempfile(tmpdir = elsewhere)
    stopifnot(file.rename(link, target), file.symlink(target, link))
    path
  }
  for (name in c("assets/serve.txt", "assets", "variables/variables.index", "variables")) {
    error <- expect_error(read_model(with_link(name)), class = "thaw_file_error")
    expect_true(endsWith(error$path, name))
  }
  for (name in c("assets/train.txt", "keras_metadata.pb", "assets.extra/warmup")) {
    path <- with_link(name)
    model <- read_model(path)
    error <- expect_error(write_model(model, withr::local_tempfile()), class = "thaw_file_error")
    expect_identical(error$file, name)
    write_model(model, path)
    expect_true(is_symlink(file.path(path, name)))
  }
})

test_that("a link to a neighbour is written through, and one that leads out is refused", {
  skip_on_os("windows")
  folder <- withr::local_tempdir()
  real <- write_model(iris_model(), file.path(folder, "v3.pb"))
  file.symlink("v3.pb", latest <- file.path(folder, "latest.pb"))
  write_model(doubled(iris_model()), latest)
  expect_true(is_symlink(latest))
  expect_identical(predict(read_model(real), 1:4), predict(doubled(iris_model()), 1:4))

  outer <- file.path(local_folder(notes.txt = "mine"), "latest.pb")
  file.symlink(real, outer)
  expect_error(write_model(iris_model(), outer), "v3.pb", class = "thaw_file_error")
  expect_true(is_symlink(outer))
})

test_that("each path that leads to a MetaGraph can be written", {
  for (name in c("", "checkpoint", "m", "m.meta", "m.index", "m.data-00000-of-00001")) {
    folder <- local_written("meta")
    files <- all_files(folder)
    path <- file.path(folder, name)
    write_model(doubled(read_model(path)), path)
    expect_identical(answer_at(path), 4 * 11, label = name)
    expect_identical(all_files(folder), files)
  }
  for (name in c("", "m", "m-00000-of-00001", "m-?????-of-00001")) {
    path <- file.path(local_written("v1-shards"), name)
    write_model(doubled(read_model(path)), path)
    expect_identical(answer_at(path), 14 * 14, label = name)
  }
})

test_that("a file of a SavedModel, a checkpoint or a CNTK trainer stands for the whole", {
  path <- file.path(local_written("module"), "saved_model.pb")
  write_model(doubled(read_model(path)), path)
  expect_identical(answer_at(path), 4 * 11)

  index <- paste0(write_checkpoint(list(a = 1), local_prefix()), ".index")
  write_checkpoint(list(a = 2), index)
  expect_identical(read_checkpoint(dirname(index)), list(a = 2))
  expect_length(dir(dirname(index)), 3)

  folder <- local_folder(trainer = file_bytes(example_path("lstm.cntk")), trainer.ckp = "state")
  state <- file.path(folder, "trainer.ckp")
  model <- doubled(read_model(state))
  write_model(model, state)
  expect_identical(predict(read_model(state), list(diag(3))), predict(model, list(diag(3))))
  expect_identical(file_bytes(state), charToRaw("state"))
})

test_that("a part of one model is never overwritten with a model of another kind", {
  paths <- c(
    file.path(local_written("meta"), c("", "checkpoint", "m.index", "m.data-00000-of-00001")),
    file.path(local_written("v1"), "m"), file.path(local_written("module"), "saved_model.pb")
  )
  for (path in paths) {
    folder <- dirname(paste0(path, "x"))
    before <- folder_contents(folder)
    for (model in list(iris_model(), read_model(example_path("lstm.cntk")))) {
      expect_error(write_model(model, path), class = "thaw_error")
    }
    expect_identical(folder_contents(folder), before)
  }
  other <- read_model(local_written("other-meta"))
  expect_error(write_model(other, paths[[1]]), class = "thaw_file_error")
})

test_that("an extension is honoured in any letter case, or refused", {
  folder <- withr::local_tempdir()
  at <- function(name) file.path(folder, name)
  expect_true(read_model(write_model(iris_model(), at("IRIS.PBTXT")))$private$is_text)
  meta <- read_model(local_written("meta"))
  expect_identical(answer_at(write_model(meta, at("M.META"))), 2 * 11)
  expect_true(file.exists(at("M.index")))
  before <- all_files(folder)

  built <- build_model(list(y = graph_input("x", NA)))
  models <- list(built, mtcars_model(), iris_model(), meta, read_model(example_path("lstm.cntk")))
  for (model in models) {
    for (name in c("a.keras", "a.KERAS", "a.h5", "a.onnx", "a.rds", "a.index", "a.ckp")) {
      expect_error(write_model(model, at(name)), "can be written as", class = "thaw_argument_error")
    }
  }
  expect_error(write_model(built, at("a.pb")), class = "thaw_argument_error")
  expect_error(write_model(iris_model(), at("a.meta")), class = "thaw_argument_error")
  expect_error(write_checkpoint(list(a = 1), at("a.h5")), class = "thaw_argument_error")
  expect_identical(all_files(folder), before)
})

test_that("a saver from before V2 checkpoints gets ops that read them", {
  for (name in c("v1", "v1-shards")) {
    path <- write_model(read_model(local_written(name)), paste0(local_prefix(), ".meta"))
    graph <- open_message(open_message(file_bytes(path), "MetaGraphDef")$graph_def, "GraphDef")
    ops <- field_of(open_messages(graph$node, "NodeDef"), "op")
    expect_identical(grep("^Restore", ops, value = TRUE), "RestoreV2")
    expect_identical(grep("^Save", ops, value = TRUE), if (name == "v1") "SaveV2" else "SaveSlices")
  }
})

test_that("a frozen graph with an empty library is written with a new head", {
  body <- read_model(c(file_bytes(example_path("iris.pb")), as.raw(c(0x12, 0x00))))
  x <- graph_input("x", c(NA, 4))
  model <- build_model(list(y = 2 * apply_model(body, list(measurements = x))[[1]]))
  copy <- read_model(write_model(model, withr::local_tempfile()))
  expect_equal(predict(copy, iris_matrix()), 2 * tensorflow_answer("iris"), tolerance = 1e-5)
})

test_that("a closure beside a long chain of graph values goes through serialize()", {
  make <- function() {
    h <- graph_input("x", NA)
    for (i in 1:4000) h <- -h
    build_model(list(y = user_function(h, forward = function(x) x + 1)))
  }
  expect_identical(c(predict(unserialize(serialize(make(), NULL)), 2)), 3)
})

test_that("an asset that was edited since it was read is not overwritten", {
  path <- local_written("module")
  model <- read_model(path)
  write_bytes(charToRaw("x\ny\nb\n"), file.path(path, "assets", "words.txt"))
  before <- folder_contents(path)
  expect_error(write_model(model, path), "words.txt", class = "thaw_file_error")
  expect_identical(folder_contents(path), before)
})

test_that("each file of a download cache can be replaced in turn", {
  folder <- withr::local_tempdir()
  files <- vapply(file.path(folder, c("a.pb", "b.pb")), write_model, "", model = iris_model())
  store <- local_download_cache(folder)
  blobs <- folder_contents(store)
  for (file in files) write_model(doubled(iris_model()), file)
  expect_false(any(is_symlink(files)))
  expect_identical(folder_contents(store), blobs)
})

test_that("an Estimator's graph is written with the checkpoint that it was read from", {
  folder <- local_written("meta")
  graph <- file.path(folder, "graph.pbtxt")
  meta <- open_message(file_bytes(file.path(folder, "m.meta")), "MetaGraphDef")
  write_bytes(close_meta_graph(meta, "GraphDef", as_text = TRUE), graph)
  unlink(file.path(folder, "m.meta"))
  files <- all_files(folder)
  write_model(doubled(read_model(graph)), graph)
  expect_identical(c(answer_at(graph), answer_at(folder)), c(4, 4) * 11)
  expect_identical(all_files(folder), files)

  earlier <- read_model(folder)
  write_checkpoint(list(factor = 9), file.path(folder, "later"))
  expect_error(write_model(earlier, folder), class = "thaw_file_error")
  expect_identical(answer_at(folder), 9 * 11)
})

test_that("a checkpoint that is written into a SavedModel takes away its fingerprint", {
  path <- local_written("module")
  files <- all_files(path)
  write_checkpoint(variable_store(path), file.path(path, "variables", "variables"))
  expect_identical(all_files(path), setdiff(files, "fingerprint.pb"))
})

test_that("a path that could not be read back as the model is refused", {
  folder <- withr::local_tempdir()
  expect_error(write_model(iris_model(), file.path(folder, "out/")), class = "thaw_file_error")
  expect_error(write_model(iris_model(), file.path(folder, "checkpoint")), class = "thaw_error")
  expect_length(dir(folder), 0)
})

test_that("a model that is replaced while it is read is read again", {
  path <- local_written("module")
  other <- read_model(local_written("other-module"))
  graphs <- list()
  import_unchanging(path, function(file) {
    graphs <<- c(graphs, list(file$bytes))
    if (length(graphs) == 1) write_model(other, path) else file
  })
  expect_identical(graphs[[2]], file_bytes(file.path(path, "saved_model.pb")))
  expect_false(identical(graphs[[1]], graphs[[2]]))
})
