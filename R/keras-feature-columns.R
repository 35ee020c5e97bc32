# Keras 2's DenseFeatures and SequenceFeatures, and the feature columns in their configs. A
# categorical column is a list of its `count` of categories and of matrices with a row for each
# example: `ids`, which of them are `present`, and perhaps their `weights`.

# The entries of each kind of column that are honoured, or that say only how it was made.
feature_column_entries <- list(
  NumericColumn = c("key", "shape", "default_value", "dtype", "normalizer_fn"),
  SequenceNumericColumn = c("key", "shape", "default_value", "dtype"),
  SequenceCategoricalColumn = "categorical_column",
  BucketizedColumn = c("source_column", "boundaries"),
  IndicatorColumn = "categorical_column",
  EmbeddingColumn = c(
    "categorical_column", "dimension", "combiner", "initializer", "ckpt_to_load_from",
    "tensor_name_in_ckpt", "max_norm", "trainable", "use_safe_embedding_lookup"
  ),
  VocabularyListCategoricalColumn = c(
    "key", "vocabulary_list", "dtype", "default_value", "num_oov_buckets"
  ),
  HashedCategoricalColumn = c("key", "hash_bucket_size", "dtype"),
  IdentityCategoricalColumn = c("key", "number_buckets", "default_value"),
  WeightedCategoricalColumn = c("categorical_column", "weight_feature_key", "dtype"),
  CrossedColumn = c("keys", "hash_bucket_size", "hash_key")
)

checked_column <- function(column, layer) {
  class <- column[["class_name"]]
  known <- feature_column_entries[[class]] %||% refuse_setting(layer, "feature_columns", class)
  for (name in setdiff(names(Filter(length, column[["config"]])), known)) {
    refuse_setting(layer, name)
  }
  column[["config"]]
}

# What a cross is made of: columns, and the names of features.
crossed_keys <- function(column) {
  is_cross <- is.list(column) && column[["class_name"]] == "CrossedColumn"
  if (is_cross) do.call(c, lapply(column[["config"]][["keys"]], crossed_keys)) else list(column)
}

# As TensorFlow names it.
feature_column_name <- function(column) {
  if (is.character(column)) {
    return(column)
  }
  config <- column[["config"]]
  inner <- config[["categorical_column"]] %||% config[["source_column"]]
  switch(column[["class_name"]],
    BucketizedColumn = paste0(feature_column_name(inner), "_bucketized"),
    EmbeddingColumn = paste0(feature_column_name(inner), "_embedding"),
    SequenceCategoricalColumn = feature_column_name(inner),
    WeightedCategoricalColumn = {
      paste0(feature_column_name(inner), "_weighted_by_", config[["weight_feature_key"]])
    },
    CrossedColumn = {
      names <- vapply(crossed_keys(column), feature_column_name, "")
      paste(sort(names, method = "radix"), collapse = "_X_")
    },
    config[["key"]]
  )
}

embedding_role <- function(column) chartr("/", "_", feature_column_name(column))

# Those that are trained come first.
embedding_roles <- function(config) {
  is_embedding <- function(column) column[["class_name"]] == "EmbeddingColumn"
  columns <- Filter(is_embedding, config[["feature_columns"]])
  is_frozen <- vapply(columns, is_layer_frozen, NA) | isFALSE(config[["trainable"]])
  vapply(columns, embedding_role, "")[order(is_frozen)]
}

# The `dtype` and `shape` of each feature that the columns read, by name. A feature that is only
# crossed has no dtype.
column_features <- function(columns) {
  found <- do.call(c, lapply(unname(columns), function(column) {
    if (is.character(column)) {
      return(stats::setNames(list(list()), column))
    }
    config <- column[["config"]]
    key <- config[["key"]] %||% config[["weight_feature_key"]]
    own <- list(list(dtype = config[["dtype"]] %||% "int64", shape = unlist(config[["shape"]])))
    inner <- c(config[c("categorical_column", "source_column")], config[["keys"]])
    c(if (!is.null(key)) stats::setNames(own, key), column_features(Filter(length, inner)))
  }))
  found <- found[order(as.character(names(found)), lengths(found) == 0, method = "radix")]
  found[!duplicated(names(found))]
}

