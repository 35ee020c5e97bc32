# Runs thaw and TensorFlow through reticulate in turn: on models, checkpoints and a cold start.
# A ratio is TensorFlow's figure over thaw's: above 1, thaw is ahead.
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
# The peer must not inherit this R's home, libraries or linker path.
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
    measure(own_r, "thaw.R", threads, name)
  )
}
rows <- rbind(
  do.call(rbind, lapply(chosen, side_by_side)),
  measure(peer_r, "cold.R", "r-tensorflow"),
  measure(own_r, "cold.R", "thaw")
)
figures <- tapply(rows$figure, list(factor(rows$case, unique(rows$case)), rows$peer), identity)
table <- cbind(figures, ratio = figures[, "r-tensorflow"] / figures[, "thaw"])
table[] <- formatC(table, digits = 3, format = "fg")
print(noquote(table), right = TRUE)
