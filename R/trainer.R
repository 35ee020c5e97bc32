# A trainer runs steps over one set of examples in C. It is made from a list of:
#
#   model, penalty   subgraphs: a model's `native` side, and its `feeds` and `fetches`
#   objectives       for each, its `factor`, the columns of its `target` and `weights`, and a
#                    `custom` subgraph or else a `kind` of loss, with `from_logits` and `delta`
#   variables        for each, the `weight` and its `first` and `second` moments. None, to evaluate
#   optimizer        as new_optimizer() gives it, with the variable that counts `steps`
#   batch_size, fills_batches, own_gradient_count, skips_other_dense_gradients
#
# src/training/step.h says what they mean. Places count from 1 here.

# A progress bar moves after this many batches.
batches_per_call <- 32

# `task` has the `model`, its `objectives`, and the `loss_settings`, `penalty` and `batch_size`.
# `updates`, from plan_updates(), is NULL for a trainer that only evaluates.
local_trainer <- function(task, examples, updates = NULL, frame = parent.frame()) {
  model <- task$model
  outputs <- vapply(task$objectives, `[[`, "", "output")
  inputs <- examples$inputs
  inputs <- c(inputs, training_switches(model, inputs, outputs, !is.null(updates)))
  request <- prepare_request(model, inputs, outputs)
  # A loss must see how its prediction was made, and gives the gaps of sequences no weight.
  fetches <- if (length(examples$y) > 0) request$unpadded %||% request$fetches else request$fetches
  request$fetches <- c(fetches[seq_along(outputs)], updates$own_gradients)
  check_ops_known(model, request$ports$tensor, request$fetches)
  is_batched <- lengths(lapply(request$values, dim)) > 0
  fixed_size <- fixed_batch_size(model, names(inputs)[is_batched[seq_along(inputs)]])
  columns <- new_columns(request, is_batched)
  objectives <- lapply(seq_along(outputs), function(i) {
    objective_spec(task$objectives[[i]], request$steps[[i]], examples, columns, task$loss_settings)
  })

  spec <- list(
    model = subgraph(model, request$ports$tensor, request$fetches),
    penalty = if (!is.null(task$penalty)) subgraph(task$penalty),
    objectives = objectives,
    variables = updates$variables,
    optimizer = updates$optimizer,
    batch_size = fixed_size %||% min(task$batch_size, examples$count),
    fills_batches = !is.null(fixed_size),
    own_gradient_count = length(updates$own_gradients),
    skips_other_dense_gradients = isTRUE(updates$skips_other_dense_gradients)
  )
  pointer <- .Call(c_trainer_create, spec, columns$ports, columns$values)
  defer(function() .Call(c_trainer_close, pointer), frame)
  list(pointer = pointer, count = examples$count, batch_size = spec$batch_size)
}

# It holds the model too, whose closures the native side borrows.
subgraph <- function(model, feeds = model$inputs$tensor, fetches = model$outputs$tensor) {
  list(model = model, native = model_native(model), feeds = feeds, fetches = fetches)
}

new_columns <- function(request, is_batched) {
  ports <- request$ports
  any_rows <- function(shape) if (length(shape) > 0) replace(shape, 1, NA) else shape
  ports$shape[is_batched] <- lapply(ports$shape[is_batched], any_rows)
  list2env(list(ports = ports, values = unname(request$values)), parent = emptyenv())
}

# Gives the new column's place.
add_column <- function(columns, name, value, dtype) {
  port <- new_ports(name)
  port$dtype <- dtype
  columns$ports <- join_ports(columns$ports, port)
  columns$values <- c(columns$values, list(value))
  length(columns$values)
}

objective_spec <- function(objective, steps, examples, columns, settings) {
  spec <- c(objective["factor"], settings)
  dtype <- if (identical(objective$dtype, "float64")) "float64" else "float32"
  weights <- if (!is.null(examples$weights)) as.array(examples$weights)
  if (!is.null(objective$loss)) {
    target <- encode_target(examples$y[[objective$output]], objective)
    steps <- common_steps(steps, target$steps)
    if (is.function(objective$loss)) {
      spec$custom <- subgraph(custom_loss_model(objective, target$values))
    } else {
      spec$kind <- match(objective$loss, loss_names)
    }
    target_dtype <- spec$custom$model$inputs$dtype[[1]] %||% dtype
    spec$target <- add_column(columns, "y", target$values, target_dtype)
  }
  # These weights make the loss a mean over the steps that are there.
  if (!all(steps)) weights <- steps / mean(steps) * (examples$weights %||% 1)
  if (!is.null(weights)) spec$weights <- add_column(columns, "sample_weight", weights, dtype)
  spec
}

