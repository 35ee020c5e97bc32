# Runs thaw and its peers one after another, and prints their figures side by side.
# A ratio is the peer's figure over thaw's: above 1, thaw is ahead.
#
# Usage: Rscript compare.R FOLDER THREADS [NAME ...]    (FOLDER as given to setup.sh)

here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[[1]]))
arguments <- commandArgs(trailingOnly = TRUE)
folder <- normalizePath(arguments[[1]], mustWork = TRUE)
models <- file.path(folder, "models")
python <- file.path(folder, "python", "bin", "python")
threads <- arguments[[2]]
chosen <- if (length(arguments) > 2) arguments[-(1:2)] else dir(models)

own_r <- file.path(R.home("bin"), "Rscript")
# The peers must not inherit this R's home, libraries or linker path.
variables <- c(HOME = tempdir(), PATH = Sys.getenv("PATH"), RETICULATE_PYTHON = python)
apart <- c("env", "-i", paste0(names(variables), "=", variables))
peer_r <- c(apart, file.path(folder, "r", "bin", "Rscript"))

measure <- function(program, script, ...) {
  words <- c(program[-1], file.path(here, script), models, ...)
  lines <- system2(program[[1]], shQuote(words), stdout = TRUE)
  if (!is.null(attr(lines, "status"))) stop(script, " failed", call. = FALSE)
  utils::read.csv(text = c("case,peer,figure", lines))
}

# A machine's speed drifts, so the rivals on one model run back to back.
side_by_side <- function(name) {
  rbind(
    measure(peer_r, "r_tensorflow.R", threads, name),
    measure(own_r, "thaw.R", threads, name),
    measure(c(apart, python, "-B"), "peers.py", "onnxruntime", threads, name)
  )
}
rows <- rbind(
  do.call(rbind, lapply(chosen, side_by_side)),
  measure(peer_r, "cold.R", "r-tensorflow"),
  measure(own_r, "cold.R", "thaw")
)
figures <- tapply(rows$figure, list(factor(rows$case, unique(rows$case)), rows$peer), identity)
peers <- intersect(c("r-tensorflow", "onnxruntime"), colnames(figures))
ratios <- figures[, peers, drop = FALSE] / figures[, "thaw"]

table <- cbind(figures[, c("thaw", peers)], ratios)
colnames(table) <- c("thaw", peers, paste0("x_", peers))
# Two operations for each multiplication in the products and convolutions, done directly.
gigaflop <- c(
  "mlp@10000" = 0.988, "lstm@32" = 2.52, "transformer@8" = 6.98, "mobilenet_v2@8" = 4.81,
  "resnet50@8" = 61.7
)
table <- cbind(table, "GFLOP/s" = 1000 * gigaflop[rownames(table)] / table[, "thaw"])
table[] <- ifelse(is.na(table), "-", formatC(table, digits = 3, format = "fg"))
print(noquote(table), right = TRUE, width = 120)

means <- exp(colMeans(log(ratios[grepl("@[0-9]+$", rownames(ratios)), , drop = FALSE])))
writeLines(paste("models, geometric mean:", toString(sprintf("%.2f x %s", means, peers))))
