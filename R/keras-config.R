# From a model's JSON to a tree of layers. A layer is an environment of:
#
#   name, path  its own name, and that with the names of the models around it
#   class, ops  its class, and the names under which a callback for it may be registered
#   kind        its row of the table in keras-layers.R, or NULL for a custom layer
#   config      as stored; `settings` are those of its entries that go to the kind's function
#   children    the layers inside it, by their groups in a `.keras` file
#   calls       in a Functional model, the `args` and `kwargs` of each call
#   parent      the layer that it is in
#   import      the state of the load

keras_model_classes <- c("Sequential", "Functional", "Model")

with_marked_numbers <- function(text) {
  # Python writes these bare, which is not JSON.
  text <- mark_numbers(text, "NaN|-?Infinity", "__float__")
  # R would read these as doubles, like the floats from which Python tells them.
  mark_numbers(text, "(?<![0-9.])-?[0-9]{10,}+(?![.eE])", "__int__")
}

parse_keras_json <- function(text) {
  text <- with_marked_numbers(text)
  with_format_errors("Its JSON is damaged.", {
    decode_python(tryCatch(jsonlite::parse_json(text), error = function(error) {
      abort_invalid_json(text, error)
    }))
  })
}

abort_invalid_json <- function(text, error) {
  verdict <- jsonlite::validate(text)
  if (verdict) stop(error)
  reason <- trimws(sub("^[a-z]+ error: ([^\n]*).*", "\\1", attr(verdict, "err"), useBytes = TRUE))
  if (reason == "premature EOF") abort_thaw("format", "Its JSON is cut short.")
  read <- charToRaw(text)[seq_len(attr(verdict, "offset"))]
  line <- sum(utils::head(read, -1) == charToRaw("\n")) + 1
  has_comma <- grepl(",\\s*[]}]$", rawToChar(utils::tail(read, 200)), useBytes = TRUE)
  if (has_comma) reason <- "a comma before a closing bracket"
  abort_thaw("format", "Its JSON is damaged on line {line}: {printable(reason)}.", line = line)
}

# Turns what matches `pattern`, outside strings, into an object of that class.
mark_numbers <- function(text, pattern, class) {
  pattern <- paste0('"(?:[^"\\\\]++|\\\\.)*+"(*SKIP)(*FAIL)|(', pattern, ")")
  gsub(pattern, sprintf('{"class_name": "%s", "config": "\\1"}', class), text, perl = TRUE)
}

# Replaces the objects that stand for Python's own values.
decode_python <- function(x, levels = limit_on("json_depth")) {
  if (!is.list(x)) {
    return(x)
  }
  if (levels < 0) abort_thaw("limit", "Its JSON is nested too deeply.")
  for (i in seq_along(x)) if (is.list(x[[i]])) x[i] <- list(decode_python(x[[i]], levels - 1))
  # Keras 2.2 writes a NumPy number, such as a ReLU's `max_value`, like this.
  if (identical(x[["type"]], "ndarray")) {
    return(x[["value"]])
  }
  class <- x[["class_name"]]
  config <- x[["config"]]
  switch(if (is.character(class)) class[[1]] else "none",
    `__float__` = as.double(config),
    `__int__` = structure(as.double(config), dtype = "int", digits = config),
    `__bytes__` = config[["value"]] %||% x[["value"]],
    `__tuple__` = ,
    TensorShape = x[["items"]] %||% config[["value"]] %||% config,
    `__numpy__` = ,
    `__tensor__` = structure(nested_array(config[["value"]]), dtype = config[["dtype"]]),
    `__slice__` = config,
    `__ellipsis__` = "...",
    `__keras_tensor__` = keras_reference(config[["keras_history"]], config),
    x
  )
}

nested_array <- function(x) {
  sizes <- integer()
  item <- x
  while (is.list(item)) {
    sizes <- c(length(item), sizes)
    item <- if (length(item) > 0) item[[1]]
  }
  if (is.list(x)) aperm(array(unlist(x) %||% double(), sizes)) else x
}

# Lists of numbers become vectors, with NA for null.
simplify_json <- function(x) {
  if (!is.list(x)) {
    return(x)
  }
  is_item <- function(item) is.null(item) || (is.numeric(item) && length(item) == 1)
  if (length(x) > 0 && is.null(names(x)) && all(vapply(x, is_item, NA))) {
    return(unlist(replace(x, lengths(x) == 0, NA_integer_)))
  }
  lapply(x, simplify_json)
}

# The tree of an archive that has a config. Layers that `callbacks` supply count as custom.
keras_layer_tree <- function(archive, callbacks = NULL) {
  entry <- parse_keras_json(archive$config)
  import <- new.env(parent = emptyenv())
  import$callbacks <- callbacks
  import$assets <- archive$members
  import$backend <- archive$backend %||% entry[["backend"]]
  import$version <- archive$version %||% entry[["keras_version"]] %||%
    if (grepl('"batch_shape"|DTypePolicy', archive$config)) "3" else "2"
  with_format_errors("Its architecture is not as Keras writes it.", {
    import$is_keras3 <- keras_generation(import$version) >= 3
    if (identical(entry[["class_name"]], "FeatureSpace")) entry <- feature_space_model(entry)
    if (!is_model_entry(entry)) abort_subclassed(entry[["class_name"]])
    import$compile <- keras_compile_config(archive, entry)
    new_keras_layer(entry, list(import = import), path = character())
  })
}

