#' @keywords internal
#' @importFrom stats predict
#' @useDynLib thaw, .registration = TRUE
"_PACKAGE"

.onUnload <- function(libpath) {
  # The library itself stays: objects that outlive the namespace still have finalizers in it.
  .Call(c_shut_down)
}

.onLoad <- function(libname, pkgname) {
  # TensorFlow's files have no magic number, so it is asked last.
  register_tensorflow_format()
  register_cntk_format()
  register_keras_format()
  register_builtin_converters()
  register_evaluate_default()
}
