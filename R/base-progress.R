# Shows a status line until the caller returns, for a file of 100 MB or more. `bytes` is evaluated
# only in an interactive session.
local_file_progress <- function(doing, path, bytes, frame = parent.frame()) {
  if (is_watched() && bytes >= 1e8) {
    text <- paste0(doing, " ", printable(path), " (", format_bytes(bytes), ")")
    cli::cli_progress_step(as_template(text), .envir = frame)
  }
}

# As rlang::is_interactive(), which tests can switch on, but without loading rlang.
is_watched <- function() getOption("rlang_interactive", interactive())

# Gives a function that advances a progress bar. The bar is removed when the caller returns.
# With `has_long_status`, the status takes the room of the drawn bar.
local_progress_bar <- function(name, total, is_shown, has_long_status = FALSE,
                               frame = parent.frame()) {
  if (!is_shown) {
    return(function(steps = 1, status = NULL) NULL)
  }
  format <- if (has_long_status) {
    "{cli::pb_name}{cli::pb_percent} {cli::pb_eta} | {cli::pb_status}"
  }
  bar <- cli::cli_progress_bar(
    name,
    total = total, format = format, current = FALSE, .envir = frame
  )
  function(steps = 1, status = NULL) {
    cli::cli_progress_update(steps, status = status, id = bar, .envir = frame)
  }
}
