# From the start of R to MobileNet's first answer: milliseconds, and peak resident MB (Linux).
#
# Usage: Rscript cold.R MODELS thaw|r-tensorflow

arguments <- commandArgs(trailingOnly = TRUE)
path <- file.path(arguments[[1]], "mobilenet_v2")
peer <- arguments[[2]]
x <- array(0.5, c(1, 224, 224, 3))

if (peer == "thaw") {
  y <- predict(thaw::read_model(path), x)
} else {
  Sys.setenv(TF_CPP_MIN_LOG_LEVEL = "3")
  tf <- reticulate::import("tensorflow")
  model <- tf$saved_model$load(path)
  y <- model$signatures["serving_default"](x = tf$constant(x, tf$float32))$y$numpy()
}
stopifnot(length(y) == 1000)

peak <- as.numeric(gsub("[^0-9]", "", grep("^VmHWM", readLines("/proc/self/status"), value = TRUE)))
figures <- c(1000 * proc.time()[["elapsed"]], peak / 1024)
writeLines(sprintf("cold@%s,%s,%.0f", c("start", "memory"), peer, figures))
