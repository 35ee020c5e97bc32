# A trainer runs steps over one set of examples in C. It is made from a list of:
#
#   model, penalty   subgraphs: a model's `native` side, and its `feeds` and `fetches`
#   constraint       a subgraph, with the `indices` of its variables
#   objectives       for each, its `factor` and `reduction`, the columns of its `target` and
#                    `weights`, the fetches of its `mask` and `logits`, whether it `finds_logits`,
#                    and a `loss` or else a `custom` subgraph
#   metrics          as metric_specs() gives them
#   variables        the weights to train. None, to evaluate
#   moving           the moving averages to update
#   optimizer        as plan_optimizer() gives it
#   batch_size, fills_batches, size_power, own_gradient_count, skips_other_dense_gradients
#
# src/training/step.h says what they mean. Indices count from 1 here.

# A progress bar moves after this many batches.
batches_per_call <- 32

# `task` is from new_task().
# `updates`, from plan_updates(), is NULL for a trainer that only evaluates.
local_trainer <- function(task, examples, updates = NULL, frame = parent.frame()) {
  model <- task$model
  inputs <- examples$inputs
  outputs <- vapply(task$objectives, `[[`, "", "output")
  request <- prepare_request(model, inputs, c(outputs, task$terms))
  # Fetch the outputs before their padding is zeroed, so that the loss can find their logits. Padded
  # steps get a weight of 0.
  fetches <- if (length(examples$y) > 0) request$unpadded %||% request$fetches else request$fetches
  fetches <- c(fetches[seq_along(outputs)], task$terms)
  tensors <- vapply(task$objectives, `[[`, "", "tensor")
  extras <- c(model$output_masks[tensors], model$output_logits[tensors])
  fetches <- c(fetches, unname(extras[!is.na(extras)]))
  # Keras also runs the outputs that have no loss, which updates their moving averages.
  if (length(updates$moving) > 0 && all(model$inputs$tensor %in% request$ports$tensor)) {
    fetches <- c(fetches, setdiff(intersect(model$compile$outputs, model$outputs$tensor), tensors))
  }
  request$fetches <- c(fetches, updates$own_gradients)
  check_ops_known(model, request$ports$tensor, request$fetches)
  is_batched <- lengths(lapply(request$values, dim)) > 0
  fixed_size <- fixed_batch_size(model, names(inputs)[is_batched[seq_along(inputs)]])
  check_whole_batches(model, examples$count, fixed_size)
  columns <- new_columns(request, is_batched)
  specs <- lapply(seq_along(outputs), function(i) {
    objective_specs(model, task$objectives[[i]], i, request$masks[[i]], examples, columns)
  })
  metrics <- as.list(unlist(lapply(specs, `[[`, "metrics"), recursive = FALSE))
  is_measured <- lengths(metrics) > 0
  objectives <- lapply(seq_along(outputs), function(i) {
    spec <- specs[[i]]$objective
    spec$mask <- match(model$output_masks[tensors[[i]]] %||% NA, fetches)
    spec$logits <- match(model$output_logits[tensors[[i]]] %||% NA, fetches)
    c(spec, finds_logits = !tensors[[i]] %in% names(model$output_logits))
  })
  # For a loss term that is not a scalar, Keras trains on its sum and reports its mean.
  objectives <- c(objectives, rep(list(list(factor = 1, reduction = "none")), length(task$terms)))

  spec <- list(
    model = subgraph(model, request$ports$tensor, request$fetches),
    penalty = if (!is.null(task$penalty)) subgraph(task$penalty),
    constraint = updates$constraint,
    objectives = objectives,
    metrics = metrics[is_measured],
    variables = updates$variables,
    moving = updates$moving,
    optimizer = updates$optimizer,
    batch_size = fixed_size %||% min(task$batch_size, examples$count),
    fills_batches = !is.null(fixed_size),
    size_power = size_power(task),
    own_gradient_count = length(updates$own_gradients),
    skips_other_dense_gradients = isTRUE(updates$skips_other_dense_gradients)
  )
  pointer <- .Call(c_trainer_create, spec, columns$ports, columns$values)
  defer(function() .Call(c_trainer_close, pointer), frame)
  c(spec[c("batch_size", "size_power")], list(
    pointer = pointer, count = examples$count, is_training = !is.null(updates),
    metrics = task$metrics[is_measured], left_out = names(task$metrics)[!is_measured]
  ))
}

