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
#' | `thaw_unavailable_error` | A reader is closed, or a value or a package is missing. |
#' | `thaw_file_error` | A file is missing, or cannot be read or written. |
#' | `thaw_format_error` | A file is damaged or of another format. |
#' | `thaw_limit_error` | A size is past one of thaw's limits, or memory ran out. |
#' | `thaw_unsupported_error` | A model needs an operator or a setting that thaw lacks. |
#' | `thaw_udf_error` | A function of yours failed. The original error is its `parent`. |
#'
#' Every warning has the class `thaw_warning` and one of these:
#'
#' | class | cause |
#' | --- | --- |
#' | `thaw_precision_warning` | A 64-bit integer was rounded. |
#' | `thaw_format_warning` | A checkpoint's state file could not be updated. |
#' | `thaw_unsupported_warning` | A part of a model was not shown. |
#' @examples
#' path <- system.file("extdata", "iris.pb", package = "thaw")
#' tryCatch(predict(read_model(path), 1:5), thaw_shape_error = conditionMessage)
#' @name thaw-conditions
NULL

# `message` is a cli template. Text from a user or a file goes in only through `{}`.
abort_thaw <- function(kind, message, ..., .envir = parent.frame()) {
  message <- with_printable_paths(message)
  cli::cli_abort(message, ..., class = error_classes(kind), call = user_call(), .envir = .envir)
}

warn_thaw <- function(kind, message, .envir = parent.frame()) {
  class <- c(paste0("thaw_", kind, "_warning"), "thaw_warning")
  cli::cli_warn(with_printable_paths(message), class = class, .envir = .envir)
}

inform_thaw <- function(kind, message, .envir = parent.frame()) {
  class <- c(paste0("thaw_", kind, "_message"), "thaw_message")
  cli::cli_inform(with_printable_paths(message), class = class, .envir = .envir)
}

# File names are untrusted, so every `{.file}` in a template goes through printable().
with_printable_paths <- function(template) {
  gsub("[{][.]file [{]([^{}]+)[}][}]", "{.file {printable(\\1)}}", template)
}

# Called from C. The message is plain text and no template, with a line for each level of context.
abort_from_engine <- function(kind, message, facts) {
  lines <- printable(strsplit(valid_text(message), "\n", fixed = TRUE)[[1]])
  names(lines) <- c("", rep("x", length(lines) - 1))
  rlang::abort(
    lines,
    class = error_classes(kind), !!!lapply(facts, valid_text),
    call = user_call(), use_cli_format = TRUE
  )
}

error_classes <- function(kind) c(paste0("thaw_", kind, "_error"), "thaw_error")

# Signals `error` again, with the internal name `from` replaced by the user's name `to`.
abort_renamed <- function(error, from, to) {
  quoted <- paste0("`", printable(c(from, to)), "`")
  for (part in intersect(c("message", "body"), names(error))) {
    error[[part]] <- gsub(quoted[[1]], quoted[[2]], error[[part]], fixed = TRUE)
  }
  rlang::cnd_signal(error)
}

# For shared code whose errors name the argument `from`, when the user gave that value as `to`.
with_arg_renamed <- function(from, to, code) {
  withCallingHandlers(code, thaw_error = function(error) {
    if (identical(error[["arg"]], from)) {
      error$arg <- to
      abort_renamed(error, from, to)
    }
  })
}

# Calls `replace(error)` on an error in `code`, so that it can signal a better one. If it returns,
# the original error continues. rlang::try_fetch() would also call it on that error's parents.
replacing_errors <- function(code, replace) {
  # After a stack overflow there is no room for a handler until the stack has unwound.
  tryCatch(
    withCallingHandlers(code, error = function(error) {
      if (!inherits(error, "stackOverflowError") && !is_memory_error(error)) replace(error)
    }),
    stackOverflowError = function(error) {
      replace(error)
      stop(error)
    }
  )
}

# R gives its own lack of memory no class, so only the words tell it, in the session's language.
is_memory_error <- function(error) {
  templates <- gettext(domain = "R", c(
    "cannot allocate vector of size %0.1f Gb", "cannot allocate vector of size %0.1f Mb",
    "cannot allocate vector of size %0.f Kb", "cannot allocate memory block of size %0.1f Gb",
    "memory exhausted (limit reached?)", "cons memory exhausted (limit reached?)",
    "vector memory exhausted (limit reached?)",
    "vector memory limit of %0.1f %s reached, see mem.maxVSize()"
  ))
  skeleton <- function(text) gsub("%0[.]1?f|%s|[0-9.]|[KMG]b", "", text, useBytes = TRUE)
  inherits(error, "simpleError") && skeleton(conditionMessage(error))[[1]] %in% skeleton(templates)
}

# Makes R's lack of memory in `code` a limit error.
with_memory_errors <- function(code) {
  withCallingHandlers(code, simpleError = function(error) {
    if (is_memory_error(error)) abort_thaw("limit", "There is not enough memory.", parent = error)
  })
}

# The frame of the call by which the user most recently entered the package.
user_call <- function() {
  package <- topenv(environment())
  frames <- as.list(sys.frames())
  parents <- sys.parents()
  entry <- NULL
  index <- sys.nframe()
  while (index > 0) {
    enclosure <- environment(sys.function(index))
    home <- topenv(enclosure)
    if (identical(home, package)) {
      entry <- frames[[index]]
    } else if (!environmentName(home) %in% c("base", "rlang", "stats", "utils")) {
      break
    }
    # A closure, such as a handler, is attributed to the frame that created it, not to its caller.
    maker <- Position(function(frame) identical(frame, enclosure), frames[seq_len(index - 1)])
    # A function called from C has no parent frame, so continue with the frame before it. R calls
    # the handlers of an error from C as if from the top level.
    is_from_c <- parents[[index]] >= index || identical(sys.function(index), .handleSimpleError)
    index <- if (!is.na(maker)) maker else if (is_from_c) index - 1 else parents[[index]]
  }
  entry
}

valid_text <- function(text) iconv(text, "UTF-8", "UTF-8", sub = "byte")

# Escapes the control characters in untrusted text, which a terminal would act on.
printable <- function(text) {
  text <- valid_text(text)
  controlled <- grepl("[[:cntrl:]]", text)
  text[controlled] <- encodeString(text[controlled])
  text
}

# Escapes braces, so that cli shows the text as it is.
as_template <- function(text) gsub("([{}])", "\\1\\1", text)

abort_with_hint <- function(error, hint) {
  error$body <- c(error$body, i = hint)
  rlang::cnd_signal(error)
}
