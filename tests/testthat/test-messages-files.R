test_that("a path that leads to no model", {
  graph <- file_bytes(example_path("mtcars", "saved_model.pb"))
  folder <- local_folder(saved_model.pb = graph)
  expect_messages(
    read_model(iris),
    read_model(example_path("iris.pb"), byte_order = "middle"),
    read_model(file.path(example_path(), "iris.bp")),
    read_model("no-such-folder/model.pb"),
    read_model("gs://bucket/model"),
    read_model(local_folder()),
    read_model(example_path()),
    read_model(example_checkpoint()),
    read_model(folder),
    read_model(graph),
    checkpoint_reader(folder),
    read_bytes(file.path(folder, "gone"))
  )
})

test_that("a file of another kind, or a damaged one", {
  folder <- local_folder(model.rds = "X\n", cut.pb = file_bytes(example_path("iris.pb"))[1:500])
  expect_messages(
    read_model(raw()),
    read_model(charToRaw("version https://git-lfs.github.com/spec/v1")),
    read_model(charToRaw("....TFL3")),
    read_model(as.raw(c(0x1f, 0x8b, 8))),
    read_model(as.raw(c(0xff, 0xfe, 0x6e, 0))),
    read_model(charToRaw("<!DOCTYPE html>")),
    read_model(c(as.raw(c(8, 7, 0x12, 7)), charToRaw("pytorch"))),
    read_model(file.path(folder, "model.rds")),
    read_model(file.path(folder, "cut.pb")),
    read_model(charToRaw("node { name: 'x' op: }")),
    parse_slice("13 4 five")
  )
})

test_that("read_model()'s options", {
  expect_messages(
    mtcars_model(signature = "serve"),
    iris_model(signature = "serve"),
    mtcars_model(checkpoint = example_checkpoint()),
    iris_model(outputs = "spieces"),
    iris_model(inputs = "x"),
    iris_model(classes = iris$Species),
    iris_model(features = c("a", "b")),
    mtcars_model(features = c("a", "b")),
    iris_model(callbacks = list(Op = 1))
  )
})

test_that("a path that leads to no checkpoint", {
  state <- function(text) local_folder(checkpoint = text, frame = parent.frame())
  expect_messages(
    checkpoint_reader(file.path(example_checkpoint(), "model.ckpt")),
    checkpoint_reader(local_folder()),
    checkpoint_reader(local_folder(a.index = "", b.index = "")),
    checkpoint_reader(file.path(local_folder(a.meta = ""), "a.meta")),
    checkpoint_reader(example_path("iris.pb")),
    checkpoint_reader(state("model_checkpoint_path: {")),
    checkpoint_reader(state("all_model_checkpoint_paths: 'a'")),
    checkpoint_reader(state("model_checkpoint_path: 'gone'"))
  )
})

test_that("reading tensors", {
  reader <- checkpoint_reader(example_checkpoint())
  closed <- checkpoint_reader(example_checkpoint())
  close(closed)
  prefix <- write_checkpoint(list(big = "9007199254740993"), local_prefix(), "int64")
  damaged <- write_checkpoint(list(a = 1), local_prefix())
  writeBin(raw(4), only_data_file(damaged))
  expect_messages(
    get_tensor(iris_model(), "hidden/kernel"),
    get_tensor(reader, 1),
    reader[["dense/kernel"]],
    print(reader, n = "all"),
    read_checkpoint(reader, "dense/kernl"),
    get_tensor(closed, "dense/kernel"),
    read_checkpoint(prefix),
    read_checkpoint(damaged),
    check_suggested("no.such.package", "This column")
  )
})

test_that("writing", {
  folder <- local_folder(notes.txt = "", checkpoint = "not a state")
  expect_messages(
    write_checkpoint(iris_model(), local_prefix()),
    write_checkpoint(list(1), local_prefix()),
    write_checkpoint(list(a = 1), "run/"),
    write_checkpoint(list(step = 1), local_prefix(), dtypes = c(steps = "int64")),
    write_checkpoint(list(step = 1.5), local_prefix(), dtypes = "int64"),
    write_checkpoint(list(a = 1), file.path(folder, "notes.txt", "model.ckpt")),
    write_checkpoint(list(a = 1), file.path(folder, "model.ckpt")),
    write_model("model.pb", iris_model()),
    write_model(iris_model(), folder),
    write_model(mtcars_model(), folder)
  )
})

test_that("what a format cannot hold", {
  x <- graph_input("x", c(NA, NA, 3))
  nested <- user_function(x, identity, state = list(options = list(a = 1)))
  cntk <- apply_model(read_model(example_path("lstm.cntk")), list(x = x))
  expect_messages(
    write_model(build_model(list(y = nested)), local_prefix()),
    write_model(build_model(cntk), local_prefix()),
    freeze_op(new_node_list(), list(op = "AssignVariableOp"), list(), NULL),
    output_labels("ParseExampleV2", 2)
  )
})

test_that("a model from a newer version", {
  model <- iris_model()
  model$stored_form <- stored_form_version + 1L
  expect_messages(predict(model, 1:4))
})

test_that("an asset that leads out of the model's folder", {
  skip_on_os("windows")
  folder <- local_folder(outside = "", `model/saved_model.pb` = "")
  link <- file.path(folder, "model", "words.txt")
  file.symlink(file.path(folder, "outside"), link)
  expect_messages(check_own_files(link, dirname(link)))
})
