# From add_layer()'s arguments to a layer's entry, as parsing Keras 3's JSON would give it.

# Parts of a file that are not layers which a user could apply.
unaddable_classes <- c(
  "Functional", "Model", "InputLayer", "Layer", "AddLoss", "AddMetric", "DenseFeatures",
  "TFDConcat", "TFDIdentity", "ConvLSTMCell", "CuDNNGRUCell", "CuDNNLSTMCell"
)

# Keras's other names for its classes.
class_aliases <- function() {
  pools <- paste0(rep(c("", "Global"), each = 3), "%s", 1:3, "D")
  c(
    stats::setNames(sprintf(pools, "MaxPooling"), sprintf(pools, "MaxPool")),
    stats::setNames(sprintf(pools, "AveragePooling"), sprintf(pools, "AvgPool")),
    GroupedQueryAttention = "GroupQueryAttention"
  )
}

known_layer_class <- function(class) {
  if (class %in% names(class_aliases())) class <- class_aliases()[[class]]
  if (is.null(keras_kind_of(class)) || class %in% unaddable_classes) {
    known <- setdiff(names(keras_kinds()), unaddable_classes)
    abort_unknown_keras_name("layer", class, known, "class")
  }
  class
}

abort_unknown_keras_name <- function(what, name, known, arg) {
  problem <- "There is no {what} {.code {printable(name)}} that thaw can add."
  abort_thaw("argument", c(problem, nearest_names_hint(name, known)), arg = arg)
}

# The arguments of a class's call, as opposed to its config.
keras_call_arguments <- function(class) {
  intersect(names(kind_defaults(keras_kind_of(known_layer_class(class)))), c(
    "initial_state", "mask", "attention_mask", "use_causal_mask", "return_attention_scores",
    "count_weights", "reverse"
  ))
}

# Keras's defaults where the importer's differ, since those say what an entry's absence from a file
# means; and where Keras can't load a file without them.
constructor_defaults <- function(class) {
  switch(sub("[1-3]D$", "", class),
    GRU = ,
    GRUCell = list(reset_after = TRUE),
    AveragePooling = list(pool_size = 2),
    ConvLSTM = list(strides = 1, padding = "valid", dilation_rate = 1),
    Normalization = list(axis = -1),
    Rescaling = list(offset = 0),
    IntegerLookup = list(oov_token = -1),
    StringLookup = list(oov_token = "[UNK]"),
    MelSpectrogram = list(window = "hann"),
    TextVectorization = list(
      standardize = "lower_and_strip_punctuation", split = "whitespace", output_mode = "int",
      ngrams = NULL
    )
  )
}

# What Keras requires, besides the formals that have no default.
required_entries <- function(class) {
  switch(sub("[1-3]D$", "", class),
    Activation = "activation",
    Bidirectional = ,
    SpectralNormalization = ,
    TimeDistributed = "layer",
    Discretization = "bin_boundaries",
    Embedding = ,
    ReversibleEmbedding = "input_dim",
    GroupQueryAttention = c("head_dim", "num_query_heads", "num_key_value_heads"),
    IntegerLookup = ,
    StringLookup = ,
    TextVectorization = "vocabulary",
    MaxNumBoundingBoxes = "max_number",
    MultiHeadAttention = c("num_heads", "key_dim"),
    Pipeline = ,
    Sequential = "layers",
    RNN = "cell",
    SeparableConv = "filters",
    StackedRNNCells = "cells"
  )
}

# What a class lacks, though it shares its function with one that has it.
foreign_entries <- function(class) {
  c(
    if (grepl("^Depthwise", class)) "filters",
    if (grepl("^(Depthwise|Separable)|Transpose$", class)) "groups",
    if (grepl("^(Cropping|UpSampling|SpatialDropout)1D$", class)) "data_format",
    if (grepl("^UpSampling[13]D$", class)) "interpolation",
    if (grepl("^SpatialDropout", class)) "noise_shape",
    if (grepl("GRU|SimpleRNN", class)) "unit_forget_bias",
    if (class != "RNN") "cell",
    if (class != "Bidirectional") "backward_layer",
    switch(class,
      MultiHeadAttention = c("head_dim", "num_query_heads", "num_key_value_heads"),
      GroupQueryAttention = c(
        "num_heads", "key_dim", "value_dim", "output_shape", "attention_axes"
      ),
      Sequential = c("input_layers", "output_layers", "build_input_shape")
    )
  )
}

