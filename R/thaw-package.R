#' @keywords internal
#' @importFrom stats predict
#' @useDynLib thaw, .registration = TRUE
"_PACKAGE"

.onUnload <- function(libpath) {
  # The library itself stays: objects that outlive the namespace still have finalizers in it.
  .Call(c_shut_down)
}

.onLoad <- function(libname, pkgname) register_builtin_converters()
