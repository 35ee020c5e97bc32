# The cases of tools/fixtures/training_forms.py.

form_path <- local({
  folder <- tempfile("forms")
  function(name) {
    if (!dir.exists(folder)) {
      archive <- testthat::test_path("fixtures", "training-forms.tar.xz")
      utils::untar(archive, exdir = folder, tar = "internal")
    }
    file.path(folder, name)
  }
})

form_model <- function(name, ...) {
  if (!startsWith(name, "tf1")) {
    return(read_model(form_path(name), ...))
  }
  read_model(file.path(form_path(name), "model.meta"), outputs = "y", ...)
}

form_arrays <- function(arrays) {
  lapply(arrays, function(x) array(as.double(unlist(x$values)), unlist(x$shape)))
}

# The data `x` and `y`, and the framework's `runs`.
form_answers <- function(name) {
  answers <- jsonlite::read_json(form_path(paste0(name, ".json")))
  answers[c("x", "y")] <- lapply(answers[c("x", "y")], form_arrays)
  answers
}

# Trains as the framework was trained, and compares the losses and the predictions afterwards. A
# model that `is_compiled` gets no optimizer.
expect_trains_as <- function(name, ..., model = form_model(name), run = "all",
                             is_compiled = FALSE) {
  answers <- form_answers(name)
  wanted <- answers$runs[[run]]
  x <- rlang::set_names(answers$x, setdiff(model_inputs(model)$name, "flag"))
  y <- rlang::set_names(answers$y, model_outputs(model)$name)
  settings <- c(
    list(...),
    if (!is_compiled) list(optimizer = "sgd", learning_rate = 0.05),
    if (!is.null(wanted$validation_losses)) list(validation_data = list(x, y))
  )
  tuned <- rlang::exec(fit, model, x, y, epochs = 3, batch_size = 4, shuffle = FALSE, !!!settings)
  history <- fit_history(tuned)
  same <- function(got, wanted) {
    testthat::expect_equal(unname(unlist(got)), unlist(wanted), tolerance = 1e-4, label = name)
  }
  same(history$loss, wanted$losses)
  same(history$val_loss, wanted$validation_losses)
  for (rows in list(1:4, 5:8)) {
    batch <- function(arrays) lapply(arrays, take_rows, rows)
    same(c(predict(tuned, batch(x))), batch(form_arrays(wanted$predictions)))
  }
  invisible(tuned)
}
