# TextVectorization. Its tokens are ragged: a list of their `values`, as one vector, and of the
# `splits` at which each row starts and the last one ends.

# What Keras strips, which is ASCII's punctuation.
punctuation_pattern <- "[[:punct:]]"

# A null entry turns its step off.
keras_text_vectorization <- function(x, layer, max_tokens = NULL, standardize = NULL, split = NULL,
                                     ngrams = NULL, output_mode = NULL,
                                     output_sequence_length = NULL, pad_to_max_tokens = FALSE,
                                     ragged = FALSE) {
  mode <- checked_output_mode(layer, output_mode, c("one_hot", "multi_hot", "count", "tf_idf"))
  if (!is.null(split) && mode == "one_hot") refuse_setting(layer, "output_mode", mode)
  if (!is.null(split) && is.null(output_mode)) refuse_setting(layer, "output_mode", "null")
  if (x$dtype != "string") abort_thaw("dtype", "It takes strings, not {.val {x$dtype}}.")
  widths <- ngram_widths(ngrams, layer)
  x <- standardize_text(x, standardize, layer)
  tokens <- if (is.null(split)) {
    list(values = dense_ngrams(x, widths))
  } else {
    ragged_ngrams(split_text(x, split, layer), widths)
  }
  if (is.null(output_mode)) {
    return(tokens$values)
  }
  vocabulary <- layer_vocabulary(layer, "", "[UNK]", 1, mode)
  depth <- if (pad_to_max_tokens) max_tokens else vocabulary$size
  ids <- look_up_tokens(tokens$values, vocabulary, if (mode == "int") 0 else depth)
  if (mode == "int") {
    return(token_rows(ids, tokens$splits, output_sequence_length, ragged))
  }
  encode_tokens(layer, mode, vocabulary, depth, function(mode, dtype) {
    if (is.null(tokens$splits)) {
      return(encode_indices(ids, mode, depth, dtype))
    }
    counts <- graph_op(
      "RaggedBincount", tokens$splits, ids, depth, no_weights(dtype),
      binary_output = mode == "multi_hot"
    )
    with_known_sizes(counts, c(-1, depth))
  })
}

max_ngram_width <- 100

# A number asks for all widths up to it, and a list for just those.
ngram_widths <- function(ngrams, layer) {
  if (max(ngrams, length(ngrams)) > max_ngram_width) refuse_setting(layer, "ngrams", max(ngrams))
  if (is.null(ngrams) || is.list(layer$config[["ngrams"]])) ngrams else seq_len(ngrams)
}

standardize_text <- function(x, standardize, layer) {
  names <- c("lower", "strip_punctuation", "lower_and_strip_punctuation")
  if (is.null(standardize)) {
    return(x)
  }
  if (!is_string(standardize) || !standardize %in% names) {
    return(with_known_sizes(call_named_function(standardize, x, layer), known_or_free(x)))
  }
  if (standardize != "strip_punctuation") x <- graph_op("StringLower", x)
  if (standardize == "lower") {
    return(x)
  }
  graph_op("StaticRegexReplace", x, pattern = punctuation_pattern, rewrite = "")
}

# A Python function that a config names is supplied by a callback.
call_named_function <- function(entry, x, layer) {
  name <- if (is.list(entry)) entry[["config"]] else entry
  if (!is_string(name)) name <- entry[["class_name"]]
  if (name %in% c("__lambda__", "<lambda>")) name <- "Lambda"
  ops <- unique(c(sub(".*>", "", name), name))
  callback <- find_keras_callback(layer$import, ops) %||% signal_missing(ops[[1]])
  call_keras_callback(callback, list(x), layer$name, list())[[1]]
}

split_text <- function(x, split, layer) {
  if (rank_of(x) == 2 && last_size(x) %in% c(1, NA)) x <- squeeze_axes(x, 2)
  if (rank_of(x) != 1) abort_thaw("shape", "To be split, each row must be one string.")
  if (identical(split, "character")) {
    decoded <- graph_op("UnicodeDecode", x, input_encoding = "UTF-8")
    count <- graph_op("Size", decoded[[2]], out_type = "int64")
    singly <- graph_op("Range", 0, count + 1, 1)
    characters <- graph_op("UnicodeEncode", decoded[[2]], singly, output_encoding = "UTF-8")
    return(list(values = characters, splits = decoded[[1]]))
  }
  if (identical(split, "whitespace")) {
    sparse <- graph_op("StringSplitV2", x, "")
  } else {
    # A callback gives a row of tokens for each string, padded with "".
    padded <- with_known_sizes(call_named_function(split, x, layer), c(-1, -1))
    cells <- graph_op("Where", padded != "")
    sparse <- list(cells, graph_op("GatherNd", padded, cells))
  }
  rows <- cast_value(python_index(sparse[[1]], list(list(), 0)), "int32")
  lengths <- graph_op("Bincount", rows, size_of(x, 1), no_weights("int64"))
  splits <- graph_op("ConcatV2", list(array(0), graph_op("Cumsum", lengths, 0)), 0)
  list(values = sparse[[2]], splits = splits)
}

ragged_ngrams <- function(tokens, widths, separator = " ") {
  if (is.null(widths)) {
    return(tokens)
  }
  joined <- graph_op(
    "StringNGrams", tokens$values, tokens$splits,
    separator = separator, ngram_widths = widths, left_pad = "", right_pad = "", pad_width = 0,
    preserve_short_sequences = FALSE
  )
  list(values = joined[[1]], splits = joined[[2]])
}

# Along the last axis.
dense_ngrams <- function(x, widths) {
  joined <- lapply(widths, function(width) {
    shifted <- lapply(seq_len(width), function(i) {
      python_index(x, list("...", list(start = i - 1, stop = if (i < width) i - width)))
    })
    graph_op("StringJoin", shifted, separator = " ")
  })
  if (is.null(widths)) x else concat_along(joined, rank_of(x))
}

token_rows <- function(ids, splits, length, ragged) {
  if (ragged && !is.null(splits)) new_ragged(ids, splits) else pad_token_rows(ids, splits, length)
}

# Cuts or pads each row to `length`, or else pads it to the longest. Without `splits`, it is dense.
pad_token_rows <- function(ids, splits, length) {
  if (!is.null(splits)) {
    sizes <- c(-1, length %||% -1)
    dense <- graph_op(
      "RaggedTensorToTensor", graph_constant(sizes, "int64"), ids, 0, list(splits),
      row_partition_types = "ROW_SPLITS"
    )
    return(with_known_sizes(dense, sizes))
  }
  if (is.null(length)) {
    return(ids)
  }
  paddings <- cbind(0, replace(double(rank_of(ids)), rank_of(ids), length))
  rows <- python_index(graph_op("Pad", ids, paddings), list("...", list(stop = length)))
  with_known_sizes(rows, replace(known_or_free(ids), rank_of(ids), length))
}
