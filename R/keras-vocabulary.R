# The vocabularies of lookup layers. One that was given is in the config, and one that `adapt()`
# found is among an archive's assets. Integers are held as text, since a double can't hold them all.

# A vocabulary is a list of:
#
#   tokens      those that are not special, or NULL if the file lacks them
#   mask, oov   the token that stands for no value, if any, and the one for an unknown value
#   first_oov   the index of the first bucket for unknown values, from 0
#   first       that of the first of `tokens`
#   size        the number of all indices
#   is_path     whether the config has the path of a file in its place
layer_vocabulary <- function(layer, mask, oov, num_oov_indices, output_mode) {
  first_oov <- as.double(!is.null(mask) && output_mode == "int")
  first <- first_oov + num_oov_indices
  given <- layer$config[["vocabulary"]]
  stated_size <- layer$config[["vocabulary_size"]]
  is_given <- is.list(given) || is.array(given)
  tokens <- if (is_given) token_text(given) else saved_tokens(layer, stated_size)
  # A list that was given may start with the special tokens, and a saved one always does.
  leading <- tokens[seq_along(tokens) <= first]
  special <- ifelse(seq_along(leading) <= first_oov, mask, oov %||% NA)
  if (!is_given || (length(leading) == first && identical(leading, special))) {
    tokens <- tokens[seq_along(tokens) > first]
  }
  if (anyDuplicated(c(mask, tokens))) {
    repeated <- printable(c(mask, tokens)[[anyDuplicated(c(mask, tokens))]])
    abort_vocabulary(layer, sprintf('It has the token "%s" twice.', repeated))
  }
  list(
    tokens = tokens, mask = mask, oov = oov, first_oov = first_oov, first = first,
    size = max(first + length(tokens), if (is.null(tokens)) stated_size), is_path = is_string(given)
  )
}

# From strings or integers in a config.
token_text <- function(items) {
  if (is.null(items)) {
    return(NULL)
  }
  if (!is.list(items) && !is.array(items)) items <- list(items)
  vapply(items, FUN.VALUE = "", USE.NAMES = FALSE, function(item) {
    if (is.character(item)) item else attr(item, "digits") %||% sprintf("%.0f", as.double(item))
  })
}

# The lines of the layer's `vocabulary.txt`, or NULL. Python writes it in the system's encoding and
# with its line ends, and does not escape a line break in a token.
saved_tokens <- function(layer, stated_size) {
  assets <- layer$import$assets
  paths <- sub("^assets/_layer_checkpoint_dependencies/", "assets/layers/", names(assets))
  found <- match(paste0("assets", layer$group, "vocabulary.txt"), chartr("\\", "/", paths))
  bytes <- if (!is.na(found)) assets[[found]]
  if (!is.raw(bytes)) {
    return(NULL)
  }
  if (any(bytes == 0)) abort_vocabulary(layer, "It has a zero byte.")
  text <- rawToChar(bytes)
  Encoding(text) <- "UTF-8"
  if (!validUTF8(text)) {
    advice <- "On Windows, start Python with PYTHONUTF8=1, and save the model again."
    abort_vocabulary(layer, "It is not in UTF-8.", advice)
  }
  is_windows <- !grepl("(?<!\r)\n", text, perl = TRUE, useBytes = TRUE)
  end <- if (is_windows) "\r\n" else "\n"
  lines <- strsplit(paste0(text, end), end, fixed = TRUE)[[1]]
  if (identical(layer$config[["split"]], "character")) lines <- with_line_break_token(lines)
  size <- stated_size %||% max(0, which(nzchar(lines)))
  if (length(lines) < size || any(nzchar(lines[seq_along(lines) > size]))) {
    problem <- sprintf("It has %.0f lines for %.0f tokens.", length(lines), size)
    abort_vocabulary(layer, problem, "Keras can't save a token that has a line break in it.")
  }
  lines[seq_len(size)]
}

# Among single characters, two empty lines in a row can only be the line break itself.
with_line_break_token <- function(lines) {
  at <- match(TRUE, !nzchar(lines[-1]) & !nzchar(lines[-length(lines)]))
  if (is.na(at)) lines else replace(lines, at, "\n")[-(at + 1)]
}

abort_vocabulary <- function(layer, problem, advice = NULL) {
  abort_thaw("format", c(
    "Can't read the vocabulary of layer {.code {printable(layer$path)}}.",
    x = "{problem}",
    i = if (!is.null(advice)) "{advice}"
  ), layer = layer$path)
}

# `ids`, as a value that stops any run that needs it. So the rest of the model can still be used.
lacking_state <- function(ids, problem) requiring(ids, ids != ids, problem)

lacking_vocabulary <- function(ids, vocabulary) {
  lacking_state(ids, paste(
    "The file does not hold this layer's vocabulary.",
    if (vocabulary$is_path) {
      "It only names another file. In Python, give the layer a list, or write a SavedModel."
    } else {
      "In Python, save the whole model as a `.keras` file or a SavedModel."
    }
  ))
}

# The weight of each index in "tf_idf" mode. Only Keras 3's `.h5` has to rely on the config.
inverse_document_frequencies <- function(layer, vocabulary, depth) {
  weights <- layer_weight(layer, "idf_weights", depth)
  if (!is.null(weights)) {
    return(weights)
  }
  given <- unlist(layer$config[["idf_weights"]]) %||% 1
  # That of an unknown token has the type of the others.
  unknown <- as.vector(mean(given), typeof(given))
  weights <- graph_constant(given, layer_dtype(layer), as_vector = TRUE)
  weights <- pad_last_axis(weights, vocabulary$size - length(given), 0L, value = unknown)
  pad_last_axis(weights, 0L, depth - vocabulary$size)
}
