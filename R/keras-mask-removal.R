# Keras 3's MultiHeadAttention removes the masks from the tensors that it is given. So whether a
# call sees a tensor's mask depends on the order in which Keras runs the model's calls.

# Gives a function that says whether a call finds the mask removed from a `reference`. The call is a
# key as in run_calls(), or NULL for the model's outputs.
mask_removals <- function(model, layers) {
  if (!model$import$is_keras3 || !any(vapply(flatten_layers(model), removes_masks, NA))) {
    return(function(reference, user) FALSE)
  }
  keys <- call_keys(model$children)
  ids <- vapply(keys, call_id, "")
  locate <- call_locator(model, layers)
  locate_output <- call_locator(model, layers, is_output = TRUE)
  calls_behind <- function(x, locate) {
    found <- lapply(flatten_nest(x, is_keras_reference), locate)
    stats::na.omit(match(vapply(found, call_id, ""), ids))
  }
  run_order <- keras_run_order(
    parents = lapply(keys, function(key) calls_behind(key[[1]]$calls[[key[[2]]]], locate)),
    outputs = calls_behind(unname(model_ends(model, "output_layers")), locate_output),
    owners = match(addresses_of(lapply(keys, `[[`, 1)), addresses_of(model$children))
  )
  tensor_id <- function(reference, locate) paste(call_id(locate(reference)), reference$output)
  removed <- lapply(keys[run_order], function(key) {
    vapply(unmasked_references(key[[1]], key[[1]]$calls[[key[[2]]]]), tensor_id, "", locate)
  })
  times <- rep(seq_along(removed), lengths(removed))
  removed <- unlist(removed)
  function(reference, user) {
    id <- tensor_id(reference, if (is.null(user)) locate_output else locate)
    now <- if (is.null(user)) Inf else match(call_id(user), ids[run_order])
    isTRUE(times[match(id, removed)] < now)
  }
}

call_id <- function(key) paste(rlang::obj_address(key[[1]]), key[[2]])

removes_masks <- function(layer) layer$class == "MultiHeadAttention" && !is.null(layer$kind)

# The tensors whose masks a call removes. An inner model's layers get the very tensors of its call.
unmasked_references <- function(layer, call) {
  given <- unname(c(call$args, call$kwargs[c("query", "value", "key")]))
  references <- unname(flatten_nest(given, is_keras_reference))
  if (layer$class != "Functional") {
    return(if (removes_masks(layer)) references)
  }
  inside <- lapply(unname(layer$children), function(inner) {
    lapply(inner$calls, unmasked_references, layer = inner)
  })
  layer_names <- function(x) vapply(flatten_nest(x, is_keras_reference), `[[`, "", "layer")
  is_removed <- layer_names(model_ends(layer, "input_layers")) %in% layer_names(inside)
  references[intersect(which(is_removed), seq_along(references))]
}

# The calls that the `outputs` need, in the order in which Keras runs them: the farthest from the
# outputs first, and among equals, in the order in which a walk back from the outputs meets them.
# Calls are indices. Each has its `parents`, and its layer's index in `owners`.
keras_run_order <- function(parents, outputs, owners) {
  backwards <- rev(post_order(parents, outputs))
  depths <- double(length(parents))
  layer_depths <- double(max(owners, 0))
  for (call in backwards) {
    owner <- owners[[call]]
    depths[[call]] <- layer_depths[[owner]] <- max(depths[[call]], layer_depths[[owner]])
    depths[parents[[call]]] <- pmax(depths[parents[[call]]], depths[[call]] + 1)
  }
  met <- as.integer(unique(unlist(Map(c, backwards, parents[backwards]))))
  met[order(-depths[met])]
}

# A depth-first walk from `roots`, which lists each node after its `parents`.
post_order <- function(parents, roots) {
  is_seen <- logical(length(parents))
  finished <- integer()
  # A negative entry is a node whose parents have been pushed.
  stack <- rev(roots)
  while (length(stack) > 0) {
    node <- stack[[length(stack)]]
    stack <- stack[-length(stack)]
    if (node < 0) {
      finished[[length(finished) + 1]] <- -node
    } else if (!is_seen[[node]]) {
      is_seen[[node]] <- TRUE
      stack <- c(stack, -node, rev(parents[[node]]))
    }
  }
  finished
}
