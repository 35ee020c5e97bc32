# Finds the name of a Python function in its code object, as `marshal` of Python 2.7 to 3.12 writes
# it. Nothing is evaluated.

# `text` is base64. NULL if it holds anything that this reader does not know.
python_code_name <- function(text) {
  tryCatch(error = function(error) NULL, {
    stream <- list2env(list(bytes = jsonlite::base64_dec(text), offset = 0, shared = list()))
    read_marshalled(stream, depth = 0)$name
  })
}

take_bytes <- function(stream, count) {
  stopifnot(count >= 0, stream$offset + count <= length(stream$bytes))
  stream$offset <- stream$offset + count
  stream$bytes[stream$offset - count + seq_len(count)]
}

take_count <- function(stream, size = 4) {
  sum(as.integer(take_bytes(stream, size)) * 256^(seq_len(size) - 1))
}

# Text becomes a string, bytes a raw vector, and code a list with its `name`. The rest is of no use.
read_marshalled <- function(stream, depth) {
  stopifnot(depth < 20)
  code <- take_count(stream, 1)
  type <- intToUtf8(code %% 128)
  # Python 3 flags the objects that it refers to later, and Python 2 has a type for such text.
  index <- if (code >= 128) length(stream$shared) + 1
  if (!is.null(index)) stream$shared[[index]] <- NA
  text <- function(size) intToUtf8(as.integer(take_bytes(stream, take_count(stream, size))))
  items <- function(size) {
    for (i in seq_len(take_count(stream, size))) read_marshalled(stream, depth + 1)
    NA
  }
  value <- switch(type,
    N = , T = , F = , . = NA,
    i = take_count(stream),
    g = take_count(stream, 8),
    s = take_bytes(stream, take_count(stream)),
    a = , A = , u = , t = text(4),
    z = , Z = text(1),
    `(` = , `>` = items(4),
    `)` = items(1),
    r = stream$shared[[take_count(stream) + 1]],
    R = stream$interned[[take_count(stream) + 1]],
    c = read_code(stream, depth + 1),
    stop("unknown type")
  )
  if (type == "t") stream$interned <- c(stream$interned, value)
  if (!is.null(index)) stream$shared[[index]] <- value
  value
}

read_code <- function(stream, depth) {
  read <- function(count) replicate(count, read_marshalled(stream, depth), simplify = FALSE)
  # Four to six counts come before the bytecode.
  take_bytes(stream, 16)
  while (as.integer(stream$bytes[[stream$offset + 1]]) %% 128 != utf8ToInt("s")) take_count(stream)
  # Python 3.11 has two fields for variables, of which the second is bytes, where others have three.
  is_recent <- is.raw(read(5)[[5]])
  name <- if (is_recent) read(3)[[2]] else read(3)[[3]]
  take_count(stream)
  read(1 + is_recent)
  list(name = name)
}
