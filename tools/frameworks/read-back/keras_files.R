library(thaw)
setwd(commandArgs(trailingOnly = TRUE)[[1]])

ids <- unname(as.matrix(read.table("ids.txt")))
for (name in c("k2.h5", "k2.keras", "k3.h5", "k3.keras")) {
  tuned <- fit(read_model(name), ids, ids[, 1:2], learning_rate = 0.01, epochs = 10)
  write_model(tuned, paste0("tuned-", name))
  write_model(tuned, paste0(name, "-saved"))
  write.table(predict(tuned, ids), paste0(name, ".txt"), row.names = FALSE, col.names = FALSE)
}
