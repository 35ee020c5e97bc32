# The parts and steps (keras-compose.R) of the layers in a Keras file.

# What it takes to describe a Keras model again, between the tensors `feeds` and `fetches`. Those
# become the names of layers' outputs, or else their numbers among the file's inputs or outputs.
keras_file_recipe <- function(model, feeds = NULL, fetches = NULL) {
  archive <- kept_keras_archive(model$private$file)
  label <- function(tensor, ends) {
    if (tensor %in% ends) match(tensor, ends) else names(model$layers)[match(tensor, model$layers)]
  }
  nodes <- model$fragment$nodes[matrix(model$fragment$parameters, nrow = 2)[1, ]]
  inputs <- as_tensor_name(vapply(nodes, `[[`, "", "name"))
  list(
    archive = archive[intersect(c("config", "version", "backend", "members"), names(archive))],
    input = port_at(infer_ports(model, new_ports(inputs[1])))[c("dtype", "shape")],
    from = lapply(feeds, label, inputs), to = lapply(fetches, label, model$compile$outputs)
  )
}

# The `tree` of a recipe's file, its `entry` as it was written, and the `source` of its weights.
open_file_recipe <- function(data, variables) {
  if (is.null(data$archive$config)) signal_not_keras("Its architecture was not kept.")
  entry <- parse_json_as_is(data$archive$config)
  if (!entry$class_name %in% keras_model_classes) {
    signal_not_keras("It holds a %s.", entry$class_name)
  }
  list(tree = keras_layer_tree(data$archive), entry = entry, source = list(variables = variables))
}

whole_file_part <- function(data, variables) {
  file <- open_file_recipe(data, variables)
  part <- layer_part(file$tree, file$entry, "", file$source)
  if (file$tree$class == "Sequential") {
    # Without an input layer, Keras would not make the weights.
    input <- input_link("input", data$input$shape, data$input$dtype)$step$part$entry
    layers <- part$entry$config$layers
    if (layers[[1]]$class_name != "InputLayer") part$entry$config$layers <- c(list(input), layers)
  }
  part
}

# The links of a recipe's outputs, given those of its `inputs`.
trace_keras_file <- function(data, variables, inputs) {
  if (anyNA(c(data$from, data$to))) signal_not_keras("It is cut inside one of its layers.")
  file <- open_file_recipe(data, variables)
  is_end <- vapply(data$from, is.numeric, NA)
  count <- max(1, length(model_ends(file$tree, "input_layers")))
  ends <- replace(rep(list(unfed_link()), count), unlist(data$from[is_end]), inputs[is_end])
  trace <- new_trace(file$source, unlist(Filter(is.character, c(data$from, data$to))))
  trace$fed <- stats::setNames(inputs[!is_end], unlist(data$from[!is_end]))
  outputs <- flatten_nest(trace_model(file$tree, file$entry, "", ends, trace), is_step_link)
  lapply(data$to, function(to) {
    if (is.numeric(to)) {
      return(outputs[[to]])
    }
    index <- if (grepl(":[0-9]+$", to)) as.integer(sub(".*:", "", to)) + 1 else 1
    trace$calls[[sub(":[0-9]+$", "", to)]](index)
  })
}

# For an input that the cut left behind.
unfed_link <- function() {
  entry <- keras_object("keras.layers", "InputLayer", list(name = "unfed"))
  new_step(new_part(entry, problems = "It needs an input from before its cut."))()
}

# The state of a walk through a file's calls. A model inside it stays one layer, unless one of the
# `cuts` is in it. `calls` has the links of each call, by its name.
new_trace <- function(source, cuts = NULL) {
  fields <- list(
    source = source, cuts = as.character(cuts), calls = list(), parts = utils::hashtab("address")
  )
  list2env(fields, parent = emptyenv())
}

inner_entries <- function(entry) entry$config[["layers"]] %||% entry$config

