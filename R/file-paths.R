# Paths are handled as the bytes that the system gets, since a file's name need not be valid text.

is_windows <- function() .Platform$OS.type == "windows"

# A user's path in the native encoding, with `~` expanded and no slash at the end.
as_path <- function(path) {
  without_suffix(with_slashes(path.expand(native_bytes(path))), "(?<=[^:/])/+$")
}

# Only on Windows is a backslash a separator. Elsewhere it may be part of a name.
with_slashes <- function(path) if (is_windows()) gsub("\\", "/", path, fixed = TRUE) else path

# The C locale has no accented letters, but file names there still do, in UTF-8.
native_bytes <- function(path) {
  is_marked <- Encoding(path) %in% c("UTF-8", "latin1")
  text <- enc2utf8(path[is_marked])
  native <- iconv(text, "UTF-8", "")
  path[is_marked] <- ifelse(is.na(native), text, native)
  Encoding(path) <- "unknown"
  path
}

is_file <- function(path) file.exists(path) & !dir.exists(path)

# Unlike file.path(), this takes names that are not valid in the locale's encoding.
join_path <- function(folder, name) paste0(folder, "/", native_bytes(name), recycle0 = TRUE)

without_suffix <- function(path, pattern) {
  native_bytes(sub(pattern, "", native_bytes(path), perl = TRUE, useBytes = TRUE))
}

# Resolves only the folder, so the file need not exist, and a link keeps its own name.
absolute_path <- function(path) {
  join_path(normalizePath(dirname(path), "/", mustWork = FALSE), basename(path))
}

# Whether a file that exists is still in the folder once links are followed.
is_within <- function(path, folder) {
  real <- function(path) charToRaw(sub("/?$", "/", normalizePath(path, "/"), useBytes = TRUE))
  identical(utils::head(real(path), length(real(folder))), real(folder))
}

file_extension <- function(path) {
  name <- valid_text(basename(path %||% ""))
  if (grepl("[.][[:alpha:]][[:alnum:]]*$", name)) lower_ascii(sub(".*[.]", "", name))
}

is_absolute_path <- function(path) grepl("^([/\\\\]|[A-Za-z]:|[a-z0-9]+://)", path, useBytes = TRUE)

# What follows the last separator, whichever system wrote the path.
last_component <- function(path) without_suffix(path, "(?s)^.*[/\\\\]")
