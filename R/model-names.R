# Resolves the names that users give to a model's tensors.

# `side` is "inputs" or "outputs". Names are looked up among the ports of that side, then those of
# the other side, then the nodes, then the layers.
find_tensors <- function(model, names, side) {
  own <- .subset2(model, side)
  tensors <- own$tensor[match(names, own$name)]
  if (!anyNA(tensors)) {
    return(tensors)
  }
  tensors <- named_tensors(model, names, side)
  if (anyNA(tensors)) tensors[is.na(tensors)] <- layer_tensors(model, names[is.na(tensors)])
  if (anyNA(tensors)) abort_unknown_name(model, names[is.na(tensors)][[1]], side)
  if (side == "inputs") check_can_be_fed(model, names, tensors)
  tensors
}

# The ports of those tensors, with their layout but no dtype or shape.
find_ports <- function(model, names, side) {
  with_layout(new_ports(names, find_tensors(model, names, side)), model)
}

# The ports through which inputs of these names are fed.
feed_ports <- function(model, names) {
  inputs <- .subset2(model, "inputs")
  indices <- match(names, inputs$name)
  if (!anyNA(indices)) {
    return(select_ports(inputs, indices))
  }
  memoized(model, list("feeds", names), {
    ports <- infer_ports(model, find_ports(model, names, "inputs"), inputs)
    # An inner node may accept other sizes than were inferred for it, so only its rank is kept.
    inner <- !ports$tensor %in% inputs$tensor & lengths(ports$shape) > 0
    ports$shape[inner] <- lapply(ports$shape[inner], `*`, NA)
    ports
  })
}

# Like find_tensors(), but without the inferred layers, and with NA for an unknown name.
named_tensors <- function(model, names, side) {
  ports <- join_ports(model[[side]], model[[setdiff(c("inputs", "outputs"), side)]])
  tensors <- ports$tensor[match(names, ports$name)]
  tensors[is.na(tensors)] <- resolve_names(model, names[is.na(tensors)])
  tensors
}

# For each port of that name, its key in the model's dictionary, or else the name itself.
port_keys <- function(model, side, names = model[[side]]$name) {
  keys <- unname(c(character(), model[["keys"]][[side]])[names])
  replace(names, !is.na(keys), keys[!is.na(keys)])
}

# Renames the items of `x` that go by a key, unless the port's own name is there too.
under_port_names <- function(x, model, side) {
  keys <- model[["keys"]][[side]]
  keys <- keys[keys %in% names(x) & !names(keys) %in% names(x)]
  if (length(keys) > 0) names(x)[match(keys, names(x))] <- names(keys)
  x
}

find_nodes <- function(model, names, side) {
  tensors <- resolve_names(model, names)
  if (anyNA(tensors)) abort_unknown_name(model, names[is.na(tensors)][[1]], side)
  tensors
}

#' @export
resolve_names.thaw_model <- function(model, names) {
  layers <- c(character(), model[["layers"]])
  tensors <- unname(layers[match(sub(":0$", "", names), names(layers))])
  is_node <- is.na(tensors) & .Call(c_model_has_values, model_native(model), names)
  replace(tensors, is_node, as_tensor_name(names[is_node]))
}

#' @export
known_names.thaw_model <- function(model) {
  names(model[["layers"]]) %||% .Call(c_model_node_names, model_native(model))
}

# A tensor inside a function is named by the calls that lead to it: see src/graph/inner_values.h.
is_inner_tensor <- function(model, tensors) {
  !.Call(c_model_has_values, model_native(model), tensors)
}

check_can_be_fed <- function(model, names, tensors) {
  for (name in names[is_inner_tensor(model, tensors)]) {
    abort_thaw("unsupported", c(
      "Can't feed {.code {printable(name)}}, which is inside one of the model's functions.",
      i = "It can be among the {.arg outputs}, and {.fn model_gradients} takes it as {.arg wrt}."
    ), name = name)
  }
}

abort_unknown_name <- function(model, name, side) {
  own <- printable(model[[side]]$name)
  what <- switch(side, inputs = "input or node", outputs = "output or node", "node")
  known <- c(model[[side]]$name, if (side == "outputs") names(all_layer_tensors(model)))
  hint <- nearest_names_hint(name, unique(c(known, known_names(model)))) %||%
    c(i = if (length(own) > 0) "Its {side}: {.code {own}}.")
  problem <- "The model has no {what} named {.code {printable(name)}}."
  abort_thaw("argument", c(problem, hint), name = name)
}
