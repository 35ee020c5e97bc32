# Ports are the places where values enter and leave a graph: parallel vectors of `name` (as users
# know it), `tensor` ("node:0"), `dtype` (NA if unknown) and `shape` (a list). A format may add
# more.

new_ports <- function(name = character(), tensor = as_tensor_name(name)) {
  unknown <- rep(NA_character_, length(name))
  list(name = name, tensor = tensor, dtype = unknown, shape = vector("list", length(name)))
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
# other side, then any node's.
find_tensors <- function(model, names, side) {
  own <- .subset2(model, side)
  tensors <- own$tensor[match(names, own$name)]
  if (!anyNA(tensors)) {
    return(tensors)
  }
  other <- model[[setdiff(c("inputs", "outputs"), side)]]
  tensors <- ifelse(is.na(tensors), other$tensor[match(names, other$name)], tensors)
  tensors[is.na(tensors)] <- find_nodes(model, names[is.na(tensors)], side)
  tensors
}

# The tensors for names that are not those of the model's inputs or outputs.
find_nodes <- function(model, names, side) UseMethod("find_nodes")

#' @export
find_nodes.thaw_model <- function(model, names, side) {
  native <- model_native(model)
  found <- .Call(c_model_has_values, native, names)
  if (!all(found)) {
    abort_unknown_name(model, names[!found][[1]], side, .Call(c_model_node_names, native))
  }
  as_tensor_name(names)
}

abort_unknown_name <- function(model, name, side, known) {
  own <- printable(model[[side]]$name)
  what <- switch(side, inputs = "input or node", outputs = "output or node", "node")
  hint <- nearest_names_hint(name, unique(c(model[[side]]$name, known))) %||%
    c(i = if (length(own) > 0) "Its {side}: {.code {own}}.")
  problem <- "The model has no {what} named {.code {printable(name)}}."
  abort_thaw("argument", c(problem, hint), name = name)
}

# Fills in what the graph says of `ports`, when `fed` are its inputs.
describe_ports <- function(model, ports, fed = new_ports()) {
  found <- .Call(c_model_describe, model_native(model), fed, ports$tensor)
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
