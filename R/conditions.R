#' Conditions that thaw signals
#'
#' Every error has the class `thaw_error` and one more specific class, and carries its facts (such
#' as `path`, `node` or `variable`) as fields.
#'
#' | class | cause |
#' | --- | --- |
#' | `thaw_argument_error` | An argument or an input value is not valid. |
#' | `thaw_shape_error` | Shapes do not fit. |
#' | `thaw_dtype_error` | A value cannot take the dtype that is needed. |
#' | `thaw_unavailable_error` | A reader is closed, or a variable has no value. |
#' | `thaw_file_error` | A file is missing, or cannot be read or written. |
#' | `thaw_format_error` | A file is damaged or of another format. |
#' | `thaw_limit_error` | A size is past one of thaw's limits, or memory ran out. |
#' | `thaw_unsupported_error` | A model needs an operator or a setting that thaw lacks. |
#' | `thaw_udf_error` | A function of yours failed. The original error is its `parent`. |
#'
#' A `thaw_precision_warning` says that a 64-bit integer was rounded to a double.
#' @name thaw-conditions
NULL

# `message` is a cli template. Text from a user or a file goes in only through `{}`.
abort_thaw <- function(kind, message, ..., .envir = parent.frame()) {
  # A stranger can choose the names in a folder, so no path is shown as it is.
  message <- gsub("[{][.]file [{]([^{}]+)[}][}]", "{.file {printable(\\1)}}", message)
  cli::cli_abort(message, ..., class = error_classes(kind), call = user_call(), .envir = .envir)
}

# The engine's messages are finished text, with a line for each level of context.
abort_from_engine <- function(kind, message, facts) {
  lines <- printable(strsplit(valid_text(message), "\n", fixed = TRUE)[[1]])
  rlang::abort(
    lines[[1]],
    class = error_classes(kind), !!!lapply(facts, valid_text),
    body = stats::setNames(lines[-1], rep("x", length(lines) - 1)), call = user_call()
  )
}

error_classes <- function(kind) c(paste0("thaw_", kind, "_error"), "thaw_error")

# The call by which the user entered the package, most recently.
user_call <- function() {
  package <- topenv(environment())
  parents <- sys.parents()
  in_package <- function(frame) identical(topenv(environment(sys.function(frame))), package)
  in_base <- function(frame) isBaseNamespace(topenv(environment(sys.function(frame))))
  entry <- NULL
  frame <- sys.nframe()
  while (frame > 0 && (in_package(frame) || in_base(frame))) {
    if (in_package(frame)) entry <- sys.frame(frame)
    # A function that the engine calls has the namespace as its parent, which is no frame.
    frame <- if (parents[[frame]] < frame) parents[[frame]] else frame - 1
  }
  entry
}

valid_text <- function(text) iconv(text, "UTF-8", "UTF-8", sub = "byte")

# Text from a file, with nothing left in it that a terminal would act on.
printable <- function(text) {
  text <- valid_text(text)
  controlled <- grepl("[[:cntrl:]]", text)
  text[controlled] <- encodeString(text[controlled])
  text
}

# A cli template that gives this text, whatever braces it holds.
as_template <- function(text) gsub("([{}])", "\\1\\1", text)