# The `known` entries of a class, and those that are `required`.
class_entries <- function(class) {
  cell <- keras_kind_of(paste0(sub("[1-3]D$", "", class), "Cell"))
  kinds <- c(list(keras_kind_of(class)), if (!is.null(cell)) list(cell))
  defaults <- do.call(c, lapply(kinds, kind_defaults))
  defaults <- defaults[!names(defaults) %in% c(
    "x", "h", "states", "layer", "training", "query", "value", "key", "query_mask", "value_mask",
    "key_mask", keras_call_arguments(class)
  )]
  biased <- list(bias_axes = "a") # An EinsumDense has no bias by default.
  roles <- unlist(lapply(kinds, function(kind) if (!is.null(kind$weights)) kind$weights(biased)))
  subjects <- unique(vapply(name_leaf(as.character(roles)), rule_subject, ""))
  weights <- setdiff(subjects, c(keras_statistics, "scale", "real", "imag"))
  lacks_default <- vapply(defaults, function(x) is.symbol(x) && !nzchar(x), NA)
  required <- unique(c(names(defaults)[lacks_default], required_entries(class)))
  is_random <- grepl("Dropout|Noise|Random|Mix|Aug|Solar|Attention|RNN|LSTM|GRU", class)
  known <- c(
    required, names(defaults), unlist(lapply(kinds, `[[`, "ignores")), "name", "trainable", "dtype",
    if (is_random) "seed", "activity_regularizer",
    outer(weights, c("_initializer", "_regularizer", "_constraint"), paste0),
    sprintf("%s_initializer", intersect(subjects, c("moving_mean", "moving_variance")))
  )
  list(known = setdiff(known, foreign_entries(class)), required = required)
}

new_layer_entry <- function(class, given) {
  class <- known_layer_class(class)
  entries <- class_entries(class)
  check_entry_names(given, entries$known, class)
  for (name in setdiff(entries$required, names(Filter(Negate(is.null), given)))) {
    abort_thaw("argument", "{class} needs {.arg {name}}.", arg = name)
  }
  check_flag(given[["trainable"]], allow_null = TRUE, arg = "trainable")
  if (!is.null(given[["dtype"]])) check_choice(given[["dtype"]], keras_plain_policies, "dtype")
  name <- given[["name"]]
  is_plain <- is_string(name) && grepl("^[^/:@]+$", name)
  check_that(is_plain, 'a string without "/", ":" or "@"', name, "name", allow_null = TRUE)
  defaults <- constructor_defaults(class)
  config <- c(given, defaults[setdiff(names(defaults), names(given))])
  config <- Map(config_value, config, as.character(names(config)), class[length(config) > 0])
  keras_object("keras.layers", class, config)
}

check_entry_names <- function(given, known, class) {
  unknown <- setdiff(names_of(given), known)
  if (length(unknown) > 0) {
    advice <- paste0(class, " takes ", toString(paste0("`", known, "`")), ".")
    abort_unknown_arguments(unknown, known, if (length(known) > 0) as_template(advice))
  }
  for (name in names(given)[duplicated(names(given))]) {
    abort_thaw("argument", "{.arg {name}} is given twice.", arg = name)
  }
}

config_value <- function(value, name, class) {
  if (is.null(value)) {
    NULL
  } else if (name %in% c("layer", "backward_layer", "cell")) {
    inner_layer_entry(value, name)
  } else if (name %in% c("layers", "cells")) {
    check_that(is.list(value) && length(value) > 0, "a list of layers", value, name)
    with_layer_names(lapply(unname(value), inner_layer_entry, name))
  } else if (name %in% activation_entries) {
    activation_entry(value, name)
  } else if (grepl("_(initializer|regularizer|constraint)$", name)) {
    weight_rule_entry(value, name)
  } else {
    as_json_value(per_axis(value, name, class), name)
  }
}

# The `class` and the `config` of an object, in any of the forms that ?add_layer describes.
object_parts <- function(x, arg) {
  if (is.list(x) && is_string(x[["class_name"]])) {
    return(list(class = x[["class_name"]], config = as.list(x[["config"]])))
  }
  holds <- is_string(x) || (is.list(x) && length(x) > 0 && is_string(x[[1]]))
  check_that(holds, "the name of a Keras class, or a list of that and its settings", x, arg)
  list(class = x[[1]], config = as.list(x)[-1])
}