# An epoch's loss is a mean in which each batch is weighted by its size to this power. Keras 3 uses
# 1. Keras 2 multiplies by the size once if there are targets, and once more for a loss with no
# reduction.
size_power <- function(task) {
  if (!isTRUE(task$model$compile$follows_keras2)) {
    return(1)
  }
  is_unreduced <- function(objective) is.list(objective$loss) && objective$loss$reduction == "none"
  (length(task$objectives) > 0) + any(vapply(task$objectives, is_unreduced, NA))
}

# `model` is kept to protect the closures that its native side borrows.
subgraph <- function(model, feeds = model$inputs$tensor, fetches = model$outputs$tensor) {
  list(model = model, native = model_native(model), feeds = feeds, fetches = fetches)
}

new_columns <- function(request, is_batched) {
  ports <- request$ports
  any_rows <- function(shape) if (length(shape) > 0) replace(shape, 1, NA) else shape
  ports$shape[is_batched] <- lapply(ports$shape[is_batched], any_rows)
  list2env(list(ports = ports, values = unname(request$values)), parent = emptyenv())
}

# Gives the new column's index.
add_column <- function(columns, name, value, dtype) {
  columns$ports <- join_ports(columns$ports, new_ports(name, dtype = dtype))
  columns$values <- c(columns$values, list(value))
  length(columns$values)
}

# The specs of the `index`th `objective`, and of its `metrics`.
objective_specs <- function(model, objective, index, steps, examples, columns) {
  loss <- objective$loss
  reduction <- if (is.list(loss)) loss$reduction else "sum_over_batch_size"
  spec <- list(factor = objective$factor, reduction = reduction)
  dtype <- if (identical(objective$dtype, "float64")) "float64" else "float32"
  weights <- examples$weights[[objective$output]]
  if (!is.null(loss)) {
    target <- encode_target(examples$y[[objective$output]], objective)
    check_targets(target$values, objective, function() counted_steps(model, objective, examples))
    steps <- common_steps(steps, target$steps)
    weights <- with_class_weights(
      weights, examples$class_weight, target$values, objective, model$classes
    )
    if (is.function(loss)) {
      spec$custom <- subgraph(custom_loss_model(objective, target$values))
    } else {
      spec$loss <- c(loss, targets_sum_to_one = sums_to_one(target$values, loss))
    }
    target_dtype <- spec$custom$model$inputs$dtype[[1]] %||% dtype
    spec$target <- add_column(columns, "y", target$values, target_dtype)
  }
  weight_column <- function(weights) {
    if (!is.null(weights)) add_column(columns, "sample_weight", as.array(weights), dtype)
  }
  unpadded <- function(weights) if (all(steps)) weights else steps * (weights %||% 1)
  # These weights make the loss a mean over the steps that are not padding.
  spec$weights <- weight_column(if (all(steps)) weights else unpadded(weights) / mean(steps))
  metrics <- if (length(objective$metrics) > 0) {
    metric_specs(model, objective, index, target$values, function(is_weighted) {
      weight_column(unpadded(if (is_weighted) weights))
    })
  }
  list(objective = spec, metrics = metrics)
}

# Whether each row or step contributes to the loss, or NULL if all do.
counted_steps <- function(model, objective, examples) {
  mask <- unname(model$output_masks[objective$tensor])
  weights <- examples$weights[[objective$output]]
  kept <- if (isTRUE(!is.na(mask))) run_model(model, examples$inputs, outputs = mask)[[1]]
  if (is.null(weights)) kept else as.vector(weights != 0) & as.vector(kept %||% TRUE)
}

# The mask that an output and its target share. Either may be NULL.
common_steps <- function(of_output, of_target) {
  if (!is.null(of_output) && !is.null(of_target) && !identical(of_output, of_target)) {
    abort_thaw("shape", "Each sequence in {.arg y} must be as long as its input.", arg = "y")
  }
  of_output %||% of_target
}