# Gives a nest of the links of a model's outputs. `group` is the model's own in its file.
trace_model <- function(model, entry, group, inputs, trace) {
  layers <- model$children
  entries <- inner_entries(entry)
  groups <- paste0(group, "/", names(layers))
  apply <- function(i, call) trace_call(layers[[i]], entries[[i]], groups[[i]], call, trace)
  if (model$class == "Sequential") {
    x <- one_or_several(inputs)
    for (i in which(!vapply(layers, is_input_layer, NA))) x <- apply(i, list(args = list(x)))(1)
    return(x)
  }
  by_name <- layers_by_name(model)
  results <- utils::hashtab()
  Map(model_ends(model, "input_layers"), inputs, f = function(reference, link) {
    utils::sethash(results, list(by_name[[reference$layer]], 1), function(output) link)
  })
  finder <- function(locate) {
    function(reference, ...) {
      links <- utils::gethash(results, locate(reference))
      if (!is.null(links)) typed_link(links(reference$output + 1), reference)
    }
  }
  places <- addresses_of(layers)
  place <- function(key) match(addresses_of(key[1]), places)
  # In the importer's order, by which a shared layer's calls have their names.
  run_calls(
    layers, finder(call_locator(model, by_name)), results,
    run = function(key, call) apply(place(key), call),
    stored = function(key) stored_call(key[[1]], entries[[place(key)]], key[[2]])
  )
  ends <- mark_references(model$config[["output_layers"]])
  map_nest(ends, is_keras_reference, finder(call_locator(model, by_name, is_output = TRUE)))
}

typed_link <- function(link, reference) {
  link[c("shape", "dtype")] <- reference[c("shape", "dtype")]
  link
}

# A call as Keras 3 takes it, with references for its tensors.
stored_call <- function(layer, entry, index) {
  if (!layer$import$is_keras3) {
    return(upgraded_call(layer, layer$calls[[index]]))
  }
  is_tensor <- function(x) is.list(x) && identical(x[["class_name"]], "__keras_tensor__")
  map_nest(entry$inbound_nodes[[index]], is_tensor, function(x) {
    keras_reference(x$config$keras_history, x$config)
  })
}

# Gives a function from the index of one of the call's outputs to its link.
trace_call <- function(layer, entry, group, call, trace) {
  is_opened <- layer$class %in% keras_model_classes &&
    any(startsWith(trace$cuts, paste0(layer$path, "/")))
  links <- if (is_opened) {
    inputs <- flatten_nest(call$args, is_step_link)
    outputs <- flatten_nest(trace_model(layer, entry, group, inputs, trace), is_step_link)
    function(output) outputs[[output]]
  } else {
    part <- utils::gethash(trace$parts, layer) %||%
      utils::sethash(trace$parts, layer, layer_part(layer, entry, group, trace$source))
    if (!is.null(rescaling_part(layer))) {
      rescaled <- function(link) new_step(rescaling_part(layer), list(args = list(link)))()
      call$args <- map_nest(call$args, is_step_link, rescaled)
    }
    new_step(part, call)
  }
  count <- layer$call_count <- (layer$call_count %||% 0) + 1
  name <- paste0(layer$path, if (count > 1) paste0("@", count))
  trace$calls[[name]] <- function(output) {
    trace$fed[[paste0(name, if (output > 1) paste0(":", output - 1))]] %||% links(output)
  }
}

# Parts --------------------------------------------------------------------------------------------

# `source` has the `variables` by their own names, and says if the layer `is_added`.
layer_part <- function(layer, entry, group, source) {
  if (layer$class %in% keras_model_classes && !is.null(layer$kind)) {
    return(model_part(layer, entry, group, source))
  }
  is_current <- layer$import$is_keras3 && !isTRUE(source$is_added)
  convert <- if (is_current) with_keras_module else upgraded_entry
  part <- new_part(convert(entry, layer))
  part$is_operation <- layer$is_operation
  part$problems <- keras3_problems(layer, part$entry, is_current, source$variables)
  part$weights <- own_datasets(layer, source$variables)
  part$assets <- own_assets(layer, group)
  if (!is_current) add_activation_shape(part, layer)
  Map(layer$children, names(layer$children), f = function(child, key) {
    stored <- child_entry(entry, key)
    inside <- layer_part(child, stored %||% list(), paste0(group, "/", key), source)
    if (!is.null(stored)) part$entry <- with_child_entry(part$entry, key, inside$entry)
    part$weights <- c(part$weights, below_group(inside$weights, key))
    part$assets <- c(part$assets, below_group(inside$assets, key))
    part$problems <- c(part$problems, inside$problems)
  })
  flag <- if (!layer$is_operation) trainable_flag(layer, source$variables)
  if (!is.null(flag) && takes_trainable(layer$class)) part$entry$config$trainable <- flag
  part$entry <- loadable_entry(part$entry, layer)
  part$problems <- c(part$problems, freezing_problem(layer, source$variables))
  part
}