inner_layer_entry <- function(x, arg) {
  parts <- object_parts(x, arg)
  new_layer_entry(parts$class, parts$config)
}

with_layer_names <- function(entries) {
  names <- vapply(entries, function(x) x$config[["name"]] %||% snake_case(x$class_name), "")
  Map(entries, make.unique(names, sep = "_"), f = function(entry, name) {
    entry$config$name <- name
    entry
  })
}

activation_entry <- function(x, arg) {
  if (!is_string(x)) {
    # It is built as soon as its layer is.
    return(c(inner_layer_entry(x, arg), list(build_config = json_map())))
  }
  known <- grep("_v2$", names(keras_activations(TRUE)), value = TRUE, invert = TRUE)
  if (!x %in% known) abort_unknown_keras_name("activation", x, known, arg)
  x
}

# By class, the settings with their defaults.
weight_rule_classes <- function(what) {
  switch(what,
    initializer = lapply(keras_initializers(), function(make) as.list(formals(make))),
    regularizer = list(
      L1 = list(l1 = 0.01), L2 = list(l2 = 0.01), L1L2 = list(l1 = 0, l2 = 0),
      OrthogonalRegularizer = list(factor = 0.01, mode = "rows")
    ),
    constraint = list(
      MaxNorm = list(max_value = 2, axis = 0), NonNeg = list(), UnitNorm = list(axis = 0),
      MinMaxNorm = list(min_value = 0, max_value = 1, rate = 1, axis = 0)
    )
  )
}

weight_rule_entry <- function(x, arg) {
  what <- sub(".*_", "", arg)
  if (what == "initializer" && is.function(x)) {
    check_initializer(x, arg)
    return(x)
  }
  parts <- object_parts(x, arg)
  classes <- weight_rule_classes(what)
  # Keras also knows each class by its name in snake case.
  plain <- function(name) sub("^random|regularizer$", "", gsub("_", "", lower_ascii(name)))
  class <- names(classes)[match(plain(parts$class), plain(names(classes)))]
  if (is.na(class)) abort_unknown_keras_name(what, parts$class, snake_case(names(classes)), arg)
  config <- classes[[class]]
  check_entry_names(parts$config, names(config), class)
  config[names(parts$config)] <- parts$config
  for (name in setdiff(names(config), c("mode", "distribution", "axis", "value"))) {
    check_number(config[[name]], arg = name)
  }
  config <- Map(as_json_value, config, as.character(names(config)))
  keras_object(paste0("keras.", what, "s"), class, config)
}

# One number stands for each spatial axis, and for both of its ends.
per_axis <- function(value, name, class) {
  count <- match(sub("^.*([1-3])D(Transpose)?$", "\\1", class), 1:3)
  if (is.na(count) || !is.numeric(value) || is.matrix(value)) {
    return(value)
  }
  if (name %in% c("cropping", "padding")) {
    check_that(length(value) %in% c(1, max(count, 2)), "a size for each axis", value, name)
    return(if (count == 1) rep_len(value, 2) else lapply(rep_len(value, count), rep, 2))
  }
  if (!name %in% c("kernel_size", "strides", "dilation_rate", "pool_size", "size", "output_size")) {
    return(value)
  }
  check_that(length(value) %in% c(1, count), "one size, or one for each axis", value, name)
  rep_len(value, count)
}

# Python tells 3 from 3.0, and a list of one from its element.
as_json_value <- function(x, name) {
  if (is.factor(x)) x <- as.character(x)
  check_that(is.null(x) || is.atomic(x) || is.list(x), "numbers, text or a list of those", x, name)
  lists <- c("target_shape", "dims", "noise_shape", "shared_axes", "bin_boundaries", "vocabulary")
  floats <- "^(rate|epsilon|momentum|l1|l2|scale|offset|mean|variance|bin_boundaries)$|dropout$"
  nested_json(x, grepl(floats, name), is_list = name %in% lists)
}

nested_json <- function(x, is_float, is_list = FALSE) {
  if (is.null(x)) {
    return(NULL)
  }
  if (length(dim(x)) > 1) x <- unname(asplit(x, 1))
  if (is_list || is.list(x) || length(x) != 1) {
    lapply(if (is.list(x)) x else unname(x), nested_json, is_float)
  } else if (!is.na(x)) {
    if (is_float || !is_whole(x)) as.vector(x) else json_integer(x)
  }
}
