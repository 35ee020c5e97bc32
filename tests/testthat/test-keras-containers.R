# The files are from tools/fixtures/keras_containers.py.
stored <- function(name) keras_fixture(name, "keras-containers")

stored_answers <- function(case) {
  answers <- jsonlite::read_json(stored(paste0(case, ".answers.json")))
  lapply(answers, function(x) array(as.double(unlist(x$values)), unlist(x$shape)))
}

expect_answers <- function(model, case, tolerance = 2e-5) {
  answers <- stored_answers(case)
  expect_equal(predict(model, answers$x), answers$y, tolerance = tolerance, label = case)
}

copy_of <- function(model, extension) {
  read_model(write_model(model, withr::local_tempfile(fileext = extension)))
}

test_that("weights in frozen wrappers stay with their layers, by their names or by their order", {
  for (case in c("wrappers2", "wrappers3", "top2", "top3")) {
    expect_answers(read_model(stored(paste0(case, ".h5"))), case)
    config <- local_keras_archive(list(path = stored(paste0(case, ".h5"))))$config
    renamed <- charToRaw(gsub('("name": ")(?!float)', "\\1other_", config, perl = TRUE))
    expect_answers(read_model(renamed, checkpoint = stored(paste0(case, ".h5"))), case)
  }
})

test_that("weights that were saved half frozen go by their names", {
  expect_answers(read_model(stored("half.json"), checkpoint = stored("half.h5")), "half")
})

test_that("weights come from a TensorFlow checkpoint, and are written as .h5", {
  for (prefix in c("objects/weights", "objects/wrapped")) {
    model <- read_model(stored("objects.json"), checkpoint = stored(prefix))
    expect_answers(model, "objects")
  }
  expect_answers(copy_of(model, ".h5"), "objects")
  expect_error(
    read_model(stored("half.json"), checkpoint = stored("objects")), class = "thaw_format_error"
  )
  expect_error(
    read_model(stored("half.json"), checkpoint = example_path("checkpoint")),
    "single Keras model", class = "thaw_format_error"
  )
})

test_that("sharded weights are read, and written as one file", {
  map <- stored("sharded.weights.json")
  model <- read_model(stored("sharded.json"), checkpoint = map)
  expect_answers(model, "sharded")
  expect_answers(copy_of(model, ".keras"), "sharded")
  expect_length(read_checkpoint(map), length(model_variables(model)))

  alone <- file.path(local_folder(w.json = file_bytes(map)), "w.json")
  expect_error(checkpoint_reader(alone), "sharded_00000", class = "thaw_file_error")
  expect_error(write_model(model, alone), class = "thaw_argument_error")
  expect_identical(file_bytes(alone), file_bytes(map))
  writeLines('{"weight_map": {"/vars": "../other.h5"}}', alone)
  expect_error(checkpoint_reader(alone), "its own folder", class = "thaw_format_error")
})

test_that("a shard may not be a link that leads out of its folder", {
  skip_on_os("windows")
  folder <- local_folder(w.json = file_bytes(stored("sharded.weights.json")))
  file.symlink(Sys.glob(stored("sharded_*.h5")), folder)
  expect_error(checkpoint_reader(file.path(folder, "w.json")), "link", class = "thaw_error")
})

test_that("int8, LoRA and half-width weights are read and written, under any names", {
  for (name in outer(c("int8", "lora", "halves"), c(".keras", ".h5"), paste0)) {
    case <- sub("[.].*", "", name)
    model <- read_model(stored(name))
    expect_answers(model, case, if (case == "halves") 1e-2 else 2e-5)
    expect_identical(weights_of(copy_of(model, sub(".*[.]", ".", name))), weights_of(model))
  }
  expect_identical(names(model_variables(model))[[1]], "c\u00f4t\u00e9/kernel")
})

test_that("fit() trains LoRA's matrices, and leaves quantized weights alone", {
  answers <- stored_answers("lora")
  step <- function(model) {
    fit(model, answers$x, 0 * answers$y, epochs = 1, optimizer = "sgd", learning_rate = 0.5)
  }
  tuned <- step(read_model(stored("lora.h5")))
  expect_equal(predict(tuned, answers$x), answers$trained, tolerance = 1e-4)
  quantized <- read_model(stored("int8.keras"))
  is_same <- mapply(identical, weights_of(step(quantized)), weights_of(quantized))
  expect_identical(unname(is_same), !endsWith(names(model_variables(quantized)), "bias"))
})

