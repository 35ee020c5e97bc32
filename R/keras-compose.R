# Describes a model that is made of Keras files and added layers as one Keras 3 model.
#
# A part is an environment for one layer, which may be a model:
#
#   entry     its JSON (keras-json.R), without its calls
#   weights   its variables, by their paths below its group
#   assets    its files, likewise
#   problems  sentences, each a reason why Keras 3 would not give the same answers
#
# A step is an environment for one call: its `part`, and its `call`, which is NULL for an input. The
# `args` and `kwargs` of that hold links, each to an `output` of an earlier `step`.

written_keras_version <- "3.15.0"

new_part <- function(entry, weights = list(), assets = list(), problems = character()) {
  fields <- list(entry = entry, weights = weights, assets = assets, problems = problems)
  list2env(fields, parent = emptyenv())
}

# Gives a function from the index of an output, from 1, to its link.
new_step <- function(part, call = NULL) {
  step <- list2env(list(part = part, call = call), parent = emptyenv())
  function(output = 1) structure(list(step = step, output = output), class = "keras_link")
}

is_step_link <- function(x) inherits(x, "keras_link")

linked_steps <- function(x) lapply(flatten_nest(x, is_step_link), `[[`, "step")

input_link <- function(name, shape, dtype) {
  if (is.null(shape)) signal_not_keras("The input `%s` has no fixed number of axes.", name)
  config <- list(batch_shape = as.list(as.integer(shape)), dtype = dtype, name = name)
  new_step(new_part(keras_object("keras.layers", "InputLayer", config)))()
}

# The callers decide what it means that a model is not Keras's.
signal_not_keras <- function(template, ...) {
  rlang::abort(sprintf(template, ...), class = "thaw_not_keras")
}

signal_foreign_model <- function(model) {
  signal_not_keras("It holds a model of another format: %s.", model$format)
}

# The part for a whole model. One that was read is whole even if it was cut.
compose_keras_model <- function(model) {
  if (inherits(model, "thaw_keras_model")) {
    return(whole_file_part(keras_file_recipe(model), by_own_names(model$store)))
  }
  if (all(model$outputs$tensor %in% model$inputs$tensor)) signal_not_keras("It has no layers.")
  composed_part(model, model$inputs, model$outputs$tensor, identity, "model")
}

# `inputs` are ports. `current()` gives the variable that stands for one of this model's, which is
# another one if the model was put inside one that was then copied.
composed_part <- function(model, inputs, fetches, current, name) {
  links <- unname(Map(input_link, gsub("[/:@]", "_", inputs$name), inputs$shape, inputs$dtype))
  outputs <- if (inherits(model, "thaw_keras_model")) {
    data <- keras_file_recipe(model, inputs$tensor, fetches)
    trace_keras_file(data, lapply(by_own_names(model$store), current), links)
  } else if (is.null(model$fragment)) {
    signal_foreign_model(model)
  } else {
    trace_recipes(model, stats::setNames(links, inputs$tensor), fetches, current)
  }
  functional_part(name, one_or_several(links), one_or_several(outputs))
}

# The links of `fetches`, given those of the inputs by tensor.
trace_recipes <- function(model, fed, fetches, current) {
  nodes <- model$fragment$nodes
  names <- vapply(nodes, `[[`, "", "name")
  links <- list2env(fed, parent = emptyenv())
  link_of <- function(tensor) {
    links[[tensor]] %||% signal_not_keras(
      "It has the operator `%s` outside any Keras layer.", nodes[[match(node_of(tensor), names)]]$op
    )
  }
  steps <- list()
  anchors <- match(node_of(as.character(names(model$recipes))), names)
  calls <- which(!vapply(nodes, function(node) is.null(node$inner), NA))
  for (index in sort(c(anchors, calls))) {
    node <- nodes[[index]]
    if (index %in% calls) {
      references <- matrix(node$inputs, nrow = 2)
      feeds <- sprintf("%s:%d", names[references[1, ]], references[2, ] - 1L)
      is_fed <- seq_along(feeds) <= length(node$inner$feeds)
      slots <- model$slots[vapply(nodes[references[1, !is_fed]], `[[`, "", "slot")]
      part <- called_model_part(node$inner, lapply(slots, current))
      step <- new_step(part, list(args = list(one_or_several(lapply(feeds[is_fed], link_of)))))
      for (i in seq_along(node$types)) links[[sprintf("%s:%d", node$name, i - 1)]] <- step(i)
      next
    }
    recipe <- model$recipes[[match(index, anchors)]]
    variables <- lapply(recipe_variables(recipe, model), current)
    inputs <- lapply(recipe$inputs, link_of)
    links[[names(model$recipes)[[match(index, anchors)]]]] <- if (is.null(recipe$data$entry)) {
      trace_keras_file(recipe$data, variables, inputs)[[1]]
    } else {
      name <- recipe$data$entry$config$name
      steps[[name]] <- steps[[name]] %||% added_layer_step(recipe$data, variables, inputs)
      steps[[name]](recipe$data$output)
    }
  }
  lapply(fetches, link_of)
}