# Either may be NULL.
common_steps <- function(of_output, of_target) {
  if (!is.null(of_output) && !is.null(of_target) && !identical(of_output, of_target)) {
    abort_thaw("shape", "Each sequence in {.arg y} must be as long as its input.", arg = "y")
  }
  of_output %||% of_target
}

# A TensorFlow 1 graph may have a bool that puts it in its training form. It is left off if it would
# also change batch normalization, whose moving averages fit() does not update.
training_switches <- function(model, inputs, outputs, is_training) {
  feeds <- find_tensors(model, names(inputs), "inputs")
  fetches <- find_tensors(model, outputs, "outputs")
  nodes <- .Call(c_model_reachable, model_native(model), feeds, fetches, NULL)
  is_switch <- nodes$graph == "" & startsWith(nodes$op, "Placeholder") &
    grepl("(^|/)(keras_learning_phase|is_train(ing)?|training|phase_train)$", nodes$name)
  ports <- feed_ports(model, nodes$name[is_switch])
  names <- ports$name[ports$dtype %in% "bool" & !ports$tensor %in% feeds]
  normalizes <- any(grepl("batch_?norm|moving_mean", c(nodes$op, nodes$name), ignore.case = TRUE))
  is_harmless <- !normalizes || inherits(model, "thaw_keras_model")
  as.list(rlang::rep_named(names, is_training && is_harmless))
}

# What the optimizer is to change. It gives the model the optimizer's state.
plan_updates <- function(model, optimizer, trainable, uses_own_gradients) {
  weights <- weights_to_train(model, trainable)
  pairs <- if (uses_own_gradients) assign_grads(model$context)
  own <- pairs$gradient[match_variables(weights, pairs$variable, model)]
  weights <- weights[order(is.na(own %||% seq_along(weights)))]
  state <- model$optimizer <- resumed_state(model$optimizer, optimizer, weights)
  kept <- function(moment) if (!is.null(optimizer[[paste0(moment, "_decay")]])) state[[moment]]
  first <- kept("first")
  second <- kept("second")
  list(
    variables = lapply(names(weights), function(name) {
      list(weight = weights[[name]], first = first[[name]], second = second[[name]])
    }),
    optimizer = c(optimizer, state["steps"]),
    own_gradients = find_tensors(model, as.character(own[!is.na(own)]), "outputs"),
    skips_other_dense_gradients = !is.null(pairs) && is.null(trainable)
  )
}

# The plain variables to train, which for a partitioned one are its parts, under different names.
weights_to_train <- function(model, pattern) {
  variables <- trainable_variables(model, pattern)
  if (length(variables) == 0) {
    places <- utils::head(match(names(trainable_variables(model)), names(model$store)), 3)
    if (length(places) == 0) abort_thaw("argument", "The model has no trainable variables.")
    aliases <- first_aliases(model$store)[places]
    known <- printable(ifelse(is.na(aliases), names(model$store)[places], aliases))
    abort_thaw("argument", c(
      "{.arg trainable} matches no trainable variable.",
      i = "It is a regular expression for names such as {.code {known}}."
    ), arg = "trainable")
  }
  weights <- do.call(c, lapply(names(variables), function(name) {
    parts <- variables[[name]]$parts
    part_names <- paste0(name, "/part_", seq_along(parts) - 1)
    if (is.null(parts)) variables[name] else stats::setNames(parts, part_names)
  }))
  weights[!duplicated(addresses_of(weights))]
}

# For each weight, its place among `names`: those of the store, or of parts. NULL if there are none.
match_variables <- function(weights, names, model) {
  if (is.null(names)) {
    return(NULL)
  }
  own_names <- vapply(model$slots, `[[`, "", "name")
  addresses <- vapply(names, FUN.VALUE = "", function(name) {
    variable <- store_get(model$store, name) %||% model$slots[match(name, own_names)][[1]]
    if (is.null(variable)) {
      problem <- "{.fn assign_grads} names {.code {printable(name)}}, which is not a variable."
      hint <- nearest_names_hint(name, names(model$store))
      abort_thaw("argument", c(problem, hint), variable = name)
    }
    rlang::obj_address(variable)
  })
  match(addresses_of(weights), addresses)
}

# The mean loss over `rows`. `on_progress` is told how many batches have just been run.
run_trainer <- function(trainer, rows = seq_len(trainer$count), on_progress = identity) {
  size <- trainer$batch_size * batches_per_call
  total <- 0
  for (start in seq(1, length(rows), by = size)) {
    chunk <- rows[start:min(start + size - 1, length(rows))]
    total <- total + .Call(c_trainer_run, trainer$pointer, chunk - 1L)
    if (!is.finite(total)) break
    on_progress(ceiling(length(chunk) / trainer$batch_size))
  }
  total / length(rows)
}
