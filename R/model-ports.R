# A port is where a value enters or leaves a graph. Ports are a list of parallel vectors:
#
#   name          as users know it
#   tensor        "node:0"
#   dtype, shape  NA and NULL if they are unknown. `shape` is a list
#   meaning       of an output: probabilities, logits or values (model-meaning.R)
#   is_loss       whether an output is a loss or a metric, which predict() leaves out. NA if the
#                 file does not say
#
# The layout of the value, which is NA for a plain array:
#
#   dynamic_axes  0, 1 for a batch axis, or 2 for that and a sequence axis
#   mask          for sequences, the bool tensor (batch, time) that is FALSE for padding
#   padded        for sequences, the same values with zeros as padding, if `tensor` may differ
#   indices       for a sparse input, the tensor that takes the index of each row's 1 instead

# `...` are any other columns.
new_ports <- function(name = character(), tensor = as_tensor_name(name), ...) {
  count <- length(name)
  unknown <- rep(NA_character_, count)
  ports <- list(
    name = name, tensor = tensor, dtype = unknown, shape = vector("list", count), meaning = unknown,
    is_loss = rep(NA, count), dynamic_axes = rep(NA_integer_, count), mask = unknown,
    padded = unknown, indices = unknown
  )
  replace(ports, ...names(), lapply(list(...), rep_len, count))
}

are_ports <- function(x) {
  identical(names(x), names(new_ports())) && all(lengths(x) == length(x$name))
}

select_ports <- function(ports, which) lapply(ports, `[`, which)

# One port, with a value for each column.
port_at <- function(ports, index = 1) lapply(ports, `[[`, index)

join_ports <- function(first, second) {
  columns <- intersect(names(first), names(second))
  Map(c, first[columns], second[columns])
}

ports_frame <- function(ports) {
  frame <- data.frame(name = ports$name, dtype = ports$dtype)
  frame$shape <- ports$shape
  frame
}

# Infers the dtypes and shapes of `ports`, given that `fed` are the graph's inputs.
infer_ports <- function(model, ports, fed = new_ports()) {
  found <- .Call(c_model_infer_shapes, model_native(model), fed, ports$tensor)
  ports$dtype <- ifelse(is.na(found$dtype), ports$dtype, found$dtype)
  ports$dtype <- as.character(ports$dtype)
  ports$shape <- unname(Map(merge_shapes, found$shape, ports$shape))
  ports
}

merge_shapes <- function(shape, fallback) {
  if (is.null(shape)) {
    return(fallback)
  }
  if (length(fallback) == length(shape)) shape[is.na(shape)] <- fallback[is.na(shape)]
  shape
}

# Copies the layout columns from the model's own ports for the same tensors.
with_layout <- function(ports, model) {
  stated <- join_ports(model$inputs, model$outputs)
  if (!is.null(model$inner_ports)) stated <- join_ports(model$inner_ports, stated)
  layout <- c("dynamic_axes", "mask", "padded", "indices")
  replace(ports, layout, select_ports(stated[layout], match(ports$tensor, stated$tensor)))
}

is_sequence <- function(ports) ports$dynamic_axes %in% 2

masks_of <- function(ports) unique(ports$mask[!is.na(ports$mask)])

# The tensors to fetch for these ports.
padded_tensors <- function(ports) {
  replace(ports$padded, is.na(ports$padded), ports$tensor[is.na(ports$padded)])
}
