# Writes models with added layers, each with its answers and the losses of its next two steps.
library(thaw)
setwd(commandArgs(trailingOnly = TRUE)[[1]])
dir.create("written")
set.seed(1)

noise <- function(...) array(round(stats::rnorm(prod(...)), 2), c(...))

record <- function(name, model, x, y = NULL) {
  path <- write_model(model, file.path("written", name))
  stored <- function(x) list(values = c(x), shape = dim(x))
  trained <- variable_collection(model_variables(model), "trainable")
  outputs <- run_model(model, stats::setNames(list(x), model_inputs(model)$name))
  case <- list(
    x = stored(x), trained = sort(unname(vapply(trained, function(x) prod(dim(x)), 0))),
    outputs = unname(lapply(outputs, stored))
  )
  if (!is.null(y)) {
    history <- fit_history(fit(model, x, y, epochs = 2, shuffle = FALSE))
    case[c("y", "losses")] <- list(stored(y), history$loss)
    case$metrics <- setdiff(names(history), "epoch")
  }
  jsonlite::write_json(case, paste0(path, ".json"), digits = NA)
}

images <- noise(8, 6, 6, 2)
labels <- matrix(0:7 %% 3)
for (name in c("k2.h5", "k2.keras", "k3.h5", "k3.keras")) {
  frozen <- "stem|norm|first|forward|lstm"
  tuned <- read_model(name, outputs = "pool") |>
    set_trainable(FALSE, frozen) |>
    add_layer("Dense", units = 3, activation = "softmax", name = "top") |>
    fit(
      images, labels,
      loss = "sparse_categorical_crossentropy", metrics = "accuracy", learning_rate = 0.05
    )
  record(paste0("head-", name, ".keras"), unserialize(serialize(tuned, NULL)), images, labels)
  inside <- read_model(name, inputs = "stem", outputs = "inner/leaky") |> add_layer("Flatten")
  record(paste0("inside-", name, ".keras"), inside, noise(2, 6, 6, 4))
  copy <- set_trainable(read_model(name), FALSE, frozen) |>
    fit(images, images[, 1, 1, ], learning_rate = 0.05)
  # Keras 3 can't compile from its own .h5 file.
  record(paste0("copy-", name), copy, images, if (name == "k3.keras") images[, 1, 1, ])
  if (endsWith(name, ".h5")) {
    record(paste0("whole-", name, ".keras"), copy, images, if (name == "k3.h5") images[, 1, 1, ])
  }
}

# Keras ignores the notes that keep these names, and that a loss was an R function.
flowers <- read_model(system.file("extdata", "iris.keras", package = "thaw"))
squared <- function(y_true, y_pred) mean((y_true - y_pred)^2)
models <- list(named.keras = flowers, `named-head.keras` = add_layer(flowers, "Identity"))
for (name in names(models)) {
  named <- fit(models[[name]], iris[1:4], iris$Species) |>
    fit(iris[1:4], noise(150, 3), loss = squared)
  record(name, named, unname(as.matrix(iris[1:4])))
}

scaled <- add_layer(graph_input("photo", c(NA, 6, 6, 2)), "Rescaling", scale = 2)
around <- apply_model(read_model("k3.keras"), list(image = scaled))$top
around <- build_model(list(y = add_layer(around, "Dense", units = 1)))
record("around.keras", fit(around, images, labels, optimizer = "rmsprop"), images, labels)

# Each of the layers takes `x`, and gives an output of its own.
side_by_side <- function(name, x, dtype, ...) {
  input <- graph_input("x", c(NA, dim(x)[-1]), dtype)
  outputs <- unlist(lapply(list(...), function(layer) {
    is_merge <- layer[[1]] %in% c("Add", "Attention", "AdditiveAttention", "Concatenate", "Dot")
    do.call(add_layer, c(list(if (is_merge) list(input, input) else input), layer))
  }))
  record(name, build_model(stats::setNames(outputs, paste0("y", seq_along(outputs)))), x)
}