model_part <- function(model, entry, group, source) {
  entries <- inner_entries(entry)
  groups <- paste0(group, "/", names(model$children))
  part_at <- function(i) layer_part(model$children[[i]], entries[[i]], groups[[i]], source)
  if (model$class == "Sequential") {
    parts <- unlist(lapply(seq_along(entries), function(i) {
      list(rescaling_part(model$children[[i]]), part_at(i))
    }))
    config <- list(name = model$name, trainable = TRUE, layers = lapply(parts, `[[`, "entry"))
    return(holding_part(keras_object("keras", "Sequential", config), parts))
  }
  names <- vapply(model$children, `[[`, "", "name")
  ends <- mark_references(model$config[["input_layers"]])
  inputs <- map_nest(ends, is_keras_reference, function(end) {
    new_step(part_at(match(end$layer, names)))()
  })
  outputs <- trace_model(model, entry, group, flatten_nest(inputs, is_step_link), new_trace(source))
  # Keras 2 lists a lone end, which Keras 3 would then give as a list.
  lone <- function(x) if (!is_step_link(x) && length(x) == 1 && is.null(names(x))) x[[1]] else x
  functional_part(model$name, lone(inputs), lone(outputs))
}

# The entry of a wrapper's inner layer, by its key among the `children`, or NULL if it has none.
child_entry <- function(entry, key) {
  place <- child_place(entry, key)
  if (!is.null(place)) Reduce(`[[`, place, entry$config) %||% backward_entry(entry$config$layer)
}

# Keras 2 leaves it out, and then both directions have one flag.
backward_entry <- function(forward) {
  forward$config$go_backwards <- !isTRUE(forward$config[["go_backwards"]])
  forward$config$name <- paste0(forward$config[["name"]] %||% "layer", "_backward")
  without_entry(forward, "shared_object_id")
}

with_child_entry <- function(entry, key, child) {
  place <- child_place(entry, key)
  if (length(place) == 1) entry$config[[place[[1]]]] <- child
  if (length(place) == 2) entry$config[[place[[1]]]][[place[[2]]]] <- child
  entry
}

child_place <- function(entry, key) {
  name <- if (key == "forward_layer") "layer" else key
  if (name_scope(key) == "") {
    return(if (key == "backward_layer" || is.list(entry$config[[name]])) list(name))
  }
  classes <- vapply(entry$config[[name_scope(key)]], function(x) sub(".*>", "", x$class_name), "")
  list(name_scope(key), match(key, numbered_groups(classes, name_scope(key))))
}

# A layer's own variables by role. Those of a custom layer are all that have its name.
own_variables <- function(layer, variables) {
  start <- paste0(layer$path, "/")
  roles <- if (is.null(layer$kind)) {
    substring(names(variables), nchar(start) + 1)[startsWith(names(variables), start)]
  } else if (!is.null(layer$kind$weights)) {
    c(layer$kind$weights(layer$config), lora_roles(layer))
  }
  found <- stats::setNames(variables[paste0(start, roles, recycle0 = TRUE)], roles)
  Filter(Negate(is.null), as.list(found))
}

# The same by their paths in an archive.
own_datasets <- function(layer, variables) {
  own <- own_variables(layer, variables)
  own <- own[!names(own) %in% lora_roles(layer)]
  if (length(own) == 0) {
    return(list())
  }
  if (is.null(layer$kind)) {
    return(stats::setNames(own, sub("([^/]*)$", "vars/\\1", names(own))))
  }
  if (identical(names(own), "idf_weights")) {
    is_text <- layer$class == "TextVectorization"
    return(under_names(paste0(c("", if (is_text) "_lookup_layer/"), "vars/idf_weights"), own[[1]]))
  }
  if (layer$class == "SpectralNormalization") {
    own <- c(own_variables(layer$children$layer, variables)[1], own)
  }
  inner <- name_scope(names(own))
  is_private <- inner == "gate" | layer$class != "MultiHeadAttention"
  folders <- ifelse(inner == "", "", paste0(ifelse(is_private, "_", ""), inner, "_dense/"))
  numbers <- stats::ave(seq_along(own), folders, FUN = seq_along) - 1
  stats::setNames(own, paste0(folders, "vars/", numbers))
}

own_assets <- function(layer, group) {
  assets <- if (length(layer$children) == 0) layer$import$assets
  paths <- chartr("\\", "/", as.character(names(assets)))
  paths <- gsub("/_layer_checkpoint_dependencies/", "/layers/", paths, fixed = TRUE)
  start <- paste0("assets", group, "/")
  stats::setNames(as.list(assets), substring(paths, nchar(start) + 1))[startsWith(paths, start)]
}
