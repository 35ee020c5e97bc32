# Between models and graph values that know their layers. A value's node may have `notes`, which
# become fields of the model that is built from it:
#
#   layers                   a name for the value
#   loss_terms, untrainable  an item that holds while the value is needed (fit-penalties.R)
#   recipes                  how a format would compute the value: from which `inputs`, with which
#                            `variables`, and the format's own `data`. In a model, the first are
#                            tensors and the second are names in its store

note_value <- function(value, field, item) {
  node <- value$node
  node$notes <- c(node$notes, list(list(value = value, field = field, item = item)))
}

# The notes of all that `values` need, by field.
gather_notes <- function(values) {
  nodes <- walk_values(unname(values), is_leaf_node)$nodes
  notes <- as.list(do.call(c, lapply(nodes, `[[`, "notes")))
  split(notes, vapply(notes, `[[`, "", "field"))
}

noted_items <- function(notes) lapply(notes, `[[`, "item")

# As built_model(), with what the values' notes say. `base` is the model that they continue, if any.
noted_model <- function(outputs, inputs = NULL, base = NULL) {
  notes <- gather_notes(outputs)
  if (length(notes) == 0) {
    return(built_model(outputs, inputs = inputs))
  }
  recipes <- noted_items(notes$recipes)
  results <- c(outputs, values_without(others = outputs, c(
    lapply(do.call(c, unname(notes)), `[[`, "value"), noted_items(notes$loss_terms),
    unlist(lapply(outputs, function(x) c(x$mask, x$logits)), use.names = FALSE),
    unlist(lapply(recipes, `[[`, "inputs"), use.names = FALSE)
  )))
  model <- built_model(results, inputs = inputs)
  tensors <- model$outputs$tensor
  addresses <- addresses_of(results)
  tensors_of <- function(values) tensors[match(addresses_of(values), addresses)]
  anchors <- function(field) tensors_of(lapply(notes[[field]], `[[`, "value"))
  model$outputs <- select_ports(model$outputs, seq_along(outputs))
  model$layers <- stats::setNames(anchors("layers"), check_layer_names(noted_items(notes$layers)))
  terms <- tensors_of(noted_items(notes$loss_terms))
  model$loss_terms <- stats::setNames(terms, anchors("loss_terms"))
  problems <- as.character(noted_items(notes$untrainable))
  model$untrainable <- stats::setNames(problems, anchors("untrainable"))
  are_layers <- model$outputs$tensor %in% model$layers
  by_output <- function(trait) {
    found <- tensors_of(lapply(outputs[are_layers], .subset2, trait))
    stats::setNames(found, model$outputs$tensor[are_layers])
  }
  model$output_masks <- by_output("mask")
  model$output_logits <- by_output("logits")

  relist_variables(model, base, unlist(lapply(recipes, `[[`, "variables"), use.names = FALSE))
  listed <- addresses_of(store_variables(model$store))
  model$recipes <- stats::setNames(nm = anchors("recipes"), lapply(recipes, function(recipe) {
    names <- names(model$store)[match(addresses_of(recipe$variables), listed)]
    variables <- stats::setNames(names, names(recipe$variables))[!is.na(names)]
    list(inputs = tensors_of(recipe$inputs), variables = variables, data = recipe$data)
  }))
  model
}

check_layer_names <- function(names) {
  names <- as.character(names)
  for (name in names[duplicated(names)]) {
    abort_thaw("argument", "Two different layers are named {.code {printable(name)}}.", name = name)
  }
  names
}

# The store keeps the names and the order that `base` has for the variables that are left. A layer's
# `weights` are listed even if the graph does not read them.
relist_variables <- function(model, base, weights) {
  source <- (base %||% model)$store
  known <- store_variables(source)
  slots <- addresses_of(model$slots)
  scopes <- paste0(names(model$layers), "/")
  is_left <- function(variable) {
    own <- addresses_of(c(variable, variable$parts))
    is.null(base) || any(own %in% slots) ||
      (!any(own %in% addresses_of(base$slots)) && any(startsWith(variable$name, scopes)))
  }
  left <- vapply(known, is_left, NA)
  added <- distinct_objects(as.list(weights)[!addresses_of(weights) %in% addresses_of(known)])
  names <- c(names(known)[left], vapply(added, `[[`, "", "name"))
  aliases <- c(store_aliases(source)[left], rep(list(character()), length(added)))
  model$store <- variable_store()
  Map(store_add, list(model$store), c(known[left], added), aliases, make.unique(names, sep = "_"))
  model$context <- import_context()
  share_variables(model, model$context)
}

# A model with one output as graph values on its own variables: a list of its `inputs`, then the
# `masks` of those that are sequences, and the `output`.
model_values <- function(model) {
  ports <- model$inputs
  inputs <- unname(Map(graph_input, gsub(":", "_", ports$name), ports$shape, ports$dtype))
  masks <- lapply(seq_along(masks_of(ports)), function(i) {
    graph_input(paste0("sequence_mask_", i), c(NA, NA), "bool")
  })
  output <- if (is.null(model$fragment)) {
    called_output(model, inputs, masks)
  } else {
    revived_output(model, stats::setNames(c(inputs, masks), c(ports$tensor, masks_of(ports))))
  }
  list(inputs = inputs, masks = masks, output = output)
}

