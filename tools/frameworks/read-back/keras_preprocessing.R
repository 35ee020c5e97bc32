library(thaw)
setwd(commandArgs(trailingOnly = TRUE)[[1]])

for (path in list.files(pattern = "[.](keras|h5)$")) {
  model <- read_model(path)
  write_model(model, paste0("copy-", path))
  write_model(model, paste0(path, "-saved"))
  writeLines(model_outputs(model)$name, paste0(path, ".outputs"))
}
