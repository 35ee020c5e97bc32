# Changes the weights of models in unusual containers, and writes each with its answers.
library(thaw)
setwd(commandArgs(trailingOnly = TRUE))

rewrite <- function(case, to, ...) {
  model <- read_model(...)
  store <- model_variables(model)
  for (name in grep("bias$", names(store), value = TRUE)) {
    assign_variable(get_variable(store, name), get_tensor(store, name) + 0.25)
  }
  x <- jsonlite::read_json(paste0(case, ".answers.json"), simplifyVector = TRUE)$x
  write_model(model, file.path("written", to))
  writeLines(format(c(predict(model, array(x$values, x$shape))), digits = 9), paste0(to, ".txt"))
}

for (name in c("int8.keras", "lora.keras", "lora.h5", "halves.keras", "wrappers2.h5")) {
  rewrite(sub("[.].*", "", name), name, name)
}
rewrite("top3", "top3.h5", "repacked.h5")
rewrite("sharded", "sharded.keras", "sharded.json", checkpoint = "sharded.weights.json")
rewrite("objects", "objects.h5", "objects.json", checkpoint = "objects/weights")
