# Restores each file into its model: as that is read, as it is frozen here, and with a layer added.
library(thaw)
setwd(commandArgs(trailingOnly = TRUE)[[1]])

x <- aperm(array(seq(-1, 1, length.out = 6), c(3, 2, 1)))
cases <- jsonlite::read_json("cases.json")
models <- list()

targets <- function(generation, target) {
  read <- function(variant) read_model(paste0(generation, "-", variant, ".keras"))
  pattern <- switch(target, frozen = "^inner/", half = "^inner/a/")
  c(
    read(target), if (!is.null(pattern)) set_trainable(read("plain"), FALSE, pattern),
    if (generation == "k3") add_layer(read(target), "Identity")
  )
}

results <- lapply(cases, function(case) {
  name <- paste(case$generation, case$target)
  if (is.null(models[[name]])) models[[name]] <<- targets(case$generation, case$target)
  reader <- checkpoint_reader(case$file)
  lapply(models[[name]], function(model) {
    tryCatch(thaw_error = conditionMessage, {
      restore_variables(model, reader)
      c(predict(model, x))
    })
  })
})
jsonlite::write_json(results, "results.json", auto_unbox = TRUE, digits = NA)