# For a model that apply_model() put inside another. `variables` stand for those in its slots.
called_model_part <- function(call, variables) {
  model <- call$model
  slots <- addresses_of(model$slots)
  current <- function(variable) {
    index <- match(addresses_of(list(variable)), slots)
    if (is.na(index)) variable else variables[[index]]
  }
  if (is.null(model$fragment)) signal_foreign_model(model)
  own <- match(call$feeds, model$inputs$tensor)
  names <- ifelse(is.na(own), node_of(call$feeds), model$inputs$name[own])
  ports <- infer_ports(model, new_ports(names, call$feeds), model$inputs)
  composed_part(model, ports, call$fetches, current, "functional")
}

added_layer_step <- function(data, variables, inputs) {
  layer <- new_keras_layer(decode_python(data$entry), list(import = new_layer_import()))
  is_input <- function(x) inherits(x, "keras_input_number")
  call <- map_nest(data$call, is_input, function(number) inputs[[number]])
  new_step(layer_part(layer, data$entry, "", list(variables = variables, is_added = TRUE)), call)
}

# Functional models --------------------------------------------------------------------------------

# `inputs` and `outputs` are nests of links.
functional_part <- function(name, inputs, outputs) {
  part_of <- function(step) step$part
  earlier <- function(step) linked_steps(list(step$call$args, step$call$kwargs))
  steps <- keras_order(linked_steps(outputs), earlier, part_of, linked_steps(inputs))
  # Keras finds a layer's weights by its place in this order, which it works out anew on loading.
  parts <- steps$layers
  places <- addresses_of(parts)
  place_of <- function(step) match(addresses_of(list(step$part)), places)
  names <- vapply(parts, function(part) part$entry$config[["name"]] %||% part$entry[["name"]], "")
  names <- make.unique(names, sep = "_")
  calls <- split(steps$finished, factor(vapply(steps$finished, place_of, 0L), seq_along(parts)))
  history <- function(link, is_end = FALSE) {
    place <- place_of(link$step)
    call <- match(addresses_of(list(link$step)), addresses_of(calls[[place]]), nomatch = 1L) - 1L
    # Among a model's ends, Keras counts an inner model's construction as its first call.
    is_late <- is_end && parts[[place]]$entry$class_name == "Functional"
    list(names[[place]], call + is_late, as.integer(link$output - 1))
  }
  tensor <- function(link) {
    type <- list(shape = link$shape %||% list(NULL), dtype = link$dtype %||% "float32")
    list(class_name = "__keras_tensor__", config = c(type, list(keras_history = history(link))))
  }
  entries <- Map(parts, names, calls, USE.NAMES = FALSE, f = function(part, name, steps) {
    entry <- part$entry
    entry$name <- entry$config$name <- name
    made <- Filter(Negate(is.null), lapply(steps, `[[`, "call"))
    entry$inbound_nodes <- lapply(made, function(call) {
      map_nest(list(args = call$args, kwargs = json_map(call$kwargs)), is_step_link, tensor)
    })
    entry
  })
  ends <- function(links) map_nest(links, is_step_link, function(link) history(link, is_end = TRUE))
  config <- list(
    name = name, trainable = TRUE, layers = entries,
    input_layers = ends(inputs), output_layers = ends(outputs)
  )
  holding_part(keras_object("keras.src.models.functional", "Functional", config), parts)
}

# A model's part, with all that its layers have, in the groups that Keras gives them.
holding_part <- function(entry, parts) {
  is_layer <- vapply(parts, function(part) !isTRUE(part$is_operation), NA)
  classes <- vapply(parts[is_layer], function(part) sub(".*>", "", part$entry$class_name), "")
  groups <- numbered_groups(classes, "layers")
  gather <- function(field) {
    as.list(do.call(c, unname(Map(below_group, lapply(parts[is_layer], `[[`, field), groups))))
  }
  new_part(entry, gather("weights"), gather("assets"), unlist(lapply(parts, `[[`, "problems")))
}

below_group <- function(items, group) {
  stats::setNames(as.list(items), paste0(group, "/", names(items), recycle0 = TRUE))
}

# As it would be read ------------------------------------------------------------------------------

# A whole model's variables, by their paths in its file of weights.
composed_weights <- function(part) below_group(part$weights, "")

# The tree of a whole model's layers, with its weights located.
composed_tree <- function(part) {
  tree <- keras_layer_tree(list(config = format_json(part$entry), version = written_keras_version))
  locate_keras_weights(tree, list(arrays = composed_weights(part)))
  tree
}