called_output <- function(model, inputs, masks) {
  ports <- model$inputs
  for (i in which(!is.na(ports$mask))) {
    mask <- masks[[match(ports$mask[[i]], masks_of(ports))]]
    inputs[[i]]$lengths <- graph_op("Sum", graph_op("Cast", mask, DstT = "int32"), 1L)
  }
  fetches <- c(model$outputs$name, masks_of(model$outputs))
  values <- apply_model(model, stats::setNames(inputs, ports$name), fetches)
  output <- values[[1]]
  if (length(values) > 1) output$mask <- values[[2]]
  output
}

# Makes the nodes of a built model anew, so that its layers keep their names and no call is nested.
# `feeds` are graph values by the tensors that they replace.
revived_output <- function(model, feeds) {
  value_of <- revive_fragment(model$fragment, model$slots, feeds)
  output <- value_of(model$outputs$tensor)
  note <- function(anchor, field, item) {
    value <- if (nzchar(anchor)) value_of(anchor) else output
    if (!is.null(value) && !is.null(item)) note_value(value, field, item)
  }
  layers <- model$layers[!duplicated(names(model$layers))]
  Map(note, as.character(layers), "layers"[length(layers) > 0], as.character(names(layers)))
  for (i in seq_along(model$loss_terms)) {
    note(names_of(model$loss_terms)[[i]], "loss_terms", value_of(model$loss_terms[[i]]))
  }
  for (i in seq_along(model$untrainable)) {
    note(names_of(model$untrainable)[[i]], "untrainable", model$untrainable[[i]])
  }
  for (i in seq_along(model$recipes)) {
    recipe <- model$recipes[[i]]
    recipe$inputs <- lapply(recipe$inputs, value_of)
    recipe$variables <- recipe_variables(recipe, model)
    note(names(model$recipes)[[i]], "recipes", recipe)
  }
  trait <- function(tensors) value_of(c(tensors, character())[model$outputs$tensor])
  output$mask <- trait(model$output_masks)
  output$logits <- trait(model$output_logits)
  output
}

recipe_variables <- function(recipe, model) {
  check_has_tensors(model$store, unname(recipe$variables), "variable")
  lapply(recipe$variables, store_get, store = model$store)
}

# Gives a function from a tensor to its value, or to NULL if it needs more than the `feeds`.
revive_fragment <- function(fragment, slots, feeds) {
  names <- vapply(fragment$nodes, `[[`, "", "name")
  index_of <- function(tensor) as.integer(sub(".*:", "", tensor)) + 1L
  fed <- match(node_of(names(feeds)), names)
  parameters <- matrix(fragment$parameters, nrow = 2)[1, ]
  values <- vector("list", length(names))
  value_at <- function(node, index) if (index <= length(values[[node]])) values[[node]][[index]]
  for (i in seq_along(names)) {
    node <- fragment$nodes[[i]]
    references <- matrix(as.integer(node$inputs), nrow = 2)
    inputs <- .mapply(value_at, list(references[1, ], references[2, ]), NULL)
    values[[i]] <- if (!is.null(node$slot)) {
      list(variable_handle(slots[[node$slot]]))
    } else if (i %in% parameters || any(vapply(inputs, is.null, NA))) {
      list()
    } else {
      add_node(node[names(node) != "inputs"], inputs, node$types)
    }
    for (feed in which(fed == i)) values[[i]][index_of(names(feeds)[[feed]])] <- feeds[feed]
  }
  function(tensor) {
    if (!is.na(tensor)) value_at(match(node_of(tensor), names), index_of(tensor))
  }
}

# The model that gives `outputs` from the `values` that model_values() gave for `base`. It takes its
# data as that did.
continued_model <- function(base, values, outputs) {
  model <- noted_model(outputs, c(values$inputs, values$masks), base)
  tensors <- model$inputs$tensor
  count <- length(values$inputs)
  ports <- select_ports(model$inputs, seq_len(count))
  ports[c("name", "dynamic_axes")] <- base$inputs[c("name", "dynamic_axes")]
  ports$mask <- tensors[count + match(base$inputs$mask, masks_of(base$inputs))]
  model$inputs <- ports
  if (is_sequence(base$outputs)) {
    model$outputs$mask <- unname(model$output_masks)
    model$outputs$dynamic_axes <- ifelse(is.na(model$outputs$mask), 1L, 2L)
  }
  model$input_order <- base$input_order
  model$features <- base$features
  is_read <- class(base)[[1]] != "thaw_built_model"
  model$format <- if (is_read) paste(base$format, "with added layers") else base$format
  model
}