# Plans which weights and statistics a step updates, and how. It also creates the optimizer's state
# in `model`. `rate` is as for plan_optimizer().
plan_updates <- function(model, trainable, uses_own_gradients, batch_norm, rate = NULL) {
  weights <- weights_to_train(model, trainable)
  moving <- if (batch_norm == "auto") moving_statistics(model, weights, trainable)
  # A graph's own gradient nodes assume batch statistics, so they are wrong if a normalization layer
  # is frozen.
  pairs <- if (uses_own_gradients && !freezes_layers(model, moving)) assign_grads(model$context)
  own <- pairs$gradient[match_variables(weights, pairs$variable, model)]
  weights <- weights[order(is.na(own %||% seq_along(weights)))]
  constraint <- constraint_model(weights)
  list(
    variables = unname(weights),
    constraint = if (!is.null(constraint)) c(subgraph(constraint$model), constraint["indices"]),
    optimizer = plan_optimizer(model, weights, rate),
    moving = moving,
    own_gradients = find_tensors(model, as.character(own[!is.na(own)]), "outputs"),
    skips_other_dense_gradients = !is.null(pairs) && is.null(trainable)
  )
}

# The variables to train, by name. A partitioned variable is replaced by its parts.
weights_to_train <- function(model, pattern) {
  check_something_to_train(model, pattern)
  variables <- trainable_variables(model, pattern)
  weights <- do.call(c, lapply(names(variables), function(name) {
    parts <- variables[[name]]$parts
    part_names <- paste0(name, "/part_", seq_along(parts) - 1)
    if (is.null(parts)) variables[name] else stats::setNames(parts, part_names)
  }))
  weights <- distinct_objects(weights)
  # Use the framework's order, on which Keras 2's Nadam depends.
  weights[order(match(addresses_of(weights), addresses_of(model$slots[model$weight_order])))]
}

# For each weight, its index in `names`, which are those of variables or their parts. NULL if
# `names` is.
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
    addresses_of(list(variable))
  })
  match(addresses_of(weights), addresses)
}

# The mean `loss` and the metrics over `rows`, as a named vector. `on_progress` is told how many
# batches have just been run, and the same vector so far.
run_trainer <- function(trainer, rows = seq_len(trainer$count), on_progress = function(...) NULL) {
  size <- trainer$batch_size * batches_per_call
  totals <- weight <- 0
  results <- function() c(loss = totals[[1]] / weight, metric_results(trainer$metrics, totals[-1]))
  for (start in seq(1, length(rows), by = size)) {
    chunk <- rows[start:min(start + size - 1, length(rows))]
    sizes <- tabulate(ceiling(seq_along(chunk) / trainer$batch_size))
    totals <- totals + .Call(c_trainer_run, trainer$pointer, chunk - 1L)
    weight <- weight + sum(sizes^trainer$size_power)
    if (trainer$is_training && !is.finite(totals[[1]])) break
    on_progress(length(sizes), results())
  }
  results()
}

# The moving averages to update: those of the layers whose `weights` are trained. A layer with no
# weights counts as trained if `pattern` is NULL or matches its statistics.
moving_statistics <- function(model, weights, pattern = NULL) {
  trained <- addresses_of(weights)
  is_statistic <- function(variable) identical(variable$role, "statistic")
  statistics <- distinct_objects(Filter(is_statistic, c(store_variables(model$store), model$slots)))
  matched <- addresses_of(store_variables(model$store)[matches_name(model$store, pattern %||% "")])
  unname(Filter(statistics, f = function(statistic) {
    if (length(statistic$follows) > 0) {
      any(addresses_of(statistic$follows) %in% trained)
    } else {
      is.null(pattern) || addresses_of(list(statistic)) %in% matched
    }
  }))
}

# Whether this fit freezes a normalization layer that the file would train.
freezes_layers <- function(model, moving) {
  isTRUE(model$has_training_form) &&
    length(moving) < length(moving_statistics(model, trainable_variables(model)))
}

# Rows that only fill a batch would move a model's state.
check_whole_batches <- function(model, count, fixed_size) {
  if (!is.null(fixed_size) && count %% fixed_size != 0 && length(state_variables(model)) > 0) {
    abort_thaw("shape", c(
      "The model takes a batch of {fixed_size} rows, but the data have {format_count(count)}.",
      x = "The model changes its state as it runs.",
      i = "Give a whole number of batches."
    ), arg = "x")
  }
}
