test_that("a Keras file that is not a whole model", {
  start_of <- function(name) file_bytes(keras_fixture(name))[1:9000]
  expect_messages(
    read_model(file_bytes(keras_fixture("apart2.h5"))),
    read_model(file_bytes(keras_fixture("apart2.json"))),
    read_model(file_bytes(keras_fixture("apart2.json")), checkpoint = "weights.h5"),
    read_model(file_bytes(keras_fixture("subclassed.keras"))),
    read_model(file_bytes(keras_fixture("table.h5"))),
    read_model(file_bytes(keras_fixture("link.h5"))),
    read_model(start_of("nested2.h5")),
    read_model(start_of("nested3.keras")),
    read_model(read_extents(zip_extents(list(data.pkl = raw_extents(list(raw(9))))))),
    read_model(charToRaw('{"class_name": "Sequential", "config": ')),
    read_model(sequential_json(paste0(strrep("[", 300), strrep("]", 300)))),
    read_model(sequential_json(layer_json("Flatten"), version = "1.2.2")),
    read_model(sequential_json(layer_json("Flatten")), signature = "serve"),
    read_model(sequential_json(layer_json("Flatten", '"sparsity": 0.5'))),
    read_model(sequential_json(layer_json("Dropout", '"rate": null'))),
    read_model(sequential_json(layer_json("Flatten", '\n"trainable": true,\n')))
  )
})

test_that("a Keras architecture that does not fit its weights", {
  edited <- function(from, to) read_edited_keras(function(text) gsub(from, to, text))
  expect_messages(
    read_model(
      sequential_json(layer_json("Dense", '"units": 2')), checkpoint = keras_fixture("apart2.h5")
    ),
    edited('"use_bias": true', '"use_bias": false'),
    edited('"units": 2', '"units": 5'),
    edited('"axis": \\[1\\]', '"axis": [4]'),
    edited('"name": "hidden"', '"name": "frozen"'),
    edited('\\["head", 0, 0\\]', '["tail", 0, 0]'),
    edited('\\["head", 0, 0\\]', '["head", 0, 1]'),
    edited('"batch_input_shape": \\[null, 3\\],', ""),
    rank_of(graph_input("x", NULL))
  )
})

test_that("using a Keras model", {
  custom <- read_model(keras_fixture("custom3.keras"))
  constrained <- read_edited_keras(function(text) {
    gsub('"bias_constraint": null', '"bias_constraint": {"class_name": "Tidy"}', text)
  })
  reader <- checkpoint_reader(keras_fixture("apart2.h5"))
  close(reader)
  expect_messages(
    predict(custom, diag(3)),
    predict(constrained, diag(3), outputs = "haed"),
    fit(constrained, diag(3), diag(3)[, 1:2]),
    write_model(constrained, file.path(local_folder(), "model.onnx")),
    names(reader)
  )
})
