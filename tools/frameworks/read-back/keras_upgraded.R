library(thaw)
setwd(commandArgs(trailingOnly = TRUE)[[1]])
for (file in list.files(pattern = "[.]h5$")) {
  write_model(read_model(file), sub("h5$", "keras", file))
}
