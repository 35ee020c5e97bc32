#' @keywords internal
#' @importFrom stats predict
#' @useDynLib thaw, .registration = TRUE
"_PACKAGE"

# Loading rlang and cli takes as long as reading and running a model. So the way to a first
# prediction does without them, and they load when there is something to report.
`%||%` <- function(x, y) if (is.null(x)) y else x

.onUnload <- function(libpath) {
  # The library itself stays: objects that outlive the namespace still have finalizers in it.
  .Call(c_shut_down)
}

.onLoad <- function(libname, pkgname) register_builtin_converters()
