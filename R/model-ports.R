# Ports are the places where values enter and leave a graph: parallel vectors of `name` (as users
# know it), `tensor` ("node:0"), `dtype` (NA if unknown) and `shape` (a list). A format may add
# more.

new_ports <- function(name = character(), tensor = as_tensor_name(name)) {
  unknown <- rep(NA_character_, length(name))
  list(name = name, tensor = tensor, dtype = unknown, shape = vector("list", length(name)))
}

are_ports <- function(x) {
  all(names(new_ports()) %in% names(x)) && all(lengths(x) == length(x$name))
}

as_tensor_name <- function(name) {
  paste0(name, ifelse(grepl(":[0-9]+$", name, useBytes = TRUE), "", ":0"))
}

select_ports <- function(ports, which) lapply(ports, `[`, which)

join_ports <- function(first, second) {
  columns <- intersect(names(first), names(second))
  Map(c, first[columns], second[columns])
}

ports_frame <- function(ports) {
  frame <- data.frame(name = ports$name, dtype = ports$dtype)
  frame$shape <- ports$shape
  frame
}

# The tensors that `names` stand for: the model's own names for that side first, then those of the
# other side, then any node's, then a layer's.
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

# As find_tensors(), but by the names that the file states, and NA for any other.
named_tensors <- function(model, names, side) {
  ports <- join_ports(model[[side]], model[[setdiff(c("inputs", "outputs"), side)]])
  tensors <- ports$tensor[match(names, ports$name)]
  tensors[is.na(tensors)] <- node_tensors(model, names[is.na(tensors)])
  tensors
}

find_nodes <- function(model, names, side) {
  tensors <- node_tensors(model, names)
  if (anyNA(tensors)) abort_unknown_name(model, names[is.na(tensors)][[1]], side)
  tensors
}

#' @export
node_tensors.thaw_model <- function(model, names) {
  layers <- c(character(), model[["layers"]])
  tensors <- unname(layers[match(sub(":0$", "", names), names(layers))])
  is_node <- is.na(tensors) & .Call(c_model_has_values, model_native(model), names)
  replace(tensors, is_node, as_tensor_name(names[is_node]))
}

#' @export
node_names.thaw_model <- function(model) {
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
  hint <- nearest_names_hint(name, unique(c(known, node_names(model)))) %||%
    c(i = if (length(own) > 0) "Its {side}: {.code {own}}.")
  problem <- "The model has no {what} named {.code {printable(name)}}."
  abort_thaw("argument", c(problem, hint), name = name)
}

# Fills in what the graph says of `ports`, when `fed` are its inputs.
describe_ports <- function(model, ports, fed = new_ports()) {
  found <- .Call(c_model_infer_shapes, model_native(model), fed, ports$tensor)
  ports$dtype <- ifelse(is.na(found$dtype), ports$dtype, found$dtype)
  ports$dtype <- as.character(ports$dtype)
  ports$shape <- unname(Map(fuller_shape, found$shape, ports$shape))
  ports
}

fuller_shape <- function(shape, fallback) {
  if (is.null(shape)) {
    return(fallback)
  }
  if (length(fallback) == length(shape)) shape[is.na(shape)] <- fallback[is.na(shape)]
  shape
}

# The ports through which inputs of these names are fed.
feed_ports <- function(model, names) {
  inputs <- .subset2(model, "inputs")
  places <- match(names, inputs$name)
  if (!anyNA(places)) {
    return(select_ports(inputs, places))
  }
  remembered(model, list("feeds", names), {
    tensors <- find_tensors(model, names, "inputs")
    ports <- describe_ports(model, new_ports(names, tensors), inputs)
    # The sizes that an inner node was seen to have need not be the only ones that work.
    inner <- !tensors %in% inputs$tensor & lengths(ports$shape) > 0
    ports$shape[inner] <- lapply(ports$shape[inner], `*`, NA)
    ports
  })
}

# Gives the model other ends. Inputs that the outputs still need stay, after those that are named.
cut_model <- function(model, inputs, outputs) UseMethod("cut_model")

#' @export
cut_model.thaw_model <- function(model, inputs, outputs) {
  if (is.null(inputs) && is.null(outputs)) {
    return()
  }
  if (!is.null(outputs)) {
    model$outputs <- new_ports(outputs, find_tensors(model, outputs, "outputs"))
    model$has_guessed_outputs <- FALSE
  }
  named <- new_ports(as.character(inputs), find_tensors(model, as.character(inputs), "inputs"))
  named <- describe_ports(model, named, model$inputs)
  model$inputs <- join_ports(named, needed_inputs(model, named$tensor))
  if (!setequal(model$input_order, model$inputs$name)) model$input_order <- inputs
}

# The model's inputs, and the other placeholders, that its outputs need when `fed` are given.
needed_inputs <- function(model, fed = character()) {
  native <- model_native(model)
  known <- model$inputs
  reached <- function(feeds) {
    nodes <- .Call(c_model_reachable, native, feeds, model$outputs$tensor, NULL)
    lapply(nodes, `[`, intersect(order(nodes$id), which(nodes$graph == "")))
  }
  is_needed <- sub(":[0-9]+$", "", known$tensor) %in% reached(fed)$name & !known$tensor %in% fed
  nodes <- reached(union(fed, known$tensor))
  placeholders <- nodes$name[nodes$op %in% c("Placeholder", "PlaceholderV2")]
  join_ports(select_ports(known, is_needed), describe_ports(model, new_ports(placeholders)))
}

# The model without the losses that its file may hold, and the labels that only they need.
predicting_part <- function(model, newdata = NULL, outputs = NULL) UseMethod("predicting_part")

#' @export
predicting_part.thaw_model <- function(model, newdata = NULL, outputs = NULL) model
