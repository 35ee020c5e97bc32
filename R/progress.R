# Shows a line until the caller returns, if its file is large enough to keep a user waiting. `bytes`
# is evaluated only when someone is watching.
local_file_progress <- function(doing, path, bytes, frame = parent.frame()) {
  if (is_watched() && bytes >= 1e8) {
    text <- paste0(doing, " ", printable(path), " (", format_bytes(bytes), ")")
    cli::cli_progress_step(as_template(text), .envir = frame)
  }
}

# As rlang::is_interactive(), which tests can switch on, but without loading rlang.
is_watched <- function() getOption("rlang_interactive", interactive())

# The indices of `x`, for a loop that shows a progress bar if it is slow.
progress_along <- function(x, name, frame = parent.frame()) {
  if (is_watched()) cli::cli_progress_along(x, name, .envir = frame) else seq_along(x)
}