# A Sequential model that starts with this layer has an input for each feature.
feature_column_inputs <- function(layer, built_shapes) {
  features <- column_features(layer$config[["feature_columns"]])
  Map(names(features), features, f = function(name, feature) {
    built <- if (is.list(built_shapes)) simplify_json(built_shapes[[name]])
    shape <- feature$shape %||% if (length(built) > 1) built[-1] else 1
    graph_input(name, c(NA, shape), widened_dtype(feature$dtype %||% "string"))
  })
}

# The layer's inputs, by the names of its features.
named_features <- function(x, layer) {
  needed <- names(column_features(layer$config[["feature_columns"]]))
  if (is_value(x) || is.null(names(x))) x <- stats::setNames(as_values(x), needed)
  for (name in setdiff(needed, names(x))) {
    abort_thaw("shape", "It is not given the feature {.code {printable(name)}}.")
  }
  x[needed]
}

keras_dense_features <- function(x, layer) {
  features <- lapply(named_features(x, layer), function(x) {
    if (rank_of(x) == 1) add_last_axis(x) else x
  })
  concat_along(lapply(layer$config[["feature_columns"]], dense_column, features, layer), 2)
}

# Gives the steps, and the length of each sequence, which is the same in all columns.
keras_sequence_features <- function(x, layer) {
  features <- named_features(x, layer)
  parts <- lapply(layer$config[["feature_columns"]], function(column) {
    is_numeric <- column[["class_name"]] == "SequenceNumericColumn"
    (if (is_numeric) numeric_sequences else categorical_sequences)(column, features, layer)
  })
  list(concat_along(lapply(parts, `[[`, "steps"), 3), cast_value(parts[[1]]$lengths, "int64"))
}

numeric_sequences <- function(column, features, layer) {
  config <- checked_column(column, layer)
  x <- features[[config[["key"]]]]
  if (!is_ragged(x)) abort_thaw("shape", "A sequence of numbers must come from a sparse input.")
  width <- prod(unlist(config[["shape"]]))
  padded <- cast_value(ragged_to_tensor(x, config[["default_value"]]), "float32")
  lengths <- row_lengths_of(x)
  list(
    steps = reshape_to(padded, list(size_of(padded, 1), -1, width)),
    lengths = if (rank_of(x) == 1) (lengths + width - 1) %/% width else lengths
  )
}

# Each step goes through the column as an example of its own.
categorical_sequences <- function(column, features, layer) {
  features <- features[names(column_features(list(column)))]
  sizes <- sizes_of(features[[1]], 1:2)
  features <- lapply(features, function(x) {
    reshape_to(x, list(product_of(sizes), product_of(sizes_of(x)[-(1:2)])))
  })
  steps <- dense_column(column, features, layer)
  present <- categorical_column(column[["config"]][["categorical_column"]], features, layer)$present
  ends <- choose_where(
    reshape_to(reduce_axes("Any", present, 2), sizes), count_up_to(sizes[[2]]) + 1L, 0L
  )
  list(
    steps = reshape_to(steps, c(sizes, last_size(steps))), lengths = reduce_axes("Max", ends, 2)
  )
}

dense_column <- function(column, features, layer) {
  config <- checked_column(column, layer)
  categories <- function(column) categorical_column(column, features, layer)
  switch(column[["class_name"]],
    NumericColumn = {
      x <- features[[config[["key"]]]]
      normalizer <- config[["normalizer_fn"]]
      if (!is.null(normalizer)) x <- call_named_function(normalizer, x, layer)
      reshape_to(cast_value(x, "float32"), c(-1, prod(unlist(config[["shape"]]))))
    },
    BucketizedColumn = indicator_column(categories(column)),
    IndicatorColumn = indicator_column(categories(config[["categorical_column"]])),
    EmbeddingColumn = {
      role <- embedding_role(column)
      if (is_layer_frozen(column)) layer$weights[[role]]$trainable <- FALSE
      found <- categories(config[["categorical_column"]])
      table <- layer_weight(layer, role, c(found$count, config[["dimension"]]))
      embedding_column(found, table, config, layer)
    },
    refuse_setting(layer, "feature_columns", column[["class_name"]])
  )
}

