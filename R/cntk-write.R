# Writes a CNTK model's parameters into a copy of the file that it came from.

#' @export
write_as_file.thaw_cntk_model <- function(model, path) {
  check_nothing_left_out(setdiff(names(model$store), model$private$values$uid), "A CNTK file")
  # A `.ckp` file holds a trainer's state and no weights, so write the model beside it.
  if (identical(file_extension(path), "ckp") && is_file(path)) path <- locate_model(path)$path
  forms <- "a CNTK model, such as model.cntk"
  check_model_path(path, c("cntk", "dnn", "cmf"), forms)
  replace_file(path, function(staged) {
    .Call(c_cntk_write, model$private$bytes, model_native(model), staged, model$private$states)
  })
}
