# Layers that turn strings and numbers into the indices of categories, and encode those.
# A sparse output is given as a dense one.

category_kinds <- function() {
  kind <- function(build, ...) keras_kind(build, ..., casts_inputs = FALSE, rounds = NULL)
  idf_weights <- function(config) {
    if (output_mode_of(config[["output_mode"]]) == "tf_idf") "idf_weights"
  }
  summary <- function(config) {
    if (is.null(config[["bin_boundaries"]] %||% config[["bins"]])) "summary"
  }
  vocabulary <- c(
    "vocabulary", "vocabulary_size", "idf_weights", "has_input_vocabulary", "has_static_table",
    "encoding", "sparse"
  )
  lookup <- function(dtype) {
    implied <- list(vocabulary_dtype = dtype)
    kind(keras_lookup, idf_weights, ignores = c(vocabulary, "vocabulary_dtype"), implied = implied)
  }
  list(
    CategoryEncoding = kind(keras_category_encoding, ignores = "sparse"),
    DenseFeatures = kind(keras_dense_features, embedding_roles, ignores = "feature_columns"),
    Discretization = kind(keras_discretization, summary, ignores = c("epsilon", "sparse")),
    HashedCrossing = kind(keras_hashed_crossing, ignores = "sparse"),
    Hashing = kind(keras_hashing, ignores = "sparse"),
    IntegerLookup = lookup("int64"),
    SequenceFeatures = kind(keras_sequence_features, embedding_roles, ignores = "feature_columns"),
    StringLookup = lookup("string"),
    TextVectorization = kind(keras_text_vectorization, idf_weights, ignores = vocabulary)
  )
}

# Keras 3 keeps no summary, and only its archives, whose layers have a `group`, hold idf weights.
unsaved_roles <- function(layer) {
  if (layer$import$is_keras3) c("summary", if (is.null(layer$group)) "idf_weights")
}

# Encoding -----------------------------------------------------------------------------------------

output_mode_of <- function(name) {
  if (!is_string(name)) "int" else switch(name, binary = "multi_hot", `tf-idf` = "tf_idf", name)
}

checked_output_mode <- function(layer, name, others = c("one_hot", "multi_hot", "count")) {
  mode <- output_mode_of(name)
  if (!mode %in% c("int", others)) refuse_setting(layer, "output_mode", name)
  mode
}

# The dtype of a layer's indices or of their encoding.
encoding_dtype <- function(layer, mode) {
  policy <- layer$config[["dtype"]]
  name <- if (is.list(policy)) policy[["config"]][["name"]] else policy
  if (isTRUE(name %in% c("int32", "int64"))) {
    name
  } else if (mode == "int") {
    "int64"
  } else {
    layer_dtype(layer)
  }
}

# An index of `depth` or more counts for nothing. `weights` are for "count".
encode_indices <- function(ids, mode, depth, dtype, weights = NULL) {
  if (mode == "int") {
    return(cast_value(ids, dtype))
  }
  ids <- cast_value(ids, "int64")
  if (mode == "one_hot") {
    return(indicator_rows(without_unit_axis(ids), depth, dtype))
  }
  if (rank_of(ids) > 2 || !is.null(weights)) {
    rows <- indicator_rows(ids, depth, dtype)
    if (!is.null(weights)) rows <- rows * add_last_axis(cast_value(weights, dtype))
    return(reduce_axes(if (mode == "multi_hot") "Max" else "Sum", rows, min(2, rank_of(ids))))
  }
  count_indices(ids, depth, dtype, is_binary = mode == "multi_hot")
}

without_unit_axis <- function(x) {
  if (rank_of(x) > 1 && isTRUE(last_size(x) == 1)) squeeze_axes(x, rank_of(x)) else x
}

indicator_rows <- function(ids, depth, dtype) {
  graph_op("OneHot", ids, depth, graph_constant(1, dtype), graph_constant(0, dtype))
}

# How often each index occurs in a vector, or in each row of a matrix.
count_indices <- function(ids, depth, dtype, is_binary = FALSE) {
  counts <- graph_op("DenseBincount", ids, depth, no_weights(dtype), binary_output = is_binary)
  with_known_sizes(counts, c(if (rank_of(ids) == 2) -1, depth))
}

no_weights <- function(dtype) graph_constant(double(), dtype, as_vector = TRUE)

