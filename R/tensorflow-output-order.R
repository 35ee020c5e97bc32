# A signature is a map, so it keeps no order. Keras 2 records that of its outputs in the model's
# config. Elsewhere the outputs of a list are numbered, and those of a dictionary go by their keys.

in_recorded_order <- function(ports, model) {
  if (length(ports$name) < 2) {
    return(ports)
  }
  # The parts of a sparse or a ragged output are "key/part".
  keys <- sub("/[^/]*$", "", ports$name)
  # TensorFlow moved the config out of the model's own file in version 2.5.
  config <- model$private$extra_files[["keras_metadata.pb"]] %||% model$private$bytes
  recorded <- Find(function(names) setequal(names, keys), keras_output_lists(config))
  ranks <- if (!is.null(recorded)) {
    match(keys, recorded)
  } else if (all(grepl("^output_[0-9]+$", keys))) {
    as.double(sub("output_", "", keys, fixed = TRUE))
  }
  select_ports(ports, order(ranks %||% seq_along(keys)))
}

# The output names of each model whose JSON config is among the bytes, inner models too. The
# outermost model's config comes first, with those of the others inside it.
keras_output_lists <- function(bytes, max_lists = 256, max_list_bytes = 2^16) {
  starts <- grepRaw('"output_layers":', bytes, fixed = TRUE, all = TRUE)
  lapply(utils::head(starts, max_lists), function(start) {
    window <- bytes[start:min(start + max_list_bytes, length(bytes))]
    text <- rawToChar(window[window != 0])
    nest <- all_matches(text, "([[{](?:[^][{}]++|(?1))*+[]}])")[1]
    layers <- all_matches(nest, '\\[\\s*"\\K[^"]+(?=",\\s*[0-9]+,\\s*[0-9]+\\s*\\])')
    # Keras flattens a dictionary by its sorted keys.
    keys <- all_matches(nest, '"\\K[^"]+(?=":)')
    if (length(keys) == length(layers)) layers <- layers[order(keys, method = "radix")]
    make.unique(layers, sep = "_")
  })
}

all_matches <- function(text, pattern) {
  as.character(regmatches(text, gregexpr(pattern, text, perl = TRUE, useBytes = TRUE))[[1]])
}
