# The interface between a format and the rest of the package. "Adding a format" in
# CONTRIBUTING.md walks through it, and tests/testthat/test-toy-format.R is an example.
#
# A format registers how its files are found and read. The models that it reads have a class of its
# own, with methods for the generics below. Code outside a format's own files never asks for that
# class, and never looks at a model's `private` fields.

# Detect and read ----------------------------------------------------------------------------------

registry <- new.env(parent = emptyenv())

# The arguments of read_model() that only some formats honour.
format_options <- c("signature", "checkpoint", "half_pixel_centers")

# The format that was registered last is asked first.
#
#   name          as users know it: "CNTK"
#   detect        function(bytes): NULL for another format's file. Any other value is passed on
#                 to `read`
#   read          function(file, detected, options): a model from new_model(). `file` has the
#                 `bytes` and, unless they were a raw vector, the `path`. `options` are
#                 read_model()'s `signature`, `checkpoint`, `byte_order`, `callbacks` and
#                 `half_pixel_centers`
#   takes         which of `format_options` it honours. The others are refused
#   extensions    the file extensions by which its model is found in a folder
#   locate        function(path): for a path that is not itself the model's file, such as a folder,
#                 a list with that file's `path`, which `read` gets as `file`. Otherwise NULL
#   reads_by_path whether `read` opens the file itself. If so, `detect` and `read` may get only its
#                 first 4,096 `bytes`
#   open_weights  function(path): a checkpoint reader if the file is the format's, or else NULL
register_format <- function(name, detect, read, takes = character(), extensions = character(),
                            locate = function(path) NULL, open_weights = function(path) NULL,
                            reads_by_path = FALSE) {
  stopifnot(
    is_string(name), is.function(detect), is.function(read), is.function(locate),
    is.function(open_weights), takes %in% format_options, is.character(extensions)
  )
  format <- list(
    name = name, detect = detect, read = read, takes = takes, extensions = extensions,
    locate = locate, open_weights = open_weights, reads_by_path = reads_by_path
  )
  unregister_format(name)
  registry$formats <- c(stats::setNames(list(format), name), registry$formats)
}

unregister_format <- function(name) registry$formats[[name]] <- NULL

# Calls each format's `locate` or `open_weights`, and gives the first result that is not NULL.
ask_formats <- function(question, path) {
  for (format in registry$formats) {
    answer <- format[[question]](path)
    if (!is.null(answer)) {
      return(answer)
    }
  }
}

# The bytes for `detect` and `read`: the whole file, or its start if its format `reads_by_path`.
read_model_bytes <- function(path) {
  head <- read_bytes(path, 4096)
  opens_it <- function(format) format$reads_by_path && !is.null(format$detect(head))
  if (any(vapply(registry$formats, opens_it, NA))) head else read_bytes(path)
}

# Whether a format recognizes the file. One that finds it damaged does not.
is_any_model <- function(path) {
  bytes <- read_model_bytes(path)
  detects <- function(format) {
    tryCatch(!is.null(format$detect(bytes)), thaw_error = function(error) FALSE)
  }
  !is.null(Find(detects, registry$formats))
}

# Reopen and write ---------------------------------------------------------------------------------
# A model that is built from graph values inherits both from "thaw_built_model", which is written as
# a SavedModel. Any other must have both.

# Rebuilds the native side from the model's fields alone. The caller binds its slots.
open_source <- function(model) UseMethod("open_source")

# Writes the model with its present weights, through replace_files() (docs/writing.md).
write_as_file <- function(model, path) UseMethod("write_as_file")

# Resolve names ------------------------------------------------------------------------------------

# The tensor for each name, or NA. It is not asked for the names of the model's inputs and outputs.
resolve_names <- function(model, names) UseMethod("resolve_names")

# The names to offer for one that was mistyped.
known_names <- function(model) UseMethod("known_names")

# Optional steps -----------------------------------------------------------------------------------

# What read_model() does to the graph once the model has its context: it applies callbacks and
# converters with the `editor` (edit.R), and cuts the graph. `options` are those of `read`, with the
# `inputs` and `outputs` to cut at.
edit_graph <- function(model, editor, options) UseMethod("edit_graph")

#' @export
edit_graph.thaw_model <- function(model, editor, options) {
  cut_model(model, options$inputs, options$outputs)
}

# Signals an error if this combination of inputs and outputs cannot run. Both are ports.
check_run <- function(model, fed, fetched) UseMethod("check_run")

#' @export
check_run.thaw_model <- function(model, fed, fetched) NULL

# Loads what only training needs into `model`, which is fit()'s own copy. `x` is fit()'s argument,
# and `keeps_optimizer` says whether training continues with the model's optimizer.
prepare_training <- function(model, x, keeps_optimizer) UseMethod("prepare_training")

#' @export
prepare_training.thaw_model <- function(model, x, keeps_optimizer) NULL

# Gives `steps` (model-layers.R) the names of their layers, if the nodes' names have no scopes.
name_steps <- function(model, steps) UseMethod("name_steps")

#' @export
name_steps.thaw_model <- function(model, steps) steps