keras_category_encoding <- function(x, count_weights = NULL, layer, num_tokens,
                                    output_mode = "multi_hot") {
  mode <- checked_output_mode(layer, output_mode)
  if (!layer$import$is_keras3) {
    problem <- sprintf("The values to encode must be from 0 to %.0f.", num_tokens - 1)
    x <- requiring(x, x >= 0 & x < num_tokens, problem)
  }
  encode_indices(x, mode, num_tokens, encoding_dtype(layer, mode), count_weights)
}

# Lookups ------------------------------------------------------------------------------------------

keras_lookup <- function(x, layer, max_tokens = NULL, num_oov_indices = 1, mask_token = NULL,
                         oov_token = NULL, invert = FALSE, output_mode = "int",
                         pad_to_max_tokens = FALSE, oov_method = "floormod", salt = NULL) {
  mode <- checked_output_mode(layer, output_mode, c("one_hot", "multi_hot", "count", "tf_idf"))
  if (!oov_method %in% c("floormod", "farmhash")) refuse_setting(layer, "oov_method", oov_method)
  dtype <- layer$kind$implied$vocabulary_dtype
  vocabulary <- layer_vocabulary(
    layer, token_text(mask_token), token_text(oov_token), num_oov_indices, mode
  )
  if (invert) {
    return(tokens_at(cast_value(x, "int64"), vocabulary, dtype))
  }
  x <- cast_value(x, dtype)
  depth <- if (pad_to_max_tokens) max_tokens else vocabulary$size
  bucket <- function(count) {
    is_hashed <- dtype == "string" || oov_method == "farmhash"
    if (is_hashed) hash_buckets(x, count, hash_key(layer)) else x %% count
  }
  ids <- look_up_tokens(x, vocabulary, if (mode == "int") 0 else depth, bucket)
  encode_tokens(layer, mode, vocabulary, depth, function(mode, dtype) {
    encode_indices(ids, mode, depth, dtype)
  })
}

# `bucket(count)` shares out the unknown values, where there is more than one index for them.
look_up_tokens <- function(x, vocabulary, mask_index, bucket = NULL) {
  known <- as.character(c(vocabulary$mask, vocabulary$tokens))
  found <- key_indices(x, graph_constant(known, x$dtype, as_vector = TRUE))
  ids <- found + (vocabulary$first - length(vocabulary$mask))
  if (!is.null(vocabulary$mask)) ids <- choose_where(found == 0, mask_index, ids)
  count <- vocabulary$first - vocabulary$first_oov
  if (is.null(vocabulary$tokens)) {
    lacking_vocabulary(ids, vocabulary)
  } else if (count == 0) {
    requiring(ids, found >= 0, "A value is not in the vocabulary, and `num_oov_indices` is 0.")
  } else {
    choose_where(found < 0, vocabulary$first_oov + if (count > 1) bucket(count) else 0, ids)
  }
}

tokens_at <- function(ids, vocabulary, dtype) {
  if (is.null(vocabulary$tokens)) ids <- lacking_vocabulary(ids, vocabulary)
  tokens <- c(vocabulary$tokens, vocabulary$oov, vocabulary$mask)
  count <- length(vocabulary$tokens)
  places <- ids - vocabulary$first
  places <- choose_where(places >= 0 & places < count, places, count)
  if (!is.null(vocabulary$mask)) places <- choose_where(ids == 0, count + 1, places)
  graph_op("GatherV2", graph_constant(tokens, dtype, as_vector = TRUE), places, 0)
}

# `encode(mode, dtype)` encodes the indices. Keras 3 counts in integers, whatever the layer's dtype.
encode_tokens <- function(layer, mode, vocabulary, depth, encode) {
  if (mode == "tf_idf") {
    encode("count", layer_dtype(layer)) * inverse_document_frequencies(layer, vocabulary, depth)
  } else {
    encode(mode, if (layer$import$is_keras3) "int64" else encoding_dtype(layer, mode))
  }
}

# Hashing ------------------------------------------------------------------------------------------

# A layer's `salt` as the two words of a key, or NULL.
hash_key <- function(layer) {
  salt <- layer$config[["salt"]]
  if (length(salt) > 0) rep_len(token_text(salt), 2)
}