indicator_column <- function(categories) {
  ids <- choose_where(categories$present & categories$ids >= 0, categories$ids, categories$count)
  encode_indices(ids, "count", categories$count, "float32", categories$weights)
}

# A row with no known id gets zeros.
embedding_column <- function(categories, table, config, layer) {
  counts <- categories$present & categories$ids >= 0
  vectors <- graph_op("GatherV2", table, choose_where(counts, categories$ids, 0), 0)
  limit <- config[["max_norm"]]
  if (!is.null(limit)) vectors <- l2_normalize(vectors, 3, limit^2) * limit
  weights <- as_float(counts) * (categories$weights %||% 1)
  combiner <- config[["combiner"]]
  if (combiner != "sum") weights <- graph_op("Relu", weights)
  total <- reduce_axes("Sum", vectors * add_last_axis(weights), 2)
  switch(combiner,
    sum = total,
    mean = graph_op("DivNoNan", total, reduce_axes("Sum", weights, 2, keep = TRUE)),
    sqrtn = graph_op("DivNoNan", total, sqrt(reduce_axes("Sum", weights^2, 2, keep = TRUE))),
    refuse_setting(layer, "combiner", combiner)
  )
}

categorical_column <- function(column, features, layer) {
  config <- checked_column(column, layer)
  switch(column[["class_name"]],
    BucketizedColumn = {
      x <- dense_column(config[["source_column"]], features, layer)
      boundaries <- as.double(unlist(config[["boundaries"]]))
      bins <- length(boundaries) + 1
      ids <- cast_value(graph_op("Bucketize", x, boundaries = boundaries), "int64")
      ids <- ids + array((seq_len(last_size(x)) - 1) * bins)
      list(ids = ids, present = ids >= 0, count = bins * last_size(x))
    },
    SequenceCategoricalColumn = categorical_column(config[["categorical_column"]], features, layer),
    CrossedColumn = crossed_column(column, features, layer),
    WeightedCategoricalColumn = c(
      categorical_column(config[["categorical_column"]], features, layer),
      list(weights = cast_value(features[[config[["weight_feature_key"]]]], "float32"))
    ),
    keyed_column(features[[config[["key"]]]], column[["class_name"]], config)
  )
}

# "" and -1 stand for no value.
keyed_column <- function(x, class, config) {
  if (x$dtype != "string") x <- cast_value(x, "int64")
  present <- x != if (x$dtype == "string") "" else -1
  default <- config[["default_value"]]
  if (class == "HashedCategoricalColumn") {
    count <- config[["hash_bucket_size"]]
    ids <- hash_buckets(x, count)
  } else if (class == "IdentityCategoricalColumn") {
    count <- config[["number_buckets"]]
    ids <- if (is.null(default)) x else choose_where(x >= 0 & x < count, x, default)
  } else {
    tokens <- token_text(config[["vocabulary_list"]])
    buckets <- config[["num_oov_buckets"]] %||% 0
    count <- length(tokens) + buckets
    ids <- key_indices(x, graph_constant(tokens, x$dtype, as_vector = TRUE))
    unknown <- if (buckets > 0) hash_buckets(x, buckets) + length(tokens) else default
    ids <- choose_where(ids < 0, unknown, ids)
  }
  list(ids = ids, present = present, count = count)
}

# TensorFlow hashes the columns' ids before the plain features, and skips none of the latter.
crossed_column <- function(column, features, layer) {
  keys <- crossed_keys(column)
  is_plain <- vapply(keys, is.character, NA)
  plain <- lapply(features[as.character(keys[is_plain])], function(x) {
    list(ids = x, present = x == x)
  })
  parts <- c(lapply(keys[!is_plain], categorical_column, features, layer), plain)
  both <- function(a, b) {
    reshape_to(add_axis(a, 3) & add_axis(b, 2), list(-1, size_of(a, 2) * size_of(b, 2)))
  }
  config <- column[["config"]]
  count <- config[["hash_bucket_size"]]
  # A key of 0 also asks for the default.
  key <- if (!isTRUE(config[["hash_key"]] == 0)) token_text(config[["hash_key"]])
  ids <- hashed_crosses(lapply(parts, `[[`, "ids"), count, key)
  list(ids = ids, present = Reduce(both, lapply(parts, `[[`, "present")), count = count)
}
