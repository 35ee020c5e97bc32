#' @keywords internal
#' @useDynLib thaw, .registration = TRUE
"_PACKAGE"