side_by_side(
  "sequences.keras", noise(2, 8, 4), "float32",
  list("Dense", units = 2, activation = list("PReLU", alpha_initializer = "ones")),
  list(
    "Dense", units = 2, trainable = FALSE, kernel_initializer = init_he(), bias_regularizer = "l2",
    kernel_constraint = list("MaxNorm", max_value = 3), activity_regularizer = list("L1", l1 = 1)
  ),
  list("EinsumDense", equation = "abc,cde->abde", output_shape = c(NA, 2, 3), bias_axes = "e"),
  list("EinsumDense", equation = "abc,cd->abd", output_shape = c(8, 8), bias_axes = "b",
       bias_initializer = "he_normal"),
  list("Conv1D", filters = 2, kernel_size = 3, padding = "causal"),
  list("GRU", units = 2), list("LSTM", units = 2, return_state = TRUE),
  list("SimpleRNN", units = 2),
  list("RNN", cell = list("StackedRNNCells", cells = rep(list(list("GRUCell", units = 2)), 2))),
  list("Bidirectional", layer = list("LSTM", units = 2), merge_mode = "sum"),
  list("TimeDistributed", layer = list(
    "Sequential", layers = list(list("Dense", units = 2), "BatchNormalization")
  )),
  list("SpectralNormalization", layer = list("Dense", units = 3)),
  list("MultiHeadAttention", num_heads = 2, key_dim = 3, use_causal_mask = TRUE, use_gate = TRUE),
  list("GroupQueryAttention", head_dim = 2, num_query_heads = 4, num_key_value_heads = 2),
  list("Attention", use_scale = TRUE, score_mode = "concat"), list("AdditiveAttention"),
  list("Add"), list("Concatenate", axis = 1), list("Dot", axes = 2),
  list("LayerNormalization"), list("GroupNormalization", groups = 2), list("RMSNormalization"),
  list("Normalization"), list("Normalization", mean = 1:4, variance = c(1, 2, 3, 0.5)),
  list("PReLU", shared_axes = 1), list("LeakyReLU", alpha = 0.1), list("ReLU", max_value = 1),
  list("Cropping1D"), list("ZeroPadding1D", padding = c(1, 2)), list("UpSampling1D"),
  list("Reshape", target_shape = -1), list("Permute", dims = 2:1), list("Dropout", rate = 0.5),
  list("Discretization", bin_boundaries = 0),
  list("STFTSpectrogram", frame_length = 4, mode = "magnitude", window = NULL)
)
side_by_side(
  "images.keras", noise(2, 6, 6, 3), "float32",
  list("Conv2D", filters = 2, kernel_size = c(3, 2), strides = 2),
  list("Conv2DTranspose", filters = 2, kernel_size = 2), list("DepthwiseConv2D", kernel_size = 2),
  list("SeparableConv2D", filters = 2, kernel_size = 2, depth_multiplier = 2),
  list("ConvLSTM1D", filters = 2, kernel_size = 2), list("BatchNormalization", scale = FALSE),
  list("MaxPool2D"), list("AveragePooling2D"), list("GlobalAveragePooling2D"),
  list("ZeroPadding2D", padding = c(1, 2)), list("Cropping2D", cropping = list(0:1, 1:2)),
  list("UpSampling2D", interpolation = "bilinear"), list("Resizing", height = 3, width = 4),
  list("RandomFlip"), list("RandomRotation", factor = 0.1), list("RandomZoom", height_factor = 0.2),
  list("Pipeline", layers = list(list("Rescaling", scale = 2), "RandomFlip")),
  list("Pipeline", layers = list(list("Dense", units = 2))), list("Equalization"),
  list("SpatialDropout2D", rate = 0.5, trainable = FALSE)
)
side_by_side(
  "text.keras", matrix(c("b", "A, b c")), "string",
  list("TextVectorization", vocabulary = c("a", "b"), output_sequence_length = 3),
  list("StringLookup", vocabulary = "b"), list("Hashing", num_bins = 5)
)

ids <- matrix(c(1:16 %% 5, rep(0:1, 4)), 8)
words <- graph_input("ids", c(NA, 3), "int32") |>
  add_layer("Embedding", input_dim = 5, output_dim = 4, mask_zero = TRUE)
words <- build_model(list(words = words)) |>
  add_layer("LSTM", units = 3, activity_regularizer = "l2") |>
  add_layer("Dense", units = 1, kernel_regularizer = "l1")
record("words.keras", fit(words, ids, labels, learning_rate = 0.05), ids, labels)
