# The README's example, on a MobileNetV2 for 96 pixels.
library(thaw)
setwd(commandArgs(trailingOnly = TRUE)[[1]])
set.seed(1)

files <- sample(list.files("animals", recursive = TRUE, full.names = TRUE))
species <- factor(basename(dirname(files)))
photos <- read_images(files, c(96, 96)) / 127.5 - 1

tuned <- read_model("mobilenet.keras", outputs = "global_average_pooling2d") |>
  set_trainable(FALSE) |>
  add_layer("Dropout", rate = 0.2) |>
  add_layer("Dense", units = 3, activation = "softmax") |>
  fit(photos, species, metrics = "accuracy", validation_split = 0.2, epochs = 5) |>
  set_trainable(TRUE, "block_1[3-6]") |>
  fit(photos, species, learning_rate = 1e-5)

scores <- evaluate(tuned, photos, species)
write_model(tuned, "animals.keras")

answers <- list(
  files = files, labels = as.integer(species) - 1, scores = as.list(scores),
  predictions = unname(predict(tuned, photos))
)
jsonlite::write_json(answers, "answers.json", digits = NA, auto_unbox = TRUE)