keras_generation <- function(version) {
  major <- strtoi(sub("[.].*", "", version), 10)
  if (major < 2) {
    abort_thaw("unsupported", c(
      "The model is from Keras {printable(version)}, and thaw reads those of Keras 2.0 and later.",
      i = "Load it in Keras 2, and save it again."
    ))
  }
  major
}

is_model_entry <- function(entry) {
  config <- entry[["config"]]
  entry[["class_name"]] %in% keras_model_classes &&
    (is.null(names(config)) && length(config) > 0 || !is.null(config[["layers"]]))
}

abort_subclassed <- function(class) {
  abort_thaw("format", c(
    "It holds a subclassed Keras model, {.cls {printable(class)}}, whose graph is Python code.",
    i = "In Python, write a SavedModel with {.code model.export()}, and read that.",
    i = "{.fn checkpoint_reader} reads this file's weights."
  ))
}

new_keras_layer <- function(entry, parent, path = NULL) {
  config <- entry[["config"]]
  # An early Sequential model is a bare list.
  if (is.null(names(config)) && length(config) > 0) config <- list(layers = config)
  layer <- new.env(parent = emptyenv())
  layer$import <- parent$import
  layer$config <- config
  layer$name <- entry[["name"]] %||% config[["name"]] %||% entry[["class_name"]]
  layer$path <- path %||% paste(c(parent$path, layer$name), collapse = "/")
  layer$class <- sub(".*>", "", entry[["class_name"]])
  layer$parent <- parent
  layer$input_shape <- entry[["build_config"]][["input_shape"]]
  layer$calls <- lapply(entry[["inbound_nodes"]], parse_keras_call)
  choose_keras_kind(layer, entry)
  adopt_quantization(layer)
  layer$children <- if (!is.null(layer$kind$children)) layer$kind$children(layer)
  layer$children <- c(layer$children, activation_layers(layer))
  layer
}

# The layer and all inside it, depth first.
flatten_layers <- function(layer) {
  c(list(layer), unlist(lapply(unname(layer$children), flatten_layers)))
}

# Layers as a `.keras` file names them within a list: by class, with a count.
listed_layers <- function(entries, parent, attribute) {
  layers <- lapply(entries, new_keras_layer, parent)
  classes <- vapply(layers, function(layer) if (layer$is_operation) "" else layer$class, "")
  groups <- numbered_groups(classes, attribute)
  stated <- vapply(entries, function(entry) entry[["group"]] %||% NA_character_, "")
  stats::setNames(layers, ifelse(is.na(stated), groups, stated))
}

numbered_groups <- function(classes, attribute) {
  python_names <- c(Model = "Functional", GroupQueryAttention = "GroupedQueryAttention")
  groups <- snake_case(ifelse(classes %in% names(python_names), python_names[classes], classes))
  counts <- stats::ave(seq_along(groups), groups, FUN = seq_along) - 1
  suffixes <- ifelse(counts > 0, paste0("_", counts), "")
  paste0(attribute, "/", groups, suffixes)
}

snake_case <- function(name) {
  lower_ascii(gsub("(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", name, perl = TRUE))
}

# Calls --------------------------------------------------------------------------------------------

# Counts from 0, as the file does. Keras 3 also records the tensor's `type`.
keras_reference <- function(item, type = NULL) {
  fields <- list(
    layer = item[[1]], call = item[[2]], output = item[[3]],
    shape = type[["shape"]], dtype = type[["dtype"]]
  )
  structure(fields, class = "keras_reference")
}

is_keras_reference <- function(x) inherits(x, "keras_reference")

is_bare_reference <- function(x) {
  is.list(x) && is.null(names(x)) && length(x) %in% 3:4 &&
    is_string(x[[1]]) && is_number(x[[2]])
}

# Keras 2 does not mark its references.
mark_references <- function(x) {
  if (!is_bare_reference(x)) {
    if (is.list(x)) lapply(x, mark_references) else x
  } else if (x[[1]] == "_CONSTANT_VALUE") {
    x[[3]]
  } else {
    keras_reference(x)
  }
}

parse_keras_call <- function(node) {
  if (setequal(names(node), c("args", "kwargs"))) {
    return(node)
  }
  if (length(node) == 1 && is.null(names(node))) node <- node[[1]]
  first <- node
  while (!is_bare_reference(first)) first <- if (is.list(first)) first[[1]] else stop("no tensor")
  kwargs <- if (length(first) == 4) first[[4]]
  list(args = list(mark_references(node)), kwargs = lapply(kwargs, mark_references))
}

# What `keep()` accepts in a nest of lists. Python flattens a dictionary by sorted key.
flatten_nest <- function(x, keep) {
  if (keep(x)) {
    return(list(x))
  }
  if (!is.list(x)) {
    return(list())
  }
  if (!is.null(names(x))) x <- x[order(names(x), method = "radix")]
  as.list(do.call(c, lapply(x, flatten_nest, keep)))
}

# Applies `f` to what `is_item()` accepts in a nest of lists.
map_nest <- function(x, is_item, f) {
  if (is_item(x)) f(x) else if (is.list(x)) lapply(x, map_nest, is_item, f) else x
}