test_that("int4 weights are read and written", {
  for (name in c("int4.h5", "blocks.keras", "channels.keras")) {
    model <- copy_of(read_model(stored(name)), sub(".*[.]", ".", name))
    expect_answers(model, sub("[.].*", "", name))
  }
})

test_that("LoRA trains on from a .keras file as in Keras, and is written as its sum", {
  path <- stored("resumed.keras")
  answers <- stored_answers("resumed")
  model <- read_model(path)
  tuned <- fit(model, answers$x, 0 * answers$y, epochs = 2)
  expect_answers(tuned, "resumed", 1e-4)
  expect_answers(copy_of(tuned, ".keras"), "resumed", 1e-4)
  expect_error(copy_of(add_layer(tuned, "ReLU"), ".keras"), "LoRA", class = "thaw_argument_error")
  expect_equal(
    predict(copy_of(add_layer(model, "Identity"), ".keras"), answers$x), predict(model, answers$x)
  )
  restore_variables(tuned, path)
  expect_equal(predict(tuned, answers$x), predict(model, answers$x))
})

test_that("quantized attention is refused as such, and not as another model's weights", {
  attention <- layer_json("MultiHeadAttention", c('"num_heads": 2', '"key_dim": 2'))
  tree <- keras_layer_tree(list(config = rawToChar(sequential_json(attention, version = "3.15.0"))))
  locate <- function(count) {
    groups <- paste0("/layers/multi_head_attention/", c("query", "key", "value", "output"))
    paths <- c(outer(groups, seq_len(count) - 1, paste, sep = "_dense/vars/"))
    locate_keras_weights(tree, list(arrays = rlang::set_names(paths)))
  }
  expect_length(locate(2), 8)
  expect_error(locate(3), "quantized attention", class = "thaw_unsupported_error")
  expect_error(locate(4), "has 8 weights", class = "thaw_format_error")
})

test_that("big-endian weights in compressed chunks are read and written", {
  model <- read_model(stored("repacked.h5"))
  expect_answers(model, "top3")
  model <- doubled(model)
  expect_identical(weights_of(copy_of(model, ".h5")), weights_of(model))
})

test_that("a Sequential model that records no input shape takes the one that it was built with", {
  for (case in paste0("shapeless-", c("flatten", "dense", "pool", "steps"))) {
    expect_answers(read_model(stored(paste0(case, ".h5"))), case)
  }
})

test_that("an archive may have been zipped again, compressed and with its folder", {
  skip_if_not_installed("zip")
  withr::local_dir(withr::local_tempdir())
  zip::unzip(example_path("iris.keras"), exdir = "iris")
  write_bytes(raw(1), "__MACOSX/iris/._config.json")
  zip::zip("top.keras", c("iris", "__MACOSX"))
  weights <- weights_of(read_model(example_path("iris.keras")))
  expect_identical(weights_of(read_model("top.keras")), weights)
  expect_identical(names(checkpoint_reader("iris")), names(checkpoint_reader("top.keras")))
  write_model(read_model("top.keras"), "top.keras")
  expect_setequal(zip::zip_list("top.keras")$filename, dir("iris"))
})

test_that("a model does not keep its weights twice", {
  model <- read_model(stored("top3.h5"))
  kept <- length(model$private$file$shards[[1]]$bytes)
  expect_equal(kept + 4 * sum(lengths(weights_of(model))), file.size(stored("top3.h5")))
})

test_that("a serving folder gives its highest version", {
  folder <- withr::local_tempdir()
  model <- read_model(example_path("mtcars"))
  write_model(model, file.path(folder, "9"))
  model <- doubled(model)
  write_model(model, file.path(folder, "10"))
  dir.create(file.path(folder, "11"))
  expect_identical(predict(read_model(folder), mtcars), predict(model, mtcars))
})