# An integer is hashed as its decimal text.
hash_buckets <- function(x, count, key = NULL) {
  if (x$dtype != "string") x <- graph_op("AsString", cast_value(x, "int64"))
  if (is.null(key)) {
    graph_op("StringToHashBucketFast", x, num_buckets = count)
  } else {
    graph_op("StringToHashBucketStrong", x, num_buckets = count, key = key)
  }
}

keras_hashing <- function(x, layer, num_bins, mask_value = NULL, salt = NULL, output_mode = "int") {
  mode <- checked_output_mode(layer, output_mode)
  if (mode == "one_hot" && layer$import$is_keras3) x <- without_unit_axis(x)
  ids <- if (is.null(mask_value) || num_bins == 1) {
    hash_buckets(x, num_bins, hash_key(layer))
  } else {
    mask <- graph_constant(if (x$dtype == "int64") token_text(mask_value) else mask_value, x$dtype)
    choose_where(x == mask, 0, hash_buckets(x, num_bins - 1, hash_key(layer)) + 1)
  }
  encode_indices(ids, mode, num_bins, encoding_dtype(layer, mode))
}

# TensorFlow's, for a cross that names none.
default_cross_key <- 0xDECAFCAFFE

# The bucket of each combination of the matrices' columns, in which the last matrix varies fastest.
hashed_crosses <- function(columns, count, key = NULL) {
  columns <- lapply(unname(columns), function(x) {
    if (x$dtype == "string") x else cast_value(x, "int64")
  })
  crosses <- graph_op(
    "SparseCross", columns,
    N = 0, sparse_types = character(), dense_types = dtypes_of(columns), hashed_output = TRUE,
    num_buckets = count, hash_key = key %||% default_cross_key, out_type = "int64",
    internal_type = "int64"
  )
  reshape_to(crosses[[2]], list(-1, Reduce(`*`, lapply(columns, size_of, 2))))
}

keras_hashed_crossing <- function(x, layer, num_bins, output_mode = "int") {
  mode <- checked_output_mode(layer, output_mode, "one_hot")
  are_vectors <- rank_of(x[[1]]) == 1
  ids <- hashed_crosses(if (are_vectors) lapply(x, add_last_axis) else x, num_bins)
  if (are_vectors) ids <- squeeze_axes(ids, 2)
  encode_indices(ids, mode, num_bins, encoding_dtype(layer, mode))
}

# Discretization -----------------------------------------------------------------------------------

# Early versions of Keras 2 say `bins`.
keras_discretization <- function(x, layer, bin_boundaries = bins, bins = NULL, num_bins = NULL,
                                 output_mode = "int") {
  mode <- checked_output_mode(layer, output_mode)
  summary <- layer$weights[["summary"]]
  if (!is.null(summary)) bin_boundaries <- summary_quantiles(as.array(summary), num_bins)
  is_keras3 <- layer$import$is_keras3
  is_cast <- is_keras3 || (mode != "int" && is_float_dtype(x$dtype))
  if (is_cast) x <- cast_value(x, layer_dtype(layer))
  boundaries <- as.double(unlist(bin_boundaries))
  ids <- graph_op("Bucketize", x, boundaries = boundaries)
  if (is.null(bin_boundaries)) ids <- lacking_state(ids, "The layer was saved before `adapt()`.")
  dtype <- if (is_keras3 && mode == "int") "int32" else encoding_dtype(layer, mode)
  depth <- if (is.null(bin_boundaries)) num_bins else length(boundaries) + 1
  encode_indices(ids, mode, depth, dtype)
}

# Keras 2 saves what `adapt()` saw, as sorted values above their weights, and not the boundaries.
# These round where it does, since data often lie exactly on one.
summary_quantiles <- function(summary, num_bins) {
  as_single <- function(x) readBin(writeBin(x, raw(), size = 4), "double", length(x), size = 4)
  step <- 1 / num_bins
  values <- summary[1, ]
  if (length(values) * step >= 1 && length(values) > 1) {
    totals <- Reduce(function(a, b) as_single(a + b), summary[2, ], accumulate = TRUE)
    shares <- as_single(totals / totals[[length(totals)]])
    wanted <- step + (seq_len(ceiling(1 / step)) - 1) * step
    values <- stats::approx(shares, values, wanted, rule = 2, ties = "ordered")$y
  }
  utils::head(values, -1)
}
