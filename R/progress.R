# Shows a line until the caller returns, if its file is large enough to keep a user waiting. `bytes`
# is evaluated only when someone is watching.
local_file_progress <- function(doing, path, bytes, frame = parent.frame()) {
  if (rlang::is_interactive() && bytes >= 1e8) {
    text <- paste0(doing, " ", printable(path), " (", format_bytes(bytes), ")")
    cli::cli_progress_step(as_template(text), .envir = frame)
  }
}
