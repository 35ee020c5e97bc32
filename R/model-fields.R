# A model is an environment of plain R data. Its `native` side, the engine's graph and cached plans,
# can always be rebuilt from the other fields.

# Every field that a model may have, and its type. Those that are absent are NULL.
model_fields <- c(
  format = "character", # What users see: "TensorFlow SavedModel".
  private = "list", # The format's own fields, such as the file's bytes.

  # The graph.
  fragment = "list", # The graph, if it is built from graph values (graph-fragment.R).
  edits = "list", # What callbacks and converters did to it (edit.R).
  file_axes = "list", # The layout in the file of the constants that they transposed.
  layers = "character", # If the file declares layers, their tensors by name.
  recipes = "list", # By tensor, the layer that computes it, for writing (model-values.R).
  init_node = "character", # The node that fills its tables.

  # Its inputs and outputs.
  inputs = "list", # Ports (model-ports.R).
  outputs = "list",
  inner_ports = "list", # Ports of the inner tensors that are sequences or sparse.
  scored_ports = "list", # If every output is a loss, ports of the predictions behind them.
  overloads = "list", # Other `inputs` and `outputs`, for data of other types (predict-overloads.R).
  input_order = "character", # The order of the inputs in an unnamed list.
  keys = "list", # For a side that is a dictionary, its keys, named by port.
  has_guessed_outputs = "logical", # The file does not name its outputs.
  signature = "character", # The signature that was read.
  signature_names = "character", # All of the file's signatures.
  features = "list", # The names of the columns that each input takes (predict-features.R).
  classes = "character", # The labels of the classes.
  file_labels = "list", # Those two as its file has them (io-labels.R).

  # Its variables.
  slots = "list", # The variables that its nodes are bound to, by slot.
  store = "environment", # The variables that users see, by name.
  context = "environment", # Its weights by key, which other models may share (variable-context.R).

  # Training.
  has_training_form = "logical", # The graph can turn on dropout and batch statistics.
  loss_terms = "character", # These five are described in fit-penalties.R.
  has_collected_terms = "logical",
  untrainable = "character",
  output_masks = "character",
  output_logits = "character",
  weight_order = "character", # Slots, in the order in which the framework updates them.
  compile = "list", # The losses and metrics (fit-objectives.R).
  optimizer = "list", # See fit-optimizer.R.
  history = "list",

  # Caches, and the stamp of the stored form (base-stored-form.R).
  native = "externalptr",
  memo = "environment",
  stored_form = "integer",
  namespace = "environment"
)

# `class` is the format's own. `...` are any other fields, and the rest may be set later.
new_model <- function(class, format, private = list(), ...) {
  fields <- list(
    format = format, private = private, slots = list(), store = variable_store(),
    inputs = new_ports(), outputs = new_ports(), memo = new_memo()
  )
  validate_model(copy_model(new_reference(fields, c(class, "thaw_model")), list(...)))
}

new_memo <- function() new.env(parent = emptyenv())

# Gives the model. An unknown or malformed field is a bug in a format's code, so its error has no
# thaw class.
validate_model <- function(model) {
  types <- vapply(as.list.environment(model), typeof, "")
  for (field in setdiff(names(types), names(model_fields))) {
    stop("A model has no field `", field, "`. A format keeps its own in `private`.")
  }
  for (field in names(types)[types != "NULL" & types != model_fields[names(types)]]) {
    stop("A model's `", field, "` must be of type ", model_fields[[field]], ".")
  }
  stopifnot(is_string(model$format), are_ports(model$inputs), are_ports(model$outputs))
  model
}

# A shallow copy with `changes` applied. It shares the original's variables.
copy_model <- function(model, changes = list()) {
  # Hashed, since every prediction looks up several of its many fields.
  copy <- list2env(as.list.environment(model), parent = emptyenv(), hash = TRUE)
  structure(list2env(changes, envir = copy), class = class(model))
}
